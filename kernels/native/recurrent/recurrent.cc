#include "ops/product/recurrent.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <span>

#include "base/errors.h"
#include "kernels/interruption.h"
#include "kernels/native/factories.h"
#include "kernels/native/recurrent/gate_weights.h"
#include "kernels/native/small/cell_simd.h"
#include "kernels/native/small/small_cell.h"
#include "kernels/range_kernel.h"
#include "kernels/sequence_length.h"

namespace infer {
namespace {

// A cell's arithmetic on rows of values. A result may take an operand's place.
class CellMath {
 public:
  struct Function {
    op::Activation activation;
    simd::UnaryRoutine routine;  // Null for the identity.

    Function(Isa isa, const op::Activation& given)
        : activation(given), routine(simd::UnaryRoutineFor(isa, given.kind)) {}
    void operator()(float* values, int64_t count) const {
      if (routine != nullptr) routine(activation, values, values, count, 1, 0);
    }
  };

  CellMath(Isa isa, const op::Recurrent& op, int64_t hidden)
      : hidden_(hidden),
        clip_(isa, {std::isinf(op.clip) ? op::UnaryKind::kIdentity : op::UnaryKind::kClamp,
                    -op.clip, op.clip}),
        cell_clip_(isa,
                   {std::isinf(op.cell_clip) ? op::UnaryKind::kIdentity : op::UnaryKind::kClamp,
                    -op.cell_clip, op.cell_clip}),
        f_(isa, op.f),
        g_(isa, op.g),
        h_(isa, op.h),
        add_(simd::BinaryRoutineFor(isa, op::BinaryKind::kAdd)),
        subtract_(simd::BinaryRoutineFor(isa, op::BinaryKind::kSub)),
        multiply_(simd::BinaryRoutineFor(isa, op::BinaryKind::kMul)) {}

  // Adds the state's share to the input's, in `gates`, and applies f to the first `count` gates.
  void OpenGates(float* gates, const float* from_state, int64_t count) const {
    Activate(f_, gates, from_state, count * hidden_);
  }

  void Multiply(const float* a, const float* b, float* out) const {
    Zip(multiply_, a, b, out, hidden_);
  }

  void AdvanceLstm(float* gates, const float* from_state, float* cell, float* state) const {
    float* update = gates + 3 * hidden_;
    Activate(g_, update, from_state + 3 * hidden_, hidden_);
    Multiply(update, gates, update);
    Multiply(cell, gates + 2 * hidden_, cell);
    Zip(add_, cell, update, cell, hidden_);
    cell_clip_(cell, hidden_);
    std::copy_n(cell, hidden_, state);
    h_(state, hidden_);
    Multiply(state, gates + hidden_, state);
  }

  void AdvanceGru(float* gates, const float* update_from_state, float* state) const {
    float* update = gates + 2 * hidden_;
    Activate(g_, update, update_from_state, hidden_);
    Zip(subtract_, state, update, state, hidden_);
    Multiply(state, gates, state);
    Zip(add_, state, update, state, hidden_);
  }

 private:
  static void Zip(simd::BinaryRoutine routine, const float* a, const float* b, float* out,
                  int64_t count) {
    routine({a, 0, false}, {b, 0, false}, out, count, 1);
  }

  void Activate(const Function& function, float* sums, const float* terms, int64_t count) const {
    Zip(add_, sums, terms, sums, count);
    clip_(sums, count);
    function(sums, count);
  }

  int64_t hidden_;
  Function clip_;
  Function cell_clip_;
  Function f_;
  Function g_;
  Function h_;
  simd::BinaryRoutine add_;
  simd::BinaryRoutine subtract_;
  simd::BinaryRoutine multiply_;
};

// What the inputs of all steps add to the gates, which is found before the first step.
struct InputShares {
  static constexpr int64_t kRowsAtOnce = 48;

  Region<float> shares;  // In the workspace.
  int64_t pitch = 0;

