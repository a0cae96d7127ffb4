// Masks, as each version of Keras makes, uses and hands them on.

#include <gtest/gtest.h>

#include "tests/import/keras/model_writer.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

// Two sequences of three steps, "a" and "b", masked where they are zero, and then `more`.
KerasLayer OverMasked(const std::vector<KerasLayer>& more) {
  std::vector<KerasLayer> layers = {KerasInput("x", "3, 1"),
                                    KerasInput("y", "3, 1"),
                                    {"Masking", "a", "", {"x"}},
                                    {"Masking", "b", "", {"y"}}};
  layers.insert(layers.end(), more.begin(), more.end());
  return Functional(layers);
}

KerasLayer MeanOf(const std::string& layer) {
  return {"GlobalAveragePooling1D", "mean", "", {layer}};
}

testing::AssertionResult Yields(const absl::StatusOr<Model>& model,
                                const std::vector<double>& values) {
  const Shape shape = values.size() == 1 ? Shape{1, 1} : Shape{1, 3, 1};
  return Gives(model, {F32({1, 3, 1}, {-2, -4, 0}), F32({1, 3, 1}, {3, 0, 0})},
               {F32(shape, values)});
}

// One head whose scores are all zero, and which passes its values through.
SavedWeights EvenAttention() {
  SavedWeights weights;
  for (const std::string part : {"query", "key", "value", "output"}) {
    weights.push_back({"layers/multi_head_attention/" + part + "_dense/vars/0",
                       {1, 1, 1},
                       {part == "query" ? 0.0F : 1.0F}});
  }
  return weights;
}

KerasLayer Attending(const std::string& query, const std::string& value,
                     const std::string& more = "") {
  return {"MultiHeadAttention",
          "heads",
          "'use_bias': false, 'dropout': 0.5",
          {query},
          "'value': ['" + value + "', 0, 0]" + more};
}

TEST(KerasMasks, MergesPassOverMaskedValuesSinceKeras34) {
  const KerasLayer product = OverMasked({{"Multiply", "m", "", {"a", "b"}}});
  EXPECT_TRUE(Yields(LoadKeras(kKeras3, product), {-6, -4, 0}));
  EXPECT_TRUE(Yields(LoadKeras("3.3.3", product), {-6, 0, 0}));
  const KerasLayer larger = OverMasked({{"Maximum", "m", "", {"a", "b"}}});
  EXPECT_TRUE(Yields(LoadKeras(kKeras3, larger), {3, -4, 0}));
  EXPECT_TRUE(Yields(LoadKeras(kKeras2, larger), {3, 0, 0}));
}

TEST(KerasMasks, AMergedStepCountsInAnyInputOrInAll) {
  const KerasLayer model = OverMasked({{"Add", "sum", "", {"a", "b"}}, MeanOf("sum")});
  EXPECT_TRUE(Yields(LoadKeras(kKeras3, model), {-1.5}));
  EXPECT_TRUE(Yields(LoadKeras("3.3.3", model), {-1}));
  EXPECT_TRUE(Yields(LoadKeras(kKeras2, model), {1}));
}

TEST(KerasMasks, TimeDistributedGivesItsLayerTheMask) {
  const KerasLayer inner = {"GlobalAveragePooling1D", "mean"};
  const KerasLayer model = Sequential({KerasInput("x", "2, 2, 1"),
                                       {"Masking", "m"},
                                       {"TimeDistributed", "t", "'layer': " + inner.Json()}});
  for (const char* version : {kKeras2, kKeras3}) {
    EXPECT_TRUE(Gives(LoadKeras(version, model), {F32({1, 2, 2, 1}, {4, 0, 1, 3})},
                      {F32({1, 2, 1}, {4, 2})}));
  }
}

TEST(KerasMasks, AnInnerModelTakesAndGivesMasks) {
  KerasLayer inner = Sequential({KerasInput("i", "3, 1", "float64"), {"Dropout", "d"}}, "inner");
  inner.reads = {"a"};
  inner.options += ", 'dtype': 'float32'";
  KerasLayer mean = MeanOf("inner");
  mean.options = "'dtype': 'float32'";
  EXPECT_TRUE(Yields(LoadKeras(kKeras2, OverMasked({inner, mean})), {-3}));
}

TEST(KerasMasks, NoneTakesAMaskAwayOnlyInKeras2) {
  KerasLayer mean = MeanOf("a");
  mean.keywords = "'mask': null";
  EXPECT_TRUE(Yields(LoadKeras(kKeras2, OverMasked({mean})), {-2}));
  EXPECT_TRUE(Yields(LoadKeras(kKeras3, OverMasked({mean})), {-3}));
}

