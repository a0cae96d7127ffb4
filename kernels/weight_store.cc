#include "kernels/weight_store.h"

#include <unordered_set>
#include "platform/fork_guard.h"

namespace infer {

WeightId WeightStore::Add(PanelMatrix panels) {
  entries_.push_back({.panels = std::make_shared<const PanelMatrix>(std::move(panels))});
  return static_cast<WeightId>(entries_.size() - 1);
}

WeightId WeightStore::Add(Tensor plain) {
  plain_bytes_ += plain.bytes();
  entries_.push_back({.plain = std::move(plain)});
  return static_cast<WeightId>(entries_.size() - 1);
}

size_t WeightStore::bytes() const {
  size_t bytes = plain_bytes_;
  std::unordered_set<const std::byte*> seen;
  for (const Entry& entry : entries_) {
    if (entry.panels && seen.insert(entry.panels->panel(0, 0)).second)
      bytes += entry.panels->bytes();
  }
  return bytes;
}

absl::StatusOr<WeightStore::Erased> WeightStore::GetErased(
    const Fact& weights, const FormKey& name, absl::FunctionRef<absl::StatusOr<Erased>()> make) {
  const void* identity = weights.value ? weights.value.data() : &EntryOf(weights);
  const std::pair key(identity, Cat(name.kind, name.numbers, weights.shape, name.constants));
  const ForkGuard fork_guard;
  const std::scoped_lock lock(mutex_);
  if (Erased form = forms_[key].lock()) return form;

  INFER_ASSIGN_OR_RETURN(const Erased form, make());
  // A source outside the store is kept alive, so that no other constant can come to have its
  // address.
  const Erased holder(std::make_shared<std::pair<Fact, Erased>>(weights, form), form.get());
  forms_[key] = holder;
  if (forms_.size() > sweep_at_) {
    std::erase_if(forms_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * forms_.size();
  }
  return holder;
}

WeightStore::Erased WeightStore::GetKept(const Erased& attribute,
                                         absl::FunctionRef<Erased()> make) {
  const ForkGuard fork_guard;
  const std::scoped_lock lock(mutex_);
  Erased& form = kept_[attribute];
  if (!form) form = make();
  return form;
}

void WeightStore::DropPlain(const Fact& weights, Restorer restore) {
  if (weights.stored == WeightId::kNone) return;
  const ForkGuard fork_guard;
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[static_cast<int>(weights.stored)];
  if (!entry.plain) return;
  entry.restore = std::move(restore);
  entry.plain = {};
}

absl::StatusOr<std::shared_ptr<const Tensor>> WeightStore::Plain(const Fact& weights) {
  if (weights.value) return std::make_shared<const Tensor>(weights.value);
  return Form<Tensor>(weights, {"plain"}, [&]() -> absl::StatusOr<Tensor> {
    const Entry& entry = EntryOf(weights);
    if (entry.plain) return entry.plain;
    INFER_ASSIGN_OR_RETURN(Tensor plain, Tensor::Allocate(weights.type, weights.shape));
    entry.panels ? entry.panels->Unpack(plain.mutable_values<float>().data())
                 : entry.restore(plain.mutable_data());
    return plain;
  });
}

}  // namespace infer
