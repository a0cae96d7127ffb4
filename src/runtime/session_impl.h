#ifndef INFER_SRC_RUNTIME_SESSION_IMPL_H_
#define INFER_SRC_RUNTIME_SESSION_IMPL_H_

#include <optional>
#include <vector>

#include "infer/session.h"
#include "runtime/executor.h"
#include "runtime/ports.h"

namespace infer {

// session_setup.cc has what Create does, session_ports.cc the inputs and outputs, and session.cc
// Run.
class Session::Impl {
 public:
  static absl::StatusOr<std::unique_ptr<Impl>> Create(const Model& model,
                                                      const SessionOptions& options);

 private:
  friend class Session;

  struct Input {
    const PortInfo* info = nullptr;
    enum class State : uint8_t { kEmpty, kOwned, kBound } state = State::kEmpty;
    bool has_shape = false;  // An empty input may have one, from the model or `shapes`.
    Shape shape;
    size_t size = 0;
    Buffer buffer;
    const std::byte* bound = nullptr;
    RangeIndex::Slot slot = RangeIndex::NewSlot();  // In `bound_inputs_` while it is bound.
    std::vector<Shape> prepared;                    // The only ones that `realtime` accepts.

    // For carried state: the output that it comes from, and whether that output still shows
    // `buffer`.
    int carried_from = -1;
    bool shown = false;

    size_t bytes() const { return size * SizeOf(info->type); }
  };

  struct Output {
    Destination destination;
    int carried_to = -1;
    TensorRef result;
    RangeIndex::Slot slot = RangeIndex::NewSlot();  // Likewise in `bound_outputs_`.
  };

  // Two dimensions of two inputs that the model calls by the same name.
  struct SharedDim {
    int input[2];
    int axis[2];
  };

  Impl(const Model& model, Target target);

  absl::Status MakeWorkerGroup(int threads);
  absl::Status SetUpCarry(const Carry& carry);
  void FindSharedDims();
  absl::StatusOr<std::vector<Fact>> FactsFor(const ShapeSet& set) const;
  absl::Status Prepare(const std::vector<Fact>& facts);
  absl::Status PrepareKnownShapes(const std::vector<ShapeSet>& sets);
  void WarmUp();

  absl::Status FindInput(Port port, ElementType type, Input*& input);
  absl::Status ResolveShape(const Input& input, size_t size, const Shape* given,
                            Shape& shape) const;
  absl::Status Own(Input& input, const Shape& shape, bool keep_values);
  absl::Status Feed(Input& input, const void* data, size_t size, const Shape* shape);
  absl::StatusOr<int> FindEither(Port port) const;
  absl::Status BindInput(Input& input, const Memory& memory, const Shape* shape);
  absl::Status BindOutput(int index, const Memory& memory);
  absl::Status CheckOverlap(RangeIndex::Bytes memory, int output) const;
  void UnbindInput(Input& input);
  void UnbindOutput(int index);
  absl::Status FindResult(Port port, const Output*& output) const;

  absl::Status Run(int64_t repeat);
  absl::Status RunOnce();
  absl::Status CheckInputs();
  absl::Status CheckSharedDims(std::span<const Shape* const> shapes) const;
  absl::Status PassStateOn();
  absl::Status FollowBudget();

  Model model_;
  const PortList& input_ports_;
  const PortList& output_ports_;
  std::span<const PortInfo> input_infos_;
  std::span<const PortInfo> output_infos_;
  Machine machine_;
  Executor executor_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  RangeIndex bound_inputs_;
  RangeIndex bound_outputs_;
  std::vector<const Shape*> input_shapes_;
  std::vector<SharedDim> shared_dims_;
  std::vector<std::vector<Fact>> prepared_;

  bool follows_budget_ = false;
  bool has_carry_ = false;
  bool inputs_changed_ = true;  // In shape or place, since they were last checked.
  bool succeeded_ = false;
};

}  // namespace infer

#endif  // INFER_SRC_RUNTIME_SESSION_IMPL_H_
