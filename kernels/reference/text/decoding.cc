#include "ops/media/decoding.h"

#include <algorithm>

#include "base/errors.h"
#include "kernels/codecs/images.h"
#include "kernels/codecs/wav.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/text/text_kernel.h"

namespace infer::reference {
namespace {

MadeKernel Make(const op::ImageShape& op, const KernelRequest& request) {
  return TextKernel(request, "image_shape", [op](const Call& call) -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const Shape shape,
                           codecs::ShapeOfImage(*call.in<std::string_view>(0), op.options));
    std::ranges::copy(shape, call.out<int64_t>());
    return absl::OkStatus();
  });
}

MadeKernel Make(const op::DecodeImage& op, const KernelRequest& request) {
  return TextKernel(
      request, "decode_image",
      [op, shape = request.out[0].shape, is_part = request.in.has(2)](const Call& call) {
        return codecs::DecodeImage(*call.in<std::string_view>(0), op.options, shape,
                                   call.out<uint8_t>(), is_part ? call.in<int64_t>(2) : nullptr);
      });
}

MadeKernel Make(const op::WavParts& /*op*/, const KernelRequest& request) {
  return TextKernel(request, "wav_parts", [](const Call& call) -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const codecs::Wav wav, codecs::ParseWav(*call.in<std::string_view>(0)));
    *call.out<std::string_view>(0) = wav.samples;
    *call.out<int64_t>(1) = wav.channels;
    *call.out<int64_t>(2) = wav.rate;
    return absl::OkStatus();
  });
}

}  // namespace

MadeKernel MakeDecoding(const KernelRequest& request) {
  return ForOneOf<op::ImageShape, op::DecodeImage, op::WavParts>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
