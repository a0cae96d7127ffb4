// damage MODELS COPIES [SEED]: damages that many copies of the cases in the folder MODELS, as disks
// and downloads do, and loads and runs each in a child process with little memory and time. Any
// error will do. A crash or a hang leaves its copy in the current folder, under its seed.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include "base/errors.h"
#include "base/whole_file.h"
#include "infer/infer.h"
#include "tests/models/model_case.h"

namespace infer::fuzz {
namespace {

namespace fs = std::filesystem;

struct Original {
  test::ModelCase given;
  fs::path folder;
  std::vector<std::pair<fs::path, std::string>> files;  // From the folder.
};

absl::StatusOr<Original> ReadOriginal(const fs::path& folder) {
  Original original = {.folder = folder};
  INFER_ASSIGN_OR_RETURN(original.given, test::ReadModelCase(folder));
  INFER_ASSIGN_OR_RETURN(const Model model, Model::Load(original.given.model_path));
  for (const std::string& path : model.files()) {
    INFER_ASSIGN_OR_RETURN(std::string bytes, ReadWholeFile(path));
    original.files.emplace_back(fs::path(path).lexically_relative(folder), std::move(bytes));
  }
  return original;
}

void Damage(std::string& bytes, std::mt19937_64& dice) {
  constexpr size_t kSector = 512;
  // Most of a model is weights, and its structure is mostly near the ends.
  const auto place = [&] {
    const size_t offset = dice() % std::min<size_t>(bytes.size(), size_t{256} << dice() % 16);
    return dice() % 2 == 0 ? offset : bytes.size() - 1 - offset;
  };
  const size_t at = place();
  const size_t sector = at / kSector * kSector;
  const size_t length = std::min(kSector, bytes.size() - sector);
  switch (dice() % 8) {
    case 0:
      bytes.resize(at);
      break;
    case 1:
      bytes.replace(sector, length, length, dice() % 4 == 0 ? '\xff' : '\0');
      break;
    case 2:
      bytes.replace(sector, length, bytes.substr(place(), length));
      break;
    case 3:
      bytes.replace(at, dice() % 3, dice() % 3, static_cast<char>(dice()));
      break;
    case 4:
      for (int i = 0; i < 4; ++i) bytes[place()] = static_cast<char>(dice());
      break;
    default:
      bytes[at] = static_cast<char>(bytes[at] ^ (1 << dice() % 8));
  }
}

enum Fate : uint8_t { kRan, kRefused, kOurFault };

[[noreturn]] void LoadAndRun(const fs::path& path, const test::ModelCase& given) {
#ifndef INFER_SANITIZED
  const rlimit memory = {1 << 30, 1 << 30};
  setrlimit(RLIMIT_AS, &memory);
#endif
  const rlimit seconds = {20, 20};
  setrlimit(RLIMIT_CPU, &seconds);
  alarm(300);
  const absl::Status status = [&]() -> absl::Status {
    const LoadOptions options = {.limits = {.max_memory_bytes = 1 << 29}};
    INFER_ASSIGN_OR_RETURN(const Model model, Model::Load(path, options));
    INFER_ASSIGN_OR_RETURN(Session session, Session::Create(model, {.threads = 1}));
    for (const auto& [port, tensor] : given.inputs)
      INFER_RETURN_IF_ERROR(session.Feed(port, tensor));
    return session.Run({.deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2)});
  }();
  if (absl::IsInternal(status)) std::cerr << status << '\n';
  _exit(status.ok() ? kRan : absl::IsInternal(status) ? kOurFault : kRefused);
}

Fate TryCopy(const Original& original, uint64_t seed) {
  std::mt19937_64 dice(seed);
  const fs::path copy = Cat("damaged-", seed);
  const size_t chosen = dice() % 2 == 0 ? 0 : dice() % original.files.size();
  for (size_t i = 0; i < original.files.size(); ++i) {
    auto [name, bytes] = original.files[i];
    if (i == chosen) Damage(bytes, dice);
    fs::create_directories((copy / name).parent_path());
    std::ofstream(copy / name, std::ios::binary) << bytes;
  }
  const pid_t child = fork();
  if (child == 0) LoadAndRun(copy / original.files[0].first, original.given);
  int status = 0;
  const bool ended = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
  if (!ended || WEXITSTATUS(status) >= kOurFault) {
    std::cerr << copy << ", a copy of " << original.folder << ", ends with " << status << '\n';
    return kOurFault;
  }
  fs::remove_all(copy);
  return static_cast<Fate>(WEXITSTATUS(status));
}

absl::Status TryCopies(const fs::path& models, uint64_t copies, uint64_t first) {
  std::vector<Original> originals;
  INFER_ASSIGN_OR_RETURN(const std::vector<std::string> cases, test::FindModelCases(models));
  for (const std::string& folder : cases) {
    INFER_ASSIGN_OR_RETURN(originals.emplace_back(), ReadOriginal(folder));
  }
  uint64_t counts[3] = {};
  for (uint64_t seed = first; seed < first + copies; ++seed) {
    ++counts[TryCopy(originals[seed % originals.size()], seed)];
  }
  std::cout << counts[kRan] << " damaged copies ran, " << counts[kRefused] << " were refused, and "
            << counts[kOurFault] << " crashed or hung\n";
  return counts[kOurFault] == 0 ? absl::OkStatus() : Internal("some copies are kept");
}

}  // namespace
}  // namespace infer::fuzz

// A sanitizer's report must not pass for a refusal.
extern "C" const char* __asan_default_options() { return "exitcode=99"; }
extern "C" const char* __ubsan_default_options() { return "exitcode=99"; }

int main(int argc, char** argv) {
  const absl::Status status =
      argc < 3 ? infer::Invalid("usage: damage MODELS COPIES [SEED]")
               : infer::fuzz::TryCopies(std::filesystem::canonical(argv[1]), std::stoull(argv[2]),
                                        argc > 3 ? std::stoull(argv[3]) : 0);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
