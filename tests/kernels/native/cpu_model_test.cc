// Cost rules see only the description that they are given, so these hold on any machine.

#include <string>

#include "kernels/native/native.h"
#include "kernels/weight_store.h"
#include "ops/convolution/convolution.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

class SuppliedCpu : public testing::Test {
 protected:
  Kernel::Traits ConvOn(const Cpu& cpu, bool winograd = false) {
    const Fact* const in[] = {&image_, &filter_};
    const Fact* const out[] = {&image_};
    return MakeNativeKernel({conv_, {in}, {out}, store_, cpu, winograd}).value()->traits();
  }

  const Op conv_ = op::Conv{{.size = {3, 3}, .padding = op::Padding::kSameUpper}};
  const Fact image_ = Fact::Of(ElementType::kF32, {1, 28, 28, 64});
  const Fact filter_ =
      Fact::Of(Tensor::Copy(Random().Floats(size_t{64} * 64 * 9), {64, 64, 3, 3}).value());
  WeightStore store_;
};

TEST_F(SuppliedCpu, GetsChunksForMostOfItsCores) {
  EXPECT_GE(ConvOn({.cores = 48}).chunks[0], 36);
  EXPECT_LT(ConvOn({.cores = 1}).chunks[0], 12);
}

TEST_F(SuppliedCpu, SharesNoWorkThatCostsMoreToShare) {
  const Fact row = Fact::Of(ElementType::kF32, {100'000});
  const Fact* const facts[] = {&row};
  const auto chunks = [&](double sharing_cycles) {
    const Cpu cpu = {.cores = 8, .sharing_cycles = sharing_cycles};
    return MakeNativeKernel({op::Unary{op::Activation::Relu()}, {facts}, {facts}, store_, cpu})
        .value()
        ->traits()
        .chunks[0];
  };
  EXPECT_GE(chunks(1000), 8);
  EXPECT_EQ(chunks(1e6), 1);
}

TEST_F(SuppliedCpu, GetsBandsThatFitItsCache) {
  EXPECT_GT(ConvOn({.l2 = 128 << 10}).chunks[0], ConvOn({.l2 = 512 << 10}).chunks[0]);
}

TEST_F(SuppliedCpu, GetsWinogradOnlyIfItsMemoryKeepsUp) {
  EXPECT_TRUE(ConvOn({}, true).name.starts_with("winograd"));
  EXPECT_EQ(ConvOn({.memory_bytes_per_cycle = 1e-3}, true).name, "conv");
}

TEST(Cpu, SaysHowWideItsVectorsAre) {
  EXPECT_EQ(Cpu{Isa::kAvx512}.cycles_per_multiply(), 1.0 / 32);
  EXPECT_EQ(Cpu{Isa::kAvx2}.lanes(), 8);
  EXPECT_EQ(Cpu{Isa::kNeon}.lanes(), 4);
}

}  // namespace
}  // namespace infer::test
