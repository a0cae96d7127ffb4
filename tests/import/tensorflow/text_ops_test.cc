// Strings, examples and CSV. The answers are TensorFlow's.

#include <gtest/gtest.h>

#include "tests/import/tensorflow/answers.h"
#include "tests/import/tensorflow/one_op.h"
#include "tests/import/tensorflow/op_answers.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(TfText, HashesFallInTheSameBuckets) {
  ExpectAnswers({
      {"StringToHashBucket",
       {TextList(
           {"", "Hello", "a longer string, of over sixty-four bytes, as hashes treat such apart"})},
       {{"num_buckets", IntAttr(1000003)}},
       {I64({3}, {598820, 609107, 542198})}},
      {"StringToHashBucketFast",
       {TextList(
           {"", "Hello", "a longer string, of over sixty-four bytes, as hashes treat such apart"})},
       {{"num_buckets", IntAttr(1000003)}},
       {I64({3}, {377723, 184354, 581708})}},
      {"StringToHashBucketStrong",
       {TextList(
           {"", "Hello", "a longer string, of over sixty-four bytes, as hashes treat such apart"})},
       {{"num_buckets", IntAttr(1000003)}, {"key", IntsAttr({7, -5})}},
       {I64({3}, {465973, 836254, 581700})}},
  });
}

TEST(TfText, SplitsAndJoins) {
  ExpectAnswers({
      {"StringSplitV2",
       {TextList({" a b  c", ""}), OneText("")},
       {{"maxsplit", IntAttr(1)}},
       {I64({2, 2}, {0, 0, 0, 1}), TextList({"a", "b  c"}), I64({2}, {2, 2})}},
      {"StringSplit",
       {TextList({"a,;b"}), OneText(",;")},
       {{"skip_empty", BoolAttr(false)}},
       {I64({3, 2}, {0, 0, 0, 1, 0, 2}), TextList({"a", "", "b"}), I64({2}, {1, 3})}},
      {"ReduceJoin",
       {StringTensor({2, 2}, {"a", "b", "c", "d"}), I32({2}, {0, 1})},
       {{"separator", TextAttr("-")}},
       {OneText("a-c-b-d")}},
      {"StaticRegexReplace",
       {TextList({"ab cd"})},
       {{"pattern", TextAttr("(\\w)(\\w)")}, {"rewrite", TextAttr("\\2\\1")}},
       {TextList({"ba dc"})}},
  });
}

TEST(TfText, ASegmentStartsAtItsFirstStringThatIsNotEmpty) {
  ExpectAnswers({
      {"UnsortedSegmentJoin",
       {TextList({"", "a", "", "b", "c"}), I32({5}, {0, 0, 0, 0, 2}), I32({}, {3})},
       {{"separator", TextAttr("-")}},
       {TextList({"a--b", "", "c"})}},
  });
}

TEST(TfText, PaddingAloneMakesNGramsOnlyIfSomeRowHasAToken) {
  ExpectAnswers({
      {"StringNGrams",
       {TextList({"a"}), I64({3}, {0, 0, 1})},
       {{"separator", TextAttr(" ")},
        {"ngram_widths", IntsAttr({2})},
        {"left_pad", TextAttr("<")},
        {"right_pad", TextAttr(">")},
        {"pad_width", IntAttr(-1)},
        {"preserve_short_sequences", BoolAttr(false)}},
       {TextList({"< >", "< a", "a >"}), I64({3}, {0, 1, 3})}},
      {"StringNGrams",
       {TextList({}), I64({2}, {0, 0})},
       {{"separator", TextAttr(" ")},
        {"ngram_widths", IntsAttr({2})},
        {"left_pad", TextAttr("<")},
        {"right_pad", TextAttr(">")},
        {"pad_width", IntAttr(-1)},
        {"preserve_short_sequences", BoolAttr(false)}},
       {TextList({}), I64({2}, {0, 0})}},
  });
}

TEST(TfText, NumbersGoToTextAndBack) {
  ExpectAnswers({
      {"AsString",
       {F32({2}, {2.5, -1000000})},
       {{"precision", IntAttr(2)}, {"width", IntAttr(6)}, {"fill", TextAttr("0")}},
       {TextList({"002.50", "-1000000.00"})}},
      {"AsString",
       {TextList({"ab", "long"})},
       {{"width", IntAttr(3)}},
       {TextList({" ab", "long"})}},
      {"AsString",
       {MakeTensor(ElementType::kU8, {1}, {9})},
       {{"fill", TextAttr("+")}},
       {TextList({"9"})}},
      {"StringToNumber",
       {TextList({" 12", "-3"})},
       {{"out_type", TypeAttr(kTfInt64)}},
       {I64({2}, {12, -3})}},
      {"StringToNumber", {TextList({"2147483648"})}, {{"out_type", TypeAttr(kTfInt32)}}, {}},
      {"EncodeBase64", {TextList({"\373\377"})}, {{"pad", BoolAttr(true)}}, {TextList({"-_8="})}},
      {"DecodeBase64", {TextList({"-_8"})}, {}, {TextList({"\373\377"})}},
      {"DecodeBase64", {TextList({"-_ 8"})}, {}, {}},
  });
}

