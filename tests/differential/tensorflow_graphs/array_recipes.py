"""Operands for the ops that move, pick and place elements."""

import math

import numpy as np

from differential.tensorflow_graphs.operands import Data, Given, Kind
from differential.tensorflow_graphs.registry import recipe

_POLICIES = ["", "DEFAULT", "ERROR", "IGNORE", "IGNORE"]


def _with(shape, axis, size):
    dims = list(shape)
    dims[axis] = size
    return tuple(dims)


@recipe("Concat ConcatV2", Kind.MOVES)
def _concat(s, name):
    shape = s.shape(1, empty=True)
    axis = s.axis(len(shape))
    parts = [Data(shape), *(Data(_with(shape, axis, s.size(0))) for _ in range(s.size(1, 3)))]
    return (axis, parts) if name == "Concat" else (parts, axis)


@recipe("Pack ShapeN IdentityN", Kind.MOVES)
def _pack(s, name):
    shape = s.shape(0, 3, empty=True)
    return [Data(shape) for _ in range(s.size(1, 3))], {"axis": s.axis(len(shape) + 1)}


@recipe("Unpack", Kind.MOVES)
def _unpack(s, name):
    shape = s.shape(1)
    axis = s.axis(len(shape))
    return Data(shape), {"axis": axis, "num": shape[axis]}


@recipe("Split SplitV", Kind.MOVES)
def _split(s, name):
    shape = s.shape(1)
    axis = s.axis(len(shape))
    if name == "Split":
        divisors = [n for n in range(1, shape[axis] + 1) if shape[axis] % n == 0]
        return axis, Data(shape), {"num_split": s.draw.pick(divisors)}
    sizes = np.diff([0, *sorted(s.size(0, shape[axis]) for _ in range(s.size(0, 3))), shape[axis]])
    if s.draw.chance(0.5):
        sizes[s.size(0, len(sizes) - 1)] = -1
    return Data(shape), Given(sizes), axis, {"num_split": len(sizes)}


@recipe("ExpandDims", Kind.MOVES)
def _expand_dims(s, name):
    shape = s.shape(empty=True)
    return Data(shape), s.axis(len(shape) + 1)


@recipe("Squeeze", Kind.MOVES)
def _squeeze(s, name):
    shape = tuple(1 if s.draw.chance(0.4) else dim for dim in s.shape())
    axes = [axis for axis in s.axes(len(shape)) if shape[axis] == 1]
    return Data(shape), {"squeeze_dims": axes}


@recipe("Reshape", Kind.MOVES)
def _reshape(s, name):
    shape = s.shape(empty=True)
    dims, cut = s.draw.shuffled([*shape, 1]), s.size(0, len(shape))
    dims = [math.prod(dims[: cut + 1]), *dims[cut + 1 :]]
    if s.draw.chance(0.5):
        dims[s.size(0, len(dims) - 1)] = -1
    return Data(shape), Given(dims)


@recipe("EnsureShape", Kind.MOVES)
def _ensure_shape(s, name):
    shape = s.shape()
    return Data(shape), {"shape": [s.draw.pick([dim, None]) for dim in shape]}


@recipe("Transpose ConjugateTranspose", Kind.MOVES)
def _transpose(s, name):
    shape = s.shape(0, 5, empty=True)
    return Data(shape), s.draw.shuffled(range(len(shape)))


@recipe("Reverse ReverseV2 Roll", Kind.MOVES)
def _reverse(s, name):
    shape = s.shape(1, empty=True)
    axes = s.axes(len(shape))
    if name == "Roll":
        axes.append(s.axis(len(shape)))
        return Data(shape), Given([s.size(-7, 7) for _ in axes]), axes
    return Data(shape), axes if name == "ReverseV2" else [s.draw.chance(0.5) for _ in shape]


@recipe("ReverseSequence", Kind.MOVES)
def _reverse_sequence(s, name):
    shape = s.shape(2)
    batch, steps, *_ = s.draw.shuffled(range(len(shape)))
    lengths = s.indices((shape[batch],), shape[steps] + 1)
    return Data(shape), lengths, {"batch_dim": batch, "seq_dim": steps}


@recipe("Tile", Kind.MOVES)
def _tile(s, name):
    shape = s.shape(0, 3, empty=True)
    return Data(shape), Given([s.size(0, 3) for _ in shape])


@recipe("BroadcastTo BroadcastArgs Fill", Kind.MOVES)
def _broadcast(s, name):
    shape = s.shape(empty=True)
    if name == "BroadcastArgs":
        return Given(s.broadcasting(shape)), Given(s.broadcasting(shape))
    return (
        (Given(shape), Data(())) if name == "Fill" else (Data(s.broadcasting(shape)), Given(shape))
    )


@recipe("Pad PadV2 MirrorPad", Kind.MOVES)
def _pad(s, name):
    shape = s.shape(1, empty=name != "MirrorPad")
    pads = [[s.size(0, min(dim, 3) if name == "MirrorPad" else 2) for _ in "ab"] for dim in shape]
    return Data(shape), Given(pads), Data(())


