// The rounding error of a sum follows the size of its terms, however much they cancel. These
// functions give that size for each element, beside its value on the reference kernels.

#ifndef INFER_TESTS_SUPPORT_TERMS_H_
#define INFER_TESTS_SUPPORT_TERMS_H_

#include <span>
#include <vector>

#include "graph/graph.h"
#include "infer/model.h"
#include "tests/support/tensors.h"

namespace infer::test {

// Both factors of each term are off by up to 2^-8, in each of a few layers.
inline constexpr double kBf16Tolerance = 2e-2;

struct Reckoned {
  Tensor value;
  // In f32, and at least the value's own size. The terms of a product are joined as independent
  // errors are, by the root of the sum of their squares.
  Tensor terms;

  // Whether each element is within `tolerance` times the size of its terms.
  testing::AssertionResult Admits(const TensorView& actual, double tolerance = 1e-5) const {
    return Close(actual, value.view(), 0, {tolerance, terms});
  }
};

// Winograd convolution mixes the terms of neighbouring pixels. Where it may be used, each pixel of
// an ungrouped convolution gets the largest terms of its channel.
enum class Sums : bool { kDirect, kWinograd };

// For the first result of one node with exact operands. Empty unless the op is one that adds up
// terms of either sign.
absl::StatusOr<Tensor> TermsOf(const Op& op, std::span<const Tensor> operands, const Tensor& result,
                               Sums sums);

// The outputs of a graph of continuous f32 ops, node by node with no rewrite and no plan. An op
// passes on the terms of its operands, scaled by its slope.
absl::StatusOr<std::vector<Reckoned>> Reckon(const Graph& graph, const std::vector<Tensor>& inputs,
                                             Sums sums = Sums::kDirect);
// The same for a model of one segment, as it was loaded.
absl::StatusOr<std::vector<Reckoned>> Reckon(const Model& model, const std::vector<Tensor>& inputs,
                                             Sums sums = Sums::kDirect);

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_TERMS_H_
