#include "tests/passes/random_graph.h"

#include <cmath>
#include <numbers>

#include "base/permutation.h"
#include "ops/convolution/convolution.h"
#include "ops/convolution/pooling.h"
#include "ops/movement/movement.h"
#include "ops/product/matmul.h"
#include "ops/reduction/normalization.h"
#include "ops/sampling/resize.h"
#include "tests/support/process.h"
#include "tests/support/sketch.h"

namespace infer::test {
namespace {

using enum op::UnaryKind;
using enum op::ReduceKind;

Shape DimsOf(Expr x) { return x.fact().shape; }

class GraphMaker {
 public:
  explicit GraphMaker(Random& random) : random_(random) {}

  absl::StatusOr<Graph> Make(GraphFamily family) {
    constexpr Expr (GraphMaker::* kMakers[])() = {&GraphMaker::Image, &GraphMaker::DenseChain,
                                                  &GraphMaker::Transformer, &GraphMaker::Tangle};
    outputs_.push_back((this->*kMakers[static_cast<int>(family)])());
    return s_.Finish(outputs_);
  }

 private:
  int64_t Int(int64_t low, int64_t high) { return random_.Int(low, high); }
  bool Chance(double probability = 0.5) { return random_.Chance(probability); }
  int64_t Width() { return Chance() ? random_.Pick({8, 16, 24, 32, 64}) : Int(1, 70); }

  Expr Input(const Shape& shape) { return s_.Input(ToString(Fact::Of(ElementType::kF32, shape))); }

  // Now and then they are run-time values.
  Expr Weights(const Shape& shape, int64_t fan_in = 12) {
    const auto scale = static_cast<float>(std::sqrt(3.0 / fan_in));
    if (Chance(0.06)) return Input(shape) * scale;
    return s_.Constant(random_.Uniform(shape, -scale, scale));
  }

  // An inner value with a second reader must survive fusion.
  Expr MaybeShow(Expr x) {
    if (Chance(0.04)) outputs_.push_back(x);
    return x;
  }

  Expr Activate(Expr x) {
    constexpr op::Activation kFunctions[] = {{kClamp, 0, 6}, {kLeakyRelu, 0.1F},
                                             {kElu, 1},      {kHardSwish, 1.0F / 6, 0.5F},
                                             {kSigmoid},     {kTanh},
                                             {kGelu},        {kSoftplus},
                                             {kAbs},         {kSin}};
    MaybeShow(x);
    switch (Int(0, 7)) {
      case 0:
        return x;
      case 1:
        return x * MaybeShow(Unary(kSigmoid, x));
      case 2:
        return x * 0.5 * (Unary(kErf, x / std::numbers::sqrt2) + 1);
      case 3:
      case 4:
        return s_.Emit(op::Unary{kFunctions[Int(0, std::ssize(kFunctions) - 1)]}, {x});
      default:
        return s_.Emit(op::Unary{op::Activation::Relu()}, {x});
    }
  }

  Expr Dense(Expr x, int64_t out) {
    const int64_t in = DimsOf(x).back();
    const bool transposed = Chance(0.3);
    x = MaybeShow(
        MatMul(x, Weights(transposed ? Shape{out, in} : Shape{in, out}, in), false, transposed));
    return Chance(0.8) ? x + Weights({out}) : x;
  }

  int64_t ChannelAxis() const { return channels_first_ ? 1 : 3; }
  int64_t Channels(Expr x) const { return DimsOf(x)[ChannelAxis()]; }
  Shape InLayout(const Shape& last) const {
    return channels_first_ ? Permuted(last, ChannelsFirstPermutation(4)) : last;
  }

  // Between two transpositions if the channels come first, as the importers write it.
  Expr Slide(const Op& op, Exprs operands) {
    if (!channels_first_) return s_.Emit(op, operands);
    operands[0] = Transpose(operands[0], ChannelsLastPermutation(4));
    return Transpose(s_.Emit(op, operands), ChannelsFirstPermutation(4));
  }

  op::Window PaddedWindow(const Ints& size, int64_t stride, int64_t dilation = 1) {
    op::Window window = {size, {stride, stride}, {dilation, dilation}};
    if (Chance(0.3)) {
      window.padding = random_.Pick({op::Padding::kSameUpper, op::Padding::kSameLower});
    } else {
      window.pads_begin = {size[0] / 2 * dilation, size[1] / 2 * dilation};
      window.pads_end = {(size[0] - 1) / 2 * dilation, (size[1] - 1) / 2 * dilation};
    }
    return window;
  }

