#ifndef INFER_SRC_SERVER_MODELS_VERSION_H_
#define INFER_SRC_SERVER_MODELS_VERSION_H_

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "server/models/batching.h"
#include "server/models/signature.h"
#include "server/models/version_folders.h"
#include "server/settings.h"
#include "tf_serving.pb.h"

namespace infer::server {

inline constexpr std::string_view kDefaultSignature = "serving_default";

// A loaded version of a model. Each request that uses it holds a share.
struct Version {
  // The empty name stands for the default signature, or the only one. A name that the version
  // lacks gives `if_absent`.
  absl::StatusOr<Signature*> Find(
      std::string_view name, absl::StatusCode if_absent = absl::StatusCode::kInvalidArgument) const;
  // Whether runs change variables, and so must follow each other.
  bool is_stateful() const { return !holders.empty(); }

  std::string model;
  int64_t number = 0;
  std::string path;
  Snapshot snapshot;  // From before it was loaded.
  // Those that it was made from. Empty if a signature failed, perhaps for want of another file.
  std::vector<std::string> files;
  tensorflow::serving::SignatureDefMap definitions;
  VariableHolders holders;
  // One that libinfer cannot run has the reason.
  std::map<std::string, absl::StatusOr<std::unique_ptr<Signature>>, std::less<>> signatures;
  std::optional<Batching> batching;

  // The scheduler's notes.
  struct Pace {
    std::atomic<Clock::duration> typical{};  // Of a request that succeeds; zero before the first.
    Clock::duration spent{};
    int64_t waiting_rows = 0;
  } pace;
};

// Loads and prepares every signature in the folder `version.path`. It fails for one that cannot
// run only if that leaves none, if `serving`, which may be null, runs it, or if it is the default
// and is damaged.
absl::Status LoadSignatures(Version& version, const Version* serving, const Settings& settings);

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_MODELS_VERSION_H_
