// Skipping the rows of a padded batch that reach no output.

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "base/errors.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/factories.h"
#include "kernels/native/native.h"
#include "kernels/native/reduction/normalize_simd.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

class LengthFinder final : public Kernel {
 public:
  LengthFinder(const KernelRequest& request, int64_t least)
      : batch_(request.in[0].dim(0)),
        rows_(request.in[0].dim(-1)),
        least_(std::min(least, rows_)),
        keys_shown_(simd::NormalizeRoutinesFor(request.cpu.isa).keys_shown),
        operands_(request.memory()) {
    traits_.name = "live lengths";
    operands_.reserve(request.in.size());
    for (int i = 0; i < request.in.size(); ++i)
      operands_.push_back(
          {request.in[i].type == ElementType::kF32, request.in[i].count() / batch_});
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t /*chunk*/) override {
    for (int64_t item = 0; item < batch_; ++item) {
      int64_t length = least_;
      for (int i = 0; i < std::ssize(operands_); ++i) {
        const auto [is_mask, size] = operands_[i];
        const int64_t each = size / rows_;
        if (is_mask) {
          length = std::max(length, keys_shown_(call.in(i) + item * size, each, rows_, rows_));
          continue;
        }
        const std::byte* unread = call.in<std::byte>(i) + item * size;
        int64_t row = rows_;
        while (row > length && std::memchr(unread + (row - 1) * each, 0, each) == nullptr) --row;
        length = row;
      }
      call.out<int64_t>()[item] = length;
    }
    return absl::OkStatus();
  }

 private:
  struct Operand {
    bool is_mask;
    int64_t size;  // For one sequence.
  };

  int64_t batch_;
  int64_t rows_;
  int64_t least_;
  decltype(simd::NormalizeRoutines::keys_shown) keys_shown_;
  std::pmr::vector<Operand> operands_;
};

class LiveRows final : public Kernel {
 public:
  LiveRows(const KernelRequest& request, std::unique_ptr<Kernel> whole)
      : whole_(static_cast<RowKernel*>(whole.release())),
        batch_(request.in[lowered::OnLiveRows::kLengths].count()),
        rows_(whole_->rows().out_count / batch_),
        cores_(request.cpu.cores) {
    traits_ = whole_->traits();
  }

  absl::Status Run(const Call& call, int phase, int64_t chunk) override {
    // A product by so few rows waits for its weights.
    constexpr int64_t kFewestRows = 12;
    const std::span lengths(call.in<int64_t>(lowered::OnLiveRows::kLengths), batch_);
    int64_t live = 0;
    for (const int64_t length : lengths) live += length;
    const int64_t chunks = std::clamp<int64_t>(live / kFewestRows, 1, traits_.chunks[0]);
    // The whole kernel can share its columns between threads, and pays for no break between rows.
    if ((live + batch_ * kFewestRows / 2) / std::min(chunks, cores_) >=
        batch_ * rows_ / std::min(traits_.chunks[0], cores_))
      return whole_->Run(call, phase, chunk);

    // The chunks that work are spread out, since a thread is dealt neighbours.
    const int64_t index = chunk * chunks / traits_.chunks[0];
    if (index == (chunk + 1) * chunks / traits_.chunks[0]) return absl::OkStatus();
    const Interval share = Share(live, chunks, index);
    int64_t before = 0;
    for (int64_t item = 0; item < batch_ && before < share.end; before += lengths[item++]) {
      // With several chunks for each thread, cutting a sequence would only make products shorter.
      const bool cuts = chunks < 4 * cores_ || lengths[item] > live / chunks;
      const int64_t begin =
          cuts || before >= share.begin ? std::max<int64_t>(share.begin - before, 0) : rows_;
      const int64_t end = cuts ? std::min(share.end - before, lengths[item]) : lengths[item];
      if (begin < end) whole_->ComputeOwnRows(call, {item * rows_ + begin, item * rows_ + end});
    }
    return absl::OkStatus();
  }

 private:
  std::unique_ptr<RowKernel> whole_;
  int64_t batch_;
  int64_t rows_;  // Of one sequence.
  int64_t cores_;
};

}  // namespace

MadeKernel MakeLiveRows(const KernelRequest& request) {
  if (const auto* lengths = request.op.As<lowered::LiveLengths>())
    return request.New<LengthFinder>(request, lengths->least);
  const auto* live = request.op.As<lowered::OnLiveRows>();
  if (live == nullptr) return nullptr;
  const auto operands = lowered::OnLiveRows::OwnOperands(request.in);
  INFER_ASSIGN_OR_RETURN(std::unique_ptr<Kernel> whole,
                         MakeNativeKernel(request.For(live->op, {operands})));
  const auto* rows = dynamic_cast<const RowKernel*>(whole.get());
  const Fact& result = request.out[0];
  if (rows == nullptr || whole->traits().chunks.rank() != 1 ||
      rows->rows().out_count != result.count() / result.dim(-1))
    return whole;
  return request.New<LiveRows>(request, std::move(whole));
}

}  // namespace infer
