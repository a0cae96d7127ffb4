#include "plan/skip_padding.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "base/elements.h"
#include "kernels/lowered_ops.h"
#include "kernels/native/native.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/reduction/normalization.h"

namespace infer {
namespace {

using lowered::StridedAttention;

// Any value is taken as [batch, rows, the rest] in memory, whatever its shape. It is partial if no
// reader needs the rows past a sequence's length.
class PaddingSkipper {
 public:
  PaddingSkipper(Graph& graph, Dim batch, Dim rows)
      : graph_(graph),
        batch_(batch),
        rows_(rows),
        partial_(graph.values.size(), true),
        late_(graph.values.size()),
        drops_(graph.nodes.size(), kNoOperand) {
    for (const Node& node : graph.nodes) {
      const bool late =
          node.op.As<StridedAttention>() != nullptr ||
          std::ranges::any_of(node.inputs, [&](ValueId id) { return id != kNoValue && late_[id]; });
      for (const ValueId id : node.outputs) late_[id] = late;
    }
  }

  void Run(bool keeps_bf16_whole) && {
    for (const ValueId id : graph_.outputs) partial_[id] = false;
    for (auto index = static_cast<int>(graph_.nodes.size()); index-- > 0;) {
      const Node& node = graph_.nodes[index];
      const uint32_t passed = PartialOperands(index);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] != kNoValue && (i >= 32 || (passed >> i & 1U) == 0))
          partial_[node.inputs[i]] = false;
      }
    }
    const auto skips = [&](const Node& node) {
      return IsPartial(node) && (IsDense(node) || IsNorm(node)) &&
             !(keeps_bf16_whole && node.op.As<lowered::Bf16Linear>() != nullptr);
    };
    if (masks_.empty() || std::ranges::none_of(graph_.nodes, skips)) return;

