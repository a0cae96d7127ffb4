#include "plan/program.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "base/elements.h"
#include "graph/control_flow.h"
#include "ops/checks.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/reduction/selection.h"
#include "ops/sampling/resize.h"

namespace infer {
namespace {

using Flags = std::vector<char>;

// Gives each node the earliest level at which it can be prepared. The plain nodes of a level form
// one segment, and its If and Loop nodes run after that.
class Levels {
 public:
  // `derived_inputs`: those whose values follow from shapes alone.
  Levels(const Graph& graph, const Flags& derived_inputs)
      : graph_(graph),
        derived_(graph.values.size()),
        shape_known_(graph.values.size()),
        value_known_(graph.values.size()) {
    for (size_t id = 0; id < graph.values.size(); ++id)
      derived_[id] = graph.values[id].is_constant() ? 1 : 0;
    for (size_t i = 0; i < derived_inputs.size(); ++i)
      derived_[graph.inputs[i]] = derived_inputs[i];
    for (const Node& node : graph.nodes) Add(node);
  }

  struct Entry {
    int level = 0;
    bool control = false;  // A stage of its own.
    Flags shape_operands;
  };
  const std::vector<Entry>& entries() const { return entries_; }

  Flags Derived(std::span<const ValueId> ids) const {
    Flags flags;
    for (const ValueId id : ids) flags.push_back(derived_[id]);
    return flags;
  }

  // For each value that the shapes of `nodes` depend on, a node that needs it.
  std::unordered_map<ValueId, const Node*> Readers(const std::vector<int>& nodes) const {
    std::unordered_map<ValueId, const Node*> readers;
    for (const int index : std::views::reverse(nodes)) {
      const Node& node = graph_.nodes[index];
      const Node* downstream = nullptr;
      for (const ValueId id : node.outputs) {
        if (const auto found = readers.find(id); found != readers.end()) downstream = found->second;
      }
      if (node.op.As<op::ShapeOf>() != nullptr) continue;
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] == kNoValue) continue;
        if (entries_[index].shape_operands[i] != 0) {
          readers[node.inputs[i]] = &node;
        } else if (downstream != nullptr && derived_[node.inputs[i]] != 0) {
          readers[node.inputs[i]] = downstream;
        }
      }
    }
    return readers;
  }

 private:
  void Add(const Node& node) {
    Entry entry = {.shape_operands = Flags(node.inputs.size())};
    bool derived = !node.op.impure();
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      entry.shape_operands[i] = node.op.IsShapeOperand(i) ? 1 : 0;
      derived &= node.inputs[i] == kNoValue || derived_[node.inputs[i]] != 0;
    }
    Flags derived_outputs(node.outputs.size(),
                          derived || node.op.As<op::ShapeOf>() != nullptr ? 1 : 0);
    if (const auto* choice = node.op.As<op::If>()) {
      entry.control = !CanInline(node, *choice, entry.shape_operands, derived_outputs);
    } else {
      entry.control = node.op.As<op::Loop>() != nullptr;
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == kNoValue) continue;
      const bool by_value = entry.shape_operands[i] != 0 && !entry.control;
      entry.level = std::max(entry.level, (by_value ? value_known_ : shape_known_)[node.inputs[i]]);
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const ValueId id = node.outputs[i];
      derived_[id] =
          entry.control || IsString(graph_.values[id].type) ? char{0} : derived_outputs[i];
      shape_known_[id] =
          entry.level + (entry.control || (entry.level > 0 && FixesSize(node)) ? 1 : 0);
      value_known_[id] = entry.level + (derived_[id] != 0 ? 0 : 1);
    }
    entries_.push_back(std::move(entry));
  }

  // What follows such a node gets a stage of its own, so that a network is not planned again for
  // each size of picture that is decoded before it.
  bool FixesSize(const Node& node) const {
    return node.op.As<op::Resize>() != nullptr && !graph_.values[node.inputs[0]].is_static() &&
           graph_.values[node.outputs[0]].is_static();
  }

  // An If on shapes whose branches are single segments vanishes at prepare.
  bool CanInline(const Node& node, const op::If& choice, Flags& shape_operands,
                 Flags& derived_outputs) const {
    if (derived_[node.inputs[0]] == 0) return false;
    shape_operands[0] = 1;
    std::ranges::fill(derived_outputs, 1);
    for (int index = 0; index < 2; ++index) {
      const Graph* branch = choice.branches[index].graph.get();
      if (branch == nullptr) continue;
      const int first = choice.FirstOperandOf(index);
      const Levels inner(*branch,
                         Derived(std::span(node.inputs).subspan(first, branch->inputs.size())));
      std::vector<int> all;
      for (const Entry& entry : inner.entries_) {
        if (entry.level > 0 || entry.control) return false;
        all.push_back(static_cast<int>(all.size()));
      }
      const auto readers = inner.Readers(all);
      for (size_t i = 0; i < branch->inputs.size(); ++i) {
        if (readers.contains(branch->inputs[i])) shape_operands[first + i] = 1;
      }
      for (size_t i = 0; i < derived_outputs.size(); ++i) {
        if (inner.derived_[branch->outputs[i]] == 0) derived_outputs[i] = 0;
      }
    }
    return true;
  }

  const Graph& graph_;
  Flags derived_;
  // By value: the first level that is prepared knowing its shape, and knowing its elements.
  std::vector<int> shape_known_;
  std::vector<int> value_known_;
  std::vector<Entry> entries_;
};

