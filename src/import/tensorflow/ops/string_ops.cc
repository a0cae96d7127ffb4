// Joining, splitting, changing and hashing strings, and numbers to and from them.

#include <string>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/strings.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"

namespace infer::tf {
namespace {

namespace text = op::text;

bool CountsCharacters(const NodeCall& c) {
  return c.Choice("unit", "BYTE UTF8_CHAR") == "UTF8_CHAR";
}

Expr Justified(Expr x, int64_t width, bool to_the_left) {
  Builder& b = x.builder();
  const Expr missing = Max(IntConstant(b, width) - MapStrings(text::Length(), {x}), 0);
  const Expr spaces = MapStrings(
      text::Substring(), {StringConstant(b, std::string(width, ' ')), IntConstant(b, 0), missing});
  return MapStrings(text::Join(), to_the_left ? Exprs{x, spaces} : Exprs{spaces, x});
}

Expr ImportAsString(const NodeCall& c) {
  constexpr int64_t kLongest = 1 << 12;
  const Expr x = c[0];
  const int64_t width = c.Int("width", -1);
  const int64_t precision = c.Int("precision", -1);
  const std::string_view fill = c.Text("fill", "");
  const bool scientific = c.Flag("scientific");
  const bool shortest = c.Flag("shortest");
  if (fill.size() > 1 || fill.find_first_not_of(" +-0#") != std::string_view::npos ||
      std::max(width, precision) > kLongest)
    return c.Fail(Invalid("it cannot write a width of ", width, " and a precision of ", precision,
                          " with the fill '", fill, "'"));
  if (IsString(x.type())) return width > 0 ? Justified(x, width, fill == "-") : x;
  if (x.type() == ElementType::kBool)
    return Select(x, StringConstant(c.builder(), "true"), StringConstant(c.builder(), "false"));
  const char* conversion = IsUnsigned(x.type())  ? "u"
                           : IsInteger(x.type()) ? "d"
                           : shortest            ? "g"
                           : scientific          ? "e"
                                                 : "f";
  return MapStrings(text::Format{Cat("%", fill, width > 0 ? Cat(width) : "",
                                     precision >= 0 ? Cat(".", precision) : "", conversion)},
                    {x});
}

Expr ImportChangeCase(const NodeCall& c) {
  const bool utf8 = !c.Text("encoding", "").empty() && c.Choice("encoding", "utf-8") == "utf-8";
  return MapStrings(text::ChangeCase{c.op() == "StringUpper", utf8}, {c[0]});
}

Expr ImportRegex(const NodeCall& c) {
  const auto given = [&](int input, std::string_view name) {
    return c.op().starts_with("Static") ? std::string(c.Text(name)) : c.ConstantString(input, name);
  };
  const op::Regex regex = CompileRegex(c.builder(), given(1, "pattern"));
  if (c.OpHas("Match")) return MapStrings(text::Matches{regex}, {c[0]});
  return MapStrings(text::Replace{regex, given(2, "rewrite"), c.Flag("replace_global", true)},
                    {c[0]});
}

Expr ImportHash(const NodeCall& c) {
  text::Hash hash;
  if (c.op() == "StringToHashBucket") hash = {text::Hash::Kind::kMurmur, {0xdecafcaffe}};
  if (c.OpHas("Strong")) {
    const Ints key = c.IntList("key");
    if (key.size() != 2) return c.Fail(Invalid("the key must be two integers"));
    hash = {text::Hash::Kind::kSip, {static_cast<uint64_t>(key[0]), static_cast<uint64_t>(key[1])}};
  }
  return HashToBuckets(c[0], hash, c.Int("num_buckets"));
}

// The axis that is listed first changes fastest.
Expr ImportReduceJoin(const NodeCall& c) {
  const int rank = RankOf(c[0]);
  Ints axes = ConstantInts(c[1], "the axes");
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  Ints perm;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) perm.push_back(axis);
  }
  const int kept = perm.rank();
  perm.insert(perm.end(), axes.rbegin(), axes.rend());
  const Expr x = Transpose(c[0], perm);
  const Expr starts = Iota(CountOf(x, 0, kept) + 1) * CountOf(x, kept);
  const Expr joined =
      JoinRows({ReshapeTo(x, {CountOf(x)}), Rows::OfStarts(starts)}, c.Text("separator", ""));
  const Expr result = ReshapeKnowing(joined, DimsOf(x, 0, kept));
  return c.Flag("keep_dims") ? Unsqueeze(result, axes) : result;
}

// No separator follows the empty strings that a segment starts with.
Expr ImportSegmentJoin(const NodeCall& c) {
  const Expr rest = DimsOf(c[0], RankOf(c[1]));
  const Expr width = CountOf(c[0], RankOf(c[1]));
  const Expr count = AsSize(c[2]) * width;
  const Expr all = ReshapeTo(c[0], {CountOf(c[0])});
  const Expr owners = IndexVector(Unsqueeze(IndexVector(c[1]) * width, {1}) + Iota(width));
  const Expr places = Iota(DimOf(all, 0));
  const Expr firsts =
      ScatterRows(op::ScatterMode::kMin, Expand(DimOf(all, 0), count), owners,
                  Select(Less(0, MapStrings(text::Length(), {all})), places, DimOf(all, 0)));
  const Expr kept = TruePlaces(LessOrEqual(Gather(firsts, owners), places));
  const Expr cells = Gather(owners, kept);
  const Ragged sorted = {Gather(all, Gather(kept, SortOrder(cells))), Rows::OfIds(cells, count)};
  return ReshapeDims(JoinRows(sorted, c.Text("separator", "")), {AsSize(c[2]), rest});
}

