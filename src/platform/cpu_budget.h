#ifndef INFER_SRC_PLATFORM_CPU_BUDGET_H_
#define INFER_SRC_PLATFORM_CPU_BUDGET_H_

#include <string>

namespace infer {

struct CpuBudget {
  double cpus = 1;     // Above zero. A quota may make it a fraction.
  std::string source;  // Where the figure came from, in words.
};

// INFER_THREADS if it is set; otherwise the smaller of the affinity mask and the tightest cgroup
// quota. Every call looks again, so it reads files and allocates.
CpuBudget DetectCpuBudget();

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_CPU_BUDGET_H_