  Expr Conv(Expr x, int64_t out, const Ints& size, int64_t stride = 1, int64_t groups = 1) {
    op::Conv conv = {PaddedWindow(size, stride, Chance(0.1) ? 2 : 1), groups};
    if (!conv.window.pads_begin.empty() && Chance(0.15)) {
      const Ints begin = std::exchange(conv.window.pads_begin, {});
      const Ints end = std::exchange(conv.window.pads_end, {});
      Ints pads = InLayout({0, begin[0], begin[1], 0});
      for (const int64_t pad : InLayout({0, end[0], end[1], 0})) pads.push_back(pad);
      x = s_.Emit(op::Pad{}, {x, s_.Integers(pads)});
    }
    const Shape filter = {out, Channels(x) / groups, size[0], size[1]};
    x = Slide(conv,
              {x, Weights(filter, Count(filter, 1, 4)), Chance(0.7) ? Weights({out}) : Expr()});
    if (Chance(0.7)) return x;
    x = x * (Weights(InLayout({1, 1, 1, out})) + 1);  // A batch norm.
    return x + Weights(InLayout({1, 1, 1, out}));
  }

  Expr Pool(Expr x, int64_t stride) {
    using op::PoolKind;
    const int64_t size = Int(2, 3);
    op::Pool pool = {random_.Pick({PoolKind::kMax, PoolKind::kMax, PoolKind::kAverage,
                                   PoolKind::kAverageWithPad}),
                     PaddedWindow({size, size}, stride)};
    pool.window.ceil_mode = stride > 1 && !pool.window.pads_begin.empty() && Chance(0.3);
    return Slide(pool, {x});
  }

  Ints Kernel() {
    return random_.Pick<Ints>({{1, 1}, {3, 3}, {3, 3}, {3, 3}, {5, 5}, {1, 7}, {7, 1}, {2, 2}});
  }

  Expr ImageBlock(Expr x) {
    const int64_t in = Channels(x);
    const int64_t width = Width();
    const int64_t stride = Chance(0.3) ? 2 : 1;
    const Ints kernel = Kernel();
    const Ints spatial = channels_first_ ? Ints{2, 3} : Ints{1, 2};
    switch (Int(0, 10)) {
      case 0:
        return Pool(x, Int(1, 2));
      case 1:
      case 2: {  // MobileNet's inverted residual.
        const int64_t wide = std::min<int64_t>(in * random_.Pick({1, 3, 6}), 144);
        Expr y = wide == in ? x : Activate(Conv(x, wide, {1, 1}));
        y = Activate(Conv(y, wide, Chance(0.8) ? Ints{3, 3} : kernel, stride, wide));
        y = Conv(y, stride == 1 ? in : width, {1, 1});
        return stride == 1 ? x + y : y;
      }
      case 3: {  // ResNet's bottleneck.
        Expr y = Activate(Conv(x, Width(), {1, 1}));
        y = Activate(Conv(y, Channels(y), {3, 3}, stride));
        const bool projected = stride > 1 || Chance();
        y = Conv(y, projected ? width : in, {1, 1});
        return Activate(y + (projected ? Conv(x, width, {1, 1}, stride) : x));
      }
      case 4: {  // Inception's branches.
        const Expr inner = Activate(Conv(x, Width(), {1, 1}));
        Exprs parts = {Activate(Conv(x, width, {1, 1})), Activate(Conv(inner, Width(), kernel))};
        if (Chance()) parts.push_back(Chance() ? Pool(x, 1) : Conv(Pool(x, 1), 16, {1, 1}));
        return Concat(parts, ChannelAxis());
      }
      case 5: {  // DenseNet's growth.
        const Expr y = Activate(x * Weights(InLayout({1, 1, 1, in})));
        return Concat({x, Conv(y, 16, kernel)}, ChannelAxis());
      }
      case 6: {  // Squeeze and excite.
        const Expr y = Activate(Conv(Reduce(kMean, x, spatial, true), width, {1, 1}));
        return x * Unary(kSigmoid, Conv(y, in, {1, 1}));
      }
      case 7: {  // ShuffleNet's split and shuffle.
        if (in % 2 != 0) return Conv(x, 2 * in, kernel, stride, in);
        const int64_t axis = ChannelAxis();
        const Expr half = Activate(Conv(Slice(x, axis, 0, in / 2), in / 2, kernel));
        Shape pairs = DimsOf(x);
        pairs[axis] = in / 2;
        pairs.insert(pairs.begin() + axis, 2);
        Ints swap = IdentityPermutation(5);
        std::swap(swap[axis], swap[axis + 1]);
        const Expr joined = Concat({Slice(x, axis, in / 2, in), half}, axis);
        return Reshape(Transpose(Reshape(joined, pairs), swap), DimsOf(x));
      }
      case 8: {  // A feature pyramid's sum.
        const op::Resize resize = {
            spatial, random_.Pick({op::Interpolation::kNearest, op::Interpolation::kLinear})};
        const Ints sizes = {DimsOf(x)[spatial[0]], DimsOf(x)[spatial[1]]};
        return x + s_.Emit(resize, {Conv(x, in, kernel, 2), {}, {}, s_.Integers(sizes)});
      }
      default: {
        const int64_t groups = in % 2 == 0 && Chance(0.2) ? 2 : 1;
        return Activate(Conv(x, width * groups, kernel, stride, groups));
      }
    }
  }

