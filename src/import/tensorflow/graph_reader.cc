#include "import/tensorflow/graph_reader.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"
#include "import/kit/op_census.h"
#include "import/tensorflow/ops/op_table.h"
#include "import/tensorflow/resources.h"

namespace infer::tf {
namespace {

using Ports = std::vector<Signature::Port>;

// A tensor at the model's boundary.
struct Terminal {
  std::string name;
  Edge edge;
  const Signature::Port* declared = nullptr;
};

// Where the options and the signature cut the graph.
struct Boundary {
  std::vector<Terminal> inputs;
  size_t kept_inputs = 0;  // The others go if the outputs do not need them.
  std::map<Edge, Tensor> constants;
  std::vector<std::string> output_names;
  std::vector<Edge> outputs;
};

std::vector<std::string> PortLines(const Ports& ports) {
  std::vector<std::string> lines;
  for (const Signature::Port& port : ports) {
    lines.push_back(Cat(port.key, ": ", TypeName(port.type),
                        port.shape ? ToString(*port.shape) : "[...]",
                        port.tensor == port.key ? "" : Cat(" (", port.tensor, ")")));
  }
  return lines;
}

bool JoinsLists(const Function& function) {
  return std::ranges::any_of(function.nodes, [](const NodeDef& node) {
    return node.op.starts_with("TensorListConcat") || node.op.starts_with("TensorArrayConcat") ||
           node.op == "TensorListSplit" || node.op == "TensorArraySplitV3";
  });
}

class GraphReader final : public Reader {
 public:
  GraphReader(GraphModel model, Budget& budget) : model_(std::move(model)), budget_(budget) {}

  absl::Status Flatten() {
    INFER_ASSIGN_OR_RETURN(graph_, FlatGraph::Of(model_.graph, model_.graph.main, budget_));
    if (model_.signatures.empty()) model_.signatures = {OpenEnds()};
    return absl::OkStatus();
  }

  absl::StatusOr<ImportedModel> Import(const LoadOptions& options, BuildContext& context) override {
    INFER_ASSIGN_OR_RETURN(const Signature* signature, ChooseSignature(options));
    INFER_ASSIGN_OR_RETURN(const Boundary boundary, BoundaryOf(*signature, options));
    Resources resources(model_, graph_, options, context);
    // Each try may uncover writes in a branch that seemed dead while a variable seemed constant.
    constexpr int kMostTries = 16;
    for (int tries = 0; tries < kMostTries; ++tries) {
      const size_t known = resources.written().size();
      absl::StatusOr<ImportedModel> model = Translate(boundary, options, resources, context);
      if (resources.written().size() == known) return model;
    }
    return Unsupported("which variables the graph changes depends on too many of them in turn");
  }

  absl::StatusOr<ModelSummary> Summarize(const LoadOptions& options) override {
    ModelSummary summary = {.format = model_.format};
    for (const Signature& signature : model_.signatures) {
      summary.signatures.push_back(
          {signature.name, PortLines(signature.inputs), PortLines(signature.outputs)});
    }
    const absl::StatusOr<const Signature*> chosen = ChooseSignature(options);
    if (!options.signature.empty()) INFER_RETURN_IF_ERROR(chosen.status());
    const absl::StatusOr<Boundary> boundary =
        BoundaryOf(*chosen.value_or(&model_.signatures[0]), options);
    // Without a boundary, everything that leads anywhere is counted.
    std::vector<Edge> outputs;
    std::set<Edge> cut;
    if (boundary.ok()) {
      outputs = boundary->outputs;
      for (const Terminal& input : boundary->inputs) cut.insert(input.edge);
      for (const auto& [edge, value] : boundary->constants) cut.insert(edge);
    } else {
      outputs = Sinks();
    }
    OpCensus census;
    std::set<std::string> functions;
    std::vector<Attr> pending;
    const auto count = [&](const FlatGraph& graph, const std::vector<int>& nodes) {
      for (const int index : nodes) {
        const FlatNode& node = graph[index];
        if (node.part >= 0 || index < graph.argument_count()) continue;
        census.Add(CensusName(node), node.name, IsSupported(node, options));
        for (const std::string_view key : WordsOf("then_branch else_branch branches cond body")) {
          const Attr& attr = node.def->attr(key);
          for (size_t i = 0; i < attr.bindings.size(); ++i) {
            if (!functions.insert(attr.texts[i]).second) continue;
            pending.push_back(
                {.kind = attr.kind, .texts = {attr.texts[i]}, .bindings = {attr.bindings[i]}});
          }
        }
      }
    };
    count(graph_, graph_.Ancestors(outputs, cut));
    while (!pending.empty()) {
      INFER_ASSIGN_OR_RETURN(const FlatGraph body,
                             FlatGraph::OfFunction(model_.graph, pending.back(), 0, budget_));
      pending.pop_back();
      count(body, body.Ancestors(body.results(), {}));
    }
    summary.ops = census.Counts();
    return summary;
  }

