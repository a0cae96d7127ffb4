"""Makes nodes with random attributes, in each opset's own spelling, for random_graphs.py."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from driver import Array

# An earlier value's name, a constant, or an operand that is left out.
Operand = str | Array | None


@dataclass
class Node:
    op: str
    operands: list[Operand]
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1


class Site(random.Random):
    """What a maker knows: the opset, the values so far and the one that it should read."""

    opset = 0
    values: dict[str, Array]
    x = ""

    @property
    def shape(self) -> list[int]:
        return list(self.values[self.x].shape)

    @property
    def rank(self) -> int:
        return len(self.shape)

    def pick(self, words: str) -> str:
        return self.choice(words.split())

    def ints(self, count: int, low: int, high: int) -> list[int]:
        return [self.randint(low, high) for _ in range(count)]

    def axes(self, count: int, rank: int | None = None) -> list[int]:
        rank = rank or self.rank
        wraps = self.opset >= 11
        return [a - rank * self.randint(0, wraps) for a in self.sample(range(rank), count)]

    def some_axes(self) -> list[int]:
        return self.axes(self.randint(1, self.rank))

    def tensor(self, *shape: int) -> Array:
        """Multiples of a quarter, so that ties and exact halves are common."""
        dtype = self.values[self.x].dtype if self.x else np.dtype("f4")
        quarters = np.random.default_rng(self.getrandbits(32)).integers(-8, 9, shape)
        return np.asarray(quarters / 4 if dtype.kind == "f" else quarters).astype(dtype)

    def maybe(self, operand: Operand) -> Operand:
        return operand if self.random() < 0.6 else None

    def partner(self) -> Operand:
        """Something that broadcasts with x."""
        if self.random() < 0.5:
            same = (name for name, value in self.values.items() if value.ndim <= self.rank)
            return self.choice(list(same))
        dims = [self.choice([1, dim]) for dim in self.shape]
        return self.tensor(*dims[self.randint(0, self.rank) :])

    def node(self, op: str, *operands: Operand, outputs: int = 1, **choices: Any) -> Node:
        """Each attribute is one of its choices. None leaves it out."""
        chosen = {name: self.choice(options) for name, options in choices.items()}
        attributes = {name: value for name, value in chosen.items() if value is not None}
        return Node(op, [self.x, *operands], attributes, outputs)

    def moved(self, node: Node, since: int, **lists: list[int]) -> Node:
        """Adds lists that were attributes before an opset and are inputs since."""
        if self.opset < since:
            node.attributes |= lists
        else:
            node.operands += [np.array(values, "i8") for values in lists.values()]
        return node


FLAG = [None, 0, 1]


def unary(s: Site) -> Node:
    if s.random() < 0.3:
        op = s.pick("Elu LeakyRelu HardSigmoid Selu Celu ThresholdedRelu")
        return s.node(op, alpha=[None, 0.5, 2.0])
    if s.random() < 0.2:
        low, high = s.tensor(), s.tensor()
        if s.opset < 11:
            return s.node("Clip", min=[None, float(low)], max=[None, float(high)])
        return s.node("Clip", s.maybe(low), s.maybe(high))
    ops = (
        "Relu Relu Neg Abs Sigmoid Tanh Erf Softplus Softsign HardSwish Mish Gelu Round Floor Sign"
    )
    return s.node(s.pick(ops))


def binary(s: Site) -> Node:
    node = s.node(s.pick("Add Add Add Mul Mul Sub Min Max Sum Mean"), s.partner())
    s.shuffle(node.operands)
    return node


def with_constant(s: Site) -> Node:
    dims = s.tensor(*(s.choice([1, 1, dim]) for dim in s.shape))
    nonzero = np.where(dims == 0, 1, dims).astype(dims.dtype)
    if s.random() < 0.3:
        return s.node("Mod", nonzero, fmod=FLAG)
    if s.random() < 0.3:
        return s.node("Pow", np.array(s.randint(0, 3), dims.dtype))
    return s.node(s.pick("Div PRelu"), nonzero)


def where(s: Site) -> Node:
    return Node("Where", [s.tensor(*s.shape[-1:]) > 0, s.x, s.partner()])


def reduce(s: Site) -> Node:
    op = "Reduce" + s.pick("Sum Mean Max Min L1 L2 SumSquare LogSumExp")
    node = s.node(op, keepdims=FLAG)
    since = 13 if op == "ReduceSum" else 18
    if s.opset >= since and s.random() < 0.2:
        return s.moved(s.node(op, noop_with_empty_axes=FLAG), since, axes=[])
    return s.moved(node, since, axes=s.some_axes()) if s.random() < 0.9 else node


def along_axis(s: Site) -> Node:
    axis = s.axes(1)
    k = s.randint(1, s.shape[axis[0]])
    top = s.node("TopK", axis=axis, largest=FLAG, outputs=2)
    top.attributes |= {"k": k} if s.opset < 10 else {}
    top.operands += [np.array([k])] if s.opset >= 10 else []
    return s.choice(
        [
            s.node(s.pick("Softmax LogSoftmax Hardmax Flatten"), axis=[None, *axis]),
            s.node(s.pick("ArgMax ArgMin"), axis=axis, keepdims=FLAG, select_last_index=FLAG),
            s.node("CumSum", np.array(axis[0]), exclusive=FLAG, reverse=FLAG),
            s.node("LpNormalization", axis=axis, p=[1, 2]),
            s.node("Concat", s.choice(list(s.values)), s.x, axis=axis),
            s.moved(s.node("Split", axis=axis, outputs=2), 13, split=[k, s.shape[axis[0]] - k]),
            top,
        ]
    )


def normalize(s: Site) -> Node:
    axis = s.axes(1)
    scale = s.tensor(*(s.choice([1, dim, dim]) for dim in s.shape[axis[0] :]))
    a, b, c, d = (s.tensor(s.shape[1]) for _ in range(4))
    return s.choice(
        [
            s.node("LayerNormalization", scale, s.maybe(scale), axis=axis, epsilon=[0.1]),
            s.node("RMSNormalization", scale, axis=axis, epsilon=[0.1]),
            s.node("BatchNormalization", a, b, c, np.abs(d), epsilon=[0.1]),
            s.node("InstanceNormalization", a, b, epsilon=[0.1]),
            s.node("GroupNormalization", a, b, num_groups=[1, 2, 3], epsilon=[0.1]),
            s.node("LRN", size=[1, 3, 5], alpha=[0.5], beta=[None, 0.5], bias=[None, 2.0]),
        ]
    )


def reshape(s: Site) -> Node:
    cut = s.randint(0, s.rank)
    shape = s.choice([[0] * cut + [-1], [-1, *s.shape[cut:]], s.sample(s.shape, s.rank)])
    ones = [axis for axis in s.some_axes() if s.shape[axis] == 1]
    return s.choice(
        [
            s.node("Reshape", np.array(shape)),
            s.moved(s.node("Unsqueeze"), 13, axes=s.axes(s.randint(1, 2), s.rank + 2)),
            s.moved(s.node("Squeeze"), 13, axes=ones) if ones else s.node("Squeeze"),
            s.node("Expand", np.array([s.choice([1, 3 if dim == 1 else dim]) for dim in s.shape])),
            s.node("Tile", np.array(s.ints(s.rank, 1, 2))),
            s.node("DepthToSpace", blocksize=[2], mode=[None, "CRD"]),
            s.node("SpaceToDepth", blocksize=[2]),
            s.node("Trilu", s.maybe(np.array(s.randint(-3, 3))), upper=FLAG),
            s.node("Cast", to=[1, 1, 6, 7, 11]),
        ]
    )


def transpose(s: Site) -> Node:
    return s.node("Transpose", perm=[None, *(s.sample(range(s.rank), s.rank) for _ in range(4))])


def cut(s: Site) -> Node:
    axes = s.some_axes()
    starts, ends = s.ints(len(axes), -3, 2), [s.choice([-99, -1, 3, 2**63 - 1]) for _ in axes]
    node = s.moved(s.node("Slice"), 10, starts=starts, ends=ends, axes=axes)
    if s.opset >= 10:
        node.operands.append(np.array([s.choice([-2, -1] if e == -99 else [1, 2]) for e in ends]))
    return node


def pad(s: Site) -> Node:
    pads = [s.choice([0, 0, 1, 2, -1]) for _ in range(2 * s.rank)]
    if s.rank > 2 and s.random() < 0.6:
        pads[:2] = pads[s.rank : s.rank + 2] = [0, 0]
    mode = [None, None, "reflect", "edge", "wrap" if s.opset >= 19 else None]
    node = s.moved(s.node("Pad", mode=mode if min(pads) >= 0 else [None]), 11, pads=pads)
    node.operands += [s.maybe(s.tensor())] if s.opset >= 11 else []
    return node


def index(s: Site) -> Node:
    axis = s.axes(1)
    size = s.shape[axis[0]]

    def indices(*shape: int) -> Array:
        count = int(np.prod(shape))
        return np.array(s.ints(count, -size * (s.opset >= 11), size - 1)).reshape(shape)

    part = [s.randint(1, dim) for dim in s.shape]
    rows = np.array([[s.randrange(dim) for dim in s.shape[: axis[0]]] for _ in range(3)], "i8")
    modes = ["add", "mul", "min", "max"][: 4 if s.opset >= 18 else 2]
    return s.choice(
        [
            s.node("Gather", indices(*s.ints(s.randint(0, 2), 1, 3)), axis=axis),
            s.node("GatherElements", indices(*part), axis=axis),
            s.node("ScatterElements", indices(*part), s.tensor(*part), axis=axis, reduction=modes),
            s.node("GatherND", rows),
            s.node("ScatterND", rows, s.tensor(3, *s.shape[axis[0] :]), reduction=modes),
            s.node("Compress", s.tensor(size) > 0, axis=axis),
        ]
    )


def window(s: Site) -> dict[str, list[Any]]:
    axes = s.rank - 2
    kernel = s.choice([[1] * axes, [3] * axes, s.ints(axes, 1, 5)])
    choices: dict[str, list[Any]] = {
        "kernel_shape": [kernel],
        "strides": [None, s.ints(axes, 1, 3)],
    }
    if s.random() < 0.25:
        return choices | {"auto_pad": ["SAME_UPPER", "SAME_LOWER", "VALID"]}
    pads = [s.randrange(size) for size in kernel * 2]
    return choices | {"pads": [None, pads, pads], "dilations": [None, None, s.ints(axes, 1, 2)]}


def convolve(s: Site) -> Node:
    channels = s.shape[1]
    groups = s.choice([1, 1, channels, *(g for g in (2, 3) if channels % g == 0)])
    filters = s.choice([1, 1, 3, 16, 21] if groups < 4 else [1, 1, 2])
    choices = window(s) | {"group": [groups]}
    kernel = choices["kernel_shape"][0]
    bias = s.maybe(s.tensor(groups * filters))
    if s.random() < 0.75:
        weights = s.tensor(groups * filters, channels // groups, *kernel)
        return s.node("Conv", weights / np.float32(4), bias, **choices)
    choices["output_padding"] = [None, None, s.ints(len(kernel), 0, 1)]
    return s.node("ConvTranspose", s.tensor(channels, filters, *kernel), bias, **choices)


def pool(s: Site) -> Node:
    choices = window(s)
    choices["ceil_mode"] = FLAG if "pads" in choices else [None]
    return s.choice(
        [
            s.node("MaxPool", outputs=s.randint(1, 2), storage_order=FLAG, **choices),
            s.node("AveragePool", count_include_pad=FLAG, **choices),
            s.node("LpPool", p=[None, 1], **choices),
            s.node(s.pick("GlobalAveragePool GlobalMaxPool GlobalLpPool")),
        ]
    )


def multiply(s: Site) -> Node:
    columns = s.choice([1, 3, 16, 35])
    batch = [s.choice([1, dim]) for dim in s.shape[s.randint(0, s.rank) : -2]]
    if s.rank == 2 and s.random() < 0.6:
        a, b = s.randint(0, 1), s.randint(0, 1)
        weights = s.tensor(*[s.shape[1 - a], columns][:: 1 - 2 * b])
        c = s.tensor(*s.choice([[], [1], [columns], [s.shape[a], 1], [s.shape[a], columns]]))
        scales = [None, None, 0.5, 0.0]
        return s.node(
            "Gemm", weights, s.maybe(c), transA=[a], transB=[b], alpha=scales, beta=scales
        )
    letters = "abcdefgh"[: s.rank]
    other = s.sample(letters, s.randint(1, s.rank))
    result = "".join(s.sample(letters, s.randint(0, s.rank)))
    return s.choice(
        [
            s.node("MatMul", s.tensor(s.shape[-1], columns)),
            s.node("MatMul", s.tensor(*batch, s.shape[-1], columns)),
            s.node("MatMul", s.choice([s.tensor(s.shape[-1]), *s.values])),
            Node("MatMul", [s.tensor(columns, s.shape[-2:][0]), s.x]),
            s.node(
                "Einsum",
                s.tensor(*(s.shape[letters.index(letter)] for letter in other)),
                equation=[f"{letters},{''.join(other)}" + end for end in ("", f"->{result}")],
            ),
        ]
    )


def resample(s: Site) -> Node:
    scales = np.array([1, 1, *(s.choice([0.5, 1, 1.5, 2, 3]) for _ in s.shape[2:])], "f4")
    if s.opset < 11:
        return s.node("Resize" if s.opset == 10 else "Upsample", scales, mode=["nearest", "linear"])
    if s.random() < 0.3:
        grid = s.tensor(s.shape[0], *s.ints(s.rank - 2, 1, 3), s.rank - 2) * np.float32(0.77)
        modes = ["linear", "cubic"] if s.opset >= 20 else ["bilinear", "bicubic"]
        edges = ["zeros", "border", "reflection"]
        return s.node("GridSample", grid, mode=modes, padding_mode=edges, align_corners=FLAG)
    empty = np.zeros(0, "f4") if s.opset < 13 else None
    sizes = np.array(s.shape[:2] + s.ints(s.rank - 2, 1, 9))
    return s.node(
        "Resize",
        *s.choice([[empty, scales], [empty, empty, sizes]]),
        mode=["nearest", "linear", "cubic"],
        coordinate_transformation_mode=[None, "pytorch_half_pixel", "align_corners", "asymmetric"],
        nearest_mode=[None, "round_prefer_ceil", "floor", "ceil"],
        antialias=[None, None, 1],
    )


def recur(s: Site) -> Node:
    steps, batch, inputs = s.shape
    op, gates = s.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    direction = s.pick("forward reverse bidirectional")
    ways, hidden = 1 + (direction == "bidirectional"), s.choice([1, 5, 16])
    rows = gates * hidden
    weights = [s.tensor(ways, rows, columns) / np.float32(4) for columns in (inputs, hidden)]
    state = s.tensor(ways, batch, hidden)
    rest = [s.tensor(ways, 2 * rows), np.array(s.ints(batch, 1, steps), "i4"), state]
    rest += [state, s.tensor(ways, 3 * hidden)] if op == "LSTM" else []
    return s.node(
        op,
        *weights,
        *map(s.maybe, rest),
        outputs=3 if op == "LSTM" else 2,
        direction=[direction],
        hidden_size=[hidden],
        linear_before_reset=FLAG if op == "GRU" else [None],
    )


MAKERS: list[Callable[[Site], Node]] = [
    *[unary, binary, binary, with_constant, where, reduce, along_axis, normalize, reshape],
    *[transpose, cut, pad, index, convolve, convolve, pool, multiply, multiply, resample, recur],
]

# These jump, so a rounding difference before them could grow to any size.
JUMPING = {"Round", "Floor", "Sign", "ThresholdedRelu", "Mod", "Cast", "Hardmax", "TopK"}
JUMPING |= {"ArgMax", "ArgMin", "LpNormalization"}
# These round nothing.
EXACT = {"Transpose", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Slice", "Pad", "Concat"}
EXACT |= {"Gather", "Relu", "Neg", "Abs", "Min", "Max", "Add", "Sub", "Cast", "Tile", "Expand"}
