#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/errors.h"
#include "cli/commands.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "cli/stopwatch.h"
#include "infer/decoder.h"

namespace infer::cli {
namespace {

// The first of the largest. std::max_element would take a few percent of a small model's step.
int64_t Likeliest(std::span<const float> logits) {
  constexpr size_t kRun = 64;
  size_t best = 0;
  for (size_t first = 0; first < logits.size(); first += kRun) {
    const std::span<const float> run = logits.subspan(first, std::min(kRun, logits.size() - first));
    const float largest = logits[best];
    int larger = 0;
    for (const float logit : run) larger += logit > largest ? 1 : 0;
    if (larger > 0) best = first + (std::ranges::max_element(run) - run.begin());
  }
  return static_cast<int64_t>(best);
}

absl::StatusOr<Decoder> StartDecoder(const Arguments& arguments) {
  INFER_ASSIGN_OR_RETURN(const LoadedModel loaded, LoadModel(arguments));
  const Progress progress("preparing");
  // With --stop, a generous count is no error until the tokens really come.
  constexpr int64_t kLongest = 1 << 17;
  const int64_t count =
      arguments.stop.empty() ? arguments.count : std::min(arguments.count, kLongest);
  INFER_ASSIGN_OR_RETURN(
      Decoder decoder,
      Decoder::Create(loaded.model, {std::ssize(arguments.tokens) + count - 1, arguments.session}));
  INFER_ASSIGN_OR_RETURN(const std::vector<size_t> places,
                         Place(NamesOf(arguments.inputs), decoder.inputs(), "input"));
  for (size_t i = 0; i < places.size(); ++i) {
    INFER_ASSIGN_OR_RETURN(const Tensor tensor,
                           ReadInput(arguments.inputs[i].path, decoder.inputs()[places[i]]));
    INFER_RETURN_IF_ERROR(decoder.Feed(places[i], tensor));
  }
  // The first Append after a Feed prepares, which the rates leave out.
  if (!decoder.inputs().empty())
    INFER_RETURN_IF_ERROR(decoder.Append(arguments.tokens[0]).status());
  decoder.Reset();
  return decoder;
}

}  // namespace

absl::Status GenerateCommand(const Arguments& arguments) {
  INFER_ASSIGN_OR_RETURN(Decoder decoder, StartDecoder(arguments));
  std::vector<int64_t> tokens;
  double prompt_rate = 0;
  double rate = 0;
  {
    const Progress progress("generating");
    const Stopwatch prompt;
    INFER_ASSIGN_OR_RETURN(std::span<const float> logits, decoder.Append(arguments.tokens));
    prompt_rate = static_cast<double>(arguments.tokens.size()) / prompt.seconds();
    const Stopwatch steps;
    tokens.push_back(Likeliest(logits));
    while (std::ssize(tokens) < arguments.count &&
           std::ranges::count(arguments.stop, tokens.back()) == 0) {
      INFER_ASSIGN_OR_RETURN(logits, decoder.Append(tokens.back()));
      tokens.push_back(Likeliest(logits));
    }
    // The first token comes with the prompt.
    if (tokens.size() > 1) rate = static_cast<double>(tokens.size() - 1) / steps.seconds();
  }
  if (arguments.json) {
    std::printf(
        "{\"tokens\": [%s], \"prompt_tokens_per_s\": %.6g, \"tokens_per_s\": %.6g, \"threads\": "
        "%d}\n",
        absl::StrJoin(tokens, ", ").c_str(), prompt_rate, rate, decoder.threads());
    return absl::OkStatus();
  }
  std::printf("%s\n", absl::StrJoin(tokens, ",").c_str());
  std::fflush(stdout);
  std::fprintf(stderr, "prompt: %.1f tokens/s; then: %.1f tokens/s\n", prompt_rate, rate);
  return absl::OkStatus();
}

}  // namespace infer::cli
