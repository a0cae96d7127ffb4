// Small models whose answers follow from the specification. tests/conformance has each op's own.

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "tests/support/onnx_text.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

struct Answer {
  const char* name;
  std::string_view model;
};

constexpr Answer kAnswers[] = {
    // Edges where other runtimes have been wrong.
    {"AveragePoolCountsPadsButNotTheCeilOverhang", R"(in x f32[1,1,9] 1;
      y = AveragePool x kernel_shape=[7] strides=[3] pads=[3,3] ceil_mode=1 count_include_pad=1;
      out y f32[1,1,4] 0.5714286 1 0.8571429 0.5)"},
    {"AveragePoolCountsTheSameInTwoDimensions", R"(in x f32[1,17,1,9] 1;
      y = AveragePool x kernel_shape=[1,7] strides=[1,3] pads=[0,3,0,3] ceil_mode=1
        count_include_pad=1;
      out y f32[1,17,1,4] 0.5714286 1 0.8571429 0.5)"},
    {"CeilModeDropsAWindowThatStartsInThePadding", R"(in x f32[1,1,2] 1 2;
      y = MaxPool x kernel_shape=[1] strides=[2] ceil_mode=1; out y f32[1,1,1] 1)"},
    {"ZeroPadTakesPartInMaxPool", R"(in x f32[1,1,2,2] -1 -2 -3 -4;
      const p i64[8] 0 0 1 1 0 0 1 1; a = Pad x p; y = MaxPool a kernel_shape=[2,2];
      out y f32[1,1,3,3] 0 0 0 0 -1 0 0 0 0)"},
    {"MaxPoolIgnoresItsOwnPadding", R"(in x f32[1,1,2,2] -1 -2 -3 -4;
      y = MaxPool x kernel_shape=[2,2] pads=[1,1,1,1];
      out y f32[1,1,3,3] -1 -1 -2 -1 -1 -2 -3 -3 -4)"},
    {"ZeroPadCountsInAveragePool", R"(in x f32[1,1,2] 2 4; const p i64[6] 0 0 1 0 0 1;
      a = Pad x p; y = AveragePool a kernel_shape=[2]; out y f32[1,1,3] 1 3 2)"},
    {"PadOfOnesIsNotConvsPadding", R"(in x f32[1,1,2] 2 4; const p i64[6] 0 0 1 0 0 1;
      const v f32[] 1; const w f32[1,1,2] 1; a = Pad x p v; y = Conv a w; out y f32[1,1,3] 3 6 5)"},
    {"BatchNormIsNotFoldedThroughPadding", R"(in x f32[1,1,2] 0; const one f32[1] 1;
      const zero f32[1] 0; const w f32[1,1,3] 1;
      a = BatchNormalization x one one zero one epsilon=0.0; y = Conv a w pads=[1,1];
      out y f32[1,1,2] 2)"},
    {"SamePaddingWithDilation", R"(in x f32[1,1,3,4] 1..; const w f32[1,1,3,3] 1;
      y = Conv x w auto_pad=SAME_UPPER dilations=[2,2];
      out y f32[1,1,3,4] 24 28 24 28 12 14 12 14 24 28 24 28)"},
    {"SameUpperAndLowerPadOppositeEnds", R"(in x f32[1,1,3] 1 2 3; const w f32[1,1,2] 1;
      y = Conv x w auto_pad=SAME_UPPER; z = Conv x w auto_pad=SAME_LOWER;
      out y f32[1,1,3] 3 5 3; out z f32[1,1,3] 1 3 5)"},
    {"EmptyProductIsZeroInAUsedArena", R"(in x f32[16,16] 1; in a f32[16,0] 0; in b f32[0,16] 0;
      const w f32[0,16]; const c f32[16] 3;
      dirt = MatMul x x; sum = ReduceSum dirt; p = MatMul a b; q = Gemm a w c;
      both = Concat p q axis=1; y = ReduceMin both; z = ReduceL1 p;
      out sum f32[1,1] 4096; out y f32[1,1] 0; out z f32[1,1] 0; out q f32[16,16] 3)"},
    {"EmptyReductionsGiveTheirIdentity", R"(in x f32[2,0] 0; const a i64[1] 1;
      s = ReduceSum x a; p = ReduceProd x a; m = ReduceMax x a;
      out s f32[2,1] 0; out p f32[2,1] 1; out m f32[2,1] -inf)"},
    {"ReluKeepsNan", "in x f32[36] nan -1 2 inf; y = Relu x; out y f32[36] nan 0 2 inf"},
    {"ReluAfterGemmKeepsNan", R"(in x f32[3,1] nan -1 2; const w f32[1,1] 1; const b f32[1] 1;
      a = Gemm x w b; y = Relu a; out y f32[3,1] nan 0 3)"},
    {"ReluAfterOneRowKeepsNan", R"(in x f32[1,2] nan 0; const w f32[2,40] 0;
      a = MatMul x w; y = Relu a; out y f32[1,40] nan)"},
    {"ClipAfterConvKeepsNan", R"(opset 10; in x f32[1,1,1,3] nan -1 9; const w f32[20,1,1,1] 1;
      a = Conv x w; y = Clip a min=0.0 max=6.0; out y f32[1,20,1,3] nan 0 6)"},
    {"ReluAfterDepthwiseKeepsNan", R"(in x f32[1,20,1,3] nan -1 9; const w f32[20,1,1,1] 1;
      a = Conv x w group=20; y = Relu a; out y f32[1,20,1,3] nan 0 9)"},
    {"ClipWithCrossedBoundsGivesTheUpper", R"(in x f32[2] -5 5; const lo f32[] 2; const hi f32[] 1;
      y = Clip x lo hi; out y f32[2] 1)"},
    {"OldClipWithCrossedBoundsGivesTheUpper",
     "opset 10; in x f32[2] -5 5; y = Clip x min=2.0 max=1.0; out y f32[2] 1"},
    {"Int64StaysExact", R"(in x i64[1] 9007199254740993; const a i64[1] 9007199254740992;
      const two i64[] 2; m = Max x a; p = Mul m two; q = Div p two; y = Sub q a; out y i64[1] 1)"},

    // Where the specification is silent, or exporters rely on ONNX Runtime.
    {"ValidPoolHonoursCeilMode", R"(in x f32[1,1,3] 1 2 3;
      y = MaxPool x kernel_shape=[2] strides=[2] auto_pad=VALID ceil_mode=1; out y f32[1,1,2] 2 3)"},
    {"LargestEndSlicesBackToTheStart", R"(in x f32[3] 1 2 3; const back i64[1] -1;
      const end i64[1] 2147483647; y = Slice x back end _ back; out y f32[3] 3 2 1)"},
    {"BackwardSliceClampsItsStart", R"(in x f32[3] 1 2 3; const back i64[1] -1;
      const far i64[1] -9; y = Slice x far far _ back; out y f32[1] 1)"},
    {"EmptyAxesSqueezeAll", "in x f32[1,2,1] 3; const a i64[0]; y = Squeeze x a; out y f32[2] 3"},
    {"SequenceOfNoStepsEndsInZeros", R"(in x f32[1,2,1] 0; const w f32[1,1,1] 1; in n i32[2] 0 1;
      in h f32[1,2,1] 0.5; _,y = RNN x w w _ n h; out y f32[1,2,1] 0 0.46211716)"},
    {"OnePointOfAGridIsItsMiddle", R"(in t f32[1,2,3] 1 0 0 0 1 0; const s i64[4] 1 1 1 2;
      y = AffineGrid t s align_corners=1; out y f32[1,1,2,2] -1 0 1 0)"},
    {"BatchNormVectorsAreByChannel", R"(opset 7; in x f32[1,2,2] 1; const s f32[2] 2 3;
      const zero f32[2] 0; const one f32[2] 1;
      y = BatchNormalization x s zero zero one epsilon=0.0 spatial=0; out y f32[1,2,2] 2 2 3 3)"},
    {"OldBatchNormWithMoreOutputsTrains", R"(opset 9; in x f32[2,1] 1 5; const zero f32[1] 0;
      const one f32[1] 1;
      y,m,v,sm,sv = BatchNormalization x one zero zero one epsilon=0.0 momentum=0.5;
      out y f32[2,1] -1 1; out m f32[1] 1.5; out v f32[1] 2.5; out sm f32[1] 3; out sv f32[1] 0.5)"},
    {"OneHotOfNoClasses", R"(in i i64[2] 0 -1; const depth i64[] 0; const v f32[2] 0 1;
      in z f32[2,1] 7; h = OneHot i depth v; y = Concat h z axis=1; out y f32[2,1] 7)"},
    {"HardmaxOfNothing", R"(in x f32[2,0] 0; in z f32[2,1] 7; h = Hardmax x; y = Concat h z axis=1;
      out y f32[2,1] 7)"},

    // The ends of a type's range.
    {"ClipWithoutABoundStopsAtTheLargestValue", R"(in x f16[2] -inf 9; const hi f16[] 1;
      y = Clip x _ hi; out y f16[2] -65504 1)"},
    {"CeluKeepsSmallValues", "in x f32[1] -1e-9; y = Celu x alpha=2.0; out y f32[1] -1e-9"},
    {"MeanOfHalvesDoesNotOverflow", "const x f16[1] 60000; y = Mean x x x; out y f16[1] 60000"},
    {"SpelledNormOfHalvesDoesNotOverflow", R"(opset 14; in x f16[1,2] 1000 -1000; s = Mul x x;
      v = ReduceMean s axes=[-1]; d = Sqrt v; y = Div x d; out y f16[1,2] 1 -1)"},
    {"StatisticsMayBeStashedInDouble", R"(in x f32[1,2] 1e30 -1e30; const s f32[2] 1;
      y = LayerNormalization x s stash_type=11; out y f32[1,2] 1 -1)"},
    {"HalvesAreQuantisedInSinglePrecisionBeforeOpset23", R"(in x f16[1] 28.65625;
      const s f16[] 0.364990234375; y = QuantizeLinear x s; out y u8[1] 79)"},
    {"HalvesAreQuantisedInTheirOwnPrecisionSince", R"(opset 23; in x f16[1] 28.65625;
      const s f16[] 0.364990234375; y = QuantizeLinear x s; out y u8[1] 78)"},

    // Cells with activations that the IR's lack.
    {"AffineCellRunsBackwardsToItsLength", R"(in x f32[3,1,1] 1 2 9; const w f32[1,1,1] 1;
      in n i32[1] 2; y,h = RNN x w w _ n direction=reverse activations=[Affine]
        activation_alpha=[2.0] activation_beta=[1.0];
      out y f32[3,1,1,1] 13 5 0; out h f32[1,1,1] 13)"},
    {"SoftsignLstm", R"(in x f32[1,1,1] 1; const w f32[1,4,1] 1 3 0 4; const r f32[1,4,1] 0;
      _,h,c = LSTM x w r activations=[Softsign,Softsign,Relu];
      out h f32[1,1,1] 0.3; out c f32[1,1,1] 0.4)"},

    // The ops of com.microsoft.
    {"QLinearSoftmaxHasItsOwnOpset", R"(in x u8[1,2,2] 7; const s f32[] 0.00390625; const z u8[] 0;
      a = com.microsoft.QLinearSoftmax x s z s z axis=1 opset=11;
      b = com.microsoft.QLinearSoftmax x s z s z axis=1 opset=13;
      c = com.microsoft.QLinearSoftmax x s _ s z opset=11;
      out a u8[1,2,2] 64; out b u8[1,2,2] 128; out c u8[1,2,2] 128)"},
    {"QLinearPoolsTakeChannelsLast", R"(in x u8[1,2,2] 10 20 30 60; const s f32[] 1;
      const z u8[] 0; a = com.microsoft.QLinearGlobalAveragePool x s z s z channels_last=1;
      b = com.microsoft.QLinearAveragePool x s z s z channels_last=1 kernel_shape=[2];
      out a u8[1,1,2] 20 40; out b u8[1,1,2] 20 40)"},
    {"QLinearAveragePoolCountsTheCeilOverhang", R"(in x u8[1,1,3] 10 20 30; const s f32[] 1;
      const z u8[] 0; y = com.microsoft.QLinearAveragePool x s z s z kernel_shape=[2] strides=[2]
        ceil_mode=1 count_include_pad=1;
      out y u8[1,1,2] 15)"},

    // Meanings that changed between opsets.
    {"OldSoftmaxFlattens", "opset 11; in x f32[1,2,2] 0; y = Softmax x; out y f32[1,2,2] 0.25"},
    {"NewSoftmaxTakesOneAxis", "in x f32[1,2,2] 0; y = Softmax x axis=1; out y f32[1,2,2] 0.5"},
    {"OldOpsTakeAttributes", R"(opset 9; in x f32[4] 1..; a = Slice x starts=[1] ends=[-1];
      b = Pad a pads=[1,0] value=7.0; c = Unsqueeze b axes=[0]; y,z = Split c axis=1 split=[1,2];
      out y f32[1,1] 7; out z f32[1,2] 2 3)"},
    {"OldUpsample", R"(opset 7; in x f32[1,1,1,2] 1 2; y = Upsample x scales=[1.0,1.0,1.0,2.0];
      out y f32[1,1,1,4] 1 1 2 2)"},

    // The file's structure.
    {"ListedValues", R"(listed a f32[2] 1.5 -2; listed b i64[2] -3 4; listed c i8[2] -128 127;
      listed d bool[2] 0 1; listed e f64[1] 0.1; out a f32[2] 1.5 -2; out b i64[2] -3 4;
      out c i8[2] -128 127; out d bool[2] 0 1; out e f64[1] 0.1)"},
    {"UnsortedNodes", "in x f32[1] 2; y = Neg a; a = Mul x x; out y f32[1] -4"},
    {"InputWithADefaultIsAConstant",
     "in x f32[1] 2; in w f32[1]; const w f32[1] 3; y = Mul x w; out y f32[1] 6"},
    {"OutputsThatAreInputsOrRepeat", R"(in x f32[1] 2; y = Neg x; z = Identity y;
      out x f32[1] 2; out y f32[1] -2; out z f32[1] -2)"},
    {"UnneededNodesMayBeUnsupported", "in x f32[1] 2; a = Nope x; y = Neg x; out y f32[1] -2"},
    {"FunctionsAreInlinedWithTheirAttributes", R"(
      function my.Leak { in a; b = LeakyRelu a alpha=@slope; out b };
      function my.Twice { in a; b = my.Leak a slope=@by; c = my.Leak b slope=@by; out c };
      in x f32[1] -100; y = my.Twice x by=0.5; z = my.Leak x; out y f32[1] -25; out z f32[1] -1)"},
    {"FunctionHasItsOwnOpset", R"(
      function my.Old { opset 9; in a; b = Unsqueeze a axes=[0]; c = Clip b max=1.0;
                        d = Softmax c axis=2; out d };
      in x f32[1,2] 1 5; y = my.Old x; out y f32[1,1,2] 0.5)"},
    {"OpThatFunctionAndModelSpellAlikeHasTheModelsMeaning", R"(
      function my.Old { opset 11; in a; b = Softmax a; out b };
      in x f32[1,2,2] 0; y = my.Old x; out y f32[1,2,2] 0.5)"},
    {"FunctionWithoutAnOpsetHasTheModels", R"(
      function my.Inner { in a; in low; b = Clip a low; out b };
      function my.Outer { opset 9; in a; b = my.Inner a a; out b };
      in x f32[] 3; y = my.Outer x; out y f32[] 3)"},

    // Control flow and sizes that depend on data.
    {"NestedIfsReadOuterValues", R"(in x f32[2] 1 2; in c bool[] 1; d = Not c;
      y = If c else_branch={ e = Neg x; out e } then_branch={
        t = If d then_branch={ u = Abs x; out u } else_branch={ v = Concat x x axis=0; out v };
        out t };
      out y f32[4] 1 2 1 2)"},
    {"BranchRuledOutMayBeUnsupported", R"(in x f32[1] 2; const c bool[] 0;
      y = If c then_branch={ t = Nope x; out t } else_branch={ e = Neg x; out e };
      out y f32[1] -2)"},
    {"LoopStopsOnItsConditionAndStacks", R"(in x f32[] 1; const go bool[] 1; const most f32[] 5;
      y,all = Loop _ go x body={ in i; in c; in a; b = Add a a; d = Less b most; out d; out b; out a };
      out y f32[] 8; out all f32[3] 1 2 4)"},
    {"LoopWithoutAFirstConditionStillBreaks", R"(in n i64[] 9; in x f32[] 1; const most f32[] 5;
      y = Loop n _ x body={ in i; in c; in a; b = Add a a; d = Less b most; out d; out b };
      out y f32[] 8)"},
    {"LoopCounterHasItsDeclaredShape", R"(in n i64[1] 2; in go bool[1] 1; in x f32[2] 3 4;
      y = Loop n go body={ in i i64[1]; in c bool[1]; r = Gather x i; out c; out r };
      out y f32[2,1] 3 4)"},
    {"LoopWithNoTrip", R"(in n i64[] 0; in x f32[2] 1 2;
      y = Loop n _ x body={ in i; in c; in a; b = Neg a; out c; out b }; out y f32[2] 1 2)"},
    {"LoopValueMayGrow", R"(in n i64[] 2; in x f32[1] 7;
      y = Loop n _ x body={ in i; in c; in a; b = Concat a a axis=0; out c; out b };
      out y f32[4] 7)"},
    {"NothingSelectedFlowsOn", R"(in x f32[3] 0; const w f32[1,2] 1; const b f32[1,2] 5;
      i = NonZero x; t = Transpose i; g = Gather x t; p = MatMul g w; y = Concat p b axis=0;
      out y f32[1,2] 5)"},
    {"SequenceInsideTheGraph", R"(in x f32[2,2] 1..; const i i64[] -1; s = SplitToSequence x;
      y = SequenceAt s i; out y f32[1,2] 3 4)"},
};