// Of characters, a negative length takes none, though of bytes it takes all.
Expr ImportSubstr(const NodeCall& c) {
  const bool utf8 = CountsCharacters(c);
  return MapStrings(text::Substring{utf8}, {c[0], AsI64(c[1]), AsI64(utf8 ? Max(c[2], 0) : c[2])});
}

Exprs ImportSplit(const NodeCall& c) {
  using enum text::Tokens::At;
  const std::string separator = c.ConstantString(1, "the separator");
  const text::Tokens tokens =
      c.op() == "StringSplit"
          ? text::Tokens{separator.empty() ? kEveryByte : kAnyOfItsBytes, separator,
                         c.Flag("skip_empty", true), true}
          : text::Tokens{separator.empty() && c.Int("maxsplit", -1) != 0 ? kWhiteSpace
                         : separator.empty()                             ? kAnyOfItsBytes
                                                                         : kSeparator,
                         separator, false, false, c.Int("maxsplit", -1)};
  const Ragged parts = PartsOf(c[0], tokens);
  return {parts.Coordinates(), parts.values, parts.DenseShape()};
}

Exprs ImportNGrams(const NodeCall& c) {
  const NGramOptions options = {c.IntList("ngram_widths"),
                                std::string(c.Text("separator")),
                                std::string(c.Text("left_pad")),
                                std::string(c.Text("right_pad")),
                                c.Int("pad_width"),
                                c.Flag("preserve_short_sequences")};
  const Ragged grams = NGramsOf({c[0], Rows::OfStarts(c[1])}, options);
  return {grams.values, Cast(grams.rows.starts, c[1].type())};
}

text::CodePoints::Errors ErrorsOf(const NodeCall& c) {
  using enum text::CodePoints::Errors;
  const std::string_view errors = c.Choice("errors", "replace strict ignore");
  return errors == "strict" ? kFail : errors == "ignore" ? kDrop : kReplace;
}

int32_t ReplacementOf(const NodeCall& c) {
  return static_cast<int32_t>(c.Int("replacement_char", 0xfffd));
}

Ragged CodePointsOf(const NodeCall& c, bool offsets = false) {
  c.Choice("input_encoding", "UTF-8 utf-8 UTF8 utf8");
  return PartsOf(c[0], text::CodePoints{ErrorsOf(c), ReplacementOf(c),
                                        c.Flag("replace_control_characters"), offsets});
}

Exprs ImportUnicodeDecode(const NodeCall& c) {
  const Ragged points = CodePointsOf(c);
  Exprs results = {Cast(points.rows.starts, c.Type("Tsplits", kDtInt64)), points.values};
  if (c.OpHas("Offsets")) results.push_back(AsI64(CodePointsOf(c, true).values));
  return results;
}

Expr EncodedRows(const NodeCall& c, const Ragged& points) {
  using enum text::CodePoints::Errors;
  c.Choice("output_encoding", "UTF-8");
  const text::CodePoints::Errors errors = ErrorsOf(c);
  const Expr x = points.values;
  const Expr is_surrogate = And(Less(0xd7ff, x), Less(x, 0xe000));
  const Expr exists = And(IsBelow(x, ScalarLike(x, 0x110000)), Not(is_surrogate));
  const int32_t replacement = ReplacementOf(c);
  Expr characters =
      MapStrings(text::Encode(), {Where(exists, x, errors == kFail ? -1 : replacement)});
  if (errors == kDrop) characters = Where(exists, characters, 0);
  return JoinRows({characters, points.rows}, "");
}

Expr ImportUnicodeEncode(const NodeCall& c) { return EncodedRows(c, {c[0], Rows::OfStarts(c[1])}); }

Expr ImportUnicodeTranscode(const NodeCall& c) {
  return ReshapeKnowing(EncodedRows(c, CodePointsOf(c)), ShapeOf(c[0]));
}

constexpr OpRule kStringRules[] = {
    {"Add AddV2",
     [](const NodeCall& c) {
       return IsString(c[0].type()) ? MapStrings(text::Join(), {c[0], c[1]}) : c[0] + c[1];
     }},
    {"AsString", ImportAsString},
    {"DecodeBase64", [](const NodeCall& c) { return MapStrings(text::FromBase64(), {c[0]}); }},
    {"EncodeBase64",
     [](const NodeCall& c) { return MapStrings(text::ToBase64{c.Flag("pad")}, {c[0]}); }},
    {"ReduceJoin", ImportReduceJoin},
    {"RegexFullMatch RegexReplace StaticRegexFullMatch StaticRegexReplace", ImportRegex},
    {"StringJoin",
     [](const NodeCall& c) {
       return MapStrings(text::Join{std::string(c.Text("separator", ""))}, c.List(0, c.size()));
     }},
    {"StringLength",
     [](const NodeCall& c) {
       return AsI32(MapStrings(text::Length{CountsCharacters(c)}, {c[0]}));
     }},
    {"StringLower StringUpper", ImportChangeCase},
    {"StringNGrams", ImportNGrams},
    {"StringSplit StringSplitV2", ImportSplit},
    {"StringStrip", [](const NodeCall& c) { return MapStrings(text::Strip(), {c[0]}); }},
    {"StringToHashBucket StringToHashBucketFast StringToHashBucketStrong", ImportHash},
    {"StringToNumber",
     [](const NodeCall& c) {
       return MapStrings(text::Parse{c.Type("out_type", kDtFloat)}, {c[0]});
     }},
    {"Substr", ImportSubstr},
    {"UnicodeDecode UnicodeDecodeWithOffsets", ImportUnicodeDecode},
    {"UnicodeEncode", ImportUnicodeEncode},
    {"UnicodeTranscode", ImportUnicodeTranscode},
    {"UnsortedSegmentJoin", ImportSegmentJoin},
};

}  // namespace

std::span<const OpRule> StringRules() { return kStringRules; }

}  // namespace infer::tf
