#include "server/models/catalog.h"

#include <algorithm>
#include <charconv>
#include <mutex>
#include <utility>

#include "base/errors.h"

namespace infer::server {
namespace {

// Of retired versions of one model, and of retired models.
constexpr size_t kMostRemembered = 1000;

}  // namespace

VersionChoice VersionChoice::Of(const tensorflow::serving::ModelSpec& spec) {
  VersionChoice choice = {spec.name()};
  if (spec.has_version()) choice.number = spec.version().value();
  if (spec.has_version_label()) choice.label = spec.version_label();
  return choice;
}

absl::StatusOr<VersionChoice> VersionChoice::Of(std::string_view model, std::string_view number) {
  VersionChoice choice = {model};
  if (number.empty()) return choice;
  const char* const end = number.data() + number.size();
  const std::from_chars_result result =
      std::from_chars(number.data(), end, choice.number.emplace());
  if (result.ec != std::errc() || result.ptr != end || *choice.number < 0)
    return Invalid("'", number, "' is no version number");
  return choice;
}

absl::StatusOr<std::pair<const Catalog::Entry*, std::optional<int64_t>>> Catalog::Resolve(
    const VersionChoice& choice) const {
  if (choice.model.empty()) return Invalid("the request names no model");
  const auto found = models_.find(choice.model);
  if (found == models_.end()) return NotFound("no model is named '", choice.model, "'");
  const Entry& entry = found->second;
  if (!choice.label) return std::pair(&entry, choice.number);
  const auto label = entry.labels.find(*choice.label);
  if (label == entry.labels.end())
    return Invalid("model '", choice.model, "' has no label '", *choice.label, "'");
  return std::pair(&entry, std::optional(label->second));
}

absl::StatusOr<std::shared_ptr<Version>> Catalog::Find(const VersionChoice& choice) const {
  const std::shared_lock lock(mutex_);
  INFER_ASSIGN_OR_RETURN(const auto resolved, Resolve(choice));
  const auto& [entry, number] = resolved;
  const auto found = number ? entry->available.find(*number) : entry->available.begin();
  if (found != entry->available.end()) return found->second;
  return NotFound("model '", choice.model, "' has no available version",
                  number ? Cat(" ", *number) : "");
}

absl::StatusOr<std::vector<VersionState>> Catalog::StatesOf(const VersionChoice& choice) const {
  const std::shared_lock lock(mutex_);
  INFER_ASSIGN_OR_RETURN(const auto resolved, Resolve(choice));
  const auto& [entry, wanted] = resolved;
  std::vector<VersionState> states;
  for (const auto& [number, state] : entry->states) {
    if (number == wanted.value_or(number)) states.push_back(state);
  }
  if (!states.empty()) return states;
  return NotFound("model '", choice.model, "' has no version", wanted ? Cat(" ", *wanted) : "");
}

bool Catalog::Lists(std::string_view model) const {
  const std::shared_lock lock(mutex_);
  return models_.contains(model);
}

std::vector<std::string> Catalog::Models() const {
  const std::shared_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [name, entry] : models_) {
    if (entry.configured) names.push_back(name);
  }
  return names;
}

void Catalog::Configure(const std::map<std::string, Labels>& models) {
  const std::scoped_lock lock(mutex_);
  if (models_.size() > models.size() + kMostRemembered) {
    std::erase_if(models_, [](const auto& model) {
      return !model.second.configured && model.second.available.empty();
    });
  }
  for (auto& [name, entry] : models_) entry.configured = false;
  for (const auto& [name, labels] : models) {
    models_[name].configured = true;
    models_[name].labels = labels;
  }
  UpdateReadiness();
}

std::shared_ptr<Version> Catalog::Set(const std::string& model, VersionState state,
                                      std::shared_ptr<Version> version) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = models_[model];
  const int64_t number = state.number;
  entry.states[number] = std::move(state);
  std::swap(entry.available[number], version);
  if (!entry.available[number]) entry.available.erase(number);
  if (entry.states.size() > entry.available.size() + kMostRemembered) {
    const auto oldest =
        std::find_if(entry.states.rbegin(), entry.states.rend(),
                     [&](const auto& some) { return !entry.available.contains(some.first); });
    entry.states.erase(std::next(oldest).base());
  }
  UpdateReadiness();
  return version;
}

void Catalog::UpdateReadiness() {
  int configured = 0;
  int served = 0;
  for (const auto& [name, entry] : models_) {
    configured += entry.configured ? 1 : 0;
    served += entry.configured && !entry.available.empty() ? 1 : 0;
  }
  was_complete_ |= served == configured;
  ready_ = was_complete_ && (served > 0 || configured == 0);
}

}  // namespace infer::server
