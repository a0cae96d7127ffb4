#ifndef INFER_TESTS_SUPPORT_ONNX_TEXT_H_
#define INFER_TESTS_SUPPORT_ONNX_TEXT_H_

#include <string>
#include <string_view>
#include <vector>

#include "infer/infer.h"

namespace infer::test {

// An ONNX file, written from statements that end in ";". Facts are spelled as for ParseFact.
//
//   opset 11                                 The default is 21.
//   in x f32[2] 1 2                          A dimension may be "?" or a name.
//   const w f32[2] 1 2                       As raw bytes; "listed" uses the typed fields.
//   external w f32[2] location=a offset=8
//   y,z = my.domain.Op x _ w i=1 f=1.5 s=text list=[1,2] ref=@name body={ statements }
//   in s string[3] a b~c ""                  In a string, ~ is a space and "" is nothing. With a
//                                            quote first, s="[a-z] or list=["a,b] is of strings.
//   out y f32[2] 1 2                         The fact may be left out.
//   function my.domain.Op { statements }
struct OnnxText {
  explicit OnnxText(std::string_view text);

  absl::StatusOr<Session> Start(const SessionOptions& options = {},
                                const LoadOptions& load = {}) const;
  // Feeds `inputs`, runs, and fails unless the results are close to `outputs`.
  absl::Status Check(Session& session) const;

  std::string bytes;
  // The values given with the main graph's inputs and outputs.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_ONNX_TEXT_H_
