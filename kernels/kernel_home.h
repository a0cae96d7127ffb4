#ifndef INFER_KERNELS_KERNEL_HOME_H_
#define INFER_KERNELS_KERNEL_HOME_H_

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <string_view>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "kernels/kernel.h"
#include "kernels/weight_store.h"

namespace infer {

// What a step with open sizes keeps for all of them: the forms of its weights, and memory for its
// kernel. A kernel is reshaped by constructing it again there, which allocates nothing.
class KernelHome final : public std::pmr::memory_resource {
 public:
  // Call it once the last kernel is gone. If that one did not fit, there is room for it afterwards.
  void Clear();
  bool has_overflowed() const { return used_ > memory_.size(); }

  // Null if there is none.
  const std::shared_ptr<const void>* FindForm(int operand, const FormKey& key) const;
  void KeepForm(int operand, const FormKey& key, std::shared_ptr<const void> form);

 private:
  struct KeptForm {
    int operand;
    std::string_view kind;
    Ints numbers;
    std::shared_ptr<const void> form;
  };

  void* do_allocate(size_t bytes, size_t alignment) override;
  void do_deallocate(void* block, size_t bytes, size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::vector<std::byte> memory_;
  size_t used_ = 0;  // Past the end of the memory, if some blocks are on the heap.
  std::vector<KeptForm> forms_;
};

// WeightStore::Form for a constant operand, through the request's home if it has one.
template <typename T, typename... Functions>
absl::StatusOr<std::shared_ptr<const T>> FormOf(const KernelRequest& request, int operand,
                                                const FormKey& key, const Functions&... functions) {
  KernelHome* const home = request.home;
  if (const auto* kept = home != nullptr ? home->FindForm(operand, key) : nullptr)
    return std::static_pointer_cast<const T>(*kept);
  INFER_ASSIGN_OR_RETURN(std::shared_ptr<const T> form,
                         request.store.Form<T>(request.in[operand], key, functions...));
  if (home != nullptr) home->KeepForm(operand, key, form);
  return form;
}

}  // namespace infer

#endif  // INFER_KERNELS_KERNEL_HOME_H_
