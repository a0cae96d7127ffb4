#include "kernels/copy.h"

#include <algorithm>
#include <cstring>

namespace infer {
namespace {

constexpr int64_t kChunkBytes = 128 << 10;

class Copy final : public Kernel {
 public:
  Copy(int64_t rows, int64_t row_bytes, int64_t pitch_bytes)
      : bytes_(rows * row_bytes), row_bytes_(row_bytes), pitch_bytes_(pitch_bytes) {
    traits_.name = "copy";
    traits_.chunks = {CeilDiv(bytes_, kChunkBytes)};
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    int64_t from = chunk * kChunkBytes;
    const int64_t end = std::min(from + kChunkBytes, bytes_);
    for (int64_t row = from / row_bytes_; from < end; ++row) {
      const int64_t column = from - row * row_bytes_;
      const int64_t count = std::min(row_bytes_ - column, end - from);
      std::memcpy(call.out<std::byte>() + row * pitch_bytes_ + column, call.in<std::byte>(0) + from,
                  count);
      from += count;
    }
    return absl::OkStatus();
  }

 private:
  int64_t bytes_;
  int64_t row_bytes_;
  int64_t pitch_bytes_;
};

}  // namespace

std::unique_ptr<Kernel> MakeCopyKernel(int64_t rows, int64_t row_bytes, int64_t pitch_bytes,
                                       std::pmr::memory_resource* memory) {
  return std::unique_ptr<Kernel>(new (memory) Copy(rows, row_bytes, pitch_bytes));
}

}  // namespace infer
