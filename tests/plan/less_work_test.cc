// Work that a plan leaves out, or shapes anew, with no change to any output.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "infer/profile.h"
#include "infer/session.h"
#include "kernels/lowered_ops.h"
#include "ops/convolution/convolution.h"
#include "ops/movement/movement.h"
#include "ops/reduction/normalization.h"
#include "plan/kernel_chooser.h"
#include "plan/specialize.h"
#include "plan/vendors.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

constexpr int64_t kWidth = 160;

class LessWork : public testing::Test {
 protected:
  Expr Dense(Expr x) {
    return MatMul(x, s_.Constant(random_.Uniform({kWidth, kWidth}, -0.15F, 0.15F))) +
           s_.Constant(random_.Uniform({kWidth}));
  }

  // Two layers with two heads. `mask` is added to the scores.
  Expr Encoder(Expr x, Expr mask) {
    const Expr split = Concat({DimOf(x, 0), DimOf(x, 1), s_.Integers({2, kWidth / 2})}, 0);
    const Expr whole = ShapeOf(x);
    for (int layer = 0; layer < 2; ++layer) {
      const auto heads = [&](const Ints& perm) {
        return Transpose(Reshape(Dense(x), split), perm);
      };
      const Expr weights =
          s_.Emit(op::Softmax{}, {MatMul(heads({0, 2, 1, 3}), heads({0, 2, 3, 1})) * 0.1 + mask});
      const Expr mixed = Transpose(MatMul(weights, heads({0, 2, 1, 3})), {0, 2, 1, 3});
      x = s_.Emit(op::LayerNorm{}, {x + Dense(Reshape(mixed, whole))});
      x = s_.Emit(op::LayerNorm{}, {x + Dense(Unary(op::UnaryKind::kGelu, Dense(x)))});
    }
    return x;
  }

  // How many nodes of a plan for these inputs compute only the live rows.
  int SkippingNodes(const Graph& graph, const std::vector<Tensor>& inputs) {
    Target target = {KernelChooser::Create({}).value(), &store_};
    std::vector<Fact> facts;
    facts.reserve(inputs.size());
    for (const Tensor& input : inputs) facts.push_back(Fact::Of(input.type(), input.shape()));
    int count = 0;
    const Graph planned = SpecializeFor(target, graph, facts).value();
    for (const Node& node : planned.nodes)
      count += node.op.As<lowered::OnLiveRows>() != nullptr ? 1 : 0;
    return count;
  }

  // Ones and zeros: mostly a run of ones, but also gaps, padding on the left and nothing at all.
  Tensor AnyMask(int64_t batch, int64_t tokens) {
    std::vector<double> values;
    for (int64_t item = 0; item < batch; ++item) {
      const int64_t begin = random_.Chance(0.2) ? random_.Int(0, 3) : 0;
      const int64_t end =
          random_.Pick<int64_t>({0, 1, tokens, random_.Int(1, tokens), random_.Int(1, tokens / 2)});
      for (int64_t i = 0; i < tokens; ++i)
        values.push_back(i >= begin && i < end && random_.Chance(0.9) ? 1 : 0);
    }
    return MakeTensor(ElementType::kF32, {batch, tokens}, values);
  }

  // `end` makes the output from the hidden state and the mask. Gives SkippingNodes.
  int CheckPadded(const std::function<Expr(Expr, Expr)>& end, bool is_causal = false) {
    const Expr x = s_.Input("f32[?,?,160]");
    const Expr ones = s_.Input("f32[?,?]");
    Expr shown = Unsqueeze(ones, {1, 2});
    if (is_causal) {
      const Expr places = s_.Emit(op::Range{}, {s_.Integers({0}), DimOf(x, 1), s_.Integers({1})});
      shown = shown * Cast(Binary(op::BinaryKind::kLess, places, Unsqueeze(places, {1}) + 1),
                           ElementType::kF32);
    }
    const Expr mask = (shown * -1 + 1) * std::numeric_limits<float>::lowest();
    const Graph graph = s_.Finish({end(Encoder(x, mask), Unsqueeze(ones, {2}))}).value();
    const Model model = ModelOf(graph).value();
    std::vector<Session> sessions;
    for (const int threads : {1, 3})
      sessions.push_back(Session::Create(model, {.threads = threads}).value());
    std::vector<Tensor> inputs;
    for (const auto& [batch, tokens] : {std::pair(5, 50), {5, 50}, {1, 61}, {3, 17}, {14, 29}}) {
      inputs = {random_.Uniform({batch, tokens, kWidth}), AnyMask(batch, tokens)};
      const Tensor expected = Interpret(graph, inputs).value()[0];
      for (Session& session : sessions) {
        // What an earlier Run left in the skipped rows must not matter.
        EXPECT_OK(session.Feed(0, random_.Uniform(inputs[0].shape(), 1e37F, 2e37F)));
        EXPECT_OK(session.Feed(1, random_.Uniform(inputs[1].shape(), 1, 1)));
        EXPECT_OK(session.Run());
        EXPECT_OK(session.Feed(0, inputs[0]));
        EXPECT_OK(session.Feed(1, inputs[1]));
        EXPECT_OK(session.Run());
        EXPECT_TRUE(Close(session.OutputView(0).value(), expected.view(), 1e-5, {1e-4}))
            << batch << "x" << tokens;
      }
      EXPECT_EQ(ValuesOf(*sessions[0].OutputView(0)), ValuesOf(*sessions[1].OutputView(0)));
    }
    return SkippingNodes(graph, inputs);
  }

