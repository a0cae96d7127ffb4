// From the bytes of a file to numbers.

#include <algorithm>
#include <string>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/known_ints.h"
#include "import/kit/strings.h"
#include "import/tensorflow/ops/expansions.h"
#include "import/tensorflow/ops/op_table.h"
#include "ops/elementwise/bit_cast.h"
#include "ops/media/decoding.h"

namespace infer::tf {
namespace {

// Each of the ops takes any of the formats.
op::ImageOptions ImageOptionsOf(const NodeCall& c) {
  c.Flag("expand_animations");  // Only a GIF has them.
  return {
      .channels = c.Int("channels", 0),
      .max_pixels = c.builder().budget().limits().max_image_pixels,
      .shrink = c.Int("ratio", 1),
      .fast_transform = c.Text("dct_method", "").empty() ||
                        c.Choice("dct_method", "INTEGER_FAST INTEGER_ACCURATE") == "INTEGER_FAST",
      .smooth_upsampling = c.Flag("fancy_upscaling", true),
      .accept_cut = c.Flag("try_recover_truncated"),
      .least_share = c.Real("acceptable_fraction", 1)};
}

Expr ImportDecodeImage(const NodeCall& c) {
  Builder& b = c.builder();
  const ElementType type = c.Type("dtype", kDtUint8);
  op::ImageOptions options = ImageOptionsOf(c);
  options.wide = type != ElementType::kU8;
  options.pads_bytes = type == ElementType::kU16;
  const Expr pixels =
      Emit(b, op::DecodeImage{options}, {c[0], Emit(b, op::ImageShape{options}, {c[0]})});
  return type == ElementType::kF32 ? AsF32(pixels) * (1.0 / 65535) : pixels;
}

// The window is y, x, height and width.
Expr ImportDecodeAndCrop(const NodeCall& c) {
  Builder& b = c.builder();
  const op::ImageOptions options = ImageOptionsOf(c);
  const Expr whole = Emit(b, op::ImageShape{options}, {c[0]});
  const Expr window = IndexVector(c[1]);
  const Expr size = Slice(window, 0, 2, kToTheEnd);
  // Before any memory is taken for it.
  const Expr shape =
      Require(LessOrEqual(size, Slice(whole, 0, 0, 2)), Concat({size, Slice(whole, 0, 2, 3)}, 0),
              "the window is larger than the picture");
  const Expr part = Emit(b, op::DecodeImage{options}, {c[0], shape, Slice(window, 0, 0, 2)});
  return ReshapeDims(part, {FoldKnownInts(size), DimOf(part, 2)});
}

// `bytes` has a last axis for those of each string.
Expr NumbersFrom(const NodeCall& c, Expr bytes) {
  const ElementType type = c.Type("out_type");
  const auto size = static_cast<int64_t>(SizeOf(type));
  if (size > 1) {
    bytes = ReshapeDims(bytes,
                        {DimsOf(bytes, 0, -1), DimOf(bytes, -1) / static_cast<double>(size), size});
    if (!c.Flag("little_endian", true)) bytes = Reverse(bytes, -1);
  }
  c.Flag("little_endian");
  return Emit(c.builder(), op::BitCast{type, true}, {bytes});
}

// Strings of different lengths fail the Run, since they have too few bytes for the longest.
Expr ImportDecodeRaw(const NodeCall& c) {
  const Expr length = Rows::OfCounts(MapStrings(op::text::Length(), {c[0]})).longest();
  const Expr bytes =
      Emit(c.builder(), op::TakeParts{op::text::Bytes()}, {c[0], CountOf(c[0]) * length});
  return NumbersFrom(c, ReshapeDims(bytes, {ShapeOf(c[0]), length}));
}

Expr ImportDecodePaddedRaw(const NodeCall& c) {
  const Ragged bytes = PartsOf(c[0], op::text::Bytes());
  const Expr length = AsSize(c[1]);
  return NumbersFrom(
      c, ReshapeDims(bytes.Padded(length, ScalarLike(bytes.values, 0)), {ShapeOf(c[0]), length}));
}

// The operands after the first are the columns' defaults, which are empty for those that have none.
Exprs ImportDecodeCsv(const NodeCall& c) {
  Builder& b = c.builder();
  c.Types("OUT_TYPE");  // The defaults have them.
  const Ints chosen = c.IntList("select_cols");
  const int count = c.size() - 1;
  op::text::CsvFields csv = {std::string(c.Text("field_delim", ",")),
                             c.Flag("use_quote_delim", true)};
  if (csv.delimiter.size() != 1 || (!chosen.empty() && chosen.rank() != count))
    return {c.Fail(
        Invalid("it cannot take the columns ", chosen, " at the delimiter '", csv.delimiter, "'"))};
  if (!chosen.empty()) csv.most = std::clamp<int64_t>(chosen.back(), 0, kMaxElements) + 1;
  const int64_t width = chosen.empty() ? count : csv.most;
  const Ragged fields = PartsOf(c[0], csv);
  const Expr table =
      ReshapeDims(Require(Equal(fields.rows.counts, IntConstant(b, width)), fields.values,
                          Cat("a record does not have ", width, " fields")),
                  {ShapeOf(c[0]), width});
  const Expr unknown = StringConstant(b, c.Text("na_value", ""));
  const op::text::Replace undouble = {csv.quotes ? CompileRegex(b, "\"\"") : op::Regex(), "\""};

  Exprs columns;
  for (int i = 0; i < count && b.ok(); ++i) {
    const Expr usual = ReshapeTo(c[i + 1], {CountOf(c[i + 1])});
    Expr text = Pick(table, -1, chosen.empty() ? i : chosen[i]);
    if (csv.quotes && IsString(usual.type())) text = MapStrings(undouble, {text});
    const Expr is_missing = Either(Equal(text, StringConstant(b, "")), Equal(text, unknown));
    const Expr values = IsString(usual.type())
                            ? text
                            : MapStrings(op::text::Parse{usual.type()},
                                         {Select(is_missing, StringConstant(b, "0"), text)});
    columns.push_back(Require(Either(Not(is_missing), Less(0, AsScalar(DimOf(usual, 0)))),
                              Select(is_missing, Pick(PadAxis(usual, 0, 0, 1), 0, 0), values),
                              Cat("column ", i, " is missing, and has no default")));
  }
  return columns;
}

// Samples beyond the file's are zeros, and channels beyond its own repeat its last.
Exprs ImportDecodeWav(const NodeCall& c) {
  Builder& b = c.builder();
  const Exprs wav = EmitAll(b, op::WavParts{}, {c[0]}, 3);
  const Expr bytes = PartsOf(wav[0], op::text::Bytes()).values;
  const Expr own_channels = AsSize(wav[1]);
  const Expr own_frames = DimOf(bytes, 0) / (own_channels * 2);
  const Expr samples = Emit(b, op::BitCast{ElementType::kI16, true},
                            {ReshapeTo(bytes, {own_frames, own_channels, 2})});
  const auto wanted = [&](std::string_view name, Expr own) {
    const int64_t count = c.Int(name, -1);
    return count == -1 ? own : IntsConstant(b, {count});
  };
  const Expr frames = wanted("desired_samples", own_frames);
  const Expr channels = wanted("desired_channels", own_channels);
  const Expr chosen =
      Gather(PadAxis(samples, 0, 0, frames - own_frames), Min(Iota(channels), own_channels - 1), 1);
  return {AsF32(ReshapeDims(chosen, {frames, channels})) * 0x1p-15, AsI32(wav[2])};
}

constexpr OpRule kDecodingRules[] = {
    {"DecodeAndCropJpeg", ImportDecodeAndCrop},
    {"DecodeBmp DecodeImage DecodeJpeg DecodePng", ImportDecodeImage},
    {"DecodeCSV", ImportDecodeCsv},
    {"DecodePaddedRaw", ImportDecodePaddedRaw},
    {"DecodeRaw", ImportDecodeRaw},
    {"DecodeWav", ImportDecodeWav},
    {"ExtractJpegShape",
     [](const NodeCall& c) {
       return Cast(Emit(c.builder(), op::ImageShape{{.max_pixels = kToTheEnd, .counts_inks = true}},
                        {c[0]}),
                   c.Type("output_type", kDtInt32));
     }},
};

}  // namespace

std::span<const OpRule> DecodingRules() { return kDecodingRules; }

}  // namespace infer::tf
