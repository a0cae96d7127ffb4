#include "plan/plan.h"

#include <algorithm>
#include <limits>
#include <mutex>

#include "base/buffer.h"
#include "base/errors.h"
#include "plan/target.h"
#include "platform/worker_group.h"

namespace infer {
namespace {

using Clock = std::chrono::steady_clock;

[[gnu::cold]] absl::Status StepError(const Step& step, const absl::Status& error) {
  return Annotate(error, step.sources ? step.sources->front() : step.kernel->traits().name);
}

// Shares out `run(seat, chunk, continues)`. The first chunk's error is the one reported, whichever
// thread met it when.
template <typename RunChunk>
absl::Status RunInParallel(int64_t chunks, WorkerGroup& workers, const RunControl& control,
                           const RunChunk& run) {
  std::mutex mutex;
  absl::Status error;
  int64_t failed_chunk = std::numeric_limits<int64_t>::max();
  workers.ParallelFor(chunks, [&](int seat, int64_t chunk, bool continues) {
    const absl::Status status = Guarded([&] {
      INFER_RETURN_IF_ERROR(control.Check());
      return Interruption::Watching(control, [&] { return run(seat, chunk, continues); });
    });
    if (status.ok()) return;
    const std::scoped_lock lock(mutex);
    if (chunk < failed_chunk) {
      failed_chunk = chunk;
      error = status;
    }
  });
  return error;
}

Call OnSeat(Call call, int seat, size_t scratch_bytes, bool continues) {
  call.scratch += seat * scratch_bytes;
  call.seat = seat;
  call.continues = continues;
  return call;
}

}  // namespace

absl::Status Plan::Settle(const ArenaLayout& layout, const Target& target) {
  constexpr double kFlopsPerElement = 8;
  constexpr double kFlopsPerCycle = 32;
  size_t workspace_bytes = 0;
  size_t scratch_bytes = 0;
  bool chunked = false;
  double work = 0;
  for (Step& step : steps_) {
    const Kernel::Traits& traits = step.kernel->traits();
    if (step.open) workspace_bytes = std::max(workspace_bytes, traits.workspace_bytes);
    scratch_bytes = std::max(scratch_bytes, traits.scratch_bytes);
    step.single = traits.chunks.size() == 1 && traits.chunks[0] == 1;
    chunked |= std::ranges::any_of(traits.chunks, [](int64_t count) { return count > 1; });
    work +=
        std::max(traits.flops + kFlopsPerElement * step.elements, kFlopsPerCycle * traits.cycles);
  }
  const double shared_bytes =
      static_cast<double>(layout.bytes) + static_cast<double>(workspace_bytes);
  const auto most = static_cast<size_t>(target.limits.max_memory_bytes);
  if (shared_bytes + static_cast<double>(scratch_bytes) * target.cpu.cores >=
      static_cast<double>(most)) {
    return Exhausted("these shapes need ", layout.bytes + workspace_bytes, " bytes and ",
                     scratch_bytes, " more for each thread, and Limits::max_memory_bytes is ",
                     most);
  }
  scratch_offset_ = layout.bytes + RoundUp(static_cast<int64_t>(workspace_bytes), kBufferAlignment);
  scratch_bytes_ = RoundUp(static_cast<int64_t>(scratch_bytes), kBufferAlignment);
  parallel_ = chunked && work >= target.cpu.waking_flops;
  JoinSiblings();
  for (size_t i = 0; i < arena_places_.size(); ++i) {
    const auto [buffer, offset] = arena_places_[i];
    arena_patches_[i].offset =
        offset + (buffer < 0                            ? 0
                  : buffer < std::ssize(layout.offsets) ? layout.offsets[buffer]
                                                        : layout.bytes);
  }
  arena_ = nullptr;
  return absl::OkStatus();
}

void Plan::JoinSiblings() {
  Step* first = nullptr;
  for (Step& step : steps_) {
    const Kernel::Traits& traits = step.kernel->traits();
    const bool can_join = parallel_ && traits.chunks.size() == 1 && traits.workspace_bytes == 0 &&
                          traits.backend == Backend::kNative;
    step.together = 1;
    if (can_join && first != nullptr && step.has_sibling_before) {
      step.together = 0;
      ++first->together;
      step.single = first->single = false;
    } else {
      first = can_join ? &step : nullptr;
    }
  }
}

inline void Plan::Apply(const std::vector<Patch>& patches, void* const* slots) {
  for (const Patch& patch : patches) {
    pointers_[patch.index] = static_cast<std::byte*>(slots[patch.slot]) + patch.offset;
  }
}

inline Call Plan::CallOf(const Step& step) {
  return {.inputs = &pointers_[step.inputs],
          .outputs = &pointers_[step.outputs],
          .workspace = static_cast<std::byte*>(pointers_[step.workspace]),
          .scratch = arena_ + scratch_offset_};
}

std::vector<Call> Plan::Calls(void* const* slots) {
  arena_ = static_cast<std::byte*>(slots[kArenaSlot]);
  Apply(arena_patches_, slots);
  Apply(port_patches_, slots);
  std::vector<Call> calls;
  calls.reserve(steps_.size());
  for (const Step& step : steps_) calls.push_back(CallOf(step));
  return calls;
}

inline absl::Status Plan::RunStep(const Step& step, WorkerGroup& workers,
                                  const RunControl& control) {
  const Call call = CallOf(step);
  return step.single ? step.kernel->Run(call, 0, 0) : RunChunked(step, call, workers, control);
}

inline absl::Status Plan::RunSteps(WorkerGroup& workers, const RunControl& control) {
  if (control.deadline || control.callers_flag != nullptr || control.observer != nullptr)
      [[unlikely]]
    return RunWatched(workers, control);
  for (const Step& step : steps_) {
    if (control.cancelled.load(std::memory_order_relaxed)) [[unlikely]]
      return control.Check();
    if (const absl::Status status = RunStep(step, workers, control); !status.ok()) [[unlikely]] {
      return StepError(step, status);
    }
  }
  return absl::OkStatus();
}

absl::Status Plan::Run(void* const* slots, WorkerGroup& workers, const RunControl& control) {
  if (slots[kArenaSlot] != arena_) [[unlikely]] {
    arena_ = static_cast<std::byte*>(slots[kArenaSlot]);
    Apply(arena_patches_, slots);
  }
  Apply(port_patches_, slots);
  return Interruption::Watching(control, [&] { return RunSteps(workers, control); });
}

absl::Status Plan::RunWatched(WorkerGroup& workers, const RunControl& control) {
  for (const Step& step : steps_) {
    INFER_RETURN_IF_ERROR(control.Check());
    const Clock::time_point start =
        control.observer != nullptr ? Clock::now() : Clock::time_point();
    if (const absl::Status status = RunStep(step, workers, control); !status.ok())
      return StepError(step, status);
    if (control.observer != nullptr) control.observer->OnStep(step, start, Clock::now());
  }
  return absl::OkStatus();
}

absl::Status Plan::RunTogether(std::span<const Step> steps, WorkerGroup& workers,
                               const RunControl& control) {
  const auto chunks_of = [](const Step& step) { return step.kernel->traits().chunks[0]; };
  int64_t chunks = 0;
  for (const Step& step : steps) chunks += chunks_of(step);
  return RunInParallel(chunks, workers, control, [&](int seat, int64_t chunk, bool continues) {
    const Step* step = steps.data();
    for (; chunk >= chunks_of(*step); ++step) chunk -= chunks_of(*step);
    return step->kernel->Run(OnSeat(CallOf(*step), seat, scratch_bytes_, continues && chunk > 0), 0,
                             chunk);
  });
}

absl::Status Plan::RunChunked(const Step& step, const Call& call, WorkerGroup& workers,
                              const RunControl& control) {
  // A profile times each step apart.
  if (step.together != 1 && control.observer == nullptr) {
    return step.together == 0
               ? absl::OkStatus()
               : RunTogether({&step, static_cast<size_t>(step.together)}, workers, control);
  }
  const Ints& chunks = step.kernel->traits().chunks;
  const bool is_copied =
      step.kernel->traits().starts_with_copy && call.inputs[0] == call.outputs[0];
  for (int phase = is_copied ? 1 : 0; phase < chunks.rank(); ++phase) {
    if (!parallel_ || chunks[phase] == 1) {
      Call own = call;
      for (int64_t chunk = 0; chunk < chunks[phase]; ++chunk, own.continues = true) {
        INFER_RETURN_IF_ERROR(control.Check());
        INFER_RETURN_IF_ERROR(step.kernel->Run(own, phase, chunk));
      }
      continue;
    }
    INFER_RETURN_IF_ERROR(RunInParallel(
        chunks[phase], workers, control, [&](int seat, int64_t chunk, bool continues) {
          return step.kernel->Run(OnSeat(call, seat, scratch_bytes_, continues), phase, chunk);
        }));
  }
  return absl::OkStatus();
}

}  // namespace infer
