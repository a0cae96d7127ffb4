#include "kernels/weight_store.h"

#include <cstring>
#include <unordered_set>

#include "platform/fork_guard.h"

namespace infer {
namespace {

bool SamePanels(const PanelMatrix& a, const PanelMatrix& b) {
  return a.layout() == b.layout() && a.packing() == b.packing() && a.width() == b.width() &&
         std::memcmp(a.panel(0, 0), b.panel(0, 0), a.bytes()) == 0;
}

}  // namespace

bool SameWeights(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && a.shape() == b.shape() &&
         std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

WeightId WeightStore::Add(PanelMatrix panels) {
  entries_.push_back(std::make_shared<Entry>(
      Entry{.panels = std::make_shared<const PanelMatrix>(std::move(panels))}));
  return static_cast<WeightId>(entries_.size() - 1);
}

WeightId WeightStore::Add(Tensor plain) {
  plain_bytes_ += plain.bytes();
  Entry entry = {.type = plain.type(), .shape = plain.shape()};
  entry.plain = std::move(plain);
  entries_.push_back(std::make_shared<Entry>(std::move(entry)));
  return static_cast<WeightId>(entries_.size() - 1);
}

absl::Status WeightStore::ShareWith(WeightStore& other) {
  if (!std::exchange(borrows_forms_, true)) forms_ = other.forms_;
  if (forms_ != other.forms_) return absl::OkStatus();
  for (size_t own = 0; own < entries_.size(); ++own) {
    const ForkGuard fork_guard;
    const std::scoped_lock lock(forms_->mutex);
    const Entry& entry = *entries_[own];
    for (size_t i = 0; i < other.entries_.size() && entries_[own].use_count() == 1; ++i) {
      const Entry& theirs = *other.entries_[i];
      bool same = entry.panels && theirs.panels && SamePanels(*entry.panels, *theirs.panels);
      // To restore takes long, so that is tried only in the likeliest place.
      if (entry.plain && (theirs.plain || (theirs.restore && i == own))) {
        INFER_ASSIGN_OR_RETURN(const Tensor plain, Restored(theirs));
        same = SameWeights(entry.plain, plain);
      }
      if (same) entries_[own] = other.entries_[i];
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> WeightStore::Restored(const Entry& entry) {
  if (entry.plain) return entry.plain;
  INFER_ASSIGN_OR_RETURN(Tensor plain, Tensor::Allocate(entry.type, entry.shape));
  entry.restore(plain.mutable_data());
  return plain;
}

size_t WeightStore::bytes() const {
  size_t bytes = plain_bytes_;
  std::unordered_set<const std::byte*> seen;
  for (const std::shared_ptr<Entry>& entry : entries_) {
    if (entry->panels && seen.insert(entry->panels->panel(0, 0)).second)
      bytes += entry->panels->bytes();
  }
  return bytes;
}

absl::StatusOr<WeightStore::Erased> WeightStore::GetErased(
    const Fact& weights, const FormKey& name, absl::FunctionRef<absl::StatusOr<Erased>()> make) {
  const void* identity = weights.value ? weights.value.data() : &EntryOf(weights);
  const std::pair key(identity, Cat(name.kind, name.numbers, weights.shape, name.constants));
  const ForkGuard fork_guard;
  const std::scoped_lock lock(forms_->mutex);
  if (Erased form = forms_->known[key].lock()) return form;

  INFER_ASSIGN_OR_RETURN(const Erased form, make());
  // A source outside the store is kept alive, so that no other constant can come to have its
  // address.
  const Erased holder(std::make_shared<std::pair<Fact, Erased>>(weights, form), form.get());
  forms_->known[key] = holder;
  if (forms_->known.size() > forms_->sweep_at) {
    std::erase_if(forms_->known, [](const auto& entry) { return entry.second.expired(); });
    forms_->sweep_at = 2 * forms_->known.size();
  }
  return holder;
}

WeightStore::Erased WeightStore::GetKept(const Erased& attribute,
                                         absl::FunctionRef<Erased()> make) {
  const ForkGuard fork_guard;
  const std::scoped_lock lock(forms_->mutex);
  Erased& form = kept_[attribute];
  if (!form) form = make();
  return form;
}

void WeightStore::DropPlain(const Fact& weights, Restorer restore) {
  if (weights.stored == WeightId::kNone) return;
  const ForkGuard fork_guard;
  const std::scoped_lock lock(forms_->mutex);
  Entry& entry = *entries_[static_cast<int>(weights.stored)];
  if (!entry.plain) return;
  entry.restore = std::move(restore);
  entry.plain = {};
}

absl::StatusOr<std::shared_ptr<const Tensor>> WeightStore::Plain(const Fact& weights) {
  if (weights.value) return std::make_shared<const Tensor>(weights.value);
  return Form<Tensor>(weights, {"plain"}, [&]() -> absl::StatusOr<Tensor> {
    const Entry& entry = EntryOf(weights);
    if (!entry.panels) return Restored(entry);
    INFER_ASSIGN_OR_RETURN(Tensor plain, Tensor::Allocate(weights.type, weights.shape));
    entry.panels->Unpack(plain.mutable_values<float>().data());
    return plain;
  });
}

}  // namespace infer