  static absl::StatusOr<InputShares> AddTo(RangeKernel& kernel, const KernelRequest& request) {
    const int64_t rows = request.in[0].dim(0) * request.in[0].dim(1);
    const int64_t width = request.in[0].dim(2);
    const int64_t columns = request.in[1].dim(0);
    INFER_ASSIGN_OR_RETURN(const GateWeights w,
                           GateWeights::Of(request, 1, 0, columns, rows, kernel));
    const Region<float> shares = kernel.AddWorkspace<float>(rows * w.pitch() + simd::kGroup);
    const Region<ResizeTaps::Tap> taps = kernel.AddScratch<ResizeTaps::Tap>(width);
    kernel.AddPhase(
        CeilDiv(rows, kRowsAtOnce), CostOf(0.5, kRowsAtOnce, columns, width),
        [=](const Call& call, int64_t begin, int64_t end) {
          for (int64_t row = begin * kRowsAtOnce; row < end * kRowsAtOnce; row += kRowsAtOnce) {
            w.Apply(call, call.in(0) + row * width, std::min(kRowsAtOnce, rows - row), call.in(3),
                    taps.In(call.scratch), shares.In(call.workspace) + row * w.pitch());
          }
        });
    return InputShares{shares, w.pitch()};
  }

  float* Of(const Call& call, int64_t row) const { return shares.In(call.workspace) + row * pitch; }
};

// Walks through the steps, a few sequences at a time, with their states in the results.
struct NativeRecurrence {
  static constexpr int64_t kSequences = 6;

  op::Recurrent op;
  CellMath math;
  ElementType length_type;
  int64_t steps;
  int64_t batch;
  int64_t hidden;
  InputShares inputs;
  GateWeights r;
  std::optional<GateWeights> r_update;  // A GRU's last gate, which may have to wait for the others.
  Region<float> from_states;            // These are in the scratch.
  Region<float> reset_states;
  Region<ResizeTaps::Tap> taps;

  const float* Bias(const Call& call, int64_t gate) const {
    return call.in(3) != nullptr ? call.in(3) + gate * hidden : nullptr;
  }

  // `gates[i]` is the input's share for sequence first + i, or null if that has ended.
  void Step(const Call& call, int64_t first, std::span<float* const> gates) const {
    float* states = call.out(1) + first * hidden;
    float* products = from_states.In(call.scratch);
    r.Apply(call, states, std::ssize(gates), Bias(call, op.gates()), taps.In(call.scratch),
            products);
    for (int64_t i = 0; i < std::ssize(gates); ++i) {
      if (gates[i] == nullptr) continue;
      const float* product = products + i * r.pitch();
      math.OpenGates(gates[i], product, std::max<int64_t>(op.gates() - 1, 1));
      if (op.cell == op::CellKind::kSimple) std::copy_n(gates[i], hidden, states + i * hidden);
      if (op.cell == op::CellKind::kLstm) {
        math.AdvanceLstm(gates[i], product, call.out(2) + (first + i) * hidden,
                         states + i * hidden);
      }
    }
    if (r_update) UpdateGru(call, *r_update, gates, states);
  }

  void UpdateGru(const Call& call, const GateWeights& weights, std::span<float* const> gates,
                 float* states) const {
    float* products = from_states.In(call.scratch);
    float* sources = op.linear_before_reset ? states : reset_states.In(call.scratch);
    for (int64_t i = 0; !op.linear_before_reset && i < std::ssize(gates); ++i) {
      const float* state = states + i * hidden;
      math.Multiply(state, gates[i] != nullptr ? gates[i] + hidden : state, sources + i * hidden);
    }
    weights.Apply(call, sources, std::ssize(gates), Bias(call, 5), taps.In(call.scratch), products);
    for (int64_t i = 0; i < std::ssize(gates); ++i) {
      if (gates[i] == nullptr) continue;
      float* product = products + i * weights.pitch();
      if (op.linear_before_reset) math.Multiply(product, gates[i] + hidden, product);
      math.AdvanceGru(gates[i], product, states + i * hidden);
    }
  }

