#ifndef INFER_KERNELS_NATIVE_ELEMENTWISE_BLOCK_CODE_H_
#define INFER_KERNELS_NATIVE_ELEMENTWISE_BLOCK_CODE_H_

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "kernels/native/elementwise/libm_simd.h"
#include "kernels/native/elementwise/map_simd.h"
#include "kernels/native/elementwise/typed_simd.h"
#include "ops/op.h"
#include "platform/cpu.h"

namespace infer {

// Element-wise ops as a list of loops over dense blocks. Values are numbered in the order in which
// they are added.
class BlockCode {
 public:
  static constexpr int kMostValues = 160;

  // Exactly one of the routines is set.
  struct Loop {
    simd::TypedLoop typed = nullptr;
    simd::UnaryRoutine unary = nullptr;
    simd::BinaryRoutine binary = nullptr;
    simd::PowerRoutine power = nullptr;
    op::Activation function;
    uint8_t operands[3] = {};  // The last is repeated to fill them.
    uint8_t result = 0;

    // Returns false if it divides an integer by zero.
    bool Run(const void* const* values, void* out, int64_t count) const;
  };

  BlockCode(Isa isa, std::pmr::memory_resource* memory) : isa_(isa), loops_(memory) {}

  int AddOperand(ElementType type);
  // Gives the op's result, or -1 if it has no loops.
  int Add(const Op& op, const Ints& operands, ElementType type);
  // a * b + c as one loop, for f32.
  int AddMultiplyAdd(const Ints& operands);

  const std::pmr::vector<Loop>& loops() const { return loops_; }
  ElementType type(int value) const { return types_[value]; }
  // For each element.
  double cycles() const { return cycles_; }

 private:
  int Append(Loop loop, const Ints& operands, ElementType type, double cycles);
  int Cast(int value, ElementType to);
  int AddUnary(const op::Activation& function, int x);
  int AddBinary(op::BinaryKind kind, int a, int b);

  Isa isa_;
  std::pmr::vector<Loop> loops_;
  ElementType types_[kMostValues] = {};
  int values_ = 0;
  double cycles_ = 0;
};

}  // namespace infer

#endif  // INFER_KERNELS_NATIVE_ELEMENTWISE_BLOCK_CODE_H_
