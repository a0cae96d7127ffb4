#include "ops/media/decoding.h"

#include <bit>
#include <vector>

#include "base/errors.h"
#include "ops/checks.h"

namespace infer::op {
namespace {

absl::Status CheckFile(const Fact& file) {
  INFER_RETURN_IF_ERROR(CheckType(file, ElementType::kString, "the file"));
  return CheckOneElement(file, "the file");
}

absl::Status CheckImageFile(const Fact& file, const ImageOptions& options) {
  if (options.channels < 0 || options.channels > 4)
    return Invalid("a picture cannot have ", options.channels, " channels");
  if (options.shrink > 8 || !std::has_single_bit(static_cast<uint64_t>(options.shrink)) ||
      options.shrink < 0)
    return Invalid("a picture shrinks by 1, 2, 4 or 8, not by ", options.shrink);
  return CheckFile(file);
}

}  // namespace

Inferred ImageShape::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckImageFile(in[0], options));
  return One(Fact::Of(ElementType::kI64, {3}));
}

Inferred DecodeImage::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckImageFile(in[0], options));
  INFER_RETURN_IF_ERROR(CheckShape(in[1], {3}, "the shape"));
  if (in.has(2)) {
    INFER_RETURN_IF_ERROR(CheckType(in[2], ElementType::kI64, "the corner"));
    INFER_RETURN_IF_ERROR(CheckShape(in[2], {2}, "the corner"));
  }
  INFER_ASSIGN_OR_RETURN(Fact pixels,
                         FactFromDims(options.wide ? ElementType::kU16 : ElementType::kU8, in[1]));
  if (pixels.rank() == 3 && !in[1].value && options.channels > 0)
    pixels.shape[2] = options.channels;
  return One(pixels);
}

OpenShapes DecodeImage::InferOpen(Facts in) const {
  PinShapes(in, {0});
  Dims dims = in[1].elements();
  dims[2] = dims[2].Pin();
  return {dims};
}

Inferred WavParts::Infer(Facts in) const {
  INFER_RETURN_IF_ERROR(CheckFile(in[0]));
  return std::vector{Fact::Of(ElementType::kString, {}), Fact::Of(ElementType::kI64, {}),
                     Fact::Of(ElementType::kI64, {})};
}

}  // namespace infer::op
