// worker_cpus STEP...: takes the steps, makes a session, and prints the threads that it reports and
// the CPUs that all the process's threads may use between them.

#include <dlfcn.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <span>
#include <string_view>

#include "infer/infer.h"

int main(int argc, char** argv) {
  for (const std::string_view step : std::span(argv + 1, argc - 1)) {
    if (step == "openmp" && dlopen("libgomp.so.1", RTLD_NOW) == nullptr) return 1;
    if (step == "fork" && fork() != 0) return wait(nullptr) > 0 ? 0 : 1;
    if (step != "pin") continue;
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
  }
  infer::GraphBuilder graph;
  const auto x = graph.Input("x", {1 << 20});
  graph.Output("y", x + x);
  const absl::StatusOr<infer::Session> session = infer::Session::Create(graph.Build().value());
  cpu_set_t all = {};
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    cpu_set_t own = {};
    sched_getaffinity(std::stoi(task.path().filename()), sizeof own, &own);
    CPU_OR(&all, &all, &own);
  }
  std::cout << session.value().threads() << ' ' << CPU_COUNT(&all);
}
