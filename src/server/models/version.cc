#include "server/models/version.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"
#include "infer/system_info.h"
#include "server/formats/tf_tensor.h"
#include "server/log.h"
#include "server/models/meta_graph.h"

namespace infer::server {
namespace {

namespace fs = std::filesystem;

// Loading knows a model in a folder by its name's ending. A lone file may have any.
std::string ModelPathIn(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with('.') && name != "assets.extra" && name != "batching_params.pbtxt")
      files.push_back(entry.path());
  }
  return files.size() == 1 ? files[0] : folder;
}

tensorflow::SignatureDef DefinitionOf(const Model& model) {
  tensorflow::SignatureDef definition;
  definition.set_method_name("tensorflow/serving/predict");
  for (const PortInfo& port : model.inputs())
    (*definition.mutable_inputs())[port.name] = TensorInfoOf(port);
  for (const PortInfo& port : model.outputs())
    (*definition.mutable_outputs())[port.name] = TensorInfoOf(port);
  return definition;
}

class SignatureLoader {
 public:
  SignatureLoader(Version& version, const Settings& settings)
      : version_(version), settings_(settings), path_(ModelPathIn(version.path)) {
    options_.limits.max_memory_bytes = settings.max_model_bytes;
  }

  absl::Status Load(const Version* serving) {
    // Triton has it in a folder of its own.
    const fs::path folder = fs::is_directory(path_) ? path_ : version_.path;
    const fs::path saved_model = folder / "saved_model.pb";
    is_saved_model_ = fs::exists(saved_model);
    if (!is_saved_model_ && fs::exists(folder / "saved_model.pbtxt"))
      return Unsupported(folder.string(),
                         " has its SavedModel as text; save it with as_text=False");
    INFER_RETURN_IF_ERROR(is_saved_model_ ? ReadSavedModel(saved_model) : ReadOtherFormat());
    bool any_runs = false;
    bool is_whole = true;
    for (const auto& [name, model] : models_) {
      if (model.ok()) {
        any_runs = true;
        version_.files.insert(version_.files.end(), model->files().begin(), model->files().end());
      } else if (serving != nullptr && serving->Find(name).ok()) {
        return model.status();
      } else {
        is_whole &= absl::IsUnimplemented(model.status());
      }
    }
    if (!any_runs) return models_.begin()->second.status();
    if (!is_whole) version_.files.clear();

    bool any_batches = false;
    for (const auto& [name, model] : models_) {
      if (!model.ok()) {
        Note(name, "cannot run", model.status());
        version_.signatures[name] = model.status();
        continue;
      }
      INFER_ASSIGN_OR_RETURN(Signature * signature, Add(name, *model));
      if (!version_.batching) continue;
      const absl::Status batches = signature->EnableBatching(version_.batching->batch_rows);
      if (!batches.ok()) Note(name, "runs without batches", batches);
      any_batches |= batches.ok();
    }
    if (!any_batches) version_.batching.reset();
    return absl::OkStatus();
  }

 private:
  absl::Status ReadOtherFormat() {
    INFER_ASSIGN_OR_RETURN(const Model model, Model::Load(path_, options_));
    const std::string name(kDefaultSignature);
    for (const auto ports : {model.inputs(), model.outputs()}) {
      for (const PortInfo& port : ports) {
        if (!IsUtf8(port.name)) return Invalid("the name '", port.name, "' is not UTF-8");
      }
    }
    (*version_.definitions.mutable_signature_def())[name] = DefinitionOf(model);
    for (const PortInfo& variable : model.variables()) version_.holders[variable.name];
    models_.emplace(name, model);
    return absl::OkStatus();
  }

