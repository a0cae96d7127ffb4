#include "plan/sliding_state.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/movement/mover.h"
#include "ops/checks.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/movement/write_rows.h"

namespace infer {
namespace {

// The way back from a segment's output to its input, through Transposes, a Concat and one Slice. A
// WriteRows may stand for the last two.
struct SlidePath {
  int concat = -1;          // The node.
  Ints concat_perm;         // Transposes its result into the state.
  int axis = -1;            // In the state.
  bool cuts_first = false;  // The Slice comes before the Concat.
  int64_t start = 0;
  ValueId computed_start = kNoValue;
};

// Notes a Slice that keeps the end of one axis, and gives that axis; or else -1.
int ReadCut(const Graph& graph, const Node& node, SlidePath& path) {
  const FactList list(graph, node.inputs);
  const Facts in = list;
  const auto is_fixed = [&](int index) { return !in.has(index) || in[index].value; };
  if (!is_fixed(2) || !is_fixed(3) || !is_fixed(4) || (!in[1].value && in[2].count() != 1))
    return -1;
  int cut = -1;
  for (int i = 0; i < in[2].count(); ++i) {
    const int axis = op::WrapAxis(in.has(3) ? IntegerAt(in[3].value, i) : i, in[0].rank());
    const int64_t size = in[0].dim(axis);
    // Exporters write the largest number of either width for "to the end".
    const int64_t end = size != kUnknownDim ? size : std::numeric_limits<int32_t>::max();
    if (IntegerAt(in[2].value, i) < end || (in.has(4) && IntegerAt(in[4].value, i) != 1)) return -1;
    if (in[1].value && IntegerAt(in[1].value, i) == 0) continue;
    if (std::exchange(cut, axis) >= 0) return -1;
    if (in[1].value) {
      path.start = IntegerAt(in[1].value, i);
    } else {
      path.computed_start = node.inputs[1];
    }
  }
  return cut;
}

// Whether one node alone reads the value's elements, and so may overwrite them.
bool IsReadOnce(const Graph& graph, ValueId id) {
  int64_t reads = 0;
  for (const Node& node : graph.nodes)
    reads += node.op.As<op::ShapeOf>() != nullptr ? 0 : std::ranges::count(node.inputs, id);
  return reads == 1;
}

std::optional<SlidePath> FindPath(const Graph& graph, ValueId input, ValueId output) {
  const Fact& state = graph.values[input];
  if (!state.ranked || state.rank() == 0) return std::nullopt;
  SlidePath path;
  Ints perm = IdentityPermutation(state.rank());
  int cut_axis = -1;
  for (auto index = static_cast<int>(graph.nodes.size()) - 1; index >= 0; --index) {
    const Node& node = graph.nodes[index];
    if (node.outputs[0] != output) continue;
    if (node.inputs.empty() || graph.values[node.inputs[0]].rank() != state.rank()) break;
    if (const auto* transpose = node.op.As<op::Transpose>()) {
      perm = Permuted(transpose->PermFor(state.rank()), perm);
    } else if (const auto* concat = node.op.As<op::Concat>();
               concat != nullptr && path.concat < 0 && node.inputs.size() == 2) {
      path.concat = index;
      path.concat_perm = perm;
      path.axis = static_cast<int>(Inverse(perm)[op::WrapAxis(concat->axis, state.rank())]);
    } else if (const auto* write = node.op.As<op::WriteRows>();
               write != nullptr && path.concat < 0 && cut_axis < 0 && node.inputs[0] == input &&
               IsReadOnce(graph, input)) {
      path = {index, perm, static_cast<int>(write->axis)};
    } else if (node.op.As<op::Slice>() != nullptr && cut_axis < 0) {
      const int axis = ReadCut(graph, node, path);
      if (axis < 0) break;
      cut_axis = static_cast<int>(Inverse(perm)[axis]);
      path.cuts_first = path.concat >= 0;
    } else {
      break;
    }
    output = node.inputs[0];
  }
  if (output != input || path.concat < 0 || !IsIdentity(perm) ||
      (cut_axis >= 0 && cut_axis != path.axis))
    return std::nullopt;
  if (path.cuts_first) {
    const int64_t rows = state.dim(path.axis);
    if (rows == kUnknownDim || path.computed_start != kNoValue) return std::nullopt;
    path.start = std::clamp<int64_t>(path.start < 0 ? path.start + rows : path.start, 0, rows);
  }
  return path;
}

// How to transpose the Concat's result: as a reader does, but with the rows outermost.
Ints KeptLayout(const Graph& graph, const Node& concat, int axis) {
  const Fact& whole = graph.values[concat.outputs[0]];
  Ints perm = IdentityPermutation(whole.rank());
  for (const Node& node : graph.nodes) {
    const auto* transpose = node.op.As<op::Transpose>();
    if (transpose != nullptr && node.inputs[0] == concat.outputs[0] &&
        std::ranges::count(graph.outputs, node.outputs[0]) == 0)
      perm = transpose->PermFor(whole.rank());
  }
  auto* const rows = std::ranges::find(perm, axis);
  std::rotate(std::find_if(perm.begin(), rows, [&](int64_t at) { return whole.dim(at) != 1; }),
              rows, rows + 1);
  return perm;
}

// Rewrites one segment for one state.
class SlideRewriter {
 public:
  explicit SlideRewriter(Graph& graph) : graph_(graph) {}

