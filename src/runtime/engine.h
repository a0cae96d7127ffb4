#ifndef INFER_RUNTIME_ENGINE_H_
#define INFER_RUNTIME_ENGINE_H_

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "base/strings.h"
#include "infer/session.h"
#include "runtime/cache_finder.h"
#include "runtime/executor.h"
#include "runtime/met_shapes.h"
#include "runtime/ports.h"
#include "runtime/size_box.h"
#include "runtime/tape.h"

namespace infer {

// A session for as long as it has one model: the ports' buffers, the plans and the threads.
// engine_setup.cc makes one, engine_shapes.cc prepares it for the shapes in its options,
// engine_ports.cc has the inputs and outputs, and engine.cc Run. A variable is a carried input and
// output after the model's own, which no Port names.
class Engine {
 public:
  // It is also prepared for the shapes that are in `met`, and adds to them as it runs.
  static absl::StatusOr<std::unique_ptr<Engine>> Create(const Model& model,
                                                        const SessionOptions& options,
                                                        RunControl& control, MetShapes& met);

  // Takes the inputs, bindings and state of an engine with the same ports and options. It frees
  // nothing, and allocates only for state that has outgrown what was prepared. A failure leaves
  // `old` in working order.
  absl::Status TakeOver(Engine& old);

  const Model& model() const { return model_; }
  const Machine& machine() const { return machine_; }

  // As Session's, but they may throw.
  absl::Status Feed(Port port, ElementType type, const void* data, size_t size, const Shape* shape);
  absl::StatusOr<std::span<std::byte>> HandOut(Port port, ElementType type, const Shape* shape);
  absl::Status Bind(Port port, const Session::Memory& memory, const Shape* shape);
  absl::Status Unbind(Port port);
  absl::StatusOr<std::span<const std::byte>> OutputBytes(Port port, ElementType type);
  absl::StatusOr<TensorView> OutputView(Port port);

  absl::Status Run(int64_t repeat);
  void ResetState();
  TensorView Variable(size_t index) const;
  absl::Status SetVariable(size_t index, const TensorView& value);

  // For a Decoder, which never looks at its state.
  const Shape& ShapeOfInput(size_t index) const { return inputs_[index].shape; }
  // Prepares an open plan for these shapes, and the present ones of the other inputs. State on a
  // tape gets room that takes no memory until it is used. It gives the outputs, if it can tell.
  absl::StatusOr<std::vector<Fact>> Rehearse(const ShapeSet& set);
  // If all the state is on tapes that have `rows` rows and drop none, keeps the first `kept`.
  bool CutState(int64_t rows, int64_t kept);

  // The outputs have no value until a Run succeeds.
  void DropResults() { succeeded_ = false; }

 private:
  struct Input {
    const PortInfo* info = nullptr;
    enum class State : uint8_t { kEmpty, kOwned, kBound } state = State::kEmpty;
    bool has_shape = false;  // An empty input may have one, from the model or the options.
    Shape shape;
    size_t size = 0;
    Buffer buffer;
    const std::byte* bound = nullptr;
    bool meets_output = false;  // An output is bound to its memory, so a Run reads a copy.

    // For carried state: the output that it comes from, and whether that output shows its value.
    // With a tape the value is then there, and not in `buffer`.
    int carried_from = -1;
    bool shown = false;
    Tape* tape = nullptr;
    // State with a bound that grows from Run to Run starts empty, and is reset to that.
    Ints growing_axes;

    Shape EmptyShape() const {
      Shape empty = shape;
      for (const int64_t axis : growing_axes) empty[axis] = 0;
      return empty;
    }

    size_t bytes() const { return size * SizeOf(info->type); }
  };

  struct Output {
    Destination destination;
    int carried_to = -1;
    RangeIndex::Slot slot = RangeIndex::NewSlot();  // In `bound_outputs_` while it is bound.

    // For state on a tape, which is brought into `destination` only when it is asked for.
    Tape* tape = nullptr;
    int64_t rows = 0;
    uint64_t brought_after = 0;  // That many passes of the state.
    Shape shape;
    TensorRef brought;
  };

