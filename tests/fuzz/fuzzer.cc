// One libFuzzer target for each parser, chosen by the environment variable INFER_FUZZ_PARSER. A
// model that loads is prepared and run too. tests/fuzz/run sets it all up.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/elements.h"
#include "cli/npy.h"
#include "import/keras/hdf5_file.h"
#include "infer/infer.h"
#include "kernels/codecs/images.h"
#include "kernels/codecs/wav.h"
#include "kernels/reference/text/features.h"
#include "tests/fuzz/mutators.h"

namespace infer::fuzz {
namespace {

// A model of several files is one input, with this between them. seeds.py has it too.
constexpr char kSeparator[] = "\n-next file-\n";

struct Part {
  const char* file;
  bool (*mutate)(std::string& bytes, Dice& dice);
};

struct Parser {
  std::string_view name;
  std::vector<Part> parts;
};

const Parser& ChosenParser() {
  static const Parser parsers[] = {
      {"npy", {{nullptr, MutateBytes}}},
      {"contents", {{nullptr, MutateBytes}}},
      {"onnx", {{nullptr, MutateProtobuf}}},
      {"graph_def", {{nullptr, MutateProtobuf}}},
      {"saved_model",
       {{"saved_model.pb", MutateProtobuf},
        {"variables/variables.index", MutateBytes},
        {"variables/variables.data-00000-of-00001", MutateBytes},
        {"assets/words.txt", MutateBytes}}},
      {"keras", {{"config.json", MutateJson}, {"model.weights.h5", MutateInPlace}}},
      {"hdf5", {{nullptr, MutateInPlace}}},
      {"tflite", {{nullptr, MutateInPlace}}},
      {"tfjs", {{"model.json", MutateJson}, {"weights.bin", MutateBytes}}},
  };
  const char* name = std::getenv("INFER_FUZZ_PARSER");
  const auto* parser = std::ranges::find(parsers, name != nullptr ? name : "", &Parser::name);
  if (parser != std::end(parsers)) return *parser;
  std::fputs("INFER_FUZZ_PARSER names no parser; use tests/fuzz/run\n", stderr);
  std::exit(2);
}

std::vector<std::string> SplitParts(const uint8_t* data, size_t size) {
  const size_t count = ChosenParser().parts.size();
  std::vector<std::string> parts =
      absl::StrSplit(std::string(data, data + size),
                     absl::MaxSplits(absl::ByString(kSeparator), static_cast<int>(count - 1)));
  parts.resize(count);
  return parts;
}

// Any error will do for a damaged file, but for one that says that libinfer itself is at fault.
bool Succeeded(const absl::Status& status) {
  if (!absl::IsInternal(status)) return status.ok();
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::abort();
}

// A load reads only what a model needs, and most of the seeds are no models.
void ReadAllOfHdf5(const std::string& bytes, const Limits& limits) {
  Budget budget(limits);
  const auto file = keras::Hdf5File::Open(File::Borrow(std::as_bytes(std::span(bytes))), budget);
  std::vector<std::string> paths = {""};
  for (size_t i = 0; Succeeded(file.status()) && i < std::min<size_t>(paths.size(), 200); ++i) {
    const std::string path = paths[i];
    for (const char* name : {"a0", "a1", "a11"}) Succeeded((*file)->Strings(path, name).status());
    Succeeded((*file)->Dataset(path).status());
    for (const std::string& name : (*file)->Children(path).value_or(std::vector<std::string>())) {
      paths.push_back(path + "/" + name);
    }
  }
}

absl::StatusOr<Model> LoadParts(const std::vector<std::string>& parts) {
  namespace fs = std::filesystem;
  const LoadOptions options = {.limits = {.max_memory_bytes = 4 << 20, .max_nodes = 5000}};
  const Parser& parser = ChosenParser();
  if (parser.name == "hdf5") ReadAllOfHdf5(parts[0], options.limits);
  if (parser.parts[0].file == nullptr) return Model::FromBytes(parts[0], options);
  const fs::path folder = "model";
  fs::create_directories(folder / "variables");
  fs::create_directories(folder / "assets");
  if (parser.name == "keras")
    std::ofstream(folder / "metadata.json") << R"({"keras_version": "3.8.0"})";
  for (size_t i = 0; i < parts.size(); ++i) {
    std::ofstream(folder / parser.parts[i].file, std::ios::binary) << parts[i];
  }
  return Model::Load(folder / parser.parts[0].file, options);
}

// What a graph decodes from a string: a picture, a sound or an example.
void ReadContents(std::string_view bytes, Dice& dice) {
  const op::ImageOptions options = {.channels = static_cast<int64_t>(dice() % 5),
                                    .wide = dice() % 4 == 0,
                                    .max_pixels = 1 << 16,
                                    .shrink = int64_t{1} << dice() % 4,
                                    .accept_cut = dice() % 2 == 0};
  if (const absl::StatusOr<Shape> shape = codecs::ShapeOfImage(bytes, options);
      Succeeded(shape.status())) {
    std::vector<uint8_t> pixels(Count(*shape) * (options.wide ? 2 : 1));
    Succeeded(codecs::DecodeImage(bytes, options, *shape, pixels.data()));
  }
  if (const auto wav = codecs::ParseWav(bytes); Succeeded(wav.status()))
    Succeeded(Tensor::Scalar(wav->samples).status());
  const auto read_feature = [](std::string_view /*key*/, std::string_view feature) {
    std::array<std::string_view, 4> room;
    for (const ElementType type : {ElementType::kI64, ElementType::kF32, ElementType::kString}) {
      reference::PartSink sink(room.data(), room.size());
      Succeeded(reference::ReadFeatureValues(feature, type, sink));
    }
    reference::PartSink steps(room.data(), room.size());
    Succeeded(reference::ReadFeatureSteps(feature, steps));
  };
  for (const bool lists : {false, true})
    Succeeded(reference::ForEachFeature(bytes, lists, read_feature));
}

absl::Status FeedStrings(Session& session, size_t input, const Shape& shape, Dice& dice) {
  constexpr std::string_view kSamples[] = {
      "", "a", " 12", "a b,c  d", "\xff\xc3\xa9", "\n\n\n\b\n\1a\x12\3\x1a\1\5"};
  std::vector<std::string_view> strings(
      std::min<int64_t>(CheckedCount(shape).value_or(0), 1 << 12));
  for (std::string_view& text : strings) text = kSamples[dice() % std::size(kSamples)];
  return session.Feed(input, strings, shape);
}

// Small values of both signs make valid indices, sizes and axes, and some that are not.
void RunModel(const Model& model, Dice& dice) {
  const Backend backend = dice() % 4 == 0 ? Backend::kReference : Backend::kNative;
  absl::StatusOr<Session> session = Session::Create(model, {.threads = 1, .backend = backend});
  if (!Succeeded(session.status())) return;
  const int open_size = std::array{1, 2, 7, 0}[dice() % 4];
  for (size_t index = 0; index < model.inputs().size(); ++index) {
    const PortInfo& input = model.inputs()[index];
    Shape shape = input.shape.value_or(Shape::Filled(dice() % 5, kUnknownDim));
    std::ranges::replace(shape, kUnknownDim, open_size);
    if (IsString(input.type)) {
      if (!Succeeded(FeedStrings(*session, index, shape, dice))) return;
      continue;
    }
    const auto bytes = session->InputRaw(index, input.type, &shape);
    if (!Succeeded(bytes.status())) return;
    for (size_t i = 0; i < std::min<size_t>(bytes->size() / SizeOf(input.type), 256); ++i) {
      StoreReal(input.type, bytes->data(), i, std::array{0, 1, 1, 2, -1, 3}[dice() % 6]);
    }
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(300);
  if (!Succeeded(session->Run({.deadline = deadline}))) return;
  for (size_t index = 0; index < model.outputs().size(); ++index) {
    Succeeded(Tensor::Copy(session->OutputView(index).value()).status());
  }
}

}  // namespace
}  // namespace infer::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = infer::fuzz;
  const std::vector<std::string> parts = fuzz::SplitParts(data, size);
  fuzz::Dice dice(std::hash<std::string>()(parts[0]));
  if (fuzz::ChosenParser().name == "contents") {
    fuzz::ReadContents(parts[0], dice);
  } else if (fuzz::ChosenParser().name == "npy") {
    fuzz::Succeeded(infer::cli::ParseNpy(parts[0]).status());
  } else if (const auto model = fuzz::LoadParts(parts); fuzz::Succeeded(model.status())) {
    fuzz::RunModel(*model, dice);
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  namespace fuzz = infer::fuzz;
  fuzz::Dice dice(seed);
  std::vector<std::string> parts = fuzz::SplitParts(data, size);
  const size_t index = dice() % 2 == 0 ? 0 : dice() % parts.size();
  if (dice() % 8 == 0 || !fuzz::ChosenParser().parts[index].mutate(parts[index], dice)) {
    fuzz::MutateBytes(parts[index], dice);
  }
  return absl::StrJoin(parts, fuzz::kSeparator).copy(reinterpret_cast<char*>(data), most);
}
