#ifndef INFER_SRC_PLATFORM_FLOAT_MODE_H_
#define INFER_SRC_PLATFORM_FLOAT_MODE_H_

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace infer {

// While it lives, this thread flushes denormals, rounds to nearest and traps nothing, whatever the
// host has set. Denormals would slow some CPUs a hundredfold, and every thread of a Run must round
// alike.
class ScopedFloatMode {
 public:
  ScopedFloatMode() : saved_(Get()) { Set(Wanted(saved_)); }
  ~ScopedFloatMode() { Set(saved_); }
  ScopedFloatMode(const ScopedFloatMode&) = delete;
  ScopedFloatMode& operator=(const ScopedFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  static uint64_t Get() { return _mm_getcsr(); }
  static void Set(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
  // The sticky exception flags stay, since changing them makes the write much slower.
  static uint64_t Wanted(uint64_t mode) { return 0x9fc0 | (mode & 0x3f); }
#elif defined(__aarch64__)
  static uint64_t Get() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void Set(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
  static uint64_t Wanted(uint64_t /*mode*/) { return uint64_t{1} << 24; }
#else
  static uint64_t Get() { return 0; }
  static void Set(uint64_t /*mode*/) {}
  static uint64_t Wanted(uint64_t mode) { return mode; }
#endif

  uint64_t saved_;
};

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_FLOAT_MODE_H_
