#ifndef INFER_SRC_OPS_FACT_H_
#define INFER_SRC_OPS_FACT_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "base/sizes.h"
#include "infer/element_type.h"
#include "infer/shape.h"
#include "infer/tensor.h"

namespace infer {

// An entry of the model's WeightStore.
enum class WeightId : int32_t { kNone = -1 };

// What is known of a tensor before it is computed. The type always is. At load a dimension may be
// kUnknownDim and even the rank may be unknown; at prepare the whole shape is known.
struct Fact {
  ElementType type = ElementType::kF32;
  bool ranked = true;
  Shape shape;  // Empty unless ranked.
  // A constant has one of these. Large weights are in the store, in whatever form it sees fit.
  Tensor value;
  WeightId stored = WeightId::kNone;

  static Fact Of(ElementType type, const Shape& shape) { return {.type = type, .shape = shape}; }
  static Fact Of(const Tensor& value) {
    return {.type = value.type(), .shape = value.shape(), .value = value};
  }
  static Fact OfRank(ElementType type, int64_t rank) {
    return Of(type, Shape::Filled(rank, kUnknownDim));
  }
  static Fact Unranked(ElementType type) { return {.type = type, .ranked = false}; }

  // The same shape, and no value.
  Fact Like(ElementType new_type) const {
    return {.type = new_type, .ranked = ranked, .shape = shape};
  }
  Fact Like() const { return Like(type); }

  int rank() const { return shape.rank(); }
  bool is_static() const { return ranked && std::ranges::find(shape, kUnknownDim) == shape.end(); }
  bool is_constant() const { return value || stored != WeightId::kNone; }
  // A negative axis counts from the end. kUnknownDim if there is no such axis.
  int64_t dim(int64_t axis) const {
    if (axis < 0) axis += rank();
    return axis >= 0 && axis < rank() ? shape[axis] : kUnknownDim;
  }
  // For a static shape.
  int64_t count() const { return Count(shape); }
  size_t bytes() const { return count() * SizeOf(type); }
};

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
