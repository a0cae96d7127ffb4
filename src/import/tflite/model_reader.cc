#include "import/tflite/model_reader.h"

#include <algorithm>
#include <set>

#include "base/elements.h"
#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/tflite/frame.h"
#include "import/tflite/notes.h"
#include "import/tflite/quantization.h"
#include "import/tflite/survey.h"

namespace infer::tflite {
namespace {

struct Terminal {
  std::string name;
  int64_t tensor = 0;
};
using Terminals = std::vector<Terminal>;

// A subgraph's ports, in its own order and under a signature's names if there is one.
struct Entry {
  std::string key;
  int subgraph = 0;
  Terminals inputs;
  Terminals outputs;
};

// An entry as the options cut it.
struct Cut : Entry {
  size_t kept_inputs = 0;  // The others go if the outputs do not need them.
  std::map<int64_t, Tensor> constants;
  std::set<int64_t> given;
  Ints output_tensors;
};

Terminals TerminalsOf(const fb::Subgraph& graph, const flatbuffers::Vector<int32_t>* tensors,
                      const flatbuffers::Vector<flatbuffers::Offset<fb::Named>>* keys) {
  std::multimap<int64_t, std::string_view> aliases;
  for (int i = 0; i < SizeOf(keys); ++i)
    aliases.emplace(keys->Get(i)->index(), TextOf(keys->Get(i)->name()));
  Terminals terminals;
  std::set<std::string> taken;
  for (const int64_t tensor : ListOf(tensors)) {
    std::string name(TextOf(graph.tensors()->Get(tensor)->name()));
    if (const auto alias = aliases.lower_bound(tensor);
        alias != aliases.end() && alias->first == tensor)
      name = aliases.extract(alias).mapped();
    // Names may be stripped, or repeat.
    while (name.empty() || !taken.insert(name).second)
      name = Cat(name.empty() ? "tensor" : name, "_", terminals.size());
    terminals.push_back({name, tensor});
  }
  return terminals;
}

class ModelReader final : public Reader {
 public:
  ModelReader(FlatFile file, Notes notes, const TensorFlowOps& tensorflow)
      : file_(std::move(file)), notes_(std::move(notes)), tensorflow_(tensorflow) {}

  absl::StatusOr<ImportedModel> Import(const LoadOptions& options, BuildContext& context) override {
    INFER_ASSIGN_OR_RETURN(const Cut cut, CutFor(options));
    INFER_ASSIGN_OR_RETURN(
        const Survey survey,
        Survey::Of(file_, options, tensorflow_, cut.subgraph, cut.output_tensors, cut.given));
    INFER_RETURN_IF_ERROR(survey.census.Check());
    Environment environment = {file_, options, tensorflow_, survey};
    Builder builder(context);
    Memory memory;
    INFER_ASSIGN_OR_RETURN(std::vector<ChangingVariable> variables,
                           Remember(environment, builder, memory));

    Frame frame(environment, cut.subgraph, builder, memory);
    std::vector<PortInfo> inputs;
    for (const Terminal& input : cut.inputs) {
      INFER_ASSIGN_OR_RETURN(const Fact fact, FactOf(frame.tensor(input.tensor), input.name));
      INFER_RETURN_IF_ERROR(
          Describe(frame.tensor(input.tensor), inputs.emplace_back(PortOf(input.name, fact))));
      frame.Give(input.tensor, {Expr(builder, builder.Input(fact))});
    }
    for (const auto& [tensor, value] : cut.constants)
      frame.Give(tensor, {Expr(builder, builder.Constant(value))});
    std::vector<std::string> names;
    for (const Terminal& output : cut.outputs) {
      INFER_RETURN_IF_ERROR(FactOf(frame.tensor(output.tensor), output.name).status());
      names.push_back(output.name);
    }
    Exprs outputs;
    for (const Value& value : frame.Run(cut.output_tensors)) {
      outputs.push_back(value.expr);
      if (!value.handle.empty())
        builder.Fail(Invalid("an output is the handle of '", value.handle, "'"));
    }
    for (ChangingVariable& variable : variables) variable.after = memory[variable.saved.name];
    INFER_ASSIGN_OR_RETURN(
        ImportedModel model,
        FinishModel(builder, std::move(inputs), cut.kept_inputs, names, outputs, variables));
    for (size_t i = 0; i < cut.outputs.size(); ++i) {
      PortInfo& port = model.outputs[i];
      INFER_RETURN_IF_ERROR(Describe(frame.tensor(cut.outputs[i].tensor), port));
      const std::vector<std::string>& labels = notes_.labels[cut.outputs[i].tensor];
      if (cut.subgraph == 0 && port.shape && !port.shape->empty() &&
          port.shape->back() == std::ssize(labels))
        port.labels = labels;
    }
    model.metadata = notes_.metadata;
    return model;
  }

