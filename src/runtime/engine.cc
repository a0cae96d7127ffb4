#include "runtime/engine.h"

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "platform/float_mode.h"
#include "runtime/model_data.h"

namespace infer {

absl::Status Engine::CheckSharedDims(std::span<const Shape* const> shapes) const {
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

absl::Status Engine::CheckIsPrepared() const {
  const auto holds_all = [&](const SizeBox& box) {
    for (int i = 0; i < std::ssize(inputs_); ++i) {
      if (!box.Holds(i, inputs_[i].shape)) return false;
    }
    return true;
  };
  if (std::ranges::any_of(boxes_, holds_all)) return absl::OkStatus();
  std::string shapes;
  for (const Input& input : inputs_) shapes += Cat(" ", input.shape);
  return NotReady("a realtime session runs only what Create prepared, and the shapes", shapes,
                  " are neither a set of SessionOptions::shapes nor within max_shapes");
}

// An empty cache takes its batch from the other inputs.
void Engine::FitEmptyCaches() {
  const auto follows = [&](int index, int axis) {
    const Input& input = inputs_[index];
    return input.size == 0 && !input.shown && !input.growing_axes.empty() &&
           std::ranges::count(input.growing_axes, axis) == 0 && input.EmptyShape() == input.shape;
  };
  // The first of each pair is the first input with that name, which may itself be a cache.
  for (const int to : {0, 1}) {
    for (const auto& [input, axis] : shared_dims_) {
      const int from = 1 - to;
      if (follows(input[to], axis[to]) && inputs_[input[from]].has_shape &&
          (to == 1 || !follows(input[from], axis[from])))
        inputs_[input[to]].shape[axis[to]] = inputs_[input[from]].shape[axis[from]];
    }
  }
}

absl::Status Engine::CheckInputs() {
  FitEmptyCaches();
  machine_.is_steady = false;
  has_shared_inputs_ = false;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Input& input = inputs_[i];
    if (input.state == Input::State::kEmpty) {
      return NotReady(
          "input '", input.info->name, "' has no value; ",
          input.carried_from < 0
              ? "call Feed, Input or Bind first"
              : "it is carried, so feed it once or give its shape in SessionOptions::shapes");
    }
    if (input.tape != nullptr) {
      if (!input.shown)
        INFER_RETURN_IF_ERROR(input.tape->Load(input.shape, input.buffer.data(), machine_.account));
      input.shown = true;
      executor_.input(i) = input.tape->state();
      continue;
    }
    const bool is_bound = input.state == Input::State::kBound;
    input.meets_output = is_bound && bound_outputs_.FindOverlap({input.bound, input.bytes()}) >= 0;
    if (input.meets_output)
      INFER_RETURN_IF_ERROR(machine_.account.Extend(input.buffer, input.bytes()));
    has_shared_inputs_ |= input.meets_output;
    executor_.input(i) = {input.info->type, &input.shape,
                          is_bound && !input.meets_output ? input.bound : input.buffer.data()};
  }
  INFER_RETURN_IF_ERROR(CheckSharedDims(input_shapes_));
  if (machine_.target.realtime) INFER_RETURN_IF_ERROR(CheckIsPrepared());
  inputs_changed_ = false;
  return absl::OkStatus();
}

void Engine::CopySharedInputs(bool back) {
  for (const Input& input : inputs_) {
    if (!input.meets_output) continue;
    if (!back) {
      std::copy_n(input.bound, input.bytes(), input.buffer.data());
      continue;
    }
    // Only where an output lies is the memory known to be writable.
    for (const Output& output : outputs_) {
      if (!output.destination.bound) continue;
      const std::span<std::byte> memory = output.destination.memory;
      const std::byte* begin = std::max<const std::byte*>(memory.data(), input.bound, std::less());
      const std::byte* end = std::min<const std::byte*>(memory.data() + memory.size(),
                                                        input.bound + input.bytes(), std::less());
      if (!std::less()(begin, end)) continue;
      std::copy_n(input.buffer.data() + (begin - input.bound), end - begin,
                  memory.data() + (begin - memory.data()));
    }
  }
}

// Gives each carried input its output's shape, or none if one does not take it.
absl::Status Engine::ReshapeState() {
  const auto next_shape = [&](int index) {
    const Shape& result = *executor_.output(index).shape;
    const Output& output = outputs_[index];
    return output.tape != nullptr ? output.tape->Declared(result, output.rows) : result;
  };
  for (const auto [input, output] : carried_) {
    const absl::Status fits = CheckShape(input_infos_[input], next_shape(output)).status();
    if (!fits.ok())
      return Annotate(fits, Cat("cannot carry output '", output_infos_[output].name, "'"));
  }
  for (const auto [input, output] : carried_) {
    inputs_[input].shape = next_shape(output);
    inputs_[input].size = Count(inputs_[input].shape);
  }
  inputs_changed_ = true;
  return absl::OkStatus();
}

absl::Status Engine::PlanPasses() {
  bool reshapes = false;
  for (const auto [to, from] : carried_) {
    Output& output = outputs_[from];
    const Shape& result = *executor_.output(from).shape;
    if (output.tape == nullptr) {
      reshapes |= !IsSameShape(result, inputs_[to].shape);
      continue;
    }
    const Tape& tape = *output.tape;
    int64_t start = tape.slide().start;
    if (const int computed = tape.slide().start_output; computed >= 0)
      start = LoadInteger(executor_.output(computed).type, executor_.output(computed).data, 0);
    output.rows = Tape::RowsFrom(start, tape.RowsOf(result));
    reshapes |= output.rows != tape.RowsOf(*tape.state().shape);
  }
  if (reshapes) INFER_RETURN_IF_ERROR(ReshapeState());
  for (size_t i = 0; i < carried_.size(); ++i) {
    const int from = carried_[i].output;
    if (Tape* tape = outputs_[from].tape)
      passes_[i].bytes =
          tape->Keep(outputs_[from].rows, tape->RowsOf(*executor_.output(from).shape));
  }
  return absl::OkStatus();
}

// A tape moves on. Any other carried output's buffer changes places with its input's.
inline void Engine::PassStateOn() {
  for (const Pass& pass : passes_) {
    if (pass.input == nullptr) {
      pass.destination->start += pass.bytes;
      pass.next_input->data = pass.destination->data();
    } else {
      pass.input->buffer.Swap(pass.destination->buffer);
      pass.input->shown = true;
      pass.next_input->data = pass.input->buffer.data();
    }
  }
  ++passes_made_;
}

inline absl::Status Engine::RunOnce() {
  INFER_RETURN_IF_ERROR(executor_.Run());
  if (!machine_.is_steady) INFER_RETURN_IF_ERROR(Settle());
  PassStateOn();
  return absl::OkStatus();
}

// The bytes of the outputs' strings may lie in inputs, which the caller is free to feed again, or
// in the heap. So each output gets its own, after its views.
absl::Status Engine::KeepStrings() {
  for (const int index : string_outputs_) {
    TensorRef& result = executor_.output(index);
    Buffer& buffer = outputs_[index].destination.buffer;
    const int64_t count = Count(*result.shape);
    INFER_RETURN_IF_ERROR(
        machine_.account.Extend(buffer, BlockBytes(StringsAt(result.data, count)), result.bytes()));
    result.data = buffer.data();
    CopyToBlock(StringsAt(result.data, count), buffer.data());
  }
  machine_.target.strings.Clear();
  return absl::OkStatus();
}

// For a Run whose shapes may be new, or that has strings.
absl::Status Engine::Settle() {
  INFER_RETURN_IF_ERROR(KeepStrings());
  if (machine_.growths() != noted_growths_ && !machine_.target.realtime) [[unlikely]] {
    noted_growths_ = machine_.growths();
    std::vector<Fact> facts;
    facts.reserve(inputs_.size());
    for (const Input& input : std::span(inputs_).first(model_.inputs().size()))
      facts.push_back(Fact::Of(input.info->type, input.shape));
    met_->Add(std::move(facts));
  }
  INFER_RETURN_IF_ERROR(PlanPasses());
  machine_.is_steady = can_be_steady_;
  return absl::OkStatus();
}

absl::Status Engine::Run(int64_t repeat) {
  bool has_copied = false;
  absl::Status status = Guarded([&] {
    const ScopedFloatMode float_mode;
    if (machine_.parallel && !machine_.target.realtime) INFER_RETURN_IF_ERROR(FollowBudget());
    for (int64_t done = 1;; ++done) {
      if (inputs_changed_) INFER_RETURN_IF_ERROR(CheckInputs());
      if (has_shared_inputs_ && !std::exchange(has_copied, true)) CopySharedInputs(/*back=*/false);
      if (done == repeat) return RunOnce();
      INFER_RETURN_IF_ERROR(RunOnce());
      INFER_RETURN_IF_ERROR(machine_.control->Check());
    }
  });
  machine_.workers->Dismiss();
  succeeded_ = status.ok();
  if (!succeeded_) [[unlikely]] {
    if (has_copied) CopySharedInputs(/*back=*/true);
    machine_.target.strings.Clear();
  }
  return status;
}

// New weights take effect, while the state of a layer goes on.
void Engine::TakeVariables(Engine& old) {
  const std::vector<size_t>& mine = ModelData::Of(model_).fingerprints;
  const std::vector<size_t>& theirs = ModelData::Of(old.model_).fingerprints;
  const size_t first = model_.inputs().size();
  for (size_t i = 0; i < std::min(mine.size(), theirs.size()); ++i) {
    if (mine[i] == theirs[i])
      machine_.account.Trade(inputs_[first + i].buffer, old.machine_.account,
                             old.inputs_[first + i].buffer);
  }
}

absl::Status Engine::TakeOver(Engine& old) {
  for (size_t i = 0; i < model_.inputs().size(); ++i) {
    Input& theirs = old.inputs_[i];
    const Tape* tape = inputs_[i].tape;
    if (theirs.tape != nullptr && theirs.shown &&
        (tape == nullptr || !tape->HasLayoutOf(*theirs.tape)))
      INFER_RETURN_IF_ERROR(old.Own(theirs, theirs.shape, /*keep_values=*/true));
  }
  MemoryAccount& account = machine_.account;
  MemoryAccount& old_account = old.machine_.account;
  TakeVariables(old);
  for (size_t i = 0; i < model_.inputs().size(); ++i) {
    Input& mine = inputs_[i];
    Input& theirs = old.inputs_[i];
    mine.shown = theirs.tape != nullptr && theirs.shown;
    if (mine.shown) mine.tape->TakeOver(account, *theirs.tape, old_account);
    // The caller may hold the address of any but a carried input's buffer, and strings point into
    // it.
    if ((mine.carried_from < 0 || IsString(mine.info->type)) &&
        theirs.state == Input::State::kOwned) {
      account.Trade(mine.buffer, old_account, theirs.buffer);
    } else if (!account.TakeIfNoSmaller(mine.buffer, old_account, theirs.buffer) && !mine.shown &&
               theirs.state == Input::State::kOwned) {
      std::copy_n(theirs.buffer.data(), theirs.bytes(), mine.buffer.data());
    }
    mine.state = theirs.state;
    mine.has_shape = theirs.has_shape;
    mine.size = theirs.size;
    mine.bound = theirs.bound;
    std::swap(mine.shape, theirs.shape);
  }
  for (size_t i = 0; i < model_.outputs().size(); ++i) {
    Output& mine = outputs_[i];
    Output& theirs = old.outputs_[i];
    account.TakeIfNoSmaller(mine.destination.buffer, old_account, theirs.destination.buffer);
    mine.destination.bound = theirs.destination.bound;
    mine.destination.memory = theirs.destination.memory;
    std::swap(mine.slot, theirs.slot);
  }
  std::swap(bound_outputs_, old.bound_outputs_);
  account.TakeIfNoSmaller(machine_.arena, old_account, old.machine_.arena);
  machine_.target.random.ContinueFrom(old.machine_.target.random);
  inputs_changed_ = true;
  return absl::OkStatus();
}

}  // namespace infer
