// Each saved weight reaches the layer that it was saved from.

#include <gtest/gtest.h>

#include "tests/import/keras/model_writer.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

KerasLayer Affine(const std::string& name, bool trainable = true) {
  return {"Dense", name, trainable ? "'trainable': true" : "'trainable': false"};
}

KerasLayer Frozen(KerasLayer model) {
  model.options += ", 'trainable': false";
  return model;
}

SavedWeights Both(SavedWeights first, const SavedWeights& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// 2x + 1 and 3x + 5, which in this order make 38 of 5, and in the other 41.
SavedWeights Doubling(const std::string& kernel, const std::string& bias) {
  return {{kernel, {1, 1}, {2}}, {bias, {1}, {1}}};
}
SavedWeights Tripling(const std::string& kernel, const std::string& bias) {
  return {{kernel, {1, 1}, {3}}, {bias, {1}, {5}}};
}

testing::AssertionResult MakesOfFive(const absl::StatusOr<Model>& model, double result) {
  return Gives(model, {F32({1, 1}, {5})}, {F32({1, 1}, {result})});
}

KerasLayer Around(const KerasLayer& base) { return Sequential({KerasInput("x", "1"), base}); }

TEST(KerasWeights, NamesDecideInAnyOrder) {
  const KerasLayer model = Around(Sequential({Affine("a"), Affine("b")}, "base"));
  EXPECT_TRUE(MakesOfFive(
      LoadH5(kKeras2, model, "base",
             Both(Tripling("b/kernel:0", "b/bias:0"), Doubling("a/kernel:0", "a/bias:0"))),
      38));
}

TEST(KerasWeights, PositionsFollowEachVersionsRuleForFrozenLayers) {
  const KerasLayer base = Sequential({Affine("a", false), Affine("b")}, "base");
  const SavedWeights first = Doubling("old/kernel", "old/bias");
  const SavedWeights second = Tripling("older/kernel", "older/bias");
  EXPECT_TRUE(MakesOfFive(LoadH5(kKeras3, Around(base), "base", Both(second, first)), 38));
  EXPECT_TRUE(MakesOfFive(LoadH5(kKeras3, Around(Frozen(base)), "base", Both(first, second)), 38));
  EXPECT_TRUE(MakesOfFive(LoadH5(kKeras2, Around(Frozen(base)), "base", Both(second, first)), 38));
}

TEST(KerasWeights, NamesThatMovedToTheNextNumberAreNotTrusted) {
  const KerasLayer model = Around(Sequential({Affine("dense"), Affine("dense_1")}, "base"));
  EXPECT_TRUE(MakesOfFive(LoadH5("2.2.4-tf", model, "base",
                                 Both(Doubling("dense_1/kernel:0", "dense_1/bias:0"),
                                      Tripling("dense_1_1/kernel:0", "dense_1_1/bias:0"))),
                          38));
}

TEST(KerasWeights, APositionThatHoldsAnotherKindIsRefused) {
  const KerasLayer model = Around(Sequential({Affine("a"), Affine("b")}, "base"));
  EXPECT_ERROR(LoadH5(kKeras2, model, "base",
                      Both(Doubling("p/kernel", "q/kernel"), Tripling("p/bias", "q/bias"))),
               "p/kernel");
}

TEST(KerasWeights, AFrozenDirectionKeepsItsOwn) {
  const KerasLayer forward = {"SimpleRNN", "forward_r", "'use_bias': false, 'trainable': false"};
  const KerasLayer backward = {"SimpleRNN", "backward_r",
                               "'use_bias': false, 'go_backwards': true"};
  const KerasLayer both = {"Bidirectional", "bi",
                           "'layer': " + forward.Json() + ", 'backward_layer': " + backward.Json()};
  const auto model = LoadH5(kKeras3, Sequential({KerasInput("x", "2, 1"), both}), "bi",
                            {{"bi/backward_r/simple_rnn_cell/kernel", {1, 1}, {10}},
                             {"bi/backward_r/simple_rnn_cell/recurrent_kernel", {1, 1}, {3}},
                             {"bi/forward_r/simple_rnn_cell/kernel", {1, 1}, {1}},
                             {"bi/forward_r/simple_rnn_cell/recurrent_kernel", {1, 1}, {2}}});
  EXPECT_TRUE(Gives(model, {F32({1, 2, 1}, {1, 2})}, {F32({1, 2}, {4, 70})}));
}

TEST(KerasWeights, ArchivesOfKeras2NumberTheirGroupsInSeveralWays) {
  const KerasLayer model = Sequential({KerasInput("x", "1"), Affine("a"), Affine("b")});
  for (const auto& [first, second] :
       {std::pair<std::string, std::string>("layers/dense", "layers/dense_1"),
        {"_layer_checkpoint_dependencies/dense", "_layer_checkpoint_dependencies/dense_2"},
        {"layers\\dense", "layers\\dense_1"}}) {
    EXPECT_TRUE(MakesOfFive(LoadKeras(kKeras2, model,
                                      Both(Doubling(first + "/vars/0", first + "/vars/1"),
                                           Tripling(second + "/vars/0", second + "/vars/1"))),
                            38))
        << first;
  }
}

TEST(KerasWeights, ASharedLayerIsSavedOnceAndOnlyKeras3CountsItAgain) {
  const KerasLayer model = Sequential(
      {KerasInput("x", "1"), Sequential({Affine("a")}, "inner"), Affine("a"), Affine("b")});
  const SavedWeights shared =
      Doubling("layers/sequential/layers/dense/vars/0", "layers/sequential/layers/dense/vars/1");
  EXPECT_TRUE(MakesOfFive(
      LoadKeras(kKeras3, model,
                Both(shared, Tripling("layers/dense_1/vars/0", "layers/dense_1/vars/1"))),
      74));
  EXPECT_TRUE(
      MakesOfFive(LoadKeras(kKeras2, model,
                            Both(shared, Tripling("layers/dense/vars/0", "layers/dense/vars/1"))),
                  74));
}

TEST(KerasWeights, ALowRankUpdateIsAddedUnlessTheFileMergedIt) {
  const KerasLayer model = Around({"Dense", "d", "'lora_rank': 1, 'lora_alpha': 2"});
  EXPECT_TRUE(MakesOfFive(
      LoadKeras(kKeras3, model, Doubling("layers/dense/vars/0", "layers/dense/vars/1")), 11));
  const SavedWeights update = {{"d/lora_kernel_a", {1, 1}, {3}},
                               {"d/lora_kernel_b", {1, 1}, {0.5}}};
  EXPECT_TRUE(
      MakesOfFive(LoadH5(kKeras3, model, "d", Both(update, Doubling("d/kernel", "d/bias"))), 26));
}

absl::StatusOr<Model> LoadQuantized(const std::string& mode, SavedWeights weights) {
  for (SavedWeight& weight : weights) weight.name.insert(0, "layers/dense/vars/");
  const KerasLayer dense = {"Dense", "d",
                            "'use_bias': false, 'dtype': '" + mode + "_from_float32'"};
  return LoadKeras(kKeras3, Sequential({KerasInput("x", "2"), dense}), weights);
}

TEST(KerasWeights, Int8RoundsTheInputToo) {
  EXPECT_TRUE(Gives(LoadQuantized("int8", {{"0", {2, 1}, {1, 100}}, {"1", {1}, {4}}}),
                    {F32({1, 2}, {127, 1.4})}, {F32({1, 1}, {227.0 / 4})}));
}

TEST(KerasWeights, Int4HasTwoSignedValuesInAByteAndAScaleForEachBlock) {
  // The rows are (1, -2) and (-1, 7).
  const auto model = LoadQuantized("int4/1", {{"0", {2, 1}, {-31, 127}},
                                              {"1", {2, 2}, {1, 2, 3, 4}},
                                              {"2", {2, 2}, {0, 0, 1, 1}},
                                              {"3", {2}, {0, 1}}});
  EXPECT_TRUE(Gives(model, {F32({1, 2}, {1, 10})}, {F32({1, 2}, {-59, 236})}));
}

TEST(KerasWeights, AQuantizedEmbeddingRunsInReverse) {
  const KerasLayer tied = {
      "ReversibleEmbedding", "e", "'dtype': 'int8_from_float32'", {"x"}, "'reverse': true"};
  const auto model = LoadKeras(kKeras3, Functional({KerasInput("x", "2"), tied}),
                               {{"layers/reversible_embedding/vars/0", {2, 2}, {1, 100, 0, 8}},
                                {"layers/reversible_embedding/vars/1", {2}, {4, 2}}});
  EXPECT_TRUE(Gives(model, {F32({1, 2}, {127, 1.4})}, {F32({1, 2}, {227.0 / 4, 4})}));
}

TEST(KerasWeights, Float8KeepsThreeBitsAndSaturates) {
  SavedWeights weights = {{"0", {2, 2}, {1, 0, 0, 1.1F}}};
  for (const char* name : {"1", "2", "3", "4", "5", "6"}) weights.push_back({name, {}, {1}});
  EXPECT_TRUE(Gives(LoadQuantized("float8", weights), {F32({1, 2}, {1000, 21.5})},
                    {F32({1, 2}, {448, 22 * 1.125})}));
}

}  // namespace
}  // namespace infer::test
