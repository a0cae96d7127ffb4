#include "cli/arguments.h"

#include <getopt.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/errors.h"

namespace infer::cli {
namespace {

constexpr std::string_view kHelp = R"(Runs, times and inspects neural networks on the CPU.

usage: infer run     MODEL [--input [NAME=]FILE.npy]... [--output [NAME=]FILE.npy]... [--repeat N]
       infer bench   MODEL [--input ...] [--shape NAME=1x3x224x224]... [--seconds S] [--json]
       infer profile MODEL [the same] [--trace FILE.json]
       infer generate MODEL --tokens 1,2,3 --count N [--stop ID] [--input ...] [--json]
       infer info   [MODEL] [--shape ...] [--json]
       infer compare MODEL [--help for its options]
       infer --help | --version

  run      Computes the outputs, and prints a summary of those not written to a file.
  bench    Times loading, preparing and running. It makes up any input not given.
  profile  Shows each step's kernel, back end, time and GFLOP/s.
  generate Continues a sequence of token ids with a decoder's likeliest ones.
  info     Describes this machine and build, or a model.
  compare  Checks and times a model beside other engines. The Python package has it.

MODEL is an ONNX, TensorFlow, Keras, TensorFlow.js or TFLite file or folder.

  --input [NAME=]FILE.npy   Without NAME=, files go by position. NAME may be an inner tensor.
                            For an input of strings, any other kind of file is one string.
  --output [NAME=]FILE.npy  Likewise. NAME= alone picks a tensor and writes no file.
  --shape [NAME=]1x3x8x8    The shape of a made-up input. Otherwise an unknown dimension is 1.
  --max-shape [NAME=]1x512  Prepares every size up to this, which is then the made-up one.
  --constant NAME=VALUE     Fixes an input or inner tensor to true, false or a FILE.npy.
  --signature NAME          A SavedModel's or TFLite file's signature, instead of serving_default.
  --repeat N                Runs N times on the same inputs, carrying variables along.
  --tokens 1,2,3            The prompt's ids.
  --count N                 How many tokens to generate.
  --stop ID                 Ends after that token, or any of a list.
  --seconds S               How long to measure (2).
  --trace FILE.json         Writes a trace that Perfetto opens.
  --json                    Prints JSON.
  --threads N               0, the default, is the CPU budget.
  --backend NAME            auto, native, onednn, xnnpack or reference.
  --precision NAME          f32, bf16 or i8.
  --exact                   Uses no algorithm that reorders arithmetic, such as Winograd.
  --tune                    Times the back ends for each node, and keeps the fastest.
  --tuning-cache FILE       Implies --tune, and keeps its choices in FILE.

INFER_THREADS overrides the CPU budget, and INFER_MAX_ISA=avx2 (and so on) caps the instruction set.
The exit status is 0, 1 for a failure, or 2 for a wrong call.

examples:
  infer info model.onnx
  infer run model.onnx --input image.npy --output scores.npy
  infer run frozen.pb --input input=x.npy --constant phase_train=false --output embeddings=y.npy
  infer run saved_model/ --input images=cat.jpg
  infer bench bert.onnx --shape input_ids=1x128 --threads 1
  infer profile resnet50.onnx --trace trace.json
  infer generate smollm2/model.onnx --tokens 504,3575,282,4649,314 --count 20
)";

// By Command.
constexpr std::string_view kCommandNames[] = {"run",  "bench", "profile", "generate",
                                              "info", "help",  "version"};

// Sets of commands, one bit for each.
constexpr unsigned kForRun = 0b0001;
constexpr unsigned kForProfile = 0b0100;
constexpr unsigned kForTiming = 0b0110;
constexpr unsigned kForGenerate = 0b1000;
constexpr unsigned kForRunning = 0b1111;
constexpr unsigned kForReports = 0b10110;
constexpr unsigned kForSessions = ~kForGenerate;
constexpr unsigned kForAll = ~0U;

// A path with '=' in it is told from NAME=FILE by being there, or by its folder being there.
NamedFile SplitName(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos) return {"", text};
  const size_t slash = text.find('/', equals + 2);
  if (access(text.substr(0, slash).c_str(), F_OK) == 0) return {"", text};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

absl::Status AddShape(std::vector<NamedShape>& shapes, const std::string& text) {
  const size_t equals = text.rfind('=');
  NamedShape& added = shapes.emplace_back();
  if (equals != std::string::npos) added.name = text.substr(0, equals);
  const std::string dims = text.substr(equals + 1);
  if (dims.empty()) return absl::OkStatus();
  for (const absl::string_view word : absl::StrSplit(dims, absl::ByAnyChar("x,"))) {
    int64_t dim = 0;
    if (!absl::SimpleAtoi(word, &dim) || dim < 0) return Invalid("sizes such as 1x3x224x224");
    added.shape.push_back(dim);
  }
  return absl::OkStatus();
}

constexpr int64_t kMostCount = 10'000'000;

absl::Status AddIds(std::vector<int64_t>& ids, const std::string& text) {
  for (const absl::string_view word : absl::StrSplit(text, ',')) {
    if (!absl::SimpleAtoi(word, &ids.emplace_back())) return Invalid("ids such as 1,2,3");
  }
  return absl::OkStatus();
}

template <typename Enum>
absl::Status ParseEnum(const std::string& text, Enum last, Enum& result) {
  std::string names;
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    result = static_cast<Enum>(value);
    if (NameOf(result) == text) return absl::OkStatus();
    names += Cat(value == 0 ? "" : (result == last ? " or " : ", "), NameOf(result));
  }
  return Invalid(names);
}

