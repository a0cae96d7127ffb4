// Fusions that span several nodes, each against its graph run node by node.

#include "base/buffer.h"
#include "base/errors.h"
#include "infer/profile.h"
#include "infer/session.h"
#include "kernels/weight_store.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/product/quantized.h"
#include "ops/reduction/normalization.h"
#include "plan/lowering.h"
#include "plan/specialize.h"
#include "platform/worker_group.h"
#include "tests/support/allocation_counter.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"
#include "tests/support/terms.h"

namespace infer::test {
namespace {

class Fusions : public testing::Test {
 protected:
  Expr Convolve(Expr x, int64_t channels, int64_t size, int64_t stride = 1, int64_t groups = 1) {
    const op::Window window = {{size, size}, {stride, stride}, {}, {}, {}, op::Padding::kSameUpper};
    const Tensor weights =
        random_.Uniform({channels, x.fact().dim(-1) / groups, size, size}, -0.3F, 0.3F);
    return s_.Emit(op::Conv{window, groups}, {x, s_.Constant(weights)});
  }

  // [tokens, 24] through two heads.
  Expr Attend(Expr x) {
    const int64_t tokens = x.fact().dim(0);
    const auto heads = [&](const Ints& perm) {
      return Transpose(
          Reshape(MatMul(x, s_.Constant(random_.Uniform({24, 30}, -0.4F, 0.4F))), {tokens, 2, 15}),
          perm);
    };
    const Expr scores =
        MatMul(heads({1, 0, 2}), heads({1, 2, 0})) * 0.25 + s_.Constant(random_.Uniform({tokens}));
    return Transpose(MatMul(s_.Emit(op::Softmax{}, {scores}), heads({1, 0, 2})), {1, 0, 2});
  }

  // Without terms, a tolerance is absolute.
  void Finish(Expr y, const Shape& shape, bool with_terms = true) {
    graph_ = s_.Finish({y}).value();
    x_ = random_.Uniform(shape);
    expected_ = with_terms ? Reckon(graph_, {x_}, Sums::kWinograd).value()[0]
                           : Reckoned{Interpret(graph_, {x_}).value()[0]};
  }

  // The kernels of a `realtime` session, whose result must be close and the same on any threads.
  std::string Kernels(double tolerance) {
    std::vector<double> first;
    std::string kernels;
    for (const int threads : {1, 2, 5}) {
      Session session =
          Session::Create(ModelOf(graph_).value(), {.threads = threads, .realtime = true}).value();
      EXPECT_OK(session.Feed(0, x_));
      const AllocationCounter allocations;
      EXPECT_OK(session.Run());
      EXPECT_EQ(allocations.count(), 0);
      EXPECT_TRUE(expected_.Admits(*session.OutputView(0), tolerance));
      if (threads == 1) first = ValuesOf(*session.OutputView(0));
      EXPECT_TRUE(first == ValuesOf(*session.OutputView(0))) << threads;
      const Profile profile = session.Profile().value();
      for (const StepProfile& step : profile.steps)
        kernels += threads == 1 ? step.kernel + "; " : "";
    }
    return kernels;
  }

  // The same in bf16, which the scalar kernels have on every CPU.
  std::string Bf16Kernels(Isa isa = Isa::kScalar) {
    const std::vector<Fact> inputs = {Fact::Of(x_).Like()};
    WeightStore store;
    Target target = {KernelChooser::Create({}).value(), &store};
    target.cpu = Cpu::CappedAt(isa);
    target.reorder_arithmetic = false;
    target.precision = Precision::kBf16;
    const Graph graph = SpecializeFor(target, graph_, inputs).value();
    EXPECT_OK(Verify(graph));
    const std::unique_ptr<Plan> plan = Lower(graph, target).value();
    Buffer arena;
    EXPECT_OK(arena.Reserve(plan->arena_bytes(1)));
    Tensor y = Tensor::Allocate(ElementType::kF32, expected_.value.shape()).value();
    void* const slots[] = {arena.data(), const_cast<void*>(x_.data()), y.mutable_data()};
    EXPECT_OK(plan->Run(slots, *WorkerGroup::Create(1, false).value(), {}));
    EXPECT_TRUE(expected_.Admits(y.view(), kBf16Tolerance));
    EXPECT_FALSE(expected_.Admits(y.view()));
    std::string kernels;
    for (const Step& step : plan->steps()) kernels += step.kernel->traits().name + "; ";
    const auto halved = std::ranges::count(graph.values, ElementType::kBf16, &Fact::type);
    return Cat(kernels, halved, " stored in bf16");
  }