    std::vector<Node> tests;
    ValueIds operands = masks_;
    std::vector<Node> nodes;
    const ValueId lengths = AddValue(Fact::OfDims(ElementType::kI64, {batch_}));
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      Node& node = nodes.emplace_back(std::move(graph_.nodes[index]));
      if (skips(node)) {
        node.op = lowered::OnLiveRows{node.op};
        node.inputs.resize(lowered::OnLiveRows::kLengths, kNoValue);
        node.inputs.push_back(lengths);
      } else if (SkipsQueries(node)) {
        node.inputs.push_back(lengths);
      } else if (drops_[index] != kNoOperand) {
        operands.push_back(AddTest(drops_[index], nodes, tests));
      }
    }
    tests.push_back({lowered::LiveLengths{least_}, operands, {lengths}});
    Arrange(std::move(nodes), std::move(tests));
  }

 private:
  static constexpr int kNoOperand = -1;

  Dims DimsOf(ValueId id) const { return graph_.values[id].dims(); }
  bool IsPartial(const Node& node) const {
    return node.outputs.size() == 1 && partial_[node.outputs[0]];
  }

  // Its last axis is one row.
  bool HasRows(ValueId id) const {
    const Dims dims = DimsOf(id);
    return dims.rank() > 1 && dims.Product(0, dims.rank() - 1).Is(batch_ * rows_);
  }
  bool StartsWithRows(ValueId id) const {
    const Dims dims = DimsOf(id);
    return dims.rank() > 2 && dims[0].Is(batch_) && dims[1].Is(rows_);
  }

  bool IsDense(const Node& node) const {
    const auto* bf16 = node.op.As<lowered::Bf16Linear>();
    const auto* product =
        bf16 != nullptr ? std::get_if<op::MatMul>(&bf16->product) : node.op.As<op::MatMul>();
    if (product == nullptr || product->transpose_a) return false;
    const Fact& weights = graph_.values[node.inputs[1]];
    return weights.type == ElementType::kF32 && weights.is_constant() && weights.rank() == 2 &&
           HasRows(node.outputs[0]);
  }

  bool IsNorm(const Node& node) const {
    const auto* norm = node.op.As<op::LayerNorm>();
    if (norm == nullptr || !HasRows(node.inputs[0])) return false;
    const Fact& x = graph_.values[node.inputs[0]];
    const auto is_row = [&](ValueId id) {
      return id == kNoValue || DimsOf(id).Product().Is(x.dims().back());
    };
    return x.type == ElementType::kF32 && (norm->axis + 1) % x.rank() == 0 &&
           !x.dims().back().is_open() && x.dim(-1) <= kLongestNativeRow &&
           std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_row);
  }

  // Whether the view's first axis is the operand's batch, and `axis` its rows.
  bool ReadsByRows(const lowered::MatrixView& view, ValueId id, int axis) const {
    const std::optional<Dim> row = DimsOf(id).Product().DividedExactlyBy(batch_ * rows_);
    if (!row || !view.shape[axis].Is(rows_) || !view.strides[axis].Is(*row) ||
        !(batch_.Is(1) || view.strides[0].Is(rows_ * *row)))
      return false;
    Dim reach = view.offset;
    for (int other = 1; other < view.shape.rank(); ++other) {
      if (other != axis) reach += (view.shape[other] - 1) * view.strides[other];
    }
    return !reach.is_open() && !row->is_open() && reach < *row;
  }

  // Null unless its mask can tell the lengths before any attention is computed.
  const StridedAttention* AsMasked(const Node& node) const {
    const auto* attention = node.op.As<StridedAttention>();
    if (attention == nullptr || node.inputs.size() != 4 || node.inputs[3] == kNoValue)
      return nullptr;
    const ValueId mask = node.inputs[3];
    const Dims dims = DimsOf(mask);
    const bool fits = dims.rank() > 2 && dims.rank() == attention->product.rank() &&
                      dims[0].Is(batch_) && attention->product[0].Is(batch_) &&
                      dims.back().Is(rows_);
    return fits && !late_[mask] && !graph_.values[mask].is_known() ? attention : nullptr;
  }

  bool SkipsQueries(const Node& node) const {
    const StridedAttention* attention = AsMasked(node);
    return attention != nullptr && IsPartial(node) && attention->perm[0] == 0 &&
           attention->perm[1] == attention->perm.rank() - 2 && StartsWithRows(node.outputs[0]);
  }

  // The operand of a Mul or a Select that counts for nothing in some rows, by an early value.
  int DroppedOperand(const Node& node) const {
    const auto* binary = node.op.As<op::Binary>();
    const bool multiplies = binary != nullptr && binary->kind == op::BinaryKind::kMul;
    if (!multiplies && node.op.As<op::Select>() == nullptr) return kNoOperand;
    const Fact& result = graph_.values[node.outputs[0]];
    for (int i = multiplies ? 0 : 1; i < std::ssize(node.inputs); ++i) {
      const ValueId test = node.inputs[multiplies ? 1 - i : 0];
      if (result.type == ElementType::kF32 && late_[node.inputs[i]] && !late_[test] &&
          !graph_.values[test].is_known() && SameShape(graph_.values[node.inputs[i]], result) &&
          graph_.values[test].rank() == result.rank() && StartsWithRows(test) &&
          StartsWithRows(node.outputs[0]))
        return i;
    }
    return kNoOperand;
  }

  // A bit for each operand of which the node needs only the live rows.
  uint32_t PartialOperands(int index) {
    const Node& node = graph_.nodes[index];
    if (const StridedAttention* attention = AsMasked(node)) {
      if (std::ranges::count(masks_, node.inputs[3]) == 0) masks_.push_back(node.inputs[3]);
      const int last = attention->product.rank() - 1;
      return (SkipsQueries(node) && ReadsByRows(attention->q, node.inputs[0], last - 1) ? 1U : 0U) |
             (ReadsByRows(attention->k, node.inputs[1], last) ? 2U : 0U) |
             (ReadsByRows(attention->v, node.inputs[2], last - 1) ? 4U : 0U);
    }
    if (node.op.As<op::Slice>() != nullptr && StartsWithRows(node.inputs[0])) {
      const auto cut = op::Slice::ResolveOpen(FactList(graph_, node.inputs))[1];
      if (!cut.step.Is(1) || cut.start.is_open() || cut.count.is_open() ||
          2 * (cut.start + cut.count).value() > rows_.value())
        return 0;
      least_ = std::max(least_, cut.start.value() + cut.count.value());
      return 1;
    }
    if (!IsPartial(node)) {
      drops_[index] = DroppedOperand(node);
      return drops_[index] != kNoOperand ? 1U << drops_[index] : 0;
    }
    if (op::IsView(node.op) || IsNorm(node)) return 1;
    if (IsDense(node)) return 0b1001;
    // Integers might be divided by a zero that lies in a skipped row.
    const Fact& result = graph_.values[node.outputs[0]];
    if (result.type != ElementType::kF32 ||
        (node.op.As<op::Unary>() == nullptr && node.op.As<op::Binary>() == nullptr))
      return 0;
    uint32_t alike = 0;
    for (size_t i = 0; i < node.inputs.size(); ++i)
      alike |= SameShape(graph_.values[node.inputs[i]], result) ? 1U << i : 0;
    return alike;
  }

  ValueId AddValue(Fact fact) {
    graph_.values.push_back(std::move(fact));
    return static_cast<ValueId>(graph_.values.size()) - 1;
  }

  // Gives the bools that are true where the last of `nodes` drops its operand.
  ValueId AddTest(int dropped, std::vector<Node>& nodes, std::vector<Node>& tests) {
    Node& node = nodes.back();
    const bool selects = node.op.As<op::Select>() != nullptr;
    const ValueId test = node.inputs[selects ? 0 : 1 - dropped];
    if (selects && dropped == 2) return test;
    const ValueId unread = AddValue(Fact::OfDims(ElementType::kBool, DimsOf(test)));
    if (selects) {
      tests.push_back({op::Unary{{op::UnaryKind::kNot}}, {test}, {unread}, node.sources});
      return unread;
    }
    // Zero times what a skipped row holds might be NaN.
    const ValueId zero = AddValue(Fact::Of(Tensor::Scalar(0.0F).value()));
    const ValueId product = AddValue(graph_.values[node.outputs[0]]);
    tests.push_back({op::Binary{op::BinaryKind::kEqual}, {test, zero}, {unread}, node.sources});
    Node select = {op::Select{},
                   {unread, zero, product},
                   std::exchange(node.outputs, {product}),
                   node.sources};
    nodes.push_back(std::move(select));
    return unread;
  }

  // The tests go first, after just what they need.
  void Arrange(std::vector<Node> nodes, std::vector<Node> tests) {
    std::vector<bool> needed(graph_.values.size());
    const auto need = [&](const Node& node) {
      for (const ValueId id : node.inputs) {
        if (id != kNoValue) needed[id] = true;
      }
    };
    const auto is_needed = [&](const Node& node) {
      return std::ranges::any_of(node.outputs, [&](ValueId id) { return needed[id]; });
    };
    std::ranges::for_each(tests, need);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      if (is_needed(*node)) need(*node);
    }
    nodes.insert(std::stable_partition(nodes.begin(), nodes.end(), is_needed), tests.begin(),
                 tests.end());
    graph_.nodes = std::move(nodes);
  }

  Graph& graph_;
  Dim batch_;
  Dim rows_;
  std::vector<bool> partial_;  // By value.
  std::vector<bool> late_;     // By value: it depends on some attention.
  std::vector<int> drops_;     // By node: its DroppedOperand.
  ValueIds masks_;
  int64_t least_ = 0;  // The rows that Slices read.
};

}  // namespace

void SkipPadding(Graph& graph, bool keeps_bf16_whole) {
  // In a shorter sequence, a product takes the time of its weights.
  constexpr int64_t kFewestRows = 16;
  for (const Node& node : graph.nodes) {
    const auto* attention = node.op.As<StridedAttention>();
    if (attention == nullptr || attention->mask.shape.empty()) continue;
    const Dim rows = attention->product.At(-2);
    if (rows.value() >= kFewestRows && rows.Is(attention->k.shape.back()))
      return PaddingSkipper(graph, attention->product[0], rows).Run(keeps_bf16_whole);
  }
}

}  // namespace infer