// Tells the stage that computes an output of `program` if it may overwrite the input for it.
void MarkUpdate(Program& program, size_t input, size_t output) {
  if (!program.error.ok() || std::ranges::count(program.outputs, program.inputs[input]) > 0) return;
  const ValueId old_version = program.inputs[input];
  for (Stage& stage : std::views::reverse(program.stages)) {
    const auto place = [](std::span<const ValueId> ids, ValueId id) {
      return static_cast<int>(std::ranges::find(ids, id) - ids.begin());
    };
    const int result = place(stage.outputs, program.outputs[output]);
    const int operand = place(stage.inputs, old_version);
    if (operand == std::ssize(stage.inputs)) continue;
    // This is the last stage that reads it.
    if (result == std::ssize(stage.outputs)) return;
    if (stage.kind == Stage::Kind::kSegment) stage.updates.push_back({operand, result});
    for (size_t branch = 0, first = 1; stage.kind == Stage::Kind::kIf && branch < 2; ++branch) {
      const auto own = std::span(stage.inputs).subspan(first, stage.bodies[branch].inputs.size());
      if (std::ranges::count(own, old_version) == 1)
        MarkUpdate(stage.bodies[branch], place(own, old_version), result);
      first += own.size();
    }
    return;
  }
}

class StageSplitter {
 public:
  StageSplitter(const Graph& graph, const Flags& derived_inputs)
      : graph_(graph),
        levels_(graph, derived_inputs),
        uses_(graph.CountUses()),
        registers_(graph.values.size(), kNoValue) {
    for (const Node& node : graph.nodes) {
      if (node.op.As<op::NonZero>() != nullptr || node.op.As<op::NonMaxSuppression>() != nullptr)
        counted_rows_[node.outputs[1]] = node.outputs[0];
    }
  }

