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
      {"onnx", {{nullptr, MutateProtobuf}}},
      {"graph_def", {{nullptr, MutateProtobuf}}},
      {"saved_model",
       {{"saved_model.pb", MutateProtobuf},
        {"variables/variables.index", MutateBytes},
        {"variables/variables.data-00000-of-00001", MutateBytes}}},
      {"keras", {{"config.json", MutateJson}, {"model.weights.h5", MutateInPlace}}},
      {"hdf5", {{nullptr, MutateInPlace}}},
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
  if (parser.name == "keras")
    std::ofstream(folder / "metadata.json") << R"({"keras_version": "3.8.0"})";
  for (size_t i = 0; i < parts.size(); ++i) {
    std::ofstream(folder / parser.parts[i].file, std::ios::binary) << parts[i];
  }
  return Model::Load(folder / parser.parts[0].file, options);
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
  if (fuzz::ChosenParser().name == "npy") {
    fuzz::Succeeded(infer::cli::ParseNpy(parts[0]).status());
  } else if (const auto model = fuzz::LoadParts(parts); fuzz::Succeeded(model.status())) {
    fuzz::Dice dice(std::hash<std::string>()(parts[0]));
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
