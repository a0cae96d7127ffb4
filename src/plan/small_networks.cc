#include "plan/small_networks.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/small/assembler.h"
#include "ops/convolution/convolution.h"
#include "ops/movement/movement.h"
#include "ops/product/matmul.h"
#include "plan/views.h"

namespace infer {
namespace {

using Rows = NetworkAssembler::Rows;

bool IsLayer(const Op& op) {
  return op.As<op::MatMul>() != nullptr || op.As<op::Conv>() != nullptr ||
         op.As<op::Recurrent>() != nullptr;
}

// The last axis must be known.
Dim RowsOf(const Fact& fact) { return fact.dims().Product(0, fact.rank() - 1); }

// Nodes that have the same rows, and the other nodes among them that need their results.
class NodeGroup {
 public:
  NodeGroup(const Graph& graph, const Target& target) : graph_(graph), target_(target) {}

  bool empty() const { return nodes_.empty(); }

  // A layer or an Append starts a group.
  static std::optional<Dim> RowsOfStart(const Graph& graph, const Target& target,
                                        const Node& node) {
    const Fact& result = graph.values[node.outputs[0]];
    if (result.type != ElementType::kF32 || result.dim(-1) <= 0) return std::nullopt;
    if (const auto* append = node.op.As<lowered::Append>()) {
      const Fact& history = graph.values[node.inputs[0]];
      const Dim rows = RowsOf(graph.values[node.inputs[1]]);
      const bool fits = history.is_static() && append->axis < result.rank() - 1 && !rows.Is(0);
      return fits ? std::optional(rows) : std::nullopt;
    }
    if (!IsLayer(node.op)) return std::nullopt;
    const Dim rows = RowsOf(result);
    const bool fits = !rows.Is(0) && NetworkAssembler::Takes(node.op, FactList(graph, node.inputs),
                                                             rows.Is(1), *target.store, target.cpu);
    return fits ? std::optional(rows) : std::nullopt;
  }

  // Each gives false, having done nothing, if it cannot take the node.
  bool AddLayer(const Node& node, const Dim& rows) {
    if (!empty() && !rows_.Is(rows)) return false;
    const bool appends = node.op.As<lowered::Append>() != nullptr;
    const bool is_cell = node.op.As<op::Recurrent>() != nullptr;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      if (!Gives(id)) continue;
      const bool by_row = appends ? i == 1 : i == 0 || (i == 3 && !is_cell);
      if (!by_row || WidthOf(id) != fact(id).dim(-1)) return false;
    }
    rows_ = rows;
    layers_ += appends || is_cell ? 2 : 1;
    Join(node, Role::kMember, {.width = fact(node.outputs[0]).dim(-1)});
    return true;
  }

  bool AddElementwise(const Node& node) {
    const Isa isa = target_.cpu.isa;
    const auto* unary = node.op.As<op::Unary>();
    const auto* binary = node.op.As<op::Binary>();
    if ((unary == nullptr || simd::UnaryRoutineFor(isa, unary->function.kind) == nullptr) &&
        (binary == nullptr || simd::BinaryRoutineFor(isa, binary->kind) == nullptr))
      return false;
    const Fact& result = fact(node.outputs[0]);
    const auto own = std::ranges::find_if(node.inputs, [&](ValueId id) { return Gives(id); });
    const int64_t width = own != node.inputs.end() ? WidthOf(*own) : 0;
    const auto fits = [&](ValueId id) {
      const Fact& operand = fact(id);
      if (operand.value &&
          (operand.count() == 1 ||
           (operand.count() == width && operand.dim(-1) == width && result.dim(-1) == width)))
        return true;
      return SameShape(operand, result) && (!Gives(id) || WidthOf(id) == width);
    };
    if (width == 0 || !result.dims().Product().Is(rows_ * width) ||
        !std::ranges::all_of(node.inputs, fits))
      return false;
    Join(node, Role::kMember, {.width = width});
    return true;
  }

