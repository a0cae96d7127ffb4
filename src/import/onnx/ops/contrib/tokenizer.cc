// The Tokenizer of com.microsoft, which skl2onnx writes for its vectorisers.

#include <optional>
#include <string_view>
#include <utility>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/kit/strings.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"

namespace infer::onnx {
namespace {

op::Regex LongestMatchOf(const Site& site, std::string_view pattern) {
  return CompileRegex(site.builder(), pattern, /*longest=*/true);
}

// ONNX Runtime drops the character after each empty match, which no model can mean.
op::Regex SeparatorOf(const Site& site, std::string_view pattern) {
  op::Regex regex = LongestMatchOf(site, pattern);
  for (const std::string_view probe : {"", "a"}) {
    if (site.ok() && regex.Find(probe, 0) == std::string_view())
      site.Fail(Unsupported("the separator '", pattern,
                            "' can match nothing at all, which is not supported"));
  }
  return regex;
}

Ragged TokensOf(const Site& site, Expr x) {
  const int64_t shortest = site.Positive("mincharnum");
  const Names separators = site.StringList("separators");
  const std::string_view pattern = site.String("tokenexp", "");
  if (separators.empty() && pattern.empty())
    site.Fail(Invalid("it needs either 'separators' or 'tokenexp'"));
  if (separators.empty() || separators == Names{""}) {
    const bool by_character = !separators.empty() || pattern == ".";
    return PartsOf(x, op::text::RegexTokens{LongestMatchOf(site, by_character ? "(?s)." : pattern),
                                            false, shortest});
  }
  // Each separator cuts the tokens that those before it left.
  const auto cut = [&](Expr strings, std::string_view separator) {
    return PartsOf(strings, op::text::RegexTokens{SeparatorOf(site, separator), true, shortest});
  };
  Ragged tokens = cut(x, separators[0]);
  for (size_t i = 1; site.ok() && i < separators.size(); ++i) {
    const Ragged finer = cut(tokens.values, separators[i]);
    tokens = {finer.values, Rows::OfStarts(Gather(finer.rows.starts, tokens.rows.starts))};
  }
  return tokens;
}

Expr ImportTokenizer(Site& site) {
  Builder& b = site.builder();
  const Expr x = site.In(0);
  const Ragged tokens = TokensOf(site, x);
  const Expr pad = StringConstant(b, site.String("pad_value"));
  Expr width = tokens.rows.longest();
  if (site.Int("mark") == 0) return ReshapeDims(tokens.Padded(width, pad), {ShapeOf(x), width});

  // Where no string has a token, there are no marks either.
  width = Where(Less(0, width), width + 2, 0);
  const Expr places = Iota(width) - 1;
  Expr rows = Gather(tokens.Padded(width, pad), places, 1);
  rows = Select(Equal(places, Unsqueeze(tokens.rows.counts, {1})), StringConstant(b, "\x03"), rows);
  return ReshapeDims(Select(Less(places, 0), StringConstant(b, "\x02"), rows), {ShapeOf(x), width});
}

constexpr OpEntry kContribTokenizerOps[] = {{"Tokenizer", ImportTokenizer}};

}  // namespace

OpEntries ContribTokenizerOps() { return kContribTokenizerOps; }

}  // namespace infer::onnx
