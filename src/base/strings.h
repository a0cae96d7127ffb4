#ifndef INFER_SRC_BASE_STRINGS_H_
#define INFER_SRC_BASE_STRINGS_H_

#include <cstddef>
#include <span>
#include <string_view>

// Tensors of strings. Whoever holds one beyond a Run keeps its views and then their bytes in one
// block.
namespace infer {

using Strings = std::span<const std::string_view>;

inline Strings StringsAt(const void* data, size_t count) {
  return {static_cast<const std::string_view*>(data), count};
}

// The size of that block.
size_t BlockBytes(Strings strings);

// The views may already be at the start of `block`, but their bytes must lie outside it.
void CopyToBlock(Strings strings, void* block);

}  // namespace infer

#endif  // INFER_SRC_BASE_STRINGS_H_