using OnnxAnswer = testing::TestWithParam<Answer>;

TEST_P(OnnxAnswer, OnEveryBackEnd) {
  const OnnxText text(GetParam().model);
  // The vendors' kernels do not promise to keep NaN.
  const bool has_nan = GetParam().model.find("nan") != std::string_view::npos;
  for (const Backend backend : GetSystemInfo().backends) {
    if (has_nan && backend != Backend::kNative && backend != Backend::kReference) continue;
    SCOPED_TRACE(NameOf(backend));
    ASSERT_OK_AND_ASSIGN(Session session, text.Start({.backend = backend}));
    EXPECT_OK(text.Check(session));
    EXPECT_OK(text.Check(session)) << "in a used arena";
  }
}

INSTANTIATE_TEST_SUITE_P(, OnnxAnswer, testing::ValuesIn(kAnswers),
                         [](const auto& test) { return test.param.name; });

TEST(OnnxImport, TheLastImportOfTheDefaultDomainCounts) {
  OnnxText text("in x f32[1,2,2] 0; y = Softmax x; out y f32[1,2,2] 0.25");
  text.bytes += "\102\13\12\7ai.onnx\20\13";  // Another opset_import, of version 11.
  ASSERT_OK_AND_ASSIGN(Session session, text.Start());
  EXPECT_OK(text.Check(session));
}