 private:
  absl::StatusOr<ImportedModel> Translate(const Boundary& boundary, const LoadOptions& options,
                                          Resources& resources, BuildContext& context) const {
    uint64_t unseeded_ops = 0;
    const Environment environment = {
        model_.graph, options, unseeded_ops,
        JoinsLists(model_.graph.main) ||
            std::ranges::any_of(model_.graph.library,
                                [](const auto& entry) { return JoinsLists(entry.second); })};
    Builder builder(context);
    Scope scope = {builder, resources};
    std::vector<ChangingVariable> variables;
    for (const Resources::Resource* variable : resources.written()) {
      scope.memory.emplace_back(builder, builder.Input(Fact::Of(variable->handle)));
      variables.push_back({{variable->name, variable->handle}, scope.memory.back()});
    }

    Feeds feeds = ConstantFeeds(builder, boundary, resources);
    std::vector<PortInfo> ports;
    const auto add_input = [&](const Terminal& input) -> Expr {
      const absl::StatusOr<Fact> fact = FactOfInput(input, boundary, environment, context);
      if (!fact.ok())
        return Refuse(builder, Annotate(fact.status(), Cat("input '", input.name, "'")));
      const Fact fed = options.any_input_shape ? FactOf(fact->type, std::nullopt) : *fact;
      ports.push_back(PortOf(input.name, fed));
      return {builder, builder.Input(fed)};
    };
    for (const Terminal& input : boundary.inputs) feeds[input.edge] = add_input(input);
    Translator translator(environment, graph_, scope, std::move(feeds), boundary.outputs);
    for (const Edge edge : translator.Placeholders())
      translator.Feed(edge, add_input({graph_.NameOf(edge), edge}));

    Exprs outputs = translator.Run();
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = scope.Read(outputs[i]);
      if (graph_.TypeOf(graph_.Origin(boundary.outputs[i])) == kDtComplex64 ||
          graph_.TypeOf(boundary.outputs[i]) == kDtComplex64)
        builder.Fail(Unsupported("output '", boundary.output_names[i],
                                 "' is complex64; give its real and imaginary parts"));
    }
    for (size_t slot = 0; slot < variables.size(); ++slot)
      variables[slot].after = scope.memory[slot];
    return FinishModel(builder, std::move(ports), boundary.kept_inputs, boundary.output_names,
                       outputs, variables);
  }

