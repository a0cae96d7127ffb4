#include "base/errors.h"
#include "kernels/crop_samples.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/makers.h"

namespace infer::reference {

MadeKernel MakeCropAndResize(const KernelRequest& request) {
  const auto* op = request.op.As<op::CropAndResize>();
  if (op == nullptr) return nullptr;
  const CropSamples samples(*op, request);
  auto kernel = RangeKernel::Create(request, "crop_and_resize");
  kernel->AddPhase(
      Count(samples.crops(), 0, 3), CostOf(32, samples.crops()[3] + 8),
      [samples, outside = op->outside](const Call& call, int64_t begin,
                                       int64_t end) -> absl::Status {
        const Shape& crops = samples.crops();
        for (int64_t pixel = begin; pixel < end; ++pixel) {
          const int64_t box = pixel / (crops[1] * crops[2]);
          INFER_ASSIGN_OR_RETURN(const int64_t offset, samples.OffsetOf(call, box));
          const auto y = samples.At(call, box, 0, pixel / crops[2] % crops[1]);
          const auto x = samples.At(call, box, 1, pixel % crops[2]);
          for (int64_t channel = 0; channel < crops[3]; ++channel) {
            float& result = call.out()[pixel * crops[3] + channel] = outside;
            if (!y || !x) continue;
            const auto along_row = [&](int64_t row) {
              const float* line =
                  call.in(0) + offset + row * Count(samples.images(), 2, 4) + channel;
              return line[x->low * crops[3]] +
                     (line[x->high * crops[3]] - line[x->low * crops[3]]) * x->fraction;
            };
            result = along_row(y->low) + (along_row(y->high) - along_row(y->low)) * y->fraction;
          }
        }
        return absl::OkStatus();
      });
  return kernel;
}

}  // namespace infer::reference
