#include "import/import.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "base/errors.h"
#include "import/kit/elementwise.h"
#include "import/kit/format.h"
#include "import/kit/mistaken_files.h"
#include "import/onnx/importer.h"
#include "import/onnx/single_op.h"
#include "import/tensorflow_formats.h"
#include "platform/file_log.h"

namespace infer {
namespace {

// The first line that matches wins.
constexpr Format kFormats[] = {
    {"onnx", "ONNX", ".onnx",
     [](const ModelFile& source) { return !tf::IsTflite(source) && onnx::Matches(source); },
     onnx::Import, onnx::Summarize},
    {"saved_model", "SavedModel", "saved_model.pb", tf::IsSavedModel, tf::Import, tf::Summarize},
    {"keras", "Keras", ".keras", tf::IsKerasArchive, tf::Import, tf::Summarize},
    {"tfjs", "TensorFlow.js", "model.json", tf::IsTfjs, tf::Import, tf::Summarize},
    {"keras", "Keras", "config.json", tf::IsKerasConfig, tf::Import, tf::Summarize},
    {"keras", "Keras", ".h5", tf::IsHdf5, tf::Import, tf::Summarize},
    {"tflite", "TFLite", ".tflite", tf::IsTflite, tf::Import, tf::Summarize},
    {"graph_def", "frozen GraphDef", ".pb", tf::IsGraphDef, tf::Import, tf::Summarize},
};

constexpr uint64_t kHeadBytes = 4096;

std::string Expected() {
  std::vector<std::string_view> names;
  std::string list;
  for (const Format& format : kFormats) {
    if (std::ranges::count(names, format.name) > 0) continue;
    list += Cat(names.empty() ? "" : ", ", format.name);
    names.push_back(format.name);
  }
  return Cat("Expected a model in one of these formats: ", list);
}

std::string ListOf(const std::vector<std::string>& names) {
  constexpr size_t kShown = 12;
  std::string list = names.empty() ? "nothing" : "";
  for (size_t i = 0; i < std::min(names.size(), kShown); ++i) list += Cat(i ? ", " : "", names[i]);
  return names.size() > kShown ? Cat(list, " and ", names.size() - kShown, " more") : list;
}

absl::StatusOr<const Format*> Identify(ModelFile& source) {
  if (source.file.size() == 0) return Invalid("the file is empty. ", Expected());
  INFER_ASSIGN_OR_RETURN(source.head,
                         source.file.ReadString(0, std::min(source.file.size(), kHeadBytes)));
  for (const Format& format : kFormats) {
    if (format.matches(source)) return &format;
  }
  const std::string_view kind = DescribeMistakenFile(source.head);
  if (!kind.empty()) return Invalid("the file is ", kind, ". ", Expected());
  std::string start;
  for (const unsigned char byte : source.head.substr(0, 8)) {
    start += {' ', "0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  return Invalid("the file is of an unknown format: its ", source.file.size(), " bytes begin with",
                 start, ". ", Expected());
}

absl::StatusOr<const Format*> AcceptedFormat(ModelFile& source, const LoadOptions& options) {
  INFER_ASSIGN_OR_RETURN(const Format* format, Identify(source));
  bool accepted = options.formats.empty();
  for (const std::string& name : options.formats) {
    const auto named = [&](const Format& some) { return FoldedName(some.key) == FoldedName(name); };
    if (std::ranges::none_of(kFormats, named)) {
      return Invalid("LoadOptions::formats has '", name,
                     "'; expected onnx, saved_model, graph_def, keras, tfjs or tflite");
    }
    accepted |= named(*format);
  }
  if (format->key != "saved_model" &&
      (!options.tags.empty() || !options.variables.empty() || options.any_input_shape)) {
    return Invalid("the file's format is ", format->name,
                   ", and LoadOptions::tags, variables and any_input_shape are for a SavedModel");
  }
  source.tags = options.tags;
  if (accepted) return format;
  return Invalid("the file's format is ", format->name, ", and LoadOptions::formats accepts only ",
                 ListOf(options.formats));
}

absl::StatusOr<ModelFile> OpenFile(const std::string& path) {
  INFER_ASSIGN_OR_RETURN(File file, File::Open(path));
  return ModelFile{.file = std::move(file), .path = path, .folder = FolderOf(path)};
}

// TensorFlow Serving keeps a model's versions in numbered folders, and serves the highest.
std::string NewestVersion(const std::string& path, const std::vector<std::string>& names) {
  std::string newest;
  int64_t highest = -1;
  for (const std::string& name : names) {
    const std::string file = Cat(path, "/", name, "/saved_model.pb");
    int64_t version = 0;
    if (!absl::SimpleAtoi(name, &version) || version <= highest || !File::Open(file).ok()) continue;
    highest = version;
    newest = file;
  }
  return newest;
}

// A file with a name that a format looks for may still belong to something else, as a config.json
// beside an ONNX model does, so the search goes on past it.
absl::StatusOr<ModelFile> OpenFolder(const std::string& path) {
  INFER_ASSIGN_OR_RETURN(const std::vector<std::string> names, ListFolder(path));
  absl::Status refusal =
      Invalid("the folder '", path, "' holds no model, only ", ListOf(names), ". ", Expected());
  for (const Format& format : kFormats) {
    const std::string_view wanted = format.file_in_folder;
    std::vector<std::string> found;
    for (const std::string& name : names) {
      if (wanted.starts_with('.') ? name.ends_with(wanted) : name == wanted) found.push_back(name);
    }
    if (found.size() > 1) {
      return Invalid("the folder '", path, "' holds several models; name one of ", ListOf(found));
    }
    if (found.empty()) continue;
    INFER_ASSIGN_OR_RETURN(ModelFile source, OpenFile(Cat(path, "/", found[0])));
    const absl::Status identified = Identify(source).status();
    if (identified.ok()) return source;
    if (!wanted.ends_with(".json")) refusal = Annotate(identified, source.path);
  }
  const std::string newest = NewestVersion(path, names);
  return newest.empty() ? refusal : OpenFile(newest);
}

// Opens `path` and calls use(format, source), naming the file in any error.
template <typename Result, typename Use>
absl::StatusOr<Result> WithPath(const std::string& path, const LoadOptions& options, Use use) {
  INFER_ASSIGN_OR_RETURN(ModelFile source, IsFolder(path) ? OpenFolder(path) : OpenFile(path));
  FileLog::Note(source.path);
  const absl::StatusOr<const Format*> format = AcceptedFormat(source, options);
  absl::StatusOr<Result> result = format.ok() ? use(**format, source) : format.status();
  if (!result.ok()) return Annotate(result.status(), source.path);
  return result;
}

}  // namespace

absl::StatusOr<ImportedModel> ImportPath(const std::string& path, const LoadOptions& options,
                                         BuildContext& context) {
  return WithPath<ImportedModel>(path, options, [&](const Format& format, const ModelFile& source) {
    return format.import(source, options, context);
  });
}

absl::StatusOr<ImportedModel> ImportBytes(std::span<const std::byte> bytes,
                                          const LoadOptions& options, BuildContext& context) {
  ModelFile source{.file = File::Borrow(bytes)};
  INFER_ASSIGN_OR_RETURN(const Format* format, AcceptedFormat(source, options));
  return format->import(source, options, context);
}

absl::StatusOr<ModelSummary> SummarizePath(const std::string& path, const LoadOptions& options) {
  return WithPath<ModelSummary>(path, options, [&](const Format& format, const ModelFile& source) {
    return format.summarize(source, options);
  });
}

Exprs ImportOnnxOp(std::string_view name, const Exprs& inputs, const Attributes& attributes,
                   int outputs, uint64_t number, Builder& builder) {
  return onnx::Translate({name, attributes, outputs, number}, inputs, builder);
}

}  // namespace infer
