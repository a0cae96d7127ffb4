#ifndef INFER_SRC_PLATFORM_CPU_H_
#define INFER_SRC_PLATFORM_CPU_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"

// A small build may leave these out.
#ifndef INFER_WITH_SSE4
#define INFER_WITH_SSE4 1
#endif
#ifndef INFER_WITH_AVX512
#define INFER_WITH_AVX512 1
#endif

namespace infer {

// The instruction sets that native kernels are built for.
enum class Isa : uint8_t { kScalar, kSse4, kAvx2, kAvx512, kNeon };

std::string_view NameOf(Isa isa);

// Those of this architecture, weakest first, whether or not this CPU has them.
std::span<const Isa> ArchitectureIsas();
// Whether this CPU has it, and this build has its kernels.
bool CpuSupports(Isa isa);

// All that cost rules and kernels know of the machine. A test may describe any; it can run the
// kernels only of an instruction set that this CPU supports.
struct Cpu {
  Isa isa = Isa::kScalar;
  // Dot products of bytes, and of bf16, at the width of `isa`.
  bool vnni = false;
  bool bf16 = false;
  bool i8mm = false;  // Arm's products of small matrices of bytes.
  bool amx = false;   // Intel's tiles, for both bytes and bf16.
  // Those that one session may use. Chunks may follow this, but no bit of a result.
  int cores = 1;

  // Data caches in bytes: for each core, but for the last level.
  int64_t l1 = 32 << 10;
  int64_t l2 = 512 << 10;
  int64_t l3 = 8 << 20;

  double vector_fmas_per_cycle = 2;
  double cache_bytes_per_cycle = 32;  // From the second level.
  // What one core gets from beyond its own caches, on server CPUs, whose figures are the lowest.
  double memory_bytes_per_cycle = 5;
  // Handing out a step, and reading from another core what it wrote.
  double sharing_cycles = 4000;
  // A sleeping worker takes some 50 microseconds to arrive, and waking it costs the caller too, so
  // a plan with less work than this stays on one thread.
  double waking_flops = 1.2e7;

  // This CPU, with the best instruction set that it has, capped by INFER_MAX_ISA. An unknown name
  // there is an error.
  static absl::StatusOr<Cpu> Detect();
  // This CPU as if it had no more than `isa`.
  static Cpu CappedAt(Isa isa);

  // The f32 values in a vector.
  constexpr int64_t lanes() const {
    return isa == Isa::kScalar ? 1 : isa == Isa::kAvx2 ? 8 : isa == Isa::kAvx512 ? 16 : 4;
  }
  constexpr double cycles_per_multiply() const {
    return 1 / (vector_fmas_per_cycle * static_cast<double>(lanes()));
  }
};

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_CPU_H_
