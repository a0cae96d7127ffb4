"""Recipes for the ops that make, reshape, cut and index tensors, and for plain arithmetic."""

import math

import numpy as np
from conformance.driver import DTYPES
from onnx import helper, numpy_helper

from differential.onnx_graphs.call import RecipeBook
from differential.onnx_graphs.schemas import code_of
from differential.onnx_graphs.values import broadcastable, dims, filler
from differential.sample import is_real

recipe = RecipeBook()

RANKED = range(1, 5)


def _tensor(c, shape):
    dtype = c.draw.pick(c.schema.outputs[0].dtypes)
    return filler(c.draw, dtype, extremes=True)(c.rng, shape)


def _indices(c, shape, size):
    return c.rng.integers(-size * (c.opset >= 11), size, shape)


@recipe("Constant")
def constant(c):
    array = _tensor(c, dims(c.draw, c.draw.integer(0, 3), 0))
    dense = c.rng.normal(size=(2, 3)).astype("f4") * (c.rng.random((2, 3)) < 0.5)
    places = c.draw.pick([np.flatnonzero(dense), np.argwhere(dense)])
    parts = numpy_helper.from_array(dense[dense != 0], "s"), numpy_helper.from_array(places)
    spellings = {
        "value": numpy_helper.from_array(array),
        "sparse_value": helper.make_sparse_tensor(*parts, dense.shape),
        "value_float": 1.5,
        "value_floats": [0.1, -2.0],
        "value_int": 2**53 + 1,
        "value_string": "é",
        "value_strings": ["a", ""],
        "value_ints": c.integers(c.draw.integer(0, 3), -9, 9),
    }
    chosen = c.draw.pick([name for name in spellings if name in c.schema.attributes])
    for name in c.schema.attributes:
        c.set(name, spellings[name] if name == chosen else None, needed=True)


@recipe("ConstantOfShape")
def constant_of_shape(c):
    c.fixed(0, dims(c.draw, c.draw.integer(0, 3), 0))
    c.set("value", numpy_helper.from_array(_tensor(c, [1])))


@recipe("Range")
def range_(c):
    unit = c.draw.pick([1, 0.25, 0.1]) if is_real(c.dtype(0)) else 1
    start, step = c.draw.integer(-5, 5), c.draw.pick([1, 2, -1, -3])
    # A limit that is a whole number of rounded steps away would leave the count to chance.
    limit = start + c.draw.integer(-9, 9) + 0.5 * (unit == 0.1)
    for index, number in enumerate([start, limit, step]):
        c.fixed(index, number * unit)


@recipe("BitCast")
def bit_cast(c):
    c.first()
    same = [t for t in DTYPES if t.itemsize == c.dtype(0).itemsize and t.kind not in "bO"]
    c.set("to", *map(code_of, same))


@recipe("Clip")
def clip(c):
    c.first(least=0)
    for index, name in enumerate(["min", "max"], 1):
        c.set(name, -1.0, 0.0, 0.3, 6.0)
        c.data(index, [], gentle=True, within=(0, 6) if c.draw.chance(0.7) else None)


@recipe("Div Mod")
def divide(c):
    shape = broadcastable(c.draw, c.first(least=0))
    if is_real(c.dtype(0)):
        c.data(1, shape)
        c.set("fmod", *([1] if c.opset < 28 else [0, 1]), needed=True)
    else:
        c.data(1, shape, c.draw.pick([(1, 7), (-7, -1)]) if c.dtype(0).kind == "i" else (1, 7))


@recipe("Pow")
def power(c):
    shape = broadcastable(c.draw, c.first(least=0))
    if not is_real(c.dtype(0)):
        c.fixed(1, c.rng.integers(0, 3, shape))
    elif c.draw.chance(0.5):
        c.fixed(1, c.draw.pick([2, 3, 0.5, 1, 0, *([-1, -0.5] if c.dtype(1).kind != "u" else [])]))
    else:
        c.data(1, shape, (0 if c.dtype(1).kind == "u" else -3, 3))


@recipe("BitShift")
def bit_shift(c):
    c.data(1, broadcastable(c.draw, c.first(least=0)), (0, 8 * c.dtype(0).itemsize - 1))


@recipe("GeGLU SwiGLU")
def gated(c):
    c.data(1, c.first(least=0))


@recipe("Dropout")
def dropout(c):
    c.first(least=0)
    c.fixed(1, 0.5)
    c.fixed(2, False)


@recipe("Shape")
def shape_(c):
    c.first(least=0)
    for name in ["start", "end"]:
        c.set(name, c.draw.integer(-6, 6))


@recipe("Reshape")
def reshape(c):
    shape = c.first(least=0)
    cut = c.draw.integer(0, len(shape))
    kept = shape[:cut] if c.set("allowzero", 0, 1) else [0] * cut
    spellings = [[*kept, -1], [-1, *shape[cut:]], c.draw.shuffled(shape), [1, math.prod(shape)]]
    c.fixed(1, c.draw.pick(spellings))


