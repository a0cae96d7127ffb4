#ifndef INFER_SRC_PLATFORM_CGROUP_H_
#define INFER_SRC_PLATFORM_CGROUP_H_

#include <optional>
#include <string>

namespace infer {

struct CgroupQuota {
  double cpus = 0;        // Above zero.
  int version = 2;        // Of cgroups: 1 or 2.
  std::string directory;  // The group that sets it.
  // The process's own group was not to be found, so this is the mount point's quota.
  bool guessed = false;
};

// The tightest CPU quota of this process's cgroup and its visible ancestors. What cannot be read
// counts as no limit. `root` goes before every path, so that tests can supply /proc and /sys.
std::optional<CgroupQuota> FindCgroupQuota(const std::string& root = "");

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_CGROUP_H_
