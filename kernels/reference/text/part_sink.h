#ifndef INFER_KERNELS_REFERENCE_TEXT_PART_SINK_H_
#define INFER_KERNELS_REFERENCE_TEXT_PART_SINK_H_

#include <algorithm>
#include <cstdint>
#include <span>

namespace infer::reference {

// Counts the parts that it is given, and stores as many as there is room for.
class PartSink {
 public:
  PartSink() = default;
  PartSink(void* out, int64_t room) : out_(out), room_(room) {}

  template <typename T>
  void Add(T part) {
    if (count_ < room_) static_cast<T*>(out_)[count_] = part;
    ++count_;
  }
  void AddBytes(std::span<const char> bytes) {
    if (std::ssize(bytes) <= room_ - count_)
      std::ranges::copy(bytes, static_cast<char*>(out_) + count_);
    count_ += std::ssize(bytes);
  }

  int64_t count() const { return count_; }

 private:
  void* out_ = nullptr;
  int64_t room_ = 0;
  int64_t count_ = 0;
};

}  // namespace infer::reference

#endif  // INFER_KERNELS_REFERENCE_TEXT_PART_SINK_H_
