// Strings in ONNX files, with answers from the specification or from ONNX Runtime.

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/onnx_text.h"
#include "tests/support/status.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

void ExpectStringAnswers(const std::vector<std::string_view>& models) {
  for (const std::string_view model : models) {
    SCOPED_TRACE(model);
    const OnnxText text(model);
    ASSERT_OK_AND_ASSIGN(Session session, text.Start());
    EXPECT_OK(text.Check(session));
  }
}

TEST(OnnxStrings, AreMovedComparedAndChosen) {
  ExpectStringAnswers({
      R"(in x string[3] a b ""; const k string[1] b; e = Equal x k; d = Constant value_string=none;
         y = Where e d x; out y string[3] a none "")",
      R"(in x string[1] a; c = Constant value_strings=["b,c]; j = Concat x c axis=0;
         const p i64[2] 1 0; y = Pad j p; n = NonZero y;
         out y string[4] "" a b c; out n i64[1,3] 1 2 3)",
      R"(in x string[2,2] a b c d; y = Trilu x; out y string[2,2] a b "" d)",
      R"(in x string[5] b é ab b ""; y,i,v,c = Unique x;
         out y string[4] "" ab b é; out i i64[4] 4 2 0 1; out v i64[5] 2 3 1 2 0;
         out c i64[4] 1 1 2 1)",
      R"(in x string[2] a b; in z string[1] c; in i i64[] 1; s = SequenceConstruct x z;
         y = SequenceAt s i; out y string[1] c)",
      R"(in x string[1] a; in n i64[] 3;
         y,all = Loop n _ x body={ in i i64[]; in go bool[]; in s string[1]; t = StringConcat s x;
           u = Identity s; out go; out t; out u };
         out y string[1] aaaa; out all string[3,1] a aa aaa)",
  });
}

TEST(OnnxStrings, AreCastToAndFromNumbers) {
  ExpectStringAnswers({
      "in x f32[6] 1 0.1 1e10 nan inf -inf; y = Cast x to=8; out y string[6] 1 0.1 1e+10 NaN INF "
      "-INF",
      "in x bool[2] 1 0; y = Cast x to=8; out y string[2] 1 0",
      "in x string[4] 1e-2 +INF -inf NaN; y = Cast x to=1; out y f32[4] 0.01 inf -inf nan",
      "in x string[1] 9007199254740993; y = Cast x to=7; out y i64[1] 9007199254740993",
  });
  const OnnxText text("in x string[1] 12x; y = Cast x to=7; out y i64[1] 12");
  ASSERT_OK_AND_ASSIGN(Session session, text.Start());
  EXPECT_ERROR(text.Check(session), "INVALID_ARGUMENT", "'12x'");
}

TEST(OnnxStrings, AreSplitAndNormalized) {
  ExpectStringAnswers({
      R"(in x string[3] ~a~~b~c~ d ""; y,n = StringSplit x maxsplit=1;
         out y string[3,2] a b~c d "" "" ""; out n i64[3] 2 1 0)",
      R"(in x string[1,3] The "" Straße; y = StringNormalizer x stopwords=[THE]
           case_change_action=UPPER; out y string[1,2] "" STRAßE)",
      R"(in x string[1] É; y = StringNormalizer x stopwords=["é]; out y string[1] "")",
      R"(in x string[1] ÉA; y = StringNormalizer x case_change_action=LOWER locale=C;
         out y string[1] Éa)",
      R"(in x string[2] abc~a x; y = com.microsoft.Tokenizer x mark=0 mincharnum=1 pad_value="#
           tokenexp=a|ab; out y string[2,2] ab a # #)",
  });
}

TEST(OnnxStrings, NGramsAreCountedWithSkipsAndWeighted) {
  ExpectStringAnswers({R"(in x string[2,4] a b a b z a z b;
      y = TfIdfVectorizer x mode=TFIDF min_gram_length=1 max_gram_length=2 max_skip_count=1000000000
        pool_strings=["a,a,b,b,a] ngram_counts=[0,1] ngram_indexes=[2,0,1] weights=[1.0,10,100];
      out y f32[2,3] 30 100 2 10 0 1)"});
}

TEST(OnnxStrings, AreCategoriesAndLabels) {
  ExpectStringAnswers({
      R"(in x string[2] B C; y = ai.onnx.ml.LabelEncoder x classes_strings=[A,B];
         z = ai.onnx.ml.LabelEncoder y classes_strings=[A,B];
         out y i64[2] 1 -1; out z string[2] B _Unused)",
      R"(in x f32[2] nan 2; y = ai.onnx.ml.LabelEncoder x keys_floats=[1.0,nan] values_strings=[A,B]
           default_string=C; out y string[2] B C)",
      R"(in x string[2] B C; y = ai.onnx.ml.OneHotEncoder x cats_strings=[A,B];
         out y f32[2,2] 0 1 0 0)",
      R"(in x f32[2,1] 1 -1; y,s = ai.onnx.ml.LinearClassifier x coefficients=[-1.0,1.0]
           intercepts=[0.0,0.0] classlabels_strings=[No,Yes]; out y string[2] Yes No)",
  });
}

