#ifndef INFER_SRC_SERVER_MODELS_MANAGER_H_
#define INFER_SRC_SERVER_MODELS_MANAGER_H_

#include <atomic>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "server/models/catalog.h"
#include "server/models/model_config.h"
#include "server/models/version_folders.h"
#include "server/settings.h"

namespace infer::server {

// Keeps the catalog in step with the configuration and the version folders. It loads and frees
// versions on a thread of its own, one at a time, and a version goes only after its successor came.
class Manager {
 public:
  // Fills in a version that has its name, number and path. `serving` may be null.
  using Loader = std::function<absl::Status(Version& version, const Version* serving)>;
  using Done = std::function<void(absl::Status)>;

  Manager(const Settings& settings, Catalog& catalog, Loader load);
  ~Manager() { Stop(); }

  // Returns when each model has had its first try. It fails only for the configuration.
  absl::Status Start();
  // Waits for the load in progress, and refuses the reloads that wait.
  void Stop();

  // Replaces the configuration with a client's, and calls `done` when its models have been tried.
  void Reload(ModelConfigs configs, Done done);

  // Nothing has ever loaded, and the retries are used up.
  bool has_given_up() const { return given_up_; }

 private:
  struct Attempt {
    Snapshot snapshot;
    bool is_settling = false;  // It has not been tried with these files.
    absl::Status status;
    int64_t failures = 0;
    Clock::time_point retry_at = Clock::time_point::max();
  };
  struct Watched {
    std::map<int64_t, std::shared_ptr<Version>> serving;
    std::map<int64_t, Attempt> attempts;
    absl::Status trouble;  // What keeps it from being served as configured.
  };

  void Work();
  void ReadConfigFile();
  absl::Status ApplyReload(const ModelConfigs& configs);
  absl::Status CheckLabels(const ModelConfigs& configs) const;
  void Configure(const ModelConfigs& configs);
  // After a poll, a folder that would replace a version must first stay unchanged for a while.
  enum class Cause : uint8_t { kConfiguration, kPoll };
  void Reconcile(Cause cause);
  absl::Status Reconcile(const std::string& name, const ModelConfig& config, Watched& model,
                         Cause cause);
  absl::Status Ensure(const std::string& name, int64_t number, const std::filesystem::path& path,
                      Watched& model, Cause cause);
  void Retire(Watched& model, int64_t number);
  void FreeRetired();
  Clock::time_point NextRetry() const;

  const Settings& settings_;
  Catalog& catalog_;
  const Loader load_;

  // The thread's own.
  ModelConfigs configs_;
  ModelConfigs operators_configs_;
  absl::Status config_file_status_;
  std::map<std::string, Watched> models_;
  std::vector<std::shared_ptr<Version>> retired_;  // Until their last request ends.
  bool ever_loaded_ = false;
  std::atomic<bool> given_up_ = false;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::pair<ModelConfigs, Done>> reloads_;
  std::atomic<bool> stopping_ = false;  // Set under the mutex.
  std::thread thread_;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_MODELS_MANAGER_H_