@recipe("Slice", Kind.MOVES)
def _slice(s, name):
    shape = s.shape(empty=True)
    begins = [s.size(0, dim) for dim in shape]
    sizes = [s.size(-1, dim - begin) for dim, begin in zip(shape, begins, strict=True)]
    return Data(shape), Given(begins), Given(sizes)


@recipe("StridedSlice TensorStridedSliceUpdate", Kind.MOVES)
def _strided_slice(s, name):
    shape = s.shape(1, empty=name == "StridedSlice")
    count = s.size(1, len(shape))
    begins, ends = ([s.size(-8, 8) for _ in range(count)] for _ in "ab")
    steps = [s.draw.pick([1, 1, 2, 3, -1, -1, -2, -7]) for _ in range(count)]
    chances = {"begin": 0.25, "end": 0.4, "ellipsis": 0.1, "new_axis": 0.1, "shrink_axis": 0.1}
    masks = {
        f"{mask}_mask": sum(1 << i for i in s.draw.subset(range(count), chance))
        for mask, chance in chances.items()
    }
    return Data(shape), Given(begins), Given(ends), steps, Data(()), masks


@recipe("Gather GatherV2", Kind.MOVES)
def _gather(s, name):
    shape = s.shape(1)
    axis = s.size(0, len(shape) - 1) if name == "GatherV2" else 0
    batch = s.size(0, axis)
    picked = (*shape[:batch], *(s.size(0, 3) for _ in range(s.size(0, 2))))
    counted = batch - len(picked) if 0 < batch < len(picked) and s.draw.chance(0.3) else batch
    given_axis = axis - len(shape) * s.draw.chance(0.3)
    return Data(shape), s.indices(picked, shape[axis]), given_axis, {"batch_dims": counted}


@recipe("GatherNd TensorScatterUpdate TensorScatterMax TensorScatterMin", Kind.MOVES)
@recipe("ScatterNd ScatterNdNonAliasingAdd TensorScatterAdd TensorScatterSub", Kind.SUMS)
def _by_coordinates(s, name):
    shape, policy = s.shape(1), s.draw.pick(_POLICIES)
    depth = s.size(1, len(shape))
    rows = tuple(s.size(1, 4) for _ in range(s.size(0 if name == "GatherNd" else 1, 2)))
    coordinates = s.indices((*rows, depth), np.array(shape[:depth]), 2 * (policy == "IGNORE"))
    updates, attrs = Data((*rows, *shape[depth:]), finite=True), {"bad_indices_policy": policy}
    if name == "ScatterNd":
        return coordinates, updates, Given(shape), attrs
    return Data(shape, finite=True), coordinates, updates, attrs


@recipe("OneHot", Kind.MOVES)
def _one_hot(s, name):
    shape, depth = s.shape(0, 3, empty=True), s.size(0)
    attrs = {"axis": s.size(-1, len(shape))}
    return s.indices(shape, depth, 2), Given(depth), Data(()), Data(()), attrs


@recipe("DynamicPartition", Kind.MOVES)
def _partition(s, name):
    shape, count = s.shape(1), s.size(1, 3)
    return Data(shape), s.indices(shape[: s.size(0, len(shape))], count), {"num_partitions": count}


@recipe("DynamicStitch ParallelDynamicStitch", Kind.MOVES)
def _stitch(s, name):
    row, count = s.shape(0, 2), s.size(2, 8)
    places = np.split(s.rng.permutation(count), [s.size(0, count)])
    return [Given(part) for part in places], [Data((len(part), *row)) for part in places]


@recipe("InvertPermutation", Kind.MOVES)
def _invert_permutation(s, name):
    return [Given(s.rng.permutation(s.size(0, 7)))]


@recipe("UnravelIndex", Kind.MOVES)
def _unravel(s, name):
    dims = s.shape(1)
    return s.indices(s.draw.pick([(), (s.size(),)]), math.prod(dims)), Given(dims)


@recipe("DepthToSpace SpaceToDepth", Kind.MOVES)
def _depth_and_space(s, name):
    block = s.size(2, 3)
    factors = (1, 1, 1, block**2) if name == "DepthToSpace" else (1, block, block, 1)
    return Data(tuple(s.size(1, 3) * factor for factor in factors)), {"block_size": block}


@recipe("SpaceToBatch SpaceToBatchND BatchToSpace BatchToSpaceND", Kind.MOVES)
def _space_and_batch(s, name):
    general = name.endswith("ND")
    block = [s.size(1, 3) for _ in range(s.size(1, 3))] if general else [s.size(2, 3)] * 2
    margins = np.array([[s.size(0, size - 1), s.size(0, 1)] for size in block])
    rows = np.array([s.size(2, 3) for _ in block])
    rest = [s.size(1, 3) for _ in range(s.size(0, 2) if general else 1)]
    if name.startswith("Space"):
        shape = (s.size(1, 2), *(rows * block - margins.sum(1)).tolist(), *rest)
    else:
        shape = (s.size(1, 2) * math.prod(block), *rows.tolist(), *rest)
    return Data(shape), *([block] if general else []), Given(margins), {"block_size": block[0]}
