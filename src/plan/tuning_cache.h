#ifndef INFER_PLAN_TUNING_CACHE_H_
#define INFER_PLAN_TUNING_CACHE_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "infer/session_options.h"

namespace infer {

// The back end that was fastest for each layer, in memory and perhaps in a text file. The file
// holds only choices between correct kernels, so no content can lead to a wrong result.
class TuningCache {
 public:
  // Ever new shapes must not take ever more memory.
  static constexpr size_t kMostEntries = 2048;

  // `machine` is one line that says what the timings hold for. A file of another machine or format,
  // or a damaged one, counts as empty. Fails only if there is no file to read and none can be made.
  // With no `path`, nothing is read or written.
  static absl::StatusOr<TuningCache> Open(std::string path, const std::string& machine);

  std::optional<Backend> Find(const std::string& layer) const;
  bool full() const { return choices_.size() >= kMostEntries; }

  // Rewrites the file, keeping what others have added to it. Where that fails, as it does on a
  // read-only copy, the choice lasts for this session.
  void Add(const std::string& layer, Backend backend);

 private:
  using Choices = std::map<std::string, Backend>;

  absl::StatusOr<Choices> Read() const;
  Choices Parse(const std::string& text) const;
  absl::Status Write() const;

  std::string path_;
  std::string header_;
  Choices choices_;
};

}  // namespace infer

#endif  // INFER_PLAN_TUNING_CACHE_H_
