#ifndef INFER_KERNELS_REFERENCE_TEXT_TEXT_KERNEL_H_
#define INFER_KERNELS_REFERENCE_TEXT_TEXT_KERNEL_H_

#include <memory>
#include <string_view>
#include <utility>

#include "kernels/range_kernel.h"

namespace infer::reference {

// A kernel that is one call of `body(call)` on one thread, since the work depends on the strings
// and the heap is not shared. The body returns a Status, and reports to Interruption.
template <typename Body>
std::unique_ptr<RangeKernel> TextKernel(const KernelRequest& request, std::string_view name,
                                        Body body) {
  auto kernel = RangeKernel::Create(request, name);
  kernel->mutable_traits().allocates = true;
  kernel->AddPhase(1, kInOrder,
                   [body = std::move(body)](const Call& call, int64_t /*begin*/, int64_t /*end*/) {
                     return body(call);
                   });
  return kernel;
}

// Whether a byte of UTF-8 is a character's first.
inline bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_TEXT_TEXT_KERNEL_H_
