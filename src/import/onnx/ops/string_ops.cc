// Ops that join, split, match and clean strings.

#include "import/onnx/ops/string_ops.h"

#include <string>

#include "base/elements.h"
#include "base/errors.h"
#include "base/strings.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"
#include "import/kit/name_list.h"
#include "import/kit/strings.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/checks.h"

namespace infer::onnx {
namespace {

// As ONNX Runtime writes them.
Expr RealsAsStrings(Expr x) {
  const auto word = [&](std::string_view text) { return StringConstant(x.builder(), text); };
  Expr strings = MapStrings(op::text::Format{"%.8g"}, {x});
  strings = Select(Equal(x, kInfinity), word("INF"), strings);
  strings = Select(Equal(x, -kInfinity), word("-INF"), strings);
  return Select(Equal(x, x), strings, word("NaN"));
}

Expr ImportStringSplit(Site& site) {
  using enum op::text::Tokens::At;
  const Expr x = site.In(0);
  const std::string delimiter(site.String("delimiter", ""));
  const bool at_spaces = delimiter.empty();
  const op::text::Tokens tokens = {.at = at_spaces ? kWhiteSpace : kSeparator,
                                   .separator = delimiter,
                                   .skip_empty = at_spaces,
                                   .none_in_empty = true,
                                   .most_cuts = site.Int("maxsplit", -1)};
  const Ragged parts = PartsOf(at_spaces ? MapStrings(op::text::Strip(), {x}) : x, tokens);
  const Expr width = parts.rows.longest();
  return site.SetAll(Exprs{
      ReshapeDims(parts.Padded(width, StringConstant(site.builder(), "")), {ShapeOf(x), width}),
      ReshapeKnowing(parts.rows.counts, ShapeOf(x))});
}

// As the C library does it in the node's locale, a character at a time.
Expr InCaseOfLocale(const Site& site, Expr x, bool upper) {
  const std::string_view locale = site.String("locale", "");
  if (IsOneOf(locale.substr(0, locale.find_first_of("_-.@")), "az crh ku tr tt"))
    return site.Fail(Unsupported("the locale '", locale,
                                 "' has its own rules of case, which are not supported"));
  return MapStrings(op::text::ChangeCase{upper, locale != "C" && locale != "POSIX", true}, {x});
}

// Where nothing is left, one empty string is.
Expr WithoutStopWords(const Site& site, Expr x, const Names& words, bool heeds_case) {
  const auto key = [&](Expr strings) {
    return heeds_case ? strings : InCaseOfLocale(site, strings, false);
  };
  const Expr row = ReshapeTo(x, {DimOf(x, -1)});
  const Expr stops = key(StringsConstant(site.builder(), words));
  const Expr stays = Less(PositionsIn(IndexOfKeys(stops), key(row)), 0);
  const Expr kept = Gather(row, Squeeze(FindNonZero(stays), {1}));
  const Expr count = Max(DimOf(kept, 0), 1);
  return ReshapeDims(PadAxis(kept, 0, 0, count - DimOf(kept, 0)), {DimsOf(x, 0, -1), count});
}

Expr ImportStringNormalizer(Site& site) {
  Expr x = site.In(0);
  site.Fail(op::CheckType(x.fact(), ElementType::kString, "the input"));
  if (x.fact().ranked && x.fact().rank() != 1)
    site.Fail(op::CheckShape(x.fact(), {1, kUnknownDim}, "an input that is no vector"));
  site.String("locale", "");
  const bool heeds_case = site.Flag("is_case_sensitive");
  if (const Names words = site.StringList("stopwords"); !words.empty())
    x = WithoutStopWords(site, x, words, heeds_case);
  const int change = site.Choice("case_change_action", {"NONE", "LOWER", "UPPER"});
  return change == 0 ? x : InCaseOfLocale(site, x, change == 2);
}

Expr ImportRegexFullMatch(Site& site) {
  return MapStrings(op::text::Matches{CompileRegex(site.builder(), site.String("pattern"))},
                    {site.In(0)});
}

constexpr OpEntry kStringOps[] = {
    {"RegexFullMatch", ImportRegexFullMatch},
    {"StringConcat",
     [](Site& site) { return MapStrings(op::text::Join(), {site.In(0), site.In(1)}); }},
    {"StringNormalizer", ImportStringNormalizer},
    {"StringSplit", ImportStringSplit},
};

}  // namespace

Expr StringsConstant(Builder& builder, const Names& texts) {
  const absl::Status charged = builder.budget().ChargeBytes(BlockBytes(texts));
  if (!charged.ok()) return Refuse(builder, charged);
  return {builder, builder.Constant(Tensor::Copy(texts, {texts.size()}))};
}

Expr CastAny(Expr x, ElementType to) {
  if (IsString(x.type()) == IsString(to)) return Cast(x, to);
  if (IsString(x.type()))
    return Cast(MapStrings(op::text::Parse{to == ElementType::kBool ? ElementType::kI64 : to}, {x}),
                to);
  if (IsFloat(x.type())) return RealsAsStrings(x);
  return AsDecimal(x.type() == ElementType::kBool ? Cast(x, ElementType::kU8) : x);
}

OpEntries StringOps() { return kStringOps; }

}  // namespace infer::onnx