TEST(OnnxStrings, WhatIsWrongOrLackingIsRefusedAtLoad) {
  constexpr const char* kInvalid = "INVALID_ARGUMENT";
  constexpr const char* kLacking = "UNIMPLEMENTED";
  const std::string grams =
      "y = TfIdfVectorizer x mode=TF min_gram_length=1 max_gram_length=2 max_skip_count=0 ";
  const std::string cases[][3] = {
      {"const y string[1000000000]", kInvalid, "has 0 strings"},
      {"external y string[1] location=a", kInvalid, "raw or external"},
      {"y = IsNaN x", kInvalid, "not strings"},
      {"y = RegexFullMatch x pattern=a(", kInvalid, "no regular expression"},
      {"y = StringNormalizer x case_change_action=LOWER locale=tr_TR", kLacking, "tr_TR"},
      {"const i i64[2] 0; y = ScatterElements x i x reduction=add", kLacking, "reduction"},
      {"y = com.microsoft.Tokenizer x mark=0 mincharnum=1 pad_value=P separators=[A*]", kLacking,
       "'A*'"},
      {"y = ai.onnx.ml.CategoryMapper x cats_strings=[A,B] cats_int64s=[1]", kInvalid,
       "the values"},
      {"y = ai.onnx.ml.OneHotEncoder x cats_int64s=[1]", kInvalid, "categories"},
      {grams + "pool_strings=[A,B] ngram_counts=[0,3] ngram_indexes=[0,1]", kInvalid,
       "ngram_counts"},
      {grams + "pool_strings=[A,B] ngram_counts=[0,1] ngram_indexes=[0,1]", kInvalid, "not whole"},
      {grams + "pool_strings=[A,B] ngram_counts=[0] ngram_indexes=[0]", kInvalid, "ngram_indexes"},
      {grams + "pool_strings=[A,A] ngram_counts=[0] ngram_indexes=[0,1]", kInvalid, "twice"},
  };
  for (const auto& [graph, code, cause] : cases)
    EXPECT_ERROR(OnnxText("in x string[2];" + graph + "; out y").Start(), code, cause) << graph;
}

TEST(OnnxStrings, TheGraphBuilderTakesThem) {
  GraphBuilder g;
  const GraphBuilder::Value x = g.Input("x", {2}, ElementType::kString);
  g.Output("y",
           g.Op("StringConcat", {x, g.Op("Constant", {}, {{"value", StringTensor({1}, {"!"})}})}));
  ASSERT_OK_AND_ASSIGN(const Model model, g.Build());
  ASSERT_OK_AND_ASSIGN(Session session, Session::Create(model));
  EXPECT_OK(OnnxText("in x string[2] a b; out y string[2] a! b!").Check(session));

  GraphBuilder mixed;
  mixed.Equal(mixed.Input("x", {2}, ElementType::kString), 0);
  EXPECT_ERROR(mixed.status(), "INVALID_ARGUMENT", "cannot stand for a string");
}

TEST(OnnxImageDecoder, ReadsThePaletteOfABmp) {
  // Two pixels, which are the second and the first of two colours.
  std::vector<uint8_t> file(54);
  file[0] = 'B';
  file[1] = 'M';
  file[10] = 62;
  file[14] = 40;
  file[18] = 2;
  file[22] = file[26] = 1;
  file[28] = 8;
  file.insert(file.end(), {1, 2, 3, 0, 4, 5, 6, 0, 1, 0, 0, 0});
  OnnxText text("in x u8[n]; y = ImageDecoder x; out y u8[1,2,3] 6 5 4 3 2 1");
  ASSERT_OK_AND_ASSIGN(Session session, text.Start());
  text.inputs = {*Tensor::Copy(file, {file.size()})};
  EXPECT_OK(text.Check(session));
  file[62] = 2;
  text.inputs = {*Tensor::Copy(file, {file.size()})};
  EXPECT_ERROR(text.Check(session), "INVALID_ARGUMENT", "palette");
}

}  // namespace
}  // namespace infer::test
