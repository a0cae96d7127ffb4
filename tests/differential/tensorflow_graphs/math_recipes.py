"""Operands for arithmetic, reductions, searches and matrices."""

import numpy as np

from differential.tensorflow_graphs.operands import (
    EVERY_TYPE,
    INTEGERS,
    REALS,
    Data,
    Given,
    Kind,
    dtype_of,
    pick_type,
)
from differential.tensorflow_graphs.registry import recipe

recipe(
    "Abs Neg Relu Relu6 Maximum Minimum Identity Snapshot StopGradient ZerosLike OnesLike Rank "
    "Shape Size PreventGradient",
    Kind.MOVES,
)(None)
recipe(
    "Acos Acosh Add AddV2 Asin Asinh Atan Atanh Cos Cosh Elu Erf Erfc Exp Expm1 Inv LeakyRelu Log "
    "Log1p Mul RealDiv Reciprocal Rsqrt Selu Sigmoid Sin Sinh Softplus Softsign Sqrt Square "
    "SquaredDifference Sub Tan Tanh Div",
    Kind.POINTWISE,
)(None)
recipe(
    "ApproximateEqual Atan2 BitwiseAnd BitwiseOr BitwiseXor Ceil DivNoNan Equal Floor FloorDiv "
    "FloorMod Greater GreaterEqual Invert IsFinite IsInf IsNan LeftShift Less LessEqual LogicalAnd "
    "LogicalNot LogicalOr Mod MulNoNan NextAfter NotEqual PopulationCount Pow RightShift Rint "
    "Round SelectV2 Sign ToBool TruncateDiv TruncateMod Where Xdivy Xlog1py Xlogy",
    Kind.JUMPS,
)(None)
recipe("L2Loss", Kind.SUMS)(None)


@recipe("Erfinv Ndtri", Kind.POINTWISE)
def _probabilities(s, name):
    return [Data(s.shape(), (0.001, 0.999))]


@recipe("Lgamma Digamma", Kind.SUMS)
def _gamma(s, name):
    return [Data(s.shape(), (s.draw.pick([0.01, -4]), 12))]


@recipe("AddN AccumulateNV2", Kind.SUMS)
def _terms(s, name):
    shape = s.shape()
    return [Data(shape) for _ in range(s.size(1, 4))], {"shape": list(shape)}


@recipe("Cast", Kind.JUMPS)
def _cast(s, name):
    source, target = pick_type(s.draw, EVERY_TYPE), s.draw.pick(EVERY_TYPE)
    # A real outside an integer type's range has no defined result.
    limits = (0 if target.startswith("u") else -100, 100)
    between = limits if source in REALS and target in INTEGERS else None
    return Data(s.shape(empty=True), between), {"SrcT": source, "DstT": target}


@recipe("Bitcast", Kind.JUMPS)
def _bitcast(s, name):
    source, target = s.draw.pick(INTEGERS + REALS[:3]), s.draw.pick(INTEGERS)
    parts = dtype_of(target).itemsize // dtype_of(source).itemsize
    shape = (*s.shape(0, 3), *([parts] if parts > 1 else []))
    return Data(shape, finite=True), {"T": source, "type": target}


@recipe("ClipByValue", Kind.MOVES)
def _clip(s, name):
    shape = s.shape()
    bounds = s.draw.pick([(), shape])
    return Data(shape, finite=True), Data(bounds, (-2, 1)), Data(bounds, (1, 3))


@recipe("Select", Kind.MOVES)
def _select(s, name):
    shape = s.shape()
    return Data(s.draw.pick([shape, shape[:1], ()])), Data(shape), Data(shape)


@recipe("Cross", Kind.SUMS)
def _cross(s, name):
    shape = (*s.shape(0, 2), 3)
    return Data(shape), Data(shape)


@recipe("Range", Kind.JUMPS_AND_SUMS)
def _range(s, name):
    real = s.draw.chance(0.5)
    step = s.draw.pick([0.1, 0.3, -0.7, 0.25, 1 / 3] if real else [1, 2, -1, -3])
    start = s.draw.integer(-3, 3) * (0.1 if real else 1)
    limit = start + step * s.size(0, 12) + s.draw.pick([0, step / 2])
    dtype = s.draw.pick(REALS[:2] if real else INTEGERS[:2])
    return Given(start), Given(limit), Given(step), {"Tidx": dtype}


@recipe("LinSpace", Kind.SUMS)
def _linspace(s, name):
    return Data(()), Data(()), Given(s.size(1, 7))


