#include "infer/system_info.h"

#include <cmath>

#include "plan/kernel_chooser.h"
#include "platform/cpu.h"
#include "platform/cpu_budget.h"
#include "platform/float_mode.h"
#include "platform/no_cancel.h"

namespace infer {

std::string_view NameOf(Backend backend) {
  constexpr std::string_view kNames[] = {"auto", "native", "onednn", "xnnpack", "reference"};
  const auto index = static_cast<size_t>(backend);
  return index < std::size(kNames) ? kNames[index] : "unknown";
}

std::string_view NameOf(Precision precision) {
  return precision == Precision::kBf16 ? "bf16" : precision == Precision::kI8 ? "i8" : "f32";
}

SystemInfo GetSystemInfo() {
  const NoCancel no_cancel;
  const ScopedFloatMode float_mode;
  const CpuBudget budget = DetectCpuBudget();
  const absl::StatusOr<Cpu> cpu = Cpu::Detect();
  return {
      .version = INFER_VERSION,
      .cpu_budget = budget.cpus,
      .cpu_budget_source = budget.source,
      .threads = static_cast<int>(std::ceil(budget.cpus)),
      .instruction_set =
          cpu.ok() ? std::string(NameOf(cpu->isa)) : std::string(cpu.status().message()),
      .backends = BuiltInBackends(),
      .build_type = INFER_BUILD_TYPE,
#ifdef __OPTIMIZE__
      .optimized = true,
#endif
  };
}

}  // namespace infer
