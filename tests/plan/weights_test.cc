#include <vector>

#include "infer/session.h"
#include "kernels/native/native.h"
#include "kernels/weight_store.h"
#include "ops/product/quantized.h"
#include "tests/support/sketch.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(TiedWeights, AreHeldOnceHoweverTheFileSpellsThem) {
  const Tensor table = Random().Uniform({48, 1400});
  for (const bool folded : {false, true}) {
    Sketch s;
    const Expr embedding = s.Constant(table);
    const Expr rows = Gather(embedding, s.Input("i64[3]"));
    const Expr logits =
        folded ? MatMul(rows, Transpose(embedding, {1, 0})) : MatMul(rows, embedding, false, true);
    ASSERT_OK_AND_ASSIGN(const Graph graph, s.Finish({rows, logits}));
    ASSERT_OK_AND_ASSIGN(const Model model, ModelOf(graph));
    EXPECT_EQ(model.weight_bytes(), table.bytes());
    const Tensor ids = I64({3}, {47, 0, -31});
    ASSERT_OK_AND_ASSIGN(const std::vector<Tensor> expected, Interpret(graph, {ids}));
    for (const Backend backend : {Backend::kNative, Backend::kReference}) {
      ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model, {.backend = backend}));
      ASSERT_OK(session.Feed(0, ids));
      ASSERT_OK(session.Run());
      EXPECT_TRUE(Close(*session.OutputView(0), expected[0].view(), 0));
      EXPECT_TRUE(
          Close(*session.OutputView(1), expected[1].view(), 1e-5, {1e-4}));  // Terms cancel.
      ASSERT_OK(session.Feed(0, I64({3}, {0, 48, 0})));
      EXPECT_ERROR(session.Run(), "index 48 is out of range");
    }
  }
}

TEST(TiedWeights, AreNotThoseThatDifferInOneElement) {
  const Tensor first = Random().Uniform({40, 2048});
  Tensor second = Tensor::Copy(first.view()).value();
  second.mutable_values<float>().back() = 7;
  Sketch s;
  const Expr x = s.Input("f32[1,40]");
  EXPECT_EQ(s.Build({MatMul(x, s.Constant(first)), MatMul(x, s.Constant(second))})->weight_bytes(),
            2 * first.bytes());
}

TEST(WeightStore, DropsPlainIntegersOnceTheyArePackedAndCanRestoreThem) {
  using enum ElementType;
  std::vector<double> values(size_t{7} * 20);
  Random random;
  for (const int zero : {128, 3}) {  // Less the second, they do not fit in an i8.
    for (double& value : values) value = static_cast<double>(random.Int(0, 255));
    const Tensor plain = MakeTensor(kU8, {7, 20}, values);
    WeightStore store;
    const std::vector<Fact> facts = {Fact::Of(kF32, {2, 7}),
                                     {.type = kU8, .shape = {7, 20}, .stored = store.Add(plain)},
                                     Fact::Of(F32({}, {1})),
                                     Fact::Of(MakeTensor(kU8, {}, {0})),
                                     Fact::Of(F32({20}, std::vector<double>(20, 1))),
                                     Fact::Of(MakeTensor(kU8, {20}, std::vector<double>(20, zero))),
                                     Fact::Of(kF32, {2, 20})};
    const Fact* const in[] = {facts.data(), &facts[1], nullptr,   nullptr,
                              &facts[2],    &facts[3], &facts[4], &facts[5]};
    const Fact* const out[] = {&facts[6]};
    EXPECT_TRUE(plain.is_shared());
    ASSERT_NE(MakeNativeKernel({op::QuantizedLinear(), {in}, {out}, store}).value(), nullptr);
    EXPECT_FALSE(plain.is_shared());
    EXPECT_EQ(ValuesOf(store.Plain(facts[1]).value()->view()), values);
  }
}

TEST(Packing, HasRoomForSidesNarrowerThanADword) {
  const PlainLayout layout = {.columns = 20, .channels = 64};
  EXPECT_EQ(PanelMatrix::Allocate(layout, {Packing::Element::kF16})->bytes(), 2 * 16 * 64 * 2);
  // Blocks of 32 weights in 4 steps, with a scale after each.
  ASSERT_OK_AND_ASSIGN(const PanelMatrix blocks,
                       PanelMatrix::Allocate(layout, {Packing::Element::kU4, 8, 4}));
  EXPECT_EQ(blocks.panel_bytes(), 16 * 2 * (16 + 4));
  EXPECT_EQ(blocks.SideFrom(0, 0).At(0, 1).data, blocks.panel(0, 1));
}

}  // namespace
}  // namespace infer::test
