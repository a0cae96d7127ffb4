#include <algorithm>
#include <numeric>

#include "base/errors.h"
#include "cli/commands.h"
#include "cli/display.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "cli/stopwatch.h"
#include "infer/system_info.h"
#include "nlohmann/json.hpp"

namespace infer::cli {
namespace {

struct Samples {
  int64_t runs_each = 1;
  std::vector<double> seconds;  // For one run, sorted.

  double Quantile(double share) const {
    return seconds[static_cast<size_t>(share * static_cast<double>(seconds.size()))];
  }
};

absl::StatusOr<double> TimeRuns(Session& session, int64_t runs) {
  const Stopwatch watch;
  for (int64_t run = 0; run < runs; ++run) INFER_RETURN_IF_ERROR(session.Run());
  return watch.seconds();
}

absl::StatusOr<Samples> Measure(Session& session, double seconds) {
  // Shorter runs are timed in groups, or reading the clock would be much of the result.
  constexpr double kShortestSample = 2e-6;
  const Progress progress("timing");
  Samples samples;
  const Stopwatch warm_up;
  do {
    INFER_ASSIGN_OR_RETURN(const double taken, TimeRuns(session, samples.runs_each));
    if (taken < kShortestSample) samples.runs_each *= 2;
  } while (warm_up.seconds() < seconds / 10);
  const Stopwatch watch;
  do {
    INFER_ASSIGN_OR_RETURN(const double taken, TimeRuns(session, samples.runs_each));
    samples.seconds.push_back(taken / static_cast<double>(samples.runs_each));
  } while (watch.seconds() < seconds);
  std::ranges::sort(samples.seconds);
  return samples;
}

}  // namespace

absl::Status BenchCommand(const Arguments& arguments) {
  WarnIfUnoptimized();
  INFER_ASSIGN_OR_RETURN(Job job, StartJob(arguments));
  INFER_ASSIGN_OR_RETURN(const Samples samples, Measure(job.session, arguments.seconds));
  const int64_t runs = samples.runs_each * std::ssize(samples.seconds);
  const double sum = std::accumulate(samples.seconds.begin(), samples.seconds.end(), 0.0);
  const std::pair<std::string, double> times[] = {
      {"load", job.load_seconds},
      {"prepare", job.prepare_seconds},
      {"first run", job.first_run_seconds},
      {"p50", samples.Quantile(0.5)},
      {"p99", samples.Quantile(0.99)},
      {"mean", sum / static_cast<double>(samples.seconds.size())}};
  const SystemInfo system = GetSystemInfo();
  const Session& session = job.session;
  const std::span<const PortInfo> inputs = session.model().inputs();

  if (arguments.json) {
    Json report = {{"model", arguments.model},
                   {"threads", session.threads()},
                   {"backend", NameOf(arguments.session.backend)},
                   {"precision", NameOf(session.precision())},
                   {"instruction_set", system.instruction_set},
                   {"optimized", system.optimized},
                   {"runs", runs},
                   {"runs_per_sample", samples.runs_each}};
    for (size_t i = 0; i < inputs.size(); ++i)
      report["shapes"][inputs[i].name] = job.input_shapes[i];
    for (auto [label, seconds] : times) {
      std::ranges::replace(label, ' ', '_');
      report[label + "_ms"] = seconds * 1e3;
    }
    PrintJson(report);
    return absl::OkStatus();
  }
  for (size_t i = 0; i < inputs.size(); ++i)
    PrintRow("input", ShowPort({inputs[i].name, inputs[i].type, job.input_shapes[i]}));
  PrintRow("threads", Cat(session.threads()));
  PrintRow("kernels", Cat(NameOf(arguments.session.backend), ", ", NameOf(session.precision()),
                          ", ", system.instruction_set));
  PrintRow(
      "runs",
      Cat(runs, samples.runs_each > 1 ? Cat(", timed ", samples.runs_each, " at a time") : ""));
  for (const auto& [label, seconds] : times) PrintRow(label, ShowSeconds(seconds));
  return absl::OkStatus();
}

}  // namespace infer::cli
