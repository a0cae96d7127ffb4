#include "cli/progress.h"

#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <mutex>

namespace infer::cli {
namespace {

void Paint(const std::stop_token& stop, const std::string& label) {
  constexpr std::chrono::duration<double> kTick(0.5);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any wake;
  int ticks = 0;
  while (!wake.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); })) {
    std::fprintf(stderr, "\r%s... %.1f s", label.c_str(), ++ticks * kTick.count());
  }
  if (ticks > 0) std::fputs("\r\033[K", stderr);
}

}  // namespace

Progress::Progress(const std::string& label) {
  if (isatty(STDERR_FILENO) != 0) painter_ = std::jthread(Paint, label);
}

}  // namespace infer::cli
