#include <algorithm>
#include <numeric>

#include "kernels/range_kernel.h"
#include "kernels/reference/functions.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/wide.h"
#include "kernels/sequence_length.h"
#include "ops/product/recurrent.h"

namespace infer::reference {
namespace {

struct Recurrence {
  op::Recurrent op;
  ElementType type;
  ElementType length_type;
  int64_t steps;
  int64_t batch;
  int64_t width;
  int64_t hidden;
  // In the scratch.
  Region<double> x;
  Region<double> h;
  Region<double> c;
  Region<double> gates;

  // Zeros for an operand that is left out.
  void Load(const Call& call, int operand, int64_t first, int64_t count, double* values) const {
    std::fill_n(values, count, 0);
    if (call.inputs[operand] != nullptr) Widen(type, call.inputs[operand], first, count, values);
  }

  // Adds one gate's rows of w (operand 1) or r (operand 2) times `vector`, and their bias.
  void Project(const Call& call, int operand, int64_t gate, const double* vector,
               double* sums) const {
    const int64_t depth = operand == 1 ? width : hidden;
    for (int64_t i = 0; i < hidden; ++i) {
      const int64_t row = gate * hidden + i;
      double terms[kBlock];
      Load(call, 3, (operand - 1) * op.gates() * hidden + row, 1, terms);
      sums[i] += terms[0];
      ForEachBlock(0, depth, [&](int64_t first, int64_t count) {
        Widen(type, call.inputs[operand], row * depth + first, count, terms);
        sums[i] = std::inner_product(terms, terms + count, vector + first, sums[i]);
      });
    }
  }

  void Activate(const op::Activation& function, double* values) const {
    Apply({op::UnaryKind::kClamp, -op.clip, op.clip}, values, hidden);
    Apply(function, values, hidden);
  }

  // A gate that sees x, `state` and, through its peephole if it has one, c.
  double* Gate(const Call& call, int64_t gate, const double* state,
               const op::Activation& function) const {
    double* sums = gates.In(call.scratch) + gate * hidden;
    std::fill_n(sums, hidden, 0);
    if (call.inputs[7] != nullptr && gate < 3) {
      Widen(type, call.inputs[7], gate * hidden, hidden, sums);
      Combine(op::BinaryKind::kMul, sums, c.In(call.scratch), hidden);
    }
    Project(call, 1, gate, x.In(call.scratch), sums);
    Project(call, 2, gate, state, sums);
    Activate(function, sums);
    return sums;
  }

  void StepLstm(const Call& call, double* state) const {
    double* cell = c.In(call.scratch);
    const double* input = Gate(call, 0, state, op.f);
    const double* forget = Gate(call, 2, state, op.f);
    const double* update = Gate(call, 3, state, op.g);
    for (int64_t i = 0; i < hidden; ++i) {
      cell[i] = (op.input_forget ? 1 - input[i] : forget[i]) * cell[i] + input[i] * update[i];
      cell[i] = std::clamp<double>(cell[i], -op.cell_clip, op.cell_clip);
    }
    const double* output = Gate(call, 1, state, op.f);
    std::copy_n(cell, hidden, state);
    Apply(op.h, state, hidden);
    Combine(op::BinaryKind::kMul, state, output, hidden);
  }

  void StepGru(const Call& call, double* state) const {
    const double* keep = Gate(call, 0, state, op.f);
    double* reset = Gate(call, 1, state, op.f);
    double* update = gates.In(call.scratch) + 2 * hidden;
    if (op.linear_before_reset) {
      std::fill_n(update, hidden, 0);
      Project(call, 2, 2, state, update);
      Combine(op::BinaryKind::kMul, update, reset, hidden);
      Project(call, 1, 2, x.In(call.scratch), update);
      Activate(op.g, update);
    } else {
      Combine(op::BinaryKind::kMul, reset, state, hidden);
      Gate(call, 2, reset, op.g);
    }
    for (int64_t i = 0; i < hidden; ++i) state[i] = (1 - keep[i]) * update[i] + keep[i] * state[i];
  }

  absl::Status RunSequence(const Call& call, int64_t sequence) const {
    INFER_ASSIGN_OR_RETURN(const int64_t length,
                           SequenceLength(length_type, call.inputs[4], sequence, steps));
    double* state = h.In(call.scratch);
    Load(call, 5, sequence * hidden, hidden, state);
    Load(call, 6, sequence * hidden, hidden, c.In(call.scratch));
    for (int64_t i = 0; i < length; ++i) {
      const int64_t row = (op.reverse ? length - 1 - i : i) * batch + sequence;
      Widen(type, call.inputs[0], row * width, width, x.In(call.scratch));
      if (op.cell == op::CellKind::kLstm) StepLstm(call, state);
      if (op.cell == op::CellKind::kGru) StepGru(call, state);
      if (op.cell == op::CellKind::kSimple) std::copy_n(Gate(call, 0, state, op.f), hidden, state);
      Narrow(type, call.outputs[0], row * hidden, hidden, state);
    }
    Narrow(type, call.outputs[1], sequence * hidden, hidden, state);
    if (op.cell == op::CellKind::kLstm)
      Narrow(type, call.outputs[2], sequence * hidden, hidden, c.In(call.scratch));
    std::fill_n(state, hidden, 0);
    for (int64_t i = length; i < steps; ++i)
      Narrow(type, call.outputs[0], (i * batch + sequence) * hidden, hidden, state);
    return absl::OkStatus();
  }
};

MadeKernel Make(const op::Recurrent& op, const KernelRequest& request) {
  const Fact& x = request.in[0];
  const int64_t hidden = request.in[2].dim(1);
  auto kernel = RangeKernel::Create(request, "recurrent");
  const Recurrence recurrence = {.op = op,
                                 .type = x.type,
                                 .length_type = request.in.has(4) ? request.in[4].type : x.type,
                                 .steps = x.dim(0),
                                 .batch = x.dim(1),
                                 .width = x.dim(2),
                                 .hidden = hidden,
                                 .x = kernel->AddScratch<double>(x.dim(2)),
                                 .h = kernel->AddScratch<double>(hidden),
                                 .c = kernel->AddScratch<double>(hidden),
                                 .gates = kernel->AddScratch<double>(op.gates() * hidden)};
  const double flops_each = CostOf(2, x.dim(0), op.gates() * hidden, x.dim(2) + hidden);
  kernel->mutable_traits().flops = CostOf(flops_each, x.dim(1));
  kernel->AddPhase(x.dim(1), 4 * flops_each, [=](const Call& call, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) INFER_RETURN_IF_ERROR(recurrence.RunSequence(call, i));
    return absl::OkStatus();
  });
  return kernel;
}

}  // namespace

MadeKernel MakeRecurrent(const KernelRequest& request) {
  const auto* op = request.op.As<op::Recurrent>();
  return op != nullptr ? Make(*op, request) : nullptr;
}

}  // namespace infer::reference
