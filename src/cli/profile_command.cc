#include <algorithm>
#include <functional>
#include <map>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "base/printable.h"
#include "base/whole_file.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "cli/stopwatch.h"
#include "nlohmann/json.hpp"

namespace infer::cli {
namespace {

absl::StatusOr<Profile> TakeProfile(Session& session, double seconds) {
  // Every call of every step is recorded, so their number is bounded too.
  constexpr double kMostEvents = 100'000;
  const Progress progress("profiling");
  const Stopwatch watch;
  INFER_ASSIGN_OR_RETURN(const Profile trial, session.Profile());
  const double runs = std::min(seconds / watch.seconds(),
                               kMostEvents / static_cast<double>(trial.events.size() + 1));
  return session.Profile(std::max(1, static_cast<int>(runs)));
}

// Sums over some steps, for one run.
struct Total {
  int steps = 0;
  double seconds = 0;
  double share = 0;
  double flops = 0;

  void Add(const StepProfile& step, int runs) {
    ++steps;
    seconds += step.seconds / runs;
    share += step.share;
    flops += step.flops * static_cast<double>(step.calls) / runs;
  }
  std::string Show() const {
    const std::string rate = flops > 0 ? absl::StrFormat("%.1f", flops / seconds / 1e9) : "-";
    return absl::StrFormat("%9s %5.1f%% %8s", ShowSeconds(seconds), share * 100, rate);
  }
};

std::string ShowNodes(const std::vector<std::string>& nodes) {
  constexpr size_t kShown = 3;
  if (nodes.size() <= kShown) return absl::StrJoin(nodes, ", ");
  return Cat(nodes.front(), ", ", nodes.size() - 2, " more, ", nodes.back());
}

void PrintTables(const Profile& profile) {
  int width = 6;
  for (const StepProfile& step : profile.steps)
    width = std::max(width, static_cast<int>(step.kernel.size()));
  const std::string heading = absl::StrFormat("%9s %6s %8s  %-9s %-*s", "time", "share", "GFLOP/s",
                                              "back end", width, "kernel");
  absl::PrintF("%s %6s  %-18s %s\n", heading, "chunks", "output", "nodes");
  std::map<std::string, Total> kernels;
  Total all;
  for (const StepProfile& step : profile.steps) {
    const std::string kernel =
        absl::StrFormat("%-9s %-*s", Cat(NameOf(step.backend)), width, Printable(step.kernel));
    Total own;
    for (Total* total : {&own, &kernels[kernel], &all}) total->Add(step, profile.runs);
    absl::PrintF("%s  %s %6d  %-18s %s\n", own.Show(), kernel, step.chunks, step.output_shape,
                 Printable(ShowNodes(step.nodes)));
  }
  std::multimap<double, std::string, std::greater<>> rows;
  for (const auto& [kernel, total] : kernels) {
    rows.emplace(total.seconds, absl::StrFormat("%s  %s %6d", total.Show(), kernel, total.steps));
  }
  absl::PrintF("\n%s %6s\n", heading, "steps");
  for (const auto& [seconds, row] : rows) absl::PrintF("%s\n", row);
  absl::PrintF("%s  in all, the mean of %d runs\n", all.Show(), profile.runs);
  if (const std::vector<std::string> slow = ReferenceSteps(profile); !slow.empty())
    absl::PrintF("\non reference kernels: %s\n", Printable(absl::StrJoin(slow, ", ")));
}

Json ProfileJson(const Profile& profile) {
  Json steps = Json::array();
  for (const StepProfile& step : profile.steps) {
    steps.push_back({{"nodes", step.nodes},
                     {"kernel", step.kernel},
                     {"backend", NameOf(step.backend)},
                     {"output_shape", step.output_shape},
                     {"calls", step.calls},
                     {"chunks", step.chunks},
                     {"ms_per_run", step.seconds / profile.runs * 1e3},
                     {"share", step.share},
                     {"flops", step.flops},
                     {"gflops_per_second", step.gflops_per_second}});
  }
  return {{"runs", profile.runs}, {"steps", steps}};
}

}  // namespace

absl::Status ProfileCommand(const Arguments& arguments) {
  WarnIfUnoptimized();
  INFER_ASSIGN_OR_RETURN(Job job, StartJob(arguments));
  INFER_ASSIGN_OR_RETURN(const Profile profile, TakeProfile(job.session, arguments.seconds));
  if (arguments.json) {
    PrintJson(ProfileJson(profile));
  } else {
    PrintTables(profile);
  }
  return arguments.trace.empty() ? absl::OkStatus()
                                 : WriteWholeFile(arguments.trace, ToTraceJson(profile));
}

}  // namespace infer::cli