  absl::StatusOr<ModelSummary> Summarize(const LoadOptions& options) override {
    ModelSummary summary = {.format = "TFLite", .metadata = notes_.metadata};
    for (int i = 0; i < std::max(SizeOf(file_.model().signatures()), 1); ++i) {
      const Entry entry = EntryAt(i);
      summary.signatures.push_back(
          {entry.key, LinesOf(entry, entry.inputs), LinesOf(entry, entry.outputs)});
    }
    INFER_ASSIGN_OR_RETURN(const Cut cut, CutFor(options));
    INFER_ASSIGN_OR_RETURN(
        const Survey survey,
        Survey::Of(file_, options, tensorflow_, cut.subgraph, cut.output_tensors, cut.given));
    summary.ops = survey.census.Counts();
    return summary;
  }

 private:
  const fb::Tensor& TensorOf(const Entry& entry, int64_t index) const {
    return *file_.subgraph(entry.subgraph).tensors()->Get(index);
  }

  absl::StatusOr<Fact> FactOf(const fb::Tensor& tensor, const std::string& name) const {
    if (tensor.type() == kComplex64)
      return Unsupported("'", name, "' is complex64; give its real and imaginary parts");
    if (NarrowBitsOf(tensor.type()) < 8)
      return Unsupported("'", name, "' has elements of under a byte, which no port may");
    const absl::StatusOr<ElementType> type = ElementTypeFor(tensor.type());
    if (!type.ok()) return Annotate(type.status(), Cat("'", name, "'"));
    const std::optional<Shape> shape = file_.DeclaredShape(tensor);
    return shape ? Fact::Of(*type, *shape) : Fact::Unranked(*type);
  }

  static absl::Status Describe(const fb::Tensor& tensor, PortInfo& port) {
    INFER_ASSIGN_OR_RETURN(const Grid grid, Grid::Of(tensor));
    if (grid.scales.size() == 1)
      port.quantization = {grid.scales[0], static_cast<int32_t>(grid.zeros[0])};
    return absl::OkStatus();
  }

  std::vector<std::string> LinesOf(const Entry& entry, const Terminals& terminals) const {
    std::vector<std::string> lines;
    for (const Terminal& terminal : terminals) {
      const fb::Tensor& tensor = TensorOf(entry, terminal.tensor);
      const absl::StatusOr<Fact> fact = FactOf(tensor, terminal.name);
      const std::string_view own = TextOf(tensor.name());
      lines.push_back(Cat(terminal.name, ": ", fact.ok() ? ToString(*fact) : "unsupported",
                          own == terminal.name ? "" : Cat(" (", own, ")")));
    }
    return lines;
  }

  // Past the last signature, the first subgraph as it is.
  Entry EntryAt(int index) const {
    const fb::Signature* signature = index < SizeOf(file_.model().signatures())
                                         ? file_.model().signatures()->Get(index)
                                         : nullptr;
    Entry entry;
    if (signature != nullptr)
      entry = {std::string(TextOf(signature->key())), static_cast<int>(signature->subgraph())};
    const fb::Subgraph& graph = file_.subgraph(entry.subgraph);
    entry.inputs =
        TerminalsOf(graph, graph.inputs(), signature != nullptr ? signature->inputs() : nullptr);
    entry.outputs =
        TerminalsOf(graph, graph.outputs(), signature != nullptr ? signature->outputs() : nullptr);
    return entry;
  }

  absl::StatusOr<Entry> ChooseEntry(const std::string& wanted) const {
    const int count = SizeOf(file_.model().signatures());
    std::vector<std::string> keys;
    int usual = count;
    for (int i = 0; i < count; ++i) {
      const fb::Signature& signature = *file_.model().signatures()->Get(i);
      if (keys.emplace_back(TextOf(signature.key())) ==
          (wanted.empty() ? "serving_default" : wanted))
        return EntryAt(i);
      if (signature.subgraph() == 0) usual = std::min(usual, i);
    }
    if (wanted.empty()) return EntryAt(usual);
    return NotFound("the model has no signature '", wanted,
                    "'; LoadOptions::signature may be one of: ", QuotedList(keys));
  }

  // By a port's name, or else by the tensor's own.
  absl::StatusOr<Terminal> Locate(const Entry& entry, const std::string& name,
                                  const Terminals& ports) const {
    if (const auto port = std::ranges::find(ports, name, &Terminal::name); port != ports.end())
      return *port;
    for (int i = 0; i < SizeOf(file_.subgraph(entry.subgraph).tensors()); ++i) {
      if (TextOf(TensorOf(entry, i).name()) == name) return Terminal{name, i};
    }
    std::vector<std::string> names;
    for (const Terminal& port : ports) names.push_back(port.name);
    return NotFound("no tensor is named '", name, "'; the model's own are ", QuotedList(names));
  }

