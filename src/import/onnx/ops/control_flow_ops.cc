// If, Loop and Scan.

#include <algorithm>
#include <iterator>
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
#include "import/onnx/ops/spread.h"
#include "ops/checks.h"

namespace infer::onnx {
namespace {

Exprs TensorsOnly(Builder& builder, const Values& values) {
  Exprs tensors;
  for (const Value& value : values) {
    if (!value.tensor) {
      builder.Fail(
          Unsupported("a loop whose trips are not known at load cannot pass on ", value.kind()));
    }
    tensors.emplace_back(builder, value.tensor.id());
  }
  return tensors;
}

std::optional<int64_t> KnownNumber(Expr x) {
  const Tensor value = x.fact().value;
  return value && value.size() == 1 ? std::optional(IntegerAt(value, 0)) : std::nullopt;
}

// A branch's builder stays open, so that its sequences can still become lists.
struct OpenBranch {
  OpenBranch(const Site& site, const GraphProto& body)
      : builder(site.builder().Nested()),
        values(Scope(site.scope(), builder).Translate(body, {})) {}

  Builder builder;
  Values values;
};

Expr ImportIf(Site& site) {
  Builder& builder = site.builder();
  const GraphProto& if_true = site.Body("then_branch");
  const GraphProto& if_false = site.Body("else_branch");
  if (const std::optional<int64_t> known = KnownNumber(site.In(0))) {
    return site.SetAll(
        Scope(site.scope(), builder).Translate(*known != 0 ? if_true : if_false, {}));
  }
  OpenBranch first(site, if_true);
  OpenBranch second(site, if_false);
  const bool both =
      first.builder.ok() && second.builder.ok() && first.values.size() == second.values.size();
  Spread a = Spread::Of(first.builder, first.values, false);
  Spread b = Spread::Of(second.builder, second.values, false);
  if (both && !a.IsLike(b)) {
    a = Spread::Of(first.builder, first.values, true);
    b = Spread::Of(second.builder, second.values, true);
    if (!a.IsLike(b))
      return site.Fail(
          Unsupported("only one of the branches gives a sequence or an empty optional"));
  }
  if (both) a.Learn(builder, b);
  const Spread& shown = first.builder.ok() ? a : b;
  const ValueIds ids =
      EmitIf(builder, site.In(0).id(), first.builder.FinishNested(IdsOf(a.tensors)),
             second.builder.FinishNested(IdsOf(b.tensors)));
  if (!site.ok()) return {};
  return site.SetAll(shown.Gather(ExprsOf(builder, ids, shown.tensors.size())));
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

// Lays a loop out trip by trip, so that the lengths of its sequences stay known. Gives nothing if
// its trips are many, or not known at load.
std::optional<Values> UnrollLoop(const Site& site, Values carried) {
  constexpr int64_t kMostTrips = 4096;
  Builder& builder = site.builder();
  const GraphProto& body = site.Body("body");
  const std::optional<int64_t> trips = site.Optional(0) ? KnownNumber(site.In(0)) : kToTheEnd;
  const Expr always = ScalarConstant(builder, ElementType::kBool, 1);
  Expr condition = site.Optional(1) ? AsScalar(site.In(1)) : always;
  std::vector<Exprs> rows(body.outputs.size() - 1 - carried.size());
  for (int64_t trip = 0; site.ok() && trip < trips.value_or(1); ++trip) {
    builder.Fail(builder.budget().ChargeNodes(1));
    if (!trips || !KnownNumber(condition) || trip == kMostTrips) return std::nullopt;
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
    if (parts.empty()) return std::nullopt;
    carried.emplace_back(Stack(parts, 0));
  }
  return carried;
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
    if (const std::optional<Values> results = UnrollLoop(site, carried))
      return site.SetAll(*results);
  }
  for (const Value& value : carried) {
    if (!value.is_sequence()) TensorsOnly(site.builder(), {value});
  }
  Spread state = Spread::Of(site.builder(), carried, true);
  if (!site.ok()) return {};
  const auto count = std::ssize(carried);
  const auto step = [&](const Trip& trip) {
    Values inputs = TripInputs(body, trip.index, trip.condition);
    std::ranges::copy(state.Gather(trip.carried), std::back_inserter(inputs));
    const Values outputs = Scope(site.scope(), trip.builder).Translate(body, inputs);
    const Spread later =
        Spread::Of(trip.builder, {outputs.begin() + 1, outputs.begin() + 1 + count}, true);
    if (!later.IsLike(state))
      trip.builder.Fail(Invalid("the body gives another kind of value than it takes"));
    state.Learn(trip.builder, later);
    Exprs next = {AsScalar(TensorsOnly(trip.builder, {outputs[0]})[0])};
    std::ranges::copy(trip.builder.ok() ? later.tensors : trip.carried, std::back_inserter(next));
    std::ranges::copy(TensorsOnly(trip.builder, {outputs.begin() + 1 + count, outputs.end()}),
                      std::back_inserter(next));
    return next;
  };
  const Exprs results = BuildLoop(site.builder(), site.Optional(0), site.Optional(1), state.tensors,
                                  body.outputs.size() - 1 - count + state.tensors.size(), step);
  Values outputs = state.Gather(results);
  outputs.insert(outputs.end(), results.begin() + std::ssize(state.tensors), results.end());
  return site.SetAll(outputs);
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
