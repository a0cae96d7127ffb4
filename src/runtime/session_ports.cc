#include <algorithm>
#include <cstring>
#include <utility>

#include "base/errors.h"
#include "runtime/ports.h"
#include "runtime/session_impl.h"

namespace infer {
namespace {

absl::Status WrongType(std::string_view kind, const PortInfo& port, ElementType type) {
  return Invalid(kind, " '", port.name, "' is ", port.type, ", not ", type);
}

absl::Status CheckMemory(std::string_view kind, const PortInfo& port,
                         const Session::Memory& memory) {
  if (memory.type != port.type) return WrongType(kind, port, memory.type);
  if ((memory.data == nullptr && memory.size > 0) || memory.size > kMaxElements ||
      reinterpret_cast<uintptr_t>(memory.data) % SizeOf(port.type) != 0) {
    return Invalid("the memory for ", kind, " '", port.name, "' is null, misaligned or too large");
  }
  return absl::OkStatus();
}

}  // namespace

inline absl::Status Session::Impl::FindInput(Port port, ElementType type, Input*& input) {
  const int index = input_ports_.Find(port);
  if (index < 0) [[unlikely]]
    return NoSuchPort(input_infos_, port, "input");
  input = &inputs_[index];
  if (type != input->info->type) [[unlikely]]
    return WrongType("input", *input->info, type);
  return absl::OkStatus();
}

absl::Status Session::Impl::ResolveShape(const Input& input, size_t size, const Shape* given,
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
  if (machine_.target.realtime &&
      std::ranges::find(input.prepared, shape) == input.prepared.end()) {
    return NotReady("input '", info.name, "' cannot be ", shape,
                    ": a realtime session takes only the shapes in SessionOptions::shapes");
  }
  return absl::OkStatus();
}

// Puts the input in a buffer of its own that no output shows.
absl::Status Session::Impl::Own(Input& input, const Shape& shape, bool keep_values) {
  const size_t bytes = Count(shape) * SizeOf(input.info->type);
  if (input.shown) {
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

inline absl::Status Session::Impl::Feed(Input& input, const void* data, size_t size,
                                        const Shape* shape) {
  if (data == nullptr && size > 0) [[unlikely]]
    return Invalid("the data for input '", input.info->name, "' is null");
  if (input.state == Input::State::kOwned && !input.shown && size == input.size &&
      (shape == nullptr || *shape == input.shape)) [[likely]] {
    if (size > 0) std::memmove(input.buffer.data(), data, input.bytes());
    return absl::OkStatus();
  }
  Shape resolved;
  INFER_RETURN_IF_ERROR(ResolveShape(input, size, shape, resolved));
  INFER_RETURN_IF_ERROR(Own(input, resolved, false));
  if (size > 0) std::memmove(input.buffer.data(), data, input.bytes());
  return absl::OkStatus();
}

absl::Status Session::FeedRaw(Port input, ElementType type, const void* data, size_t size,
                              const Shape* shape) {
  return Guarded([&] {
    Impl::Input* found = nullptr;
    INFER_RETURN_IF_ERROR(impl_->FindInput(input, type, found));
    return impl_->Feed(*found, data, size, shape);
  });
}

absl::StatusOr<std::span<std::byte>> Session::InputRaw(Port input, ElementType type,
                                                       const Shape* shape) {
  return Guarded([&]() -> absl::StatusOr<std::span<std::byte>> {
    Impl::Input* found = nullptr;
    INFER_RETURN_IF_ERROR(impl_->FindInput(input, type, found));
    if (shape == nullptr && !found->has_shape) {
      return Invalid("input '", found->info->name, "' has unknown dimensions, so give a shape");
    }
    if (found->state != Impl::Input::State::kOwned || found->shown ||
        (shape != nullptr && *shape != found->shape)) {
      if (shape == nullptr) shape = &found->shape;
      INFER_ASSIGN_OR_RETURN(const int64_t count, CheckShape(*found->info, *shape));
      Shape resolved;
      INFER_RETURN_IF_ERROR(impl_->ResolveShape(*found, count, shape, resolved));
      INFER_RETURN_IF_ERROR(impl_->Own(*found, resolved, true));
    }
    return std::span(found->buffer.data(), found->bytes());
  });
}

// `output` is the one that is being bound, whose old binding is about to go; or -1 for an input.
absl::Status Session::Impl::CheckOverlap(RangeIndex::Bytes memory, int output) const {
  if (machine_.account.Owns(memory)) {
    return Invalid(
        "cannot bind memory that the session owns, since a Run may move or overwrite it; use Feed");
  }
  if (const int input = output >= 0 ? bound_inputs_.FindOverlap(memory) : -1; input >= 0) {
    return Invalid("an output cannot share memory with input '", input_infos_[input].name, "'");
  }
  if (const int other = bound_outputs_.FindOverlap(memory, output); other >= 0) {
    return Invalid("the memory overlaps that of output '", output_infos_[other].name, "'");
  }
  return absl::OkStatus();
}

void Session::Impl::UnbindInput(Input& input) {
  if (input.state != Input::State::kBound) return;
  input.slot = bound_inputs_.Remove({input.bound, input.bytes()}, &input - inputs_.data());
  input.state = Input::State::kEmpty;
  inputs_changed_ = true;
}

void Session::Impl::UnbindOutput(int index) {
  Output& output = outputs_[index];
  if (!std::exchange(output.destination.bound, false)) return;
  output.slot = bound_outputs_.Remove(output.destination.memory, index);
}

absl::Status Session::Impl::BindInput(Input& input, const Memory& memory, const Shape* shape) {
  INFER_RETURN_IF_ERROR(CheckMemory("input", *input.info, memory));
  if (input.carried_from >= 0)
    return Invalid("input '", input.info->name, "' is carried, so it cannot be bound");
  Shape resolved;
  INFER_RETURN_IF_ERROR(ResolveShape(input, memory.size, shape, resolved));
  const std::span bytes(static_cast<const std::byte*>(memory.data),
                        memory.size * SizeOf(memory.type));
  INFER_RETURN_IF_ERROR(CheckOverlap(bytes, -1));
  UnbindInput(input);
  // Kernels tell an empty operand from one that is left out by its address.
  input.bound = bytes.empty() ? reinterpret_cast<const std::byte*>(this) : bytes.data();
  input.shape = resolved;
  input.size = memory.size;
  input.has_shape = true;
  input.state = Input::State::kBound;
  bound_inputs_.Add(std::move(input.slot), {input.bound, bytes.size()}, &input - inputs_.data());
  inputs_changed_ = true;
  return absl::OkStatus();
}

absl::Status Session::Impl::BindOutput(int index, const Memory& memory) {
  const PortInfo& info = output_infos_[index];
  Output& output = outputs_[index];
  INFER_RETURN_IF_ERROR(CheckMemory("output", info, memory));
  if (!memory.writable) return Invalid("output '", info.name, "' cannot be bound to const memory");
  if (output.carried_to >= 0)
    return Invalid("output '", info.name, "' is carried, so it cannot be bound");
  const std::span bytes(static_cast<std::byte*>(const_cast<void*>(memory.data)),
                        memory.size * SizeOf(memory.type));
  INFER_RETURN_IF_ERROR(CheckOverlap(bytes, index));
  UnbindOutput(index);
  bound_outputs_.Add(std::move(output.slot), bytes, index);
  output.destination.bound = true;
  output.destination.memory = bytes;
  return absl::OkStatus();
}

// Inputs first, then outputs.
absl::StatusOr<int> Session::Impl::FindEither(Port port) const {
  const int inputs = static_cast<int>(inputs_.size());
  if (const int input = input_ports_.Find(port); input >= 0) return input;
  const bool shifted = port.by_index() && port.index() >= inputs;
  if (const int output = output_ports_.Find(shifted ? Port(port.index() - inputs) : port);
      output >= 0) {
    return inputs + output;
  }
  std::vector<PortInfo> all(input_infos_.begin(), input_infos_.end());
  all.insert(all.end(), output_infos_.begin(), output_infos_.end());
  return NoSuchPort(all, port, "input or output");
}

absl::Status Session::BindRaw(Port port, const Memory& memory, const Shape* shape) {
  return Guarded([&] {
    INFER_ASSIGN_OR_RETURN(const int index, impl_->FindEither(port));
    const int inputs = static_cast<int>(impl_->inputs_.size());
    return index < inputs ? impl_->BindInput(impl_->inputs_[index], memory, shape)
                          : impl_->BindOutput(index - inputs, memory);
  });
}

absl::Status Session::Unbind(Port port) {
  return Guarded([&] {
    INFER_ASSIGN_OR_RETURN(const int index, impl_->FindEither(port));
    if (const int output = index - static_cast<int>(impl_->inputs_.size()); output >= 0) {
      impl_->UnbindOutput(output);
    } else {
      impl_->UnbindInput(impl_->inputs_[index]);
    }
    return absl::OkStatus();
  });
}

void Session::ResetState() {
  for (Impl::Input& input : impl_->inputs_) {
    if (input.carried_from < 0 || input.state == Impl::Input::State::kEmpty) continue;
    // If there is no room to keep the last output as it was, it is zeroed with the state.
    Guarded([&] { return impl_->Own(input, Shape(input.shape), false); }).IgnoreError();
    std::memset(input.buffer.data(), 0, input.bytes());
  }
}

inline absl::Status Session::Impl::FindResult(Port port, const Output*& output) const {
  const int index = output_ports_.Find(port);
  if (index < 0) [[unlikely]]
    return NoSuchPort(output_infos_, port, "output");
  output = &outputs_[index];
  if (succeeded_) [[likely]]
    return absl::OkStatus();
  return NotReady("output '", output->destination.name,
                  "' has no value, since there was no Run or the last one failed");
}

absl::StatusOr<std::span<const std::byte>> Session::OutputRaw(Port output, ElementType type) const {
  return Guarded([&]() -> absl::StatusOr<std::span<const std::byte>> {
    const Impl::Output* found = nullptr;
    INFER_RETURN_IF_ERROR(impl_->FindResult(output, found));
    if (type != found->result.type) [[unlikely]] {
      return WrongType("output", impl_->output_infos_[found - impl_->outputs_.data()], type);
    }
    return std::span(static_cast<const std::byte*>(found->result.data), found->result.bytes());
  });
}

absl::StatusOr<TensorView> Session::OutputView(Port output) const {
  return Guarded([&]() -> absl::StatusOr<TensorView> {
    const Impl::Output* found = nullptr;
    INFER_RETURN_IF_ERROR(impl_->FindResult(output, found));
    const TensorRef& result = found->result;
    return TensorView{result.type, *result.shape, result.data,
                      static_cast<size_t>(Count(*result.shape))};
  });
}

absl::StatusOr<std::span<const int64_t>> Session::OutputShape(Port output) const {
  INFER_ASSIGN_OR_RETURN(const TensorView view, OutputView(output));
  return view.shape;
}

}  // namespace infer
