#ifndef INFER_SRC_SERVER_MODELS_SIGNATURE_H_
#define INFER_SRC_SERVER_MODELS_SIGNATURE_H_

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "infer/batcher.h"
#include "infer/model.h"
#include "infer/session.h"
#include "server/formats/tensor_room.h"
#include "server/models/pool.h"
#include "tensorflow_core.pb.h"

namespace infer::server {

// The variables that a version's signatures share, by name: the one with the newest value.
using VariableHolders = std::map<std::string, class Signature*>;

// One way to call a version, with the sessions that run it. Once it is set up any thread may run
// it, but only one at a time may run any of those that share variables.
class Signature {
 public:
  using TakeOutputs = absl::FunctionRef<absl::Status(std::span<const TensorView>)>;

  Signature(std::string name, const Model& model, const SessionOptions& options,
            VariableHolders& holders);

  // `definition` must last.
  absl::Status Prepare(const tensorflow::SignatureDef& definition, int64_t most_tensor_bytes);
  absl::Status EnableBatching(int64_t rows);
  // `load` gives the same graph without declared shapes. The first run that needs it calls it.
  void AllowAnyShape(std::function<absl::StatusOr<Model>()> load) { load_loose_ = std::move(load); }
  // Runs zeros, so that the first request finds its plan made. It may well fail, and changes
  // nothing.
  void Rehearse();

  const std::string& name() const { return name_; }
  const Model& model() const { return model_; }
  const std::string& method() const { return method_; }
  // By input. Most are empty.
  std::span<const Tensor> defaults() const { return defaults_; }

  // The rows that such inputs add to a batch, or 0 if they can join none.
  int64_t RowsOf(std::span<const Tensor> inputs) const;

  // Whether a run with `any_shape` would first have to load that graph.
  bool MustLoadFor(std::span<const Tensor> inputs) const;

  // The outputs last for the call of `take`. With `any_shape`, inputs that break their declared
  // shapes are tried all the same, as TensorFlow does.
  absl::Status Run(std::span<const Tensor> inputs, bool any_shape, const RunOptions& options,
                   TakeOutputs take);
  Pool<Batcher>& batchers() { return *batchers_; }

 private:
  absl::Status TakeOverVariables(Session& session);
  SessionOptions FreshOptions() const;
  bool LoadLoose();

  const std::string name_;
  const Model model_;
  const SessionOptions options_;
  VariableHolders& holders_;
  std::string method_;
  std::optional<TensorRoom> room_;
  std::vector<Tensor> defaults_;
  Pool<Session> sessions_;
  std::function<absl::StatusOr<Model>()> load_loose_;
  std::mutex loose_mutex_;
  std::atomic<bool> tried_loose_ = false;  // Set after the next.
  std::optional<Pool<Session>> loose_sessions_;
  std::optional<Pool<Batcher>> batchers_;
};

}  // namespace infer::server

#endif  // INFER_SRC_SERVER_MODELS_SIGNATURE_H_
