#include "import/keras/ops/text_vectorization.h"

#include <numeric>
#include <string_view>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/lookup.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "import/kit/strings.h"

namespace infer::keras {
namespace {

// One of `steps`, of which the first is the default, or empty for None.
std::string_view TextStep(const LayerCall& c, std::string_view option, std::string_view steps) {
  const Json& step = c.Option(option);
  if (!c.layer().config().has(option)) return WordsOf(steps).front();
  if (!step.is_null() && !(step.is_string() && IsOneOf(step.text(), steps))) {
    c.Refuse(Unsupported("a Python function as its '", option, "'. ", ExportAdvice()));
  }
  return step.text();
}

Expr StandardizedText(const LayerCall& c, Expr x) {
  const std::string_view step =
      TextStep(c, "standardize", "lower_and_strip_punctuation lower strip_punctuation");
  if (step.starts_with("lower")) x = MapStrings(op::text::ChangeCase(), {x});
  if (!step.ends_with("punctuation")) return x;
  return MapStrings(op::text::Replace{CompileRegex(c.builder(), "[[:punct:]]")}, {x});
}

// What is not UTF-8 gives replacement characters.
Ragged CharactersOfText(Expr x) {
  const auto [points, rows] = PartsOf(x, op::text::CodePoints());
  return {MapStrings(op::text::Encode(), {points}), rows};
}

// A number stands for all the widths up to it.
Ints NGramWidths(const LayerCall& c) {
  constexpr int64_t kWidest = 1 << 10;
  if (c.Option("ngrams").is_array()) return c.Integers("ngrams");
  const int64_t widest = c.Integer("ngrams", 1);
  if (widest < 1 || widest > kWidest) {
    c.Refuse(Invalid("ngrams cannot be ", widest));
    return {1};
  }
  Ints widths = Ints::Filled(static_cast<int>(widest), 0);
  std::iota(widths.begin(), widths.end(), 1);
  return widths;
}

// The tokens of the last axis, and the dimensions before it.
struct TokenRows {
  Expr Dense(Expr values, Expr width, Expr fill) const {
    return ReshapeDims(Ragged{values, tokens.rows}.Padded(width, fill), {outer, width});
  }

  Ragged tokens;
  Expr outer;
};

TokenRows SplitText(Expr x, std::string_view split) {
  if (split.empty()) {
    const Expr counts = Expand(DimOf(x, -1), CountOf(x, 0, -1));
    return {{ReshapeTo(x, {CountOf(x)}), Rows::OfCounts(counts)}, DimsOf(x, 0, -1)};
  }
  if (RankOf(x) > 1) x = Squeeze(x, {-1});
  const op::text::Tokens words = {op::text::Tokens::At::kWhiteSpace};
  return {split == "character" ? CharactersOfText(x) : PartsOf(x, words), ShapeOf(x)};
}

}  // namespace

Values TextVectorizationLayer(const LayerCall& c) {
  Builder& b = c.builder();
  Expr x = c.uncast_input().x;
  if (!IsString(x.type())) return {{c.Refuse(Invalid("it cannot read ", ToString(x.fact())))}};
  if (c.Flag("ragged")) return {{c.Refuse(Unsupported("a ragged result"))}};
  if (c.layer().config().has("output_mode") && c.Option("output_mode").is_null()) {
    return {{c.Refuse(Unsupported("the output_mode None"))}};
  }
  x = StandardizedText(c, x);
  const std::string_view split = TextStep(c, "split", "whitespace character");
  const bool grams = !c.Option("ngrams").is_null();
  const TokenLookup lookup(c);
  const bool fixed = lookup.gives_ids() && !c.Option("output_sequence_length").is_null();
  const int64_t length = fixed ? c.Integer("output_sequence_length", 0) : 0;
  if (length < 0) c.Refuse(Invalid("output_sequence_length cannot be ", length));
  if (!split.empty() && !lookup.gives_ids() &&
      (c.Text("output_mode") == "one_hot" || RankOf(x) > 2)) {
    c.Refuse(Unsupported("a ragged result, which one_hot or several texts in a row give"));
  }
  if (!b.ok()) return {{x}};

  Expr ids;
  if (split.empty() && !grams && !fixed) {
    ids = lookup.Ids(x);
  } else {
    TokenRows rows = SplitText(x, split);
    if (grams) rows.tokens = NGramsOf(rows.tokens, {NGramWidths(c)});
    const Expr width = fixed ? IntsConstant(b, {length}) : rows.tokens.rows.longest();
    ids = rows.Dense(lookup.Ids(rows.tokens.values), width,
                     IntConstant(b, lookup.gives_ids() ? 0 : -1));
  }
  return {lookup.gives_ids() ? Value{ids} : lookup.Encoded(ids)};
}

}  // namespace infer::keras