  // Checks a graph of one input, and gives its plan's steps.
  std::vector<StepProfile> StepsOf(Sketch& s, Expr y, const Shape& shape) {
    const Graph graph = s.Finish({y}).value();
    const Tensor x = random_.Uniform(shape);
    Session session = Session::Create(ModelOf(graph).value()).value();
    EXPECT_OK(session.Feed(0, x));
    const Profile profile = session.Profile().value();
    EXPECT_TRUE(
        Close(*session.OutputView(0), Interpret(graph, {x}).value()[0].view(), 1e-5, {1e-4}));
    return profile.steps;
  }

  Random random_;
  Sketch s_;
  WeightStore store_;
};

TEST_F(LessWork, AMeanUnderTheMaskSkipsPaddingInEveryLayer) {
  EXPECT_EQ(CheckPadded([](Expr hidden, Expr ones) {
              return Reduce(op::ReduceKind::kSum, hidden * ones, {1}, false);
            }),
            16);
}

TEST_F(LessWork, SoDoesASelectAfterACausalMask) {
  EXPECT_EQ(CheckPadded(
                [](Expr hidden, Expr ones) {
                  return Select(Cast(ones, ElementType::kBool), hidden, ScalarLike(hidden, -9));
                },
                true),
            16);
}

TEST_F(LessWork, RowsThatTheEndReadsAreComputedThoughTheMaskHidesThem) {
  EXPECT_EQ(CheckPadded([](Expr hidden, Expr ones) { return hidden * (ones * -1 + 1); }), 16);
}

TEST_F(LessWork, AHiddenStateKeepsItsPaddedRowsAndSkipsOnlyKeysAndValues) {
  EXPECT_EQ(CheckPadded([](Expr hidden, Expr /*ones*/) { return hidden; }), 4);
}

TEST_F(LessWork, AClassifierReadsItsTokenWhereverThePaddingIs) {
  EXPECT_EQ(CheckPadded([&](Expr hidden, Expr /*ones*/) {
              return Gather(hidden, IntConstant(s_.builder(), 4), 1);
            }),
            10);
}

TEST_F(LessWork, TheLastTokenMayBePadding) {
  EXPECT_EQ(CheckPadded([&](Expr hidden, Expr /*ones*/) {
              return Gather(hidden, IntConstant(s_.builder(), -1), 1);
            }),
            4);
}

TEST_F(LessWork, AFactorThatBroadcastsOverOtherRowsDropsNone) {
  const Expr x = s_.Input("f32[1,40,160]");
  const Expr ones = Cast(
      Binary(op::BinaryKind::kLess,
             Reduce(op::ReduceKind::kMax, x, {2}, true) +
                 Unsqueeze(
                     s_.Emit(op::Range{}, {ScalarLike(x, 0), ScalarLike(x, 40), ScalarLike(x, 1)}),
                     {1}),
             ScalarLike(x, 7.5)),
      ElementType::kF32);
  const Expr mask = (Reshape(ones, {1, 1, 1, 40}) * -1 + 1) * std::numeric_limits<float>::lowest();
  EXPECT_FALSE(
      StepsOf(s_, Reshape(Encoder(x, mask), {2, 40, kWidth / 2}) * ones, {1, 40, kWidth}).empty());
}

TEST_F(LessWork, TheLastLayerComputesOnlyTheTokensThatAreKept) {
  const Expr hidden = Encoder(s_.Input("f32[2,9,160]"), s_.Constant(random_.Uniform({9, 9})));
  const std::vector<StepProfile> steps = StepsOf(s_, Slice(hidden, 1, 3, 5), {2, 9, kWidth});
  // The queries, attention, three dense layers and two norms.
  EXPECT_GE(
      std::ranges::count_if(
          steps, [](const StepProfile& step) { return step.output_shape.starts_with("[2,2,"); }),
      7);
}

