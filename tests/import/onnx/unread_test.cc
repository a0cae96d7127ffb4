// What a node holds and its translation did not read refuses the load.

#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_replace.h"
#include "tests/support/onnx_text.h"
#include "tests/support/status.h"

namespace infer::test {
namespace {

std::string ModelOf(const std::string& nodes) {
  return OnnxText("in x f32[1,1,3]; const k f32[] 1; const a i64[1] 0; const w f32[1,1,1] 1;" +
                  nodes + "; out y")
      .bytes;
}

TEST(OnnxUnread, AnAttributeOrOperandIsRefusedByName) {
  constexpr const char* kCases[][2] = {
      {"y = Relu x leak=0.1", "attribute 'leak'"},
      {"y = Neg x k", "operand 1"},
      {"y = Constant value_int=1 value_float=2.0", "attribute 'value_float'"},
      // Those of another opset.
      {"y = Clip x min=0.0", "attribute 'min'"},
      {"opset 10; y = Clip x k", "operand 1"},
      {"y = Squeeze x axes=[0]", "attribute 'axes'"},
      {"opset 11; y = Squeeze x a", "operand 1"},
      {"y = ReduceSum x a axes=[1]", "operand 1"},
      {"y = Add x x axis=1 broadcast=1", "attribute 'axis'"},
      // Those of a similar op.
      {"y = Conv x w ceil_mode=1", "attribute 'ceil_mode'"},
      {"y = RMSNormalization x k k", "operand 2"},
      {"y = RandomUniform x shape=[2]", "operand 0"},
      {"const q u8[1] 1; y = com.microsoft.QLinearSigmoid q k _ k _ alpha=2.0",
       "attribute 'alpha'"},
      {"const q u8[1] 1; y = com.microsoft.QLinearSigmoid q k _ k _ k", "operand 5"},
      // In functions and subgraphs.
      {"function my.F { in p; q = Neg p; out q }; y = my.F x by=2", "attribute 'by'"},
      {"function my.F { in p; q = Neg p n=@by; out q }; y = my.F x by=2", "attribute 'n'"},
      {R"(in c bool[];
          y = If c then_branch={ t = Neg x n=1; out t } else_branch={ e = Abs x; out e })",
       "attribute 'n'"},
      {"external y f32[1] location=w.bin compression=zip", "key 'compression'"},
  };
  for (const auto& [nodes, part] : kCases) {
    EXPECT_ERROR(Model::FromBytes(ModelOf(nodes)), "UNIMPLEMENTED", part) << nodes;
  }
}

TEST(OnnxUnread, AMalformedNodeIsInvalid) {
  constexpr const char* kCases[][2] = {
      {"y = Elu x alpha=1.0 alpha=2.0", "'alpha' is given twice"},
      {"y = Softmax x axis=last", "'axis' must be an integer"},
      {"y = Transpose x perm=0", "'perm' must be a list of integers"},
      {"const m f32[1,1,3] 1; y = RNN x m w activations=[ThresholdedRelu]", "needs its alpha"},
      {"y = BitShift a a", "'direction'"},
      {"_,_,y = MaxPool x kernel_shape=[1]", "no output 2"},
      {"y = Scan x num_scan_inputs=1 scan_input_axes=[0,1] body={ in r; out r }",
       "2 entries, not 1"},
  };
  for (const auto& [nodes, cause] : kCases) {
    EXPECT_ERROR(Model::FromBytes(ModelOf(nodes)), "INVALID_ARGUMENT", cause) << nodes;
  }
}

TEST(OnnxUnread, AValueInTheFieldOfAnotherTypeIsNotReadAsZero) {
  // The attribute's type field, from INT to FLOAT.
  const std::string bytes =
      absl::StrReplaceAll(ModelOf("y = Elu x alpha=3"), {{"\xa0\1\2", "\xa0\1\1"}});
  EXPECT_ERROR(Model::FromBytes(bytes), "INVALID_ARGUMENT", "'alpha' must be a float");
}

TEST(OnnxUnread, WhatCannotMatterLoads) {
  for (const char* nodes : {
           "y = Relu x __note=1 consumed_inputs=[0]",
           "opset 9; y = Dropout x ratio=0.5 is_test=1",
           "y = Cast x to=10 saturate=0",
           "y = Neg x _ _",
           "y = MaxPool x kernel_shape=[1] auto_pad=SAME_UPPER pads=[0,0] storage_order=0",
           "y = Gemm m m k beta=0.0; const m f32[1,1] 1",
           "y = ReduceSum x keepdims=0 noop_with_empty_axes=1",
           "function my.F { in p; q = Neg p n=@absent; out q }; y = my.F x",
       }) {
    EXPECT_OK(Model::FromBytes(ModelOf(nodes))) << nodes;
  }
}

}  // namespace
}  // namespace infer::test
