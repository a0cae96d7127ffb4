// If, Loop and Scan.

#include <algorithm>
#include <optional>
#include <vector>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "graph/control_flow.h"
#include "import/kit/idioms.h"
#include "import/kit/loops.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/ops/site.h"
#include "ops/checks.h"

namespace infer::onnx {
namespace {

Exprs TensorsOnly(Builder& builder, const Values& values) {
  Exprs tensors;
  for (const Value& value : values) {
    if (!value.tensor) {
      builder.Fail(
          Unsupported("a sequence or an empty optional can only be carried through a loop "
                      "whose trips are known at load"));
    }
    tensors.emplace_back(builder, value.tensor.id());
  }
  return tensors;
}

std::optional<int64_t> KnownNumber(Expr x) {
  const Tensor value = x.fact().value;
  return value && value.size() == 1 ? std::optional(IntegerAt(value, 0)) : std::nullopt;
}

// A branch's outputs, with each sequence spread into its tensors.
struct FlatBranch {
  static constexpr int64_t kTensor = -1;
  static constexpr int64_t kNothing = -2;

  absl::StatusOr<Subgraph> subgraph;
  std::vector<int64_t> lengths;  // For each output.
};

FlatBranch TranslateBranch(const Site& site, const GraphProto& body) {
  Builder inner = site.builder().Nested();
  FlatBranch branch;
  Exprs tensors;
  for (const Value& value : Scope(site.scope(), inner).Translate(body, {})) {
    if (value.sequence != nullptr) {
      tensors.insert(tensors.end(), value.sequence->begin(), value.sequence->end());
      branch.lengths.push_back(std::ssize(*value.sequence));
    } else {
      if (value.tensor) tensors.push_back(value.tensor);
      branch.lengths.push_back(value.tensor ? FlatBranch::kTensor : FlatBranch::kNothing);
    }
  }
  branch.subgraph = inner.FinishNested(IdsOf(tensors));
  return branch;
}

Expr ImportIf(Site& site) {
  Builder& builder = site.builder();
  const GraphProto& if_true = site.Body("then_branch");
  const GraphProto& if_false = site.Body("else_branch");
  if (const std::optional<int64_t> known = KnownNumber(site.In(0))) {
    return site.SetAll(
        Scope(site.scope(), builder).Translate(*known != 0 ? if_true : if_false, {}));
  }
  FlatBranch first = TranslateBranch(site, if_true);
  FlatBranch second = TranslateBranch(site, if_false);
  const std::vector<int64_t> lengths = first.subgraph.ok() ? first.lengths : second.lengths;
  if (second.subgraph.ok() && lengths.size() == second.lengths.size() &&
      lengths != second.lengths) {
    return site.Fail(Unsupported("the branches give sequences or optionals of different lengths"));
  }
  const ValueIds ids =
      EmitIf(builder, site.In(0).id(), std::move(first.subgraph), std::move(second.subgraph));
  if (!site.ok()) return {};
  Values outputs;
  const auto* next = ids.begin();
  for (const int64_t length : lengths) {
    Exprs items;
    for (int64_t i = 0; i < length; ++i) items.emplace_back(builder, *next++);
    outputs.push_back(length >= 0 ? Value::Sequence(items) : Value());
    if (length == FlatBranch::kTensor) outputs.back() = Expr(builder, *next++);
  }
  return site.SetAll(outputs);
}

// The body's first inputs, each a vector of one element if the body declares it so.
Values TripInputs(const GraphProto& body, Expr index, Expr condition) {
  Values inputs = {index, condition};
  for (size_t i = 0; i < std::min(inputs.size(), body.inputs.size()); ++i) {
    const std::optional<Shape>& declared = body.inputs[i].shape;
    if (declared && declared->rank() == 1) inputs[i] = Reshape(inputs[i].tensor, Shape{1});
  }
  return inputs;
}

// The IR has no sequences, so a loop that carries one is laid out trip by trip.
Expr UnrollLoop(Site& site, Values carried) {
  Builder& builder = site.builder();
  const GraphProto& body = site.Body("body");
  const std::optional<int64_t> trips = site.Optional(0) ? KnownNumber(site.In(0)) : kToTheEnd;
  const Expr always = ScalarConstant(builder, ElementType::kBool, 1);
  Expr condition = site.Optional(1) ? AsScalar(site.In(1)) : always;
  std::vector<Exprs> rows(body.outputs.size() - 1 - carried.size());
  for (int64_t trip = 0; site.ok() && trip < trips.value_or(1); ++trip) {
    builder.Fail(builder.budget().ChargeNodes(1));
    if (!trips || !KnownNumber(condition)) TensorsOnly(builder, {Value()});
    if (KnownNumber(condition) == 0) break;
    Values inputs = TripInputs(body, IntConstant(builder, trip), condition);
    inputs.insert(inputs.end(), carried.begin(), carried.end());
    const Values next = Scope(site.scope(), builder).Translate(body, inputs);
    condition = AsScalar(TensorsOnly(builder, {next[0]})[0]);
    std::copy_n(next.begin() + 1, carried.size(), carried.begin());
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i].push_back(TensorsOnly(builder, {next[1 + carried.size() + i]})[0]);
    }
  }
  for (const Exprs& parts : rows) {
    if (parts.empty())
      return site.Fail(Unsupported("a loop over a sequence has no trips to stack"));
    carried.emplace_back(Stack(parts, 0));
  }
  return site.SetAll(carried);
}