  void CopyOrZero(const float* from, int64_t first, int64_t count, float* to) const {
    if (from != nullptr) {
      std::copy_n(from + first * hidden, count * hidden, to + first * hidden);
    } else {
      std::fill_n(to + first * hidden, count * hidden, 0.0F);
    }
  }

  absl::Status RunSequences(const Call& call, int64_t block) const {
    const int64_t first = block * kSequences;
    const int64_t count = std::min(kSequences, batch - first);
    int64_t lengths[kSequences] = {};
    for (int64_t i = 0; i < count; ++i) {
      INFER_ASSIGN_OR_RETURN(lengths[i],
                             SequenceLength(length_type, call.inputs[4], first + i, steps));
    }
    CopyOrZero(call.in(5), first, count, call.out(1));
    if (op.cell == op::CellKind::kLstm) CopyOrZero(call.in(6), first, count, call.out(2));
    const int64_t longest = std::ranges::max(lengths);
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t step = op.reverse ? steps - 1 - i : i;
      float* gates[kSequences] = {};
      for (int64_t j = 0; j < count; ++j) {
        if (step < lengths[j]) gates[j] = inputs.Of(call, step * batch + first + j);
      }
      Interruption::Report(count * hidden * (hidden / 4 + 8));
      if (step < longest) Step(call, first, {gates, gates + count});
      for (int64_t j = 0; j < count; ++j) {
        CopyOrZero(step < lengths[j] ? call.out(1) : nullptr, first + j, 1,
                   call.out(0) + step * batch * hidden);
      }
    }
    return absl::OkStatus();
  }
};

bool HasNativeCell(const KernelRequest& request, const op::Recurrent& op) {
  const auto supported = [&](const op::Activation& function) {
    return Epilogue::Supports(request.cpu.isa, function);
  };
  return !request.in.has(7) && !op.input_forget && supported(op.f) && supported(op.g) &&
         supported(op.h);
}

absl::Status AddSteps(RangeKernel& kernel, const KernelRequest& request, const op::Recurrent& op,
                      const InputShares& inputs) {
  constexpr int64_t kSequences = NativeRecurrence::kSequences;
  const Fact& x = request.in[0];
  const int64_t hidden = request.in[2].dim(1);
  const int64_t columns = op.gates() * hidden;
  const int64_t rows = x.dim(0) * x.dim(1);
  const int64_t early = op.cell == op::CellKind::kGru ? 2 * hidden : columns;
  INFER_ASSIGN_OR_RETURN(const GateWeights r, GateWeights::Of(request, 2, 0, early, rows, kernel));
  std::optional<GateWeights> r_update;
  if (early < columns) {
    INFER_ASSIGN_OR_RETURN(r_update, GateWeights::Of(request, 2, early, hidden, rows, kernel));
  }
  const auto recurrence = std::allocate_shared<NativeRecurrence>(
      std::pmr::polymorphic_allocator<>(request.memory()),
      NativeRecurrence{.op = op,
                       .math = {request.cpu.isa, op, hidden},
                       .length_type = request.in.has(4) ? request.in[4].type : x.type,
                       .steps = x.dim(0),
                       .batch = x.dim(1),
                       .hidden = hidden,
                       .inputs = inputs,
                       .r = r,
                       .r_update = r_update,
                       .from_states = kernel.AddScratch<float>(kSequences * r.pitch()),
                       .reset_states = kernel.AddScratch<float>(kSequences * hidden),
                       .taps = kernel.AddScratch<ResizeTaps::Tap>(hidden)});
  kernel.AddPhase(CeilDiv(x.dim(1), kSequences), CostOf(0.5, kSequences, x.dim(0), columns, hidden),
                  [recurrence](const Call& call, int64_t begin, int64_t end) {
                    for (int64_t i = begin; i < end; ++i)
                      INFER_RETURN_IF_ERROR(recurrence->RunSequences(call, i));
                    return absl::OkStatus();
                  });
  return absl::OkStatus();
}

// Takes one sequence at a time through a small cell.
struct SmallRecurrence {
  simd::CellRoutine routine;
  int64_t gates;
  bool reverse;
  float cell_clip;
  int64_t steps;
  int64_t batch;
  int64_t units;
  InputShares inputs;
  std::shared_ptr<const PanelMatrix> panels;  // Null if they are fed, and then `packed`.
  Region<float> packed;

