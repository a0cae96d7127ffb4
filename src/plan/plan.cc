#include "plan/plan.h"

#include <limits>
#include <mutex>

#include "base/errors.h"
#include "platform/worker_group.h"

namespace infer {
namespace {

using Clock = std::chrono::steady_clock;

[[gnu::cold]] absl::Status StepError(const Step& step, const absl::Status& error) {
  return Annotate(error, step.sources ? step.sources->front() : step.kernel->traits().name);
}

}  // namespace

inline void Plan::Apply(const std::vector<Patch>& patches, void* const* slots) {
  for (const Patch& patch : patches) {
    pointers_[patch.index] = static_cast<std::byte*>(slots[patch.slot]) + patch.offset;
  }
}

inline absl::Status Plan::RunStep(const Step& step, WorkerGroup& workers,
                                  const RunControl& control) {
  const Call call = {.inputs = &pointers_[step.inputs],
                     .outputs = &pointers_[step.outputs],
                     .workspace = static_cast<std::byte*>(pointers_[step.workspace]),
                     .scratch = arena_ + scratch_offset_};
  return step.single ? step.kernel->Run(call, 0, 0) : RunChunked(step, call, workers, control);
}

inline absl::Status Plan::RunSteps(WorkerGroup& workers, const RunControl& control) {
  if (control.deadline || control.observer != nullptr) [[unlikely]]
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

absl::Status Plan::RunChunked(const Step& step, const Call& call, WorkerGroup& workers,
                              const RunControl& control) const {
  const Ints& chunks = step.kernel->traits().chunks;
  for (int phase = 0; phase < chunks.rank(); ++phase) {
    if (!parallel_ || chunks[phase] == 1) {
      Call own = call;
      for (int64_t chunk = 0; chunk < chunks[phase]; ++chunk, own.continues = true) {
        INFER_RETURN_IF_ERROR(control.Check());
        INFER_RETURN_IF_ERROR(step.kernel->Run(own, phase, chunk));
      }
      continue;
    }
    // The first chunk's error is the one reported, whichever thread met it when.
    std::mutex mutex;
    absl::Status error;
    int64_t failed_chunk = std::numeric_limits<int64_t>::max();
    const auto job = [&](int seat, int64_t chunk, bool continues) {
      Call own = call;
      own.scratch += seat * scratch_bytes_;
      own.seat = seat;
      own.continues = continues;
      const absl::Status status = Guarded([&] {
        INFER_RETURN_IF_ERROR(control.Check());
        return Interruption::Watching(control, [&] { return step.kernel->Run(own, phase, chunk); });
      });
      if (status.ok()) return;
      const std::scoped_lock lock(mutex);
      if (chunk < failed_chunk) {
        failed_chunk = chunk;
        error = status;
      }
    };
    workers.ParallelFor(chunks[phase], job);
    INFER_RETURN_IF_ERROR(error);
  }
  return absl::OkStatus();
}

}  // namespace infer
