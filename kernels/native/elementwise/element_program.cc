// Any run of element-wise ops in one pass over memory, a block at a time.
#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <optional>
#include <span>

#include "base/buffer.h"
#include "base/elements.h"
#include "base/errors.h"
#include "base/permutation.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/elementwise/block_code.h"
#include "kernels/native/factories.h"
#include "kernels/native/movement/mover.h"
#include "kernels/native/native.h"
#include "kernels/native/partition.h"
#include "kernels/row_kernel.h"
#include "kernels/strided_view.h"

namespace infer {
namespace {

constexpr int kMostOperands = lowered::ElementProgram::kArity.most;
static_assert(kMostOperands <= kMinCallInputs, "a chain gives each stage that many");
// An instruction takes at most two casts in, its loop and two casts out.
static_assert(kMostOperands + 5 * lowered::ElementProgram::kMostInstructions <=
              BlockCode::kMostValues);

// An operand as dense blocks of the result's shape.
class BlockSource {
 public:
  // What its buffer holds.
  struct Held {
    int64_t offset = -1;
    int64_t count = 0;
    int64_t until = 0;  // It serves every later block that ends by this element of the result.
  };

  BlockSource(const Fact& operand, const Shape& shape)
      : view_(StridedView::Broadcast(operand.shape, shape)),
        size_(static_cast<int64_t>(SizeOf(operand.type))),
        dense_(operand.count() == Count(shape)),
        is_row_(view_.step() == 1 && operand.count() == run()) {}

  bool dense() const { return dense_; }
  int64_t run() const { return view_.dims().back(); }

  const void* Block(const std::byte* data, Interval block, std::byte* buffer, Held& held) const {
    if (dense_) return data + block.begin * size_;
    if (block.end <= held.until && block.size() <= held.count) return buffer;
    const int64_t column = block.begin % run();
    if (is_row_ && column == 0 && held.offset == 0 && held.count >= block.size()) return buffer;
    const int64_t offset = is_row_ ? column : view_.OffsetOf(block.begin);
    const bool one_run = column + block.size() <= run();
    if (one_run && view_.step() == 1) return data + offset * size_;
    // Axes that repeat take turns with axes that do not.
    const int64_t span = one_run ? 0 : run() * view_.dims()[view_.dims().size() - 2];
    const bool repeats =
        one_run || (view_.step() == 1 && column == 0 && block.begin % span + block.size() <= span);
    held.until = one_run ? block.begin - column + run() : 0;
    if (repeats && held.offset == offset && held.count >= block.size()) return buffer;
    held.offset = repeats ? offset : -1;
    held.count = block.size();
    if (!one_run && view_.step() == 1 && column == 0 && block.size() % run() == 0) {
      for (int64_t at = block.begin, end = 0; at < block.end; at = end) {
        end = std::min(RoundUp(at + 1, span), block.end);
        CopyLine(buffer + (at - block.begin) * size_, data + view_.OffsetOf(at) * size_,
                 run() * size_, (end - at) / run(), 0);
      }
      return buffer;
    }
    // A call for each run would cost more than so few elements.
    if (constexpr int64_t kShortRun = 8; run() < kShortRun && size_ == sizeof(float)) {
      view_.ForEach(block.begin, block.size(), [&](int64_t done, int64_t from) {
        std::memcpy(buffer + done * sizeof(float), data + from * sizeof(float), sizeof(float));
      });
      return buffer;
    }
    view_.ForEachRun(block.begin, block.size(), [&](int64_t done, int64_t from, int64_t length) {
      if (view_.step() == 1) {
        std::memcpy(buffer + done * size_, data + from * size_, length * size_);
      } else {
        CopyLine(buffer + done * size_, data + from * size_, size_, length, 0);
      }
    });
    return buffer;
  }

