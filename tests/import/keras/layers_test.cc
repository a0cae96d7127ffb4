// Options and policies at which a layer's plain reading is not what Keras computes.

#include <gtest/gtest.h>

#include "tests/import/keras/model_writer.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

absl::StatusOr<Model> LoadLayer(const std::string& version, const std::string& shape,
                                const KerasLayer& layer, const SavedWeights& weights = {}) {
  return LoadKeras(version, Sequential({KerasInput("x", shape), layer}), weights);
}

TEST(KerasLayers, APolicyGivesTheResultItsType) {
  const SavedWeights third = {{"layers/dense/vars/0", {1, 1}, {1.0F / 3}}};
  const auto load = [&](const std::string& policy) {
    return LoadLayer(kKeras3, "1", {"Dense", "d", "'use_bias': false, 'dtype': '" + policy + "'"},
                     third);
  };
  EXPECT_TRUE(Gives(load("mixed_float16"), {F32({1, 1}, {2})},
                    {MakeTensor(ElementType::kF16, {1, 1}, {2.0 / 3})}));
  EXPECT_TRUE(
      Gives(load("float64"), {F32({1, 1}, {3})}, {MakeTensor(ElementType::kF64, {1, 1}, {1})}));
}

TEST(KerasLayers, StatisticsBeyondF16SurviveAMixedPolicy) {
  const auto model = LoadLayer(
      kKeras3, "1",
      {"BatchNormalization", "b", "'center': false, 'scale': false, 'dtype': 'mixed_float16'"},
      {{"layers/batch_normalization/vars/0", {1}, {0}},
       {"layers/batch_normalization/vars/1", {1}, {1e6}}});
  EXPECT_TRUE(Gives(model, {F32({1, 1}, {500})}, {MakeTensor(ElementType::kF16, {1, 1}, {0.5})}));
}

TEST(KerasLayers, SoftmaxOverNoneIsOverAllAxesSinceKeras214) {
  const KerasLayer softmax = {"Softmax", "s", "'axis': null"};
  const Tensor x = F32({2, 2}, {0, 0, 0, 0});
  EXPECT_TRUE(
      Gives(LoadLayer(kKeras3, "2", softmax), {x}, {F32({2, 2}, {0.25, 0.25, 0.25, 0.25})}));
  EXPECT_TRUE(Gives(LoadLayer("2.13.1", "2", softmax), {x}, {F32({2, 2}, {0.5, 0.5, 0.5, 0.5})}));
}

TEST(KerasLayers, UnitNormalizationHasEachVersionsEpsilon) {
  const KerasLayer unit = {"UnitNormalization", "u",
                           "'axis': {'class_name': '__tuple__', 'items': [1]}"};
  const Tensor x = F32({1, 2}, {3e-9, 4e-9});
  EXPECT_TRUE(Gives(LoadLayer(kKeras3, "2", unit), {x}, {F32({1, 2}, {0.6, 0.8})}));
  EXPECT_TRUE(Gives(LoadLayer(kKeras2, "2", unit), {x}, {F32({1, 2}, {3e-3, 4e-3})}));
  EXPECT_TRUE(Gives(LoadLayer(kKeras3, "2", {"UnitNormalization", "u", "'axis': []"}),
                    {F32({1, 2}, {3, -4})}, {F32({1, 2}, {1, -1})}));
}

TEST(KerasLayers, AnRmsScaleMeetsTheLastAxis) {
  const auto model =
      LoadLayer(kKeras3, "2, 2", {"RMSNormalization", "r", "'axis': [1], 'epsilon': 0"},
                {{"layers/rms_normalization/vars/0", {2}, {1, 10}}});
  EXPECT_TRUE(Gives(model, {F32({1, 2, 2}, {2, 3, -2, 3})}, {F32({1, 2, 2}, {1, 10, -1, 10})}));
}

TEST(KerasLayers, GivenStatisticsMayLackTheirFirstAxes) {
  const auto model =
      LoadLayer(kKeras3, "1, 2, 2",
                {"Normalization", "n", "'axis': [1, 2], 'mean': [1, 2], 'variance': [1, 4]"});
  EXPECT_TRUE(Gives(model, {F32({1, 1, 2, 2}, {3, 5, 4, 8})}, {F32({1, 1, 2, 2}, {2, 4, 1, 3})}));
}