TEST(OnnxImport, NearestResizeTakesThePixelsOfTheFilesFramework) {
  const std::string resize = R"(in x f32[14] 1..; const n i64[1] 2;
    y = Resize x _ _ n coordinate_transformation_mode=asymmetric nearest_mode=floor;)";
  OnnxText exported(resize + "out y f32[2] 1 8");
  exported.bytes += "\22\7pytorch";  // The producer_name.
  for (const OnnxText& text : {exported, OnnxText(resize + "out y f32[2] 1 7")}) {
    ASSERT_OK_AND_ASSIGN(Session session, text.Start());
    EXPECT_OK(text.Check(session));
  }
}

TEST(OnnxImport, ListsPortsWithTheirDimensions) {
  const OnnxText text("in x f32[batch,?,3]; in any i64[...]; y = Relu x; out y");
  ASSERT_OK_AND_ASSIGN(const Model model, Model::FromBytes(text.bytes));
  ASSERT_EQ(model.inputs().size(), 2);
  EXPECT_EQ(model.inputs()[0].dim_names, (std::vector<std::string>{"batch", "", ""}));
  EXPECT_EQ(model.inputs()[1].type, ElementType::kI64);
  EXPECT_FALSE(model.inputs()[1].shape);
  EXPECT_EQ(model.outputs()[0].shape, (Shape{kUnknownDim, kUnknownDim, 3}));
}

