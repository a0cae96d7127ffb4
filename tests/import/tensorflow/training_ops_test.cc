// Gradients and optimisers. The answers are TensorFlow's.

#include <gtest/gtest.h>

#include <cmath>

#include "base/errors.h"
#include "infer/infer.h"
#include "tests/import/tensorflow/one_op.h"
#include "tests/import/tensorflow/op_answers.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(TfTraining, TiesShareAGradientOnlyInVolumes) {
  ExpectAnswers({
      {"MaxPool3DGrad",
       {F32({1, 1, 1, 4, 1}, {1, 1, 0, 2}), F32({1, 1, 1, 2, 1}, {1, 2}),
        F32({1, 1, 1, 2, 1}, {5, 7})},
       {{"ksize", IntsAttr({1, 1, 1, 2, 1})},
        {"strides", IntsAttr({1, 1, 1, 2, 1})},
        {"padding", TextAttr("VALID")}},
       {F32({1, 1, 1, 4, 1}, {5, 5, 0, 7})}},
      {"MaxPoolGrad",
       {F32({1, 1, 4, 1}, {1, 1, 0, 2}), F32({1, 1, 2, 1}, {1, 2}), F32({1, 1, 2, 1}, {5, 7})},
       {{"ksize", IntsAttr({1, 1, 2, 1})},
        {"strides", IntsAttr({1, 1, 2, 1})},
        {"padding", TextAttr("VALID")}},
       {F32({1, 1, 4, 1}, {5, 0, 0, 7})}},
  });
}

TEST(TfTraining, AGradientOfZeroStaysZeroWhereTheSlopeIsInfinite) {
  ExpectAnswers({
      {"SqrtGrad", {F32({2}, {0, 2}), F32({2}, {0, 1})}, {}, {F32({2}, {0, 0.25})}},
      {"RsqrtGrad", {F32({2}, {HUGE_VAL, 2}), F32({2}, {0, 1})}, {}, {F32({2}, {0, -4})}},
      {"ReciprocalGrad", {F32({2}, {HUGE_VAL, 2}), F32({2}, {0, 1})}, {}, {F32({2}, {0, -4})}},
  });
}

TEST(TfTraining, GradientsReachFiltersAndInputs) {
  ExpectAnswers({
      {"Conv2DBackpropFilter",
       {F32({1, 2, 3, 1}, {1, -2, 3, 0.5, 4, 2}), I32({4}, {1, 2, 1, 1}),
        F32({1, 2, 2, 1}, {1, -2, 0.5, 4})},
       {{"strides", IntsAttr({1, 1, 1, 1})},
        {"use_cudnn_on_gpu", BoolAttr(false)},
        {"padding", TextAttr("VALID")}},
       {F32({1, 2, 1, 1}, {21.25, 2})}},
      {"MirrorPadGrad",
       {F32({6}, {1, -2, 3, 0.5, 4, 2}), I32({1, 2}, {2, 1})},
       {{"mode", TextAttr("REFLECT")}},
       {F32({3}, {3, 0.5, 5})}},
      {"LRNGrad",
       {F32({1, 1, 1, 3}, {1, -2, 3}), F32({1, 1, 1, 3}, {0.5, 4, 2}),
        F32({1, 1, 1, 3}, {2, -1, 1})},
       {{"depth_radius", IntAttr(1)}},
       {F32({1, 1, 1, 3}, {0.1357419, -1.845528, 0.1807041})}},
      {"SparseSegmentMeanGradV2",
       {F32({2}, {6, 5}), I32({3}, {2, 0, 2}), I32({3}, {0, 0, 1}), I32({}, {4})},
       {},
       {F32({2}, {3, 8}), I32({2}, {0, 2})}},
  });
}

struct Optimisation {
  std::string op;
  int variables;  // The first starts as {1, -0.5}, and the others as {2, 3}, {3, 3} and so on.
  std::vector<Tensor> operands;
  Tensor after_two_steps;
};

absl::StatusOr<Model> SavedStep(const Optimisation& step, const TempFolder& folder) {
  TfNodes nodes = {{"step", step.op}, {"init", "NoOp"}, {"y", "ReadVariableOp", {"v0", "^step"}}};
  for (int i = 0; i < step.variables; ++i) {
    nodes.push_back({Cat("v", i), "VarHandleOp", {}, Placeholder("", {2}).attrs});
    nodes.push_back(ConstOf(Cat("start", i), F32({2}, {i + 1.0, i == 0 ? -0.5 : 3})));
    nodes.push_back({Cat("set", i), "AssignVariableOp", {Cat("v", i), Cat("start", i)}});
    nodes[0].inputs.push_back(Cat("v", i));
    nodes[1].inputs.push_back(Cat("^set", i));
  }
  for (const Tensor& operand : step.operands) {
    nodes.push_back(ConstOf(Cat("c", nodes.size()), operand));
    nodes[0].inputs.push_back(nodes.back().name);
  }
  const std::string init = MapField(4, "legacy_init_op", BytesField(1, BytesField(1, "init")));
  folder.Write("saved_model.pb",
               IntField(1, 1) + BytesField(2, BytesField(2, GraphProto(nodes)) + init));
  return Model::Load(folder.path(), {.outputs = {"y"}});
}

TEST(TfTraining, OptimisersTakeTensorFlowsSteps) {
  const Optimisation steps[] = {
      {"ResourceApplyAdam",
       3,
       {F32({}, {0.9}), F32({}, {0.99}), F32({}, {0.1}), F32({}, {0.9}), F32({}, {0.99}),
        F32({}, {0.01}), F32({2}, {0.5, -2})},
       F32({2}, {0.7939639, -0.7605628})},
      {"ResourceApplyAdagradDA",
       3,
       {F32({2}, {0.5, -2}), F32({}, {0.1}), F32({}, {0.2}), F32({}, {0.3}), I64({}, {2})},
       F32({2}, {-0.1346572, 0.01776922})},
      {"ResourceApplyAddSign",
       2,
       {F32({}, {0.1}), F32({}, {1}), F32({}, {0.5}), F32({}, {0.9}), F32({2}, {0.5, -2})},
       F32({2}, {0.85, -0.3})},
      {"ResourceApplyPowerSign",
       2,
       {F32({}, {0.1}), F32({}, {1}), F32({}, {0.5}), F32({}, {0.9}), F32({2}, {0.5, -2})},
       F32({2}, {0.8351278, -0.2573878})},
      {"ResourceApplyFtrl",
       3,
       {F32({2}, {0.5, -2}), F32({}, {0.1}), F32({}, {0.2}), F32({}, {0.3}), F32({}, {-0.5})},
       F32({2}, {-0.1870138, -0.1391801})},
      {"ResourceSparseApplyMomentum",
       2,
       {F32({}, {0.1}), F32({1}, {2}), I32({1}, {1}), F32({}, {0.9})},
       F32({2}, {1, -1.593})},
  };
  for (const Optimisation& step : steps) {
    const TempFolder folder;
    ASSERT_OK_AND_ASSIGN(const Model model, SavedStep(step, folder));
    ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model));
    ASSERT_OK(session.Run(2));
    EXPECT_TRUE(Close(session.OutputView(0).value(), step.after_two_steps.view())) << step.op;
  }
}

}  // namespace
}  // namespace infer::test
