#ifndef INFER_SRC_PLATFORM_CPU_BUDGET_H_
#define INFER_SRC_PLATFORM_CPU_BUDGET_H_

#include <string>
#include <vector>

#include "platform/affinity.h"
#include "platform/cgroup.h"

namespace infer {

struct CpuBudget {
  double cpus = 1;                 // Above zero. A quota may make it a fraction.
  std::string source;              // Where the figure came from, in words.
  int allowed_cpus = 1;            // In the affinity mask.
  std::vector<QuotaFiles> groups;  // Those whose quota could change the figure.
  CpuSet affinity;

  // The figure with today's quotas. It reads files, but does not allocate.
  double Current() const;
};

// INFER_THREADS if it is set; otherwise the smaller of the affinity mask and the tightest cgroup
// quota. Every call looks again, so it reads files and allocates.
CpuBudget DetectCpuBudget();

// What the budget is worked out from. Tests supply their own.
struct CpuFacts {
  std::string root;                    // Goes before /proc and the cgroup mounts.
  const char* threads_text = nullptr;  // INFER_THREADS, or null.
  int online_cpus = 1;
  CpuSet affinity;  // Empty if it cannot be read.
};
CpuBudget CpuBudgetFrom(const CpuFacts& facts);

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_CPU_BUDGET_H_
