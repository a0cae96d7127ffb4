#include "server/models/manager.h"

#include <malloc.h>

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "server/log.h"
#include "server/models/version_folders.h"

namespace infer::server {
namespace {

using Stages = tensorflow::serving::ModelVersionStatus;

constexpr size_t kMostReloads = 16;
constexpr std::chrono::seconds kSettling(1);

Clock::time_point AfterPoll(int64_t seconds) {
  return seconds > 0 ? Clock::now() + std::chrono::seconds(seconds) : Clock::time_point::max();
}

// Logs a lasting fault once.
void NoteChange(absl::Status& last, const absl::Status& status, const std::string& subject) {
  if (!status.ok() && status != last) Log(subject, MessageOf(status));
  last = status;
}

}  // namespace

Manager::Manager(const Settings& settings, Catalog& catalog, Loader load)
    : settings_(settings), catalog_(catalog), load_(std::move(load)) {}

absl::Status Manager::Start() {
  INFER_ASSIGN_OR_RETURN(operators_configs_, OperatorsConfigs(settings_));
  Configure(operators_configs_);
  Reconcile(Cause::kConfiguration);
  INFER_RETURN_IF_ERROR(CheckLabels(configs_));
  thread_ = std::thread([this] { Work(); });
  return absl::OkStatus();
}

void Manager::Stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
  for (const auto& [configs, done] : std::exchange(reloads_, {}))
    done(absl::UnavailableError("the server is shutting down"));
}

void Manager::Reload(ModelConfigs configs, Done done) {
  if (const std::scoped_lock lock(mutex_); !stopping_ && reloads_.size() < kMostReloads) {
    reloads_.emplace_back(std::move(configs), std::move(done));
    wake_.notify_one();
    return;
  }
  done(absl::UnavailableError("the server takes no more reloads now"));
}

void Manager::Work() {
  Clock::time_point next_scan = AfterPoll(settings_.file_system_poll_wait_seconds);
  Clock::time_point next_config = AfterPoll(settings_.model_config_file_poll_wait_seconds);
  std::unique_lock lock(mutex_);
  for (;;) {
    const Clock::time_point scan = std::min(next_scan, NextRetry());
    const Clock::time_point next_free =
        retired_.empty() ? Clock::time_point::max() : Clock::now() + std::chrono::milliseconds(10);
    wake_.wait_until(lock, std::min({scan, next_config, next_free}),
                     [&] { return stopping_ || !reloads_.empty(); });
    if (stopping_) return;
    const auto reloads = std::exchange(reloads_, {});
    lock.unlock();
    for (const auto& reload : reloads)
      reload.second(Guarded([&] { return ApplyReload(reload.first); }));
    if (Clock::now() >= next_config) {
      ReadConfigFile();
      next_config = AfterPoll(settings_.model_config_file_poll_wait_seconds);
    }
    if (Clock::now() >= scan) {
      Reconcile(Cause::kPoll);
      next_scan = AfterPoll(settings_.file_system_poll_wait_seconds);
    }
    FreeRetired();
    lock.lock();
  }
}

void Manager::ReadConfigFile() {
  const auto apply = [&]() -> absl::Status {
    INFER_ASSIGN_OR_RETURN(const ModelConfigs configs, OperatorsConfigs(settings_));
    if (configs == operators_configs_) return absl::OkStatus();
    INFER_RETURN_IF_ERROR(CheckLabels(configs));
    Configure(operators_configs_ = configs);
    Reconcile(Cause::kConfiguration);
    return absl::OkStatus();
  };
  NoteChange(config_file_status_, Guarded(apply), "keeping the configuration: ");
}

