#include "import/tensorflow_formats.h"

#include <algorithm>
#include <initializer_list>

#include "base/errors.h"
#include "import/keras/hdf5/signature.h"
#include "import/kit/reader.h"

#if INFER_WITH_TENSORFLOW
#include "import/keras/files.h"
#include "import/tensorflow/graph_files.h"
#include "import/tfjs/model_json.h"
#define INFER_OPENER(function) function
#else
#define INFER_OPENER(function) nullptr
#endif

#if INFER_WITH_TFLITE
#include "import/tensorflow/single_op.h"
#include "import/tflite/model_reader.h"
#endif

namespace infer::tf {
namespace {

// Steps into a protobuf field with this tag byte and a length, which it gives. -1 if there is none.
int64_t EnterField(std::string_view& bytes, char tag) {
  if (!bytes.starts_with(tag)) return -1;
  int64_t length = 0;
  for (size_t i = 1; i < std::min<size_t>(bytes.size(), 6); ++i) {
    length |= int64_t{bytes[i] & 0x7f} << (7 * (i - 1));
    if ((bytes[i] & 0x80) != 0) continue;
    bytes.remove_prefix(i + 1);
    return length;
  }
  return -1;
}

bool MentionsAny(std::string_view head, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return head.find(word) != head.npos; });
}

bool IsJsonObject(std::string_view head) {
  const size_t start = head.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return start != std::string_view::npos && head[start] == '{';
}

struct Opener {
  std::string_view name;
  bool (*matches)(const ModelFile& source);
  OpenedReader (*open)(const ModelFile& source, Budget& budget);
};

OpenedReader OpenTflite([[maybe_unused]] const ModelFile& source, [[maybe_unused]] Budget& budget) {
#if INFER_WITH_TFLITE
  return tflite::Open(source, SingleOps(), budget);
#else
  return Unsupported(
      "the file is a TFLite model; rebuild libinfer with INFER_WITH_TENSORFLOW=ON, "
      "libflatbuffers-dev and flatbuffers-compiler");
#endif
}

constexpr Opener kOpeners[] = {
    {"a TFLite model", IsTflite, OpenTflite},
    {"a TensorFlow SavedModel", IsSavedModel, INFER_OPENER(OpenSavedModel)},
    {"a Keras model", IsKerasArchive, INFER_OPENER(keras::OpenArchive)},
    {"an HDF5 file, as Keras saves", IsHdf5, INFER_OPENER(keras::OpenHdf5)},
    {"a TensorFlow.js model", IsTfjs, INFER_OPENER(tfjs::OpenModelJson)},
    {"a Keras model", IsKerasConfig, INFER_OPENER(keras::OpenConfig)},
    {"a TensorFlow GraphDef", IsGraphDef, INFER_OPENER(OpenFrozenGraph)},
};
#undef INFER_OPENER

OpenedReader OpenReader(const ModelFile& source, Budget& budget) {
  for (const Opener& opener : kOpeners) {
    if (!opener.matches(source)) continue;
    if (opener.open != nullptr) return opener.open(source, budget);
    return Unsupported("the file is ", opener.name, ", and this libinfer was built with ",
                       "INFER_WITH_TENSORFLOW=OFF; rebuild it, or convert the model to ONNX");
  }
  return Internal("the file is in none of TensorFlow's formats");
}

}  // namespace

bool IsSavedModel(const ModelFile& source) {
  std::string_view head = source.head;
  if (!head.starts_with("\x08\x01")) return false;
  head.remove_prefix(2);
  // The first version of ONNX starts the same way, but goes on with its producer's name.
  return EnterField(head, 0x12) >= 0 && (head.empty() || (head[0] < 0x40 && (head[0] & 7) == 2));
}

bool IsGraphDef(const ModelFile& source) {
  std::string_view head = source.head;
  // Some writers put the versions or the functions before the nodes.
  if (const int64_t size = EnterField(head, 0x22); size >= 0) return head.starts_with('\x08');
  if (EnterField(head, 0x12) >= 0) return EnterField(head, 0x0a) > 0;
  if (EnterField(head, 0x0a) < 0) return false;
  const int64_t name = EnterField(head, 0x0a);
  return name > 0 && name < std::ssize(head) && head[name] == 0x12;
}

bool IsKerasArchive(const ModelFile& source) {
  if (!source.head.starts_with("PK\3\4")) return false;
  // The members may come in any order, and are listed at the end. A file that is cut short has
  // lost that list.
  const uint64_t size = std::min<uint64_t>(source.file.size(), 1 << 20);
  const std::string tail = source.file.ReadString(source.file.size() - size, size).value_or("");
  if (MentionsAny(tail, {"model.weights."}) && MentionsAny(tail, {"config.json"})) return true;
  constexpr size_t kFirstName = 30;
  const std::string first = source.head.substr(std::min(kFirstName, source.head.size()));
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"metadata.json", "config.json", "model.weights."},
      [&](std::string_view name) { return first.starts_with(name); });
}

bool IsKerasConfig(const ModelFile& source) {
  return IsJsonObject(source.head) && MentionsAny(source.head, {"\"class_name\""});
}

bool IsHdf5(const ModelFile& source) {
  return keras::hdf5::FindSuperblock(source.file).has_value();
}

bool IsTflite(const ModelFile& source) {
  return source.head.size() >= 8 && source.head.compare(4, 4, "TFL3") == 0;
}

bool IsTfjs(const ModelFile& source) {
  return IsJsonObject(source.head) &&
         MentionsAny(source.head, {"\"modelTopology\"", "\"weightsManifest\"", "\"graph-model\"",
                                   "\"layers-model\""});
}

absl::StatusOr<ImportedModel> Import(const ModelFile& source, const LoadOptions& options,
                                     BuildContext& context) {
  INFER_ASSIGN_OR_RETURN(const std::unique_ptr<Reader> reader, OpenReader(source, context.budget));
  return reader->Import(options, context);
}

absl::StatusOr<ModelSummary> Summarize(const ModelFile& source, const LoadOptions& options) {
  Budget budget(options.limits);
  INFER_ASSIGN_OR_RETURN(const std::unique_ptr<Reader> reader, OpenReader(source, budget));
  return reader->Summarize(options);
}

}  // namespace infer::tf
