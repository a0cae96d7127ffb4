// Recurrent layers that keep their state from one Run to the next.

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "infer/session.h"
#include "tests/import/keras/model_writer.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// Its state becomes x + 2 * state.
KerasLayer Doubler(const std::vector<std::string>& reads) {
  return {"SimpleRNN", "r",
          "'units': 1, 'activation': 'linear', 'use_bias': false, 'stateful': true, "
          "'return_sequences': true",
          reads};
}

absl::StatusOr<Model> LoadDoubler(const std::string& version, const KerasLayer& model) {
  return LoadKeras(version, model,
                   {{"layers/simple_rnn/cell/vars/0", {1, 1}, {1}},
                    {"layers/simple_rnn/cell/vars/1", {1, 1}, {2}}});
}

KerasLayer OneRow(const std::string& name, const std::string& shape) {
  return {"InputLayer", name, "'batch_shape': [1, " + shape + "]"};
}

std::vector<double> AfterSteps(Session& session, const std::vector<double>& steps) {
  EXPECT_TRUE(IsOk(session.Feed(0, F32({1, steps.size(), 1}, steps))));
  EXPECT_TRUE(IsOk(session.Run()));
  return ValuesOf(session.OutputView(0).value());
}

TEST(KerasState, IsCarriedReadAndReset) {
  ASSERT_OK_AND_ASSIGN(const Model model,
                       LoadDoubler(kKeras3, Functional({OneRow("x", "null, 1"), Doubler({"x"})})));
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model));
  EXPECT_EQ(AfterSteps(session, {1, 1}), (std::vector<double>{1, 3}));
  EXPECT_EQ(AfterSteps(session, {4}), std::vector<double>{10});
  ASSERT_OK_AND_ASSIGN(const TensorView state, session.Variable("r/state_0"));
  EXPECT_TRUE(Close(state, F32({1, 1}, {10}).view()));
  session.ResetState();
  EXPECT_EQ(AfterSteps(session, {4}), std::vector<double>{4});
}

TEST(KerasState, AnInitialStateAlwaysCountsInKeras3AndAtFirstInKeras2) {
  const KerasLayer layers =
      Functional({OneRow("x", "null, 1"), OneRow("h", "1"), Doubler({"x", "h"})});
  for (const auto& [version, second] : {std::pair(kKeras3, 11), std::pair(kKeras2, 23)}) {
    ASSERT_OK_AND_ASSIGN(const Model model, LoadDoubler(version, layers));
    ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model));
    ASSERT_TRUE(IsOk(session.Feed("h", F32({1, 1}, {5}))));
    EXPECT_EQ(AfterSteps(session, {1})[0], 11);
    EXPECT_EQ(AfterSteps(session, {1})[0], second);
  }
}

TEST(KerasState, NeedsABatchSizeAndOneCallForEachRun) {
  EXPECT_ERROR(LoadDoubler(kKeras3, Functional({KerasInput("x", "2, 1"), Doubler({"x"})})),
               "SimpleRNN 'r'", "batch_size");
  const KerasLayer each = {"TimeDistributed", "each", "'layer': " + Doubler({}).Json(), {"x"}};
  EXPECT_ERROR(LoadKeras(kKeras3, Functional({OneRow("x", "2, 2, 1"), each})), "'each'",
               "a stateful layer inside it");
}

}  // namespace
}  // namespace infer::test
