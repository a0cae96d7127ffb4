// Gathers and scatters.
#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include "base/errors.h"
#include "kernels/interruption.h"
#include "kernels/native/elementwise/block_code.h"
#include "kernels/native/factories.h"
#include "kernels/native/movement/mover.h"
#include "kernels/picks.h"
#include "kernels/range_kernel.h"
#include "kernels/row_kernel.h"

namespace infer {
namespace {

constexpr int64_t kPicksAtOnce = 256;

// The offsets of `count` slices, in elements.
template <typename Index>
absl::Status Locate(const Picks& picks, const Call& call, int64_t first, int64_t count,
                    int64_t* offsets) {
  picks.bases.ForEach(first, count, [&](int64_t i, int64_t offset) { offsets[i] = offset; });
  for (int k = 0; k < picks.dims.rank(); ++k) {
    const Index* indices = call.in<Index>(1) + k;
    const auto dim = static_cast<uint64_t>(picks.dims[k]);
    const auto stride = static_cast<uint64_t>(picks.strides[k]);
    const auto wrapped = [dim](int64_t given) {
      return given + (static_cast<uint64_t>(given >> 63) & dim);
    };
    uint64_t largest = 0;
    picks.indices.ForEachRun(
        first, count, [&, step = picks.indices.step()](int64_t done, int64_t at, int64_t length) {
          uint64_t most = largest;
          for (int64_t i = 0; i < length; ++i) {
            const uint64_t index = wrapped(indices[at + i * step]);
            most = std::max(most, index);
            offsets[done + i] = static_cast<int64_t>(offsets[done + i] + index * stride);
          }
          largest = most;
        });
    for (int64_t i = first; largest >= dim; ++i) {
      const int64_t given = indices[picks.indices.OffsetOf(i)];
      if (wrapped(given) >= dim)
        return IndexOutOfRange(ElementTypeOf<Index>(), given, picks.dims[k]);
    }
  }
  return absl::OkStatus();
}

// Gathers single elements of four bytes by one index each, with no list of offsets in between.
template <typename Index>
absl::Status GatherSingles(const Picks& picks, const Call& call, int64_t begin, int64_t end) {
  std::optional<int64_t> outside;
  picks.bases.ForEachRun(begin, end - begin, [&](int64_t done, int64_t base, int64_t length) {
    picks.indices.ForEachRun(begin + done, length, [&](int64_t skipped, int64_t at, int64_t count) {
      const int64_t dim = picks.dims[0];
      const int64_t stride = picks.strides[0] * int64_t{sizeof(float)};
      const int64_t step = picks.bases.step() * int64_t{sizeof(float)};
      const Index* indices = call.in<Index>(1) + at;
      const std::byte* from = call.in<std::byte>(0) + base * sizeof(float) + skipped * step;
      std::byte* to = call.out<std::byte>() + (begin + done + skipped) * sizeof(float);
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) {
        int64_t index = indices[i];
        if (static_cast<uint64_t>(index) >= static_cast<uint64_t>(dim)) [[unlikely]] {
          if (index >= dim || index < -dim) {
            outside = outside.value_or(index);
            return;
          }
          index += dim;
        }
        std::memcpy(to + i * sizeof(float), from + i * step + index * stride, sizeof(float));
      }
    });
  });
  return outside ? IndexOutOfRange(ElementTypeOf<Index>(), *outside, picks.dims[0])
                 : absl::OkStatus();
}

// Null where runs are too short to pay for their start.
auto SinglesRoutineFor(const Picks& picks, ElementType index, int64_t size)
    -> decltype(&GatherSingles<int32_t>) {
  constexpr int64_t kShortestRun = 16;
  if (picks.slice != 1 || size != 4 || picks.dims.rank() != 1 || picks.indices.step() != 1 ||
      std::min(picks.bases.dims().back(), picks.indices.dims().back()) < kShortestRun)
    return nullptr;
  return index == ElementType::kI32 ? GatherSingles<int32_t> : GatherSingles<int64_t>;
}

struct Indexer {
  Picks picks;
  decltype(&Locate<int32_t>) locate;
  int64_t size;  // Of an element.

  template <typename Body>
  absl::Status ForEachBlock(const Call& call, int64_t begin, int64_t end, Body body) const {
    for (; begin < end; begin += kPicksAtOnce) {
      int64_t offsets[kPicksAtOnce];
      const int64_t count = std::min(kPicksAtOnce, end - begin);
      INFER_RETURN_IF_ERROR(locate(picks, call, begin, count, offsets));
      body(begin, std::span<const int64_t>(offsets, count));
    }
    return absl::OkStatus();
  }

