#ifndef INFER_KERNELS_WEIGHT_STORE_H_
#define INFER_KERNELS_WEIGHT_STORE_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/errors.h"
#include "kernels/panel_matrix.h"
#include "ops/fact.h"

namespace infer {

// A model's large weights, which its graph names by id, and the other forms of any of its constants
// (Winograd, a vendor's layout). Sessions share a form: it is made once, and freed with the last
// kernel that holds it. Safe for any thread once the model is loaded.
class WeightStore {
 public:
  // Only while the model is being loaded.
  WeightId Add(PanelMatrix panels);
  // Of all that was added.
  size_t bytes() const;
  // Null for a constant that has its value.
  std::shared_ptr<const PanelMatrix> Panels(const Fact& weights) const {
    return weights.stored == WeightId::kNone ? nullptr : entries_[static_cast<int>(weights.stored)];
  }

  // The form `name` of the constant `weights`. If there is none, `make` returns a StatusOr<T>.
  // The name must tell apart all that the result depends on beside the weights' bytes and shape.
  template <typename T, typename Make>
  absl::StatusOr<std::shared_ptr<const T>> Form(const Fact& weights, std::string_view name,
                                                Make make) {
    const auto make_erased = [&]() -> absl::StatusOr<Erased> {
      INFER_ASSIGN_OR_RETURN(T form, make());
      return std::make_shared<const T>(std::move(form));
    };
    INFER_ASSIGN_OR_RETURN(const Erased form, GetErased(weights, name, make_erased));
    return std::static_pointer_cast<const T>(form);
  }

  // The constant as the op defines it, unpacked if it is in panels.
  absl::StatusOr<std::shared_ptr<const Tensor>> Plain(const Fact& weights);

 private:
  using Erased = std::shared_ptr<const void>;
  absl::StatusOr<Erased> GetErased(const Fact& weights, std::string_view name,
                                   absl::FunctionRef<absl::StatusOr<Erased>()> make);

  std::vector<std::shared_ptr<const PanelMatrix>> entries_;
  std::recursive_mutex mutex_;  // One form may be made from another.
  std::map<std::pair<const void*, std::string>, std::weak_ptr<const void>> forms_;
  size_t sweep_at_ = 0;
};

}  // namespace infer

#endif  // INFER_KERNELS_WEIGHT_STORE_H_