  absl::Status Run(const SlidePath& path, const Update& ports, SlidingState& state) {
    const Node concat = graph_.nodes[path.concat];
    sources_ = concat.sources;
    const auto concat_axis = static_cast<int>(path.concat_perm[path.axis]);
    const Ints layout = KeptLayout(graph_, concat, concat_axis);
    state.perm = Permuted(Inverse(path.concat_perm), layout);
    state.axis = static_cast<int>(Inverse(layout)[concat_axis]);
    state.start = path.start;

    const ValueId declared = graph_.inputs[ports.input];
    const ValueId kept = AddValue(Transposed(declared, state.perm));
    graph_.inputs[ports.input] = kept;
    const ValueId rows =
        AddNode(op::Transpose{layout}, {concat.inputs[1]}, Transposed(concat.inputs[1], layout));
    Fact grown = graph_.values[kept];
    grown.shape[state.axis] = kUnknownDim;
    const auto* write = concat.op.As<op::WriteRows>();
    ValueId whole =
        write != nullptr
            ? AddNode(op::WriteRows{state.axis, Inverse(layout)[write->batch_axis], write->evicts},
                      {kept, rows, concat.inputs[2], concat.inputs[3]}, grown)
            : AddNode(lowered::Append{state.axis}, {kept, rows}, grown);
    graph_.outputs[ports.output] = whole;
    if (path.cuts_first) {
      ValueIds operands = {whole};
      for (const int64_t number : Ints{path.start, kMaxElements, state.axis}) {
        INFER_ASSIGN_OR_RETURN(Fact list, Fact::OfElements(ElementType::kI64, {1}, {Dim(number)}));
        operands.push_back(AddValue(std::move(list)));
      }
      whole = AddNode(op::Slice{}, operands, grown);
    }
    graph_.nodes[path.concat] = {op::Transpose{Inverse(layout)}, {whole}, concat.outputs, sources_};
    graph_.nodes.insert(graph_.nodes.begin() + path.concat, nodes_.begin(), nodes_.end());
    graph_.nodes.insert(graph_.nodes.begin(),
                        {op::Transpose{Inverse(state.perm)}, {kept}, {declared}, sources_});
    return absl::OkStatus();
  }

 private:
  Fact Transposed(ValueId id, const Ints& perm) const {
    const Fact& fact = graph_.values[id];
    return fact.ranked ? Fact::Of(fact.type, Permuted(fact.shape, perm))
                       : Fact::OfRank(fact.type, perm.rank());
  }
  ValueId AddValue(Fact fact) {
    graph_.values.push_back(std::move(fact));
    return static_cast<ValueId>(graph_.values.size() - 1);
  }
  ValueId AddNode(const Op& op, const ValueIds& inputs, const Fact& result) {
    nodes_.push_back({op, inputs, {AddValue(result)}, sources_});
    return nodes_.back().outputs[0];
  }

  Graph& graph_;
  Sources sources_;
  std::vector<Node> nodes_;
};

// The one segment that reads the input, if it also gives the output and nothing reads that.
struct Carrier {
  size_t stage;
  Update ports;

  static std::optional<Carrier> Of(const Program& program, const Update& carried) {
    const ValueId state = program.inputs[carried.input];
    const ValueId next = program.outputs[carried.output];
    if (std::ranges::count(program.outputs, state) + std::ranges::count(program.outputs, next) != 1)
      return std::nullopt;
    std::optional<Carrier> found;
    for (size_t index = 0; index < program.stages.size(); ++index) {
      const Stage& stage = program.stages[index];
      if (std::ranges::count(stage.inputs, next) > 0) return std::nullopt;
      const auto input = std::ranges::find(stage.inputs, state) - stage.inputs.begin();
      const auto output = std::ranges::find(stage.outputs, next) - stage.outputs.begin();
      if (input == std::ssize(stage.inputs)) continue;
      if (output == std::ssize(stage.outputs) || stage.kind != Stage::Kind::kSegment ||
          !stage.value_readers[input].empty())
        return std::nullopt;
      found = {index, {static_cast<int>(input), static_cast<int>(output)}};
    }
    return found;
  }
};

}  // namespace

absl::StatusOr<std::optional<SlidingProgram>> FindSlidingState(const Program& program,
                                                               std::span<const Update> carried) {
  std::optional<SlidingProgram> result;
  for (const Update& ports : carried) {
    const Program& present = result ? result->program : program;
    const std::optional<Carrier> carrier = Carrier::Of(present, ports);
    if (!carrier) continue;
    const Graph& graph = present.stages[carrier->stage].graph;
    const std::optional<SlidePath> path =
        FindPath(graph, graph.inputs[carrier->ports.input], graph.outputs[carrier->ports.output]);
    if (!path) continue;
    if (!result) result = {program, {}};
    Program& sliding = result->program;
    Stage& stage = sliding.stages[carrier->stage];
    SlidingState& state = result->states.emplace_back(SlidingState{ports});
    if (path->computed_start != kNoValue) {
      state.start_output = static_cast<int>(sliding.outputs.size());
      sliding.outputs.push_back(static_cast<ValueId>(sliding.registers.size()));
      sliding.registers.push_back(stage.graph.values[path->computed_start]);
      stage.outputs.push_back(sliding.outputs.back());
      stage.graph.outputs.push_back(path->computed_start);
    }
    INFER_RETURN_IF_ERROR(SlideRewriter(stage.graph).Run(*path, carrier->ports, state));
    stage.appends.push_back(carrier->ports);
  }
  if (result) {
    for (Stage& stage : result->program.stages) RemoveUnused(stage.graph);
  }
  return result;
}

void CopyTransposed(const void* in, ElementType type, const Shape& shape, const Ints& perm, Isa isa,
                    void* out) {
  if (Count(shape) == 0) return;
  const Mover mover({Permuted(shape, perm), Permuted(StridesOf(shape), perm)},
                    static_cast<int64_t>(SizeOf(type)), isa);
  mover.Run(static_cast<const std::byte*>(in), static_cast<std::byte*>(out), 0, mover.tiles());
}

}  // namespace infer
