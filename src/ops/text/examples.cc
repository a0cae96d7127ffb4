#include "ops/text/examples.h"

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {

absl::Status CheckFeatureType(ElementType type) {
  using enum ElementType;
  if (type == kI64 || type == kF32 || type == kString) return absl::OkStatus();
  return Invalid("a feature holds i64, f32 or strings, not ", type);
}

Inferred FindFeatures::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckType(in[0], ElementType::kString, "the examples"));
  if (keys.empty()) return Invalid("no feature is named");
  std::vector results(keys.size(), in[0].Like());
  if (lists) results.resize(2 * keys.size(), in[0].Like(ElementType::kBool));
  return results;
}

Inferred DenseFeature::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(
      CheckOptional(in, 0, Fact::OfRank(ElementType::kString, 1), "the features"));
  INFER_RETURN_IF_ERROR(CheckFeatureType(in[1].type));
  if (count < 0 || (in[1].is_static() && in[1].count() != 0 && in[1].count() != count))
    return Invalid("feature '", key, "' has ", count, " values, but its default is ",
                   ToString(in[1]));
  return One(Fact::Of(in[1].type, {in[0].dim(0), count}));
}

OpenShapes DenseFeature::InferOpen(Facts in) const {
  PinShapes(in, {1});
  return {{in[0].dims()[0], Dim(count)}};
}

}  // namespace infer::op
