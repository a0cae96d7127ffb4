#include "import/tensorflow/resources.h"

#include <algorithm>
#include <utility>

#include "base/errors.h"
#include "import/kit/idioms.h"
#include "import/kit/name_list.h"
#include "import/kit/reader.h"
#include "import/tensorflow/translator.h"
#include "platform/files.h"

namespace infer::tf {
namespace {

constexpr std::string_view kAssets = "assets/";

bool IsTable(const FlatNode& node) { return node.op.find("HashTable") != std::string_view::npos; }

absl::Status InitOpChanges(const FlatNode& initializer) {
  return Unsupported("the model's init op changes it, in '", initializer.name, "'");
}

// What fills a table may be far larger than the ops that give it.
BuildContext FoldingEverything(BuildContext context) {
  context.folding = Folding::kEverything;
  return context;
}

}  // namespace

Resources::Resources(const GraphModel& model, const FlatGraph& graph, const LoadOptions& options,
                     BuildContext& context)
    : model_(model),
      graph_(graph),
      options_(options),
      context_(context),
      saved_(graph, model.loading, model.folder) {}

absl::StatusOr<Tensor> Resources::HandleOf(const FlatNode& node) {
  // The order in which the init op does things is not followed, but for an asset's path that goes
  // through a variable on its way to a table.
  const std::vector<int> initializers =
      is_loading() ? saved_.InitializersOf(node) : std::vector<int>();
  if (is_loading() &&
      (IsTable(node) || (!initializers.empty() && loading_->op.starts_with("Assign"))))
    return InitOpChanges(*loading_);

  const Variables::Identity identity = Variables::IdentityOf(node);
  if (const auto found = resources_.find(identity); found != resources_.end())
    return found->second.handle;
  Resource resource = {.name = std::string(node.def->Text("shared_name")),
                       .is_reference = node.op.starts_with("Variable")};
  if (resource.name.empty()) resource.name = node.name;
  if (IsTable(node)) {
    INFER_ASSIGN_OR_RETURN(resource.table, TableOf(node));
    INFER_ASSIGN_OR_RETURN(resource.handle, Tensor::Scalar(int64_t{0}));
  } else {
    INFER_ASSIGN_OR_RETURN(resource.handle, ValueOf(node));
  }
  Resource& kept = resources_[identity] = std::move(resource);
  by_handle_[kept.handle.data()] = &kept;
  if (!kept.table && std::ranges::count(options_.variables, kept.name) > 0) NoteWrite(kept);
  return kept.handle;
}

Resources::Resource* Resources::Find(Expr handle) {
  const auto found = by_handle_.find(handle.builder().fact(handle.id()).value.data());
  return found != by_handle_.end() ? found->second : nullptr;
}

void Resources::NoteWrite(Resource& variable) {
  if (variable.slot >= 0) return;
  variable.slot = static_cast<int>(written_.size());
  written_.push_back(&variable);
}

std::map<Edge, Expr> Resources::AssetFeeds(Builder& builder) const {
  std::map<Edge, Expr> feeds;
  for (const auto& [tensor, file] : model_.loading.assets) {
    if (const absl::StatusOr<Edge> edge = graph_.Find(tensor); edge.ok())
      feeds[*edge] = StringConstant(builder, Cat(kAssets, file));
  }
  return feeds;
}

absl::StatusOr<std::string> Resources::ReadAsset(Expr path) const {
  const Tensor known = path.fact().value;
  const std::span paths = known.values<std::string_view>();
  if (paths.size() != 1 || !paths[0].starts_with(kAssets) || !model_.has_variables) {
    return Unsupported(
        "it reads ", paths.size() == 1 ? Cat("'", paths[0], "'") : "a file whose name is computed",
        ", and a model may read only the assets of its SavedModel");
  }
  const absl::StatusOr<File> file = File::OpenInside(model_.folder, paths[0]);
  if (absl::IsNotFound(file.status()))
    return NotFound(paths[0], " is missing; copy the whole SavedModel folder again");
  INFER_RETURN_IF_ERROR(file.status());
  return ReadWhole(*file, context_.budget);
}

// All but the first, which is what it changes.
Exprs Resources::OperandsOf(const FlatNode& initializer, Builder& builder) {
  const FlatNode* const outer = std::exchange(loading_, &initializer);
  uint64_t unseeded_ops = 0;
  const Environment environment = {model_.graph, options_, unseeded_ops};
  Scope scope = {builder, *this};
  const std::vector edges(initializer.inputs.begin() + 1, initializer.inputs.end());
  Exprs operands = Translator(environment, graph_, scope, AssetFeeds(builder), edges).Run();
  loading_ = outer;
  return operands;
}

// Restored, and then perhaps assigned by the init op.
absl::StatusOr<Tensor> Resources::ValueOf(const FlatNode& variable) {
  if (!model_.has_variables) {
    return Invalid("the graph is not frozen, so the variable has no value; freeze it, or ",
                   "export a SavedModel");
  }
  const std::vector<int> initializers = saved_.InitializersOf(variable);
  if (initializers.empty()) return saved_.Read(variable, context_.budget);
  if (initializers.size() > 1)
    return Unsupported("the model's init op changes the variable more than once");
  const FlatNode& initializer = graph_[initializers[0]];
  if (!IsOneOf(initializer.op, "Assign AssignVariableOp") || initializer.inputs.size() != 2)
    return InitOpChanges(initializer);
  Builder scratch(context_);
  const Tensor value = OperandsOf(initializer, scratch)[0].fact().value;
  if (!value) return InitOpChanges(initializer);
  // It may be another variable's, and must have an address of its own.
  INFER_RETURN_IF_ERROR(context_.budget.ChargeBytes(value.bytes()));
  return Tensor::Copy(value.view());
}

absl::StatusOr<Table> Resources::TableOf(const FlatNode& table) {
  INFER_ASSIGN_OR_RETURN(const ElementType key_type, ElementTypeFor(table.def->Int("key_dtype")));
  INFER_ASSIGN_OR_RETURN(const ElementType value_type,
                         ElementTypeFor(table.def->Int("value_dtype")));
  BuildContext context = FoldingEverything(context_);
  Builder scratch(context);
  const std::vector<int> initializers = saved_.InitializersOf(table);
  Table result;
  if (initializers.empty()) {
    if (!table.op.starts_with("Mutable")) return Invalid("nothing in the model fills the table");
    INFER_ASSIGN_OR_RETURN(const std::vector<Tensor> parts,
                           saved_.ReadTable(table, context.budget));
    if (parts.empty())
      return Unsupported("the model's restore op does not give the table saved entries");
    result =
        Table::Of({scratch, scratch.Constant(parts[0])}, {scratch, scratch.Constant(parts[1])});
  } else {
    // A static table ignores all but the first.
    const FlatNode& initializer = graph_[initializers[0]];
    const bool from_text = initializer.op.starts_with("InitializeTableFromTextFile");
    const bool from_tensors = IsOneOf(
        initializer.op, "InitializeTable InitializeTableV2 LookupTableImport LookupTableImportV2");
    if ((!from_text && !from_tensors) || initializer.inputs.size() != (from_text ? 2 : 3) ||
        (initializers.size() > 1 && table.op.starts_with("Mutable")))
      return InitOpChanges(initializer);
    const Exprs operands = OperandsOf(initializer, scratch);
    INFER_RETURN_IF_ERROR(scratch.status());
    if (from_text) {
      INFER_ASSIGN_OR_RETURN(const std::string text, ReadAsset(operands[0]));
      scratch.SetSource(std::string(operands[0].fact().value.values<std::string_view>()[0]));
      result = Table::FromText(scratch, text, *initializer.def, key_type, value_type);
    } else {
      result = Table::Of(operands[0], operands[1]);
    }
  }
  INFER_RETURN_IF_ERROR(scratch.status());
  if (result.keys.type() != key_type || result.values.type() != value_type)
    return Invalid("a table from ", key_type, " to ", value_type, " is filled with other types");
  context_.budget = context.budget;
  return result;
}

}  // namespace infer::tf