TEST(TfText, BytesThatAreNoUtf8AreReplacedRunByRun) {
  ExpectAnswers({
      {"UnicodeDecodeWithOffsets",
       {TextList({"é\355\240\200\346\227a"})},
       {{"input_encoding", TextAttr("UTF-8")}, {"replacement_char", IntAttr(63)}},
       {I64({2}, {0, 6}), I32({6}, {233, 63, 63, 63, 63, 97}), I64({6}, {0, 2, 3, 4, 5, 7})}},
      {"StringUpper",
       {TextList({"ß\355\240\200"})},
       {{"encoding", TextAttr("utf-8")}},
       {TextList({"SS\ufffd\ufffd\ufffd"})}},
      {"UnicodeTranscode",
       {TextList({"a\377b"})},
       {{"input_encoding", TextAttr("UTF-8")},
        {"output_encoding", TextAttr("UTF-8")},
        {"errors", TextAttr("ignore")}},
       {TextList({"ab"})}},
      {"UnicodeEncode",
       {I32({3}, {65534, 55296, 128512}), I64({2}, {0, 3})},
       {{"output_encoding", TextAttr("UTF-8")}, {"replacement_char", IntAttr(63)}},
       {TextList({"\ufffe?😀"})}},
  });
}

TEST(TfText, SubstrCountsCharactersAsTensorFlowDoes) {
  ExpectAnswers({
      {"Substr",
       {TextList({"\200ab", "éab", "éab"}), I32({3}, {0, 1, -3}), I32({3}, {2, -1, 2})},
       {{"unit", TextAttr("UTF8_CHAR")}},
       {TextList({"\200a", "", "éa"})}},
      {"Substr", {TextList({"abc"}), I32({}, {1}), I32({}, {-1})}, {}, {TextList({"bc"})}},
  });
}

TEST(TfText, ExamplesGiveEachKindOfFeature) {
  ExpectAnswers({
      {"ParseExampleV2",
       {FromHex("0a340a0d0a0164120812060a040000c03f0a140a0172120f1a0d0a0b03ffffffffffffffffff"
                "010a0d0a017312080a060a01610a0162"),
        TextList({}), TextList({"s"}), TextList({"d", "absent"}), TextList({"r"}), F32({0}, {}),
        I64({1}, {7})},
       {{"Tdense", TypesAttr({kTfFloat, kTfInt64})},
        {"num_sparse", IntAttr(1)},
        {"sparse_types", TypesAttr({kTfString})},
        {"ragged_value_types", TypesAttr({kTfInt64})},
        {"ragged_split_types", TypesAttr({kTfInt64})},
        {"dense_shapes", ShapesAttr({Shape{1}, Shape{1}})}},
       {I64({2, 1}, {0, 1}), TextList({"a", "b"}), I64({1}, {2}), F32({1}, {1.5}), I64({1}, {7}),
        I64({2}, {3, -1})}},
      {"ParseSingleSequenceExample",
       {FromHex("0a0f0a0d0a0164120812060a040000c03f12150a130a016c120e0a051a030a01010a051a030a"
                "0102"),
        TextList({"absent"}), OneText("d"), OneText("l"), OneText("absent"), F32({0}, {}),
        OneText("")},
       {{"Tcontext_dense", TypesAttr({kTfFloat})},
        {"feature_list_dense_types", TypesAttr({kTfInt64, kTfFloat})},
        {"context_dense_shapes", ShapesAttr({Shape{}})},
        {"feature_list_dense_shapes", ShapesAttr({Shape{}, Shape{2}})}},
       {F32({}, {1.5}), I64({2}, {1, 2}), F32({0, 2}, {})}},
  });
}

TEST(TfText, PrintOnlyPassesItsOperandOn) {
  ExpectAnswers({
      {"Print",
       {F32({1}, {1}), TextList({"a"})},
       {{"U", TypesAttr({kTfString})}, {"message", TextAttr("note")}},
       {F32({1}, {1})}},
  });
}

TEST(TfText, CsvHasQuotesAndDefaults) {
  ExpectAnswers({
      {"DecodeCSV",
       {TextList({"\"a,\"\"b\"\"\",2.5", "c,"}), TextList({}), F32({1}, {7})},
       {{"OUT_TYPE", TypesAttr({kTfString, kTfFloat})}},
       {TextList({"a,\"b\"", "c"}), F32({2}, {2.5, 7})}},
      {"DecodeCSV", {TextList({"1,2"}), F32({1}, {7})}, {{"OUT_TYPE", TypesAttr({kTfFloat})}}, {}},
      {"DecodeCSV",
       {TextList({",1"}), F32({0}, {}), F32({0}, {})},
       {{"OUT_TYPE", TypesAttr({kTfFloat, kTfFloat})}},
       {}},
  });
}

TEST(TfText, AnEmptyConstantMayListAString) {
  const std::string tensor =
      IntField(1, kTfString) + BytesField(2, ShapeProto({0})) + BytesField(8, "");
  const std::string graph = GraphProto(
      {{"y", "Const", {}, {{"dtype", TypeAttr(kTfString)}, {"value", BytesField(8, tensor)}}}});
  EXPECT_TRUE(Gives(Model::FromBytes(graph + BytesField(4, IntField(1, 100)), {.outputs = {"y"}}),
                    {}, {TextList({})}));
}

}  // namespace
}  // namespace infer::test
