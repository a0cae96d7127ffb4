"""Where ONNX Runtime is not the oracle. docs/formats.md has the table for users."""

import numpy as np
from onnx import helper

from differential.onnx_graphs import traits
from differential.onnx_graphs.values import is_ordinary
from differential.sample import RejectedError, is_real


class Case:
    """A step's last node with its operands. An attribute or operand that is left out is None."""

    def __init__(self, step, feeds):
        node = step.nodes[-1]
        self.op, self.opset = step.op, step.opset
        self.operands = [feeds.get(name) for name in node.input] + [None] * 9
        self.x = self.operands[0]
        self.outputs = node.output
        self._attributes = {attribute.name: attribute for attribute in node.attribute}

    def __getitem__(self, name):
        value = name in self._attributes and helper.get_attribute_value(self._attributes[name])
        return value.decode() if isinstance(value, bytes) else None if value is False else value


def _cast_type(case):
    return (
        case.operands[1].dtype
        if case["to"] is None
        else helper.tensor_dtype_to_np_dtype(case["to"])
    )


def _casts_words(case):
    reads = case.x.dtype == object and _cast_type(case).kind != "O"
    return reads and not all(text.lstrip("+").isdigit() and int(text) < 128 for text in case.x.flat)


def _casts_out_of_range(case):
    to = _cast_type(case)
    if not is_real(case.x.dtype) or to.kind not in "iu":
        return False
    x = np.trunc(case.x.astype("f8"))
    return not ((x >= np.iinfo(to).min) & (x < np.iinfo(to).max)).all()


def _is_integer(case):
    return not is_real(case.x.dtype)


def _is_same(case):
    return (case["auto_pad"] or "").startswith("SAME")


def _is_dilated_same(case):
    return _is_same(case) and max(case["dilations"] or [1]) > 1


def _skips_elements(case):
    """Whether a SAME window is narrower than its stride."""
    kernel = case["kernel_shape"] or case.operands[1].shape[2:]
    return _is_same(case) and any(np.less(kernel, case["strides"] or 1))


def _has_spare_bins(case):
    if not (case["inverse"] and case["onesided"]) or case.operands[1] is None:
        return False
    axis = (case["axis"] or 1) if case.opset < 20 else case.operands[2]
    return case.x.shape[-2 if axis is None else axis] != case.operands[1] // 2 + 1


def _has_cell_options(case):
    options = (case[name] for name in ["activations", "clip", "input_forget"])
    return any(options) or case.operands[4] is not None


def _batches_differ(case):
    count = case["batch_dims"] or 0
    return case.x.shape[:count] != case.operands[1].shape[:count]


def _condition_is_longer(case):
    axis = case["axis"]
    return case.operands[1].size > (case.x.size if axis is None else case.x.shape[axis])


def _product_may_overflow(case):
    return _is_integer(case) and np.log2(np.abs(case.x.astype("f8")).clip(1)).sum() > 30


def _keeps_aspect_from_the_end(case):
    keeps = case["keep_aspect_ratio_policy"] not in (None, "stretch")
    return keeps and min(case["axes"] or [0]) < 0


def _scales(case):
    if case.operands[3] is not None:
        return case.operands[3] / np.take(case.x.shape, case["axes"] or range(case.x.ndim))
    return np.asarray(case["scales"] or case.operands[1 if case.opset < 11 else 2])


def _has_rounded_scale(case):
    """Whether a scale has too many binary digits for arithmetic on it to be exact."""
    scales = _scales(case)
    if case.x.dtype == "f8" and case["mode"] in _BLENDS:  # The division's rounding shows too.
        scales = np.append(scales, 1 / scales)
    return (scales * 16 % 1 != 0).any()


def _crops_without_scaling(case):
    if case["coordinate_transformation_mode"] != "tf_crop_and_resize":
        return False
    starts, ends = np.split(case.operands[1], 2)
    return ((_scales(case) == 1) & ((starts != 0) | (ends != 1))).any()


def _is_one_causal_query(case):
    return case["is_causal"] and case.x.shape[-2] == 1 < case.operands[1].shape[-2]


def _may_miss_the_input(case):
    return case["pads"] and np.greater(case["dilations"] or 1, case.x.shape[2:]).any()


def _has_no_variance(case):
    return (np.ptp(case.x, tuple(case["axes"] or (0, 2, 3))) == 0).any()


def _may_overhang_by_two(case):
    return case["ceil_mode"] and max(case["strides"] or [1]) > 2


