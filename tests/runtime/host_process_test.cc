#include <dlfcn.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "platform/cpu_budget.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/process.h"

namespace infer::test {
namespace {

TEST(Fork, AChildRunsAndDestroysAnInheritedSessionOnAllItsThreads) {
  if (kEmulated) GTEST_SKIP() << "the emulator has threads of its own";
  const Network network;
  std::optional<Session> session = Start(network.model, {.threads = 2});
  const Floats expected = RanOn(*session, network.x);
  EXPECT_TRUE(PassesInChild([&] {
    EXPECT_EQ(Ran(*session), expected);
    EXPECT_EQ(ProcessStatus("Threads"), std::min(DetectCpuBudget().allowed_cpus, 2));
    EXPECT_TRUE(PassesInChild([&] { session.reset(); }));
    session.reset();
    std::exit(testing::Test::HasFailure() ? 1 : 0);  // The pool stops in a static destructor.
  }));
  EXPECT_EQ(Ran(*session), expected);
}

TEST(Fork, IsSafeWhileOtherThreadsPrepareAndRun) {
  if (kEmulated) GTEST_SKIP() << "the emulator has threads of its own";
  if (kSanitized) GTEST_SKIP() << "a sanitizer's own locks do not survive this";
  const Network network;
  const auto run = [&] {
    Session session = Start(network.model, {.threads = 2});
    return RanOn(session, network.x);
  };
  const Floats expected = run();
  const std::jthread busy([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_EQ(run(), expected);
  });
  for (int i = 0; i < 20; ++i) ASSERT_TRUE(PassesInChild([&] { EXPECT_EQ(run(), expected); }));
}

TEST(Unloading, LeavesNoThreadAndNoMemoryBehind) {
  const int64_t threads = ProcessStatus("Threads");
  const auto cycle = [&](int times) {
    for (int i = 0; i < times; ++i) {
      void* plugin = dlopen(INFER_TEST_PLUGIN, RTLD_NOW);
      ASSERT_NE(plugin, nullptr) << dlerror();
      const auto run = reinterpret_cast<float (*)()>(dlsym(plugin, "SumOnThreeThreads"));
      ASSERT_EQ(run(), 2 << 20);
      ASSERT_EQ(ProcessStatus("Threads"), threads + 2);
      ASSERT_EQ(dlclose(plugin), 0);
      ASSERT_TRUE(ThreadsComeTo(threads));
    }
  };
  cycle(kSanitized ? 3 : 100);  // The allocator's own caches take this long to fill.
  const int64_t heap = HeapBytes();
  cycle(kSanitized ? 0 : 40);
  EXPECT_LT(HeapBytes() - heap, 4000);
}

TEST(Workers, StartOnlyForAModelThatCanUseThemAndAreShared) {
  if (kEmulated) GTEST_SKIP() << "the emulator has threads of its own";
  EXPECT_TRUE(PassesInChild([] {
    Session small = Start(Doubler("f32[1]"), {.threads = 4});
    EXPECT_EQ(RanOn(small, F32({1}, {1})), Floats{2});
    EXPECT_EQ(ProcessStatus("Threads"), 1);
    const Model large = Doubler("f32[1000000]");
    const Session sessions[] = {Start(large, {.threads = 2}), Start(large, {.threads = 4}),
                                Start(large, {.threads = 3})};
    EXPECT_EQ(ProcessStatus("Threads"), 4);
    EXPECT_EQ(sessions[2].threads(), 3);
  }));
}

TEST(Workers, StartForASlowStepOfLittleArithmetic) {
  if (kEmulated) GTEST_SKIP() << "the emulator has threads of its own";
  EXPECT_TRUE(PassesInChild([] {
    Sketch s;
    const Expr x = s.Input("f32[100000]");
    const Model power = s.Build({s.Emit(op::Binary{op::BinaryKind::kPow}, {x, x})}).value();
    const Session session = Start(power, {.threads = 2});
    EXPECT_EQ(ProcessStatus("Threads"), 2);
  }));
}

TEST(Workers, TakeNoSignalsAndNotTheAffinityOfAPinnedCaller) {
  if (kEmulated) GTEST_SKIP() << "the emulator has threads of its own";
  EXPECT_TRUE(PassesInChild([] {
    std::thread([] {
      cpu_set_t one;
      CPU_ZERO(&one);
      CPU_SET(sched_getcpu(), &one);
      ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
      Start(Doubler("f32[1000000]"), {.threads = 2});
    }).join();
    ASSERT_TRUE(ThreadsComeTo(2));
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
      const pid_t thread = std::stoi(task.path().filename());
      cpu_set_t mask;
      ASSERT_EQ(sched_getaffinity(thread, sizeof(mask), &mask), 0);
      EXPECT_EQ(CPU_COUNT(&mask), DetectCpuBudget().allowed_cpus);
      std::ifstream status(task.path() / "status");
      std::string word;
      while (status >> word && word != "SigBlk:") continue;
      status >> word;
      EXPECT_EQ(std::stoull(word, nullptr, 16) >> (SIGTERM - 1) & 1, thread != getpid());
    }
  }));
}

TEST(Quota, IsFollowedAsItChanges) {
  const CpuBudget budget = DetectCpuBudget();
  if (budget.cpus < 2 || budget.groups.empty() || budget.groups[0].period.empty()) {
    GTEST_SKIP() << "this needs two CPUs and cgroup version 1";
  }
  const std::filesystem::path group =
      std::filesystem::path(budget.groups[0].quota).replace_filename(Cat("infer-test-", getpid()));
  if (mkdir(group.c_str(), 0755) != 0) GTEST_SKIP() << "cannot make " << group;
  EXPECT_TRUE(PassesInChild([&] {
    const auto set_quota = [&](int quota) { std::ofstream(group / "cpu.cfs_quota_us") << quota; };
    set_quota(50'000);
    std::ofstream(group / "cgroup.procs") << getpid();
    const Network network;
    Session session = Start(network.model, {.shapes = {{{"x", network.x.shape()}}}});
    EXPECT_EQ(session.threads(), 1);
    const Floats expected = RanOn(session, network.x);
    for (const int threads : {2, 1}) {
      set_quota(threads * 75'000);
      EXPECT_TRUE(Eventually([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        return Ran(session) != expected || session.threads() == threads;
      }));
      EXPECT_EQ(Ran(session), expected);
    }
  }));
  EXPECT_EQ(rmdir(group.c_str()), 0);
}

}  // namespace
}  // namespace infer::test