  Expr Image() {
    channels_first_ = Chance();
    // A large image is cut into bands of rows, which a small one never is.
    const bool large = Chance(kSanitized ? 0.1 : 0.2);
    const Shape shape = {large ? Int(1, 2) : Int(1, 4), large ? Int(40, 90) : Int(1, 20),
                         large ? Int(40, 70) : Int(1, 20), Chance(0.3) ? 3 : Width()};
    Expr x = Input(InLayout(shape));
    if (shape[3] <= 3)
      x = Activate(Conv(x, 32, random_.Pick<Ints>({{3, 3}, {7, 7}}), large ? 2 : 1));
    for (int64_t blocks = Int(1, large ? 2 : 5); blocks > 0; --blocks) x = MaybeShow(ImageBlock(x));
    switch (Int(0, 7)) {
      case 0:
        return Reduce(kMean, x, {0, 1, 2, 3}, false);
      case 1:
        return Reduce(kSum, x, {0, 1, 2, 3}, false) / static_cast<double>(x.fact().count());
      case 2:
        return Dense(Reduce(kMean, x, channels_first_ ? Ints{2, 3} : Ints{1, 2}, false), 10);
      case 3:
        return large ? x : Dense(Reshape(x, {shape[0], -1}), Width());
      default:
        return x;
    }
  }

  Expr DenseChain() {
    const int64_t rows = random_.Pick<int64_t>({1, 1, Int(2, 17), Int(18, 200), Int(900, 3000)});
    const auto width = [&] {
      return rows < 20 && Chance(0.4) ? Int(100, 600) : Chance(0.15) ? 1 : Width();
    };
    Expr x = Input(Chance(0.7) ? Shape{rows, width()} : Shape{rows, Int(1, 2), width()});
    for (int64_t layers = Int(1, 5); layers > 0; --layers) {
      const bool residual = Chance(0.2);
      const Expr y = Activate(Dense(x, residual ? DimsOf(x).back() : width()));
      x = MaybeShow(residual ? x + y : y);
      if (Chance(0.1)) x = Reshape(x, {rows, -1});
      if (Chance(0.1)) x = Concat({x, Dense(x, 16)}, -1);
    }
    return Chance(0.2) ? s_.Emit(op::Softmax{-1, Chance()}, {x}) : x;
  }

  Expr Normalize(Expr x) {
    const Shape width = {DimsOf(x).back()};
    if (Chance()) return s_.Emit(op::LayerNorm{-1, 1e-3F}, {x, Weights(width) + 1, Weights(width)});
    if (Chance(0.7)) x = x - Reduce(kMean, x, {-1}, true);
    x = x / Unary(kSqrt, Reduce(kMean, x * x, {-1}, true) + 1e-3) * (Weights(width) + 1);
    return Chance() ? x + Weights(width) : x;
  }

  Expr Attend(Expr x, Expr memory, int64_t heads) {
    const Shape shape = DimsOf(x);
    const int64_t depth = shape[2] / heads;
    const int64_t keys = DimsOf(memory)[1];
    const Expr packed = memory.id() == x.id() && Chance(0.3) ? Dense(x, 3 * shape[2]) : Expr();
    const auto project = [&](Expr from, int part, const Ints& perm) {
      from =
          packed ? Slice(packed, 2, part * shape[2], (part + 1) * shape[2]) : Dense(from, shape[2]);
      return Transpose(Reshape(from, {shape[0], -1, heads, depth}), perm);
    };
    Expr q = project(x, 0, {0, 2, 1, 3});
    Expr k = Chance() ? project(memory, 1, {0, 2, 3, 1})
                      : Transpose(project(memory, 1, {0, 2, 1, 3}), {0, 1, 3, 2});
    const Expr v = project(memory, 2, {0, 2, 1, 3});
    const bool scale_first = Chance();
    if (scale_first) {
      q = q * std::pow(depth, -0.25);
      k = k * std::pow(depth, -0.25);
    }
    Expr scores = MatMul(q, k);
    if (!scale_first) scores = scores / std::sqrt(depth);
    if (Chance()) {
      scores =
          scores +
          Input(random_.Pick<Shape>({{shape[0], 1, 1, keys}, {shape[1], keys}, DimsOf(scores)}));
    }
    const Expr mixed = MatMul(MaybeShow(s_.Emit(op::Softmax{}, {scores})), v);
    return Dense(Reshape(Transpose(mixed, {0, 2, 1, 3}), shape), shape[2]);
  }

