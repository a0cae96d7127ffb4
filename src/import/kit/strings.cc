#include "import/kit/strings.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/known_ints.h"

namespace infer {
namespace {

Expr Word(Expr like, uint64_t bits) {
  return {like.builder(), like.builder().Constant(Tensor::Scalar(bits))};
}

Expr AsKeys(Expr x) { return IsInteger(x.type()) ? Cast(x, ElementType::kI64) : x; }

// TensorFlow's FingerprintCat64.
Expr CombineFingerprints(Expr first, Expr second) {
  const Expr factor = Word(first, 0xc6a4a7935bd1e995);
  const auto flip = [](Expr a, Expr b) { return Binary(op::BinaryKind::kXor, a, b); };
  const auto fold = [&](Expr x) {
    return flip(x, Binary(op::BinaryKind::kShiftRight, x, Word(x, 47)));
  };
  return fold(fold(flip(flip(first, factor), fold(second * factor) * factor) * factor) * factor);
}

}  // namespace

Expr MapStrings(op::StringMap::Function function, const Exprs& operands) {
  return Emit(operands.front().builder(), op::StringMap{std::move(function)}, operands);
}

Ragged PartsOf(Expr x, const op::text::Parts& parts) {
  Builder& b = x.builder();
  const Expr flat = x.fact().rank() == 1 ? x : ReshapeTo(x, {CountOf(x)});
  const Rows rows = Rows::OfCounts(Emit(b, op::CountParts{parts}, {flat}));
  return {Emit(b, op::TakeParts{parts}, {flat, rows.total()}), rows};
}

Expr JoinRows(const Ragged& strings, std::string_view separator) {
  return Emit(strings.values.builder(), op::JoinRuns{std::string(separator)},
              {strings.values, strings.rows.starts});
}

op::Regex CompileRegex(Builder& builder, std::string_view pattern, bool longest) {
  absl::StatusOr<op::Regex> regex = op::Regex::Compile(pattern, longest);
  builder.Fail(regex.status());
  return std::move(regex).value_or(op::Regex());
}

Expr AsDecimal(Expr x) { return MapStrings(op::text::Format{"%d"}, {x}); }

Expr HashToBuckets(Expr x, const op::text::Hash& hash, int64_t buckets) {
  if (buckets < 1) return Refuse(x.builder(), Invalid("there cannot be ", buckets, " buckets"));
  return Cast(Mod(MapStrings(hash, {x}), Word(x, buckets)), ElementType::kI64);
}

Expr FingerprintsOf(Expr x) {
  return IsString(x.type()) ? MapStrings(op::text::Hash(), {x})
                            : Cast(AsKeys(x), ElementType::kU64);
}

Expr CrossToBuckets(Builder& builder, const Exprs& fingerprints, uint64_t key, int64_t buckets) {
  Expr hash(builder, builder.Constant(Tensor::Scalar(key)));
  for (const Expr next : fingerprints) hash = CombineFingerprints(hash, next);
  return Cast(Mod(hash, Word(hash, buckets)), ElementType::kI64);
}

// A cell is one row with one width. The n-grams are counted by cell, and their tokens by n-gram.
Ragged NGramsOf(const Ragged& tokens, const NGramOptions& options) {
  Builder& b = tokens.values.builder();
  if (options.widths.empty() || std::ranges::any_of(options.widths, [](int64_t width) {
        return width < 1 || width > kMaxElements;
      }))
    b.Fail(Invalid("the widths of n-grams cannot be ", options.widths));
  const Expr lengths = Unsqueeze(tokens.rows.counts, {1});
  Expr widths = lengths * 0 + IntsConstant(b, options.widths);
  const Expr own_pad = IntConstant(b, std::min(options.pad_width, kMaxElements));
  Expr pads = options.pad_width < 0 ? widths - 1 : Min(widths - 1, own_pad);
  // As in TensorFlow, padding alone makes no n-gram if no row has a token.
  Expr counts = Max(lengths + pads * 2 - widths + 1, 0) * Min(tokens.rows.total(), 1);
  if (options.keep_short_rows) {
    const Expr none = Equal(Reduce(op::ReduceKind::kSum, counts, {1}, true), 0);
    const Expr pad = Max(own_pad, 0);
    counts = Concat({counts, Cast(And(none, Less(0, lengths)), ElementType::kI64)}, 1);
    widths = Concat({widths, lengths + pad * 2}, 1);
    pads = Concat({pads, lengths * 0 + pad}, 1);
  }

  const Rows by_cell = Rows::OfCounts(counts);
  const Expr cells = by_cell.Ids();
  const Rows by_gram = Rows::OfCounts(Gather(IndexVector(widths), cells));
  const Expr grams = by_gram.Ids();
  const Expr rows = Gather(cells / DimOf(counts, 1), grams);
  const Expr places = Gather(by_cell.Places(cells) - Gather(IndexVector(pads), cells), grams) +
                      by_gram.Places(grams);
  const Expr pool = Concat(
      {tokens.values,
       Stack({StringConstant(b, options.left_pad), StringConstant(b, options.right_pad)}, 0)},
      0);
  const Expr sources = Select(Less(places, 0), IntConstant(b, -2),
                              Where(Less(places, Gather(tokens.rows.counts, rows)),
                                    Gather(tokens.rows.starts, rows) + places, -1));
  return {JoinRows({Gather(pool, sources), by_gram}, options.separator),
          Rows::OfCounts(Reduce(op::ReduceKind::kSum, counts, {1}, false))};
}

std::shared_ptr<const op::KeyIndex> IndexOfKeys(Expr keys) {
  Builder& b = keys.builder();
  const Tensor known = AsKeys(keys).fact().value;
  if (!known || (!IsString(known.type()) && !IsInteger(known.type())))
    b.Fail(Unsupported("the keys of a table must be constant strings or integers"));
  b.Fail(b.budget().ChargeBytes(op::KeySlots::CountFor(static_cast<int64_t>(known.size())) *
                                sizeof(int64_t)));
  return b.ok() ? std::make_shared<const op::KeyIndex>(known) : nullptr;
}

Expr PositionsIn(const std::shared_ptr<const op::KeyIndex>& index, Expr x) {
  return Emit(x.builder(), op::Lookup{index}, {AsKeys(x)});
}

Expr ValuesAt(Expr positions, Expr values, Expr usual) {
  if (values.fact().dim(0) == 0) values = PadAxis(values, 0, 0, 1);
  Expr missing = Less(positions, 0);
  for (int axis = 1; axis < values.fact().rank(); ++axis) missing = Unsqueeze(missing, {-1});
  return Select(missing, usual, Gather(values, positions));
}

}  // namespace infer
