#include "platform/cpu.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "base/errors.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace infer {
namespace {

struct CpuFeatures {
  Isa best = Isa::kScalar;
  // These go with the best instruction set.
  bool vnni = false;
  bool bf16 = false;
  bool i8mm = false;
  bool amx = false;
};

// Only what the kernels use. Highway's own test also asks for AES and carry-less multiplication,
// which many virtual CPUs and some Arm cores lack.
CpuFeatures ReadFeatures() {
  CpuFeatures found;
#if defined(__x86_64__)
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;
  const auto all = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  __cpuid(1, a, b, c, d);
  if (!all(c, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT)) return found;
  found.best = Isa::kSse4;
  // The compiler's test also asks whether the system saves the wider registers.
  __builtin_cpu_init();
  if (!all(c, bit_FMA | bit_F16C) || !__builtin_cpu_supports("avx2")) return found;
  __cpuid_count(7, 0, a, b, c, d);
  if (!all(b, bit_BMI | bit_BMI2)) return found;
  const bool avx512 = INFER_WITH_AVX512 != 0 && __builtin_cpu_supports("avx512f") &&
                      all(b, bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW | bit_AVX512CD);
  found.best = avx512 ? Isa::kAvx512 : Isa::kAvx2;
  found.vnni = avx512 && all(c, bit_AVX512VNNI);
  // Bits 22, 24 and 25, which compilers name differently. oneDNN asks the system for the state.
  found.amx = avx512 && all(d, 0b1101U << 22);
  if (a < 1) return found;
  __cpuid_count(7, 1, a, b, c, d);
  found.vnni |= !avx512 && all(a, bit_AVXVNNI);
  found.bf16 = avx512 && all(a, bit_AVX512BF16);
#elif defined(__aarch64__)
  found.best = Isa::kNeon;
  found.vnni = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  found.i8mm = found.vnni && (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0;
  found.bf16 = (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0;
#endif
  return found;
}

// Read once, since CPUID is slow in a virtual machine.
const CpuFeatures& Features() {
  static const CpuFeatures features = ReadFeatures();
  return features;
}

int64_t CacheSize(int name, int64_t usual) {
  const int64_t bytes = sysconf(name);
  return bytes > 0 ? bytes : usual;
}

}  // namespace

std::string_view NameOf(Isa isa) {
  constexpr std::string_view kNames[] = {"scalar", "sse4", "avx2", "avx512", "neon"};
  return kNames[static_cast<int>(isa)];
}

std::span<const Isa> ArchitectureIsas() {
#if defined(__x86_64__)
  static constexpr Isa kIsas[] = {Isa::kScalar, Isa::kSse4, Isa::kAvx2, Isa::kAvx512};
#elif defined(__aarch64__)
  static constexpr Isa kIsas[] = {Isa::kScalar, Isa::kNeon};
#else
  static constexpr Isa kIsas[] = {Isa::kScalar};
#endif
  return kIsas;
}

bool CpuSupports(Isa isa) {
  if (INFER_WITH_SSE4 == 0 && isa == Isa::kSse4) return false;
  return isa <= Features().best && std::ranges::count(ArchitectureIsas(), isa) > 0;
}

Cpu Cpu::CappedAt(Isa isa) {
  static const Cpu caches = {.l1 = CacheSize(_SC_LEVEL1_DCACHE_SIZE, Cpu().l1),
                             .l2 = CacheSize(_SC_LEVEL2_CACHE_SIZE, Cpu().l2),
                             .l3 = CacheSize(_SC_LEVEL3_CACHE_SIZE, Cpu().l3)};
  Cpu cpu = caches;
  cpu.isa = isa;
  // A CPU that is capped at AVX2 behaves as one that has no more.
  if (isa != Features().best) return cpu;
  cpu.vnni = Features().vnni;
  cpu.bf16 = Features().bf16;
  cpu.i8mm = Features().i8mm;
  cpu.amx = Features().amx;
  return cpu;
}

absl::StatusOr<Cpu> Cpu::Detect() {
  const char* variable = std::getenv("INFER_MAX_ISA");
  const std::string_view cap = variable != nullptr ? variable : "";
  Isa best = Isa::kScalar;
  std::string names;
  for (const Isa isa : ArchitectureIsas()) {
    if (CpuSupports(isa)) best = isa;
    if (NameOf(isa) == cap) return CappedAt(best);
    names += Cat(names.empty() ? "" : ", ", NameOf(isa));
  }
  if (cap.empty()) return CappedAt(best);
  return Invalid("INFER_MAX_ISA is '", cap, "'; expected one of ", names);
}

}  // namespace infer
