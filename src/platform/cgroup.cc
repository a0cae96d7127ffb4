#include "platform/cgroup.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "absl/strings/str_split.h"

namespace infer {
namespace {

using Strings = std::vector<std::string>;

struct Membership {
  int version;
  std::string path;
};

struct Mount {
  std::string root;  // The group that appears at the mount point.
  std::string point;
};

Strings LinesOf(const std::string& path) {
  Strings lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

bool HasToken(const std::string& list, char separator, const std::string& token) {
  return (separator + list + separator).find(separator + token + separator) != std::string::npos;
}

// On a hybrid system the version 1 controller is the one that enforces the quota.
std::optional<Membership> ReadMembership(const std::string& root) {
  std::optional<Membership> unified;
  for (const std::string& line : LinesOf(root + "/proc/self/cgroup")) {
    const Strings fields = absl::StrSplit(line, absl::MaxSplits(':', 2));  // Paths hold colons.
    if (fields.size() != 3) continue;
    if (HasToken(fields[1], ',', "cpu")) return Membership{1, fields[2]};
    if (fields[0] == "0" && fields[1].empty()) unified = Membership{2, fields[2]};
  }
  return unified;
}

// mountinfo writes a space as \040.
std::string Unescape(const std::string& text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' &&
        std::min(text.find_first_not_of("01234567", i + 1), text.size()) > i + 3) {
      out += static_cast<char>(std::stoi(text.substr(i + 1, 3), nullptr, 8));
      i += 3;
    } else {
      out += text[i];
    }
  }
  return out;
}

// Newest first, since a later mount hides an earlier one in the same place.
std::vector<Mount> ReadMounts(const std::string& root, int version) {
  constexpr size_t kFixedFields = 6;
  std::vector<Mount> mounts;
  for (const std::string& line : LinesOf(root + "/proc/self/mountinfo")) {
    const size_t dash = line.find(" - ");
    if (dash == std::string::npos) continue;
    const Strings head = absl::StrSplit(line.substr(0, dash), ' ');
    // The type, the source, and the super options, which may hold spaces.
    const Strings tail = absl::StrSplit(line.substr(dash + 3), absl::MaxSplits(' ', 2));
    if (head.size() < kFixedFields || tail.size() != 3) continue;
    if (version == 2 ? tail[0] == "cgroup2"
                     : tail[0] == "cgroup" && HasToken(tail[2], ',', "cpu")) {
      mounts.push_back({Unescape(head[3]), Unescape(head[4])});
    }
  }
  std::ranges::reverse(mounts);
  return mounts;
}

// The part of `path` below `top`: empty, or starting with a slash.
std::optional<std::string> Below(std::string top, std::string path) {
  if (top.ends_with('/')) top.pop_back();
  if (path.ends_with('/')) path.pop_back();
  if (!(path + '/').starts_with(top + '/')) return std::nullopt;
  path.erase(0, top.size());
  if (HasToken(path, '/', "..")) return std::nullopt;
  return path;
}

// The first two numbers in a small file, with 0 for what is not a number, such as "max".
std::array<int64_t, 2> NumbersIn(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  char text[64] = {};
  const bool read_some = read(file, text, sizeof(text) - 1) > 0;
  close(file);
  if (!read_some) return {};
  char* rest = nullptr;
  const int64_t first = std::strtoll(text, &rest, 10);
  return {first, std::strtoll(rest, nullptr, 10)};
}

std::optional<CgroupQuota> Tightest(const std::string& root, const Mount& mount, std::string below,
                                    CgroupQuota found, std::vector<QuotaFiles>& groups) {
  while (true) {
    const std::string directory = mount.point + below;
    const std::string prefix = root + directory + "/cpu.";
    groups.push_back(found.version == 2
                         ? QuotaFiles{prefix + "max"}
                         : QuotaFiles{prefix + "cfs_quota_us", prefix + "cfs_period_us"});
    const std::optional<double> cpus = ReadQuota(groups.back());
    if (cpus && (found.cpus == 0 || *cpus < found.cpus)) {
      found.cpus = *cpus;
      found.directory = directory;
    }
    if (below.empty()) return found.cpus > 0 ? std::optional(found) : std::nullopt;
    below.resize(below.rfind('/'));
  }
}

}  // namespace

std::optional<double> ReadQuota(const QuotaFiles& files) {
  auto [quota, period] = NumbersIn(files.quota);
  if (quota > 0 && !files.period.empty()) period = NumbersIn(files.period)[0];
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<double>(quota) / static_cast<double>(period);
}

std::optional<CgroupQuota> FindCgroupQuota(const std::string& root,
                                           std::vector<QuotaFiles>& groups) {
  const std::optional<Membership> group = ReadMembership(root);
  if (!group) return std::nullopt;
  const std::vector<Mount> mounts = ReadMounts(root, group->version);
  for (const Mount& mount : mounts) {
    const std::optional<std::string> below = Below(mount.root, group->path);
    struct stat info{};
    if (below && stat((root + mount.point + *below).c_str(), &info) == 0) {
      return Tightest(root, mount, *below, {.version = group->version}, groups);
    }
  }
  if (mounts.empty()) return std::nullopt;
  return Tightest(root, mounts.front(), "", {.version = group->version, .guessed = true}, groups);
}

}  // namespace infer
