#ifndef INFER_SYSTEM_INFO_H_
#define INFER_SYSTEM_INFO_H_

#include <string>
#include <vector>

#include "infer/export.h"
#include "infer/session_options.h"

namespace infer {

// How this build of libinfer sees this process.
struct SystemInfo {
  std::string version;
  double cpu_budget = 1;          // In CPUs; a quota may make it a fraction.
  std::string cpu_budget_source;  // In words.
  int threads = 1;                // What SessionOptions::threads = 0 stands for.
  std::string instruction_set;
  std::vector<Backend> backends;  // Those built in.
  std::string build_type;
  bool optimized = false;
};

INFER_API SystemInfo GetSystemInfo();

}  // namespace infer

#endif  // INFER_SYSTEM_INFO_H_