TEST(OnnxImport, LoadOptionsCutAroundUnsupportedOps) {
  OnnxText text(R"(in x f32[1] 3; in k f32[1]; a = Before x; b = Mul a k; c = Neg b; y = After c;
                   out y f32[1] -6)");
  const LoadOptions cut = {.inputs = {"a"},
                           .outputs = {"c"},
                           .constants = {{"k", *Tensor::Copy(std::vector{2.0F}, {1})}}};
  ASSERT_OK_AND_ASSIGN(Session session, text.Start({}, cut));
  EXPECT_EQ(session.model().inputs().size(), 1);
  EXPECT_OK(text.Check(session));
  EXPECT_ERROR(text.Start({}, {.outputs = {"nope"}}), "NOT_FOUND", "'nope'");
}

TEST(OnnxImport, LoadOptionsMakeADefaultAnInput) {
  const OnnxText text("in w f32[1] 5; const w f32[1] 3; y = Neg w; out y f32[1] -5");
  ASSERT_OK_AND_ASSIGN(Session session, text.Start({}, {.inputs = {"w"}}));
  EXPECT_OK(text.Check(session));
}

TEST(OnnxImport, SeededNumbersRepeatAcrossSessionsButNotRuns) {
  const OnnxText text("y = RandomUniform shape=[1] seed=3.0; out y");
  float drawn[2][2];
  for (auto& runs : drawn) {
    ASSERT_OK_AND_ASSIGN(Session session, text.Start());
    for (float& value : runs) {
      ASSERT_OK(session.Run());
      value = session.Output<float>(0)->front();
    }
  }
  EXPECT_NE(drawn[0][0], drawn[0][1]);
  EXPECT_TRUE(std::ranges::equal(drawn[0], drawn[1]));
}

}  // namespace
}  // namespace infer::test