absl::Status Expect(bool holds, const char* what) {
  return holds ? absl::OkStatus() : Invalid(what);
}

template <typename T>
absl::Status Set(T& target, T value) {
  target = std::move(value);
  return absl::OkStatus();
}

struct Flag {
  const char* name;
  int has_value;
  unsigned commands;
  // An error's message says what was expected.
  absl::Status (*apply)(Arguments& a, const std::string& value);
};

using Text = const std::string&;

constexpr Flag kFlags[] = {
    {"input", required_argument, kForRunning,
     [](Arguments& a, Text v) {
       return Expect(!a.inputs.emplace_back(SplitName(v)).path.empty(), "[NAME=]FILE.npy");
     }},
    {"output", required_argument, kForSessions,
     [](Arguments& a, Text v) {
       a.outputs.push_back(SplitName(v));
       return Expect(!v.empty() && v != "=", "[NAME=]FILE.npy or NAME=");
     }},
    {"constant", required_argument, kForAll,
     [](Arguments& a, Text v) {
       return Expect(!a.constants.emplace_back(SplitName(v)).name.empty(), "NAME=VALUE");
     }},
    {"shape", required_argument, kForReports,
     [](Arguments& a, Text v) { return AddShape(a.shapes, v); }},
    {"max-shape", required_argument, kForSessions,
     [](Arguments& a, Text v) { return AddShape(a.max_shapes, v); }},
    {"signature", required_argument, kForAll,
     [](Arguments& a, Text v) { return Set(a.signature, v); }},
    {"trace", required_argument, kForProfile, [](Arguments& a, Text v) { return Set(a.trace, v); }},
    {"seconds", required_argument, kForTiming,
     [](Arguments& a, Text v) {
       return Expect(absl::SimpleAtod(v, &a.seconds) && a.seconds >= 0 && std::isfinite(a.seconds),
                     "a number, 0 or more");
     }},
    {"repeat", required_argument, kForRun,
     [](Arguments& a, Text v) {
       return Expect(absl::SimpleAtoi(v, &a.repeat) && a.repeat > 0, "a whole number, 1 or more");
     }},
    {"tokens", required_argument, kForGenerate,
     [](Arguments& a, Text v) { return AddIds(a.tokens, v); }},
    {"stop", required_argument, kForGenerate,
     [](Arguments& a, Text v) { return AddIds(a.stop, v); }},
    {"count", required_argument, kForGenerate,
     [](Arguments& a, Text v) {
       return Expect(absl::SimpleAtoi(v, &a.count) && a.count > 0 && a.count <= kMostCount,
                     "a whole number from 1 to 10,000,000");
     }},
    {"json", no_argument, kForReports | kForGenerate,
     [](Arguments& a, Text) { return Set(a.json, true); }},
    {"threads", required_argument, kForAll,
     [](Arguments& a, Text v) {
       return Expect(absl::SimpleAtoi(v, &a.session.threads) && a.session.threads >= 0,
                     "a whole number, 0 or more");
     }},
    {"backend", required_argument, kForAll,
     [](Arguments& a, Text v) { return ParseEnum(v, Backend::kReference, a.session.backend); }},
    {"precision", required_argument, kForAll,
     [](Arguments& a, Text v) { return ParseEnum(v, Precision::kI8, a.session.precision); }},
    {"exact", no_argument, kForAll,
     [](Arguments& a, Text) { return Set(a.session.reorder_arithmetic, false); }},
    {"tune", no_argument, kForAll, [](Arguments& a, Text) { return Set(a.session.tune, true); }},
    {"tuning-cache", required_argument, kForAll,
     [](Arguments& a, Text v) {
       a.session.tune = true;
       return Set(a.session.tuning_cache, v);
     }},
    {"help", no_argument, kForAll,
     [](Arguments& a, Text) { return Set(a.command, Command::kHelp); }},
    {"version", no_argument, kForAll,
     [](Arguments& a, Text) { return Set(a.command, Command::kVersion); }},
};

