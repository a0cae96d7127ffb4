#ifndef INFER_SRC_SERVER_MODELS_POOL_H_
#define INFER_SRC_SERVER_MODELS_POOL_H_

#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "base/errors.h"

namespace infer::server {

// Sessions or batchers that threads borrow. It grows to the number in use at once, and lends the
// one that came back last, whose memory is likeliest to be in the cache.
template <typename Runner>
class Pool {
 public:
  explicit Pool(std::function<absl::StatusOr<Runner>()> make) : make_(std::move(make)) {}

  template <typename Use>
  absl::Status With(Use use) {
    INFER_ASSIGN_OR_RETURN(Runner runner, Borrow());
    const absl::Status status = Guarded([&] { return use(runner); });
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(runner));
    return status;
  }

  // Makes the first.
  absl::Status Prepare() {
    return With([](Runner&) { return absl::OkStatus(); });
  }

 private:
  absl::StatusOr<Runner> Borrow() {
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      Runner runner = std::move(idle_.back());
      idle_.pop_back();
      return runner;
    }
    return make_();
  }

  const std::function<absl::StatusOr<Runner>()> make_;
  std::mutex mutex_;
  std::vector<Runner> idle_;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_MODELS_POOL_H_