  Expr Transformer() {
    const int64_t heads = Int(1, 4);
    const Shape shape = {Int(1, 2), Chance(0.2) ? Int(60, 150) : Int(1, 33),
                         heads * random_.Pick({8, 13, 16, 32})};
    Expr x = Input(shape);
    const Expr memory = Chance(0.2) ? Input({shape[0], Int(1, 50), shape[2]}) : Expr();
    for (int64_t blocks = Int(1, 2); blocks > 0; --blocks) {
      const Expr y = Chance() ? Normalize(x) : x;
      x = Normalize(x + Attend(y, memory ? memory : y, heads));
      x = x + Dense(Activate(Dense(x, 2 * shape[2])), shape[2]);
    }
    return x;
  }

  // An earlier value of that shape, or a new one that broadcasts to it.
  Expr Partner(const Exprs& values, Shape shape, bool exact) {
    for (const Expr value : values) {
      if (DimsOf(value) == shape && Chance(0.4)) return value;
    }
    if (!exact) {
      for (int64_t& dim : shape) dim = Chance(0.4) ? 1 : dim;
      shape.erase(shape.begin(), shape.begin() + Int(0, shape.rank() - 1));
    }
    return Chance() ? Input(shape) : Weights(shape);
  }

  Expr TangleStep(const Exprs& values, Expr x) {
    using enum op::BinaryKind;
    using enum op::PadMode;
    Shape shape = DimsOf(x);
    const int rank = shape.rank();
    const int64_t axis = Int(0, rank - 1);
    const int64_t dim = shape[axis];
    const bool may_grow = Count(shape) < 100'000;
    switch (Int(0, 13)) {
      case 0:
      case 1: {
        Ints perm = IdentityPermutation(rank);
        for (int i = 1; i < rank; ++i) std::swap(perm[i], perm[Int(0, i)]);
        return Transpose(x, perm);
      }
      case 2:
        if (axis > 0 && (rank > 4 || Chance())) {
          shape[axis - 1] *= dim;
          shape.erase(shape.begin() + axis);
        } else if (rank < 6) {
          const int64_t factor = dim % 2 == 0 ? 2 : dim % 3 == 0 ? 3 : 1;
          shape[axis] /= factor;
          shape.insert(shape.begin() + axis, factor);
        }
        return Reshape(x, shape);
      case 3: {
        const int64_t start = Int(0, dim - 1);
        const int64_t step = random_.Pick({1, 1, 1, 2, -1});
        return Slice(x, axis, start, step < 0 ? -dim - 1 : Int(start + 1, dim), step);
      }
      case 4:
      case 5:
        return may_grow
                   ? Concat({Partner(values, shape, true), x, Chance() ? x : Activate(x)}, axis)
                   : x;
      case 6: {
        const op::ReduceKind kind =
            random_.Pick({op::ReduceKind::kMean, op::ReduceKind::kMax, op::ReduceKind::kMin});
        return Reduce(kind, x, {axis}, rank == 1 || Chance());
      }
      case 7:
        return s_.Emit(op::Softmax{axis}, {x});
      case 8: {
        const op::Pad pad = {random_.Pick({kConstant, kEdge, kWrap})};
        return s_.Emit(pad, {x, s_.Integers({Int(0, 1), Int(0, 1)}), {}, s_.Integers({axis})});
      }
      case 9:
        return Gather(x, s_.Integers({Int(-dim, dim - 1), Int(0, dim - 1)}), axis);
      case 10:
        return may_grow ? Dense(x, Int(1, 20)) : x;
      case 11:
        return Activate(x);
      default: {
        const Expr other = Partner(values, shape, false);
        const op::BinaryKind kind = random_.Pick({kAdd, kSub, kMul, op::BinaryKind::kMax, kPRelu});
        return Chance() ? Binary(kind, x, other) : Binary(kind, other, x);
      }
    }
  }

  Expr Tangle() {
    Shape shape;
    for (int64_t rank = Int(1, 4); rank > 0; --rank)
      shape.push_back(Chance(0.3) ? Int(8, 24) : Int(1, 6));
    Exprs values = {Input(shape)};
    for (int64_t steps = Int(3, 25); steps > 0 && s_.builder().ok(); --steps) {
      const Expr x = Chance(0.7) ? values.back() : values[Int(0, std::ssize(values) - 1)];
      if (x.id() != values.back().id() || Chance(0.05)) outputs_.push_back(values.back());
      values.push_back(TangleStep(values, x));
    }
    return values.back();
  }

  Random& random_;
  Sketch s_;
  Exprs outputs_;
  bool channels_first_ = false;
};

}  // namespace

absl::StatusOr<Graph> MakeRandomGraph(GraphFamily family, Random& random) {
  return GraphMaker(random).Make(family);
}

}  // namespace infer::test
