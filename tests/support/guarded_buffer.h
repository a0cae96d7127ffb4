#ifndef INFER_TESTS_SUPPORT_GUARDED_BUFFER_H_
#define INFER_TESTS_SUPPORT_GUARDED_BUFFER_H_

#include <cstddef>
#include <memory>
#include <span>

namespace infer::test {

// Memory next to an unmapped page, so that touching one byte past that side faults. It starts out
// full of NaN patterns.
class GuardedBuffer {
 public:
  enum class Side : bool { kEnd, kStart };
  explicit GuardedBuffer(size_t bytes, Side guarded = Side::kEnd);

  std::byte* data() const { return data_; }
  template <typename T>
  std::span<T> As() const {
    return {reinterpret_cast<T*>(data_), bytes_ / sizeof(T)};
  }

 private:
  std::shared_ptr<void> mapping_;
  std::byte* data_;
  size_t bytes_;
};

}  // namespace infer::test

#endif  // INFER_TESTS_SUPPORT_GUARDED_BUFFER_H_
