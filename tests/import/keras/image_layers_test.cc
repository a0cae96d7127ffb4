// Activations, layers with spatial axes, and preprocessing.

#include <gtest/gtest.h>

#include "tests/import/keras/model_writer.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

absl::StatusOr<Model> LoadAlone(const std::string& version, const std::string& shape,
                                const std::string& type, const std::string& options,
                                const std::string& dtype = "float32") {
  return LoadKeras(version,
                   Functional({KerasInput("x", shape, dtype), {type, "y", options, {"x"}}}));
}

absl::StatusOr<Model> LoadActivation(const std::string& version, const std::string& activation) {
  return LoadAlone(version, "4", "Activation", "'activation': " + activation);
}

testing::AssertionResult Activates(const absl::StatusOr<Model>& model,
                                   const std::vector<double>& y) {
  return Gives(model, {F32({1, 4}, {-2, 0.25, 1.5, 8})}, {F32({1, 4}, y)});
}

TEST(KerasActivations, DependOnTheVersion) {
  EXPECT_TRUE(Activates(LoadActivation(kKeras2, "'hard_sigmoid'"), {0.1, 0.55, 0.8, 1}));
  EXPECT_TRUE(Activates(LoadActivation(kKeras3, "'hard_sigmoid'"), {1.0 / 6, 3.25 / 6, 0.75, 1}));
  EXPECT_TRUE(Activates(LoadActivation(kKeras2, "'leaky_relu'"), {-0.4, 0.25, 1.5, 8}));
  EXPECT_TRUE(Activates(LoadActivation(kKeras2, "'LeakyReLU'"), {-0.6, 0.25, 1.5, 8}));
  EXPECT_TRUE(Activates(LoadActivation(kKeras3, "'sparse_plus'"), {0, 1.5625 / 4, 1.5, 8}));
  EXPECT_TRUE(Activates(LoadActivation(kKeras3, "'hard_shrink'"), {-2, 0, 1.5, 8}));
}

TEST(KerasActivations, TheUsersOwnIsRefusedWhateverItsName) {
  EXPECT_ERROR(LoadActivation(kKeras2, "'hard_swish'"), "custom function hard_swish");
  EXPECT_ERROR(
      LoadActivation(kKeras3, "{'module': 'builtins', 'class_name': 'function', 'config': 'relu'}"),
      "custom function relu");
  EXPECT_ERROR(LoadActivation(kKeras3, "7"), "activation");
}

TEST(KerasActivations, AReluCapMayBeAnArray) {
  EXPECT_TRUE(
      Activates(LoadAlone(kKeras2, "4", "ReLU", "'max_value': {'type': 'ndarray', 'value': 6.0}"),
                {0, 0.25, 1.5, 6}));
  EXPECT_ERROR(LoadAlone(kKeras2, "4", "ReLU", "'max_value': '6'"), "max_value");
}

TEST(KerasImageLayers, AConvolutionsSoftmaxIsOverTheLastAxisOfItsLayout) {
  const KerasLayer conv = {"Conv1D",
                           "y",
                           "'filters': 1, 'kernel_size': [1], 'use_bias': false, 'activation': "
                           "'softmax', 'data_format': 'channels_first'",
                           {"x"}};
  EXPECT_TRUE(Gives(LoadH5(kKeras3, Functional({KerasInput("x", "1, 2"), conv}), "y",
                           {{"kernel", {1, 1, 1}, {0}}}),
                    {F32({1, 1, 2}, {1, 2})}, {F32({1, 1, 2}, {0.5, 0.5})}));
  EXPECT_ERROR(LoadH5(kKeras3, Functional({KerasInput("x", "1, 2"), conv}), "y",
                      {{"kernel", {2, 1, 1}, {0, 0}}}),
               "kernel_size");
}

TEST(KerasImageLayers, IntegersStayIntegers) {
  const Tensor x = MakeTensor(ElementType::kU8, {1, 1, 2, 1}, {0, 9});
  const auto row = [](const std::vector<double>& y) {
    return MakeTensor(ElementType::kU8, {1, 1, 4, 1}, y);
  };
  EXPECT_TRUE(
      Gives(LoadAlone(kKeras3, "1, 2, 1", "ZeroPadding2D", "'padding': [[0, 0], [0, 2]]", "uint8"),
            {x}, {row({0, 9, 0, 0})}));
  const std::string size = "'height': 1, 'width': 4";
  EXPECT_TRUE(
      Gives(LoadAlone(kKeras3, "1, 2, 1", "Resizing", size, "uint8"), {x}, {row({0, 2, 7, 9})}));
  EXPECT_TRUE(Gives(LoadAlone(kKeras2, "1, 2, 1", "Resizing", size, "uint8"), {x},
                    {F32({1, 1, 4, 1}, {0, 2.25, 6.75, 9})}));
}

