#include "platform/isa.h"

#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/errors.h"
#include "hwy/targets.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#endif

namespace infer {
namespace {

struct DotProducts {
  bool avx_vnni = false;
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
};

// Read once, since CPUID is slow in a virtual machine.
const DotProducts& GetDotProducts() {
  static const DotProducts found = [] {
    DotProducts dots;
#if HWY_ARCH_X86
    unsigned a = 0;
    unsigned b = 0;
    unsigned c = 0;
    unsigned d = 0;
    if (__get_cpuid_count(7, 0, &a, &b, &c, &d) == 0) return dots;
    dots.avx512_vnni = (c & bit_AVX512VNNI) != 0;
    if (a < 1 || __get_cpuid_count(7, 1, &a, &b, &c, &d) == 0) return dots;
    dots.avx_vnni = (a & bit_AVXVNNI) != 0;
    dots.avx512_bf16 = (a & bit_AVX512BF16) != 0;
#endif
    return dots;
  }();
  return found;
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
#if HWY_ARCH_X86
  static constexpr Isa kIsas[] = {Isa::kScalar, Isa::kSse4, Isa::kAvx2, Isa::kAvx512};
#elif defined(__aarch64__)
  static constexpr Isa kIsas[] = {Isa::kScalar, Isa::kNeon};
#else
  static constexpr Isa kIsas[] = {Isa::kScalar};
#endif
  return kIsas;
}

bool CpuSupports(Isa isa) {
  constexpr int64_t kTargets[] = {0, HWY_SSE4, HWY_AVX2, HWY_AVX3, HWY_NEON};
  static const int64_t supported = hwy::SupportedTargets();
  return isa == Isa::kScalar || (supported & kTargets[static_cast<int>(isa)]) != 0;
}

bool HasVnni(Isa isa) {
  // A CPU that is capped at AVX2 behaves as one that has no more.
  if (isa == Isa::kAvx2) return GetDotProducts().avx_vnni && !CpuSupports(Isa::kAvx512);
  return isa == Isa::kAvx512 && GetDotProducts().avx512_vnni;
}

bool HasBf16(Isa isa) { return isa == Isa::kAvx512 && GetDotProducts().avx512_bf16; }

absl::StatusOr<Isa> BestIsa() {
  const char* variable = std::getenv("INFER_MAX_ISA");
  const std::string_view cap = variable != nullptr ? variable : "";
  Isa best = Isa::kScalar;
  std::string names;
  for (const Isa isa : ArchitectureIsas()) {
    if (CpuSupports(isa)) best = isa;
    if (NameOf(isa) == cap) return best;
    names += Cat(names.empty() ? "" : ", ", NameOf(isa));
  }
  if (cap.empty()) return best;
  return Invalid("INFER_MAX_ISA is '", cap, "'; expected one of ", names);
}

const CacheSizes& GetCacheSizes() {
  static const CacheSizes sizes = {CacheSize(_SC_LEVEL1_DCACHE_SIZE, 32 << 10),
                                   CacheSize(_SC_LEVEL2_CACHE_SIZE, 512 << 10),
                                   CacheSize(_SC_LEVEL3_CACHE_SIZE, 8 << 20)};
  return sizes;
}

}  // namespace infer
