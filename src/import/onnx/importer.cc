#include "import/onnx/importer.h"

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/errors.h"
#include "graph/widen_halves.h"
#include "import/kit/op_census.h"
#include "import/onnx/ops/list.h"
#include "import/onnx/ops/op_table.h"
#include "import/onnx/proto.h"
#include "import/onnx/schedule.h"
#include "import/onnx/scope.h"
#include "import/onnx/sequence_ports.h"
#include "ops/checks.h"

namespace infer::onnx {
namespace {

absl::StatusOr<PortInfo> DeclaredPort(const ValueInfo& value) {
  if (!value.container.empty() && !value.is_sequence_of_tensors) {
    return Unsupported(
        "'", value.name, "' is ", value.container,
        ", and only tensors and their sequences are supported as inputs and outputs");
  }
  const absl::StatusOr<ElementType> type = ElementTypeFor(value.data_type);
  if (!type.ok()) return Annotate(type.status(), Cat("'", value.name, "'"));
  if (value.is_sequence_of_tensors) return SequencePort(value.name, *type);
  PortInfo port = {std::string(value.name), *type, value.shape};
  for (const std::string_view name : value.dim_names) {
    // Converters write these for every unknown dimension, without meaning that they are equal.
    const bool is_blank = name == "?" || name == "*" || name == "None" || name == "-1";
    port.dim_names.emplace_back(is_blank ? "" : name);
  }
  if (std::ranges::all_of(port.dim_names, &std::string::empty)) port.dim_names.clear();
  return port;
}

PortInfo InferredPort(std::string_view name, const Fact& fact) {
  return {std::string(name), fact.type, fact.ranked ? std::optional(fact.shape) : std::nullopt};
}

std::string DescribePort(const ValueInfo& value) {
  const absl::StatusOr<PortInfo> port = DeclaredPort(value);
  if (!port.ok()) return std::string(port.status().message());
  return Cat(port->name, ": ", port->type, port->shape ? ToString(*port->shape) : "[...]");
}

// The part of the model's graph that is asked for.
struct Cut {
  Names inputs;  // Fed, besides those of the file's own that are still needed.
  Names outputs;
  bool keeps_unread_inputs = false;
};

class Importer {
 public:
  Importer(const ModelFile& source, const LoadOptions& options)
      : source_(source), options_(options), tensors_(wire_, source.folder) {}

  absl::Status Parse(Budget& budget) {
    wire_.name = "the ONNX file";
    INFER_ASSIGN_OR_RETURN(wire_.image, FileImage::Of(source_.file));
    INFER_ASSIGN_OR_RETURN(model_, ParseModel(wire_, budget));
    return absl::OkStatus();
  }

  absl::StatusOr<ImportedModel> Import(BuildContext& context) {
    INFER_RETURN_IF_ERROR(CheckNames());
    const Cut cut = AskedCut();
    if (cut.outputs.empty()) return Invalid("the graph has no outputs");
    for (const std::string_view name : cut.inputs) {
      INFER_ASSIGN_OR_RETURN(PortInfo port, InnerPort(name, context));
      fed_.emplace(name, std::move(port));
    }
    absl::StatusOr<ImportedModel> result = Translate(cut, context);
    // Judged only now, since translating drops the branches that constants rule out.
    if (!result.ok()) INFER_RETURN_IF_ERROR(CheckPortable());
    if (!result.ok()) INFER_RETURN_IF_ERROR(Census().Check());
    if (result.ok()) result->metadata = ReadMetadata();
    return result;
  }

  ModelSummary Summary() const {
    ModelSummary summary = {
        Cat("ONNX, opset ", model_.opset), {{}}, Census().Counts(), ReadMetadata()};
    for (const ValueInfo& input : model_.graph.inputs) {
      if (model_.graph.initializers.contains(input.name)) continue;
      summary.signatures[0].inputs.push_back(DescribePort(input));
    }
    for (const ValueInfo& output : model_.graph.outputs) {
      summary.signatures[0].outputs.push_back(DescribePort(output));
    }
    return summary;
  }

