#include "platform/cpu_budget.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "absl/strings/numbers.h"
#include "base/errors.h"
#include "platform/cgroup.h"

namespace infer {
namespace {

constexpr int kMostThreads = 4096;

CpuBudget FromSystem(const CpuFacts& facts) {
  const int allowed = facts.affinity.count();
  CpuBudget budget{static_cast<double>(allowed > 0 ? allowed : std::max(facts.online_cpus, 1)),
                   allowed > 0 ? "the affinity mask" : "the online CPUs"};
  budget.affinity = facts.affinity;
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
    return {static_cast<double>(threads), "INFER_THREADS", budget.allowed_cpus, {}, facts.affinity};
  }
  budget.source += Cat("; INFER_THREADS='", facts.threads_text,
                       "' is ignored: expected a whole number from 1 to ", kMostThreads);
  return budget;
}

CpuBudget DetectCpuBudget() {
  return CpuBudgetFrom({.threads_text = std::getenv("INFER_THREADS"),
                        .online_cpus = static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)),
                        .affinity = ProcessCpus()});
}

}  // namespace infer
