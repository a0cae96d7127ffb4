#ifndef INFER_KERNELS_RANGE_KERNEL_H_
#define INFER_KERNELS_RANGE_KERNEL_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

#include "kernels/kernel.h"
#include "kernels/kernel_function.h"
#include "kernels/regions.h"

namespace infer {

// A kernel whose phases are each a function over a range of independent items.
class RangeKernel final : public Kernel {
 public:
  explicit RangeKernel(std::pmr::memory_resource* memory) : memory_(memory), phases_(memory) {}
  static std::unique_ptr<RangeKernel> Create(const KernelRequest& request, std::string_view name,
                                             Backend backend = Backend::kReference);

  // `body(call, begin, end)` returns a Status or nothing. `cost` is the bytes that a copy would
  // move in the time that one item takes; it decides how many items make a chunk.
  template <typename Body>
  void AddPhase(int64_t items, double cost, Body body) {
    if constexpr (std::is_void_v<std::invoke_result_t<Body&, const Call&, int64_t, int64_t>>) {
      AddPhase(items, cost, [body = std::move(body)](const Call& call, int64_t begin, int64_t end) {
        body(call, begin, end);
        return absl::OkStatus();
      });
    } else {
      Append(items, cost, Function(memory_, std::move(body)));
    }
  }

  // As the first phase of an update: see Traits::starts_with_copy.
  void AddCopyOfOperand(size_t bytes);

  template <typename T>
  Region<T> AddScratch(int64_t count) {
    return AddRegion<T>(traits_.scratch_bytes, count);
  }
  template <typename T>
  Region<T> AddWorkspace(int64_t count) {
    return AddRegion<T>(traits_.workspace_bytes, count);
  }
  Traits& mutable_traits() { return traits_; }

  absl::Status Run(const Call& call, int phase, int64_t chunk) override;

 private:
  using Function = KernelFunction<absl::Status(const Call&, int64_t, int64_t)>;

  struct Phase {
    int64_t items;
    int64_t chunk_items;
    Function body;
  };

  void Append(int64_t items, double cost, Function body);

  std::pmr::memory_resource* memory_;
  absl::InlinedVector<Phase, 2, std::pmr::polymorphic_allocator<Phase>> phases_;
};

// The cost of an item that must not be cut from the others of its phase.
inline constexpr double kInOrder = 0;

template <typename... Factors>
constexpr double CostOf(Factors... factors) {
  return (static_cast<double>(factors) * ...);
}

}  // namespace infer

#endif  // INFER_KERNELS_RANGE_KERNEL_H_
