#ifndef INFER_SRC_IMPORT_TFLITE_OPTIONS_H_
#define INFER_SRC_IMPORT_TFLITE_OPTIONS_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "import/kit/tensorflow_ops.h"
#include "import/tflite/flat_file.h"
#include "infer/custom_op.h"

namespace infer::tflite {

// How a builtin's options are stored: the number of their table in the format's union, plus 200 if
// that is the second union, and each field in turn as NAME:TYPE.
//
// The types are b for bool, c for an enum, t for a tensor's type, i for int, d for an int that is 1
// by default, y for a bool that is true by default, l for long, f for float and s for text, and I,
// L and F for lists. A lone - is a field that cannot change a result.
struct OptionsLayout {
  int table = 0;
  std::string_view fields;
};

// For a custom op whose options are no FlexBuffer map. It gets them as the text "custom_options".
inline constexpr std::string_view kRawOptions = "custom_options:s";

using Options = TensorFlowOp::Attributes;

// Every named field. It refuses an operator that has more.
absl::StatusOr<Options> ReadOptions(const FlatFile& file, const fb::Operator& op,
                                    const OptionsLayout& layout);

// A custom op's FlexBuffer map. Bools come as integers. Bytes that are no such map come whole, as
// the text "custom_options".
absl::StatusOr<Attributes> ReadCustomOptions(const std::string& bytes);

// The serialised NodeDef in a Flex op's options.
absl::StatusOr<std::string> ReadFlexNode(const std::string& bytes);

}  // namespace infer::tflite

#endif  // INFER_SRC_IMPORT_TFLITE_OPTIONS_H_
