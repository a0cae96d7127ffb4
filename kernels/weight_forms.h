#ifndef INFER_KERNELS_WEIGHT_FORMS_H_
#define INFER_KERNELS_WEIGHT_FORMS_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/errors.h"
#include "ops/fact.h"

namespace infer {

// Other forms of a model's constants (Winograd, a vendor's layout), shared between sessions. Each
// is made once and freed with the last kernel that holds it. Safe for any thread.
class WeightForms {
 public:
  // The form `name` of the constant `weights`. If there is none, `make` returns a StatusOr<Form>.
  // The name must tell apart all that the result depends on beside the weights' bytes and shape.
  template <typename Form, typename Make>
  absl::StatusOr<std::shared_ptr<const Form>> Get(const Fact& weights, std::string_view name,
                                                  Make make) {
    const auto make_erased = [&]() -> absl::StatusOr<Erased> {
      INFER_ASSIGN_OR_RETURN(Form form, make());
      return std::make_shared<const Form>(std::move(form));
    };
    INFER_ASSIGN_OR_RETURN(const Erased form, GetErased(weights, name, make_erased));
    return std::static_pointer_cast<const Form>(form);
  }

  // The constant as the op defines it, unpacked if it is in panels.
  absl::StatusOr<std::shared_ptr<const Tensor>> Plain(const Fact& weights);

 private:
  using Erased = std::shared_ptr<const void>;
  absl::StatusOr<Erased> GetErased(const Fact& weights, std::string_view name,
                                   absl::FunctionRef<absl::StatusOr<Erased>()> make);

  std::recursive_mutex mutex_;  // One form may be made from another.
  std::map<std::pair<const void*, std::string>, std::weak_ptr<const void>> forms_;
  size_t sweep_at_ = 0;
};

}  // namespace infer

#endif  // INFER_KERNELS_WEIGHT_FORMS_H_
