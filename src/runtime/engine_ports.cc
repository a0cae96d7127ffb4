#include <algorithm>
#include <cstring>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "runtime/engine.h"
#include "runtime/model_data.h"
#include "runtime/ports.h"

namespace infer {
namespace {

absl::Status WrongType(std::string_view kind, const PortInfo& port, ElementType type) {
  return Invalid(kind, " '", port.name, "' is ", port.type, ", not ", type);
}

absl::Status CheckHasBuffer(std::string_view kind, const PortInfo& port) {
  if (!IsString(port.type)) return absl::OkStatus();
  return Invalid(kind, " '", port.name, "' holds strings, which only Feed and Output can pass");
}

absl::Status CheckMemory(std::string_view kind, const PortInfo& port,
                         const Session::Memory& memory) {
  INFER_RETURN_IF_ERROR(CheckHasBuffer(kind, port));
  if (memory.type != port.type) return WrongType(kind, port, memory.type);
  if ((memory.data == nullptr && memory.size > 0) || memory.size > kMaxElements ||
      reinterpret_cast<uintptr_t>(memory.data) % SizeOf(port.type) != 0) {
    return Invalid("the memory for ", kind, " '", port.name, "' is null, misaligned or too large");
  }
  return absl::OkStatus();
}

}  // namespace

inline absl::Status Engine::FindInput(Port port, ElementType type, Input*& input) {
  const int index = input_ports_.Find(port);
  if (index < 0) [[unlikely]]
    return NoSuchPort(model_.inputs(), port, "input");
  input = &inputs_[index];
  if (type != input->info->type) [[unlikely]]
    return WrongType("input", *input->info, type);
  return absl::OkStatus();
}

absl::Status Engine::ResolveShape(const Input& input, size_t size, const Shape* given,
                                  Shape& shape) const {
  const PortInfo& info = *input.info;
  if (given != nullptr) {
    shape = *given;
  } else {
    INFER_ASSIGN_OR_RETURN(shape,
                           ShapeFromSize(info, size, input.has_shape ? &input.shape : nullptr));
  }
  INFER_ASSIGN_OR_RETURN(const int64_t count, CheckShape(info, shape));
  if (std::cmp_not_equal(count, size)) {
    return Invalid("input '", info.name, "' as ", shape, " takes ", count, " elements, not ", size);
  }
  const auto holds = [&](const SizeBox& box) {
    return box.Holds(static_cast<int>(&input - inputs_.data()), shape);
  };
  if (machine_.target.realtime && std::ranges::none_of(boxes_, holds)) {
    return NotReady("input '", info.name, "' cannot be ", shape,
                    ": a realtime session takes only the shapes in SessionOptions::shapes, and "
                    "those up to max_shapes");
  }
  return absl::OkStatus();
}

// Puts the input in a buffer of its own that no output shows.
absl::Status Engine::Own(Input& input, const Shape& shape, bool keep_values, size_t least_bytes) {
  const size_t bytes = std::max(Count(shape) * SizeOf(input.info->type), least_bytes);
  if (input.shown && input.tape != nullptr) {
    const size_t needed = keep_values ? std::max(bytes, input.bytes()) : bytes;
    INFER_RETURN_IF_ERROR(machine_.account.Extend(input.buffer, needed));
    if (keep_values) input.tape->Store(input.buffer.data());
    input.shown = false;
  } else if (input.shown) {
    Buffer& spare = outputs_[input.carried_from].destination.buffer;
    INFER_RETURN_IF_ERROR(machine_.account.Extend(spare, bytes));
    if (keep_values) std::memcpy(spare.data(), input.buffer.data(), std::min(bytes, input.bytes()));
    std::swap(spare, input.buffer);
    input.shown = false;
  }
  INFER_RETURN_IF_ERROR(machine_.account.Extend(input.buffer, bytes));
  UnbindInput(input);
  input.shape = shape;
  input.size = Count(shape);
  input.has_shape = true;
  input.state = Input::State::kOwned;
  inputs_changed_ = true;
  return absl::OkStatus();
}

[[gnu::noinline]] absl::Status Engine::FeedStrings(Input& input, Strings strings,
                                                   const Shape* shape) {
  Shape resolved;
  INFER_RETURN_IF_ERROR(ResolveShape(input, strings.size(), shape, resolved));
  INFER_RETURN_IF_ERROR(Own(input, resolved, false, BlockBytes(strings)));
  CopyToBlock(strings, input.buffer.data());
  return absl::OkStatus();
}

absl::Status Engine::Feed(Port port, ElementType type, const void* data, size_t size,
                          const Shape* shape) {
  Input* input = nullptr;
  INFER_RETURN_IF_ERROR(FindInput(port, type, input));
  if (data == nullptr && size > 0) [[unlikely]]
    return Invalid("the data for input '", input->info->name, "' is null");
  if (IsString(type)) [[unlikely]]
    return FeedStrings(*input, StringsAt(data, size), shape);
  if (input->state != Input::State::kOwned || input->shown || size != input->size ||
      (shape != nullptr && !IsSameShape(*shape, input->shape))) [[unlikely]] {
    Shape resolved;
    INFER_RETURN_IF_ERROR(ResolveShape(*input, size, shape, resolved));
    INFER_RETURN_IF_ERROR(Own(*input, resolved, false));
  }
  if (size > 0) std::memmove(input->buffer.data(), data, input->bytes());
  return absl::OkStatus();
}

absl::StatusOr<std::span<std::byte>> Engine::HandOut(Port port, ElementType type,
                                                     const Shape* shape) {
  Input* input = nullptr;
  INFER_RETURN_IF_ERROR(FindInput(port, type, input));
  INFER_RETURN_IF_ERROR(CheckHasBuffer("input", *input->info));
  if (shape == nullptr && !input->has_shape) {
    return Invalid("input '", input->info->name, "' has unknown dimensions, so give a shape");
  }
  if (input->state != Input::State::kOwned || input->shown ||
      (shape != nullptr && *shape != input->shape)) {
    if (shape == nullptr) shape = &input->shape;
    INFER_ASSIGN_OR_RETURN(const int64_t count, CheckShape(*input->info, *shape));
    Shape resolved;
    INFER_RETURN_IF_ERROR(ResolveShape(*input, count, shape, resolved));
    INFER_RETURN_IF_ERROR(Own(*input, resolved, true));
  }
  return std::span(input->buffer.data(), input->bytes());
}

absl::Status Engine::CheckIsCallers(RangeIndex::Bytes memory) const {
  if (!machine_.account.Owns(memory)) return absl::OkStatus();
  return Invalid(
      "cannot bind memory that the session owns, since a Run may move or overwrite it; use Feed");
}

void Engine::UnbindInput(Input& input) {
  if (input.state != Input::State::kBound) return;
  input.state = Input::State::kEmpty;
  inputs_changed_ = true;
}

void Engine::UnbindOutput(int index) {
  Output& output = outputs_[index];
  if (!std::exchange(output.destination.bound, false)) return;
  output.slot = bound_outputs_.Remove(output.destination.memory, index);
  inputs_changed_ = true;
}

absl::Status Engine::BindInput(Input& input, const Session::Memory& memory, const Shape* shape) {
  INFER_RETURN_IF_ERROR(CheckMemory("input", *input.info, memory));
  if (input.carried_from >= 0)
    return Invalid("input '", input.info->name, "' is carried, so it cannot be bound");
  Shape resolved;
  INFER_RETURN_IF_ERROR(ResolveShape(input, memory.size, shape, resolved));
  const std::span bytes(static_cast<const std::byte*>(memory.data),
                        memory.size * SizeOf(memory.type));
  INFER_RETURN_IF_ERROR(CheckIsCallers(bytes));
  UnbindInput(input);
  // Kernels tell an empty operand from one that is left out by its address.
  input.bound = bytes.empty() ? reinterpret_cast<const std::byte*>(this) : bytes.data();
  input.shape = resolved;
  input.size = memory.size;
  input.has_shape = true;
  input.state = Input::State::kBound;
  inputs_changed_ = true;
  return absl::OkStatus();
}

absl::Status Engine::BindOutput(int index, const Session::Memory& memory) {
  const PortInfo& info = output_infos_[index];
  Output& output = outputs_[index];
  INFER_RETURN_IF_ERROR(CheckMemory("output", info, memory));
  if (!memory.writable) return Invalid("output '", info.name, "' cannot be bound to const memory");
  if (output.carried_to >= 0)
    return Invalid("output '", info.name, "' is carried, so it cannot be bound");
  const std::span bytes(static_cast<std::byte*>(const_cast<void*>(memory.data)),
                        memory.size * SizeOf(memory.type));
  INFER_RETURN_IF_ERROR(CheckIsCallers(bytes));
  if (const int other = bound_outputs_.FindOverlap(bytes, index); other >= 0)
    return Invalid("the memory overlaps that of output '", output_infos_[other].name, "'");
  UnbindOutput(index);
  bound_outputs_.Add(std::move(output.slot), bytes, index);
  output.destination.bound = true;
  output.destination.memory = bytes;
  inputs_changed_ = true;
  return absl::OkStatus();
}

// Inputs first, then outputs.
absl::StatusOr<int> Engine::FindEither(Port port) const {
  const int inputs = static_cast<int>(model_.inputs().size());
  if (const int input = input_ports_.Find(port); input >= 0) return input;
  const bool shifted = port.by_index() && port.index() >= inputs;
  if (const int output = output_ports_.Find(shifted ? Port(port.index() - inputs) : port);
      output >= 0) {
    return inputs + output;
  }
  std::vector<PortInfo> all(model_.inputs().begin(), model_.inputs().end());
  all.insert(all.end(), model_.outputs().begin(), model_.outputs().end());
  return NoSuchPort(all, port, "input or output");
}

absl::Status Engine::Bind(Port port, const Session::Memory& memory, const Shape* shape) {
  INFER_ASSIGN_OR_RETURN(const int index, FindEither(port));
  const int inputs = static_cast<int>(model_.inputs().size());
  return index < inputs ? BindInput(inputs_[index], memory, shape)
                        : BindOutput(index - inputs, memory);
}

absl::Status Engine::Unbind(Port port) {
  INFER_ASSIGN_OR_RETURN(const int index, FindEither(port));
  if (const int output = index - static_cast<int>(model_.inputs().size()); output >= 0) {
    UnbindOutput(output);
  } else {
    UnbindInput(inputs_[index]);
  }
  return absl::OkStatus();
}

void Engine::RestoreVariables() {
  Input* input = inputs_.data() + model_.inputs().size();
  for (const Tensor& saved : ModelData::Of(model_).saved_values)
    std::memcpy(input++->buffer.data(), saved.data(), saved.bytes());
}

TensorView Engine::Variable(size_t index) const {
  const Input& input = inputs_[model_.inputs().size() + index];
  return {input.info->type, input.shape, input.buffer.data(), input.size};
}

absl::Status Engine::SetVariable(size_t index, const TensorView& value) {
  Input& input = inputs_[model_.inputs().size() + index];
  if (value.type != input.info->type || !IsSameShape(value.shape, input.shape)) {
    return Invalid("variable '", input.info->name, "' is ", input.info->type, input.shape, ", not ",
                   value.type, Shape(value.shape));
  }
  if (value.size != input.size || (value.data == nullptr && value.size > 0)) {
    return Invalid("variable '", input.info->name, "' takes ", input.size, " elements, not ",
                   value.data != nullptr ? value.size : 0);
  }
  if (value.size > 0) std::memmove(input.buffer.data(), value.data, input.bytes());
  return absl::OkStatus();
}

void Engine::ResetState() {
  RestoreVariables();
  for (const Update& ports :
       std::span(carried_).first(carried_.size() - model_.variables().size())) {
    Input& input = inputs_[ports.input];
    if (input.state == Input::State::kEmpty) continue;
    const absl::Status owned = Guarded([&] { return Own(input, input.EmptyShape(), false); });
    // If there is no room to keep the last output as it was, it is zeroed with the state.
    const bool on_tape = !owned.ok() && input.shown && input.tape != nullptr;
    std::memset(on_tape ? input.tape->destination().data() : input.buffer.data(), 0, input.bytes());
  }
}

bool Engine::CutState(int64_t rows, int64_t kept) {
  const auto can_be_cut = [&](const Update& ports) {
    const Input& input = inputs_[ports.input];
    return input.tape != nullptr && input.shown && !input.tape->slides() &&
           input.tape->RowsOf(*input.tape->state().shape) == rows;
  };
  if (!std::ranges::all_of(carried_, can_be_cut)) return false;
  for (const Update& ports : carried_) {
    Input& input = inputs_[ports.input];
    input.tape->Keep(kept, kept);
    input.shape = input.tape->Declared(*input.tape->state().shape, kept);
    input.size = Count(input.shape);
  }
  inputs_changed_ = true;
  return true;
}

absl::Status Engine::BringFromTape(Output& output, const TensorRef*& result) {
  const TensorRef state = output.tape->state();
  if (output.brought_after != passes_made_) {
    INFER_RETURN_IF_ERROR(machine_.account.Extend(output.destination.buffer, state.bytes()));
    output.tape->Store(output.destination.buffer.data());
    output.shape = output.tape->Declared(*state.shape, output.rows);
    output.brought_after = passes_made_;
  }
  output.brought = {state.type, &output.shape, output.destination.buffer.data()};
  result = &output.brought;
  return absl::OkStatus();
}

inline absl::Status Engine::FindResult(Port port, const TensorRef*& result) {
  const int index = output_ports_.Find(port);
  if (index < 0) [[unlikely]]
    return NoSuchPort(model_.outputs(), port, "output");
  if (!succeeded_) [[unlikely]] {
    return NotReady("output '", output_infos_[index].name,
                    "' has no value, since there was no Run or the last one failed");
  }
  if (outputs_[index].tape != nullptr) [[unlikely]]
    return BringFromTape(outputs_[index], result);
  result = &executor_.output(index);
  return absl::OkStatus();
}

absl::StatusOr<std::span<const std::byte>> Engine::OutputBytes(Port port, ElementType type) {
  const TensorRef* result = nullptr;
  INFER_RETURN_IF_ERROR(FindResult(port, result));
  if (type != result->type) [[unlikely]]
    return WrongType("output", output_infos_[output_ports_.Find(port)], type);
  return std::span(static_cast<const std::byte*>(result->data), result->bytes());
}

absl::StatusOr<TensorView> Engine::OutputView(Port port) {
  const TensorRef* result = nullptr;
  INFER_RETURN_IF_ERROR(FindResult(port, result));
  return TensorView{result->type, *result->shape, result->data,
                    static_cast<size_t>(Count(*result->shape))};
}

}  // namespace infer