 private:
  Metadata ReadMetadata() const {
    Metadata metadata = {std::string(model_.producer), std::string(model_.producer_version)};
    for (const auto& [key, value] : model_.properties)
      metadata.properties[std::string(key)] = value;
    metadata.description = model_.description;
    metadata.domain = model_.domain;
    metadata.version = model_.version;
    metadata.graph_name = model_.graph.name;
    metadata.graph_description = model_.graph.description;
    // Older files had to list every initializer as an input.
    for (const ValueInfo& input : model_.graph.inputs) {
      if (model_.ir_version < 4 || !model_.graph.initializers.contains(input.name)) continue;
      absl::StatusOr<PortInfo> port = DeclaredPort(input);
      if (port.ok()) metadata.optional_inputs.push_back(*std::move(port));
    }
    return metadata;
  }

  absl::Status CheckPortable() const {
    if (std::ranges::count(model_.graph.nodes, "com.microsoft.nchwc", &NodeProto::domain) == 0)
      return absl::OkStatus();
    return Unsupported(
        "ONNX Runtime laid this file out for one machine (NCHWc); load the original, or save it "
        "with ORT_ENABLE_EXTENDED");
  }

  Cut AskedCut() const {
    Cut cut = {{options_.inputs.begin(), options_.inputs.end()},
               {options_.outputs.begin(), options_.outputs.end()}};
    cut.keeps_unread_inputs = cut.inputs.empty() && cut.outputs.empty() && FixedNames().empty();
    if (cut.outputs.empty()) cut.outputs = NamesOf(model_.graph.outputs);
    return cut;
  }

  Names FixedNames() const {
    Names names;
    for (const auto& [name, value] : options_.constants) names.push_back(name);
    return names;
  }

  Names GivenNames(const Cut& cut) const {
    Names names = FixedNames();
    names.insert(names.end(), cut.inputs.begin(), cut.inputs.end());
    return names;
  }

  absl::Status CheckNames() const {
    const Cut cut = AskedCut();
    if (cut.keeps_unread_inputs) return absl::OkStatus();
    const GraphProto& graph = model_.graph;
    std::unordered_set<std::string_view> known;
    for (const ValueInfo& input : graph.inputs) known.insert(input.name);
    for (const NodeProto& node : graph.nodes)
      known.insert(node.outputs.begin(), node.outputs.end());
    for (const Names& names : {GivenNames(cut), cut.outputs}) {
      std::unordered_set<std::string_view> seen;
      for (const std::string_view name : names) {
        if (!seen.insert(name).second) return Invalid("LoadOptions names '", name, "' twice");
        if (!name.empty() && (known.contains(name) || graph.initializers.contains(name))) continue;
        std::string example;
        if (!graph.outputs.empty()) example = Cat(", such as '", graph.outputs[0].name, "'");
        return NotFound("the graph has no tensor '", name,
                        "'; expected the name of an input, an initializer or a node's output",
                        example);
      }
    }
    return absl::OkStatus();
  }

  // What the file says of a tensor, or else what translating the part before it shows.
  absl::StatusOr<PortInfo> InnerPort(std::string_view name, const BuildContext& context) {
    BuildContext trial = context;
    std::vector<ValueInfo> declared = model_.graph.inputs;
    declared.insert(declared.end(), model_.graph.outputs.begin(), model_.graph.outputs.end());
    for (const std::string_view message : model_.graph.inner_values) {
      declared.push_back(ParseValueInfo(wire_, trial.budget, message));
    }
    INFER_RETURN_IF_ERROR(wire_.status);
    const auto found = std::ranges::find(declared, name, &ValueInfo::name);
    const bool is_declared = found != declared.end() && found->data_type != 0;
    if (is_declared && found->shape) return DeclaredPort(*found);

    Cut before = {.outputs = {name}};
    for (const auto& [fed, port] : fed_) before.inputs.push_back(fed);
    const absl::StatusOr<ImportedModel> part = Translate(before, trial);
    if (part.ok()) return InferredPort(name, part->graph.values[part->graph.outputs[0]]);
    return is_declared ? DeclaredPort(*found) : PortInfo{std::string(name)};
  }

