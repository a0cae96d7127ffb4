#ifndef INFER_SRC_OPS_MOVEMENT_INDEXING_H_
#define INFER_SRC_OPS_MOVEMENT_INDEXING_H_

#include <cstdint>
#include <string_view>

#include "ops/op.h"

namespace infer::op {

// Indices are of any integer type, and negative ones count from the end. One out of range fails the
// Run.

// (x, indices): whole slices along one axis.
struct Gather {
  static constexpr std::string_view kName = "Gather";
  static constexpr Arity kArity = {2};
  static constexpr bool kTakesStrings = true;

  int64_t axis = 0;
  INFER_FIELDS(axis)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x, indices): one element for each index.
struct GatherElements {
  static constexpr std::string_view kName = "GatherElements";
  static constexpr Arity kArity = {2};
  static constexpr bool kTakesStrings = true;

  int64_t axis = 0;
  INFER_FIELDS(axis)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x, indices): the last axis of `indices` holds coordinates.
struct GatherNd {
  static constexpr std::string_view kName = "GatherNd";
  static constexpr Arity kArity = {2};
  static constexpr bool kTakesStrings = true;

  int64_t batch_dims = 0;
  INFER_FIELDS(batch_dims)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

enum class ScatterMode : uint8_t { kAssign, kAdd, kMul, kMin, kMax };

// (x, indices, updates): a copy of x, changed as GatherElements would read it.
struct ScatterElements {
  static constexpr std::string_view kName = "ScatterElements";
  static constexpr Arity kArity = {3};
  static constexpr bool kTakesStrings = true;

  int64_t axis = 0;
  ScatterMode mode = ScatterMode::kAssign;
  INFER_FIELDS(axis, mode)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

// (x, indices, updates): a copy of x, changed as GatherNd would read it.
struct ScatterNd {
  static constexpr std::string_view kName = "ScatterNd";
  static constexpr Arity kArity = {3};
  static constexpr bool kTakesStrings = true;

  ScatterMode mode = ScatterMode::kAssign;
  INFER_FIELDS(mode)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_MOVEMENT_INDEXING_H_
