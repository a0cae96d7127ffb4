#ifndef INFER_KERNELS_KERNEL_H_
#define INFER_KERNELS_KERNEL_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "base/sizes.h"
#include "infer/session_options.h"
#include "ops/op.h"
#include "platform/cpu.h"

namespace infer {

class KernelHome;
class RandomSeries;
class StringHeap;
class WeightStore;

inline constexpr Cpu kPlainCpu;

// An object that lies in the memory of a KernelHome, or else on the heap, and is deleted as any
// other.
class KernelPart {
 public:
  static void* operator new(size_t bytes, std::pmr::memory_resource* memory);
  static void* operator new(size_t bytes) {
    return operator new(bytes, std::pmr::new_delete_resource());
  }
  static void operator delete(void* part);
  static void operator delete(void* part, std::pmr::memory_resource* /*memory*/) {
    operator delete(part);
  }
};

// One node with static shapes, for which a back end is asked to make a kernel. The operands passed
// the op's rule and some result has elements. Nothing here outlives the request but `store`,
// `strings` and `home`.
struct KernelRequest {
  const Op& op;
  Facts in;
  Facts out;
  WeightStore& store;
  const Cpu& cpu = kPlainCpu;  // Call::seat is below its `cores`.
  bool reorder_arithmetic = true;
  bool realtime = false;
  RandomSeries* random = nullptr;  // If null, a Random kernel starts a series of its own.
  StringHeap* strings = nullptr;   // For the strings that a kernel makes.
  // The result is the next version of the first operand, and may come to lie in the same buffer.
  bool updates = false;
  KernelHome* home = nullptr;  // For a step with open sizes.
  Precision precision = Precision::kF32;

  // The same request for a part of the node.
  KernelRequest For(const Op& part, Facts operands) const {
    return {part,     operands, out,     store,   cpu,  reorder_arithmetic,
            realtime, random,   strings, updates, home, precision};
  }

  // Only the reference back end has kernels for them.
  bool has_strings() const {
    return out[0].type == ElementType::kString || (in.has(0) && in[0].type == ElementType::kString);
  }

  // For a kernel and all that it owns.
  std::pmr::memory_resource* memory() const;

  template <typename T, typename... Arguments>
  std::unique_ptr<T> New(Arguments&&... arguments) const {
    return std::unique_ptr<T>(new (memory()) T(std::forward<Arguments>(arguments)...));
  }
};

// The buffers of one call. An operand that is left out is null.
struct Call {
  const void* const* inputs = nullptr;
  void* const* outputs = nullptr;
  std::byte* workspace = nullptr;  // Shared by all chunks and phases of the call; aligned.
  std::byte* scratch = nullptr;    // This thread's own; aligned.
  int seat = 0;                    // Which of the session's threads this is.
  // This thread's previous chunk was the one before, so `scratch` is as that chunk left it.
  bool continues = false;

  template <typename T = float>
  const T* in(int index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <typename T = float>
  T* out(int index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
};

// Call::inputs has at least this many entries, so an optional operand can be tested for null.
inline constexpr int kMinCallInputs = 8;

// A kernel belongs to one session and one set of shapes. Its constructor does all the arithmetic on
// shapes, with no allocation but from the request's memory. Run neither allocates nor locks, and
// touches nothing outside its operands.
class Kernel : public KernelPart {
 public:
  struct Traits {
    std::string name;  // With over 15 characters, sizing would allocate.
    Backend backend = Backend::kNative;
    // The chunks in each phase. Those of one phase may run at once, in any order, and a phase
    // starts when the one before is done. A phase of one chunk never wakes a worker.
    Ints chunks = {1};
    size_t workspace_bytes = 0;
    size_t scratch_bytes = 0;
    double flops = 0;
    double cycles = 0;  // An estimate, where `flops` says too little of its time.
    // Bit i: the kernel took constant operand i when it was made, and gets null for it. Any other
    // constant is passed in its plain form.
    uint32_t absorbed = 0;
    // Bit i: the first result may take the place of operand i, if they have the same size.
    uint32_t in_place = 0;
    // The first phase copies the first operand to the start of the result, and so is skipped if
    // they are at one address.
    bool starts_with_copy = false;
    bool allocates = false;  // Run may allocate or block after all, so `realtime` refuses it.
  };

  Kernel() = default;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  const Traits& traits() const { return traits_; }

  // Fails only for what the data holds, such as an index out of range.
  virtual absl::Status Run(const Call& call, int phase, int64_t chunk) = 0;

  // Asks the kernel to leave `pitch` elements from one row of its first result's last axis to the
  // next, so that it writes into a slice of a Concat. Returns whether it will.
  virtual bool SetOutputPitch(int64_t /*pitch*/) { return false; }

 protected:
  Traits traits_;
};

// Null if the back end has no kernel for the request.
using MadeKernel = absl::StatusOr<std::unique_ptr<Kernel>>;

}  // namespace infer

#endif  // INFER_KERNELS_KERNEL_H_