TEST(KerasMasks, AMaskThatIsPassedIsHandedOnSinceKeras311) {
  const KerasLayer recurrence = {"SimpleRNN",
                                 "r",
                                 "'use_bias': false, 'return_sequences': true",
                                 {"x"},
                                 "'mask': [[true, false, true]]"};
  const SavedWeights copies = {{"layers/simple_rnn/cell/vars/0", {1, 1}, {1}},
                               {"layers/simple_rnn/cell/vars/1", {1, 1}, {0}}};
  const KerasLayer model = OverMasked({recurrence, MeanOf("r")});
  EXPECT_TRUE(Yields(LoadKeras("3.10.0", model, copies), {-4.0 / 3}));
  EXPECT_TRUE(Yields(LoadKeras(kKeras3, model, copies), {-1}));
}

TEST(KerasMasks, ACastToTheLayersTypeKeepsAMaskSinceKeras314) {
  const KerasLayer model =
      OverMasked({{"Dropout", "wide", "'dtype': 'float64'", {"a"}}, MeanOf("wide")});
  EXPECT_TRUE(Yields(LoadKeras("3.13.0", model), {-2}));
  EXPECT_TRUE(Yields(LoadKeras(kKeras3, model), {-3}));
}

TEST(KerasMasks, APlainOpDropsAMaskUnlessItGivesTheSameTensor) {
  const auto load = [&](const std::string& options, const std::string& keywords) {
    return LoadKeras(kKeras2,
                     OverMasked({{"TFOpLambda", "op", options, {"a"}, keywords}, MeanOf("op")}));
  };
  EXPECT_TRUE(Yields(load("'function': 'identity'", ""), {-2}));
  EXPECT_TRUE(Yields(load("'function': 'cast'", "'dtype': 'float32'"), {-3}));
}

TEST(KerasMasks, AttentionSeesMasksSinceKeras210) {
  const KerasLayer model = OverMasked({Attending("x", "a")});
  EXPECT_TRUE(Yields(LoadKeras("2.9.0", model, EvenAttention()), {-2, -2, -2}));
  EXPECT_TRUE(Yields(LoadKeras(kKeras2, model, EvenAttention()), {-3, -3, -3}));
}

TEST(KerasMasks, AHiddenQueryWeighsAllKeysOrNone) {
  const KerasLayer model = OverMasked({Attending("b", "a")});
  EXPECT_TRUE(Yields(LoadKeras("3.9.0", model, EvenAttention()), {-3, -2, -2}));
  EXPECT_TRUE(Yields(LoadKeras(kKeras3, model, EvenAttention()), {-3, 0, 0}));
}

TEST(KerasMasks, TheQueryMaskArgumentIsOverwrittenSinceKeras38) {
  const KerasLayer model =
      OverMasked({Attending("x", "a", ", 'query_mask': [[true, false, true]]")});
  EXPECT_TRUE(Yields(LoadKeras("3.6.0", model, EvenAttention()), {-3, -2, -3}));
  EXPECT_TRUE(Yields(LoadKeras(kKeras3, model, EvenAttention()), {-3, -3, -3}));
}

TEST(KerasMasks, AttentionTakesTheMaskOffATensorForLayersThatKerasRunsLater) {
  // The Dropout's result is the very tensor that the mean reads. The attention is further from the
  // output than the mean, so it runs first, though the sum lists it second.
  const KerasLayer model = OverMasked({{"Dropout", "same", "", {"a"}},
                                       Attending("x", "same"),
                                       {"GlobalMaxPooling1D", "top", "", {"heads"}},
                                       MeanOf("a"),
                                       {"Add", "sum", "", {"mean", "top"}}});
  EXPECT_TRUE(Yields(LoadKeras(kKeras3, model, EvenAttention()), {-2 - 3}));
  EXPECT_TRUE(Yields(LoadKeras("3.7.0", model, EvenAttention()), {-3 - 3}));
}

TEST(KerasMasks, ARecurrenceSkipsMaskedStepsWhateverItsCell) {
  const SavedWeights sums = {{"layers/simple_rnn/cell/vars/0", {1, 1}, {-1}},
                             {"layers/simple_rnn/cell/vars/1", {1, 1}, {1}}};
  // An activation that is a layer needs a loop, and a plain one does not.
  for (const std::string& activation : {std::string("'relu'"), KerasLayer{"ReLU", "r"}.Json()}) {
    const auto load = [&](const std::string& more) {
      const std::string options =
          "'use_bias': false, 'return_sequences': true, 'activation': " + activation + more;
      return LoadKeras(kKeras3, OverMasked({{"SimpleRNN", "r", options, {"a"}}}), sums);
    };
    EXPECT_TRUE(Yields(load(""), {2, 6, 6}));
    EXPECT_TRUE(Yields(load(", 'zero_output_for_mask': true"), {2, 6, 0}));
    EXPECT_TRUE(Yields(load(", 'go_backwards': true"), {0, 4, 6}));
    const std::string zeroed = ", 'go_backwards': true, 'zero_output_for_mask': true";
    EXPECT_TRUE(Yields(load(zeroed), {0, 4, 6}));
    EXPECT_TRUE(Yields(load(zeroed + ", 'unroll': true"), {0, 4, 0}));
  }
}

}  // namespace
}  // namespace infer::test
