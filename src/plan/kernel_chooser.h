#ifndef INFER_PLAN_KERNEL_CHOOSER_H_
#define INFER_PLAN_KERNEL_CHOOSER_H_

#include <optional>
#include <string>
#include <vector>

#include "infer/session_options.h"
#include "kernels/kernel.h"
#include "plan/tuning_cache.h"

namespace infer {

// The back ends in this build, apart from kAuto.
std::vector<Backend> BuiltInBackends();

// Picks each node's kernel for one session.
class KernelChooser {
 public:
  // Fails for a back end that is not built in, or whose library cannot be loaded.
  static absl::StatusOr<KernelChooser> Create(const SessionOptions& options);

  Backend backend() const { return backend_; }
  // It picks a vendor's kernel only for AMX, and a reference kernel only where there is no native
  // one.
  bool is_native() const {
    return !tuned_ && (backend_ == Backend::kAuto || backend_ == Backend::kNative);
  }

  // Whether large products in bf16 and int8 go to oneDNN, which this may load.
  bool UsesAmx(const Cpu& cpu, bool realtime) const;

  // Null only if no back end has a kernel. One for open sizes must be quick to make again.
  MadeKernel Choose(const KernelRequest& request, bool has_open_sizes = false);

 private:
  absl::Status StartTuning(const SessionOptions& options);
  MadeKernel Tune(const KernelRequest& request, const std::string& key);

  Backend backend_ = Backend::kAuto;
  std::optional<TuningCache> tuned_;
  std::vector<Backend> rivals_;  // The vendors that tuning tries.
};

}  // namespace infer

#endif  // INFER_PLAN_KERNEL_CHOOSER_H_
