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


def _casts_out_of_range(case):
    to = case.operands[1].dtype if case["to"] is None else helper.tensor_dtype_to_np_dtype(case["to"])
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


_BLENDS = ("linear", "cubic")
_POOLS = "AveragePool LpPool MaxPool QLinearAveragePool"

# Each entry is the ops, the reason, and a test of a Case.

# The specification gives no answer.
UNDEFINED = [
    ("Cast CastLike", "a real out of the integers' range", _casts_out_of_range),
    ("Erf", "how a real result becomes an integer", _is_integer),
    ("GatherND", "the batch axes differ", _batches_differ),
    (
        "ReduceLogSum",
        "an integer's logarithm that is not finite",
        lambda c: _is_integer(c) and c.x.min(initial=c.x.size) <= 0,
    ),
]

# ONNX Runtime departs from the specification, so onnx.reference decides.
OVERRULED = [
    (_POOLS, "SAME ignores the dilation", _is_dilated_same),
    (_POOLS, "SAME crops", _skips_elements),
    ("ConvTranspose", "SAME gives less than the input times the stride", _skips_elements),
    ("DFT", "spare bins are not dropped", _has_spare_bins),
    ("Dropout", "the mask is empty", lambda c: c.opset < 12 and len(c.outputs) > 1),
    ("LRN", "a running sum cancels", lambda c: np.abs(c.x).max() > 10),
    ("Resize", "integers are truncated", lambda c: _is_integer(c) and c["mode"] in _BLENDS),
    ("Sigmoid Swish", "the tail is lost even in f64", lambda c: True),
]

# onnx.reference has no answer either, or a wrong one.
BEYOND_THE_REFERENCE = [
    ("Constant", "it stays sparse", lambda c: c["sparse_value"] is not None),
    ("GRU LSTM RNN", "it ignores lengths, clips and activations", _has_cell_options),
    ("OneHot", "it does not truncate the indices", lambda c: (c.x % 1 != 0).any()),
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
    _reject_for(UNDEFINED, step, feeds)


def overrules_runtime(step, feeds):
    return _reason(OVERRULED, step, feeds) is not None


def check_reference(step, feeds):
    _reject_for(BEYOND_THE_REFERENCE, step, feeds)
