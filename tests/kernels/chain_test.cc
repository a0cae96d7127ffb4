#include "kernels/chain.h"

#include <array>
#include <memory>
#include <vector>

#include "base/buffer.h"
#include "kernels/weight_store.h"
#include "ops/convolution/pooling.h"
#include "tests/kernels/kernel_check.h"
#include "tests/support/guarded_run.h"

namespace infer::test {
namespace {

// A thread may come to any band with a scratch that an earlier Run left.
TEST_P(KernelTest, AChainTrustsItsKeptRowsOnlyWhenItContinues) {
  SKIP_VENDORS("only native kernels join chains");
  const Op pool =
      op::Pool{op::PoolKind::kMax, {.size = {3, 3}, .padding = op::Padding::kSameUpper}};
  const Fact image = Fact::Of(ElementType::kF32, {1, 24, 5, 3});
  const std::array facts = {&image};
  WeightStore store;
  const Tensor earlier = random_.Uniform(image.shape);
  const Tensor x = random_.Uniform(image.shape);
  std::vector<Tensor> expected = {x};
  std::vector<std::unique_ptr<RowKernel>> stages;
  for (int stage = 0; stage < 2; ++stage) {
    ASSERT_OK_AND_ASSIGN(
        std::unique_ptr<Kernel> kernel,
        GetParam().make({pool, {facts}, {facts}, store, Cpu::CappedAt(GetParam().isa)}));
    ASSERT_OK_AND_ASSIGN(expected, RunGuarded(*kernel, expected, {facts}, {}));
    ASSERT_NE(dynamic_cast<RowKernel*>(kernel.get()), nullptr);
    stages.emplace_back(static_cast<RowKernel*>(kernel.release()));
  }
  const std::unique_ptr<Kernel> chain = MakeChain(std::move(stages), {.cores = 4});
  ASSERT_GE(chain->traits().chunks[0], 4);

  Buffer scratch;
  ASSERT_OK(scratch.Reserve(chain->traits().scratch_bytes));
  ASSERT_OK_AND_ASSIGN(Tensor y, Tensor::Allocate(image.type, image.shape));
  void* const output = y.mutable_data();
  for (int64_t chunk = 0; chunk < chain->traits().chunks[0]; ++chunk) {
    for (const Tensor* input : {&earlier, &x}) {
      const std::array<const void*, size_t{2} * kMinCallInputs> inputs = {input->data()};
      ASSERT_OK(chain->Run({inputs.data(), &output, nullptr, scratch.data()}, 0, chunk));
    }
  }
  EXPECT_TRUE(SameBytes(y, expected[0]));
}

}  // namespace
}  // namespace infer::test
