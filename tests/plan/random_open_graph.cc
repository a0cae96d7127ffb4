#include "tests/plan/random_open_graph.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/movement/indexing.h"
#include "ops/movement/movement.h"
#include "ops/product/recurrent.h"
#include "ops/reduction/normalization.h"
#include "ops/reduction/selection.h"
#include "tests/support/sketch.h"

namespace infer::test {
namespace {

// Every value is [?, ?, ?].
class OpenGraphMaker {
 public:
  explicit OpenGraphMaker(Random& random) : random_(random) {}

  absl::StatusOr<Graph> Make() {
    values_ = {s_.Input("f32[?,?,8]"), s_.Input("f32[?,?,8]")};
    Exprs outputs;
    for (int64_t steps = Int(1, 7); steps > 0 && s_.builder().ok(); --steps) {
      const Expr x = random_.Chance(0.8) ? values_.back() : Any();
      if (x.id() != values_.back().id()) outputs.push_back(values_.back());
      const int64_t kind = Int(0, 2);
      const Expr y = kind == 0 ? Move(x) : kind == 1 ? Compute(x) : Layer(x);
      values_.push_back(y);
    }
    outputs.push_back(values_.back());
    if (random_.Chance(0.2)) outputs.push_back(Size());
    return s_.Finish(outputs);
  }

 private:
  int64_t Int(int64_t low, int64_t high) { return random_.Int(low, high); }
  Expr Any() { return values_[Int(0, std::ssize(values_) - 1)]; }
  Expr Weights(const Shape& shape) { return s_.Constant(random_.Uniform(shape, -0.4F, 0.4F)); }
  Expr Number(int64_t value) { return s_.Integers({value}); }

  Expr Size() {
    const Expr any = Any();
    const Expr size = DimOf(any, Int(0, 2));
    switch (Int(0, 6)) {
      case 0:
        return size / 2;
      case 1:
        return size - 1;
      case 2:
        return Binary(op::BinaryKind::kMin, size, DimOf(values_[0], 1));
      case 3:
        return Binary(op::BinaryKind::kMod, size, Number(3));
      case 4:
        return Number(Int(-2, 3));
      default:
        return size;
    }
  }

  Expr CountTo(Expr size) { return s_.Emit(op::Range{}, {Number(0), size, Number(1)}); }

  Expr Move(Expr x) {
    using enum op::PadMode;
    const int64_t axis = Int(0, 2);
    const Expr size = Size();
    switch (Int(0, 10)) {
      case 0:
        return Transpose(x, random_.Pick<Ints>({{1, 0, 2}, {0, 2, 1}, {2, 0, 1}}));
      case 1:
        return Slice(x, axis, Number(Int(0, 1)), size);
      case 2:
        return Slice(x, axis, size, Number(std::numeric_limits<int64_t>::max()));
      case 3:
        return random_.Chance() ? Slice(x, axis, -1, -1000, -1) : Slice(x, axis, 0, 1000, 2);
      case 4:
        return Concat({x, random_.Chance() ? x : Any()}, axis);
      case 5:
        return Reshape(
            x, Concat({DimOf(x, 0) * DimOf(x, 1), Number(random_.Pick({1, 2})), Number(-1)}, 0));
      case 6:
        return Reshape(Transpose(x, {1, 0, 2}), Concat({size, Number(-1), DimOf(x, 2)}, 0));
      case 7:
        return Expand(Slice(x, 1, 0, 1), Concat({Number(1), size, Number(1)}, 0));
      case 8:
        return s_.Emit(
            op::Tile{},
            {x, Concat({Number(1), Binary(op::BinaryKind::kMin, size, Number(2)), Number(1)}, 0)});
      case 9:
        return s_.Emit(op::Pad{random_.Pick({kConstant, kEdge, kWrap})},
                       {x, Concat({Number(Int(-1, 1)), size}, 0), {}, Number(axis)});
      default:
        return Gather(x, CountTo(size), axis);
    }
  }

