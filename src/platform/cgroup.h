#ifndef INFER_SRC_PLATFORM_CGROUP_H_
#define INFER_SRC_PLATFORM_CGROUP_H_

#include <optional>
#include <string>
#include <vector>

namespace infer {

struct CgroupQuota {
  double cpus = 0;        // Above zero.
  int version = 2;        // Of cgroups: 1 or 2.
  std::string directory;  // The group that sets it.
  // The process's own group was not to be found, so this is the mount point's quota.
  bool guessed = false;
};

// Where one group keeps its quota. In version 2 both figures are in the first file.
struct QuotaFiles {
  std::string quota;
  std::string period;
};

// The group's quota in CPUs, if it has one. It does not allocate.
std::optional<double> ReadQuota(const QuotaFiles& files);

// The tightest CPU quota of this process's cgroup and its visible ancestors. What cannot be read
// counts as no limit. `root` goes before every path, so that tests can supply /proc and /sys.
// `groups` gets every group that could set a quota, whether or not it does now.
std::optional<CgroupQuota> FindCgroupQuota(const std::string& root,
                                           std::vector<QuotaFiles>& groups);

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_CGROUP_H_