@recipe("Flatten")
def flatten(c):
    rank = len(c.first(least=0))
    c.set("axis", c.draw.integer(-rank * (c.opset >= 11), rank), needed=rank == 0)


@recipe("Squeeze")
def squeeze(c):
    shape = c.first(least=0)
    c.listed("axes", 1, [axis for axis in c.axes(len(shape)) if shape[axis] == 1])


@recipe("Unsqueeze")
def unsqueeze(c):
    rank, count = len(c.first(least=0)), c.draw.integer(1, 2)
    c.listed("axes", 1, c.axes(rank + count, count)[:count])


@recipe("Transpose")
def transpose(c):
    c.set("perm", c.draw.shuffled(range(len(c.first(RANKED, 0)))))


@recipe("Expand")
def expand(c):
    shape = [c.draw.pick([1, 3, 0] if dim == 1 else [1, dim]) for dim in c.first(least=0)]
    c.fixed(1, c.draw.pick([shape, [2, *shape], shape[1:]]))


@recipe("Tile")
def tile(c):
    c.fixed(1, [c.draw.pick([1, 2, 3, 0], [4, 4, 1, 0.3]) for _ in c.first(least=0)])


@recipe("Concat")
def concat(c):
    shape = c.first(RANKED, 0)
    axis = c.axis(len(shape), 0)
    for index in range(1, c.draw.integer(1, 4)):
        c.data(index, [*shape[:axis], c.draw.pick([shape[axis], 1, 3, 0]), *shape[axis + 1 :]])


@recipe("Split")
def split(c):
    shape = c.first(RANKED, 0)
    size, count = shape[c.axis(len(shape), 0)], c.draw.integer(1, 3)
    sizes = np.diff([0, *sorted(c.integers(count - 1, 0, size)), size])
    uneven = size % count and (c.opset < 18 or math.ceil(size / count) * (count - 1) >= size)
    is_listed = c.listed("split", 1, sizes, needed=uneven or size == 0)
    c.set("num_outputs", None if is_listed else count, needed=True)
    c.output_count = count


@recipe("Slice")
def slice_(c):
    rank = len(c.first(RANKED, 0))
    largest = np.iinfo(c.dtype(1) if c.opset >= 10 else "i8").max
    axes = c.axes(rank)

    def bound():
        return c.draw.pick([c.draw.integer(-8, 8), largest, -largest - 1, -largest], [9, 2, 1, 1])

    c.listed("starts", 1, [bound() for _ in axes])
    c.listed("ends", 2, [bound() for _ in axes])
    c.listed("axes", 3, axes, needed=len(axes) < rank)
    c.fixed(4, [c.draw.pick([1, -1, 2, -2, 9, -9]) for _ in axes])


@recipe("Pad")
def pad(c):
    shape = c.first(RANKED)
    mode = c.set("mode", "constant", "reflect", "edge", *["wrap"] * (c.opset >= 19))
    axes = c.axes(len(shape))
    if not c.fixed(3, axes):
        axes = range(len(shape))
    most = [shape[axis] - 1 if mode == "reflect" else 3 for axis in axes]
    pads = [c.draw.integer(0, min(limit, 3)) * c.draw.chance(0.6) for limit in most * 2]
    if c.draw.chance(0.3) and shape[axes[0]] > 3:
        pads[0], pads[len(axes)] = c.draw.shuffled([-1, c.draw.integer(-1, 2)])
    c.listed("pads", 1, pads)
    c.set("value", 1.5, 0.0)
    c.data(2, [])


@recipe("CenterCropPad")
def center_crop_pad(c):
    rank = len(c.first(RANKED))
    axes = c.set("axes", c.axes(rank)) or range(rank)
    c.fixed(1, c.integers(len(axes), 1, 7))


@recipe("DepthToSpace SpaceToDepth")
def blocks(c):
    size = c.set("blocksize", 2, 1, 3)
    factors = [1, size**2, 1, 1] if c.op == "DepthToSpace" else [1, 1, size, size]
    c.data(0, np.multiply(c.integers(4, 1, 3), factors).tolist())
    c.set("mode", "DCR", "CRD")


@recipe("Gather")
def gather(c):
    shape = c.first(RANKED)
    size = shape[c.axis(len(shape), 0)]
    c.data(1, dims(c.draw, c.draw.integer(0, 2), 0), (-size * (c.opset >= 11), size - 1))


def _reduction(c):
    known = [("none", 0), ("add", 0), ("mul", 0), ("min", 18), ("max", 18), ("mean", 29)]
    modes = [mode for mode, since in known if c.opset >= since]
    return c.set("reduction", *modes[: 1 if c.dtype(0).kind in "bO" else None]) not in (
        None,
        "none",
    )


