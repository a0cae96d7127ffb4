#include "server/models/signature.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "base/elements.h"
#include "base/errors.h"
#include "server/formats/tf_tensor.h"
#include "server/settings.h"

namespace infer::server {
namespace {

absl::Status FeedAll(Session& session, std::span<const Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) INFER_RETURN_IF_ERROR(session.Feed(i, inputs[i]));
  return absl::OkStatus();
}

absl::Status RunFed(Session& session, const RunOptions& options, Signature::TakeOutputs take) {
  INFER_RETURN_IF_ERROR(session.Run(options));
  absl::InlinedVector<TensorView, 4> outputs(session.model().outputs().size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    INFER_ASSIGN_OR_RETURN(outputs[i], session.OutputView(i));
  }
  return take({outputs.data(), outputs.size()});
}

bool FitsPort(const PortInfo& port, const Shape& shape) {
  return !port.shape || std::ranges::equal(*port.shape, shape, [](int64_t declared, int64_t dim) {
    return declared == kUnknownDim || declared == dim;
  });
}

}  // namespace

Signature::Signature(std::string name, const Model& model, const SessionOptions& options,
                     VariableHolders& holders)
    : name_(std::move(name)),
      model_(model),
      options_(options),
      holders_(holders),
      sessions_([this] { return Session::Create(model_, FreshOptions()); }) {}

// No two sessions or replicas are to draw the same random numbers.
SessionOptions Signature::FreshOptions() const {
  std::random_device entropy;
  SessionOptions options = options_;
  options.seed = std::uniform_int_distribution<uint64_t>()(entropy);
  return options;
}

absl::Status Signature::Prepare(const tensorflow::SignatureDef& definition,
                                int64_t most_tensor_bytes) {
  method_ = definition.method_name();
  room_.emplace(most_tensor_bytes);
  for (const PortInfo& input : model_.inputs()) {
    Tensor& value = defaults_.emplace_back();
    if (const auto found = definition.defaults().find(input.name);
        found != definition.defaults().end()) {
      INFER_ASSIGN_OR_RETURN(value, ReadTensorProto(found->second, input.type, *room_));
    }
  }
  return sessions_.Prepare();
}

absl::Status Signature::EnableBatching(int64_t rows) {
  batchers_.emplace([this, rows] {
    return Batcher::Create(model_, {.max_batch = rows, .session = FreshOptions()});
  });
  const absl::Status status = batchers_->Prepare();
  if (!status.ok()) batchers_.reset();
  return status;
}

bool Signature::MustLoadFor(std::span<const Tensor> inputs) const {
  const auto fits = [](const PortInfo& port, const Tensor& input) {
    return FitsPort(port, input.shape());
  };
  return load_loose_ && !tried_loose_ && !std::ranges::equal(model_.inputs(), inputs, fits);
}

bool Signature::LoadLoose() {
  const std::scoped_lock lock(loose_mutex_);
  if (load_loose_ && !tried_loose_) {
    if (const absl::StatusOr<Model> model = load_loose_(); model.ok())
      loose_sessions_.emplace(
          [this, loose = *model] { return Session::Create(loose, FreshOptions()); });
    tried_loose_ = true;
  }
  return loose_sessions_.has_value();
}

void Signature::Rehearse() {
  TensorRoom room(room_->most());
  std::vector<Tensor> inputs;
  for (const PortInfo& input : model_.inputs()) {
    Shape shape = input.shape.value_or(Shape{1});
    std::ranges::replace(shape, kUnknownDim, 1);
    Tensor& zeros = inputs.emplace_back(room.Allocate(input.type, shape).value_or(Tensor()));
    if (!zeros) return;
    if (!IsString(input.type)) std::memset(zeros.mutable_data(), 0, zeros.bytes());
  }
  const auto rehearse = [&](Session& session) {
    absl::Status status = FeedAll(session, inputs);
    if (status.ok()) status = session.Run({.deadline = Clock::now() + std::chrono::seconds(1)});
    session.ResetState();
    return status;
  };
  sessions_.With(rehearse).IgnoreError();
}

int64_t Signature::RowsOf(std::span<const Tensor> inputs) const {
  if (!batchers_) return 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Shape& shape = inputs[i].shape();
    if (shape.empty() || shape[0] != inputs[0].shape()[0] || !FitsPort(model_.inputs()[i], shape))
      return 0;
  }
  return inputs[0].shape()[0];
}

absl::Status Signature::TakeOverVariables(Session& session) {
  for (const PortInfo& variable : model_.variables()) {
    Signature*& holder = holders_.at(variable.name);
    if (holder != nullptr && holder != this) {
      INFER_RETURN_IF_ERROR(holder->sessions_.With([&](const Session& other) {
        INFER_ASSIGN_OR_RETURN(const TensorView value, other.Variable(variable.name));
        return session.SetVariable(variable.name, value);
      }));
    }
    holder = this;
  }
  return absl::OkStatus();
}

absl::Status Signature::Run(std::span<const Tensor> inputs, bool any_shape,
                            const RunOptions& options, TakeOutputs take) {
  absl::Status misfit;
  const absl::Status declared = sessions_.With([&](Session& session) {
    misfit = FeedAll(session, inputs);
    INFER_RETURN_IF_ERROR(misfit);
    INFER_RETURN_IF_ERROR(TakeOverVariables(session));
    return RunFed(session, options, take);
  });
  if (!absl::IsInvalidArgument(misfit) || !any_shape || !LoadLoose()) return declared;
  const absl::Status loose = loose_sessions_->With([&](Session& session) {
    INFER_RETURN_IF_ERROR(FeedAll(session, inputs));
    return RunFed(session, options, take);
  });
  // The declared shape tells the caller more than the op that met another.
  return absl::IsInvalidArgument(loose) || absl::IsUnimplemented(loose) ? misfit : loose;
}

}  // namespace infer::server