TEST(KerasLayers, AttentionMayBeOverOneAxisOfSeveral) {
  SavedWeights weights;
  for (const std::string part : {"query", "key", "value", "output"}) {
    weights.push_back({"layers/multi_head_attention/_" + part + "_dense/vars/0",
                       {1, 1, 1},
                       {part == "key" ? 0.0F : 1.0F}});
  }
  const auto load = [&](const std::string& axes) {
    const KerasLayer heads = {"MultiHeadAttention",
                              "h",
                              "'use_bias': false, 'attention_axes': " + axes,
                              {"x"},
                              "'value': ['x', 0, 0]"};
    return LoadKeras(kKeras2, Functional({KerasInput("x", "2, 2, 1"), heads}), weights);
  };
  const Tensor x = F32({1, 2, 2, 1}, {1, 3, 5, 11});
  EXPECT_TRUE(Gives(load("[1]"), {x}, {F32({1, 2, 2, 1}, {3, 7, 3, 7})}));
  EXPECT_TRUE(Gives(load("[2]"), {x}, {F32({1, 2, 2, 1}, {2, 2, 8, 8})}));
  EXPECT_TRUE(Gives(load("null"), {x}, {F32({1, 2, 2, 1}, {5, 5, 5, 5})}));
}

TEST(KerasLayers, StackedCellsFeedEachOther) {
  const std::string cell = KerasLayer{"SimpleRNNCell", "c", "'use_bias': false"}.Json();
  const KerasLayer stack = {"StackedRNNCells", "s", "'cells': [" + cell + ", " + cell + "]"};
  const std::string path = "layers/rnn/cell/cells/simple_rnn_cell";
  const auto model = LoadLayer(kKeras3, "2, 1", {"RNN", "r", "'cell': " + stack.Json()},
                               {{path + "/vars/0", {1, 1}, {1}},
                                {path + "/vars/1", {1, 1}, {1}},
                                {path + "_1/vars/0", {1, 1}, {10}},
                                {path + "_1/vars/1", {1, 1}, {2}}});
  EXPECT_TRUE(Gives(model, {F32({1, 2, 1}, {1, 2})}, {F32({1, 1}, {50})}));
}

TEST(KerasLayers, InKeras2ARecurrenceHasItsCellsType) {
  const KerasLayer cell = {"SimpleRNNCell", "c", "'use_bias': false, 'dtype': 'float32'"};
  const KerasLayer wide = {"RNN", "r", "'dtype': 'float64', 'cell': " + cell.Json()};
  const SavedWeights weights = {{"layers/rnn/cell/vars/0", {1, 1}, {2}},
                                {"layers/rnn/cell/vars/1", {1, 1}, {1}}};
  EXPECT_TRUE(Gives(LoadLayer(kKeras2, "2, 1", wide, weights), {F32({1, 2, 1}, {1, 2})},
                    {F32({1, 1}, {6})}));
}

TEST(KerasLayers, AConvolutionalCellHasKerassOrderOfGates) {
  const auto model =
      LoadLayer(kKeras3, "2, 1, 1", {"ConvLSTM1D", "c", "'use_bias': false, 'padding': 'valid'"},
                {{"layers/conv_lstm1d/cell/vars/0", {1, 1, 4}, {1, 2, 3, 5}},
                 {"layers/conv_lstm1d/cell/vars/1", {1, 1, 4}, {0, 0, 1, 0}}});
  // The first step leaves c = 3 and h = 15.
  EXPECT_TRUE(
      Gives(model, {F32({1, 2, 1, 1}, {1, 1})}, {F32({1, 1, 1}, {5 * (2 * 3 + 1 * (3 + 15))})}));
}

TEST(KerasLayers, TrainingIsRefusedWhereItWouldAct) {
  const auto load = [](const std::string& options) {
    const KerasLayer norm = {"BatchNormalization",
                             "b",
                             "'center': false, 'scale': false, 'epsilon': 0, " + options,
                             {"x"},
                             "'training': true"};
    return LoadKeras(kKeras2, Functional({KerasInput("x", "1"), norm}),
                     {{"layers/batch_normalization/vars/0", {1}, {1}},
                      {"layers/batch_normalization/vars/1", {1}, {4}}});
  };
  EXPECT_ERROR(load("'trainable': true"), "training=True");
  EXPECT_TRUE(Gives(load("'trainable': false"), {F32({1, 1}, {7})}, {F32({1, 1}, {3})}));
}

TEST(KerasLayers, NanAsAMaskValueMasksNothing) {
  const KerasLayer model = Sequential({KerasInput("x", "2, 1"),
                                       {"Masking", "m", "'mask_value': NaN"},
                                       {"GlobalAveragePooling1D", "g"}});
  EXPECT_TRUE(Gives(LoadKeras(kKeras3, model), {F32({1, 2, 1}, {0, 4})}, {F32({1, 1}, {2})}));
}

}  // namespace
}  // namespace infer::test