  absl::StatusOr<std::vector<PortInfo>> InputPorts(const Cut& cut) const {
    std::vector<PortInfo> ports;
    for (const std::string_view name : cut.inputs) ports.push_back(fed_.at(name));
    const Names given = GivenNames(cut);
    Schedule schedule;
    if (!cut.keeps_unread_inputs) {
      INFER_ASSIGN_OR_RETURN(schedule, ScheduleNodes(model_.graph, given, cut.outputs));
    }
    std::unordered_set<std::string_view> seen(given.begin(), given.end());
    for (const ValueInfo& input : model_.graph.inputs) {
      if (model_.graph.initializers.contains(input.name) || !seen.insert(input.name).second)
        continue;
      if (!cut.keeps_unread_inputs && !schedule.reads.contains(input.name)) continue;
      INFER_ASSIGN_OR_RETURN(ports.emplace_back(), DeclaredPort(input));
    }
    AddSequenceParts(ports);
    return ports;
  }

  // Makes the graph's inputs, and gives the value of each of the file's.
  Values InputValues(Builder& builder, const std::vector<PortInfo>& ports) const {
    Exprs tensors;
    for (const PortInfo& port : ports) {
      tensors.emplace_back(builder, builder.Input(port.shape ? Fact::Of(port.type, *port.shape)
                                                             : Fact::Unranked(port.type)));
    }
    const auto own =
        std::ranges::find(ports, PortInfo::Form::kPartOfSequence, &PortInfo::form) - ports.begin();
    Values values(tensors.begin(), tensors.begin() + own);
    for (int64_t i = 0, part = own; i < own; ++i) {
      if (ports[i].form != PortInfo::Form::kSequence) continue;
      const auto declared = std::ranges::find(model_.graph.inputs, ports[i].name, &ValueInfo::name);
      const bool has_rank = declared != model_.graph.inputs.end() && declared->shape;
      values[i] = List{tensors[i], tensors[part], tensors[part + 1],
                       has_rank ? declared->shape->rank() : -1}
                      .ToValue();
      part += 2;
    }
    return values;
  }

