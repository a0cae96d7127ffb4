// Lookups, hashing and TextVectorization.

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "tests/import/keras/model_writer.h"
#include "tests/import/tensorflow/answers.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

constexpr char kLookupAsset[] = "assets/layers/string_lookup/vocabulary.txt";

absl::StatusOr<Model> LoadOverStrings(const std::string& type, const std::string& options,
                                      const std::map<std::string, std::string>& files = {},
                                      const SavedWeights& weights = {}) {
  return LoadKeras(kKeras3,
                   Functional({KerasInput("x", "null", "string"), {type, "y", options, {"x"}}}),
                   weights, files);
}

TEST(KerasTokens, AVocabularyIsInTheOptionsInAnAssetOrInAFile) {
  const auto numbers = [](const std::string& options, const std::string& file,
                          const std::string& text) {
    return Gives(LoadOverStrings("StringLookup", "'mask_token': '', " + options, {{file, text}}),
                 {StringTensor({1, 4}, {"b", "", "z", "é"})}, {I64({1, 4}, {3, 0, 1, 2})});
  };
  EXPECT_TRUE(numbers("'vocabulary': ['é', 'b']", "other", ""));
  EXPECT_TRUE(numbers("'vocabulary': ['', '[UNK]', 'é', 'b']", "other", ""));
  EXPECT_TRUE(numbers("'vocabulary_size': 4", kLookupAsset, "\n[UNK]\né\nb"));
  EXPECT_TRUE(numbers("'vocabulary_size': 4", kLookupAsset, "\r\n[UNK]\r\né\r\nb"));
  EXPECT_TRUE(numbers("'vocabulary': 'words.txt'", "words.txt", "é\nb\n"));
}

TEST(KerasTokens, AVocabularyThatIsMissingOrDamagedIsRefused) {
  EXPECT_ERROR(LoadOverStrings("StringLookup", ""), "StringLookup 'y'", "vocabulary.txt");
  EXPECT_ERROR(LoadOverStrings("StringLookup", "'vocabulary': '../words.txt'"), "its own folder");
  EXPECT_ERROR(LoadOverStrings("StringLookup", "'vocabulary': [1]"), "must be a string");
  const auto adapted = [](const std::string& text) {
    return LoadOverStrings("StringLookup", "'vocabulary_size': 2", {{kLookupAsset, text}});
  };
  EXPECT_ERROR(adapted("[UNK]\na\nb"), "2 tokens is saved as 3 lines");
  EXPECT_ERROR(adapted("[UNK]\ncaf\xe9"), "not UTF-8");
}

TEST(KerasTokens, AnUnknownOneFailsTheRunWhereItHasNoNumber) {
  const auto model = LoadOverStrings("StringLookup", "'vocabulary': ['a'], 'num_oov_indices': 0");
  EXPECT_TRUE(Gives(model, {StringTensor({1, 1}, {"a"})}, {I64({1, 1}, {0})}));
  const std::string failure = Gives(model, {StringTensor({1, 1}, {"b"})}, {}).message();
  EXPECT_NE(failure.find("not in the vocabulary"), std::string::npos) << failure;
}

TEST(KerasTokens, AnInvertedLookupGivesStrings) {
  const KerasLayer lookup = {
      "StringLookup", "y", "'vocabulary': ['a', 'b'], 'mask_token': '-', 'invert': true", {"x"}};
  EXPECT_TRUE(Gives(LoadKeras(kKeras3, Functional({KerasInput("x", "5", "int64"), lookup})),
                    {I64({1, 5}, {3, 0, 1, 4, -1})},
                    {StringTensor({1, 5}, {"b", "-", "[UNK]", "[UNK]", "[UNK]"})}));
}