absl::Status Manager::ApplyReload(const ModelConfigs& configs) {
  std::vector<std::filesystem::path> roots;
  for (const auto root : absl::StrSplit(settings_.model_roots, ',', absl::SkipEmpty()))
    roots.emplace_back(std::string(root));
  for (const auto& [name, config] : operators_configs_) roots.push_back(config.base_path);
  INFER_RETURN_IF_ERROR(CheckUnderRoots(configs, roots));
  INFER_RETURN_IF_ERROR(CheckLabels(configs));
  Configure(configs);
  Reconcile(Cause::kConfiguration);
  for (const auto& [name, model] : models_) {
    if (model.serving.empty() && !model.trouble.ok())
      return Annotate(model.trouble, Cat("model '", name, "'"));
  }
  return absl::OkStatus();
}

absl::Status Manager::CheckLabels(const ModelConfigs& configs) const {
  for (const auto& [name, config] : configs) {
    const auto old = configs_.find(name);
    for (const auto& [label, number] : config.labels) {
      // To move a label that is in use would fail its requests.
      const bool moves = old != configs_.end() && old->second.labels.contains(label) &&
                         old->second.labels.at(label) != number;
      if (catalog_.Find({name, number}).ok() ||
          (settings_.allow_version_labels_for_unavailable_models && !moves))
        continue;
      return NotReady("model '", name, "': the label '", label, "' names version ", number,
                      ", which is not available",
                      moves ? "" : "; see --allow_version_labels_for_unavailable_models");
    }
  }
  return absl::OkStatus();
}

void Manager::Configure(const ModelConfigs& configs) {
  std::map<std::string, Labels> labels;
  for (const auto& [name, config] : configs) labels[name] = config.labels;
  catalog_.Configure(labels);
  configs_ = configs;
}

void Manager::Reconcile(Cause cause) {
  for (auto& [name, model] : models_) {
    while (!configs_.contains(name) && !model.serving.empty())
      Retire(model, model.serving.begin()->first);
  }
  std::erase_if(models_, [&](const auto& model) { return !configs_.contains(model.first); });
  bool any_hope = configs_.empty();
  for (const auto& entry : configs_) {
    Watched& model = models_[entry.first];
    NoteChange(model.trouble,
               Guarded([&] { return Reconcile(entry.first, entry.second, model, cause); }),
               Cat("model '", entry.first, "': "));
    any_hope |= model.attempts.empty();
  }
  given_up_ = !ever_loaded_ && !any_hope && NextRetry() == Clock::time_point::max();
}

absl::Status Manager::Reconcile(const std::string& name, const ModelConfig& config, Watched& model,
                                Cause cause) {
  absl::StatusOr<VersionFolders> folders = ListVersionFolders(config.base_path);
  std::set<int64_t> tried;
  std::set<int64_t> kept;
  absl::Status trouble = folders.status();
  for (const auto& [number, path] : folders.value_or(VersionFolders())) {
    if (std::ssize(kept) == config.count) break;
    if (config.specific && !config.specific->contains(number)) continue;
    tried.insert(number);
    const absl::Status status = Ensure(name, number, path, model, cause);
    if (!status.ok()) trouble.Update(Annotate(status, Cat("version ", number, " does not load")));
    if (model.serving.contains(number)) kept.insert(number);
  }
  for (const int64_t number : config.specific.value_or(std::set<int64_t>())) {
    if (!tried.contains(number))
      trouble.Update(NotFound(config.base_path.string(), " has no version ", number));
  }
  std::erase_if(model.attempts, [&](const auto& attempt) {
    return !tried.contains(attempt.first) && !model.serving.contains(attempt.first);
  });
  // While nothing can take their place, the old versions stay.
  const bool replaces = !kept.empty() || (config.specific && config.specific->empty());
  for (auto& [number, attempt] : model.attempts) {
    if (!tried.contains(number)) attempt = {};
    if (replaces && !kept.contains(number) && model.serving.contains(number)) Retire(model, number);
  }
  if (!trouble.ok() || !tried.empty()) return trouble;
  return NotFound(config.base_path.string(),
                  " has no version; expected a folder named as a number, such as ",
                  (config.base_path / "1").string());
}

