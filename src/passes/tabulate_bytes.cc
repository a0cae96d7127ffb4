// A function of one quantised tensor has only 256 results, so it becomes a Gather from their table.

#include <algorithm>
#include <array>
#include <numeric>

#include "ops/elementwise/elementwise.h"
#include "ops/movement/indexing.h"
#include "ops/product/quantized.h"
#include "passes/pattern.h"
#include "passes/rules.h"

namespace infer {
namespace {

constexpr int64_t kByteValues = 256;

class ByteFunction {
 public:
  explicit ByteFunction(Rewriter& r) : r_(r) {}

  // Whether the value is made, element by element, of scalar constants and of one tensor of bytes.
  bool Follow(ValueId id) {
    constexpr int kMostNodes = 24;
    const Fact& fact = r_.fact(id);
    if (fact.value) return fact.rank() == 0;
    const Node* node = r_.builder().producer(id);
    if (++nodes_ > kMostNodes) return false;
    if (IsTable(node)) return Follow(node->inputs[1]);
    if (op::IsByte(fact.type)) {
      if (source == kNoValue) source = id;
      return source == id;
    }
    if (node == nullptr || fact.type != ElementType::kF32) return false;
    const auto* unary = node->op.As<op::Unary>();
    if (node->op.As<op::Dequantize>() != nullptr)
      return GridOf(r_, node->inputs) && Follow(node->inputs[0]);
    if (unary == nullptr && node->op.As<op::Binary>() == nullptr) return false;
    only_clamps &= unary != nullptr && unary->function.kind == op::UnaryKind::kClamp;
    return std::ranges::all_of(node->inputs, [&](ValueId input) { return Follow(input); });
  }

  // The value, were the source `bytes`. It folds.
  ValueId At(ValueId id, ValueId bytes) const {
    if (id == source) return bytes;
    if (r_.fact(id).value) return id;
    Node node = *r_.builder().producer(id);
    for (ValueId& input : node.inputs) input = At(input, bytes);
    return r_.Emit(node.op, node.inputs).id();
  }

  ValueId source = kNoValue;
  bool only_clamps = true;

 private:
  bool IsTable(const Node* node) const {
    if (node == nullptr || node->op.As<op::Gather>() == nullptr) return false;
    const Fact& table = r_.fact(node->inputs[0]);
    return table.value && op::IsByte(table.type) && table.shape == Shape{kByteValues} &&
           op::IsByte(r_.fact(node->inputs[1]).type);
  }

  Rewriter& r_;
  int nodes_ = 0;
};

}  // namespace

Expr TabulateBytes(Rewriter& r, const Node& node, const Fact& /*result*/) {
  if (node.op.As<op::Quantize>() == nullptr || !GridOf(r, node.inputs) ||
      r.builder().context().evaluator == nullptr)
    return {};
  ByteFunction function(r);
  if (!function.Follow(node.inputs[0]) || function.source == kNoValue) return {};
  // What made the bytes may well clamp and round again for nothing.
  if (function.only_clamps && r.Producer<op::Quantize>(function.source)) return {};
  // An i8 that is negative counts from the table's end, which is where its bits point too.
  std::array<uint8_t, kByteValues> bits;
  std::iota(bits.begin(), bits.end(), 0);
  const Shape shape = {kByteValues};
  const ValueId bytes = r.builder().Constant(
      Tensor::Copy({r.fact(function.source).type, shape, bits.data(), bits.size()}));
  const Expr table =
      r.Emit(node.op, {function.At(node.inputs[0], bytes), node.inputs[1], node.inputs[2]});
  return Gather(table, r.expr(function.source));
}

}  // namespace infer
