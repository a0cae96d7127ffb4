#ifndef INFER_PLATFORM_CPU_MODEL_H_
#define INFER_PLATFORM_CPU_MODEL_H_

#include <string>

namespace infer {

// One line that is the same for CPUs of one make and model. Empty if the system does not tell.
std::string CpuModel();

}  // namespace infer

#endif  // INFER_PLATFORM_CPU_MODEL_H_