  absl::Status CheckConstants() const {
    for (const ValueInfo& input : model_.graph.inputs) {
      const auto fixed = options_.constants.find(std::string(input.name));
      if (fixed == options_.constants.end() || !fixed->second) continue;
      INFER_ASSIGN_OR_RETURN(const PortInfo port, DeclaredPort(input));
      const Fact fact = Fact::Of(fixed->second);
      const std::string what = Cat("the constant for '", input.name, "'");
      INFER_RETURN_IF_ERROR(op::CheckType(fact, port.type, what));
      if (port.shape) INFER_RETURN_IF_ERROR(op::CheckShape(fact, *port.shape, what));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ImportedModel> Translate(const Cut& cut, BuildContext& context) {
    INFER_RETURN_IF_ERROR(CheckConstants());
    ImportedModel result;
    INFER_ASSIGN_OR_RETURN(result.inputs, InputPorts(cut));
    Builder builder(context);
    Names given = FixedNames();
    Values values;
    for (const auto& [name, value] : options_.constants) {
      values.emplace_back(Expr(builder, builder.Constant(value)));
    }
    const Values fed = InputValues(builder, result.inputs);
    for (size_t i = 0; i < fed.size(); ++i) {
      given.push_back(result.inputs[i].name);
      values.push_back(fed[i]);
    }
    Load load = {model_, options_, tensors_};
    values = Scope(load, builder).Translate(model_.graph, given, values, cut.outputs);
    INFER_RETURN_IF_ERROR(builder.status());

    ByName<const ValueInfo*> declared;
    for (const ValueInfo& output : model_.graph.outputs) declared[output.name] = &output;
    for (size_t i = 0; i < values.size(); ++i) {
      const std::string_view name = cut.outputs[i];
      INFER_ASSIGN_OR_RETURN(result.outputs.emplace_back(),
                             OutputPort(name, declared[name], values[i]));
    }
    INFER_ASSIGN_OR_RETURN(const ValueIds ids, OutputTensors(builder, values, result.outputs));
    INFER_ASSIGN_OR_RETURN(result.graph, builder.Finish(ids));
    WidenHalves(result.graph);
    return result;
  }

  static absl::StatusOr<PortInfo> OutputPort(std::string_view name, const ValueInfo* declared,
                                             const Value& value) {
    if (value.form == Value::Form::kMap) {
      PortInfo port = InferredPort(name, value.parts->front().fact());
      port.labels = *value.labels;
      port.form = value.has_integer_labels ? PortInfo::Form::kMapsOfIntegers
                                           : PortInfo::Form::kMapsOfStrings;
      return port;
    }
    if (value.is_sequence()) return SequencePort(name, value.item_type);
    if (!value.tensor) return DeclaredPort({name, value.kind()});
    if (declared == nullptr || (declared->data_type == 0 && declared->container.empty())) {
      return InferredPort(name, value.tensor.fact());
    }
    INFER_ASSIGN_OR_RETURN(PortInfo port, DeclaredPort(*declared));
    if (port.form == PortInfo::Form::kSequence)
      return Invalid("the output '", name, "' is declared as a sequence but computed as a tensor");
    if (port.type == value.tensor.type()) return port;
    return Invalid("the output '", name, "' is declared as ", port.type, " but computed as ",
                   value.tensor.type());
  }

  // Of what is asked for, with each subgraph and function counted once.
  OpCensus Census() const {
    OpCensus census;
    std::unordered_set<const GraphProto*> seen;
    std::vector<const NodeProto*> nodes;
    const auto add = [&](const GraphProto& graph, const Names& given, const Names& outputs) {
      if (!seen.insert(&graph).second) return;
      const absl::StatusOr<Schedule> needed = ScheduleNodes(graph, given, outputs);
      if (needed.ok()) nodes.insert(nodes.end(), needed->nodes.begin(), needed->nodes.end());
    };
    const Cut cut = AskedCut();
    add(model_.graph, GivenNames(cut), cut.outputs);
    for (size_t i = 0; i < nodes.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
      const NodeProto& node = *nodes[i];
      const bool custom = FindCustomOp(options_, node.domain, node.op_type) != nullptr;
      const FunctionProto* function = custom ? nullptr : model_.FunctionFor(node);
      census.Add(Cat(node.domain, node.domain.empty() ? "" : ".", node.op_type), node.name,
                 custom || function != nullptr || IsBuiltIn(node));
      if (function != nullptr) add(function->body, {}, NamesOf(function->body.outputs));
      for (const AttributeProto& attribute : node.attributes) {
        if (attribute.graph) add(*attribute.graph, {}, NamesOf(attribute.graph->outputs));
      }
    }
    return census;
  }

  const ModelFile& source_;
  const LoadOptions& options_;
  Wire wire_;
  TensorReader tensors_;
  ModelProto model_;
  ByName<PortInfo> fed_;
};

}  // namespace

bool Matches(const ModelFile& source) {
  // The IR version comes first, where a SavedModel has a 1, and then another of ModelProto's
  // fields.
  constexpr std::string_view kNextTags = "\x12\x1a\x22\x28\x32\x3a\x42\x72";
  const std::string& head = source.head;
  return head.size() > 1 && head[0] == 8 && head[1] > 1 &&
         (head.size() == 2 || kNextTags.find(head[2]) != std::string_view::npos);
}

absl::StatusOr<ImportedModel> Import(const ModelFile& source, const LoadOptions& options,
                                     BuildContext& context) {
  Importer importer(source, options);
  INFER_RETURN_IF_ERROR(importer.Parse(context.budget));
  return importer.Import(context);
}

absl::StatusOr<ModelSummary> Summarize(const ModelFile& source, const LoadOptions& options) {
  Importer importer(source, options);
  Budget budget(options.limits);
  INFER_RETURN_IF_ERROR(importer.Parse(budget));
  return importer.Summary();
}

}  // namespace infer::onnx
