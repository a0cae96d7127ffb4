#ifndef INFER_SRC_PLATFORM_PAGES_H_
#define INFER_SRC_PLATFORM_PAGES_H_

#include <cstddef>

namespace infer {

inline constexpr size_t kHugePageBytes = size_t{2} << 20;

// Zeroed pages from the system, or null. Every whole huge page within them may be backed by one,
// which makes the first touch several times cheaper and spares the TLB when weights stream.
void* MapPages(size_t bytes);
void UnmapPages(void* pages, size_t bytes);

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_PAGES_H_
