#include "kernels/weight_forms.h"

#include "base/panel_matrix.h"
#include "platform/fork_guard.h"

namespace infer {

absl::StatusOr<WeightForms::Erased> WeightForms::GetErased(
    const Fact& weights, std::string_view name, absl::FunctionRef<absl::StatusOr<Erased>()> make) {
  const void* identity = weights.panels ? weights.panels.get() : weights.value.data();
  const std::pair key(identity, Cat(name, weights.shape));
  const ForkGuard fork_guard;
  const std::scoped_lock lock(mutex_);
  if (Erased form = forms_[key].lock()) return form;

  INFER_ASSIGN_OR_RETURN(const Erased form, make());
  // The form keeps its source alive, so that no other constant can come to have that address.
  const Erased holder(std::make_shared<std::pair<Fact, Erased>>(weights, form), form.get());
  forms_[key] = holder;
  if (forms_.size() > sweep_at_) {
    std::erase_if(forms_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * forms_.size();
  }
  return holder;
}

absl::StatusOr<std::shared_ptr<const Tensor>> WeightForms::Plain(const Fact& weights) {
  if (!weights.panels) return std::make_shared<const Tensor>(weights.value);
  return Get<Tensor>(weights, "plain", [&]() -> absl::StatusOr<Tensor> {
    INFER_ASSIGN_OR_RETURN(Tensor plain, Tensor::Allocate(weights.type, weights.shape));
    weights.panels->Unpack(plain.mutable_values<float>().data());
    return plain;
  });
}

}  // namespace infer
