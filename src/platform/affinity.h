#ifndef INFER_SRC_PLATFORM_AFFINITY_H_
#define INFER_SRC_PLATFORM_AFFINITY_H_

#include <sched.h>
#include <sys/types.h>

#include <array>

namespace infer {

// A set of CPUs. Linux runs on up to 8192.
class CpuSet {
 public:
  // Those that a thread may run on, 0 being the caller. None if that cannot be read.
  static CpuSet OfThread(pid_t thread);
  // Confines the calling thread to them, as far as its cpuset allows.
  void ApplyToThisThread() const { sched_setaffinity(0, sizeof sets_, sets_.data()); }

  int count() const { return CPU_COUNT_S(sizeof sets_, sets_.data()); }
  void Add(int cpu) { CPU_SET_S(cpu, sizeof sets_, sets_.data()); }
  void Add(const CpuSet& other) {
    CPU_OR_S(sizeof sets_, sets_.data(), sets_.data(), other.sets_.data());
  }
  bool operator==(const CpuSet& other) const {
    return CPU_EQUAL_S(sizeof sets_, sets_.data(), other.sets_.data());
  }

 private:
  std::array<cpu_set_t, 8> sets_ = {};
};

// The CPUs that the process was given, by `taskset` or a cpuset. Linux keeps only a mask for each
// thread, and libraries pin threads, the main one too. So these are the CPUs of all its threads,
// with those that a pin on the main thread is known to hide. None if they cannot be read.
CpuSet ProcessCpus();

// From now on a thread of ours carries the process's CPUs, and shows if they are taken away.
void NoteWorkerStarted();

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_AFFINITY_H_
