#include "plan/kernel_chooser.h"

#include <algorithm>

#include "base/errors.h"
#include "kernels/native/native.h"
#include "kernels/reference/reference.h"

namespace infer {

std::vector<Backend> BuiltInBackends() { return {Backend::kNative, Backend::kReference}; }

absl::StatusOr<KernelChooser> KernelChooser::Create(const SessionOptions& options) {
  if (options.backend != Backend::kAuto &&
      std::ranges::count(BuiltInBackends(), options.backend) == 0) {
    return Unsupported("the back end '", NameOf(options.backend),
                       "' is not in this build of libinfer");
  }
  KernelChooser chooser;
  chooser.backend_ = options.backend;
  return chooser;
}

MadeKernel KernelChooser::Choose(const KernelRequest& request) {
  if (backend_ != Backend::kReference) {
    MadeKernel native = MakeNativeKernel(request);
    if (!native.ok() || *native != nullptr) return native;
  }
  return MakeReferenceKernel(request);
}

}  // namespace infer