TEST(KerasImageLayers, CropsAndResizingKeepProportions) {
  const Tensor x = F32({1, 1, 5, 1}, {1, 2, 3, 4, 5});
  const auto gives = [&](const char* version, const char* type, const std::string& options,
                         const Tensor& y) {
    return Gives(LoadAlone(version, "null, null, 1", type, options), {x}, {y});
  };
  EXPECT_TRUE(gives(kKeras3, "CenterCrop", "'height': 1, 'width': 2", F32({1, 1, 2, 1}, {2, 3})));
  EXPECT_TRUE(
      gives(kKeras3, "CenterCrop", "'height': 2, 'width': 2", F32({1, 2, 2, 1}, {3, 3, 3, 3})));
  EXPECT_TRUE(
      gives(kKeras2, "RandomCrop", "'height': 1, 'width': 3", F32({1, 1, 3, 1}, {2, 3, 4})));
  EXPECT_TRUE(gives(kKeras3, "RandomCrop", "'height': 1, 'width': 3", x));
  EXPECT_TRUE(gives(kKeras3, "Resizing",
                    "'height': 3, 'width': 3, 'interpolation': 'nearest', 'pad_to_aspect_ratio': "
                    "true, 'fill_value': 7",
                    F32({1, 3, 3, 1}, {7, 7, 7, 1, 3, 5, 7, 7, 7})));
  EXPECT_TRUE(
      gives(kKeras3, "AutoContrast", "'value_range': [0, 8]", F32({1, 1, 5, 1}, {0, 2, 4, 6, 8})));
  EXPECT_TRUE(gives(kKeras3, "AdaptiveAveragePooling2D", "'output_size': [1, 3]",
                    F32({1, 1, 3, 1}, {1.5, 3, 4.5})));
}

TEST(KerasImageLayers, AugmentationOnlyCasts) {
  const KerasLayer flip = {"RandomFlip",
                           "y",
                           "'mode': 'horizontal', 'data_format': 'channels_last'",
                           {"x"},
                           "'training': true"};
  EXPECT_TRUE(Gives(LoadKeras(kKeras3, Functional({KerasInput("x", "1, 2, 1", "uint8"), flip})),
                    {MakeTensor(ElementType::kU8, {1, 1, 2, 1}, {0, 9})},
                    {F32({1, 1, 2, 1}, {0, 9})}));
}

TEST(KerasImageLayers, LocallyConnectedReadsEachImplementationsKernel) {
  const auto gives = [](const std::string& implementation, const Shape& shape,
                        const std::vector<float>& kernel) {
    const KerasLayer layer = {
        "LocallyConnected1D",
        "y",
        "'filters': 1, 'kernel_size': [2], 'strides': [1], 'use_bias': false, 'implementation': " +
            implementation,
        {"x"}};
    return Gives(LoadH5(kKeras2, Functional({KerasInput("x", "3, 1"), layer}), "y",
                        {{"kernel", shape, kernel}}),
                 {F32({1, 3, 1}, {1, 10, 100})}, {F32({1, 2, 1}, {21, 430})});
  };
  EXPECT_TRUE(gives("1", {2, 2, 1}, {1, 2, 3, 4}));
  EXPECT_TRUE(gives("2", {3, 1, 2, 1}, {1, 9, 2, 3, 9, 4}));
  EXPECT_TRUE(gives("3", {4}, {1, 2, 3, 4}));
}

TEST(KerasPreprocessing, ALookupNumbersMaskedUnknownAndKnownTokens) {
  const std::string options = "'vocabulary': [30, 10, 50], 'mask_token': 0, 'num_oov_indices': 2";
  const Tensor x = I64({1, 6}, {10, 30, 50, 0, -7, 60});
  EXPECT_TRUE(Gives(LoadAlone(kKeras3, "6", "IntegerLookup", options, "int64"), {x},
                    {I64({1, 6}, {4, 3, 5, 0, 2, 1})}));
  EXPECT_TRUE(
      Gives(LoadAlone(kKeras3, "6", "IntegerLookup", options + ", 'output_mode': 'count'", "int64"),
            {x}, {I64({1, 5}, {1, 1, 1, 1, 1})}));
  EXPECT_ERROR(LoadAlone(kKeras3, "6", "IntegerLookup", "'vocabulary_size': 9", "int64"),
               "vocabulary");
}

TEST(KerasPreprocessing, BinsAndCategories) {
  const Tensor x = F32({1, 4}, {-1, 0, 0.5, 2});
  const std::string bins = "'bin_boundaries': [0.0, 1.0], 'output_mode': ";
  EXPECT_TRUE(Gives(LoadAlone(kKeras2, "4", "Discretization", bins + "'int', 'dtype': 'int64'"),
                    {x}, {I64({1, 4}, {0, 1, 1, 2})}));
  EXPECT_TRUE(Gives(LoadAlone(kKeras3, "4", "Discretization", bins + "'count'"), {x},
                    {F32({1, 3}, {1, 2, 1})}));
  EXPECT_TRUE(Gives(LoadAlone(kKeras3, "4", "CategoryEncoding",
                              "'num_tokens': 3, 'output_mode': 'multi_hot'", "int64"),
                    {I64({1, 4}, {2, 2, 0, 7})}, {F32({1, 3}, {1, 0, 1})}));
  EXPECT_ERROR(LoadAlone(kKeras2, "4", "Discretization", "'num_bins': 3"), "adapt()");
}

}  // namespace
}  // namespace infer::test
