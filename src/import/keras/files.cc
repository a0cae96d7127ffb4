#include "import/keras/files.h"

#include <functional>
#include <memory>
#include <utility>

#include "base/errors.h"
#include "import/keras/hdf5_file.h"
#include "import/keras/model_reader.h"
#include "import/keras/weight_keys.h"
#include "import/kit/zip_archive.h"

namespace infer::keras {
namespace {

constexpr char kWeightsName[] = "model.weights.h5";

using MemberOpener = std::function<absl::StatusOr<File>(const char* name)>;

TextReader TextsFrom(MemberOpener open, const Budget& budget) {
  return [open = std::move(open), &budget](const std::string& name) -> absl::StatusOr<std::string> {
    INFER_ASSIGN_OR_RETURN(const File file, open(name.c_str()));
    return ReadWhole(file, budget);
  };
}

MemberOpener InsideFolder(const std::string& folder) {
  return [folder](const char* name) { return File::OpenInside(folder, name); };
}

absl::StatusOr<StoredModel> ModelFrom(const ModelFile& source, std::string_view config,
                                      std::shared_ptr<const Hdf5File> weights, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(Json json, Json::Parse(config, budget));
  StoredModel model = {.json = std::make_unique<const Json>(std::move(json))};
  INFER_ASSIGN_OR_RETURN(model.root, ParseModel(*model.json, budget));
  model.read_weight = [weights = std::move(weights)](const std::string& key) {
    return weights->Dataset(key);
  };
  model.texts.beside = TextsFrom(InsideFolder(source.folder), budget);
  return model;
}

// `open` gives a member of the archive, or a file of the folder that it was unpacked to.
OpenedReader OpenMembers(const ModelFile& source, const MemberOpener& open, Budget& budget) {
  const TextReader read = TextsFrom(open, budget);
  INFER_ASSIGN_OR_RETURN(const std::string config, read("config.json"));
  INFER_ASSIGN_OR_RETURN(const std::string metadata_text, read("metadata.json"));
  INFER_ASSIGN_OR_RETURN(const Json metadata, Json::Parse(metadata_text, budget));
  INFER_ASSIGN_OR_RETURN(const File stored, open(kWeightsName));
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Hdf5File> weights,
                         Hdf5File::Open(stored, budget));
  INFER_ASSIGN_OR_RETURN(StoredModel model, ModelFrom(source, config, weights, budget));
  model.texts.asset = read;
  model.format = "Keras";
  model.version = metadata["keras_version"].text();
  INFER_RETURN_IF_ERROR(
      LocateArchiveWeights(model.root, *weights, !model.version.starts_with("2."), budget));
  return MakeModelReader(std::move(model));
}

}  // namespace

OpenedReader OpenArchive(const ModelFile& source, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(const ZipArchive archive, ZipArchive::Open(source.file));
  if (!archive.Has(kWeightsName) && archive.Has("model.weights.npz")) {
    return Unsupported(
        "the weights are in NumPy's format; save the model again with h5py installed");
  }
  const auto open = [archive, &budget](const char* name) { return archive.Member(name, budget); };
  return OpenMembers(source, open, budget);
}

OpenedReader OpenConfig(const ModelFile& source, Budget& budget) {
  const auto open = [source](const char* name) -> absl::StatusOr<File> {
    if (name == std::string_view("config.json")) return source.file;
    absl::StatusOr<File> file = File::OpenInside(source.folder, name);
    if (!absl::IsNotFound(file.status()) || std::string_view(name).starts_with("assets/"))
      return file;
    return NotFound("the file is only a Keras configuration, with no ", name, " beside it; save ",
                    "the whole model with model.save(\"model.keras\")");
  };
  return OpenMembers(source, open, budget);
}

OpenedReader OpenHdf5(const ModelFile& source, Budget& budget) {
  INFER_ASSIGN_OR_RETURN(const std::shared_ptr<const Hdf5File> weights,
                         Hdf5File::Open(source.file, budget));
  const Hdf5File& file = *weights;
  const absl::StatusOr<std::vector<std::string>> config = file.Strings("/", "model_config");
  if (absl::IsNotFound(config.status()) || (config.ok() && config->empty())) {
    return Invalid("the HDF5 file has no model_config: it holds only weights, as save_weights() ",
                   "writes, or no Keras model at all. Save the whole model with model.save()");
  }
  INFER_RETURN_IF_ERROR(config.status());
  INFER_ASSIGN_OR_RETURN(StoredModel model, ModelFrom(source, config->front(), weights, budget));
  model.format = "Keras HDF5";
  const absl::StatusOr<std::vector<std::string>> version = file.Strings("/", "keras_version");
  if (version.ok() && !version->empty()) model.version = version->front();
  if (model.version.starts_with("1.")) {
    return Unsupported("the file is from Keras ", model.version, "; save it again with Keras 2");
  }
  INFER_RETURN_IF_ERROR(LocateLegacyWeights(model.root, file, model.version, budget));
  return MakeModelReader(std::move(model));
}

}  // namespace infer::keras
