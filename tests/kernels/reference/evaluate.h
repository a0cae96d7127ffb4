#ifndef INFER_TESTS_KERNELS_REFERENCE_EVALUATE_H_
#define INFER_TESTS_KERNELS_REFERENCE_EVALUATE_H_

#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "ops/op.h"
#include "tests/support/op_text.h"
#include "tests/support/status.h"

namespace infer::test {

using Texts = std::vector<std::string>;

// Applies the op's rule and runs its reference kernel: between guard pages, with the chunks last to
// first, and again in each place that it offers. Fails if it allocates or the runs differ.
absl::StatusOr<std::vector<Tensor>> Evaluate(const Op& op, Facts in);
absl::StatusOr<std::vector<Tensor>> Evaluate(const Op& op, const Texts& operands);

// Integers must be exact. An empty text stands for any result.
testing::AssertionResult Gives(const Op& op, const Texts& operands, const Texts& results);

// The elements that `at(index)` gives, as ParseFact reads them.
template <typename At>
std::string Tabulated(std::string head, At at) {
  const int64_t count = ParseFact(head).count();
  for (int64_t i = 0; i < count; ++i) head += Cat(" ", at(i));
  return head;
}

}  // namespace infer::test

#define EXPECT_GIVES(...) EXPECT_TRUE(::infer::test::Gives(__VA_ARGS__))

#endif  // INFER_TESTS_KERNELS_REFERENCE_EVALUATE_H_
