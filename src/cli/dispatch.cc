#include "cli/dispatch.h"

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <string>

#include "base/errors.h"
#include "base/printable.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "infer/system_info.h"

namespace infer::cli {
namespace {

absl::Status Dispatch(const Arguments& arguments) {
  switch (arguments.command) {
    case Command::kRun:
      return RunCommand(arguments);
    case Command::kBench:
      return BenchCommand(arguments);
    case Command::kProfile:
      return ProfileCommand(arguments);
    case Command::kGenerate:
      return GenerateCommand(arguments);
    case Command::kInfo:
      return InfoCommand(arguments);
    case Command::kHelp:
      std::fputs(Cat(HelpText()).c_str(), stdout);
      break;
    case Command::kVersion:
      std::printf("infer %s\n", GetSystemInfo().version.c_str());
      break;
  }
  return absl::OkStatus();
}

}  // namespace

int Main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // So that the write fails, and is cleaned up after.
  const absl::StatusOr<Arguments> arguments = ParseArguments(argc, argv);
  absl::Status status =
      arguments.ok() ? Guarded([&] { return Dispatch(*arguments); }) : arguments.status();
  if (std::fflush(stdout) != 0)
    status.Update(absl::ErrnoToStatus(errno, "cannot write the output"));
  if (status.ok()) return 0;
  std::fprintf(stderr, "infer: %s\n", Printable(std::string(status.message())).c_str());
  if (arguments.ok()) return 1;
  std::fputs("Try 'infer --help'.\n", stderr);
  return 2;
}

}  // namespace infer::cli
