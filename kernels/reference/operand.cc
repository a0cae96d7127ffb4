#include "kernels/reference/operand.h"

#include "kernels/reference/bytes.h"
#include "kernels/reference/wide.h"
#include "ops/checks.h"

namespace infer::reference {

template <typename W>
void Operand::Read(const void* data, int64_t first, int64_t count, W* values) const {
  view.ForEachRun(first, count, [&](int64_t done, int64_t offset, int64_t length) {
    Widen(type, data, offset, length, values + done, view.step());
  });
}

template void Operand::Read(const void*, int64_t, int64_t, double*) const;
template void Operand::Read(const void*, int64_t, int64_t, int64_t*) const;
template void Operand::Read(const void*, int64_t, int64_t, uint64_t*) const;

void Operand::Copy(const void* data, int64_t first, int64_t count, std::byte* to) const {
  const auto* from = static_cast<const std::byte*>(data);
  const auto size = static_cast<int64_t>(SizeOf(type));
  const int64_t step = view.step();
  view.ForEachRun(first, count, [=](int64_t done, int64_t offset, int64_t length) {
    CopyElements(to + done * size, from + offset * size, size, length, step);
  });
}

Lines Lines::Along(const Shape& shape, int64_t axis) {
  const int at = op::WrapAxis(axis, shape.rank());
  const int64_t step = Count(shape, at + 1, shape.rank());
  return {Count(shape, 0, at) * step, shape[at], step};
}

}  // namespace infer::reference
