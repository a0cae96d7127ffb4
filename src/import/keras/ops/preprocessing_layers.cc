// Layers that prepare numbers and images, and what the random augmentations do at inference.

#include <algorithm>

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/encodings.h"
#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/resizing.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"

namespace infer::keras {
namespace {

Values RescalingLayer(const LayerCall& c) {
  const auto constant = [&](const Json& value) {
    return Cast(ConstantIn(c.builder(), value, c.policy_type()), c.real_type());
  };
  Expr y = c.x() * constant(c.Option("scale"));
  const Json& offset = c.Option("offset");
  if (!offset.is_null() && (!offset.is_number() || offset.number() != 0)) y = y + constant(offset);
  return {{y, c.translation().keras3 ? c.input().mask : Expr()}};
}

Expr TargetSize(const LayerCall& c) {
  const Ints size = {c.Integer("height", 0), c.Integer("width", 0)};
  if (size[0] < 1 || size[1] < 1) return c.Refuse(Invalid("the size cannot be ", size));
  return IntsConstant(c.builder(), size);
}

Expr ResizingLayer(const LayerCall& c) {
  // Keras 3 gives integers for integers.
  const Expr x = c.translation().keras3 ? c.input().x : c.x();
  return OnImages(x, c.channels_first(),
                  [&](Expr batch) { return ResizedWithOptions(c, batch, TargetSize(c)); });
}

// An image that is too small is cropped to the right proportions and enlarged.
Expr CenterCropLayer(const LayerCall& c) {
  return OnImages(c.x(), c.channels_first(), [&](Expr x) {
    const Expr size = TargetSize(c);
    const Expr fits = Reduce(op::ReduceKind::kMin, LessOrEqual(size, ImageSize(x)), {0}, true);
    const Tensor known = fits.fact().value;
    if (known && IntegerAt(known, 0) != 0) return CropCentre(x, size);
    const Expr part = CropCentre(x, Select(fits, size, SizeWithin(x, size)));
    return Cast(Resampled(part, size, "bilinear"), x.type());
  });
}

Expr RandomCropLayer(const LayerCall& c) {
  const Expr size = TargetSize(c);
  const bool channels_first = c.channels_first();
  if (c.translation().keras3) return c.uncast_input().x;
  return OnImages(c.x(), channels_first, [&](Expr x) {
    return Cast(Resampled(CropCentre(x, SizeWithin(x, size)), size, "bilinear"), x.type());
  });
}

Expr AutoContrastLayer(const LayerCall& c) {
  const Expr range = ConstantIn(c.builder(), c.Option("value_range"), c.real_type());
  const Expr bottom = Pick(range, 0, 0);
  const Expr top = Pick(range, 0, 1);
  const Expr x = c.x();
  // Keras takes these for the image's axes in either layout.
  c.channels_first();
  const Ints axes = RankOf(x) == 3 ? Ints{0, 1} : Ints{1, 2};
  const Expr low = Reduce(op::ReduceKind::kMin, x, axes, true);
  const Expr spread = Reduce(op::ReduceKind::kMax, x, axes, true) - low;
  return Select(Less(0, spread), (x - low) / spread * (top - bottom) + bottom, x);
}

// `weights` may be left out.
Expr EncodedCategories(const LayerCall& c, Expr ids, Expr depth, Expr weights) {
  if (c.Flag("sparse")) return c.Refuse(Unsupported("a sparse result"));
  const std::string_view mode = c.Text("output_mode");
  const ElementType declared = c.Type(c.Keyword("dtype"), ElementType::kF32);
  const ElementType type = IsFloat(declared) ? c.real_type() : declared;
  const int rank = RankOf(ids);
  if (mode == "one_hot") {
    const bool column = ids.fact().dim(-1) == 1 && (rank > 1 || !c.translation().keras3);
    return Cast(OneHot(column ? Squeeze(ids, {-1}) : ids, depth, -1), type);
  }
  if (!IsOneOf(mode, "binary count multi_hot")) {
    return c.Refuse(Unsupported("the output_mode '", mode, "'"));
  }
  if (rank == 0) ids = Unsqueeze(ids, {0});
  weights =
      Expand(weights ? Cast(weights, type) : ScalarConstant(c.builder(), type, 1), ShapeOf(ids));
  if (rank > 2) {
    // Keras 3 counts along the axis after the batch.
    ids = ChannelsLast(ids, rank);
    weights = ChannelsLast(weights, rank);
  }
  const Expr totals = CategoryTotals(ids, weights, depth);
  return mode == "count" ? totals : Min(totals, 1);
}

Values CategoryEncodingLayer(const LayerCall& c) {
  const Expr depth = IntsConstant(c.builder(), {c.Integer("num_tokens", -1)});
  const Argument weights = c.ArgumentAt(1, "count_weights");
  if (!weights.empty() && !weights.is_tensor) {
    return {{c.Refuse(Unsupported("count_weights that are not a tensor"))}};
  }
  const Expr y = EncodedCategories(c, c.uncast_input().x, depth, c.ValueOf(weights).x);
  // Keras 3 encodes in the type of its variables, which under a mixed policy is f32.
  const Json& policy = c.Option("dtype");
  const bool mixed = policy["config"]["name"].Or(policy).text().starts_with("mixed_");
  return {{y, {}, c.translation().keras3 && mixed ? y : Expr()}};
}

Expr DiscretizationLayer(const LayerCall& c) {
  const Json& listed = c.Option("bin_boundaries");
  if (listed.is_null()) {
    return c.Refuse(Unsupported("boundaries that adapt() found and the configuration lacks; write ",
                                "a SavedModel with model.export() and load that"));
  }
  // Keras 2 casts nothing for a layer whose type is an integer's.
  const ElementType declared = c.Type(c.Keyword("dtype"), ElementType::kI64);
  Expr x = Widen(IsFloat(declared) ? c.input().x : c.uncast_input().x);
  if (!IsFloat(x.type())) x = Cast(x, ElementType::kF32);
  const Expr boundaries = Cast(ConstantIn(c.builder(), listed, ElementType::kF32), x.type());
  const Expr ids = Bucketized(x, boundaries);
  if (c.Text("output_mode", "int") != "int") {
    return EncodedCategories(c, ids, DimOf(boundaries, 0) + 1, {});
  }
  c.Flag("sparse");
  return Cast(ids, c.translation().keras3 ? ElementType::kI32 : declared);
}

// With the vocabulary that the layer was made with. One that adapt() found is not in its options.
Expr IntegerLookupLayer(const LayerCall& c) {
  Builder& b = c.builder();
  const int64_t unknown = c.Integer("num_oov_indices", 1);
  const bool hashes = c.Text("oov_method", "floormod") != "floormod" && unknown > 1;
  if (!c.Option("vocabulary").is_array() || c.Flag("invert") || hashes || unknown < 1 ||
      unknown > INT32_MAX) {
    return c.Refuse(Unsupported("a lookup that is inverted, hashes or rejects unknown tokens, or ",
                                "whose vocabulary is not in its options"));
  }
  const bool numbers = c.Text("output_mode", "int") == "int";
  const Ints mask = c.Integers("mask_token");
  const int64_t first_unknown = numbers && !mask.empty() ? 1 : 0;
  const int64_t first_known = first_unknown + unknown;
  Ints tokens = c.Integers("vocabulary");
  // As get_vocabulary() gives it, it begins with the special tokens.
  const int64_t unknown_token = c.Integer("oov_token", -1);
  if (tokens.rank() >= first_known && (first_unknown == 0 || tokens[0] == mask[0]) &&
      std::count(tokens.begin() + first_unknown, tokens.begin() + first_known, unknown_token) ==
          unknown) {
    tokens.erase(tokens.begin(), tokens.begin() + first_known);
  }
  const int64_t size = first_known + tokens.rank();
  c.CheckSize("vocabulary_size", size);
  const int64_t most = c.Integer("max_tokens", size);
  const int64_t depth = c.Flag("pad_to_max_tokens") ? most : size;

  const Expr x =
      Cast(Cast(c.uncast_input().x, c.Type(c.Keyword("vocabulary_dtype"), ElementType::kI64)),
           ElementType::kI64);
  const Expr place = PlacesIn(tokens, x);
  Expr ids = Select(Less(place, 0), Mod(x, IntConstant(b, unknown)) + IntConstant(b, first_unknown),
                    place + IntConstant(b, first_known));
  if (!mask.empty()) ids = Where(Not(Equal(x, IntConstant(b, mask[0]))), ids, numbers ? 0 : -1);
  if (numbers && !c.Flag("sparse")) return ids;
  const Expr y = EncodedCategories(c, ids, IntsConstant(b, {depth}), {});
  return c.translation().keras3 ? Cast(y, ElementType::kI64) : y;
}

constexpr LayerRule kPreprocessingRules[] = {
    {"AutoContrast", AutoContrastLayer},
    {"CategoryEncoding", CategoryEncodingLayer},
    {"CenterCrop", CenterCropLayer},
    {"Discretization", DiscretizationLayer},
    {"IntegerLookup", IntegerLookupLayer},
    {"RandomCrop", RandomCropLayer},
    {"Rescaling", RescalingLayer},
    {"Resizing", ResizingLayer},
    // Out of training these only turn integers into reals,
    {"AugMix CutMix RandAugment RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur "
     "RandomPerspective RandomRotation RandomSharpness RandomShear RandomTranslation RandomZoom "
     "Solarization",
     [](const LayerCall& c) { return c.x(); }},
    // these do that in Keras 2,
    {"RandomBrightness RandomContrast",
     [](const LayerCall& c) { return c.translation().keras3 ? c.input().x : c.x(); }},
    // and these never do.
    {"Equalization MixUp RandomColorDegeneration RandomColorJitter RandomGrayscale RandomHeight "
     "RandomHue RandomInvert RandomPosterization RandomSaturation RandomWidth",
     [](const LayerCall& c) { return c.input().x; }},
};

}  // namespace

std::span<const LayerRule> PreprocessingRules() { return kPreprocessingRules; }

}  // namespace infer::keras
