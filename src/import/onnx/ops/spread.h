#ifndef INFER_IMPORT_ONNX_OPS_SPREAD_H_
#define INFER_IMPORT_ONNX_OPS_SPREAD_H_

#include "import/onnx/value.h"

namespace infer::onnx {

// Values with each sequence spread into its tensors, as a branch or a loop passes them on.
struct Spread {
  Values models;  // What they were.
  Exprs tensors;

  // A sequence becomes a list if `as_lists`.
  static Spread Of(Builder& builder, const Values& values, bool as_lists);
  bool IsLike(const Spread& other) const;
  // Takes the ranks of lists' items from a like one that knows them.
  void Learn(Builder& builder, const Spread& other);
  // The same values, made of the first of `others`.
  Values Gather(const Exprs& others) const;
};

}  // namespace infer::onnx

#endif  // INFER_IMPORT_ONNX_OPS_SPREAD_H_
