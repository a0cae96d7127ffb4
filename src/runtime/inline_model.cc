#include "runtime/inline_model.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "graph/control_flow.h"

namespace infer {
namespace {

// The model's graph has folded what it declares, so that much must be sure.
absl::Status CheckArgument(const PortInfo& port, const Fact& given) {
  const auto fits = [](int64_t declared, int64_t dim) {
    return declared == kUnknownDim || declared == dim;
  };
  if (given.type == port.type &&
      (!port.shape || (given.ranked && std::ranges::equal(*port.shape, given.shape, fits))))
    return absl::OkStatus();
  return Invalid("the model's input '", port.name, "' is ", port.type,
                 port.shape ? ToString(*port.shape) : "[...]", ", and the value is ",
                 ToString(given));
}

class ModelInliner {
 public:
  ModelInliner(const ModelData& model, Builder& builder, WeightStore& store)
      : model_(model), builder_(builder), store_(store) {}

  Exprs Run(const Exprs& inputs) && {
    const Program& program = model_.program;
    ValueIds registers(program.registers.size(), kNoValue);
    for (size_t i = 0; i < inputs.size(); ++i) registers[program.inputs[i]] = inputs[i].id();
    for (const Stage& stage : program.stages) {
      const ValueIds operands = Pick(stage.inputs, program.registers, registers);
      const ValueIds results = stage.control ? EmitControl(stage, *stage.control, operands)
                                             : Copy(stage.graph, operands);
      if (!builder_.ok()) return {};
      for (size_t i = 0; i < stage.outputs.size(); ++i) registers[stage.outputs[i]] = results[i];
    }
    Exprs outputs;
    for (const ValueId id : Pick(program.outputs, program.registers, registers))
      outputs.emplace_back(builder_, id);
    return outputs;
  }

 private:
  // What the ids have become. One that has no value yet is a constant.
  ValueIds Pick(ValueIds ids, const std::vector<Fact>& facts, ValueIds& known) {
    for (ValueId& id : ids) {
      if (id == kNoValue) continue;
      if (known[id] == kNoValue) known[id] = builder_.Constant(Adopt(facts[id]));
      id = known[id];
    }
    return ids;
  }

  ValueIds Copy(const Graph& segment, const ValueIds& inputs) {
    ValueIds known(segment.values.size(), kNoValue);
    for (size_t i = 0; i < inputs.size(); ++i) known[segment.inputs[i]] = inputs[i];
    for (const Node& node : segment.nodes) {
      builder_.SetSources(node.sources);
      const ValueIds results =
          Emit(node.op, Pick(node.inputs, segment.values, known), node.outputs.size());
      if (!builder_.ok()) return {};
      for (size_t i = 0; i < node.outputs.size(); ++i) known[node.outputs[i]] = results[i];
    }
    return Pick(segment.outputs, segment.values, known);
  }

  ValueIds EmitControl(const Stage& stage, const Op& op, const ValueIds& operands) {
    builder_.SetSource(stage.name);
    return Emit(op, operands, stage.outputs.size());
  }

  ValueIds Emit(Op op, const ValueIds& operands, size_t results) {
    builder_.Fail(AdoptWithin(op, 1));
    return builder_.EmitAll(op, operands, results);
  }

  absl::Status AdoptWithin(Op& op, int depth) {
    return ChangeSubgraphs(op, [&](Graph& graph) {
      INFER_RETURN_IF_ERROR(builder_.budget().CheckNesting(depth));
      for (Fact& fact : graph.values) fact = Adopt(fact);
      for (Node& node : graph.nodes) INFER_RETURN_IF_ERROR(AdoptWithin(node.op, depth + 1));
      return absl::OkStatus();
    });
  }

  // The same constant, for the new store.
  Fact Adopt(const Fact& fact) {
    if (fact.stored == WeightId::kNone || &store_ == model_.store.get()) return fact;
    const auto [entry, is_new] = adopted_.try_emplace(fact.stored, fact);
    if (!is_new) return entry->second;
    auto panels = model_.store->Panels(fact);
    if (panels == nullptr) panels = model_.store->CompactPanels(fact);
    if (panels != nullptr) {
      entry->second.stored = store_.Add(*panels);
    } else if (const auto plain = model_.store->Plain(fact); plain.ok()) {
      entry->second = Fact::Of(**plain);
    } else {
      builder_.Fail(plain.status());
    }
    return entry->second;
  }

  const ModelData& model_;
  Builder& builder_;
  WeightStore& store_;
  std::map<WeightId, Fact> adopted_;
};

}  // namespace

Exprs InlineModel(const ModelData& model, const Exprs& inputs, Builder& builder,
                  WeightStore& store) {
  const std::span<const PortInfo> ports = model.inputs.all();
  if (!model.saved_values.empty())
    builder.Fail(Unsupported("the model changes its variables, so it cannot be a part of another"));
  if (inputs.size() != ports.size())
    builder.Fail(Invalid("the model takes ", ports.size(), " inputs, not ", inputs.size()));
  for (size_t i = 0; builder.ok() && i < ports.size(); ++i)
    builder.Fail(CheckArgument(ports[i], inputs[i].fact()));
  return builder.ok() ? ModelInliner(model, builder, store).Run(inputs) : Exprs();
}

}  // namespace infer