  // What PassStateOn does for one carried value.
  struct Pass {
    TensorRef* next_input;
    Destination* destination;
    Input* input;       // Null for a tape,
    int64_t bytes = 0;  // which moves on by this.
  };

  Engine(const Model& model, Target target, std::optional<SlidingProgram> sliding);

  const Program& program() const;
  absl::Status MakeWorkerGroup(int threads);
  void SetUpCarry(std::span<const Update> carried);
  void FindSharedDims();
  absl::StatusOr<std::vector<Fact>> FactsFor(const ShapeSet& set) const;
  absl::Status FindBoxes(const SessionOptions& options);
  void TakeFirstShapes(const std::vector<Fact>& facts);
  absl::Status AddBox(SizeBox box, std::string_view remedy);
  absl::StatusOr<CacheFinder> PrepareBox(const SizeBox& box);
  absl::Status PrepareMet(MetShapes& met);
  absl::StatusOr<Forecast> Prepare(std::vector<Fact> facts, bool shows_state = true);
  absl::Status ReserveOutputs(const std::vector<Fact>& facts, std::vector<Fact>& outcome,
                              bool shows_state);
  void EmptyCaches(const SizeBox& box, const CacheFinder& finder);
  void WarmUp();

  absl::Status FindInput(Port port, ElementType type, Input*& input);
  absl::Status ResolveShape(const Input& input, size_t size, const Shape* given,
                            Shape& shape) const;
  absl::Status Own(Input& input, const Shape& shape, bool keep_values, size_t least_bytes = 0);
  absl::Status FeedStrings(Input& input, Strings strings, const Shape* shape);
  void RestoreVariables();
  absl::StatusOr<int> FindEither(Port port) const;
  absl::Status BindInput(Input& input, const Session::Memory& memory, const Shape* shape);
  absl::Status BindOutput(int index, const Session::Memory& memory);
  absl::Status CheckIsCallers(RangeIndex::Bytes memory) const;
  void UnbindInput(Input& input);
  void UnbindOutput(int index);
  absl::Status FindResult(Port port, const TensorRef*& result);
  absl::Status BringFromTape(Output& output, const TensorRef*& result);

  absl::Status RunOnce();
  absl::Status Settle();
  absl::Status KeepStrings();
  void TakeVariables(Engine& old);
  void FitEmptyCaches();
  absl::Status CheckInputs();
  absl::Status CheckIsPrepared() const;
  absl::Status CheckSharedDims(std::span<const Shape* const> shapes) const;
  void CopySharedInputs(bool back);
  void PassStateOn();
  absl::Status PlanPasses();
  absl::Status ReshapeState();
  absl::Status FollowBudget();

  Model model_;
  const PortList& input_ports_;
  const PortList& output_ports_;
  std::span<const PortInfo> input_infos_;
  std::span<const PortInfo> output_infos_;
  std::optional<SlidingProgram> sliding_;  // In place of the model's program.
  RunControl control_of_create_;
  Machine machine_;
  Executor executor_;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::vector<Update> carried_;
  std::vector<int> string_outputs_;
  std::deque<Tape> tapes_;
  std::vector<Pass> passes_;  // For each of `carried_`.
  uint64_t passes_made_ = 0;
  RangeIndex bound_outputs_;
  std::vector<const Shape*> input_shapes_;
  std::vector<SharedDim> shared_dims_;
  std::vector<SizeBox> boxes_;  // What Create prepared, and all that `realtime` accepts.
  MetShapes* met_ = nullptr;
  uint64_t noted_growths_ = 0;

  bool follows_budget_ = false;
  bool can_be_steady_ = false;
  bool inputs_changed_ = true;      // In shape or place, since they were last checked.
  bool has_shared_inputs_ = false;  // Some input `meets_output`.
  bool succeeded_ = false;
};

}  // namespace infer

#endif  // INFER_RUNTIME_ENGINE_H_
