// Layers that prepare numbers and images, and what the random augmentations do at inference.

#include "base/elements.h"
#include "base/errors.h"
#include "import/keras/ops/categories.h"
#include "import/keras/ops/encodings.h"
#include "import/keras/ops/layer_call.h"
#include "import/keras/ops/resizing.h"
#include "import/kit/idioms.h"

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

Values CategoryEncodingLayer(const LayerCall& c) {
  const Expr depth = IntsConstant(c.builder(), {c.Integer("num_tokens", -1)});
  const Argument weights = c.ArgumentAt(1, "count_weights");
  if (!weights.empty() && !weights.is_tensor) {
    return {{c.Refuse(Unsupported("count_weights that are not a tensor"))}};
  }
  return {InVariableType(c, EncodedCategories(c, c.uncast_input().x, depth, c.ValueOf(weights).x))};
}

Expr DiscretizationLayer(const LayerCall& c) {
  const Json& listed = c.Option("bin_boundaries");
  if (listed.is_null()) {
    return c.Refuse(
        Unsupported("boundaries that adapt() found and the configuration lacks. ", ExportAdvice()));
  }
  // Keras 2 casts nothing for a layer whose type is an integer's.
  const ElementType declared = c.Type(c.Keyword("dtype"), ElementType::kI64);
  Expr x = Widen(IsFloat(declared) ? c.input().x : c.uncast_input().x);
  if (!IsFloat(x.type())) x = Cast(x, ElementType::kF32);
  const Expr boundaries = Cast(ConstantIn(c.builder(), listed, ElementType::kF32), x.type());
  const Expr ids = Bucketized(x, boundaries);
  if (c.Text("output_mode", "int") != "int") {
    return EncodedCategories(c, ids, DimOf(boundaries, 0) + 1);
  }
  c.Flag("sparse");
  return Cast(ids, c.translation().keras3 ? ElementType::kI32 : declared);
}

constexpr LayerRule kPreprocessingRules[] = {
    {"AutoContrast", AutoContrastLayer},
    {"CategoryEncoding", CategoryEncodingLayer},
    {"CenterCrop", CenterCropLayer},
    {"Discretization", DiscretizationLayer},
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