  // A view of whole rows, or a run of columns.
  bool AddView(const Node& node) {
    const int64_t width = node.inputs.empty() ? 0 : WidthOf(node.inputs[0]);
    if (width == 0) return false;
    const Fact& x = fact(node.inputs[0]);
    const Dim count = fact(node.outputs[0]).dims().Product();
    if (const std::optional<int64_t> bytes = ViewOffset(graph_, node)) {
      const int64_t offset = *bytes / int64_t{sizeof(float)};
      // Only an Append's result has rows to spare.
      if (count.Is(x.dims().Product()) || (count.Is(rows_ * width) && offset % width == 0)) {
        Join(node, Role::kView, {.width = width, .rows = offset / width});
        return true;
      }
    }
    if (node.op.As<op::Slice>() == nullptr || x.dim(-1) != width) return false;
    const auto axes = op::Slice::ResolveOpen(FactList(graph_, node.inputs));
    const auto& [start, step, columns] = axes.back();
    if (!std::ranges::all_of(axes, [](const auto& axis) { return axis.step.Is(1); }) ||
        start.is_open() || columns.is_open() || columns.Is(0) || !count.Is(RowsOf(x) * columns))
      return false;
    Join(node, Role::kView, {.width = columns.value(), .columns = start.value()});
    return true;
  }

  // For a node that needs a result of the group, and so has to come after it.
  bool AddFollower(const Node& node) {
    if (std::ranges::none_of(node.inputs, [&](ValueId id) { return Gives(id); })) return false;
    Join(node, Role::kFollower, {});
    return true;
  }

  // Moves the nodes to `nodes`, as a network and its followers if that gains anything. It lowers
  // `uses` by what the network no longer reads from memory.
  absl::Status Emit(std::vector<int>& uses, std::vector<Node>& nodes) && {
    if (layers_ >= 2) {
      INFER_ASSIGN_OR_RETURN(Node network, Assemble(Escaping(uses)));
      nodes.push_back(std::move(network));
    }
    for (auto& [node, role] : nodes_) {
      if (layers_ < 2 || role == Role::kFollower ||
          (role == Role::kView && uses[node.outputs[0]] > 0))
        nodes.push_back(std::move(node));
    }
    return absl::OkStatus();
  }

 private:
  enum class Role : uint8_t { kMember, kView, kFollower };

  // A value that the group or a follower gives.
  struct Value {
    int64_t width = 0;  // Zero unless a member can read it.
    // Where a view starts in its operand.
    int64_t rows = 0;
    int64_t columns = 0;
  };

  const Fact& fact(ValueId id) const { return graph_.values[id]; }
  bool Gives(ValueId id) const { return values_.contains(id); }
  int64_t WidthOf(ValueId id) const { return Gives(id) ? values_.at(id).width : 0; }

  void Join(const Node& node, Role role, const Value& value) {
    for (const ValueId id : node.outputs) values_[id] = id == node.outputs[0] ? value : Value();
    nodes_.emplace_back(node, role);
  }

  // The members' results that something else reads.
  std::unordered_set<ValueId> Escaping(std::vector<int>& uses) const {
    std::unordered_set<ValueId> escaping;
    for (const auto& [node, role] : std::views::reverse(nodes_)) {
      const bool is_read = uses[node.outputs[0]] > 0;
      if (role == Role::kFollower || (role == Role::kView && is_read)) continue;
      if (is_read) escaping.insert(node.outputs[0]);
      for (const ValueId id : node.inputs) {
        if (Gives(id)) --uses[id];
      }
    }
    return escaping;
  }

  absl::StatusOr<Node> Assemble(const std::unordered_set<ValueId>& escaping) const;

