#ifndef INFER_OPS_REDUCTION_FOREST_H_
#define INFER_OPS_REDUCTION_FOREST_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/op.h"

namespace infer::op {

// Decision trees. Their nodes may share children, but form no cycle.
struct Trees {
  struct Node {
    static constexpr int32_t kLeaf = -1;

    int32_t feature = kLeaf;
    // A value that is at most the threshold, or with `strict` below it, goes to the first child.
    // For a leaf, the two are the range of its votes.
    int32_t children[2] = {};
    bool strict = false;
    bool nan_goes_first = false;
    double threshold = 0;  // Never NaN.
  };
  struct Vote {
    int32_t target;
    double weight;
  };

  std::vector<Node> nodes;
  std::vector<int32_t> roots;
  std::vector<Vote> votes;
  int64_t features = 0;  // One more than the last that a node reads.
  int64_t targets = 0;

  // Checks all indices, and that there is no cycle.
  absl::Status Check() const;
};

// Their address, since they are too large to compare.
std::string ToString(const std::shared_ptr<const Trees>& trees);

enum class Tally : uint8_t { kSum, kMin, kMax };

// (x [rows, features]): the tally of the votes for each target, [rows, targets], in x's type, which
// is f32 or f64. A target with no vote gets 0.
struct Forest {
  static constexpr std::string_view kName = "Forest";
  static constexpr Arity kArity = {1};
  std::shared_ptr<const Trees> trees;  // They passed their check.
  Tally tally = Tally::kSum;
  INFER_FIELDS(trees, tally)
  Inferred Infer(Facts in) const;
  OpenShapes InferOpen(Facts in) const;
};

}  // namespace infer::op

#endif  // INFER_OPS_REDUCTION_FOREST_H_
