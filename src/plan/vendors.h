#ifndef INFER_SRC_PLAN_VENDORS_H_
#define INFER_SRC_PLAN_VENDORS_H_

#include <span>
#include <string>

#include "kernels/kernel.h"

namespace infer {

// A back end whose kernels come from another library. They need not keep NaN.
struct Vendor {
  Backend backend;
  bool realtime;  // Whether its kernels can run without allocating.
  // Loads the library, once, and tells its version.
  absl::StatusOr<std::string> (*load)();
  // Loads it too, but only for a node that it might take.
  MadeKernel (*make)(const KernelRequest& request);
  const char* package;  // Debian's, whose name is the same in every release.
};

// Those in this build.
std::span<const Vendor> Vendors();

// Null for any other back end.
const Vendor* FindVendor(Backend backend);

}  // namespace infer

#endif  // INFER_SRC_PLAN_VENDORS_H_