@recipe("Sum Mean Prod EuclideanNorm", Kind.SUMS)
@recipe("Max Min All Any", Kind.MOVES)
def _reduction(s, name):
    shape = s.shape(empty=True)
    # The root of a sum of integers that has overflowed is not defined.
    x = Data(shape, (-9, 9) if name == "EuclideanNorm" else None)
    return x, s.axis(len(shape)) if shape and s.draw.chance(0.3) else s.axes(len(shape))


@recipe("ArgMax ArgMin", Kind.JUMPS)
@recipe("Cumsum Cumprod CumulativeLogsumexp", Kind.SUMS)
def _along_an_axis(s, name):
    shape = s.shape(1, empty=name.startswith("Cum"))
    return Data(shape), s.axis(len(shape))


@recipe("SegmentSum SegmentMean SegmentProd", Kind.SUMS)
@recipe("SegmentMax SegmentMin", Kind.MOVES)
def _sorted_segments(s, name):
    shape = s.shape(1)
    return Data(shape, finite=True), Given(np.sort(s.indices(shape[:1], 5).values))


@recipe("UnsortedSegmentSum UnsortedSegmentProd", Kind.SUMS)
@recipe("UnsortedSegmentMax UnsortedSegmentMin", Kind.MOVES)
def _unsorted_segments(s, name):
    shape, count = s.shape(1, empty=True), s.size()
    ids = s.indices(shape[: s.size(1, len(shape))], count + 1).values - 1
    return Data(shape, finite=True), Given(ids), Given(count)


@recipe("Bincount DenseBincount", Kind.SUMS)
def _bincount(s, name):
    shape = s.shape(1, 2)
    return s.indices(shape, 7), Given(s.size(1, 8)), Data(s.draw.pick([(0,), shape]))


@recipe("HistogramFixedWidth", Kind.JUMPS)
def _histogram(s, name):
    return Data(s.shape(1), finite=True), [-s.size(0, 3), s.size()], s.size()


@recipe("Bucketize", Kind.JUMPS)
def _bucketize(s, name):
    edges = sorted(s.draw.integer(-6, 6) / 2 for _ in range(s.size(0, 6)))
    return Data(s.shape(empty=True)), {"boundaries": edges}


@recipe("LowerBound UpperBound", Kind.JUMPS)
def _bounds(s, name):
    shape = s.shape(2, 2)
    rows = np.sort(s.indices((shape[0], s.size(1, 9)), 5).values)
    return Given(rows), Data(shape, finite=True)


@recipe("TopKV2 NthElement", Kind.JUMPS)
def _best(s, name):
    shape = s.shape(1)
    count = s.size(0, shape[-1] - (name == "NthElement"))
    # Without `sorted` the order is not defined.
    return Data(shape, finite=True), Given(count), {"sorted": True}


@recipe("InTopK InTopKV2", Kind.JUMPS)
def _in_top_k(s, name):
    shape, k = s.shape(2, 2), s.size(0, 3)
    operands = [Data(shape), s.indices(shape[:1], shape[1], 1), Given(k)]
    return *operands, {"k": k}


@recipe("Unique UniqueWithCounts UniqueV2 UniqueWithCountsV2 ListDiff", Kind.JUMPS)
def _sets(s, name):
    other = Data((s.size(0),), finite=True) if name == "ListDiff" else s.draw.pick([[0], []])
    return Data((s.size(0, 9),), finite=True), other


@recipe(
    "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 "
    "NonMaxSuppressionV5",
    Kind.JUMPS,
)
def _suppression(s, name):
    count, overlap = s.size(0, 9), s.draw.pick([0.5, 0.25, 0.0, 1.0])
    boxes, scores = s.indices((count, 4), 5), Data((count,), finite=True)
    least = s.draw.pick([-np.inf, 0, 0.5])
    types = {"T": "float32", "T_threshold": "float32"}
    return boxes, scores, s.size(0, 6), overlap, least, 0, {"iou_threshold": overlap} | types