  Random random_;
  Sketch s_;
  Graph graph_;
  Tensor x_;
  Reckoned expected_;
};

TEST_F(Fusions, LargeImagesPassThroughAChainRowByRow) {
  const Expr wide = Convolve(s_.Input("f32[3,101,47,4]"), 72, 1);
  const Expr pooled = s_.Emit(op::Pool{op::PoolKind::kMax, {{3, 3}, {1, 1}, {2, 1}}},
                              {Convolve(wide, 72, 3, 1, 72)});
  Finish(Convolve(Convolve(pooled, 72, 5, 2, 72), 10, 1), {3, 101, 47, 4});
  EXPECT_NE(Kernels(1e-5).find("dense > depthwise > max pool"), std::string::npos);
}

TEST_F(Fusions, AttentionIsOneStepWithNoCopies) {
  Finish(Attend(s_.Input("f32[37,24]")), {37, 24});
  EXPECT_EQ(Kernels(1e-5), "network; attention; ");
  EXPECT_EQ(Bf16Kernels(), "bf16 dense; bf16 dense; bf16 dense; bf16 attention; 0 stored in bf16");
}

TEST_F(Fusions, GuardedAttentionGivesZerosForARowThatIsAllMasked) {
  const Expr x = s_.Input("f32[2,3,4]");
  const Expr mask = s_.Constant("f32[3,3] 0 0 -inf -inf -inf -inf 0 -inf 0");
  const Expr p = s_.Emit(op::Softmax{}, {MatMul(x, x, false, true) + mask});
  const Expr guarded = Select(Binary(op::BinaryKind::kEqual, p, p), p, ScalarLike(p, 0));
  Finish(MatMul(guarded, x), {2, 3, 4}, /*with_terms=*/false);
  // Each result is a weighted mean of values up to 1.
  EXPECT_EQ(Kernels(1e-6), "attention; ");
}

TEST_F(Fusions, Bf16IsStoredOnlyBetweenItsOwnSteps) {
  const Expr stem = Convolve(s_.Input("f32[1,9,9,2]"), 32, 3);
  const Expr a = Convolve(stem, 32, 1);
  Finish(Convolve(Convolve(Convolve(a, 32, 3), 32, 1) + a, 20, 1), {1, 9, 9, 2});
  EXPECT_EQ(Bf16Kernels(), "conv; bf16 dense; bf16 conv; bf16 dense; bf16 dense; 3 stored in bf16");
}

TEST_F(Fusions, ADepthwiseStageHandsOnBf16) {
  const Expr first = Convolve(Convolve(s_.Input("f32[5,61,45,16]"), 38, 1), 38, 3, 1, 38);
  const Expr second = Convolve(Convolve(first, 70, 1), 70, 3, 2, 70);
  Finish(Convolve(second, 24, 3), {5, 61, 45, 16});
  for (const Isa isa : {Isa::kScalar, Isa::kAvx512}) {
    if (isa != Isa::kScalar && !(CpuSupports(isa) && Cpu::CappedAt(isa).bf16)) continue;
    EXPECT_NE(Bf16Kernels(isa).find("depthwise > bf16 dense"), std::string::npos);
  }
}

TEST_F(Fusions, ADepthwiseStageIsActivatedBeforeItIsRoundedToBf16) {
  const Expr wide = Convolve(Convolve(s_.Input("f32[5,61,45,16]"), 38, 1), 38, 3, 1, 38);
  Finish(Convolve(Unary(op::UnaryKind::kSigmoid, wide), 24, 1), {5, 61, 45, 16});
  EXPECT_NE(Bf16Kernels().find("depthwise > bf16 dense"), std::string::npos);
}

TEST_F(Fusions, AQuantisedResidualBlockStaysInInt8) {
  const auto round = [&](Expr x, const char* scale, const char* zero) {
    const Exprs grid = {s_.Constant(scale), s_.Constant(zero)};
    return s_.Emit(op::Dequantize{},
                   {s_.Emit(op::Quantize{}, {x, grid[0], grid[1]}), grid[0], grid[1]});
  };
  const auto convolve = [&](Expr x) {
    const Expr weights = s_.Emit(
        op::Dequantize{}, {s_.Constant("i8[6,6,3,3] 5 -127 64 0 -3 127 -60"),
                           s_.Constant("f32[6] 0.001953125 0.00390625"), s_.Constant("i8[6] 0")});
    return s_.Emit(op::Conv{{{3, 3}, {}, {}, {1, 1}, {1, 1}}},
                   {x, weights, s_.Constant("f32[6] 0.5 -1")});
  };
  s_.builder().context().folding = Folding::kKeepQuantized;
  const Expr a = round(convolve(round(s_.Input("f32[2,8,7,6]"), "f32[] 0.0078125", "i8[] 3")),
                       "f32[] 0.03125", "u8[] 101");
  const Expr b = round(Unary(op::UnaryKind::kClamp, convolve(a), 0, 6), "f32[] 0.03125", "u8[] 0");
  Finish(round(round(convolve(b), "f32[] 0.0625", "i8[] -7") + a, "f32[] 0.125", "u8[] 128"),
         {2, 8, 7, 6}, /*with_terms=*/false);
  EXPECT_EQ(Kernels(0), "int8 conv; int8 conv; int8 conv; ");
}

}  // namespace
}  // namespace infer::test
