#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "platform/cpu_budget.h"
#include "platform/threads.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/process.h"
#include "tests/support/temp_folder.h"

namespace infer::test {
namespace {

TEST(WorkerCpus, FollowTasksetButNotAPinOnOneThread) {
  if (kEmulated) GTEST_SKIP() << "the emulator cannot start a program";
  const CpuBudget budget = DetectCpuBudget();
  if (budget.cpus < 2) GTEST_SKIP() << "this needs two CPUs";
  const TempFolder folder;
  const auto seen = [&](const std::string& launcher, const char* steps) {
    const std::string line =
        Cat(launcher, " '" INFER_WORKER_CPUS "' ", steps, " >", folder / "out");
    EXPECT_EQ(std::system(line.c_str()), 0);
    return folder.Read("out");
  };
  const std::string all = Cat(std::ceil(budget.cpus), " ", budget.allowed_cpus);
  const std::string taskset = Cat("taskset -c ", sched_getcpu());
  EXPECT_EQ(seen("", "pin"), all);
  EXPECT_EQ(seen("OMP_PROC_BIND=true", "openmp"), all);
  EXPECT_EQ(seen(taskset, ""), "1 1");
  EXPECT_EQ(seen("OMP_PROC_BIND=true " + taskset, "openmp"), "1 1");
  EXPECT_EQ(seen("", "fork pin"), "1 1");
  if (kSanitized || std::string_view(INFER_LIBRARY).ends_with(".a")) return;
  // The pin is there before libinfer is.
  EXPECT_EQ(seen("OMP_PROC_BIND=true LD_PRELOAD='libgomp.so.1 " INFER_LIBRARY "'", ""), all);
  EXPECT_EQ(seen("OMP_PROC_BIND=true LD_PRELOAD='" INFER_LIBRARY " libgomp.so.1'", ""), all);
}

void ExpectWorkersLikeTheProcess(const Scheduling& first_caller) {
  const Network network;
  const SessionOptions options = {.threads = 2, .shapes = {{{"x", network.x.shape()}}}};
  const Scheduling process = Scheduling::OfThread(0);
  std::optional<Session> first;
  std::thread([&] {
    first_caller.ApplyToThisThread();
    first = Start(network.model, options);
  }).join();
  Session second = Start(network.model, options);
  ASSERT_TRUE(ThreadsComeTo(2));
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const Scheduling thread = Scheduling::OfThread(std::stoi(task.path().filename()));
    EXPECT_EQ(thread.policy, process.policy);
    EXPECT_EQ(thread.niceness, process.niceness);
  }
  EXPECT_EQ(RanOn(*first, network.x), RanOn(second, network.x));
}

TEST(WorkerScheduling, IsNotThatOfTheFirstCallerWithPrivilegesOrWithout) {
  if (kEmulated) GTEST_SKIP() << "the emulator has threads of its own";
  constexpr uid_t kNobody = 65534;
  for (const bool privileged : {true, false}) {
    for (const Scheduling caller : {Scheduling{.niceness = 19}, Scheduling{SCHED_IDLE},
                                    Scheduling{SCHED_BATCH}, Scheduling{SCHED_FIFO, 1}}) {
      EXPECT_TRUE(PassesInChild([&] {
        if (!privileged && getuid() == 0) {
          ASSERT_EQ(setuid(kNobody), 0);
        }
        ExpectWorkersLikeTheProcess(caller);
      })) << "policy "
          << caller.policy << (privileged ? "" : ", unprivileged");
    }
  }
}

}  // namespace
}  // namespace infer::test