  absl::Status Gather(const Call& call, int64_t begin, int64_t end) const {
    const int64_t bytes = picks.slice * size;
    return ForEachBlock(call, begin, end, [&](int64_t first, std::span<const int64_t> offsets) {
      WithUnitCopy(bytes, [=, size = size, from = call.in<std::byte>(0),
                           out = call.out<std::byte>()](auto copy) {
        std::byte* to = out + first * bytes;
        for (const int64_t offset : offsets)
          copy(std::exchange(to, to + bytes), from + offset * size);
      });
    });
  }

  // These take all the picks in order, since two may be the same, and the part `columns` of each.
  absl::Status Assign(const Call& call, Interval columns) const {
    const int64_t bytes = picks.slice * size;
    return ForEachBlock(
        call, 0, picks.bases.size(), [&](int64_t first, std::span<const int64_t> offsets) {
          Interruption::Report(std::ssize(offsets) * (columns.size() + 8));
          WithUnitCopy(columns.size() * size, [=, size = size, &call](auto copy) {
            const std::byte* from = call.in<std::byte>(2) + first * bytes + columns.begin * size;
            std::byte* to = call.out<std::byte>() + columns.begin * size;
            for (const int64_t offset : offsets)
              copy(to + offset * size, std::exchange(from, from + bytes));
          });
        });
  }

  absl::Status Combine(const Call& call, Interval columns, const BlockCode::Loop& loop,
                       bool adds_floats) const {
    return ForEachBlock(
        call, 0, picks.bases.size(), [&](int64_t first, std::span<const int64_t> offsets) {
          Interruption::Report(std::ssize(offsets) * (columns.size() + 16));
          for (const int64_t offset : offsets) {
            if (adds_floats && picks.slice == 1) {
              call.out()[offset] += call.in(2)[first++];
              continue;
            }
            std::byte* to = call.out<std::byte>() + (offset + columns.begin) * size;
            const void* operands[] = {
                to, call.in<std::byte>(2) + (first++ * picks.slice + columns.begin) * size};
            loop.Run(operands, to, columns.size());
          }
        });
  }
};

MadeKernel MakeScatter(const KernelRequest& request, const Indexer& indexer, op::ScatterMode mode) {
  using enum op::BinaryKind;
  const ElementType type = request.in[0].type;
  std::optional<BlockCode::Loop> loop;
  if (mode != op::ScatterMode::kAssign) {
    static const Op kOps[] = {op::Binary{kAdd}, op::Binary{kMul}, op::Binary{kMin},
                              op::Binary{kMax}};
    BlockCode code(request.cpu.isa, request.memory());
    code.Add(kOps[static_cast<int>(mode) - 1], {code.AddOperand(type), code.AddOperand(type)},
             type);
    if (code.loops().size() != 1 || code.type(code.loops()[0].result) != type) return nullptr;
    loop = code.loops()[0];
  }
  auto kernel = RangeKernel::Create(request, "scatter", Backend::kNative);
  kernel->mutable_traits().in_place = 1;
  kernel->AddCopyOfOperand(request.in[0].bytes());
  constexpr int64_t kColumns = 256;
  const int64_t slice = indexer.picks.slice;
  const bool adds_floats = mode == op::ScatterMode::kAdd && type == ElementType::kF32;
  kernel->AddPhase(CeilDiv(slice, kColumns),
                   CostOf(indexer.picks.bases.size(), kColumns, indexer.size),
                   [=](const Call& call, int64_t begin, int64_t end) {
                     const Interval columns = {begin * kColumns, std::min(end * kColumns, slice)};
                     return loop ? indexer.Combine(call, columns, *loop, adds_floats)
                                 : indexer.Assign(call, columns);
                   });
  return kernel;
}

}  // namespace

MadeKernel MakeNativeIndexing(const KernelRequest& request) {
  const std::optional<Picks> picks = Picks::Of(request.op, request.in);
  if (!picks) return nullptr;
  const ElementType type = request.in[1].type;
  if (type != ElementType::kI32 && type != ElementType::kI64) return nullptr;
  const Indexer indexer = {*picks, type == ElementType::kI32 ? Locate<int32_t> : Locate<int64_t>,
                           static_cast<int64_t>(SizeOf(request.in[0].type))};
  if (picks->scatter) return MakeScatter(request, indexer, *picks->scatter);
  auto kernel = RangeKernel::Create(request, "gather", Backend::kNative);
  kernel->AddPhase(picks->bases.size(), CostOf(picks->slice * indexer.size + 16),
                   [indexer, singles = SinglesRoutineFor(*picks, type, indexer.size)](
                       const Call& call, int64_t begin, int64_t end) {
                     return singles != nullptr ? singles(indexer.picks, call, begin, end)
                                               : indexer.Gather(call, begin, end);
                   });
  return kernel;
}

}  // namespace infer