  void RunSequence(const Call& call, int64_t sequence) const {
    constexpr int64_t kStepsAtOnce = 256;
    const int64_t direction = reverse ? -batch : batch;
    const simd::CellLayer layer = {
        .cell_clip = cell_clip,
        .units = units,
        .panels = panels ? panels->f32_panel(0, 0) : packed.In(call.workspace),
        .bias = call.in(3) != nullptr ? call.in(3) + gates * units : nullptr,
        .gates_stride = direction * inputs.pitch,
        .out_stride = direction * units};
    simd::CellWalk walk;
    for (int i = 0; i < (gates == 4 ? 2 : 1); ++i) {
      if (call.in(5 + i) != nullptr) walk.first[i] = call.in(5 + i) + sequence * units;
      walk.last[i] = call.out(1 + i) + sequence * units;
    }
    for (int64_t done = 0; done < steps; done += kStepsAtOnce) {
      const int64_t row = (reverse ? steps - 1 - done : done) * batch + sequence;
      walk.steps = std::min(kStepsAtOnce, steps - done);
      walk.gates = inputs.Of(call, row);
      walk.out = call.out(0) + row * units;
      routine(layer, walk);
      std::ranges::copy(walk.last, walk.first);
      Interruption::Report(walk.steps * units * (units / 4 + 8));
    }
  }

  void operator()(const Call& call, int64_t begin, int64_t end) const {
    for (int64_t sequence = begin; sequence < end; ++sequence) RunSequence(call, sequence);
  }
};

absl::Status AddSmallSteps(RangeKernel& kernel, const KernelRequest& request,
                           const op::Recurrent& op, const InputShares& inputs) {
  const Fact& x = request.in[0];
  const int64_t units = request.in[2].dim(1);
  SmallRecurrence recurrence = {simd::CellRoutineFor(request.cpu.isa, op.cell),
                                op.gates(),
                                op.reverse,
                                op.cell_clip,
                                x.dim(0),
                                x.dim(1),
                                units,
                                inputs};
  if (request.in[2].is_constant()) {
    INFER_ASSIGN_OR_RETURN(recurrence.panels, CellPanels(request));
    kernel.mutable_traits().absorbed |= 0b100;
  } else {
    recurrence.packed =
        AddPacking(kernel, request.cpu.isa, 2, 0, CellLayout(op, units), simd::kGroup);
  }
  kernel.AddPhase(x.dim(1), CostOf(x.dim(0), op.gates(), units, units), std::move(recurrence));
  return absl::OkStatus();
}

}  // namespace

MadeKernel MakeNativeRecurrent(const KernelRequest& request) {
  const auto* op = request.op.As<op::Recurrent>();
  if (op == nullptr || !HasNativeCell(request, *op)) return nullptr;
  const Fact& x = request.in[0];
  const Fact& r = request.in[2];
  const int64_t rows = x.dim(0) * x.dim(1);
  auto kernel = RangeKernel::Create(request, "recurrent", Backend::kNative);
  kernel->mutable_traits().flops = CostOf(2, rows, r.dim(0), x.dim(2) + r.dim(1));
  INFER_ASSIGN_OR_RETURN(const InputShares inputs, InputShares::AddTo(*kernel, request));
  const bool small =
      IsSmallCell(*op, request.in, x.dim(1)) && (r.is_constant() || PaysToPack(rows));
  INFER_RETURN_IF_ERROR((small ? AddSmallSteps : AddSteps)(*kernel, request, *op, inputs));
  return kernel;
}

}  // namespace infer
