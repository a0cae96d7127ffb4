#include "tests/kernels/kernel_check.h"

#include <utility>

#include "kernels/native/native.h"
#include "kernels/reference/reference.h"
#include "kernels/weight_store.h"
#include "plan/vendors.h"
#include "tests/support/guarded_run.h"
#include "tests/support/op_text.h"
#include "tests/support/terms.h"

namespace infer::test {
namespace {

// The facts of a case's operands and results.
class CaseFacts {
 public:
  explicit CaseFacts(const KernelCase& node)
      : facts_(node.operands.size()), pointers_(facts_.size()) {
    for (size_t i = 0; i < facts_.size(); ++i) {
      if (!node.operands[i]) continue;
      facts_[i] = Fact::Of(node.operands[i]);
      if ((node.constants >> i & 1U) == 0) facts_[i] = facts_[i].Like();
      pointers_[i] = &facts_[i];
    }
  }
  Facts in() const { return {pointers_}; }

 private:
  std::vector<Fact> facts_;
  std::vector<const Fact*> pointers_;
};

absl::Status Compare(const Subject& subject, const KernelCase& node, bool required,
                     double tolerance, double absolute) {
  using enum GuardedBuffer::Side;
  const CaseFacts facts(node);
  INFER_ASSIGN_OR_RETURN(const std::vector<Fact> results, node.op.Infer(facts.in()));
  const FactSet out(results);
  WeightStore store;
  Cpu cpu = Cpu::CappedAt(subject.isa);
  const KernelRequest request = {node.op, facts.in(), out.facts(),
                                 store,   cpu,        node.reorder_arithmetic};
  if (!required) {
    INFER_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, subject.make(request));
    if (kernel == nullptr) return absl::OkStatus();
  }
  INFER_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> reference, MakeReferenceKernel(request));
  INFER_ASSIGN_OR_RETURN(const std::vector<Tensor> expected,
                         RunGuarded(*reference, node.operands, out.facts(), {}));
  Allowance allowance = {absolute};
  if (tolerance > 0 && absolute == 0) {
    INFER_ASSIGN_OR_RETURN(allowance.terms,
                           TermsOf(node.op, node.operands, expected[0],
                                   node.reorder_arithmetic ? Sums::kWinograd : Sums::kDirect));
    if (allowance.terms) allowance.amount = std::exchange(tolerance, 0);
  }
  // The least error can tip a sum over to the next bf16.
  if (allowance.terms && expected[0].type() == ElementType::kBf16) tolerance = 1.0 / 128;

  Tensor first;
  for (const auto& [threads, how] :
       {std::pair(1, GuardedRun{kEnd, 0, true}), {2, {kStart, 1, true}}, {16, {kEnd, 3, false}}}) {
    cpu.cores = threads;
    INFER_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel, subject.make(request));
    if (kernel == nullptr) return Internal("there is no kernel");
    const std::string what = Cat(kernel->traits().name, " on ", threads, " threads: ");
    INFER_ASSIGN_OR_RETURN(const std::vector<Tensor> actual,
                           RunGuarded(*kernel, node.operands, out.facts(), how));
    for (size_t i = 0; i < actual.size(); ++i) {
      if (const auto close = Close(actual[i].view(), expected[i].view(), tolerance, allowance);
          !close)
        return Internal(what, close.message());
    }
    if (!first) first = actual[0];
    if (subject.native && !SameBytes(first, actual[0]))
      return Internal(what, "the bits differ from one thread's");
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<Subject> AllSubjects() {
  std::vector<Subject> subjects;
  for (const Isa isa : ArchitectureIsas())
    subjects.push_back({std::string(NameOf(isa)), MakeNativeKernel, isa, true});
  for (const Backend backend : {Backend::kOneDnn, Backend::kXnnpack}) {
    const Vendor* vendor = FindVendor(backend);
    subjects.push_back({.name = std::string(NameOf(backend)),
                        .make = vendor != nullptr ? vendor->make : nullptr,
                        .backend = backend});
  }
  return subjects;
}

absl::StatusOr<Shape> ResultShape(const KernelCase& node) {
  INFER_ASSIGN_OR_RETURN(const std::vector<Fact> results, node.op.Infer(CaseFacts(node).in()));
  return results[0].shape;
}

void KernelTest::SetUp() {
  if (!CpuSupports(GetParam().isa)) GTEST_SKIP() << "this CPU lacks " << NameOf(GetParam().isa);
  if (!GetParam().make) GTEST_SKIP() << "this build lacks " << GetParam().name;
}

void KernelTest::TearDown() {
  if (GetParam().native || IsSkipped() || HasFailure()) return;
  EXPECT_GT(duties_, 0) << "the test asked nothing of " << GetParam().name;
}

testing::AssertionResult KernelTest::Agrees(const KernelCase& node, double tolerance,
                                            double absolute) {
  return Agrees(GetParam(), node, tolerance, absolute);
}

testing::AssertionResult KernelTest::Agrees(const Subject& subject, const KernelCase& node,
                                            double tolerance, double absolute) {
  const bool required = subject.native || duty_ == nullptr || duty_(subject.backend, node);
  duties_ += required ? 1 : 0;
  const absl::Status status = Compare(subject, node, required, tolerance, absolute);
  if (status.ok()) return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure()
                                     << status.message() << ", for " << node.op.name();
  for (const Tensor& operand : node.operands)
    failure << " " << (operand ? ToString(operand.shape()) : "-");
  return failure;
}

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.name; }

INSTANTIATE_TEST_SUITE_P(All, KernelTest, testing::ValuesIn(AllSubjects()));

}  // namespace infer::test
