#ifndef INFER_KERNELS_WEIGHT_STORE_H_
#define INFER_KERNELS_WEIGHT_STORE_H_

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/errors.h"
#include "kernels/panel_matrix.h"
#include "ops/fact.h"

namespace infer {

// Tells apart all that a form depends on, beside the weights' bytes and shape.
struct FormKey {
  std::string_view kind;  // A literal.
  Ints numbers;
  std::string_view constants;  // The bytes of other operands of the same node.
};

// Bit for bit, and for numbers only.
bool SameWeights(const Tensor& a, const Tensor& b);

// A model's large weights, which its graph names by id, and the other forms of any of its constants
// (Winograd, a vendor's layout). Sessions share a form: it is made once, and freed with the last
// kernel that holds it. Safe for any thread once the model is loaded.
class WeightStore {
 public:
  // Only while the model is being loaded. Tied weights are panels that share their memory.
  WeightId Add(PanelMatrix panels);
  WeightId Add(Tensor plain);
  // After the last Add, and before any form is made: takes the entries of `other` that equal its
  // own, and shares their forms from then on. `other` may be in use, and may go first.
  absl::Status ShareWith(WeightStore& other);
  // Of all that was added.
  size_t bytes() const;

  // Null unless the weights were added in panels of f32, or in compact ones.
  std::shared_ptr<const PanelMatrix> Panels(const Fact& weights) const {
    return PanelsIf(weights, false);
  }
  std::shared_ptr<const PanelMatrix> CompactPanels(const Fact& weights) const {
    return PanelsIf(weights, true);
  }

  // A form of the constant `weights`. If there is none, `make` returns a StatusOr<T>.
  //
  // A form that loses nothing may come with `restore(form, plain)`, which writes the plain form's
  // elements and owns all that it needs. Such a form takes the place of an entry that is plain.
  template <typename T, typename Make, typename Restore = std::nullptr_t>
  absl::StatusOr<std::shared_ptr<const T>> Form(const Fact& weights, const FormKey& key, Make make,
                                                const Restore& restore = nullptr) {
    const auto make_erased = [&]() -> absl::StatusOr<Erased> {
      INFER_ASSIGN_OR_RETURN(T form, make());
      return std::make_shared<const T>(std::move(form));
    };
    INFER_ASSIGN_OR_RETURN(const Erased erased, GetErased(weights, key, make_erased));
    auto form = std::static_pointer_cast<const T>(erased);
    if constexpr (!std::is_null_pointer_v<Restore>) {
      DropPlain(weights, [form, restore](void* plain) { restore(*form, plain); });
    }
    return form;
  }

  // The one form of a large attribute of an op, such as a forest's trees. It stays with the store.
  template <typename T, typename Make>
  std::shared_ptr<const T> FormOfAttribute(const std::shared_ptr<const void>& attribute,
                                           Make make) {
    return std::static_pointer_cast<const T>(
        GetKept(attribute, [&]() -> Erased { return std::make_shared<const T>(make()); }));
  }

  // The constant as the op defines it, restored if the store has it in another form.
  absl::StatusOr<std::shared_ptr<const Tensor>> Plain(const Fact& weights);

 private:
  using Erased = std::shared_ptr<const void>;
  using Restorer = std::function<void(void* plain)>;

  struct Entry {
    std::shared_ptr<const PanelMatrix> panels;
    // Under the mutex. An entry without panels has one of the two.
    Tensor plain;
    Restorer restore;
    ElementType type = ElementType::kF32;  // Of those two.
    Shape shape;
  };
  // Stores that share a plain entry share this too.
  struct Forms {
    std::recursive_mutex mutex;  // One form may be made from another.
    std::map<std::pair<const void*, std::string>, std::weak_ptr<const void>> known;
    size_t sweep_at = 0;
  };

  const Entry& EntryOf(const Fact& weights) const {
    return *entries_[static_cast<int>(weights.stored)];
  }
  std::shared_ptr<const PanelMatrix> PanelsIf(const Fact& weights, bool compact) const {
    if (weights.stored == WeightId::kNone) return nullptr;
    const std::shared_ptr<const PanelMatrix>& panels = EntryOf(weights).panels;
    return panels && panels->packing().is_compact() == compact ? panels : nullptr;
  }
  absl::StatusOr<Erased> GetErased(const Fact& weights, const FormKey& name,
                                   absl::FunctionRef<absl::StatusOr<Erased>()> make);
  Erased GetKept(const Erased& attribute, absl::FunctionRef<Erased()> make);
  void DropPlain(const Fact& weights, Restorer restore);

  static absl::StatusOr<Tensor> Restored(const Entry& entry);

  std::vector<std::shared_ptr<Entry>> entries_;
  size_t plain_bytes_ = 0;
  std::shared_ptr<Forms> forms_ = std::make_shared<Forms>();
  bool borrows_forms_ = false;
  std::map<Erased, Erased> kept_;  // By attribute.
};

}  // namespace infer

#endif  // INFER_KERNELS_WEIGHT_STORE_H_