@recipe("GatherElements Scatter ScatterElements")
def elements(c):
    shape = c.first(RANKED)
    axis = c.axis(len(shape), 0)
    part = [c.draw.pick([dim, c.draw.integer(1, dim)]) for dim in shape]
    indices = _indices(c, part, shape[axis])
    if c.op != "GatherElements" and not _reduction(c):
        # Which of two writes to one place lasts is not defined.
        order = c.rng.random([*part[:axis], shape[axis], *part[axis + 1 :]]).argsort(axis)
        indices = order.take(range(part[axis]), axis) - shape[axis] * (indices < 0)
    c.fixed(1, indices)
    c.data(2, part)


@recipe("GatherND")
def gather_nd(c):
    shape = c.first(RANKED)
    batch = c.set("batch_dims", c.draw.integer(0, len(shape) - 1)) or 0
    rows = shape[:batch] + dims(c.draw, c.draw.integer(0, 2), 0)
    picked = shape[batch : c.draw.integer(batch + 1, len(shape))]
    c.fixed(1, np.stack([_indices(c, rows, size) for size in picked], -1))


@recipe("ScatterND")
def scatter_nd(c):
    shape = c.first(RANKED)
    picked = shape[: c.draw.integer(1, len(shape))]
    count = c.draw.integer(0, min(math.prod(picked), 5))
    places = c.rng.choice(math.prod(picked), count, replace=_reduction(c))
    rows = np.stack(np.unravel_index(places, picked), -1)
    c.fixed(1, rows - np.array(picked) * (c.rng.random(rows.shape) < 0.3))
    c.data(2, [count, *shape[len(picked) :]])


@recipe("TensorScatter")
def tensor_scatter(c):
    shape = c.first(range(3, 5))
    axis = c.set("axis", c.signed(c.draw.integer(1, len(shape) - 1), len(shape))) or -2
    update = list(shape)
    update[axis] = c.draw.integer(1, shape[axis])
    c.data(1, update)
    wraps = c.set("mode", "linear", "circular") == "circular"
    c.fixed(2, c.integers(shape[0], 0, 2 * shape[axis] if wraps else shape[axis] - update[axis]))


@recipe("Compress")
def compress(c):
    shape = c.first(RANKED, 0)
    axis = c.set("axis", c.axes(len(shape))[0])
    c.data(1, [c.draw.integer(0, math.prod(shape) if axis is None else shape[axis])])


@recipe("OneHot")
def one_hot(c):
    for index, dtype in enumerate(c.draw.pick([["i8", "i8", "f4"], ["f4", "f4", "f4"], []])):
        c.bind(index, dtype)
    shape = dims(c.draw, c.draw.integer(1, 3))
    c.data(0, shape, (-6 * (c.opset >= 11 and c.dtype(0).kind != "u"), 6))
    c.fixed(1, np.full(c.draw.pick([[], [1]]), c.draw.integer(1, 5)))
    c.data(2, [2], gentle=True)
    c.axis(len(shape) + 1, -1)


@recipe("Trilu")
def trilu(c):
    c.first(range(2, 5), 0)
    c.fixed(1, c.draw.integer(-6, 6))


@recipe("EyeLike")
def eye_like(c):
    c.first([2], 0)


@recipe("ReverseSequence")
def reverse_sequence(c):
    shape = c.first(range(2, 5))
    time = c.draw.integer(0, 1)
    c.set("time_axis", time, needed=time == 1)
    c.set("batch_axis", 1 - time, needed=time == 1)
    c.fixed(1, c.integers(shape[1 - time], 0, shape[time]))


@recipe("TopK")
def top_k(c):
    shape = c.first(RANKED)
    k = c.draw.integer(c.opset < 11, shape[c.axis(len(shape), -1)])
    c.set("k", k)
    c.fixed(1, [k])


@recipe("Unique")
def unique(c):
    shape = dims(c.draw, c.draw.integer(1, 3))
    c.data(0, shape, None if is_real(c.dtype(0)) else (0, 2))
    c.set("axis", c.axes(len(shape))[0])


@recipe("NonZero")
def non_zero(c):
    c.first(RANKED, 0)


@recipe("Pack Unpack")
def pack(c):
    radix, group = c.draw.pick([(2 ** c.draw.integer(1, 8), 1), (3, 5), (5, 3), (6, 2)])
    c.set("bits", (radix - 1).bit_length() if group == 1 else None, needed=True)
    c.set("radix", radix if group > 1 else None, needed=True)
    c.set("group_size", group if group > 1 else None, needed=True)
    c.set("output_type", 2, 12)
    shape = dims(c.draw, c.draw.integer(1, 3))
    axis, count = c.axis(len(shape), -1), c.draw.integer(0, 12)
    if c.op == "Unpack":
        bits = math.ceil(count / group) * (radix**group - 1).bit_length()
        shape[axis] = math.ceil(bits / (8 * c.dtype(0).itemsize))
        c.fixed(1, count)
    # Only these words are valid codes for every radix.
    c.data(0, shape, (0, radix - 1 if c.op == "Pack" else 255 if group == 1 else 1))
