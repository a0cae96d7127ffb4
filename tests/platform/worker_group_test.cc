#include "platform/worker_group.h"

#include <thread>

#include "platform/thread_pool.h"
#include "tests/support/process.h"

namespace infer::test {
namespace {

std::unique_ptr<WorkerGroup> MakeWorkerGroup(int seats) {
  ThreadPool::Get().DetectBudget();
  return WorkerGroup::Create(seats, /*follows_budget=*/false).value();
}

// The counts are plain integers, so that the race detector checks the group's orderings too.
void RunManyJobs(int seats) {
  const std::unique_ptr<WorkerGroup> group = MakeWorkerGroup(seats);
  std::vector<int> runs(64);
  std::vector<int> expected(64);
  for (int job = 0; job < 500; ++job) {
    const int chunks = job * 7 % 65;
    std::vector<int64_t> previous(seats, -2);
    group->ParallelFor(chunks, [&](int seat, int64_t chunk, bool continues) {
      EXPECT_TRUE(!continues || previous.at(seat) == chunk - 1);
      previous.at(seat) = chunk;
      ++runs[chunk];
    });
    for (int chunk = 0; chunk < chunks; ++chunk) ++expected[chunk];
    ASSERT_EQ(runs, expected);
    if (job % 50 == 0) group->Dismiss();
  }
}

TEST(WorkerGroup, RunsEveryChunkOnceAloneOrBesideOtherGroups) {
  for (const int seats : {1, 2, 5}) RunManyJobs(seats);
  std::vector<std::jthread> callers;
  for (const int seats : {2, 3, 2}) callers.emplace_back(RunManyJobs, seats);
  callers.clear();
  EXPECT_TRUE(Eventually([] { return ThreadPool::Get().awake() == 0; }));
}

TEST(WorkerGroup, LetsTheCallerTakeTheChunksOfAWorkerThatStalls) {
  const std::unique_ptr<WorkerGroup> group = MakeWorkerGroup(2);
  if (ThreadPool::Get().cpus() < 2) GTEST_SKIP() << "this needs two CPUs";
  std::atomic<bool> stalled = false;
  ASSERT_TRUE(Eventually([&] {  // A worker that is slow to wake may miss a job.
    std::atomic<int> done = 0;
    group->ParallelFor(100, [&](int seat, int64_t, bool) {
      if (seat == 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
      if (seat == 1 && !stalled.exchange(true)) {
        EXPECT_TRUE(Eventually([&] { return done == 99; }));
      }
      ++done;
    });
    return stalled.load();
  }));
}

}  // namespace
}  // namespace infer::test
