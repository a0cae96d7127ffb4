#include "platform/affinity.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/numbers.h"
#include "platform/files.h"
#include "platform/threads.h"

namespace infer {
namespace {

const CpuSet kCpusAtLoad = CpuSet::OfThread(getpid());
// The process that kCpusAtLoad speaks for. A forked child that pins itself means all of itself.
std::atomic<pid_t> loading_process = getpid();

// With OMP_PROC_BIND, GNU OpenMP makes places of the process's CPUs as it is loaded, and pins the
// thread to the first. A wheel brings its own copy, under a longer name.
void AddOpenMpPlaces(const CpuSet& main_thread, CpuSet& cpus) {
  using Paths = std::vector<const char*>;
  Paths paths;
  paths.reserve(8);  // Nothing may throw under the loader's lock.
  const auto note = [](dl_phdr_info* library, size_t /*size*/, void* data) {
    Paths& found = *static_cast<Paths*>(data);
    const std::string_view path = library->dlpi_name;
    if (path.find("/libgomp") != std::string_view::npos) found.push_back(library->dlpi_name);
    return found.size() == found.capacity() ? 1 : 0;
  };
  dl_iterate_phdr(note, &paths);
  for (const char* path : paths) {
    const std::unique_ptr<void, int (*)(void*)> library(dlopen(path, RTLD_LAZY | RTLD_NOLOAD),
                                                        dlclose);
    // LLVM's runtime may go by the same name, and would pin the thread that asks.
    if (library == nullptr || dlsym(library.get(), "__kmpc_fork_call") != nullptr) continue;
    const auto size_of =
        reinterpret_cast<int (*)(int)>(dlsym(library.get(), "omp_get_place_num_procs"));
    const auto list =
        reinterpret_cast<void (*)(int, int*)>(dlsym(library.get(), "omp_get_place_proc_ids"));
    for (int place = 0; size_of != nullptr && list != nullptr && size_of(place) > 0; ++place) {
      std::vector<int> ids(size_of(place));
      list(place, ids.data());
      CpuSet members;
      for (const int id : ids) members.Add(id);
      if (place == 0 && members != main_thread) break;
      cpus.Add(members);
    }
  }
}

// Those of `cpus` that the cpuset allows today, as a thread finds that asks for them.
CpuSet Grantable(CpuSet cpus) {
  const auto ask = [](void* data) -> void* {
    CpuSet& asked = *static_cast<CpuSet*>(data);
    asked.ApplyToThisThread();
    asked = CpuSet::OfThread(0);
    return nullptr;
  };
  pthread_t thread{};
  if (StartThread(thread, ask, &cpus) != 0) return {};
  pthread_join(thread, nullptr);
  return cpus;
}

}  // namespace

CpuSet CpuSet::OfThread(pid_t thread) {
  CpuSet cpus;
  sched_getaffinity(thread, sizeof cpus.sets_, cpus.sets_.data());
  return cpus;
}

CpuSet ProcessCpus() {
  const CpuSet main_thread = CpuSet::OfThread(getpid());
  CpuSet cpus = main_thread;
  if (cpus.count() >= sysconf(_SC_NPROCESSORS_ONLN)) return cpus;
  for (const std::string& name :
       ListFolder("/proc/self/task").value_or(std::vector<std::string>())) {
    if (pid_t thread = 0; absl::SimpleAtoi(name, &thread)) cpus.Add(CpuSet::OfThread(thread));
  }
  if (loading_process != getpid()) return cpus;
  CpuSet hidden = cpus;
  AddOpenMpPlaces(main_thread, hidden);
  if (hidden.count() == 1) hidden.Add(kCpusAtLoad);
  if (hidden != cpus) cpus.Add(Grantable(hidden));
  return cpus;
}

void NoteWorkerStarted() { loading_process = 0; }

}  // namespace infer
