"""Recipes for reductions, products, normalisations, losses and transforms."""

import numpy as np

from differential.onnx_graphs.call import RecipeBook
from differential.onnx_graphs.values import broadcastable, dims
from differential.sample import is_real

recipe = RecipeBook()

RANKED = range(1, 5)
POSITIVE = (0.05, 3)


@recipe(
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
    "ReduceSum ReduceSumSquare"
)
def reduce(c):
    rank = len(c.first(least=0))
    c.listed("axes", 1, c.axes(rank, 0))


@recipe("ArgMax ArgMin LogCumSumExp")
def along_first_axis(c):
    c.axis(len(c.first(RANKED)), 0)


@recipe("Softmax LogSoftmax Hardmax LpNormalization")
def along_last_axis(c):
    is_old = c.opset < 13 and c.op != "LpNormalization"
    c.axis(len(c.first(RANKED, 0)), 1 if is_old else -1)


@recipe("CumSum CumProd")
def accumulate(c):
    c.fixed(1, c.axes(len(c.first(RANKED, 0)))[0])


def product_shape(c, shape):
    """For the right side of a MatMul."""
    if c.draw.chance(0.15):
        return shape[-1:]
    batch = c.draw.pick([[], broadcastable(c.draw, shape[:-2]), [2, *shape[:-2]]])
    return [*batch, shape[-1], c.draw.pick([3, 1, 16, 21])]


@recipe("MatMul")
def mat_mul(c):
    c.data(1, product_shape(c, c.first(RANKED, 0)))


@recipe("Gemm")
def gemm(c):
    rows, depth = c.first([2], 0)[:: -1 if c.set("transA", 0, 1) else 1]
    columns = c.draw.pick([3, 1, rows, 18])
    c.data(1, [depth, columns][:: -1 if c.set("transB", 0, 1) else 1])
    c.data(2, broadcastable(c.draw, [rows, columns]))
    for name in ["alpha", "beta"] if not is_real(c.dtype(0)) else []:
        c.set(name, 1.0, 2.0)


@recipe("GroupedMatMul")
def grouped_mat_mul(c):
    rows, depth = c.first([2])
    groups, columns, chosen = c.integers(3, 1, 4)
    c.data(1, [groups, *[depth, columns][:: -1 if c.set("transB", 0, 1) else 1]])
    c.data(2, [rows, chosen], (0, groups - 1))
    c.data(3, [groups, columns])


@recipe("Einsum")
def einsum(c):
    sizes = dict(zip("ijkB", c.integers(4, 1, 4), strict=True))
    batch = dims(c.draw, c.draw.integer(0, 2)) if c.draw.chance(0.3) else None
    dots = "" if batch is None else "..."
    terms = []
    for index in range(c.draw.pick([2, 1, 3])):
        labels = "".join(c.draw.shuffled(sizes)[: c.draw.integer(1, 3)])
        labels += labels[0] * c.draw.chance(0.1)
        own = [c.draw.pick([dim, 1]) for dim in batch or []]
        cut = c.draw.pick([0, len(labels), 1])
        shape = [sizes[label] for label in labels]
        c.data(index, shape[:cut] + own + shape[cut:], gentle=True)
        terms.append(labels[:cut] + dots + labels[cut:])
    used = sorted(set("".join(terms)) - {"."})
    result = dots + "".join(c.draw.shuffled(c.draw.subset(used)))
    c.set("equation", *(",".join(terms) + end for end in [f"->{result}", f" -> {result}", ""]))


@recipe("Det")
def determinant(c):
    c.data(0, dims(c.draw, c.draw.integer(0, 2)) + [c.draw.integer(1, 4)] * 2, gentle=True)


@recipe("BatchNormalization")
def batch_normalization(c):
    shape = c.first(range(2, 6))
    each = shape[1:] if c.set("spatial", 1, 0) == 0 else shape[1:2]
    for index in range(1, 5):
        c.data(index, each, POSITIVE if index == 4 else None)
    c.output_count = 3 if c.set("training_mode", 0, 0, 1) else 1
    if c.opset < 14 and c.attribute("spatial") != 0 and c.draw.chance(0.2):
        c.output_count = 5


@recipe("InstanceNormalization GroupNormalization")
def channel_normalization(c):
    channels = c.first(range(3, 6))[1]
    c.set("num_groups", *(count for count in range(1, 9) if channels % count == 0))
    c.data(1, [channels])
    c.data(2, [channels])


@recipe("LayerNormalization RMSNormalization")
def layer_normalization(c):
    shape = c.first(RANKED)
    axis = c.axis(len(shape), -1)
    c.bind(1, c.dtype(0))
    for index in [1, 2]:
        c.data(index, broadcastable(c.draw, shape) if c.draw.chance(0.3) else shape[axis:])


@recipe("MeanVarianceNormalization")
def mean_variance_normalization(c):
    rank = len(c.first(range(2, 5), 2))
    c.set("axes", sorted(axis % rank for axis in c.axes(rank)), needed=rank != 4)


@recipe("LRN")
def local_response_normalization(c):
    c.first([4])


@recipe("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(c):
    batch, classes, *rest = c.first(range(2, 5))
    ignored = c.set("ignore_index", 0, -1, classes + 3)
    labels = [*range(classes), *[ignored] * (ignored is not None)]
    c.fixed(1, c.rng.choice(labels, [batch, *rest]))
    c.data(2, [classes], POSITIVE)
    c.set("reduction", "mean", "sum", "none")


@recipe("BlackmanWindow HammingWindow HannWindow")
def window_function(c):
    c.fixed(0, c.draw.integer(3, 12))


@recipe("DFT")
def dft(c):
    inverse, onesided = c.set("inverse", 0, 1), c.set("onesided", 0, 1)
    parts = 2 if inverse and onesided else 1 if onesided else c.draw.integer(1, 2)
    shape = [*dims(c.draw, c.draw.integer(2, 3), 2), parts]
    c.data(0, shape, gentle=True)
    c.fixed(1, c.draw.integer(2, 9))
    axis = c.signed(c.draw.integer(1, len(shape) - 2), len(shape))
    c.set("axis", axis)
    c.fixed(2, axis)


@recipe("STFT")
def stft(c):
    parts = c.draw.integer(1, 2) if c.set("onesided", 1, 0) == 0 else 1
    length = c.draw.integer(2, 8)
    c.data(0, [c.draw.integer(1, 2), length + c.draw.integer(0, 9), parts], gentle=True)
    c.fixed(1, c.draw.integer(1, 4))
    c.fixed(3, length, needed=not c.data(2, [length], gentle=True))


@recipe("MelWeightMatrix")
def mel_weight_matrix(c):
    rate = c.draw.pick([8000, 16000])
    numbers = [c.draw.integer(1, 8), c.draw.pick([16, 32, 50]), rate]
    edges = np.array([c.draw.pick([0, 20, 300]), rate / c.draw.pick([2, 4])])
    for index, number in enumerate([*numbers, *edges]):
        c.fixed(index, number)