@recipe("MatMul SparseMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", Kind.SUMS)
def _product(s, name):
    left = s.shape(2, 4 if "Batch" in name else 2, empty=True)
    flip_a, flip_b = s.draw.chance(0.3), s.draw.chance(0.3)
    batch = s.broadcasting(left[:-2]) if "V" in name else left[:-2]
    right = (left[-2 if flip_a else -1], s.size(1, 20))
    attrs = {"transpose_a": flip_a, "adj_x": flip_a, "transpose_b": flip_b, "adj_y": flip_b}
    if name.endswith("V3"):
        same = pick_type(s.draw, REALS + INTEGERS[:2])
        mixed = [(a, b, "int32") for a in ("int8", "uint8") for b in ("int8", "uint8")]
        floats = [("bfloat16", "int8", "bfloat16"), ("int8", "bfloat16", "bfloat16")]
        types = s.draw.pick([(same,) * 3, *mixed, *floats])
        attrs |= dict(zip(["Ta", "Tb", "Tout"], types, strict=True))
    between = (-100, 100) if attrs.get("Tout") == "int32" else None
    return Data(left, between), Data((*batch, *(right[::-1] if flip_b else right)), between), attrs


@recipe("Einsum", Kind.SUMS)
def _einsum(s, name):
    sizes = {letter: s.size(1, 4) for letter in "abcd"}
    terms = [[s.draw.pick(sizes) for _ in range(s.size(0, 3))] for _ in range(s.size(1, 2))]
    kept = s.draw.shuffled(s.draw.subset(sorted({letter for term in terms for letter in term})))
    dots, batch = ("...", (s.size(1, 3),)) if s.draw.chance(0.3) else ("", ())
    equation = ",".join(dots + "".join(term) for term in terms) + "->" + dots + "".join(kept)
    shapes = [(*s.broadcasting(batch), *(sizes[letter] for letter in term)) for term in terms]
    return [Data(shape) for shape in shapes], {"equation": equation}


@recipe(
    "Cholesky MatrixInverse MatrixDeterminant LogMatrixDeterminant MatrixSolve "
    "MatrixTriangularSolve",
    Kind.SUMS,
)
def _linear_algebra(s, name):
    batch, n = s.shape(0, 2), s.size()
    matrix = s.rng.uniform(-1, 1, (*batch, n, n)) + n * 2 * np.eye(n)
    if name not in ("Cholesky", "MatrixTriangularSolve"):
        matrix = matrix[..., s.rng.permutation(n), :]
    return Given(matrix), Data((*batch, n, s.size())), {"T": s.draw.pick(REALS[:2])}


@recipe("MatrixBandPart", Kind.MOVES)
def _band(s, name):
    shape = s.shape(2, empty=True)
    return Data(shape), Given(s.size(-1, shape[-2])), Given(s.size(-1, shape[-1]))


@recipe(
    "MatrixDiag MatrixDiagV2 MatrixDiagV3 MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3 "
    "MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3",
    Kind.MOVES,
)
def _diagonals(s, name):
    *batch, rows, columns = shape = s.shape(2)
    low, high = sorted(s.size(1 - rows, columns - 1) if "V" in name else 0 for _ in "ab")
    k = s.draw.pick([low, [low], [low, low]]) if low == high else [low, high]
    longest = min(rows + min(high, 0), columns - max(low, 0))
    diagonals = Data((*batch, *([high - low + 1] if low < high else []), longest))
    if "Part" in name:
        return Data(shape), k, Data(())
    if "Set" in name:
        return Data(shape), diagonals, k
    return diagonals, k, s.draw.pick([-1, rows]), s.draw.pick([-1, columns]), Data(())


@recipe("Diag DiagPart", Kind.MOVES)
def _diag(s, name):
    return [Data(s.shape(1, 2) * (1 if name == "Diag" else 2))]


@recipe(
    "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel", Kind.JUMPS
)
@recipe("QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4", Kind.JUMPS)
def _fake_quantization(s, name):
    shape, bits = s.shape(1), s.size(2, 10)
    axis = s.size(-1, len(shape) - 1) if name.startswith("Quantize") else -1
    ends = (shape[axis],) if axis >= 0 or "Channel" in name else ()
    attrs = {"min": -s.size(0, 6) / 2, "max": s.size(1, 12) / 2, "num_bits": bits, "axis": axis}
    return Data(shape, finite=True), Data(ends, (-4, 0)), Data(ends, (0.1, 5)), bits, attrs


@recipe("EluGrad LeakyReluGrad Relu6Grad ReluGrad SeluGrad SoftplusGrad SoftsignGrad", Kind.JUMPS)
@recipe("InvGrad ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad", Kind.SUMS)
def _derivative(s, name):
    shape = s.shape(empty=True)
    return Data(shape, finite=True), Data(shape, finite=True)