absl::Status ReadOperands(std::span<char*> words, const std::vector<const Flag*>& used,
                          Arguments& arguments) {
  constexpr std::string_view kExpected = "; expected run, bench, profile, generate or info";
  if (words.empty()) return Invalid("no command", kExpected);
  const auto index = std::ranges::find(kCommandNames, words[0]) - std::begin(kCommandNames);
  if (index == std::ssize(kCommandNames))
    return Invalid("unknown command '", words[0], "'", kExpected);
  arguments.command = static_cast<Command>(index);
  for (const Flag* flag : used) {
    if ((flag->commands >> index & 1U) == 0) return Invalid(words[0], " takes no --", flag->name);
  }
  if (words.size() > 2) return Invalid("unexpected '", words[2], "' after the model");
  if (words.size() == 2) arguments.model = words[1];
  if (arguments.model.empty() && arguments.command < Command::kInfo)
    return Invalid(words[0], " needs a MODEL");
  if (arguments.command == Command::kGenerate && (arguments.tokens.empty() || arguments.count == 0))
    return Invalid("generate needs --tokens and --count");
  const bool writes = std::ranges::any_of(arguments.outputs,
                                          [](const NamedFile& file) { return !file.path.empty(); });
  if (writes && arguments.command != Command::kRun)
    return Invalid(words[0], " writes no output; --output NAME= picks one");
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Arguments> ParseArguments(int argc, char** argv) {
  if (argc > 1 && argv[1] == std::string_view("compare"))
    return Invalid("compare needs other engines, so only the `infer` of the Python package has it");
  constexpr int kFirstCode = 256;  // Past every short option.
  std::vector<option> options;
  for (const Flag& flag : kFlags) {
    options.push_back(
        {flag.name, flag.has_value, nullptr, kFirstCode + static_cast<int>(options.size())});
  }
  options.push_back({});

  Arguments arguments{.command = Command::kRun};
  std::vector<const Flag*> used;
  for (int code = 0; (code = getopt_long(argc, argv, ":h", options.data(), nullptr)) != -1;) {
    if (code == 'h') return Arguments{.command = Command::kHelp};
    if (code == ':') return Invalid(argv[optind - 1], " needs a value");
    if (code == '?') {
      const bool is_short = optopt > 0 && optopt < kFirstCode;
      return Invalid("unknown option '",
                     is_short ? std::string{'-', static_cast<char>(optopt)} : argv[optind - 1],
                     "'");
    }
    const Flag& flag = *used.emplace_back(&kFlags[code - kFirstCode]);
    const std::string value = optarg != nullptr ? optarg : "";
    const absl::Status status = flag.apply(arguments, value);
    if (!status.ok())
      return Invalid("--", flag.name, " is '", value, "'; expected ",
                     std::string(status.message()));
    if (arguments.command != Command::kRun) return arguments;
  }
  INFER_RETURN_IF_ERROR(ReadOperands({argv + optind, argv + argc}, used, arguments));
  return arguments;
}

std::string_view HelpText() { return kHelp; }

}  // namespace infer::cli
