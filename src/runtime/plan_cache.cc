#include "runtime/plan_cache.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/errors.h"
#include "plan/specialize.h"
#include "platform/slow_call.h"
#include "platform/worker_group.h"

namespace infer {
namespace {

// The cache holds at most this many exact plans, and fewer if they are long: about 16 MB of steps.
// A plan holds no activations and no weights of its own.
constexpr size_t kMostPlans = 256;
constexpr size_t kMostSteps = 24'000;
constexpr size_t kFewestPlans = 4;
// Plans made for particular values, such as a count of boxes, rarely come round again.
constexpr size_t kMostValuePlans = 16;
// A segment that needs more has conditions that few sizes meet.
constexpr size_t kMostOpenPlans = 12;
// Where all sizes up to a bound are prepared, each mix of 0s, 1s and equal sizes may need one.
constexpr size_t kMostCoveringPlans = 160;
// So few sizes of images get the faster exact plans.
constexpr int64_t kFewPoints = 17;

double FlopsOf(const Plan& plan) {
  double flops = 0;
  for (const Step& step : plan.steps()) flops += step.kernel->traits().flops;
  return flops;
}

auto AsGiven(const std::vector<Fact>& inputs) {
  return [&](size_t i) { return GivenInput{&inputs[i].shape, inputs[i].value.data()}; };
}

// One more line, for the vendor kernels that read a little past their inputs.
size_t ArenaBytes(const Plan& plan, const Target& target) {
  return plan.arena_bytes(target.cpu.cores) + kBufferAlignment;
}

}  // namespace

absl::StatusOr<PlanCache::Entry*> PlanCache::For(GivenInputs given) {
  if (Exact* exact = FindExact(given)) return exact;
  // An exact plan may fit where an open one does not.
  absl::StatusOr<Entry*> open = FindOpen(given);
  if (open.ok() ? *open != nullptr : !absl::IsResourceExhausted(open.status())) return open;
  if (machine_.target.realtime) {
    INFER_RETURN_IF_ERROR(CheckRefusals(given));
    std::string shapes;
    for (size_t i = 0; i < stage_.inputs.size(); ++i) shapes += Cat(" ", *given(i).shape);
    return NotReady(
        "a realtime session runs only what Create prepared, and it has no plan for the shapes",
        shapes, " and the sizes that its data gives");
  }
  ++machine_.plans_missed;
  INFER_ASSIGN_OR_RETURN(const std::vector<Fact> inputs, FactsOf(given));
  return SlowCall(machine_.target.limits, [&] { return Make(inputs); });
}

absl::StatusOr<PlanCache::Entry*> PlanCache::Prepare(const std::vector<Fact>& inputs,
                                                     int64_t points) {
  if (machine_.rehearsal.was_met && points == 1) return For(AsGiven(inputs));
  return points == 1 ? Pin(inputs) : Cover(inputs, points);
}

absl::StatusOr<PlanCache::Entry*> PlanCache::Pin(const std::vector<Fact>& inputs) {
  Exact* exact = FindExact(AsGiven(inputs));
  if (exact == nullptr) {
    INFER_ASSIGN_OR_RETURN(exact, MakeExact(inputs));
    if (!machine_.target.realtime && FindOpen(AsGiven(inputs)).value_or(exact) == nullptr)
      StopOpening(MakeOpenIfAsFast(inputs).status());
  }
  exact->pinned = true;
  return exact;
}

// Sizing a plan is what gives it the memory and the forms of weights that this size needs.
absl::StatusOr<PlanCache::Entry*> PlanCache::Cover(const std::vector<Fact>& inputs,
                                                   int64_t points) {
  covers_ = true;
  if (Exact* exact = FindExact(AsGiven(inputs))) {
    exact->pinned = true;
    return exact;
  }
  INFER_ASSIGN_OR_RETURN(Entry* const open, FindOpen(AsGiven(inputs), /*will_grow=*/false));
  if (open != nullptr) return open;
  INFER_RETURN_IF_ERROR(CheckRefusals(AsGiven(inputs)));
  absl::StatusOr<Entry*> added = AddToCover(inputs, points);
  if (absl::IsInvalidArgument(added.status()) && refusals_.size() < kMostCoveringPlans) {
    if (auto refusal = SizeRefusal::Of(machine_.target, stage_, inputs))
      refusals_.push_back(std::move(refusal));
  }
  return added;
}

absl::StatusOr<PlanCache::Entry*> PlanCache::AddToCover(const std::vector<Fact>& inputs,
                                                        int64_t points) {
  const bool is_first = exact_.empty() && open_.empty();
  const bool wants_exact =
      (is_first || points <= kFewPoints) && !OpenPlan::CheckIsAsFast(stage_.graph).ok();
  if (!wants_exact && cannot_open_.ok() && OpenPlan::MayLeaveOpen(stage_)) {
    absl::StatusOr<Entry*> open =
        open_.size() < kMostCoveringPlans
            ? MakeOpen(inputs)
            : Unsupported("its graph takes another course for each new size");
    if (open.value_or(nullptr) != nullptr) {
      if (is_first) machine_.prepared_flops += FlopsOf(*(*open)->plan);
      return open;
    }
    // For any other error, the exact plan has the last word.
    if (absl::IsUnimplemented(open.status())) cannot_open_ = open.status();
  }
  if (!is_first && !cannot_open_.ok() && std::cmp_greater(points, kMostPlans)) {
    StopOpening(cannot_open_);
    return absl::OutOfRangeError(
        Cat(std::string(cannot_open_.message()), ", and over ", kMostPlans, " sizes are possible"));
  }
  INFER_ASSIGN_OR_RETURN(Exact* const exact, MakeExact(inputs));
  exact->pinned = true;
  return exact;
}

absl::Status PlanCache::CheckRefusals(GivenInputs given) {
  for (const std::unique_ptr<SizeRefusal>& refusal : refusals_)
    INFER_RETURN_IF_ERROR(refusal->Check(given));
  return absl::OkStatus();
}

void PlanCache::Clear() {
  exact_.clear();
  open_.clear();
}

PlanCache::Exact* PlanCache::FindExact(GivenInputs given) {
  const auto found =
      std::ranges::find_if(exact_, [&](const auto& entry) { return entry->Matches(given); });
  if (found == exact_.end()) return nullptr;
  (*found)->last_use = ++clock_;
  return found->get();
}

// Null if none is for these inputs.
absl::StatusOr<PlanCache::Entry*> PlanCache::FindOpen(GivenInputs given, bool will_grow) {
  // The oldest comes first, so that sizes keep the plan that was prepared for them.
  for (const std::unique_ptr<Open>& entry : open_) {
    INFER_ASSIGN_OR_RETURN(const bool fits, entry->owned->Resize(given));
    if (!fits) continue;
    for (size_t i = 0; i < entry->inputs.size(); ++i) {
      Fact& fact = entry->inputs[i];
      const GivenInput input = given(i);
      fact.shape = *input.shape;
      if (fact.value && fact.value.bytes() > 0)
        std::memcpy(fact.value.mutable_data(), input.data, fact.value.bytes());
    }
    INFER_RETURN_IF_ERROR(Equip(*entry, will_grow));
    return entry.get();
  }
  return nullptr;
}

absl::StatusOr<std::vector<Fact>> PlanCache::FactsOf(GivenInputs given) const {
  std::vector<Fact> facts;
  for (size_t i = 0; i < stage_.inputs.size(); ++i) {
    const auto [shape, data] = given(i);
    Fact& fact =
        facts.emplace_back(Fact::Of(stage_.graph.values[stage_.graph.inputs[i]].type, *shape));
    if (stage_.value_readers[i].empty()) continue;
    INFER_ASSIGN_OR_RETURN(
        fact.value, Tensor::Copy({fact.type, *shape, data, static_cast<size_t>(fact.count())}));
  }
  return facts;
}

absl::StatusOr<PlanCache::Entry*> PlanCache::Make(const std::vector<Fact>& inputs) {
  // Most sessions keep to one set of shapes. Those that do not then wait for no second plan.
  if (exact_.empty()) {
    INFER_ASSIGN_OR_RETURN(Entry* const first, MakeExact(inputs));
    StopOpening(MakeOpenIfAsFast(inputs).status());
    return first;
  }
  absl::StatusOr<Entry*> open = MakeOpenIfAsFast(inputs);
  if (open.value_or(nullptr) != nullptr) return open;
  // If this fails too, the fault is in the inputs.
  INFER_ASSIGN_OR_RETURN(Entry* const exact, MakeExact(inputs));
  StopOpening(open.status());
  return exact;
}

absl::StatusOr<PlanCache::Exact*> PlanCache::MakeExact(const std::vector<Fact>& inputs) {
  Target& target = machine_.target;
  INFER_ASSIGN_OR_RETURN(const Graph graph, SpecializeFor(target, stage_.graph, inputs));
  auto entry = std::make_unique<Exact>();
  INFER_ASSIGN_OR_RETURN(entry->inputs, FactsOf(AsGiven(inputs)));
  INFER_ASSIGN_OR_RETURN(entry->owned, Lower(graph, target, stage_.updates));
  const Plan& plan = *(entry->plan = entry->owned.get());
  INFER_RETURN_IF_ERROR(machine_.account.Reserve(machine_.arena, ArenaBytes(plan, target)));
  for (const Fact& fact : plan.outputs()) entry->output_bytes.push_back(fact.bytes());
  machine_.prepared_flops += FlopsOf(plan);
  // A model too small to share starts no thread.
  if (plan.parallel()) INFER_RETURN_IF_ERROR(machine_.workers->Staff());
  machine_.parallel |= plan.parallel();
  // Only now, so that the weight forms of an old plan pass to the new one.
  MakeRoomFor(*entry);
  entry->last_use = ++clock_;
  return exact_.emplace_back(std::move(entry)).get();
}

// Null if there is nothing to open, or the cache has stopped trying.
absl::StatusOr<PlanCache::Entry*> PlanCache::MakeOpenIfAsFast(const std::vector<Fact>& inputs) {
  if (!opens_ || !OpenPlan::MayLeaveOpen(stage_)) return nullptr;
  if (open_.size() >= kMostOpenPlans)
    return Unsupported("its graph takes another course for each new size");
  if (machine_.target.chooser.is_native())
    INFER_RETURN_IF_ERROR(OpenPlan::CheckIsAsFast(stage_.graph));
  return MakeOpen(inputs);
}

absl::StatusOr<PlanCache::Entry*> PlanCache::MakeOpen(const std::vector<Fact>& inputs) {
  auto entry = std::make_unique<Open>();
  INFER_ASSIGN_OR_RETURN(entry->owned, OpenPlan::Create(machine_.target, stage_, inputs));
  if (entry->owned == nullptr) return nullptr;
  entry->plan = &entry->owned->plan();
  // With values of its own, since it changes them.
  INFER_ASSIGN_OR_RETURN(entry->inputs, FactsOf(AsGiven(inputs)));
  entry->output_bytes.resize(stage_.outputs.size());
  INFER_RETURN_IF_ERROR(Equip(*entry, /*will_grow=*/false));
  return open_.emplace_back(std::move(entry)).get();
}

void PlanCache::StopOpening(const absl::Status& why) {
  if (why.ok() || absl::IsResourceExhausted(why)) return;
  opens_ = false;
  if (machine_.exact_reason.empty()) machine_.exact_reason = std::string(why.message());
}

// Gives a plan that was just sized its memory and its threads.
absl::Status PlanCache::Equip(Open& entry, bool will_grow) {
  const Plan& plan = *entry.plan;
  const size_t bytes = ArenaBytes(plan, machine_.target);
  if (bytes > machine_.arena.capacity() && !covers_ &&
      std::cmp_greater(bytes, machine_.target.limits.max_memory_bytes / 4)) {
    return Exhausted("near the limit on memory, an exact plan's smaller arena is needed");
  }
  INFER_RETURN_IF_ERROR(will_grow ? machine_.account.Extend(machine_.arena, bytes)
                                  : machine_.account.Reserve(machine_.arena, bytes));
  for (size_t i = 0; i < entry.output_bytes.size(); ++i)
    entry.output_bytes[i] = plan.outputs()[i].bytes();
  if (!plan.parallel() || entry.staffed) return absl::OkStatus();
  INFER_RETURN_IF_ERROR(
      SlowCall(machine_.target.limits, [&] { return machine_.workers->Staff(); }));
  entry.staffed = machine_.parallel = true;
  return absl::OkStatus();
}

void PlanCache::MakeRoomFor(const Exact& entry) {
  const bool by_value = std::ranges::any_of(entry.inputs, &Fact::is_constant);
  const size_t most = std::clamp(kMostSteps / (entry.plan->steps().size() + 1), kFewestPlans,
                                 by_value ? kMostValuePlans : kMostPlans);
  const auto evictable = [](const auto& old) { return !old->pinned; };
  while (std::cmp_greater_equal(std::ranges::count_if(exact_, evictable), most)) {
    exact_.erase(std::ranges::min_element(
        exact_, {}, [](const auto& old) { return std::pair(old->pinned, old->last_use); }));
  }
}

}  // namespace infer
