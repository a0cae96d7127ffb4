#include <cstring>

#include "base/errors.h"
#include "kernels/range_kernel.h"
#include "kernels/reference/bytes.h"
#include "kernels/reference/functions.h"
#include "kernels/reference/makers.h"
#include "kernels/reference/operand.h"
#include "kernels/reference/wide.h"
#include "ops/elementwise/elementwise.h"

namespace infer::reference {
namespace {

// A kernel that calls `body(call, first, count)` on each block of its result.
template <typename Body>
MadeKernel BlockKernel(std::string_view name, const KernelRequest& request, const Body& body) {
  const Fact& result = request.out[0];
  auto kernel = RangeKernel::Create(request, name);
  for (int i = 0; i < request.in.size(); ++i) {
    if (request.in[i].count() == result.count() && request.in[i].bytes() == result.bytes()) {
      kernel->mutable_traits().in_place |= 1U << i;
    }
  }
  kernel->AddPhase(result.count(), kWideCost, [=](const Call& call, int64_t begin, int64_t end) {
    for (; begin < end; begin += kBlock) {
      if (!body(call, begin, std::min(kBlock, end - begin))) {
        return Invalid("an integer is divided by zero");
      }
    }
    return absl::OkStatus();
  });
  return kernel;
}

MadeKernel MapKernel(std::string_view name, const op::Activation& function,
                     const KernelRequest& request) {
  const ElementType from = request.in[0].type;
  const ElementType to = request.out[0].type;
  return WithWideType(from, [&]<typename W>(W) {
    return BlockKernel(name, request, [=](const Call& call, int64_t first, int64_t count) {
      W values[kBlock];
      Widen(from, call.inputs[0], first, count, values);
      if constexpr (std::floating_point<W>) {
        Apply(function, values, count);
      } else {
        ApplyToIntegers(function, from, values, count);
      }
      Narrow(to, call.outputs[0], first, count, values);
      return true;
    });
  });
}

uint64_t WrappedPower(uint64_t base, uint64_t exponent) {
  uint64_t power = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) power *= base;
  }
  return power;
}

MadeKernel IntegerPowerKernel(const Operand& a, const Operand& b, const KernelRequest& request) {
  return BlockKernel("pow", request, [=](const Call& call, int64_t first, int64_t count) {
    int64_t bases[kBlock];
    int64_t exponents[kBlock];
    a.Read(call.inputs[0], first, count, bases);
    b.Read(call.inputs[1], first, count, exponents);
    for (int64_t i = 0; i < count; ++i) {
      const bool inverse = exponents[i] < 0 && !IsUnsigned(b.type);
      if (inverse && bases[i] == 0) return false;
      const bool unit = bases[i] == 1 || (bases[i] == -1 && !IsUnsigned(a.type));
      bases[i] = inverse && !unit ? 0 : static_cast<int64_t>(WrappedPower(bases[i], exponents[i]));
    }
    Narrow(a.type, call.outputs[0], first, count, bases);
    return true;
  });
}

MadeKernel Make(const op::Unary& op, const KernelRequest& request) {
  return MapKernel("unary", op.function, request);
}

MadeKernel Make(const op::Cast& /*op*/, const KernelRequest& request) {
  return MapKernel("cast", {}, request);
}

MadeKernel Make(const op::Binary& op, const KernelRequest& request) {
  const Operand a = Operand::Broadcast(request.in[0], request.out[0].shape);
  const Operand b = Operand::Broadcast(request.in[1], request.out[0].shape);
  const ElementType domain = IsFloat(b.type) ? b.type : a.type;
  if (op.kind == op::BinaryKind::kPow && !IsFloat(domain)) return IntegerPowerKernel(a, b, request);
  const ElementType type = request.out[0].type;
  return WithWideType(domain, [&]<typename W>(W) {
    return BlockKernel("binary", request, [=](const Call& call, int64_t first, int64_t count) {
      W left[kBlock];
      W right[kBlock];
      a.Read(call.inputs[0], first, count, left);
      b.Read(call.inputs[1], first, count, right);
      if (!Combine(op.kind, left, right, count)) return false;
      Narrow(type, call.outputs[0], first, count, left);
      return true;
    });
  });
}

MadeKernel Make(const op::Select& /*op*/, const KernelRequest& request) {
  const Operand condition = Operand::Broadcast(request.in[0], request.out[0].shape);
  const Operand a = Operand::Broadcast(request.in[1], request.out[0].shape);
  const Operand b = Operand::Broadcast(request.in[2], request.out[0].shape);
  const int64_t size = ElementBytes(request.out[0]);
  return BlockKernel("select", request, [=](const Call& call, int64_t first, int64_t count) {
    std::byte flags[kBlock];
    std::byte choices[2][kBlock * sizeof(uint64_t)];
    condition.Copy(call.inputs[0], first, count, flags);
    a.Copy(call.inputs[1], first, count, choices[1]);
    b.Copy(call.inputs[2], first, count, choices[0]);
    std::byte* out = call.out<std::byte>() + first * size;
    WithSizedType(size, [&]<typename T>(T) {
      // Indexed, since a branch on a mask is mispredicted.
      for (int64_t i = 0; i < count; ++i) {
        const std::byte* chosen = choices[static_cast<int>(flags[i] != std::byte{0})];
        std::memcpy(out + i * sizeof(T), chosen + i * sizeof(T), sizeof(T));
      }
    });
    return true;
  });
}

}  // namespace

MadeKernel MakeElementwise(const KernelRequest& request) {
  return ForOneOf<op::Unary, op::Cast, op::Binary, op::Select>(
      request.op, [&](const auto& op) { return Make(op, request); });
}

}  // namespace infer::reference