  // The results that nothing reads, but for those that are plainly not what a model is for.
  std::vector<Edge> Sinks() const {
    std::vector<bool> read(graph_.size());
    for (int i = 0; i < graph_.size(); ++i) {
      for (const Edge input : graph_[i].inputs) read[input.node] = true;
      for (const int control : graph_[i].controls) read[control] = true;
    }
    // A custom gradient passes the function's operands through an IdentityN, beside its result.
    for (int i = 0; i < graph_.size(); ++i) {
      if (graph_[i].def->op != "IdentityN") continue;
      const auto parts =
          std::ranges::subrange(read.begin() + i + 1, read.begin() + i + 1 + graph_[i].parts);
      if (std::ranges::count(parts, true) > 0) std::fill(parts.begin(), parts.end(), true);
    }
    // A loop leaves an Exit for its counter and the like.
    bool has_read_exit = false;
    for (int i = 0; i < graph_.size(); ++i) has_read_exit |= read[i] && graph_[i].Is("Exit");

    std::vector<Edge> sinks;
    for (int i = 0; i < graph_.size(); ++i) {
      const FlatNode& node = graph_[i];
      // tf.cond leaves an Identity on each side of its predicate, used or not.
      const bool pivot = node.op == "Identity" && node.name.find("/switch_") != std::string::npos;
      if (read[i] || pivot || node.in_function || node.inputs.empty() || WritesResource(node.op) ||
          (node.Is("Exit") && has_read_exit) || node.op.ends_with("Summary") ||
          IsOneOf(node.op, "NoOp Assert SaveV2 Switch VarIsInitializedOp IsVariableInitialized")) {
        continue;
      }
      sinks.push_back({i, 0});
    }
    return sinks;
  }

  // Stands in for the signature of a graph that has none.
  Signature OpenEnds() const {
    Signature signature;
    const auto port = [&](Edge edge) -> Signature::Port {
      return {graph_.NameOf(edge), graph_.NameOf(edge), graph_.TypeOf(edge),
              graph_.DeclaredShape(edge)};
    };
    for (int i = 0; i < graph_.size(); ++i) {
      if (graph_[i].op == "Placeholder") signature.inputs.push_back(port({i, 0}));
    }
    for (const Edge sink : Sinks()) signature.outputs.push_back(port(sink));
    return signature;
  }

  absl::StatusOr<const Signature*> ChooseSignature(const LoadOptions& options) const {
    const std::string wanted = options.signature.empty() ? "serving_default" : options.signature;
    std::vector<std::string> names;
    for (const Signature& signature : model_.signatures) {
      if (signature.name == wanted) return &signature;
      if (!signature.name.empty()) names.push_back(signature.name);
    }
    if (options.signature.empty() && model_.signatures.size() == 1) {
      if (model_.has_variables && names.empty() && options.outputs.empty()) {
        return Invalid("the SavedModel has no signature; export it with one, or name its tensors ",
                       "in LoadOptions::outputs");
      }
      return model_.signatures.data();
    }
    static const Signature none;
    if (options.signature.empty() && !options.outputs.empty()) return &none;
    return NotFound("the model has no signature '", wanted,
                    "'; LoadOptions::signature may be one of: ", QuotedList(names));
  }

  // By a key of the signature, or else by the tensor's own name.
  absl::StatusOr<Terminal> Locate(const std::string& name, const Ports& ports) const {
    const auto port = std::ranges::find(ports, name, &Signature::Port::key);
    if (port != ports.end()) {
      if (port->tensor.empty()) return Unsupported("'", name, "' is a sparse or ragged tensor");
      INFER_ASSIGN_OR_RETURN(const Edge edge, graph_.Find(port->tensor));
      return Terminal{name, edge, &*port};
    }
    const absl::StatusOr<Edge> edge = graph_.Find(name);
    if (edge.ok()) return Terminal{name, *edge};
    std::vector<std::string> keys;
    for (const Signature::Port& other : ports) keys.push_back(other.key);
    return absl::Status(edge.status().code(), Cat(std::string(edge.status().message()),
                                                  "; the model's own are ", QuotedList(keys)));
  }