 private:
  StridedView view_;
  int64_t size_;
  bool dense_;
  bool is_row_;  // One run, which repeats: the usual bias or scale.
};

class ElementMap final : public RowKernel {
 public:
  ElementMap(const KernelRequest& request, BlockCode code)
      : code_(std::move(code)),
        sources_(request.memory()),
        count_(request.out[0].count()),
        out_bytes_(static_cast<int64_t>(SizeOf(request.out[0].type))) {
    const Shape& shape = request.out[0].shape;
    sources_.reserve(request.in.size());
    int64_t period = 1;
    for (int i = 0; i < request.in.size(); ++i) {
      const BlockSource& source = sources_.emplace_back(request.in[i], shape);
      if (!source.dense() && source.run() > kBlock) long_run_ = std::min(long_run_, source.run());
      if (!source.dense() && source.run() <= kBlock) period = std::max(period, source.run());
      if (source.dense() && request.in[i].bytes() == request.out[0].bytes())
        traits_.in_place |= 1U << i;
    }
    // Blocks start where a short operand does, and if they can, on a whole vector.
    if (const int64_t aligned = std::lcm(period, 16); aligned <= kBlock) period = aligned;
    block_ = kBlock / period * period;
    PlaceBuffers();
    traits_.name = "elementwise";
    traits_.flops = static_cast<double>(count_ * std::ssize(code_.loops()));
    traits_.cycles = static_cast<double>(count_) * (code_.cycles() + 0.25);
    traits_.chunks = {ChunksFor(traits_.cycles, CeilDiv(count_, block_), request.cpu)};
    if (shape.rank() < 2 || !sources_[0].dense() || request.in[0].type != ElementType::kF32 ||
        request.out[0].type != ElementType::kF32 || ComputesIntegers())
      return;
    const int64_t row = Count(shape, shape.rank() - (shape.rank() == 4 ? 2 : 1), shape.rank());
    rows_ = {count_ / row, count_ / row, row, row, CeilDiv(4 * kBlock, row)};
  }

  absl::Status Run(const Call& call, int /*phase*/, int64_t chunk) override {
    const Interval blocks = Share(CeilDiv(count_, block_), traits_.chunks[0], chunk);
    const Interval range = {blocks.begin * block_, std::min(blocks.end * block_, count_)};
    return Map(call, range, call.in<std::byte>(0), 0,
               call.out<std::byte>() + range.begin * out_bytes_)
               ? absl::OkStatus()
               : Invalid("an integer is divided by zero");
  }

  void ComputeRows(const Call& call, const Band& band) const override {
    Map(call, {band.rows.begin * rows_.out_size, band.rows.end * rows_.out_size},
        reinterpret_cast<const std::byte*>(band.in), band.in_first * rows_.in_size,
        reinterpret_cast<std::byte*>(band.out));
  }

 private:
  // A few buffers of this many f32 fit in the first-level cache. With more, the first loop's loads
  // and the last one's stores would each wait for memory alone.
  static constexpr int64_t kBlock = 512;

  // They may be divided by zero, and a band has no way to fail.
  bool ComputesIntegers() const {
    return std::ranges::any_of(code_.loops(), [&](const BlockCode::Loop& loop) {
      return IsInteger(code_.type(loop.result));
    });
  }

  // An operand that is spread keeps its buffer. A result takes one that is no longer read.
  void PlaceBuffers() {
    uint8_t last_reader[BlockCode::kMostValues] = {};
    size_t widest = 1;
    for (const BlockCode::Loop& loop : code_.loops()) {
      widest = std::max(widest, SizeOf(code_.type(loop.result)));
      for (const uint8_t operand : loop.operands) {
        last_reader[operand] = loop.result;
        widest = std::max(widest, SizeOf(code_.type(operand)));
      }
    }
    buffer_bytes_ =
        RoundUp(std::min(block_, count_) * static_cast<int64_t>(widest), kBufferAlignment);
    uint64_t taken = 0;
    const auto take = [&](size_t value) {
      buffers_[value] = std::countr_one(taken);
      taken |= uint64_t{1} << buffers_[value];
      traits_.scratch_bytes =
          std::max<size_t>(traits_.scratch_bytes, (buffers_[value] + 1) * buffer_bytes_);
    };
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (!sources_[i].dense()) take(i);
    }
    for (const BlockCode::Loop& loop : code_.loops()) {
      if (&loop != &code_.loops().back()) take(loop.result);
      for (const uint8_t operand : loop.operands) {
        if (operand >= sources_.size() && last_reader[operand] == loop.result)
          taken &= ~(uint64_t{1} << buffers_[operand]);
      }
    }
  }

