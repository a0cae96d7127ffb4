#ifndef INFER_SRC_SERVER_MODELS_CATALOG_H_
#define INFER_SRC_SERVER_MODELS_CATALOG_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "server/models/version.h"

namespace infer::server {

// With neither a version nor a label, it means the highest that is available.
struct VersionChoice {
  static VersionChoice Of(const tensorflow::serving::ModelSpec& spec);
  // `number` is in decimal, or empty.
  static absl::StatusOr<VersionChoice> Of(std::string_view model, std::string_view number);

  std::string_view model;
  std::optional<int64_t> number;
  std::optional<std::string_view> label;
};

using Stage = tensorflow::serving::ModelVersionStatus::State;
using Labels = std::map<std::string, int64_t, std::less<>>;

struct VersionState {
  int64_t number = 0;
  Stage stage = tensorflow::serving::ModelVersionStatus::START;
  absl::Status status;  // Of the last try to load it.
};

// What is served now. The manager writes it, and any thread reads it.
class Catalog {
 public:
  absl::StatusOr<std::shared_ptr<Version>> Find(const VersionChoice& choice) const;
  // Of all the model's versions, highest first, unless one is chosen. Retired ones are included.
  absl::StatusOr<std::vector<VersionState>> StatesOf(const VersionChoice& choice) const;
  bool Lists(std::string_view model) const;
  std::vector<std::string> Models() const;

  // From when every model first had a version, for as long as any has and no shutdown has begun. So
  // a broken model that is added later takes no replica out of service.
  bool ready() const { return ready_ && !draining_; }
  bool draining() const { return draining_; }
  void BeginDraining() { draining_ = true; }

  // The models to serve, with their labels.
  void Configure(const std::map<std::string, Labels>& models);
  // Gives the version that was served under that number.
  std::shared_ptr<Version> Set(const std::string& model, VersionState state,
                               std::shared_ptr<Version> version = nullptr);

 private:
  struct Entry {
    bool configured = false;
    Labels labels;
    std::map<int64_t, std::shared_ptr<Version>, std::greater<>> available;
    std::map<int64_t, VersionState, std::greater<>> states;
  };

  absl::StatusOr<std::pair<const Entry*, std::optional<int64_t>>> Resolve(
      const VersionChoice& choice) const;
  void UpdateReadiness();

  mutable std::shared_mutex mutex_;
  std::map<std::string, Entry, std::less<>> models_;
  bool was_complete_ = false;
  std::atomic<bool> ready_ = false;
  std::atomic<bool> draining_ = false;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_MODELS_CATALOG_H_
