// What it costs to bring a second thread into a step.

#include <benchmark/benchmark.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "examples/check.h"
#include "platform/thread_pool.h"
#include "platform/worker_group.h"

namespace infer {
namespace {

// Neither chunk ends before both have begun, so the caller cannot do the worker's share.
double SecondsToMeet(WorkerGroup& group) {
  std::atomic<int> arrived = 0;
  const auto start = std::chrono::steady_clock::now();
  group.ParallelFor(2, [&](int, int64_t, bool) {
    ++arrived;
    while (arrived < 2 && std::chrono::steady_clock::now() - start < std::chrono::milliseconds(100))
      continue;
  });
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void PoolWakeUp(benchmark::State& state, bool asleep) {
  ThreadPool::Get().DetectBudget();
  const std::unique_ptr<WorkerGroup> group = Check(WorkerGroup::Create(2, /*follows_budget=*/true));
  if (group->threads() < 2) return state.SkipWithError("the CPU budget is one thread");
  for ([[maybe_unused]] auto turn : state) {
    if (asleep) {
      group->Dismiss();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    state.SetIterationTime(SecondsToMeet(*group));
  }
  group->Dismiss();
}

BENCHMARK_CAPTURE(PoolWakeUp, asleep, true)->UseManualTime()->Iterations(500);
BENCHMARK_CAPTURE(PoolWakeUp, spinning, false)->UseManualTime();

}  // namespace
}  // namespace infer