  Expr Compute(Expr x) {
    const int64_t axis = Int(0, 2);
    switch (Int(0, 9)) {
      case 0:
        return x + Any();
      case 1:
        return x -
               Reduce(random_.Pick({op::ReduceKind::kMean, op::ReduceKind::kMax}), x, {axis}, true);
      case 2:
        return s_.Emit(op::Softmax{axis}, {x});
      case 3:
        return s_.Emit(op::LayerNorm{-1, 0.1F}, {x});
      case 4:
        return x / (Unary(op::UnaryKind::kAbs, Cast(Size(), ElementType::kF32)) + 1);
      case 5:
        return s_.Emit(op::CumSum{}, {x, Number(axis)});
      case 6:
        return s_.Emit(op::TopK{axis}, {x, Size()});
      case 7: {
        const Expr rows = Unsqueeze(CountTo(DimOf(x, 1)), {1});
        return Select(Binary(op::BinaryKind::kLess, CountTo(DimOf(x, 2)), rows), x, x * 0.5);
      }
      case 8: {
        const Expr count = Size();
        return s_.Emit(op::ScatterNd{op::ScatterMode::kAdd},
                       {x, Unsqueeze(CountTo(count), {1}), Slice(x, 0, Number(0), count)});
      }
      default: {
        const Exprs results = Sketch::If(
            Binary(op::BinaryKind::kLess, Size(), Number(4)), {x},
            [](const Exprs& in) { return Exprs{in[0] * 2}; },
            [](const Exprs& in) { return Exprs{Concat({in[0], in[0]}, 1)}; });
        return results.empty() ? x : results[0];
      }
    }
  }

  // With two heads, and perhaps with one head of keys and values for both.
  Expr Attend(Expr x, Expr memory) {
    const auto split = [&](Expr from, int64_t heads) {
      const Expr projected = MatMul(from, Weights({8, heads * 4}));
      return Transpose(
          Reshape(projected, Concat({DimOf(from, 0), DimOf(from, 1), s_.Integers({heads, 4})}, 0)),
          {0, 2, 1, 3});
    };
    const bool grouped = random_.Chance();
    const auto keys = [&] {
      const Expr own = split(memory, grouped ? 1 : 2);
      return grouped ? Expand(own, Concat({DimOf(memory, 0), s_.Integers({2, 1, 1})}, 0)) : own;
    };
    const Expr queries = split(x, 2);
    Expr scores = MatMul(queries, Transpose(keys(), {0, 1, 3, 2})) * 0.5;
    if (random_.Chance())
      scores = scores + Cast(CountTo(DimOf(memory, 1)), ElementType::kF32) * -0.1;
    const Expr mixed = MatMul(s_.Emit(op::Softmax{}, {scores}), keys());
    return Reshape(Transpose(mixed, {0, 2, 1, 3}), ShapeOf(x));
  }

  Expr Layer(Expr x) {
    if (x.fact().dim(2) != 8 && x.fact().dim(2) != kUnknownDim) x = values_[0];
    op::Window window = {{Int(1, 4)}, {Int(1, 2)}, {}, {Int(0, 1)}, {Int(0, 1)}};
    if (random_.Chance(0.3))
      window = {.size = window.size, .strides = window.strides, .padding = op::Padding::kSameUpper};
    switch (Int(0, 7)) {
      case 0:
        return Unary(op::UnaryKind::kTanh, MatMul(x, Weights({8, 8})) + x);
      case 1:
        return MatMul(x, Any(), false, true);
      case 2:
        return s_.Emit(op::Conv{window}, {x, Weights({8, 8, window.size[0]})});
      case 3:
        return s_.Emit(op::ConvTranspose{window}, {x, Weights({8, 8, window.size[0]})});
      case 4:
        window.ceil_mode = random_.Chance();
        window.size[0] += 1;
        return s_.Emit(op::Pool{op::PoolKind::kMax, window}, {x});
      case 5:
        return s_.Emit(op::Recurrent{op::CellKind::kGru}, {x, Weights({24, 8}), Weights({24, 8})});
      default:
        return Attend(x, random_.Chance() ? x : Concat({values_[0], x}, 1));
    }
  }

  Random& random_;
  Sketch s_;
  Exprs values_;
};

}  // namespace

absl::StatusOr<Graph> MakeRandomOpenGraph(Random& random) { return OpenGraphMaker(random).Make(); }

}  // namespace infer::test