  Program Run() && {
    program_.inputs = Registers(graph_.inputs);
    std::vector<std::vector<int>> by_level;
    for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
      const size_t level = levels_.entries()[index].level;
      by_level.resize(std::max(by_level.size(), level + 1));
      by_level[level].push_back(index);
    }
    for (std::vector<int>& nodes : by_level) {
      const auto is_control = [&](int index) { return levels_.entries()[index].control; };
      std::vector<int> control;
      std::ranges::copy_if(nodes, std::back_inserter(control), is_control);
      std::erase_if(nodes, is_control);
      if (!nodes.empty()) AddSegment(nodes);
      for (const int index : control) AddControl(graph_.nodes[index]);
    }
    program_.outputs = Registers(graph_.outputs);
    return std::move(program_);
  }

 private:
  ValueId Register(ValueId id) {
    if (registers_[id] == kNoValue) {
      registers_[id] = static_cast<ValueId>(program_.registers.size());
      program_.registers.push_back(graph_.values[id]);
    }
    return registers_[id];
  }

  ValueIds Registers(ValueIds ids) {
    for (ValueId& id : ids) id = Register(id);
    return ids;
  }

  // Notes the k of a TopK, and the count by which a Slice cuts padded rows, if they are inputs.
  void AddCount(const Node& node, const std::unordered_map<ValueId, ValueId>& renamed,
                Stage& stage) const {
    const auto* top = node.op.As<op::TopK>();
    if (top == nullptr && node.op.As<op::Slice>() == nullptr) return;
    const ValueId count = node.inputs[top != nullptr ? 1 : 2];
    const auto rows = counted_rows_.find(count);
    const Fact& x = graph_.values[node.inputs[0]];
    if (!x.ranked ||
        (top == nullptr && (rows == counted_rows_.end() || rows->second != node.inputs[0])))
      return;
    const ValueIds& inputs = stage.graph.inputs;
    const auto place = [&](ValueId id) {
      const auto* const found = std::ranges::find(inputs, renamed.at(id));
      return found == inputs.end() ? -1 : static_cast<int>(found - inputs.begin());
    };
    const int axis = top != nullptr ? op::WrapAxis(top->axis, x.rank()) : 0;
    const DataCount found = {place(count), x.dim(axis), place(node.inputs[0]), axis};
    if (found.input >= 0 && (found.most != kUnknownDim || found.of_input >= 0) &&
        std::ranges::count(stage.counts, found.input, &DataCount::input) == 0)
      stage.counts.push_back(found);
  }

  void AddSegment(const std::vector<int>& nodes) {
    Stage stage;
    Graph& segment = stage.graph;
    const auto readers = levels_.Readers(nodes);
    std::unordered_map<ValueId, ValueId> renamed;
    const auto add_value = [&](ValueId id) {
      segment.values.push_back(graph_.values[id]);
      return renamed[id] = static_cast<ValueId>(segment.values.size() - 1);
    };
    for (const int index : nodes) {
      Node node = graph_.nodes[index];
      for (ValueId& id : node.inputs) {
        if (id == kNoValue) continue;
        if (!renamed.contains(id)) {
          const ValueId local = add_value(id);
          if (!graph_.values[id].is_constant()) {
            segment.inputs.push_back(local);
            stage.inputs.push_back(Register(id));
            stage.value_readers.push_back(readers.contains(id) ? Describe(*readers.at(id)) : "");
          }
        }
        --uses_[id];
        id = renamed[id];
      }
      for (ValueId& id : node.outputs) id = add_value(id);
      segment.nodes.push_back(std::move(node));
    }
    for (const int index : nodes) {
      AddCount(graph_.nodes[index], renamed, stage);
      for (const ValueId id : graph_.nodes[index].outputs) {
        if (uses_[id] == 0) continue;
        segment.outputs.push_back(renamed[id]);
        stage.outputs.push_back(Register(id));
      }
    }
    program_.stages.push_back(std::move(stage));
  }

  void AddControl(const Node& node) {
    Stage stage = {.inputs = Registers(node.inputs),
                   .outputs = Registers(node.outputs),
                   .control = node.op,
                   .name = Describe(node)};
    if (const auto* loop = node.op.As<op::Loop>()) {
      stage.kind = Stage::Kind::kLoop;
      stage.carried = loop->carried;
      Flags derived = levels_.Derived(node.inputs);
      std::fill_n(derived.begin(), 2 + loop->carried, 0);
      stage.bodies.push_back(StageSplitter(*loop->body, derived).Run());
      for (int i = 0; i < loop->carried; ++i) MarkUpdate(stage.bodies[0], 2 + i, 1 + i);
    } else {
      const op::If& choice = *node.op.As<op::If>();
      stage.kind = Stage::Kind::kIf;
      for (int index = 0; index < 2; ++index) {
        const op::Branch& branch = choice.branches[index];
        const auto operands =
            std::span(node.inputs).subspan(choice.FirstOperandOf(index), branch.input_count());
        stage.bodies.push_back(branch.graph
                                   ? StageSplitter(*branch.graph, levels_.Derived(operands)).Run()
                                   : Program{.error = branch.error});
      }
    }
    program_.stages.push_back(std::move(stage));
  }

  const Graph& graph_;
  Levels levels_;
  std::vector<int> uses_;  // Those that no segment has taken yet.
  std::vector<ValueId> registers_;
  std::unordered_map<ValueId, ValueId> counted_rows_;  // By their count.
  Program program_;
};

}  // namespace

Program SplitIntoStages(const Graph& graph) { return StageSplitter(graph, {}).Run(); }

}  // namespace infer