TEST_F(LessWork, WindowedAttentionIsOneStep) {
  const Expr parts = Transpose(s_.Input("f32[8,7,3,2,16]"), {2, 0, 3, 1, 4});
  const auto part = [&](int index) { return Gather(parts, IntConstant(s_.builder(), index)); };
  const Expr scores =
      MatMul(part(0) * 0.5, part(1), false, true) + s_.Constant(random_.Uniform({2, 7, 7}));
  const Expr masked = Reshape(scores, {2, 4, 2, 7, 7}) + s_.Constant(random_.Uniform({4, 1, 7, 7}));
  const Expr y = MatMul(s_.Emit(op::Softmax{}, {Reshape(masked, {8, 2, 7, 7})}), part(2));
  const std::vector<StepProfile> steps = StepsOf(s_, y, {8, 7, 3, 2, 16});
  ASSERT_EQ(steps.size(), 1);
  EXPECT_EQ(steps[0].kernel, "attention");
}

TEST_F(LessWork, ThinConvolutionsFillTheirVectors) {
  int widened = 0;
  for (int i = 0; i < 60; ++i) {
    const int64_t groups = random_.Pick({1, 1, 6});
    const int64_t channels = random_.Pick({1, 3, 4});
    const int64_t columns = groups * random_.Pick({1, 2, 4, 7});
    Shape shape = {random_.Int(1, 2)};
    Shape filter = {columns, channels};
    op::Conv conv = {.groups = groups, .activation = op::Activation::Relu()};
    const int64_t rank = random_.Int(1, 2);
    for (int64_t axis = 0; axis < rank; ++axis) {
      const bool is_flat = axis == 1 && random_.Chance(0.2);
      shape.push_back(is_flat ? 1 : rank == 1 ? random_.Int(900, 1000) : random_.Int(25, 48));
      filter.push_back(is_flat ? 1 : random_.Pick({3, 5, rank == 1 ? 40 : 9}));
      conv.window.size.push_back(filter.back());
      conv.window.strides.push_back(random_.Pick({1, 1, 2}));
      conv.window.pads_begin.push_back(is_flat ? 0 : random_.Int(0, 3));
      conv.window.pads_end.push_back(is_flat ? 0 : random_.Int(0, 3));
    }
    shape.push_back(groups * channels);
    Sketch s;
    Exprs operands = {s.Input("f32" + ToString(shape)), s.Constant(random_.Uniform(filter)),
                      s.Constant(random_.Uniform({columns}))};
    const Shape result = s.Emit(conv, operands).fact().shape;
    if (random_.Chance(0.3)) operands.push_back(s.Constant(random_.Uniform(result)));
    widened +=
        StepsOf(s, s.Emit(conv, operands), shape)[0].output_shape != ToString(result) ? 1 : 0;
  }
  EXPECT_TRUE(widened > 5 || Cpu::Detect()->lanes() == 1) << widened;
}

TEST_F(LessWork, OnAmxAutoGivesLargeNarrowProductsToOneDnn) {
  Cpu cpu = Cpu::Detect().value();
  if (!cpu.bf16 || cpu.isa != Isa::kAvx512 || FindVendor(Backend::kOneDnn) == nullptr)
    GTEST_SKIP() << "this needs oneDNN and AVX-512 with bf16";
  const Fact weights = Fact::Of(random_.Uniform({256, 256}));
  const auto choice = [&](const SessionOptions& options, int64_t rows, bool is_open = false) {
    const Op op = lowered::Bf16Linear{op::MatMul()};
    const Fact x = Fact::Of(ElementType::kF32, {rows, 256});
    const Fact* const in[] = {&x, &weights};
    const KernelRequest request = {op,  {in}, {std::span(in, 1)}, store_,
                                   cpu, true, options.realtime};
    return KernelChooser::Create(options)->Choose(request, is_open).value()->traits().backend;
  };
  cpu.amx = false;
  EXPECT_EQ(choice({}, 128), Backend::kNative);
  cpu.amx = true;
  EXPECT_EQ(choice({}, 128), Backend::kOneDnn);
  EXPECT_EQ(choice({}, 4), Backend::kNative);
  EXPECT_EQ(choice({}, 128, /*is_open=*/true), Backend::kNative);
  EXPECT_EQ(choice({.realtime = true}, 128), Backend::kNative);
  EXPECT_EQ(choice({.backend = Backend::kNative}, 128), Backend::kNative);
}

}  // namespace
}  // namespace infer::test
