#include "plan/vendors.h"

#include <algorithm>
#include <initializer_list>

#include "kernels/vendor/onednn/onednn.h"
#include "kernels/vendor/xnnpack/xnnpack.h"

namespace infer {

std::span<const Vendor> Vendors() {
  static constexpr std::initializer_list<Vendor> kVendors = {
#ifdef INFER_HAS_ONEDNN
      {Backend::kOneDnn, /*realtime=*/false, LoadOneDnn, MakeOneDnnKernel, "libdnnl-dev"},
#endif
#ifdef INFER_HAS_XNNPACK
      {Backend::kXnnpack, /*realtime=*/true, LoadXnnpack, MakeXnnpackKernel, "libxnnpack-dev"},
#endif
  };
  return kVendors;
}

const Vendor* FindVendor(Backend backend) {
  const auto found = std::ranges::find(Vendors(), backend, &Vendor::backend);
  return found == Vendors().end() ? nullptr : &*found;
}

}  // namespace infer