TEST(KerasTokens, TextIsStandardisedSplitAndPadded) {
  const std::string words = "'vocabulary': ['the', 'cat', 'the cat']";
  const Tensor x = StringTensor({2, 1}, {"The  cat, sat!", ""});
  const auto gives = [&](const std::string& options, const Tensor& y) {
    return Gives(LoadOverStrings("TextVectorization", words + options), {x}, {y});
  };
  EXPECT_TRUE(gives("", I64({2, 3}, {2, 3, 1, 0, 0, 0})));
  EXPECT_TRUE(
      gives(", 'output_sequence_length': 2, 'standardize': null", I64({2, 2}, {1, 1, 0, 0})));
  EXPECT_TRUE(gives(", 'ngrams': [2]", I64({2, 2}, {4, 1, 0, 0})));
  EXPECT_TRUE(gives(", 'ngrams': 2, 'output_mode': 'tf_idf', 'idf_weights': [1, 2, 6]",
                    F32({2, 4}, {6, 1, 2, 6, 0, 0, 0, 0})));
  EXPECT_TRUE(Gives(LoadOverStrings("TextVectorization", words), {StringTensor({1, 1}, {" "})},
                    {I64({1, 0}, {})}));
}

TEST(KerasTokens, AdaptedTextHasItsWeightsBesideItsVocabulary) {
  const auto model =
      LoadOverStrings("TextVectorization", "'output_mode': 'tf_idf', 'split': 'character'",
                      {{"assets/layers/text_vectorization/vocabulary.txt", "[UNK]\né\n "}},
                      {{"layers/text_vectorization/vars/idf_weights", {3}, {1, 10, 100}}});
  EXPECT_TRUE(Gives(model, {StringTensor({1, 1}, {"é aé"})}, {F32({1, 3}, {1, 20, 100})}));
}

// The examples in Keras's manual.
TEST(KerasTokens, HashingAndCrossingAreTensorFlows) {
  const auto hashes = [](const std::string& options, const Tensor& y) {
    return Gives(LoadOverStrings("Hashing", "'num_bins': 3" + options),
                 {StringTensor({1, 5}, {"A", "B", "C", "D", "E"})}, {y});
  };
  EXPECT_TRUE(hashes("", I64({1, 5}, {1, 0, 1, 1, 2})));
  EXPECT_TRUE(hashes(", 'salt': [133, 137]", I64({1, 5}, {1, 2, 1, 0, 2})));
  EXPECT_TRUE(Gives(LoadOverStrings("Hashing", "'num_bins': 3, 'mask_value': ''"),
                    {StringTensor({1, 5}, {"A", "B", "", "C", "D"})},
                    {I64({1, 5}, {1, 1, 0, 2, 2})}));
  const KerasLayer model = Functional({KerasInput("a", "1", "string"),
                                       KerasInput("b", "1", "int32"),
                                       {"HashedCrossing", "y", "'num_bins': 5", {"a", "b"}}});
  EXPECT_TRUE(Gives(LoadKeras(kKeras2, model),
                    {StringTensor({5, 1}, {"A", "B", "A", "B", "A"}),
                     MakeTensor(ElementType::kI32, {5, 1}, {101, 101, 101, 102, 102})},
                    {I64({5, 1}, {1, 4, 1, 1, 3})}));
}

TEST(KerasTokens, CodeAndSparseOrRaggedResultsAreRefusedByName) {
  const auto load = [](const std::string& options) {
    return LoadOverStrings("TextVectorization", "'vocabulary': ['a'], " + options);
  };
  EXPECT_ERROR(load("'standardize': {'class_name': 'function', 'config': 'tidy'}"), "UNIMPLEMENTED",
               "Python function as its 'standardize'", "model.export(");
  EXPECT_ERROR(load("'split': 'by_commas'"), "UNIMPLEMENTED", "Python function as its 'split'");
  EXPECT_ERROR(load("'ragged': true"), "UNIMPLEMENTED", "ragged");
  EXPECT_ERROR(load("'output_mode': 'count', 'sparse': true"), "UNIMPLEMENTED", "sparse");
}

}  // namespace
}  // namespace infer::test
