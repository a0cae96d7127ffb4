#include "tests/support/process.h"

#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>
#include <thread>

namespace infer::test {

int64_t ProcessStatus(const char* field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != std::string(field) + ":") continue;
  int64_t value = 0;
  status >> value;
  return value;
}

bool ThreadsComeTo(int64_t threads) {
  return Eventually([&] { return ProcessStatus("Threads") == threads; });
}

int64_t HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<int64_t>(heap.uordblks + heap.hblkhd);
}

testing::AssertionResult PassesInChild(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(300);
    body();
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  if (child > 0 && waitpid(child, &status, 0) == child && status == 0) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the child's wait status is " << status;
}

bool Eventually(const std::function<bool()>& condition) {
  const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return true;
}

}  // namespace infer::test