  // `first` is the first operand from its element `skipped` on, and `out` the range's own result.
  bool Map(const Call& call, Interval range, const std::byte* first, int64_t skipped,
           std::byte* out) const {
    const void* values[BlockCode::kMostValues];
    BlockSource::Held held[kMostOperands];
    const auto buffer = [&](size_t value) {
      return call.scratch + buffers_[value] * buffer_bytes_;
    };
    int64_t run_end = 0;
    for (Interval block = {0, range.begin}; block.end < range.end;) {
      const int64_t at = block.end;
      if (at >= run_end) run_end = long_run_ < count_ ? RoundUp(at + 1, long_run_) : count_;
      block = {at, std::min({at + block_, range.end, run_end})};
      values[0] = sources_[0].Block(first, {block.begin - skipped, block.end - skipped}, buffer(0),
                                    held[0]);
      for (int i = 1; i < std::ssize(sources_); ++i)
        values[i] = sources_[i].Block(call.in<std::byte>(i), block, buffer(i), held[i]);
      for (const BlockCode::Loop& loop : code_.loops()) {
        std::byte* to = &loop == &code_.loops().back() ? out + (at - range.begin) * out_bytes_
                                                       : buffer(loop.result);
        if (!loop.Run(values, to, block.size())) return false;
        values[loop.result] = to;
      }
    }
    return true;
  }

  BlockCode code_;
  std::pmr::vector<BlockSource> sources_;
  int64_t count_;
  int64_t out_bytes_;
  int64_t block_ = kBlock;
  // The shortest run of an operand that is longer than a block. No block crosses its ends.
  int64_t long_run_ = kMaxElements;
  int64_t buffer_bytes_ = 0;
  uint8_t buffers_[BlockCode::kMostValues] = {};  // By value.
};

// Whether the first two instructions are an f32 product, `value`, and a sum that alone reads it.
bool StartsMultiplyAdd(std::span<const lowered::ElementProgram::Instruction> code, int value) {
  const auto is = [&](size_t i, op::BinaryKind kind) {
    const auto* binary = code[i].op.As<op::Binary>();
    return binary != nullptr && binary->kind == kind && code[i].type == ElementType::kF32;
  };
  const auto reads = [&](const auto& instruction) {
    return std::ranges::count(instruction.operands, value);
  };
  return code.size() >= 2 && is(0, op::BinaryKind::kMul) && is(1, op::BinaryKind::kAdd) &&
         reads(code[1]) == 1 && std::ranges::none_of(code.subspan(2), reads);
}

std::optional<BlockCode> CodeFor(const Op& op, Facts in, ElementType type, Isa isa,
                                 std::pmr::memory_resource* memory) {
  const auto* program = op.As<lowered::ElementProgram>();
  if (program == nullptr && op.As<op::Unary>() == nullptr && op.As<op::Binary>() == nullptr &&
      op.As<op::Select>() == nullptr && op.As<op::Cast>() == nullptr)
    return std::nullopt;
  BlockCode code(isa, memory);
  int values[kMostOperands + lowered::ElementProgram::kMostInstructions];
  int count = 0;
  for (; count < in.size(); ++count) values[count] = code.AddOperand(in[count].type);
  if (program == nullptr) {
    if (code.Add(op, IdentityPermutation(in.size()), type) < 0) return std::nullopt;
    return code;
  }
  for (std::span rest = program->code; !rest.empty(); rest = rest.subspan(1)) {
    Ints operands = rest[0].operands;
    const bool fuses = StartsMultiplyAdd(rest, count);
    if (fuses) {
      rest = rest.subspan(1);
      operands.push_back(rest[0].operands[rest[0].operands[0] == count++ ? 1 : 0]);
    }
    for (int64_t& operand : operands) operand = values[operand];
    values[count] =
        fuses ? code.AddMultiplyAdd(operands) : code.Add(rest[0].op, operands, rest[0].type);
    if (values[count++] < 0) return std::nullopt;
  }
  return code;
}

}  // namespace

bool FitsElementProgram(const Op& op, Facts in, ElementType result) {
  return op.As<lowered::ElementProgram>() == nullptr &&
         CodeFor(op, in, result, Isa::kScalar, std::pmr::new_delete_resource());
}

MadeKernel MakeElementProgram(const KernelRequest& request) {
  std::optional<BlockCode> code =
      CodeFor(request.op, request.in, request.out[0].type, request.cpu.isa, request.memory());
  if (!code) return nullptr;
  return request.New<ElementMap>(request, *std::move(code));
}

}  // namespace infer
