#include "graph/widen_halves.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/elements.h"
#include "graph/control_flow.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/overlap_add.h"
#include "ops/convolution/pooling.h"
#include "ops/elementwise/elementwise.h"
#include "ops/elementwise/rotary.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/movement/reshape.h"
#include "ops/movement/write_rows.h"
#include "ops/product/fourier.h"
#include "ops/product/matmul.h"
#include "ops/product/recurrent.h"
#include "ops/reduction/normalization.h"
#include "ops/reduction/reduction.h"
#include "ops/sampling/resize.h"
#include "ops/sampling/sampling.h"

namespace infer {
namespace {

bool IsSmoothArithmetic(const Op& op) {
  if (const auto* unary = op.As<op::Unary>()) {
    using enum op::UnaryKind;
    const op::UnaryKind kind = unary->function.kind;
    return kind != kFloor && kind != kCeil && kind != kRound && kind != kSign;
  }
  if (const auto* binary = op.As<op::Binary>()) return binary->kind <= op::BinaryKind::kPow;
  return op.As<op::Reduce>() != nullptr || op.As<op::CumSum>() != nullptr ||
         op.As<op::Softmax>() != nullptr || op.As<op::LayerNorm>() != nullptr ||
         op.As<op::Pool>() != nullptr || op.As<op::Lrn>() != nullptr ||
         op.As<op::MatMul>() != nullptr || op.As<op::Conv>() != nullptr ||
         op.As<op::ConvTranspose>() != nullptr || op.As<op::Recurrent>() != nullptr ||
         op.As<op::Fourier>() != nullptr || op.As<op::GridSample>() != nullptr ||
         op.As<op::RoiAlign>() != nullptr || op.As<op::Resize>() != nullptr ||
         op.As<op::Rotary>() != nullptr || op.As<op::OverlapAdd>() != nullptr;
}

bool OnlyMovesValues(const Op& op) {
  return op::IsView(op) || op.As<op::Transpose>() != nullptr || op.As<op::Slice>() != nullptr ||
         op.As<op::Expand>() != nullptr || op.As<op::Concat>() != nullptr ||
         op.As<op::Pad>() != nullptr || op.As<op::Select>() != nullptr ||
         op.As<op::Gather>() != nullptr || op.As<op::Tile>() != nullptr ||
         op.As<op::WriteRows>() != nullptr;
}

// Gives 16-bit values an f32 twin. A widened node computes the twin and a Cast gives the value
// itself; the Casts that nothing reads are dropped at the end.
class HalfWidener {
 public:
  explicit HalfWidener(Graph& graph)
      : graph_(graph), twins_(graph.values.size(), kNoValue), origins_(graph.values.size()) {}

  void Run() && {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      ChangeSubgraphs(node.op, [](Graph& inner) {
        WidenHalves(inner);
        return absl::OkStatus();
      }).IgnoreError();
      if (ShouldWiden(node)) {
        Widen(std::move(node));
      } else {
        if (node.op.As<op::Cast>() != nullptr) SeeThrough(node);
        graph_.nodes.push_back(std::move(node));
      }
    }
    RemoveUnused(graph_);
  }

 private:
  bool IsHalf(ValueId id) const {
    return id != kNoValue && (graph_.values[id].type == ElementType::kF16 ||
                              graph_.values[id].type == ElementType::kBf16);
  }

  bool ShouldWiden(const Node& node) const {
    if (!std::ranges::all_of(node.outputs, [&](ValueId id) { return IsHalf(id); })) return false;
    if (!OnlyMovesValues(node.op)) return IsSmoothArithmetic(node.op);
    return !GrowsCache(node) && std::ranges::any_of(node.inputs, [&](ValueId id) {
      return IsHalf(id) && origins_[id] != Origin::kRounded;
    });
  }

  bool AddsRowsToInput(const Node& node) const {
    return (node.op.As<op::Concat>() != nullptr || node.op.As<op::WriteRows>() != nullptr) &&
           std::ranges::count(graph_.inputs, node.inputs[0]) > 0;
  }

  bool GrowsCache(const Node& node) const {
    return AddsRowsToInput(node) && std::ranges::count(graph_.outputs, node.outputs[0]) > 0;
  }

  // The casts around a run of arithmetic go. One straight after another still rounds.
  void SeeThrough(Node& cast) {
    ValueId& source = cast.inputs[0];
    const ValueId result = cast.outputs[0];
    if (IsHalf(result) && graph_.values[source].type == ElementType::kF32) {
      twins_[result] = source;
      origins_[result] = Origin::kCast;
    } else if (IsHalf(source) && origins_[source] == Origin::kComputed &&
               graph_.values[result].type == ElementType::kF32) {
      source = twins_[source];
    }
  }

  ValueId AddTwin(ValueId id) {
    graph_.values.push_back(graph_.values[id].Like(ElementType::kF32));
    return twins_[id] = static_cast<ValueId>(graph_.values.size() - 1);
  }

  void Widen(Node node) {
    Origin origin = OnlyMovesValues(node.op) ? Origin::kCast : Origin::kComputed;
    for (ValueId& id : node.inputs) {
      if (!IsHalf(id)) continue;
      origin = std::max(origin, origins_[id]);
      if (twins_[id] == kNoValue)
        graph_.nodes.push_back({op::Cast{ElementType::kF32}, {id}, {AddTwin(id)}, node.sources});
      id = twins_[id];
    }
    // A cache with ports of f32 is not rounded again in each Run.
    if (AddsRowsToInput(node)) origin = Origin::kComputed;
    const ValueIds results = node.outputs;
    for (ValueId& id : node.outputs) id = AddTwin(id);
    graph_.nodes.push_back(node);
    for (const ValueId id : results) {
      origins_[id] = origin;
      graph_.nodes.push_back({op::Cast{graph_.values[id].type}, {twins_[id]}, {id}, node.sources});
    }
  }

  // Why a value's twin may have more digits than it.
  enum class Origin : uint8_t { kRounded, kCast, kComputed };

  Graph& graph_;
  std::vector<ValueId> twins_;  // By value.
  std::vector<Origin> origins_;
};

}  // namespace

void WidenHalves(Graph& graph) { HalfWidener(graph).Run(); }

bool NeedsWidening(const Op& op, Facts in, const Tensor& result) {
  if (result.type() != ElementType::kF16 || !IsSmoothArithmetic(op)) return false;
  const auto share = [](const Tensor& tensor, auto test) {
    const int64_t count = Count(tensor.shape());
    double passed = 0;
    for (int64_t i = 0; i < count; ++i) passed += test(std::abs(RealAt(tensor, i))) ? 1 : 0;
    return passed / static_cast<double>(std::max<int64_t>(count, 1));
  };
  const auto arises = [&](auto test) {
    double before = 0;
    for (int i = 0; i < in.size(); ++i) {
      if (in.has(i) && in[i].type == result.type())
        before = std::max(before, share(in[i].value, test));
    }
    return share(result, test) > before;
  };
  return arises([](double x) { return std::isinf(x); }) ||
         arises([](double x) { return x < 0x1p-14; });
}

}  // namespace infer
