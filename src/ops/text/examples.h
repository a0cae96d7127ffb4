#ifndef INFER_SRC_OPS_TEXT_EXAMPLES_H_
#define INFER_SRC_OPS_TEXT_EXAMPLES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ops/op.h"

// Reading serialised tf.train.Example and SequenceExample messages. A damaged one fails the Run.
namespace infer::op {

// i64, f32 or strings.
absl::Status CheckFeatureType(ElementType type);

// (examples): for each key, the serialised Feature in each example, or "" where there is none.
struct FindFeatures {
  static constexpr std::string_view kName = "FindFeatures";
  static constexpr Arity kArity = {1};
  static constexpr bool kTakesStrings = true;

  std::vector<std::string> keys;  // Sorted and distinct.
  // Gives the FeatureLists of a SequenceExample instead. Each key is then followed, after all of
  // those results, by whether it was found, since such a list may be empty.
  bool lists = false;
  INFER_FIELDS(keys, lists)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const { return {in[0].dims()}; }
};

// (features [n], usual): [n, count] values of usual's type. A missing feature gets `usual`, or
// fails the Run if that has no elements. So does a feature with another number of values.
struct DenseFeature {
  static constexpr std::string_view kName = "DenseFeature";
  static constexpr Arity kArity = {2};
  static constexpr bool kTakesStrings = true;

  std::string key;  // For messages.
  int64_t count = 1;
  INFER_FIELDS(key, count)

  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_SRC_OPS_TEXT_EXAMPLES_H_