  absl::StatusOr<Cut> CutFor(const LoadOptions& options) const {
    INFER_ASSIGN_OR_RETURN(const Entry entry, ChooseEntry(options.signature));
    Cut cut = {
        {entry.key, entry.subgraph, {}, options.outputs.empty() ? entry.outputs : Terminals()}};
    const auto take = [&](const std::string& name) -> absl::StatusOr<Terminal> {
      INFER_ASSIGN_OR_RETURN(const Terminal input, Locate(entry, name, entry.inputs));
      if (cut.given.insert(input.tensor).second) return input;
      return Invalid("'", name, "' is named twice among the inputs and constants");
    };
    for (const auto& [name, value] : options.constants) {
      INFER_ASSIGN_OR_RETURN(const Terminal constant, take(name));
      INFER_ASSIGN_OR_RETURN(const Fact fact, FactOf(TensorOf(entry, constant.tensor), name));
      if (fact.type != value.type())
        return Invalid("'", name, "' is ", fact.type, ", but its constant is ", value.type());
      cut.constants[constant.tensor] = value;
    }
    for (const std::string& name : options.inputs) {
      INFER_ASSIGN_OR_RETURN(cut.inputs.emplace_back(), take(name));
    }
    for (const Terminal& input : entry.inputs) {
      if (cut.given.insert(input.tensor).second) cut.inputs.push_back(input);
    }
    const bool is_whole =
        options.inputs.empty() && options.outputs.empty() && options.constants.empty();
    cut.kept_inputs = is_whole ? cut.inputs.size() : options.inputs.size();
    for (const std::string& name : options.outputs) {
      INFER_ASSIGN_OR_RETURN(cut.outputs.emplace_back(), Locate(entry, name, entry.outputs));
    }
    for (const Terminal& output : cut.outputs) cut.output_tensors.push_back(output.tensor);
    return cut;
  }

  // Runs the initialisers, and gives the variables' values.
  static absl::StatusOr<std::map<std::string, Tensor>> Initialize(Environment& environment,
                                                                  BuildContext& context) {
    const Folding usual = std::exchange(context.folding, Folding::kEverything);
    environment.initializes = true;
    Builder builder(context);
    Memory memory;
    for (const int64_t subgraph : environment.survey.initializers)
      Frame(environment, subgraph, builder, memory).Run({});
    environment.initializes = false;
    context.folding = usual;
    INFER_RETURN_IF_ERROR(builder.status());
    std::map<std::string, Tensor> values;
    for (const auto& [name, value] : memory) {
      values[name] = value.fact().value;
      if (!values[name])
        return Unsupported("the first value of the variable '", name, "' is not known at load");
    }
    return values;
  }

  // Fills the memory, and gives what a Run changes in it.
  static absl::StatusOr<std::vector<ChangingVariable>> Remember(Environment& environment,
                                                                Builder& builder, Memory& memory) {
    const Survey& survey = environment.survey;
    INFER_ASSIGN_OR_RETURN(const auto values, Initialize(environment, builder.context()));
    std::vector<ChangingVariable> variables;
    const auto add = [&](const std::string& name, const Tensor& value) {
      variables.push_back(
          {{name, value}, memory[name] = Expr(builder, builder.Input(Fact::Of(value).Like()))});
    };
    for (const auto& [name, value] : values) {
      if (survey.assigns_unknown || survey.assigned.contains(name))
        add(name, value);
      else
        memory[name] = Expr(builder, builder.Constant(value));
    }
    for (const fb::Tensor* tensor : survey.state_tensors) {
      std::string name(TextOf(tensor->name()));
      while (memory.contains(name)) name += Cat("_", memory.size());
      INFER_ASSIGN_OR_RETURN(const ElementType type, ElementTypeFor(tensor->type()));
      INFER_ASSIGN_OR_RETURN(const Grid grid, Grid::Of(*tensor));
      INFER_ASSIGN_OR_RETURN(Tensor start,
                             builder.budget().Allocate(type, ListOf(tensor->shape())));
      if (!IsString(type))
        std::memset(start.mutable_data(),
                    grid && SizeOf(type) == 1 ? static_cast<int>(grid.zeros[0]) : 0, start.bytes());
      add(environment.state_names[tensor] = name, start);
    }
    return variables;
  }

  const FlatFile file_;
  Notes notes_;
  const TensorFlowOps& tensorflow_;
};

}  // namespace

OpenedReader Open(const ModelFile& source, const TensorFlowOps& tensorflow, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(FlatFile file, FlatFile::Open(source.file, budget));
  INFER_ASSIGN_OR_RETURN(Notes notes, Notes::Of(file, budget));
  return std::make_unique<ModelReader>(std::move(file), std::move(notes), tensorflow);
}

}  // namespace infer::tflite
