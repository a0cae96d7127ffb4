#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "tests/support/onnx_text.h"
#include "tests/support/status.h"
#include "tests/support/temp_folder.h"

namespace infer::test {
namespace {

using namespace std::string_view_literals;

TEST(OnnxRefusal, NamesTheCauseOfABadGraph) {
  constexpr const char* kInvalid = "INVALID_ARGUMENT";
  constexpr const char* kLacking = "UNIMPLEMENTED";
  constexpr const char* kCases[][3] = {
      {"y = Neg x", kInvalid, "no outputs"},
      {"y = Neg z; out y", kInvalid, "no tensor 'z'"},
      {"y = Neg a; a = Neg y; out y", kInvalid, "cycle"},
      {"y = Neg x; y = Abs x; out y", kInvalid, "'y' is computed twice"},
      {"y = Add x; out y", kInvalid, "Add 'y': input 1 is missing"},
      {"y,z = Neg x; out z", kInvalid, "no output 1"},
      {"const w f32[4,2] 1; y = MatMul x w; out y", kInvalid, "MatMul 'y'"},
      {"const w i64[3] 1; y = Add x w; out y", kInvalid, "i64"},
      {"const w f32[1000000000]; out w", kInvalid, "takes 4000000000 bytes, but has 0"},
      {"opset 23; const h f32[1,1,1,3] 1; const c f32[1,1,1] 1; y = RotaryEmbedding h c c; out y",
       kInvalid, "RotaryEmbedding 'y'"},
      {"y = Softmax x axis=2; out y", kInvalid, "axis"},
      {"y = Elu x alpha=1; out y", kInvalid, "the attribute 'alpha' must be a float"},
      {"y = Gelu x approximate=fast; out y", kInvalid, "'fast', not one of none, tanh"},
      {"y = Neg x; out y i32[2,3]", kInvalid, "declared as i32 but computed as f32"},
      {"opset 6; y = Neg x; out y", kLacking, "opset 6"},
      {"opset 99; y = Neg x; out y", kLacking, "opset 99"},
      {"y = Cast x to=14; out y", kLacking, "complex64"},
      {"y = Cast x to=17; out y", kLacking, "float8e4m3fn"},
      {"const s f32[] 1; y = SequenceConstruct x s; out y", kLacking, "'y' must have one rank"},
      {R"(function my.F { in a; in c; x = Neg a; b = If c then_branch=@g else_branch=@g; out b };
          in c bool[]; y = my.F x c g={ t = Abs x; out t }; out y)",
       kLacking, "passed to a function"},
      {"function my.F { in a; b = my.F a; out b }; y = my.F x; out y", "RESOURCE_EXHAUSTED",
       "max_nesting"},
  };
  for (const auto& [graph, code, cause] : kCases) {
    EXPECT_ERROR(OnnxText(std::string("in x f32[2,3];") + graph).Start(), code, cause) << graph;
  }
}

TEST(OnnxRefusal, ListsEveryUnsupportedOpAtOnce) {
  const OnnxText text(R"(function my.F { in a; b = InFunction a; out b };
    in x f32[1]; in c bool[]; a = First x; b = First a; d = com.microsoft.BeamSearch b; e = my.F d;
    y = If c then_branch={ t = InBranch e; out t } else_branch={ u = Neg e; out u }; out y)");
  EXPECT_ERROR(text.Start(), "UNIMPLEMENTED", "First (node 'a' and 1 more)",
               "com.microsoft.BeamSearch (node 'd')", "InFunction", "InBranch");
}

TEST(OnnxRefusal, AnUnsupportedOpInOneBranchIsFoundAtLoad) {
  const OnnxText text(R"(in x f32[1]; in c bool[];
    y = If c then_branch={ t = Nope x; out t } else_branch={ u = Neg x; out u }; out y)");
  EXPECT_ERROR(Model::FromBytes(text.bytes), "UNIMPLEMENTED", "Nope");
}

TEST(OnnxRefusal, SaysWhatAForeignFileIs) {
  constexpr std::string_view kCases[][2] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"},
      {"\n<!DOCTYPE html><html>", "HTML page"},
      {"Entry not found", "plain text"},
      {"\x80\2}q", "pickle"},
      {"\x10\0\0\0\0\0\0\0{\"a\":"sv, "safetensors"},
      {"\x93NUMPY\1", "NumPy array"},
      {"\xfe\1\2", "3 bytes begin with fe 01 02"},
  };
  const TempFolder folder;
  for (const auto& [content, cause] : kCases) {
    EXPECT_ERROR(Model::Load(folder.Write("model.onnx", content)), "INVALID_ARGUMENT",
                 folder / "model.onnx", cause, "Expected", "ONNX");
  }
  EXPECT_ERROR(Model::Load(folder / "absent.onnx"), "NOT_FOUND", "absent.onnx");
}

TEST(OnnxRefusal, AFileCutAnywhereIsInvalid) {
  const std::string whole = OnnxText("in x f32[n]; const w f32[9] 1; y = Add x w; out y").bytes;
  const TempFolder folder;
  for (size_t size = 2; size < whole.size(); ++size) {
    const std::string_view cut(whole.data(), size);
    EXPECT_ERROR(Model::FromBytes(cut), "INVALID_ARGUMENT", "cut short") << size;
    EXPECT_ERROR(Model::Load(folder.Write("cut", cut)), "INVALID_ARGUMENT", "cut short") << size;
  }
}

TEST(OnnxRefusal, AFolderMustHoldOneModel) {
  const TempFolder folder;
  const std::string model = OnnxText("in x f32[1]; out x").bytes;
  folder.Write("notes.txt", "none");
  EXPECT_ERROR(Model::Load(folder.path()), "holds no model, only notes.txt");
  folder.Write("a.onnx", model);
  EXPECT_OK(Model::Load(folder.path()));
  folder.Write("b.onnx", model);
  EXPECT_ERROR(Model::Load(folder.path()), "several models", "a.onnx, b.onnx");
}

}  // namespace
}  // namespace infer::test
