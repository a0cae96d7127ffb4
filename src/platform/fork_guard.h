#ifndef INFER_SRC_PLATFORM_FORK_GUARD_H_
#define INFER_SRC_PLATFORM_FORK_GUARD_H_

namespace infer {

// While one lives, fork waits in any other thread. Hold it around a lock that a child could need,
// which would otherwise stay locked there for ever. Guards may nest, and do not exclude each other.
class ForkGuard {
 public:
  ForkGuard();
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
};

}  // namespace infer

#endif  // INFER_SRC_PLATFORM_FORK_GUARD_H_
