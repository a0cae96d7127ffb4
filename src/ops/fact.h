#ifndef INFER_SRC_OPS_FACT_H_
#define INFER_SRC_OPS_FACT_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "base/sizes.h"
#include "infer/element_type.h"
#include "infer/shape.h"
#include "infer/tensor.h"
#include "ops/dim.h"

namespace infer {

// An entry of the model's WeightStore.
enum class WeightId : int32_t { kNone = -1 };

// What is known of a tensor before it is computed. The type always is. At load a dimension may be
// kUnknownDim and even the rank may be unknown. In a plan's graph the whole shape is known, or
// open.
struct Fact {
  ElementType type = ElementType::kF32;
  bool ranked = true;
  Shape shape;  // Empty unless ranked.
  // A constant has one of these. Large weights are in the store, in whatever form it sees fit.
  Tensor value;
  WeightId stored = WeightId::kNone;
  // Only in a plan for open sizes. If `shape` has unknown dimensions, this is the shape. If not,
  // these are the elements of a short list of integers, which then has no node, as a constant has
  // none.
  std::shared_ptr<const Dims> open;

  static Fact Of(ElementType type, const Shape& shape) { return {.type = type, .shape = shape}; }
  static Fact Of(const Tensor& value) {
    return {.type = value.type(), .shape = value.shape(), .value = value};
  }
  // A dimension that is now 0 or 1 is pinned there, and the others are assumed to stay positive. So
  // whether a tensor is empty or broadcasts does not depend on the sizes.
  static Fact OfDims(ElementType type, Dims dims);
  // A plain constant, unless some element is open.
  static absl::StatusOr<Fact> OfElements(ElementType type, const Shape& shape,
                                         const Dims& elements);
  static Fact OfRank(ElementType type, int64_t rank) {
    return Of(type, Shape::Filled(rank, kUnknownDim));
  }
  static Fact Unranked(ElementType type) { return {.type = type, .ranked = false}; }

  // The same shape, and no value.
  Fact Like(ElementType new_type) const {
    return {.type = new_type, .ranked = ranked, .shape = shape};
  }
  Fact Like() const { return Like(type); }
  // The same, but it keeps an open shape.
  Fact WithoutValue() const;
  // A static fact, for the sizes as they are now.
  absl::StatusOr<Fact> AtPresentSizes() const;

  int rank() const { return shape.rank(); }
  bool is_static() const { return ranked && std::ranges::find(shape, kUnknownDim) == shape.end(); }
  bool is_constant() const { return value || stored != WeightId::kNone; }
  bool has_open_shape() const { return open != nullptr && !is_static(); }
  bool has_open_elements() const { return open != nullptr && is_static(); }
  bool is_sized() const { return open != nullptr || is_static(); }
  // Its elements do not depend on those of any input.
  bool is_known() const { return is_constant() || has_open_elements(); }
  // For a sized fact.
  Dims dims() const { return has_open_shape() ? *open : Dims::Of(shape); }
  // For a known one of integers.
  Dims elements() const;

  // A negative axis counts from the end. kUnknownDim if there is no such axis.
  int64_t dim(int64_t axis) const {
    if (axis < 0) axis += rank();
    return axis >= 0 && axis < rank() ? shape[axis] : kUnknownDim;
  }
  // For a static shape.
  int64_t count() const { return Count(shape); }
  size_t bytes() const { return count() * SizeOf(type); }
};

// Whether both are sized, and known to have one shape.
bool SameShape(const Fact& a, const Fact& b);

// "f32[1,?]", or "f32[...]" without a rank.
std::string ToString(const Fact& fact);

// A node's operands. An optional one may be null, or missing from the end.
class Facts {
 public:
  Facts() = default;
  Facts(std::span<const Fact* const> facts) : facts_(facts) {}

  int size() const { return static_cast<int>(facts_.size()); }
  bool has(int index) const { return index < size() && facts_[index] != nullptr; }
  const Fact& operator[](int index) const { return *facts_[index]; }

 private:
  std::span<const Fact* const> facts_;
};

}  // namespace infer

#endif  // INFER_SRC_OPS_FACT_H_
