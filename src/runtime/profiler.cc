#include "runtime/profiler.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/errors.h"

namespace infer {
namespace {

double Seconds(std::chrono::steady_clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// Names come from the model's file and need not be UTF-8, so each byte stands for itself.
std::string JsonString(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    quoted += plain ? std::string(1, c) : absl::StrFormat("\\u%04x", static_cast<unsigned char>(c));
  }
  return quoted + '"';
}

}  // namespace

void Profiler::OnStep(const Step& step, Time start, Time end) {
  if (profile_.events.empty()) origin_ = start;
  const auto [entry, is_new] = indices_.try_emplace(step.id, profile_.steps.size());
  if (is_new) {
    const Kernel::Traits& traits = step.kernel->traits();
    profile_.steps.push_back({.nodes = step.sources ? *step.sources : std::vector<std::string>(),
                              .kernel = traits.name,
                              .backend = traits.backend,
                              .output_shape = ToString(step.output_shape),
                              .chunks = std::ranges::max(traits.chunks),
                              .flops = traits.flops});
  }
  StepProfile& total = profile_.steps[entry->second];
  ++total.calls;
  total.seconds += Seconds(end - start);
  profile_.events.push_back({entry->second, Seconds(start - origin_), Seconds(end - start)});
}

Profile Profiler::Finish(int runs) && {
  profile_.runs = runs;
  double seconds = 0;
  for (const StepProfile& step : profile_.steps) seconds += step.seconds;
  for (StepProfile& step : profile_.steps) {
    if (step.seconds <= 0) continue;
    step.share = step.seconds / seconds;
    step.gflops_per_second = step.flops * static_cast<double>(step.calls) / step.seconds * 1e-9;
  }
  return std::move(profile_);
}

std::string ToTraceJson(const Profile& profile) {
  std::vector<std::string> events;
  for (const ProfileEvent& event : profile.events) {
    if (event.step < 0 || event.step >= std::ssize(profile.steps)) continue;
    const StepProfile& step = profile.steps[event.step];
    events.push_back(absl::StrFormat(
        R"({"ph":"X","pid":1,"tid":1,"ts":%.3f,"dur":%.3f,"name":%s,"cat":%s,"args":{"nodes":%s,"output":%s}})",
        event.start_seconds * 1e6, event.seconds * 1e6, JsonString(step.kernel),
        JsonString(NameOf(step.backend)), JsonString(absl::StrJoin(step.nodes, ", ")),
        JsonString(step.output_shape)));
  }
  return Cat(R"({"displayTimeUnit":"ns","traceEvents":[)", "\n", absl::StrJoin(events, ",\n"),
             "\n]}\n");
}

}  // namespace infer
