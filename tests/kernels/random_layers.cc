#include "tests/kernels/random_layers.h"

#include "ops/convolution/convolution.h"

namespace infer::test {

op::Activation AnyActivation(Random& random) {
  using enum op::UnaryKind;
  return random.Pick<op::Activation>(
      {{}, op::Activation::Relu(), {kClamp, 0, 6}, {kElu, 1}, {kLeakyRelu, 0.1F}, {kGelu}});
}

bool AddEpilogue(KernelCase& node, Random& random) {
  const absl::StatusOr<Shape> shape = ResultShape(node);
  if (!shape.ok() || Count(*shape) == 0) return false;
  node.operands.push_back(random.Chance() ? random.Uniform({shape->back()}) : Tensor());
  node.operands.push_back(random.Chance() ? random.Uniform(*shape) : Tensor());
  return true;
}

KernelCase AnyConv(Random& random, const ConvRange& most) {
  for (;;) {
    op::Conv conv = {.groups = most.groups, .activation = AnyActivation(random)};
    const int64_t in = random.Int(1, most.in);
    Shape x = {random.Int(1, 3)};
    Shape weights = {most.groups * random.Int(1, most.out), in};
    const bool square = random.Chance();
    const int64_t side = random.Int(0, (most.window - 1) / 2) * 2 + 1;
    for (int axis = 0; axis < most.rank; ++axis) {
      const int64_t window = square ? side : random.Int(1, most.window);
      x.push_back(random.Int(1, most.size));
      weights.push_back(window);
      conv.window.size.push_back(window);
      conv.window.strides.push_back(random.Chance() ? 1 : random.Int(1, most.stride));
      conv.window.dilations.push_back(random.Chance(0.7) ? 1 : random.Int(1, most.dilation));
      conv.window.pads_begin.push_back(square ? window / 2 : random.Int(0, window));
      conv.window.pads_end.push_back(square ? window / 2 : random.Int(0, window));
    }
    x.push_back(most.groups * in);
    KernelCase node = {conv, {random.Uniform(x), random.Uniform(weights)}, 0b110};
    if (AddEpilogue(node, random)) return node;
  }
}

}  // namespace infer::test
