#ifndef INFER_KERNELS_STRING_HEAP_H_
#define INFER_KERNELS_STRING_HEAP_H_

#include <absl/status/statusor.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace infer {

// The bytes of the strings that one Run makes. One thread at a time may use it.
class StringHeap {
 public:
  explicit StringHeap(int64_t limit) : limit_(limit < 0 ? 0 : limit) {}

  // Both last until Clear.
  absl::StatusOr<char*> Take(size_t bytes);
  absl::StatusOr<std::string_view> Keep(std::string_view text);

  // Whether a string of that size could be made at all.
  absl::Status CheckRoomFor(size_t bytes) const;

  // Keeps the last block, which is the largest.
  void Clear();

 private:
  size_t limit_;
  std::vector<std::shared_ptr<void>> blocks_;
  size_t held_ = 0;  // By all the blocks.
  size_t last_size_ = 0;
  size_t last_used_ = 0;
};

}  // namespace infer

#endif  // INFER_KERNELS_STRING_HEAP_H_
