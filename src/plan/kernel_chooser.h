#ifndef INFER_SRC_PLAN_KERNEL_CHOOSER_H_
#define INFER_SRC_PLAN_KERNEL_CHOOSER_H_

#include <vector>

#include "infer/session_options.h"
#include "kernels/kernel.h"

namespace infer {

// The back ends in this build, apart from kAuto.
std::vector<Backend> BuiltInBackends();

// Picks each node's kernel for one session.
class KernelChooser {
 public:
  // Fails for a back end that is not built in.
  static absl::StatusOr<KernelChooser> Create(const SessionOptions& options);

  Backend backend() const { return backend_; }

  // Null only if no back end has a kernel.
  MadeKernel Choose(const KernelRequest& request);

 private:
  Backend backend_ = Backend::kAuto;
};

}  // namespace infer

#endif  // INFER_SRC_PLAN_KERNEL_CHOOSER_H_
