#include "platform/isa.h"

#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/errors.h"
#include "hwy/targets.h"

namespace infer {
namespace {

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
