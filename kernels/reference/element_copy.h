#ifndef INFER_KERNELS_REFERENCE_ELEMENT_COPY_H_
#define INFER_KERNELS_REFERENCE_ELEMENT_COPY_H_

#include <cstdint>

#include "kernels/padding.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/bytes.h"

namespace infer::reference {

// Adds a phase that takes each element of the result from the first operand. `source_of(call, axis,
// index)` maps its coordinates. Where one is kFill, it takes `fill(call)`, or zero if that is null.
template <typename Fill, typename Map>
void AddElementCopy(RangeKernel& kernel, const KernelRequest& request, const Fill& fill,
                    const Map& source_of) {
  const int64_t size = ElementBytes(request.in[0]);
  const Ints strides = StridesOf(request.in[0].shape);
  const Shape& shape = request.out[0].shape;
  kernel.AddPhase(
      Count(shape), CostOf(64, shape.rank() + 1),
      [=](const Call& call, int64_t begin, int64_t end) {
        static constexpr std::byte kZero[SizeOf(ElementType::kString)] = {};
        for (int64_t i = begin; i < end; ++i) {
          int64_t offset = 0;
          int64_t rest = i;
          for (int axis = shape.rank() - 1; axis >= 0 && offset != kFill; rest /= shape[axis--]) {
            const int64_t index = source_of(call, axis, rest % shape[axis]);
            offset = index == kFill ? kFill : offset + index * strides[axis];
          }
          const void* from = offset == kFill ? fill(call) : call.in<std::byte>(0) + offset * size;
          CopyBytes(call.out<std::byte>() + i * size,
                    static_cast<const std::byte*>(from != nullptr ? from : kZero), size);
        }
      });
}

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_ELEMENT_COPY_H_
