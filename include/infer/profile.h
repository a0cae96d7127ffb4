#ifndef INFER_PROFILE_H_
#define INFER_PROFILE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "infer/export.h"
#include "infer/session_options.h"

namespace infer {

// One kernel of the plan, summed over the profiled runs.
struct StepProfile {
  std::vector<std::string> nodes;  // The source nodes that it computes.
  std::string kernel;
  Backend backend = Backend::kNative;
  std::string output_shape;
  int64_t calls = 0;
  int64_t chunks = 0;  // The pieces that threads can take, in its widest phase.
  double seconds = 0;
  double share = 0;  // Of all steps' time, from 0 to 1.
  // Per call, as the op's definition counts them: Winograd can exceed the machine's peak.
  double flops = 0;
  double gflops_per_second = 0;
};

// One call of one step.
struct ProfileEvent {
  int step = 0;
  double start_seconds = 0;  // From the start of the profile.
  double seconds = 0;
};

struct Profile {
  int runs = 0;
  std::vector<StepProfile> steps;  // In the order in which they first ran.
  std::vector<ProfileEvent> events;
};

// The profile in the JSON trace format that Perfetto and chrome://tracing open.
INFER_API std::string ToTraceJson(const Profile& profile);

}  // namespace infer

#endif  // INFER_PROFILE_H_
