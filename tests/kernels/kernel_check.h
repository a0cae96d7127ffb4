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
  std::function<MadeKernel(const KernelRequest&)> make;  // Empty if it is not in this build.
  Isa isa = Isa::kScalar;
  // It serves every request in these tests, and gives the same bits on any thread count.
  bool native = false;
  Backend backend = Backend::kNative;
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

// Whether a vendor must have a kernel for a case; see vendor_duties.h.
using Duty = bool (*)(Backend vendor, const KernelCase& node);

// Runs once for each subject, and skips those that this CPU or this build lacks. A vendor must take
// every case, unless the test narrows that with `duty_` or starts with SKIP_VENDORS.
class KernelTest : public testing::TestWithParam<Subject> {
 protected:
  void SetUp() override;
  void TearDown() override;

  // Compares the subject with the reference kernel: between guard pages, cut for several thread
  // counts, with chunks in either order, and in each place that it offers. An element may be off
  // by `tolerance` times its own size, or that of its terms if it is a sum that terms.h knows.
  // `absolute` stands for the terms of other sums.
  testing::AssertionResult Agrees(const KernelCase& node, double tolerance = 1e-5,
                                  double absolute = 0);
  testing::AssertionResult Agrees(const Subject& subject, const KernelCase& node, double tolerance,
                                  double absolute = 0);

  Random random_;
  Duty duty_ = nullptr;

 private:
  int duties_ = 0;  // The cases that the subject had to take.
};

#define SKIP_VENDORS(reason) \
  if (!GetParam().native) GTEST_SKIP() << (reason)

}  // namespace infer::test

#endif  // INFER_TESTS_KERNELS_KERNEL_CHECK_H_
