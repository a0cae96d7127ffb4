// Pictures, sound and raw bytes. The answers are TensorFlow's.

#include <gtest/gtest.h>

#include "tests/import/tensorflow/one_op.h"
#include "tests/import/tensorflow/op_answers.h"
#include "tests/support/tensors.h"

namespace infer::test {
namespace {

TEST(TfDecoding, InksAreMixedButCounted) {
  ExpectAnswers({
      {"DecodeJpeg",
       {FromHex("ffd8ffdb00430014141414141414141414141414141414141414141414141414141414141414"
                "141414141414141414141414141414141414141414141414141414141414141414ffc0001408"
                "0001000204011200021100031100041100ffc400270000010000000000000000000000000000"
                "0310000200000000000000000000000000000012ffda000e040100020003000400003f003223"
                "ba2ba8255664470cceaae8a01d1543b1ffd9")},
       {},
       {MakeTensor(ElementType::kU8, {1, 2, 3}, {52, 46, 66, 55, 37, 61})}},
      {"ExtractJpegShape",
       {FromHex("ffd8ffdb00430014141414141414141414141414141414141414141414141414141414141414"
                "141414141414141414141414141414141414141414141414141414141414141414ffc0001408"
                "0001000204011200021100031100041100ffc400270000010000000000000000000000000000"
                "0310000200000000000000000000000000000012ffda000e040100020003000400003f003223"
                "ba2ba8255664470cceaae8a01d1543b1ffd9")},
       {},
       {I32({3}, {1, 2, 4})}},
  });
}

TEST(TfDecoding, APartIsNotSmoothedAcrossItsEdges) {
  ExpectAnswers({
      {"DecodeAndCropJpeg",
       {FromHex("ffd8ffee000e41646f626500640000000001ffdb004300141414141414141414141414141414"
                "1414141414141414141414141414141414141414141414141414141414141414141414141414"
                "1414141414141414141414ffc00011080001001203012200021100031100ffc4002700000100"
                "000000000000000000000000000310000200000000000000000000000000000012ffda000c03"
                "010002000300003f0022a0002ceccecc11d5d901b23b3a20608095510005656706eeea159d99"
                "5d18ffd9"),
        I32({4}, {0, 14, 1, 2})},
       {},
       {MakeTensor(ElementType::kU8, {1, 2, 3}, {141, 113, 99, 141, 116, 85})}},
  });
}

TEST(TfDecoding, EnoughRowsOfAFileThatIsCutShortWillDo) {
  const Tensor file = FromHex(
      "ffd8ffee000e41646f626500640000000000ffdb004300141414141414141414141414141414"
      "1414141414141414141414141414141414141414141414141414141414141414141414141414"
      "1414141414141414141414ffc0000b0800a0000101011100ffc4002700000100000000000000"
      "000000000000000310000200000000000000000000000000000012ffda0008010100003f0033"
      "2aa20070accecccce09915d91c2a23a322835440015959c1bbba85676657460acaaaace01959"
      "9559");
  ExpectAnswers({
      {"DecodeJpeg",
       {file},
       {{"ratio", IntAttr(8)}, {"acceptable_fraction", RealAttr(0.25F)}},
       {MakeTensor(
           ElementType::kU8, {20, 1, 1},
           {143, 126, 138, 126, 138, 128, 111, 123, 113, 126, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})}},
      {"DecodeJpeg", {file}, {}, {}},
  });
}

TEST(TfDecoding, OnlyAPngFillsTheLowByteOfAWidePixel) {
  ExpectAnswers({
      {"DecodeImage",
       {FromHex("89504e470d0a1a0a0000000d4948445200000003000000010103000000212e86f70000000650"
                "4c5445972842b0602987b9669c0000000274524e53a8919745580b0000000a49444154789c63"
                "38060000c800c760f394af0000000049454e44ae426082")},
       {{"dtype", TypeAttr(/*uint16*/ 17)}},
       {MakeTensor(
           ElementType::kU16, {1, 3, 4},
           {45232, 24672, 10537, 37265, 45232, 24672, 10537, 37265, 38807, 10280, 16962, 43176})}},
      {"DecodeImage",
       {FromHex("424d3e0000000000000036000000280000000100000002000000010018000000000000000000"
                "00000000000000000000000000000000c48aa7488fad4d2d")},
       {{"dtype", TypeAttr(/*uint16*/ 17)}},
       {MakeTensor(ElementType::kU16, {2, 1, 3}, {19712, 44288, 36608, 42752, 35328, 50176})}},
  });
}

TEST(TfDecoding, SamplesAndBytesBecomeNumbers) {
  ExpectAnswers({
      {"DecodeWav",
       {FromHex("5249464644000000574156454a554e4b0400000000000000666d74201200000001000100401f"
                "0000803e00000200100000004c495354060000000000000000006461746104000000f8bd1045")},
       {{"desired_channels", IntAttr(2)}, {"desired_samples", IntAttr(3)}},
       {F32({3, 2}, {-0.5158691, -0.5158691, 0.5395508, 0.5395508, 0, 0}), I32({}, {8000})}},
      {"DecodeRaw",
       {TextList({"abcd"})},
       {{"out_type", TypeAttr(/*int16*/ 5)}, {"little_endian", BoolAttr(false)}},
       {MakeTensor(ElementType::kI16, {1, 2}, {24930, 25444})}},
      {"DecodePaddedRaw",
       {TextList({"a", "abc"}), I32({}, {2})},
       {{"out_type", TypeAttr(/*int16*/ 5)}},
       {MakeTensor(ElementType::kI16, {2, 1}, {97, 25185})}},
  });
}

}  // namespace
}  // namespace infer::test
