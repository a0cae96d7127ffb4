#ifndef INFER_TESTS_KERNELS_KERNEL_CHECK_H_
#define INFER_TESTS_KERNELS_KERNEL_CHECK_H_

#include <functional>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "kernels/kernel.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {

// One back end on one instruction set.
struct Subject {
  std::string name;
  std::function<MadeKernel(const KernelRequest&)> make;
  Isa isa = Isa::kScalar;
  // It serves every request in these tests, keeps NaN, and gives the same bits on any thread count.
  bool native = false;
};

void PrintTo(const Subject& subject, std::ostream* out);

// A back end is tested by being listed here.
std::vector<Subject> AllSubjects();

// A node with values for all its operands.
struct KernelCase {
  Op op;
  std::vector<Tensor> operands;  // An empty one is left out.
  uint32_t constants = 0;        // Bit i: the kernel is told operand i when it is made.
  bool reorder_arithmetic = false;
};

// The shape of the first result, or the rule's refusal.
absl::StatusOr<Shape> ResultShape(const KernelCase& node);

// Runs once for each subject, and skips those that this CPU lacks.
class KernelTest : public testing::TestWithParam<Subject> {
 protected:
  void SetUp() override;

  // Compares the subject with the reference kernel: between guard pages, cut for several thread
  // counts, with chunks in either order, and in each place that it offers.
  testing::AssertionResult Agrees(const KernelCase& node, double tolerance = 1e-5) const;
  static testing::AssertionResult Agrees(const Subject& subject, const KernelCase& node,
                                         double tolerance);

  Random random_;
};

}  // namespace infer::test

#endif  // INFER_TESTS_KERNELS_KERNEL_CHECK_H_