  const Graph& graph_;
  const Target& target_;
  Dim rows_;
  int layers_ = 0;  // What gains from being in a network even alone counts twice.
  std::vector<std::pair<Node, Role>> nodes_;
  std::unordered_map<ValueId, Value> values_;
};

absl::StatusOr<Node> NodeGroup::Assemble(const std::unordered_set<ValueId>& escaping) const {
  NetworkAssembler assembler(target_.cpu, rows_.Is(1));
  ValueIds inputs;
  ValueIds outputs;
  Sources sources;
  std::unordered_map<ValueId, Rows> known;
  const auto list = [](ValueIds& ids, const ValueIds& of_node, size_t index) {
    if (index >= of_node.size() || of_node[index] == kNoValue) return NetworkAssembler::kNone;
    ids.push_back(of_node[index]);
    return static_cast<int>(ids.size()) - 1;
  };
  for (const auto& [member, role] : nodes_) {
    if (role == Role::kFollower) continue;
    const Node& node = member;
    const ValueId result = node.outputs[0];
    const Value& value = values_.at(result);
    const auto read = [&](size_t index, int64_t width) -> Rows {
      if (index >= node.inputs.size() || node.inputs[index] == kNoValue) return {};
      if (const auto own = known.find(node.inputs[index]); own != known.end()) return own->second;
      const Fact& operand = fact(node.inputs[index]);
      if (operand.value && operand.count() <= width)
        return assembler.Constant(operand.value.values<float>(), width);
      return assembler.Operand(list(inputs, node.inputs, index), width);
    };
    const FactList in(graph_, node.inputs);
    const KernelRequest request = {node.op, in, {}, *target_.store, target_.cpu};
    Rows rows;
    if (role == Role::kView) {
      rows = known.at(node.inputs[0]);
      known[result] = {rows.matrix, value.width, rows.first_row + value.rows,
                       rows.first_column + value.columns};
      continue;
    }
    sources = MergeSources(sources, node.sources);
    if (node.op.As<lowered::Append>() != nullptr) {
      const Rows added = read(1, value.width);
      known[result] = assembler.Append(list(inputs, node.inputs, 0), fact(node.inputs[0]).count(),
                                       added, list(outputs, node.outputs, 0));
      continue;
    }
    if (const auto* unary = node.op.As<op::Unary>()) {
      rows = assembler.Unary(unary->function, read(0, value.width));
    } else if (const auto* binary = node.op.As<op::Binary>()) {
      const Rows a = read(0, value.width);
      rows = assembler.Binary(binary->kind, a, read(1, value.width));
    } else if (const Rows x = read(0, fact(node.inputs[0]).dims().back().Pin());
               node.op.As<op::Recurrent>() != nullptr) {
      INFER_ASSIGN_OR_RETURN(
          rows,
          assembler.Cell(request, x, {list(inputs, node.inputs, 5), list(inputs, node.inputs, 6)},
                         {list(outputs, node.outputs, 1), list(outputs, node.outputs, 2)}));
    } else {
      INFER_ASSIGN_OR_RETURN(rows, assembler.Linear(request, x, read(3, value.width)));
    }
    known[result] = rows;
    if (escaping.contains(result)) assembler.Output(rows, list(outputs, node.outputs, 0));
  }
  lowered::SmallNetwork network = {std::move(assembler).Finish(), rows_};
  for (const ValueId id : outputs) network.results.push_back(fact(id).dims());
  return Node{std::move(network), inputs, outputs, sources};
}

}  // namespace

absl::Status FormSmallNetworks(Graph& graph, const Target& target) {
  std::vector<int> uses = graph.CountUses();
  std::vector<Node> nodes;
  std::optional<NodeGroup> group(std::in_place, graph, target);
  for (Node& node : graph.nodes) {
    if (const std::optional<Dim> rows = NodeGroup::RowsOfStart(graph, target, node)) {
      if (group->AddLayer(node, *rows)) continue;
      INFER_RETURN_IF_ERROR(std::move(*group).Emit(uses, nodes));
      group.emplace(graph, target).AddLayer(node, *rows);
    } else if (group->empty() ||
               !(group->AddElementwise(node) || group->AddView(node) || group->AddFollower(node))) {
      nodes.push_back(std::move(node));
    }
  }
  INFER_RETURN_IF_ERROR(std::move(*group).Emit(uses, nodes));
  graph.nodes = std::move(nodes);
  RemoveUnused(graph);
  return absl::OkStatus();
}

}  // namespace infer
