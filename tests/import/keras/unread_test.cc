// Whatever a Keras file holds is read, is known not to matter, or refuses the load.

#include <gtest/gtest.h>

#include "tests/import/keras/model_writer.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

const SavedWeight kMixing = {"layers/dense/vars/0", {2, 1}, {2, 3}};

KerasLayer DenseWith(const std::string& options, const std::string& keywords = "") {
  return Functional(
      {KerasInput("x", "2"), {"Dense", "mix", "'use_bias': false" + options, {"x"}, keywords}});
}

absl::StatusOr<Model> LoadOnly(const KerasLayer& layer, const std::string& shape = "2") {
  return LoadKeras(kKeras3, Sequential({KerasInput("x", shape), layer}));
}

TEST(KerasUnread, OptionsAndArgumentsAreRefusedByName) {
  EXPECT_ERROR(LoadKeras(kKeras3, DenseWith(", 'gain': 2"), {kMixing}), "UNIMPLEMENTED",
               "Dense 'mix'", "option 'gain'");
  EXPECT_ERROR(LoadKeras(kKeras3, DenseWith("", "'sharpen': true"), {kMixing}),
               "argument 'sharpen'");
  EXPECT_ERROR(
      LoadKeras(kKeras3, DenseWith(", 'dtype': {'config': {'name': 'float32', 'rounding': 'up'}}"),
                {kMixing}),
      "option 'rounding'");
  EXPECT_ERROR(LoadKeras(kKeras3, DenseWith(", 'dtype': 'gptq/4/128_from_float32'"), {kMixing}),
               "quantisation 'gptq'");
  EXPECT_ERROR(
      LoadKeras(kKeras3, Functional({KerasInput("x", "2"), {"Flatten", "f", "", {"x", "x"}}})),
      "operand 1");
}

TEST(KerasUnread, ModelsInputsAndInnerLayersAreCheckedToo) {
  KerasLayer model = DenseWith("");
  model.options += ", 'temperature': 2";
  EXPECT_ERROR(LoadKeras(kKeras3, model, {kMixing}), "option 'temperature'");
  KerasLayer input = KerasInput("x", "2");
  input.options += ", 'offset': 1";
  EXPECT_ERROR(LoadKeras(kKeras3, Sequential({input, {"Flatten", "f"}})), "option 'offset'");
  const KerasLayer inner = {"Flatten", "f", "'order': 'F'"};
  EXPECT_ERROR(LoadOnly({"TimeDistributed", "t", "'layer': " + inner.Json()}, "3, 2"),
               "option 'order'");
  const KerasLayer cell = {"SimpleRNNCell", "c", "'use_bias': false, 'leak': 0.5"};
  EXPECT_ERROR(
      LoadKeras(kKeras3,
                Sequential({KerasInput("x", "3, 1"), {"RNN", "r", "'cell': " + cell.Json()}}),
                {{"layers/rnn/cell/vars/0", {1, 1}, {1}}, {"layers/rnn/cell/vars/1", {1, 1}, {1}}}),
      "option 'leak'");
}

TEST(KerasUnread, WhatOnlyTrainingUsesDoesNotMatter) {
  const auto model =
      LoadKeras(kKeras3,
                DenseWith(", 'kernel_regularizer': {'class_name': 'L2'}, 'lora_rank': null",
                          "'training': false"),
                {kMixing, {"optimizer/vars/0", {}, {7}}, {"metrics/mean/vars/0", {}, {1}}});
  EXPECT_TRUE(Gives(model, {F32({1, 2}, {1, 10})}, {F32({1, 1}, {32})}));
}

TEST(KerasUnread, WeightsAreRefusedByName) {
  for (const std::string path :
       {"layers/dense/vars/1", "layers/dense/gate/vars/0", "layers/dense_1/vars/0", "vars/0"}) {
    EXPECT_ERROR(LoadKeras(kKeras3, DenseWith(""), {kMixing, {path, {1}, {1}}}),
                 "weight '/" + path);
  }
  EXPECT_ERROR(LoadH5(kKeras2, DenseWith(""), "mix",
                      {{"mix/kernel:0", {2, 1}, {2, 3}}, {"mix/gain:0", {1}, {2}}}),
               "mix/gain:0");
}

TEST(KerasUnread, ValuesOfTheWrongKindAreRefused) {
  EXPECT_ERROR(LoadKeras(kKeras3, DenseWith(", 'units': '1'"), {kMixing}),
               "'units' must be an integer");
  EXPECT_ERROR(LoadKeras(kKeras3, DenseWith(", 'units': 4"), {kMixing}), "units is 4");
  EXPECT_ERROR(LoadOnly({"RepeatVector", "r", "'n': 2.5"}), "'n' must be an integer");
  EXPECT_ERROR(LoadOnly({"Reshape", "r", "'target_shape': ['2', 1]"}), "'target_shape' must be");
  EXPECT_ERROR(LoadOnly({"ELU", "e", "'alpha': 'high'"}), "'alpha' must be a number");
  EXPECT_ERROR(LoadOnly({"Flatten", "f", "'data_format': 1"}), "'data_format' must be a string");
  EXPECT_ERROR(LoadOnly({"Flatten", "f"}, "'2'"), "'batch_shape' must be");
}

TEST(KerasUnread, OfTwoOptionsWithOneNameTheLastCounts) {
  EXPECT_TRUE(Gives(LoadOnly({"LeakyReLU", "l", "'alpha': 2, 'alpha': 0.5"}),
                    {F32({1, 2}, {-4, 4})}, {F32({1, 2}, {-2, 4})}));
}

TEST(KerasUnread, AScalarMayBeSavedAsAnArray) {
  for (const std::string slope :
       {"0.5", "[0.5]", "{'type': 'ndarray', 'value': 0.5}",
        "{'class_name': '__numpy__', 'config': {'value': 0.5, 'dtype': 'float32'}}",
        "{'class_name': '__tensor__', 'config': {'value': [0.5], 'dtype': 'float32'}}"}) {
    EXPECT_TRUE(Gives(LoadOnly({"LeakyReLU", "l", "'alpha': " + slope}), {F32({1, 2}, {-4, 4})},
                      {F32({1, 2}, {-2, 4})}))
        << slope;
  }
}

}  // namespace
}  // namespace infer::test
