#include "platform/cpu_model.h"

#include <fstream>

namespace infer {

std::string CpuModel() {
  std::string model;
  std::ifstream file("/proc/cpuinfo");
  // The first CPU's entry ends at an empty line. The last two fields are Arm's.
  for (std::string line; std::getline(file, line) && !line.empty();) {
    for (const char* field : {"vendor_id", "cpu family", "model", "CPU implementer", "CPU part"}) {
      if (line.starts_with(field)) model += line.substr(line.find(':') + 1);
    }
  }
  return model.erase(0, 1);
}

}  // namespace infer
