#include "infer/session.h"

#include <utility>

#include "base/errors.h"
#include "platform/float_mode.h"
#include "runtime/ports.h"
#include "runtime/profiler.h"
#include "runtime/session_impl.h"

namespace infer {

Session::Session(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

const Model& Session::model() const { return impl_->model_; }
int Session::threads() const { return impl_->machine_.workers->threads(); }
Precision Session::precision() const { return impl_->machine_.target.precision; }
size_t Session::arena_bytes() const { return impl_->machine_.arena.capacity(); }
std::string_view Session::exact_plan_reason() const { return impl_->machine_.exact_reason; }

void Session::Cancel() { impl_->machine_.control.cancelled.store(true, std::memory_order_relaxed); }

absl::Status Session::Impl::CheckSharedDims(std::span<const Shape* const> shapes) const {
  for (const auto& [input, axis] : shared_dims_) {
    const Shape& first = *shapes[input[0]];
    const Shape& second = *shapes[input[1]];
    if (first[axis[0]] == second[axis[1]]) continue;
    return Invalid("inputs '", input_infos_[input[0]].name, "' ", first, " and '",
                   input_infos_[input[1]].name, "' ", second, " disagree on the dimension '",
                   input_infos_[input[0]].dim_names[axis[0]], "'");
  }
  return absl::OkStatus();
}

absl::Status Session::Impl::CheckInputs() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Input& input = inputs_[i];
    if (input.state == Input::State::kEmpty) {
      return NotReady(
          "input '", input.info->name, "' has no value; ",
          input.carried_from < 0
              ? "call Feed, Input or Bind first"
              : "it is carried, so feed it once or give its shape in SessionOptions::shapes");
    }
    executor_.input(i) = {input.info->type, &input.shape,
                          input.state == Input::State::kBound ? input.bound : input.buffer.data()};
  }
  INFER_RETURN_IF_ERROR(CheckSharedDims(input_shapes_));
  inputs_changed_ = false;
  return absl::OkStatus();
}

// Each carried output's buffer changes places with its input's.
absl::Status Session::Impl::PassStateOn() {
  for (const Output& output : outputs_) {
    if (output.carried_to < 0 || *output.result.shape == inputs_[output.carried_to].shape) continue;
    const absl::Status fits =
        CheckShape(input_infos_[output.carried_to], *output.result.shape).status();
    if (!fits.ok())
      return Annotate(fits, Cat("cannot carry output '", output.destination.name, "'"));
  }
  for (Output& output : outputs_) {
    if (output.carried_to < 0) continue;
    Input& input = inputs_[output.carried_to];
    std::swap(input.buffer, output.destination.buffer);
    input.shape = *output.result.shape;
    input.size = Count(input.shape);
    input.shown = true;
  }
  inputs_changed_ = true;
  return absl::OkStatus();
}

inline absl::Status Session::Impl::RunOnce() {
  if (inputs_changed_) INFER_RETURN_IF_ERROR(CheckInputs());
  INFER_RETURN_IF_ERROR(executor_.Run());
  for (size_t i = 0; i < outputs_.size(); ++i) outputs_[i].result = executor_.output(i);
  return has_carry_ ? PassStateOn() : absl::OkStatus();
}

absl::Status Session::Impl::Run(int64_t repeat) {
  succeeded_ = false;
  machine_.control.cancelled.store(false, std::memory_order_relaxed);
  absl::Status status = Guarded([&] {
    const ScopedFloatMode float_mode;
    if (machine_.parallel && !machine_.target.realtime) INFER_RETURN_IF_ERROR(FollowBudget());
    for (int64_t done = 1; done < repeat; ++done) {
      INFER_RETURN_IF_ERROR(RunOnce());
      INFER_RETURN_IF_ERROR(machine_.control.Check());
    }
    return RunOnce();
  });
  machine_.workers->Dismiss();
  succeeded_ = status.ok();
  return status;
}

absl::Status Session::Run() { return impl_->Run(1); }

absl::Status Session::Run(const RunOptions& options) {
  if (options.repeat < 1) {
    impl_->succeeded_ = false;
    return Guarded(
        [&] { return Invalid("RunOptions::repeat is ", options.repeat, "; expected 1 or more"); });
  }
  impl_->machine_.control.deadline = options.deadline;
  absl::Status status = impl_->Run(options.repeat);
  impl_->machine_.control.deadline.reset();
  return status;
}

absl::StatusOr<Profile> Session::Profile(int runs) {
  return Guarded([&]() -> absl::StatusOr<infer::Profile> {
    if (runs < 1) return Invalid("a profile needs 1 run or more, not ", runs);
    Profiler profiler;
    impl_->machine_.control.observer = &profiler;
    absl::Status status;
    for (int run = 0; run < runs && status.ok(); ++run) status = impl_->Run(1);
    impl_->machine_.control.observer = nullptr;
    INFER_RETURN_IF_ERROR(status);
    const ScopedFloatMode float_mode;
    return std::move(profiler).Finish(runs);
  });
}

}  // namespace infer
