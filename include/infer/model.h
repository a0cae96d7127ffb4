#ifndef INFER_MODEL_H_
#define INFER_MODEL_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "infer/export.h"
#include "infer/load_options.h"
#include "infer/metadata.h"
#include "infer/port.h"

namespace infer {

struct ModelData;

// What a file holds, whether or not libinfer can run it.
struct ModelSummary {
  struct Signature {
    std::string name;
    std::vector<std::string> inputs;  // One readable line each.
    std::vector<std::string> outputs;
  };
  struct OpCount {
    std::string name;
    int64_t count = 0;
    bool supported = false;
  };
  std::string format;
  std::vector<Signature> signatures;
  std::vector<OpCount> ops;
  Metadata metadata;
};

// A network with its weights. It is immutable, cheap to copy and safe to share between threads, and
// needs neither its file nor its bytes once it is made.
//
// Errors tell three causes apart: kInvalidArgument for a damaged or foreign file, kUnimplemented
// for a valid one that uses what libinfer lacks, and kResourceExhausted for one beyond the limits.
class INFER_API Model {
 public:
  // `path` is a file or a folder. The content tells the format, never the name.
  static absl::StatusOr<Model> Load(const std::string& path, const LoadOptions& options = {});

  // For formats that are a single file. Weights in other files are refused.
  static absl::StatusOr<Model> FromBytes(std::span<const std::byte> bytes,
                                         const LoadOptions& options = {});
  static absl::StatusOr<Model> FromBytes(std::string_view bytes, const LoadOptions& options = {}) {
    return FromBytes(std::as_bytes(std::span(bytes)), options);
  }

  // Lists a file's signatures and ops without translating it.
  static absl::StatusOr<ModelSummary> Summarize(const std::string& path,
                                                const LoadOptions& options = {});

  // Both last as long as any copy of the model.
  std::span<const PortInfo> inputs() const;
  std::span<const PortInfo> outputs() const;

  // The variables that a Run changes, such as the weights of a training step or the state of a
  // stateful layer. Each session has its own copy. The others are constants, and are not listed.
  std::span<const PortInfo> variables() const;

  // The position of an input or output, or an error that lists the names.
  absl::StatusOr<int> InputIndex(Port input) const;
  absl::StatusOr<int> OutputIndex(Port output) const;
  absl::StatusOr<int> VariableIndex(Port variable) const;

  // The absolute paths of the files that it was loaded from, the one that told the format first.
  std::span<const std::string> files() const;

  // It lasts as long as any copy of the model.
  const Metadata& metadata() const;

  // The bytes of weights that the model holds.
  size_t weight_bytes() const;

  // Copied even when moved, so that a Model is never empty.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;
  ~Model() = default;

 private:
  friend struct ModelData;
  explicit Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}

  std::shared_ptr<const ModelData> data_;
};

}  // namespace infer

#endif  // INFER_MODEL_H_