// Loads the folder unless that has been tried with the same files, and no retry is due.
absl::Status Manager::Ensure(const std::string& name, int64_t number,
                             const std::filesystem::path& path, Watched& model, Cause cause) {
  Attempt& attempt = model.attempts[number];
  const Snapshot snapshot(path);
  const bool is_serving = model.serving.contains(number);
  if (is_serving &&
      model.serving[number]->snapshot.Matches(snapshot, model.serving[number]->files)) {
    if (!std::exchange(attempt, {}).status.ok())
      catalog_.Set(name, {number, Stages::AVAILABLE}, model.serving[number]);
    return absl::OkStatus();
  }
  if (!attempt.snapshot.Matches(snapshot) || (attempt.status.ok() && !attempt.is_settling))
    attempt = {.snapshot = snapshot, .is_settling = true, .retry_at = Clock::now() + kSettling};
  const bool hurries =
      attempt.is_settling && (cause == Cause::kConfiguration || model.serving.empty());
  if (!hurries && Clock::now() < attempt.retry_at) return attempt.status;
  attempt.is_settling = false;
  if (stopping_) return attempt.status = absl::CancelledError("the server is shutting down");

  if (!is_serving) catalog_.Set(name, {number, Stages::LOADING});
  const Clock::time_point start = Clock::now();
  auto version = std::make_shared<Version>();
  version->model = name;
  version->number = number;
  version->path = path;
  version->snapshot = snapshot;
  const Version* newest = model.serving.empty() ? nullptr : model.serving.rbegin()->second.get();
  attempt.status = Guarded([&] { return load_(*version, newest); });
  attempt.retry_at = Clock::time_point::max();
  if (!attempt.status.ok()) version->files.clear();
  if (!snapshot.Matches(Snapshot(path), version->files)) {
    attempt.status = absl::UnavailableError("its files changed while it was loaded");
    attempt.retry_at = Clock::now() + kSettling;
  } else if (!attempt.status.ok() && (settings_.max_num_load_retries < 0 ||
                                      attempt.failures++ < settings_.max_num_load_retries)) {
    constexpr int64_t kLeastMicroseconds = 10'000;
    attempt.retry_at =
        Clock::now() + std::chrono::microseconds(
                           std::max(settings_.load_retry_interval_micros, kLeastMicroseconds));
  }

  if (attempt.status.ok()) {
    const std::chrono::duration<double> time = Clock::now() - start;
    Log("model '", name, "': serving version ", number, " from ", path.string(), ", loaded in ",
        time.count(), " s");
    ever_loaded_ = true;
    model.serving[number] = version;
    if (auto old = catalog_.Set(name, {number, Stages::AVAILABLE}, std::move(version)))
      retired_.push_back(std::move(old));
  } else {
    version.reset();
    catalog_.Set(name, {number, is_serving ? Stages::AVAILABLE : Stages::END, attempt.status},
                 is_serving ? model.serving[number] : nullptr);
  }
  malloc_trim(0);
  return attempt.status;
}

void Manager::Retire(Watched& model, int64_t number) {
  const std::string name = model.serving[number]->model;
  model.serving.erase(number);
  retired_.push_back(catalog_.Set(name, {number, Stages::UNLOADING}));
}

void Manager::FreeRetired() {
  for (std::shared_ptr<Version>& version : retired_) {
    if (version.use_count() > 1) continue;
    const std::string name = version->model;
    const int64_t number = version->number;
    version.reset();
    malloc_trim(0);
    // That number may be served again by now.
    const absl::StatusOr<std::vector<VersionState>> states = catalog_.StatesOf({name, number});
    if (!states.ok() || states->front().stage != Stages::UNLOADING) continue;
    catalog_.Set(name, {number, Stages::END});
    Log("model '", name, "': unloaded version ", number);
  }
  std::erase(retired_, nullptr);
}

Clock::time_point Manager::NextRetry() const {
  Clock::time_point next = Clock::time_point::max();
  for (const auto& [name, model] : models_) {
    for (const auto& [number, attempt] : model.attempts) next = std::min(next, attempt.retry_at);
  }
  return next;
}

}  // namespace infer::server