  absl::Status ReadSavedModel(const fs::path& file) {
    path_ = file;
    options_.tags = absl::StrSplit(settings_.saved_model_tags, ',', absl::SkipEmpty());
    INFER_ASSIGN_OR_RETURN(version_.definitions, ReadSignatureDefs(file, options_.tags));
    for (const auto& [name, definition] : version_.definitions.signature_def()) {
      if (name.starts_with("__saved_model_")) continue;
      const absl::StatusOr<Model>& model = models_.emplace(name, LoadSignature(name)).first->second;
      // Old exports have signatures that nobody could run, such as a loss without its labels.
      const bool is_excused =
          absl::IsUnimplemented(model.status()) ||
          (absl::IsInvalidArgument(model.status()) && name != kDefaultSignature);
      if (!model.ok() && !is_excused) return model.status();
      for (const PortInfo& variable : model.ok() ? model->variables() : std::span<const PortInfo>())
        version_.holders[variable.name];
    }
    if (models_.empty()) return Invalid(path_, " has no signature; export it with one");
    if (!version_.is_stateful() || models_.size() == 1) return absl::OkStatus();
    // What one signature writes is no constant to the others.
    for (const auto& [name, holder] : version_.holders) options_.variables.push_back(name);
    for (auto& [name, model] : models_) model = LoadSignature(name);
    return absl::OkStatus();
  }

  absl::StatusOr<Model> LoadSignature(const std::string& name) const {
    LoadOptions options = options_;
    options.signature = name;
    for (const auto& [other, model] : models_) {
      if (model.ok()) options.share_weights_with.push_back(&*model);
    }
    absl::StatusOr<Model> model = Model::Load(path_, options);
    return model.ok() ? model : Annotate(model.status(), Cat("signature '", name, "'"));
  }

  absl::StatusOr<Signature*> Add(const std::string& name, const Model& model) {
    const int64_t threads = settings_.tensorflow_intra_op_parallelism;
    const SessionOptions options = {
        .threads = threads > 0 && threads < GetSystemInfo().threads ? static_cast<int>(threads) : 0,
        .precision = settings_.mixed_precision.empty() ? Precision::kF32 : Precision::kBf16};
    auto signature = std::make_unique<Signature>(name, model, options, version_.holders);
    INFER_RETURN_IF_ERROR(signature->Prepare(version_.definitions.signature_def().at(name),
                                             settings_.max_tensor_bytes));
    if (settings_.enable_model_warmup) signature->Rehearse();
    const auto has_shape = [](const PortInfo& port) { return port.shape.has_value(); };
    if (is_saved_model_ && model.variables().empty() &&
        std::ranges::any_of(model.inputs(), has_shape))
      signature->AllowAnyShape(LooseLoader(name, model));
    return (version_.signatures[name] = std::move(signature))->get();
  }

  std::function<absl::StatusOr<Model>()> LooseLoader(const std::string& name,
                                                     const Model& model) const {
    return [&version = version_, path = path_, options = options_, name,
            model]() mutable -> absl::StatusOr<Model> {
      options.signature = name;
      options.any_input_shape = true;
      options.share_weights_with = {&model};
      absl::StatusOr<Model> loose = Model::Load(path, options);
      if (!version.snapshot.Matches(Snapshot(version.path), version.files))
        return NotReady("its files have changed");
      return loose;
    };
  }

  void Note(const std::string& name, const char* what, const absl::Status& reason) const {
    Log("model '", version_.model, "' version ", version_.number, ": signature '", name, "' ", what,
        ": ", MessageOf(reason));
  }

  Version& version_;
  const Settings& settings_;
  std::string path_;
  bool is_saved_model_ = false;
  LoadOptions options_;
  std::map<std::string, absl::StatusOr<Model>> models_;
};

}  // namespace

absl::StatusOr<Signature*> Version::Find(std::string_view name, absl::StatusCode if_absent) const {
  const auto found = name.empty() && signatures.size() == 1
                         ? signatures.begin()
                         : signatures.find(name.empty() ? kDefaultSignature : name);
  if (found == signatures.end()) {
    const auto key = [](std::string* out, const auto& entry) { *out += entry.first; };
    return MakeError(if_absent, {"model '", model, "' has no signature '",
                                 name.empty() ? kDefaultSignature : name, "', only '",
                                 absl::StrJoin(signatures, "', '", key), "'"});
  }
  if (!found->second.ok()) return found->second.status();
  return found->second->get();
}

absl::Status LoadSignatures(Version& version, const Version* serving, const Settings& settings) {
  const fs::path own_batching = fs::path(version.path) / "batching_params.pbtxt";
  if (version.batching && settings.enable_per_model_batching_parameters &&
      fs::exists(own_batching)) {
    INFER_ASSIGN_OR_RETURN(version.batching, ReadBatching(own_batching));
  }
  return SignatureLoader(version, settings).Load(serving);
}

}  // namespace infer::server
