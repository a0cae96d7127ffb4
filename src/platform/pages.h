#ifndef INFER_SRC_PLATFORM_PAGES_H_
#define INFER_SRC_PLATFORM_PAGES_H_

#include <cstddef>
#include <memory>

namespace infer {

// For a block that is filled while another is emptied. The whole pages within these bytes go back
// to the system, and read as zeros; or they are taken one small page at a time, and later merged.
void DiscardPages(void* data, size_t bytes);
void UseSmallPages(void* pages, size_t bytes);
void MergeIntoHugePages(void* pages, size_t bytes);

// Zeros that take memory only as they are written, one small page at a time. Null if there is no
// room for them.
std::shared_ptr<void> MapSmallPages(size_t bytes);

// Whether the process's caps on memory leave that much now. For a library that crashes without.
bool HasHeadroom(size_t bytes);

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_PAGES_H_
