#include "tests/runtime/sample_decoders.h"

#include <random>
#include <string_view>

#include "absl/strings/str_replace.h"
#include "base/errors.h"

namespace infer::test {
namespace {

// # is the layer's number, and @ the next one's.
constexpr std::string_view kStart =
    R"(in input_ids i64[batch,tokens]; in attention_mask i64[batch,all];
  const zero i64[1] 0; const one i64[1] 1; const two i64[1] 2; const step i64[] 1; const last i64[1] -1;
  const origin i64[] 0; const by_head i64[4] 0 0 -1 16; const joined i64[3] 0 0 64;
  ids = Shape input_ids; count = Gather ids step; masked = Shape attention_mask; total = Gather masked step;
  held = Sub total count; from = Unsqueeze held zero; to = Unsqueeze total zero;
  places = Slice positions from to; words = Gather table input_ids; x0 = Add words places;)";

constexpr std::string_view kMask = R"(const none f32[] 0; const hidden f32[] -3.4e38;
  keys = Range origin total step; queries = Range held total step; column = Unsqueeze queries one;
  gap = Sub column keys; before = GreaterOrEqual gap origin; near = Less gap window; seen = And before near;
  mask = Where seen none hidden;)";

constexpr std::string_view kProject =
    R"(q# = MatMul x# wq#; k# = MatMul x# wk#; v# = MatMul x# wv#;)";

constexpr std::string_view kCachePorts = R"(
  in past_key_values.#.key $T[batch,2,past,16]; in past_key_values.#.value $T[batch,2,past,16];
  out present.#.key; out present.#.value;)";

constexpr std::string_view kHeads = R"(qs# = Reshape q# by_head; qh# = Transpose qs# perm=[0,2,1,3];
  ks# = Reshape k# by_head; kh# = Transpose ks# perm=[0,2,1,3];
  vs# = Reshape v# by_head; vh# = Transpose vs# perm=[0,2,1,3];)";

constexpr std::string_view kConcatText = R"(kn# = Cast kh# to=$N; vn# = Cast vh# to=$N;
  present.#.key = Concat past_key_values.#.key kn# axis=2; ka# = Cast present.#.key to=1;
  present.#.value = Concat past_key_values.#.value vn# axis=2; va# = Cast present.#.value to=1;)";

constexpr std::string_view kScores =
    R"(const twice# i64[5] 1 1 2 1 1; const all_heads# i64[4] 0 4 -1 16;
  ku# = Unsqueeze ka# two; ke# = Expand ku# twice#; kr# = Reshape ke# all_heads#;
  vu# = Unsqueeze va# two; ve# = Expand vu# twice#; vr# = Reshape ve# all_heads#;
  kt# = Transpose kr# perm=[0,1,3,2]; p# = MatMul qh# kt#; const scale# f32[] 0.25; s# = Mul p# scale#;)";

constexpr std::string_view kWeigh = R"(w# = Softmax m#; o# = MatMul w# vr#;
  ot# = Transpose o# perm=[0,2,1,3]; a# = Reshape ot# joined;)";

constexpr std::string_view kOneOpText =
    R"(sum# = ReduceSum attention_mask one keepdims=0; less# = Sub sum# one;
  lengths# = Cast less# to=6; total# = Cast total to=6;
  a#,present.#.key,present.#.value = com.microsoft.GroupQueryAttention q# k# v# past_key_values.#.key
  past_key_values.#.value lengths# total# num_heads=4 kv_num_heads=2)";

}  // namespace

std::string SampleDecoder::Text() const {
  std::minstd_rand engine(1);
  const auto weights = [&](std::string_view name, int64_t rows, int64_t columns) {
    std::string text = Cat("const ", name, " f32[", rows, ",", columns, "]");
    for (int64_t i = 0; i < rows * columns; ++i)
      text += Cat(" ", static_cast<double>(static_cast<int>(engine() % 33) - 16) / 64);
    return text + ";";
  };
  std::string text = weights("table", kVocabulary, 64);
  text += weights("positions", kPositions, 64);
  text += Cat("const window i64[] ", window, "; const cap f32[] ", cap, ";", kStart, kMask);
  for (int layer = 0; layer < 2; ++layer) {
    std::string part;
    for (const std::string_view name : {"wq#", "wo#"}) part += weights(name, 64, 64);
    for (const std::string_view name : {"wk#", "wv#"}) part += weights(name, 64, 32);
    part += Cat(kProject, spelling == Spelling::kNoCache ? "" : kCachePorts);
    if (spelling == Spelling::kOneOp) {
      part += Cat(kOneOpText, " local_window_size=", window, " softcap=", static_cast<int>(cap),
                  ".0", " sliding_window_cache=", evicts ? 1 : 0, ";");
    } else {
      part += Cat(
          kHeads,
          spelling == Spelling::kConcat ? kConcatText : "ka# = Identity kh#; va# = Identity vh#;",
          kScores,
          cap > 0 ? "d# = Div s# cap; t# = Tanh d#; c# = Mul t# cap;" : "c# = Identity s#;",
          has_mask ? "m# = Add c# mask;" : "m# = Identity c#;", kWeigh);
    }
    part += "y# = MatMul a# wo#; x@ = Add x# y#;";
    text += absl::StrReplaceAll(part, {{"#", Cat(layer)},
                                       {"@", Cat(layer + 1)},
                                       {"$T", f16_cache ? "f16" : "f32"},
                                       {"$N", f16_cache ? "10" : "1"}});
  }
  return "out logits;" + text + "logits_of = Transpose table; logits = MatMul x2 logits_of";
}

}  // namespace infer::test