def _has_odd_heads(case):
    heads = case["num_heads"] if case.x.ndim == 3 else 1
    return (case["rotary_embedding_dim"] or case.x.shape[-1] // (heads or 1)) % 2 == 1


def _has_negative_zero(case):
    arrays = [array.astype("f8") for array in case.operands[1:3] if is_real(array.dtype)]
    return any((np.signbit(array) & (array == 0)).any() for array in arrays)


def _is_denormal(array):
    wide = is_real(array.dtype) and array.itemsize >= 4
    return wide and ((array != 0) & (np.abs(array) < np.finfo(array.dtype).tiny)).any()


_BLENDS = ("linear", "cubic")
_POOLS = "AveragePool LpPool MaxPool QLinearAveragePool"

# Each entry is the ops, the reason, and a test of a Case.

# The specification gives no answer.
UNDEFINED = [
    (
        "AffineGrid",
        "the corners of one point",
        lambda c: c["align_corners"] and 1 in c.operands[1][2:],
    ),
    ("Cast CastLike", "a real out of the integers' range", _casts_out_of_range),
    ("Cast CastLike", "a string may be no number of the type", _casts_words),
    ("Compress", "the condition is longer than the axis", _condition_is_longer),
    ("Erf ReduceLogSumExp", "how a real result becomes an integer", _is_integer),
    ("MaxPool", "a dilated window may hold only padding", _may_miss_the_input),
    ("GatherND", "the batch axes differ", _batches_differ),
    (
        "ReduceLogSum",
        "an integer's logarithm that is not finite",
        lambda c: _is_integer(c) and c.x.min(initial=c.x.size) <= 0,
    ),
    ("RotaryEmbedding", "a head has an odd size", _has_odd_heads),
    ("ReduceMean", "the mean of nothing", lambda c: c.x.size == 0),
    ("ReduceProd", "an integer may overflow", _product_may_overflow),
]

# ONNX Runtime departs from the specification, so onnx.reference decides.
OVERRULED = [
    (_POOLS, "SAME ignores the dilation", _is_dilated_same),
    (_POOLS, "SAME crops", _skips_elements),
    ("Attention", "one query is never masked", _is_one_causal_query),
    ("Clip", "f16 is clipped at the limits of f32", lambda c: c.opset < 12 and c.x.itemsize == 2),
    ("Col2Im", "later images are misplaced", lambda c: c.operands[1].size != 2),
    ("ConvTranspose", "SAME gives less than the input times the stride", _skips_elements),
    ("DFT", "spare bins are not dropped", _has_spare_bins),
    ("Dropout", "the mask is empty", lambda c: c.opset < 12 and len(c.outputs) > 1),
    ("Gather", "a row of strings keeps only its first", lambda c: c.x.dtype == object),
    ("InstanceNormalization LRN", "large terms cancel", lambda c: np.abs(c.x).max() > 10),
    ("InstanceNormalization", "a single value does not cancel", lambda c: max(c.x.shape[2:]) == 1),
    ("LRN", "the size must be odd", lambda c: c["size"] % 2 == 0),
    ("ReduceLogSumExp", "it overflows", lambda c: c.opset >= 28 and (np.abs(c.x) > 80).any()),
    ("MeanVarianceNormalization", "equal values give NaN", _has_no_variance),
    ("Resize", "an axis that keeps its size is not cropped", _crops_without_scaling),
    ("Resize", "the aspect policy skips negative axes", _keeps_aspect_from_the_end),
    ("Resize", "integers are truncated", lambda c: _is_integer(c) and c["mode"] in _BLENDS),
    ("Shrink", "f64 is computed in f32", lambda c: c.x.dtype == "f8"),
    ("Softplus", "it overflows", lambda c: (c.x > 1e38).any()),
    ("Sigmoid Swish", "the tail is lost even in f64", lambda c: True),
    ("Where", "-0 loses its sign", _has_negative_zero),
]

# onnx.reference has no answer either, or a wrong one.
BEYOND_THE_REFERENCE = [
    ("AveragePool", "it counts the overhang", lambda c: c["ceil_mode"] and c["count_include_pad"]),
    ("AveragePool LpPool", "it shares a long overhang between both ends", _may_overhang_by_two),
    ("Attention", "it caps the raw scores too", lambda c: c["softcap"] and len(c.outputs) > 3),
    ("Cast CastLike", "it writes numbers as Python does", lambda c: _cast_type(c).kind == "O"),
    ("CenterCropPad Pad Trilu", "it fills strings with 0", lambda c: c.x.dtype == object),
    ("Clip", "it keeps infinities where a bound is left out", lambda c: np.isinf(c.x).any()),
    ("Constant", "it stays sparse", lambda c: c["sparse_value"] is not None),
    ("GRU LSTM RNN", "it ignores lengths, clips and activations", _has_cell_options),
    ("ConvTranspose", "it mixes up groups", lambda c: (c["group"] or 1) > 1),
    ("ConvTranspose", "it does not crop to output_shape", lambda c: c["output_shape"]),
    ("ConvTranspose", "it pads a SAME result at the front", _skips_elements),
    ("GridSample", "it rounds the weights of integers", _is_integer),
    ("Hardmax LogSoftmax Softmax", "it has only the newest version", lambda c: c.opset < 13),
    ("LpPool", "it scales up a window that overhangs", lambda c: c["ceil_mode"]),
    ("MaxPool", "it misplaces SAME windows", _is_same),
    ("Mish Softplus", "it loses the tail even in f64", lambda c: (c.x < -20).any()),
    ("Softplus", "it overflows", lambda c: (c.x > 80).any()),
    ("OneHot", "it does not truncate the indices", lambda c: (c.x % 1 != 0).any()),
    ("PRelu", "it multiplies zero by the slope", lambda c: not np.isfinite(c.operands[1]).all()),
    ("QLinearConv", "it takes two spatial axes for granted", lambda c: c.x.ndim != 4),
    ("Resize Upsample", "it finds coordinates in f64, not in f32", _has_rounded_scale),
]


def _reason(table, step, feeds):
    entries = [(reason, test) for ops, reason, test in table if step.op in ops.split()]
    return next((reason for reason, test in entries if test(Case(step, feeds))), None)


def _reject_for(table, step, feeds):
    if reason := _reason(table, step, feeds):
        raise RejectedError(f"{step.op}: {reason}")


def check_defined(step, feeds):
    data = (feeds[value.name] for value in step.summed)
    if step.op not in traits.TAKING_EXTREMES and not all(map(is_ordinary, data)):
        raise RejectedError("an operand is not finite, or so large that sums overflow")
    if any(map(_is_denormal, feeds.values())):
        raise RejectedError("an operand is denormal, which libinfer takes for zero")
    _reject_for(UNDEFINED, step, feeds)


def overrules_runtime(step, feeds):
    return _reason(OVERRULED, step, feeds) is not None


def check_reference(step, feeds):
    _reject_for(BEYOND_THE_REFERENCE, step, feeds)
