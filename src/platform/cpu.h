#ifndef INFER_SRC_PLATFORM_CPU_H_
#define INFER_SRC_PLATFORM_CPU_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"

namespace infer {

// The instruction sets that native kernels are built for.
enum class Isa : uint8_t { kScalar, kSse4, kAvx2, kAvx512, kNeon };

std::string_view NameOf(Isa isa);

// Those of this architecture, weakest first, whether or not this CPU has them.
std::span<const Isa> ArchitectureIsas();
bool CpuSupports(Isa isa);

// Whether kernels for `isa` may use the CPU's dot products of bytes, or of bf16.
bool HasVnni(Isa isa);
bool HasBf16(Isa isa);

// The best that the CPU has, capped by INFER_MAX_ISA. An unknown name there is an error.
absl::StatusOr<Isa> BestIsa();

// Data cache sizes in bytes: per core, but for the last level.
struct CacheSizes {
  int64_t l1;
  int64_t l2;
  int64_t l3;
};
const CacheSizes& GetCacheSizes();

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_CPU_H_
