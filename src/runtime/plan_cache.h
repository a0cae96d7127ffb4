#ifndef INFER_RUNTIME_PLAN_CACHE_H_
#define INFER_RUNTIME_PLAN_CACHE_H_

#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "plan/open_plan.h"
#include "plan/size_refusal.h"
#include "runtime/stage_runner.h"

namespace infer {

// The plans of one segment in one session. The first shapes that it meets, and those that are
// listed, get exact plans. Others resize an open plan, unless the segment can have none.
class PlanCache {
 public:
  struct Entry {
    // The shapes that it is now for, with the values that they depend on.
    std::vector<Fact> inputs;
    Plan* plan = nullptr;
    std::vector<size_t> output_bytes;

    template <typename Inputs>
    bool Matches(const Inputs& given) const {
      for (size_t i = 0; i < inputs.size(); ++i) {
        const Fact& made_for = inputs[i];
        const GivenInput input = given(i);
        if (!IsSameShape(made_for.shape, *input.shape)) return false;
        const size_t bytes = made_for.value ? made_for.value.bytes() : 0;
        if (bytes > 0 && std::memcmp(made_for.value.data(), input.data, bytes) != 0) return false;
      }
      return true;
    }
  };

  PlanCache(const Stage& stage, Machine& machine) : stage_(stage), machine_(machine) {}

  // An entry lasts, and stays as it is, until the next call. The machine's arena is large enough
  // for it.
  absl::StatusOr<Entry*> For(GivenInputs given);
  // The same for one of `points` sets of inputs that the machine's Rehearsal is trying, whose plan
  // is never evicted. `inputs` have values where the shapes depend on them. OutOfRange if so many
  // would take too many plans.
  absl::StatusOr<Entry*> Prepare(const std::vector<Fact>& inputs, int64_t points);
  void Clear();

 private:
  struct Exact : Entry {
    std::unique_ptr<Plan> owned;
    bool pinned = false;
    uint64_t last_use = 0;
  };
  struct Open : Entry {
    std::unique_ptr<OpenPlan> owned;
    bool staffed = false;
  };

  absl::StatusOr<Entry*> Pin(const std::vector<Fact>& inputs);
  absl::StatusOr<Entry*> Cover(const std::vector<Fact>& inputs, int64_t points);
  absl::StatusOr<Entry*> AddToCover(const std::vector<Fact>& inputs, int64_t points);
  absl::Status CheckRefusals(GivenInputs given);
  Exact* FindExact(GivenInputs given);
  absl::StatusOr<Entry*> FindOpen(GivenInputs given, bool will_grow = true);
  absl::StatusOr<std::vector<Fact>> FactsOf(GivenInputs given) const;
  absl::StatusOr<Entry*> Make(const std::vector<Fact>& inputs);
  absl::StatusOr<Exact*> MakeExact(const std::vector<Fact>& inputs);
  absl::StatusOr<Entry*> MakeOpenIfAsFast(const std::vector<Fact>& inputs);
  absl::StatusOr<Entry*> MakeOpen(const std::vector<Fact>& inputs);
  void StopOpening(const absl::Status& why);
  absl::Status Equip(Open& entry, bool will_grow);
  void MakeRoomFor(const Exact& entry);

  const Stage& stage_;
  Machine& machine_;
  std::vector<std::unique_ptr<Exact>> exact_;
  std::vector<std::unique_ptr<Open>> open_;
  std::vector<std::unique_ptr<SizeRefusal>> refusals_;
  absl::Status cannot_open_;
  bool covers_ = false;  // It was prepared for more than one set of inputs at a time.
  bool opens_ = true;    // For sizes that a Run meets.
  uint64_t clock_ = 0;
};

}  // namespace infer

#endif  // INFER_RUNTIME_PLAN_CACHE_H_