Expr ImportLoop(Site& site) {
  const GraphProto& body = site.Body("body");
  Values carried;
  for (int i = 2; i < site.input_count(); ++i) carried.push_back(site.AnyIn(i));
  if (body.outputs.size() <= carried.size()) {
    return site.Fail(Invalid("the body has ", body.outputs.size(), " outputs for a condition and ",
                             carried.size(), " carried values"));
  }
  if (!std::ranges::all_of(carried, [](const Value& value) { return bool{value.tensor}; })) {
    return UnrollLoop(site, carried);
  }
  const auto step = [&](const Trip& trip) {
    Values inputs = TripInputs(body, trip.index, trip.condition);
    inputs.insert(inputs.end(), trip.carried.begin(), trip.carried.end());
    Exprs next =
        TensorsOnly(trip.builder, Scope(site.scope(), trip.builder).Translate(body, inputs));
    next[0] = AsScalar(next[0]);
    return next;
  };
  return site.SetAll(BuildLoop(site.builder(), site.Optional(0), site.Optional(1),
                               TensorsOnly(site.builder(), carried), body.outputs.size() - 1,
                               step));
}

int64_t EntryOrZero(const Ints& list, size_t index) {
  return index < list.size() ? list[index] : 0;
}

// A list with an entry for each of `count` scanned tensors, or an empty one.
Ints ScanList(const Site& site, std::string_view name, size_t count) {
  Ints list = site.IntList(name);
  if (!list.empty() && list.size() != count) {
    site.Fail(Invalid("the attribute '", name, "' has ", list.size(), " entries, not ", count));
  }
  return list;
}

// `operands` are the states and then the scanned inputs, in the builder of `scope`.
Exprs ScanOnce(const Site& site, Scope& scope, const Exprs& operands, size_t states) {
  const GraphProto& body = site.Body("body");
  const size_t scanned = operands.size() - states;
  const Ints axes = site.opset() < 9 ? Ints() : ScanList(site, "scan_input_axes", scanned);
  const Ints backwards =
      ScanList(site, site.opset() < 9 ? "directions" : "scan_input_directions", scanned);
  const Expr length = AsScalar(DimOf(operands[states], EntryOrZero(axes, 0)));
  const auto step = [&](const Trip& trip) {
    Values inputs(trip.carried.begin(), trip.carried.end());
    for (size_t i = 0; states + i < operands.size(); ++i) {
      const Expr at = EntryOrZero(backwards, i) != 0 ? trip.index * -1 - 1 : trip.index;
      inputs.emplace_back(Gather(trip.Outer(operands[states + i]), at, EntryOrZero(axes, i)));
    }
    Exprs next = TensorsOnly(trip.builder, Scope(scope, trip.builder).Translate(body, inputs));
    next.insert(next.begin(), trip.condition);
    return next;
  };
  return BuildLoop(scope.builder(), length, {},
                   {operands.begin(), operands.begin() + static_cast<ptrdiff_t>(states)},
                   body.outputs.size(), step);
}

// Opset 8 has a batch axis in front of everything.
Expr ScanBatches(Site& site, const Exprs& operands, size_t states) {
  if (site.Optional(0)) return site.Fail(Unsupported("sequence_lens is not supported"));
  const auto step = [&](const Trip& trip) {
    Exprs sample;
    for (const Expr operand : operands) sample.push_back(Gather(trip.Outer(operand), trip.index));
    Scope scope(site.scope(), trip.builder);
    Exprs next = ScanOnce(site, scope, sample, states);
    next.insert(next.begin(), trip.condition);
    return next;
  };
  return site.SetAll(BuildLoop(site.builder(), AsScalar(DimOf(operands[0], 0)), {}, {},
                               site.Body("body").outputs.size(), step));
}

Expr ImportScan(Site& site) {
  const Exprs operands = site.AllIn(site.opset() < 9 ? 1 : 0);
  const int64_t scanned = site.Positive("num_scan_inputs");
  if (scanned > std::ssize(operands)) {
    return site.Fail(Invalid("it cannot scan ", scanned, " of ", operands.size(), " inputs"));
  }
  const size_t states = operands.size() - scanned;
  if (site.opset() < 9) return ScanBatches(site, operands, states);

  Exprs outputs = ScanOnce(site, site.scope(), operands, states);
  const Ints axes = ScanList(site, "scan_output_axes", outputs.size() - states);
  const Ints backwards = ScanList(site, "scan_output_directions", outputs.size() - states);
  for (size_t i = 0; states + i < outputs.size(); ++i) {
    Expr& rows = outputs[states + i];
    if (EntryOrZero(backwards, i) != 0) rows = Reverse(rows, 0);
    if (EntryOrZero(axes, i) == 0) continue;
    const int axis = site.AxisOf(rows, axes[i]);
    if (!site.ok()) break;
    Ints perm = IdentityPermutation(rows.fact().rank());
    std::rotate(perm.begin(), perm.begin() + 1, perm.begin() + axis + 1);
    rows = Transpose(rows, perm);
  }
  return site.SetAll(outputs);
}

constexpr OpEntry kControlFlowOps[] = {
    {"If", ImportIf}, {"Loop", ImportLoop}, {"Scan", ImportScan}};

}  // namespace

OpEntries ControlFlowOps() { return kControlFlowOps; }

}  // namespace infer::onnx
