#include "plan/tuning_cache.h"

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "base/errors.h"
#include "base/replace_file.h"
#include "platform/files.h"

namespace infer {
namespace {

constexpr int kTuningFormat = 1;
constexpr uint64_t kMostTuningBytes = 512 * TuningCache::kMostEntries;

// Shows that no line is missing.
std::string LastLine(size_t entries) { return Cat("end ", entries); }

}  // namespace

absl::StatusOr<TuningCache> TuningCache::Open(std::string path, const std::string& machine) {
  TuningCache cache;
  cache.path_ = std::move(path);
  cache.header_ = Cat("libinfer tuning cache ", kTuningFormat, "\n", machine, "\n");
  if (cache.path_.empty()) return cache;
  if (absl::StatusOr<Choices> choices = cache.Read(); choices.ok()) {
    cache.choices_ = *std::move(choices);
  } else if (const absl::Status status = cache.Write(); !status.ok()) {
    return Annotate(status, "SessionOptions::tuning_cache");
  }
  return cache;
}

std::optional<Backend> TuningCache::Find(const std::string& layer) const {
  const auto found = choices_.find(layer);
  if (found == choices_.end()) return std::nullopt;
  return found->second;
}

void TuningCache::Add(const std::string& layer, Backend backend) {
  choices_[layer] = backend;
  if (path_.empty()) return;
  for (const auto& choice : Read().value_or(Choices())) {
    if (!full()) choices_.insert(choice);
  }
  Write().IgnoreError();
}

absl::StatusOr<TuningCache::Choices> TuningCache::Read() const {
  INFER_ASSIGN_OR_RETURN(const File file, File::Open(path_));
  INFER_ASSIGN_OR_RETURN(const std::string text,
                         file.ReadString(0, std::min(file.size(), kMostTuningBytes)));
  return Parse(text);
}

TuningCache::Choices TuningCache::Parse(const std::string& text) const {
  constexpr std::array kChoosable = {Backend::kNative, Backend::kOneDnn, Backend::kXnnpack};
  if (!text.starts_with(header_)) return {};
  Choices choices;
  std::istringstream lines(text.substr(header_.size()));
  std::string line;
  while (std::getline(lines, line) && choices.size() < kMostEntries) {
    const auto* backend = std::ranges::find_if(
        kChoosable, [&](Backend known) { return line.starts_with(Cat(NameOf(known), " ")); });
    if (backend == kChoosable.end()) break;
    choices[line.substr(line.find(' ') + 1)] = *backend;
  }
  return line == LastLine(choices.size()) ? choices : Choices();
}

absl::Status TuningCache::Write() const {
  std::string text = header_;
  for (const auto& [layer, backend] : choices_) text += Cat(NameOf(backend), " ", layer, "\n");
  return ReplaceFile(path_, Cat(text, LastLine(choices_.size()), "\n"));
}

}  // namespace infer
