#ifndef INFER_IMPORT_ONNX_OPS_LIST_H_
#define INFER_IMPORT_ONNX_OPS_LIST_H_

#include <cstdint>

#include "import/onnx/value.h"

namespace infer::onnx {

// A sequence whose length is not known at load, as three vectors that a loop can append to. Its
// items have one rank, but any sizes.
struct List {
  static constexpr size_t kParts = 3;

  Expr elements;  // Of all items.
  Expr bounds;    // 0, and then where each item's elements end.
  Expr dims;      // Of all items.
  int rank = -1;  // If it is known.

  // For a sequence of either form.
  static List Of(Builder& builder, const Value& sequence);
  // The slices of x along an axis that is counted from the front.
  static List OfSlices(Expr x, int axis, bool keeps_axis);
  static List FromParts(const Expr* parts, int rank) {
    return {parts[0], parts[1], parts[2], rank};
  }
  Exprs parts() const { return {elements, bounds, dims}; }
  Value ToValue() const;

  Expr Length() const;  // A size.
  // A position is an integer of one element, and counts from the end if it is negative.
  Expr At(Expr position) const;
  List Appended(Expr item) const;
  List Inserted(Expr item, Expr position) const;
  List Erased(Expr position) const;
  Expr Stacked(int64_t axis) const;
  Expr Joined(int64_t axis) const;
};

}  // namespace infer::onnx

#endif  // INFER_IMPORT_ONNX_OPS_LIST_H_
