#include "platform/cpu_budget.h"

#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/temp_folder.h"

namespace infer {
namespace {

CpuSet Affinity(int first, int count) {
  CpuSet cpus;
  for (int cpu = first; cpu < first + count; ++cpu) cpus.Add(cpu);
  return cpus;
}

constexpr int kOnline = 64;
constexpr int kAllowed = 16;
constexpr char kV2[] = "30 24 0:26 / /cg rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw\n";
constexpr char kV1[] = "31 24 0:27 / /cg rw - cgroup cgroup rw,cpu,cpuacct\n";
constexpr char kV1Container[] = "31 24 0:27 /docker/a /cg ro - cgroup cgroup rw,cpu\n";

struct Case {
  const char* name;
  double cpus;
  const char* source;  // A part of it.
  const char* cgroup = nullptr;
  std::string mountinfo;
  // For version 1, "quota period" under the name cpu.cfs stands for both files.
  std::vector<std::pair<std::string, std::string>> files;
  CpuSet affinity = Affinity(0, kAllowed);
  const char* threads = nullptr;
};

std::vector<Case> Cases() {
  const std::string v1 = kV1;
  // clang-format off
  return {
    {"KeepsAFraction", 1.5, "v2 quota at /cg/a", "0::/a\n", kV2, {{"cg/a/cpu.max", "150000 100000\n"}}},
    {"StripsTheMountRoot", 2, "v1 quota at /cg/b", "1:cpu:/docker/a/b\n", kV1Container,
     {{"cg/b/cpu.cfs", "200000 100000"}, {"cg/docker/a/b/cpu.cfs", "700000 100000"}}},
    {"MatchesTheMountRootByWholeNames", 3, "a guess", "1:cpu:/docker/ab\n", kV1Container,
     {{"cg/cpu.cfs", "300000 100000"}, {"cgb/cpu.cfs", "100000 100000"}}},
    {"TakesTheParentOfAnUnlimitedLeaf", 2, "/cg/a", "0::/a/b\n", kV2,
     {{"cg/a/b/cpu.max", "max 100000\n"}, {"cg/a/cpu.max", "200000 100000\n"}}},
    {"TakesTheParentOfALeafWithoutTheFile", 2, "/cg/a", "0::/a/b\n", kV2,
     {{"cg/a/b/cgroup.procs", ""}, {"cg/a/cpu.max", "200000 100000\n"}}},
    {"TakesTheTightestAncestor", 1, "/cg/a", "0::/a/b\n", kV2,
     {{"cg/a/b/cpu.max", "400000 100000"}, {"cg/a/cpu.max", "50000 50000"}, {"cg/cpu.max", "800000 100000"}}},
    {"ReadsANamespacesRoot", 4, "v2 quota at /cg", "0::/\n", kV2, {{"cg/cpu.max", "400000 100000\n"}}},
    {"OverridesALimitHiddenAboveTheNamespace", 3, "INFER_THREADS", "0::/\n", kV2,
     {{"cg/cpu.max", "max 100000\n"}}, Affinity(0, kAllowed), "3"},
    {"SurvivesUnreadableProc", kAllowed, "affinity"},
    {"AllowsAColonInThePath", 2, "/cg/a:b", "1:cpu,cpuacct:/a:b\n", kV1, {{"cg/a:b/cpu.cfs", "200000 100000"}}},
    {"GuessesForAProcessMovedOutOfTheMount", 3, "a guess", "1:cpu:/elsewhere\n", kV1Container,
     {{"cg/cpu.cfs", "300000 100000"}}},
    {"NeverClimbsAboveTheMount", 3, "a guess", "0::/../other\n", kV2,
     {{"cg/cpu.max", "300000 100000"}, {"other/cpu.max", "100000 100000"}}},
    {"IgnoresOtherControllers", 2, "/cg/a", "3:cpuset:/x\n2:memory:/y\n1:cpu:/a\n",
     v1 + "32 24 0:28 /z /mem rw - cgroup cgroup rw,memory\n33 24 0:29 / /set rw - cgroup cgroup rw,cpuset\n",
     {{"cg/a/cpu.cfs", "200000 100000"}, {"set/a/cpu.cfs", "100000 100000"}}},
    {"GuessesWhenTheGroupHasNoFolder", 3, "a guess", "0::/gone\n", kV2, {{"cg/cpu.max", "300000 100000"}}},
    {"SurvivesNoCgroupMount", kAllowed, "affinity", "0::/a\n", "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"},
    {"AllowsSpacesInSuperOptions", 2, "/cg", "1:cpu:/\n",
     "5 1 0:9 / /c rw - 9p d rw,path=C:\\Program Files\nnonsense\n31 24 0:27 / /cg rw - cgroup cgroup rw,name=a b,cpu\n",
     {{"cg/cpu.cfs", "200000 100000"}}},
    {"DecodesEscapedPaths", 2, "/c g", "0::/a b\n", "30 24 0:26 /a\\040b /c\\040g rw - cgroup2 none rw\n",
     {{"c g/cpu.max", "200000 100000"}}},
    {"IgnoresAZeroPeriod", kAllowed, "affinity", "0::/\n", kV2, {{"cg/cpu.max", "100000 0"}}},
    {"IgnoresAZeroPeriodInVersion1", kAllowed, "affinity", "1:cpu:/\n", kV1, {{"cg/cpu.cfs", "100000 0"}}},
    {"ReadsMinusOneAsNoLimit", kAllowed, "affinity", "1:cpu:/\n", kV1, {{"cg/cpu.cfs", "-1 100000"}}},
    {"KeepsHalfACpu", 0.5, "v1", "1:cpu:/\n", kV1, {{"cg/cpu.cfs", "50000 100000"}}},
    {"PrefersVersion1OnAHybridSystem", 2, "v1", "0::/\n1:cpu:/\n", v1 + "9 1 0:2 / /u rw - cgroup2 none rw\n",
     {{"cg/cpu.cfs", "200000 100000"}, {"u/cpu.max", "100000 100000"}}},
    {"IgnoresShares", kAllowed, "affinity", "1:cpu:/\n", kV1,
     {{"cg/cpu.shares", "1024"}, {"cg/cpu.weight", "100"}, {"cg/cpu.cfs", "-1 100000"}}},
    {"CountsOnlineCpusForAnEmptyMask", kOnline, "online", nullptr, "", {}, Affinity(0, 0)},
    {"FindsCpusPast1024", 4, "affinity", nullptr, "", {}, Affinity(1500, 4)},
    {"StaysInsideTheCpuset", 2, "affinity", "0::/\n", kV2, {{"cg/cpu.max", "800000 100000"}}, Affinity(40, 2)},
    // Threads that outnumber the quota spin it away at every barrier.
    {"GivesOneCpuOnALargeHost", 1, "v2", "0::/\n", kV2, {{"cg/cpu.max", "100000 100000"}}, Affinity(0, 256)},
    {"SaysThatABadOverrideIsIgnored", kAllowed, "INFER_THREADS='many' is ignored", nullptr, "", {},
     Affinity(0, kAllowed), "many"},
  };
  // clang-format on
}

class CpuBudgetFixture : public testing::TestWithParam<size_t> {};

TEST_P(CpuBudgetFixture, GivesTheBudget) {
  const Case c = Cases()[GetParam()];
  const test::TempFolder root;
  if (c.cgroup != nullptr) {
    root.Write("proc/self/cgroup", c.cgroup);
    root.Write("proc/self/mountinfo", c.mountinfo);
  }
  for (const auto& [name, text] : c.files) {
    if (name.ends_with("cpu.cfs")) {
      root.Write(name + "_quota_us", text.substr(0, text.find(' ')));
      root.Write(name + "_period_us", text.substr(text.find(' ') + 1));
    } else {
      root.Write(name, text);
    }
  }
  const CpuBudget budget = CpuBudgetFrom({root.path(), c.threads, kOnline, c.affinity});
  EXPECT_EQ(budget.cpus, c.cpus);
  EXPECT_NE(budget.source.find(c.source), std::string::npos) << budget.source;
}

INSTANTIATE_TEST_SUITE_P(Cases, CpuBudgetFixture, testing::Range<size_t>(0, Cases().size()),
                         [](const auto& info) { return Cases()[info.param].name; });

TEST(CpuBudget, FollowsAResizeAndAMigration) {
  const test::TempFolder root;
  const CpuFacts facts{root.path(), nullptr, kOnline, Affinity(0, kAllowed)};
  root.Write("proc/self/mountinfo", kV2);
  root.Write("proc/self/cgroup", "0::/a\n");
  root.Write("cg/a/cpu.max", "100000 100000");
  root.Write("cg/b/cpu.max", "500000 100000");
  EXPECT_EQ(CpuBudgetFrom(facts).cpus, 1);
  root.Write("cg/a/cpu.max", "300000 100000");
  EXPECT_EQ(CpuBudgetFrom(facts).cpus, 3);
  root.Write("proc/self/cgroup", "0::/b\n");
  EXPECT_EQ(CpuBudgetFrom(facts).cpus, 5);
}

TEST(CpuBudget, IsPositiveOnThisSystem) {
  const CpuBudget budget = DetectCpuBudget();
  EXPECT_GT(budget.cpus, 0);
  EXPECT_FALSE(budget.source.empty());
}

}  // namespace
}  // namespace infer