  absl::StatusOr<Boundary> BoundaryOf(const Signature& signature,
                                      const LoadOptions& options) const {
    Boundary boundary;
    std::set<Edge> taken;
    for (const auto& [name, value] : options.constants) {
      INFER_ASSIGN_OR_RETURN(const Terminal constant, Locate(name, signature.inputs));
      const absl::StatusOr<ElementType> type = ElementTypeFor(graph_.TypeOf(constant.edge));
      if (type.ok() && *type != value.type()) {
        return Invalid("'", name, "' is ", *type, ", but its constant is ", value.type());
      }
      boundary.constants[constant.edge] = value;
      taken.insert(constant.edge);
    }
    for (const std::string& name : options.inputs) {
      INFER_ASSIGN_OR_RETURN(boundary.inputs.emplace_back(), Locate(name, signature.inputs));
      if (!taken.insert(boundary.inputs.back().edge).second) {
        return Invalid("'", name, "' is named twice among the inputs and constants");
      }
    }
    boundary.kept_inputs = boundary.inputs.size();
    for (const Signature::Port& port : signature.inputs) {
      if (port.tensor.empty() || !ElementTypeFor(port.type).ok()) continue;
      INFER_ASSIGN_OR_RETURN(const Terminal input, Locate(port.key, signature.inputs));
      if (taken.insert(input.edge).second) boundary.inputs.push_back(input);
    }
    if (!signature.name.empty() && options.inputs.empty() && options.outputs.empty() &&
        options.constants.empty()) {
      boundary.kept_inputs = boundary.inputs.size();
    }
    boundary.output_names = options.outputs;
    for (const Signature::Port& port : signature.outputs) {
      if (options.outputs.empty()) boundary.output_names.push_back(port.key);
    }
    for (const std::string& name : boundary.output_names) {
      INFER_ASSIGN_OR_RETURN(const Terminal output, Locate(name, signature.outputs));
      boundary.outputs.push_back(output.edge);
    }
    return boundary;
  }

  static Feeds ConstantFeeds(Builder& builder, const Boundary& boundary,
                             const Resources& resources) {
    Feeds feeds = resources.AssetFeeds(builder);
    for (const auto& [edge, value] : boundary.constants) {
      feeds[edge] = {builder, builder.Constant(value)};
    }
    return feeds;
  }

  absl::StatusOr<Fact> DeclaredFact(Edge edge) const {
    // An Identity that freezing has added may lack attributes.
    const DataType own = graph_.TypeOf(edge);
    const DataType type = own != kDtUnknown ? own : graph_.TypeOf(graph_.Origin(edge));
    INFER_ASSIGN_OR_RETURN(const ElementType element, ElementTypeFor(type));
    return FactOf(element, graph_.DeclaredShape(edge));
  }

  absl::StatusOr<Fact> FactOfInput(const Terminal& input, const Boundary& boundary,
                                   const Environment& environment, BuildContext context) const {
    if (input.declared != nullptr && input.declared->shape) {
      INFER_ASSIGN_OR_RETURN(const ElementType type, ElementTypeFor(input.declared->type));
      return FactOf(type, input.declared->shape);
    }
    absl::StatusOr<Fact> declared = DeclaredFact(input.edge);
    if (graph_[input.edge.node].op.starts_with("Placeholder") ||
        (declared.ok() && declared->ranked)) {
      return declared;
    }
    // The part that is cut off gives the shape, if it can be translated.
    Builder scratch(context);
    Resources resources(model_, graph_, environment.options, context);
    Scope scope = {scratch, resources};
    Translator translator(environment, graph_, scope, ConstantFeeds(scratch, boundary, resources),
                          {input.edge});
    for (const Edge edge : translator.Placeholders()) {
      translator.Feed(edge, {scratch, scratch.Input(DeclaredFact(edge).value_or(Fact()))});
    }
    const Expr value = translator.Run()[0];
    return scratch.ok() ? value.fact().Like() : declared;
  }

  GraphModel model_;
  Budget& budget_;
  FlatGraph graph_;
};

}  // namespace

OpenedReader MakeGraphReader(GraphModel model, Budget& budget) {
  auto reader = std::make_unique<GraphReader>(std::move(model), budget);
  INFER_RETURN_IF_ERROR(reader->Flatten());
  return reader;
}

}  // namespace infer::tf
