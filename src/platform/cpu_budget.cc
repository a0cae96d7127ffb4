#include "platform/cpu_budget.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <vector>

#include "absl/strings/numbers.h"
#include "base/errors.h"
#include "platform/cgroup.h"

namespace infer {
namespace {

constexpr int kMostThreads = 4096;

// Zero if the mask cannot be read. The kernel refuses a mask narrower than its own, whose width
// nothing reliably tells, so it is found by doubling.
int CountAllowedCpus(const CpuFacts& facts) {
  constexpr size_t kMostSets = 1024;  // Of 1024 CPUs each.
  for (size_t sets = 1; sets <= kMostSets; sets *= 2) {
    std::vector<cpu_set_t> mask(sets);
    const size_t bytes = sets * sizeof(cpu_set_t);
    // The main thread's mask: a caller pinned to one core says nothing about the process.
    if (facts.get_affinity(getpid(), bytes, mask.data()) == 0) {
      return CPU_COUNT_S(bytes, mask.data());
    }
    if (errno != EINVAL) break;
  }
  return 0;
}

CpuBudget FromSystem(const CpuFacts& facts) {
  const int allowed = CountAllowedCpus(facts);
  CpuBudget budget{static_cast<double>(allowed > 0 ? allowed : std::max(facts.online_cpus, 1)),
                   allowed > 0 ? "the affinity mask" : "the online CPUs"};
  budget.allowed_cpus = static_cast<int>(budget.cpus);
  const std::optional<CgroupQuota> quota = FindCgroupQuota(facts.root, budget.groups);
  if (quota && quota->cpus < budget.cpus) {
    budget.cpus = quota->cpus;
    budget.source =
        Cat("the cgroup v", quota->version, " quota at ", quota->directory,
            quota->guessed ? " (a guess: this process's own group is not visible)" : "");
  }
  return budget;
}

}  // namespace

double CpuBudget::Current() const {
  if (groups.empty()) return cpus;
  double tightest = allowed_cpus;
  for (const QuotaFiles& group : groups)
    tightest = std::min(tightest, ReadQuota(group).value_or(tightest));
  return tightest;
}

CpuBudget CpuBudgetFrom(const CpuFacts& facts) {
  CpuBudget budget = FromSystem(facts);
  if (facts.threads_text == nullptr || *facts.threads_text == '\0') return budget;
  int threads = 0;
  if (absl::SimpleAtoi(facts.threads_text, &threads) && threads >= 1 && threads <= kMostThreads) {
    return {static_cast<double>(threads), "INFER_THREADS", budget.allowed_cpus};
  }
  budget.source += Cat("; INFER_THREADS='", facts.threads_text,
                       "' is ignored: expected a whole number from 1 to ", kMostThreads);
  return budget;
}

CpuBudget DetectCpuBudget() {
  return CpuBudgetFrom({.threads_text = std::getenv("INFER_THREADS"),
                        .online_cpus = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN))});
}

}  // namespace infer
