#ifndef INFER_SRC_RUNTIME_PROFILER_H_
#define INFER_SRC_RUNTIME_PROFILER_H_

#include <map>
#include <string>

#include "infer/profile.h"
#include "plan/plan.h"

namespace infer {

// Sums the steps of some runs into a Profile.
class Profiler final : public StepObserver {
 public:
  void OnStep(const Step& step, Time start, Time end) override;
  Profile Finish(int runs) &&;

 private:
  Profile profile_;
  std::map<uint64_t, int> indices_;  // By Step::id.
  Time origin_;
};

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_PROFILER_H_
