"""Runs one step in ONNX Runtime, or in onnx.reference where that has no kernel or is overruled."""

import re

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from differential.onnx_graphs import rulings, traits
from differential.onnx_graphs.schemas import CONTRIB, code_of
from differential.sample import RejectedError, is_real

_NEWEST_IN_RUNTIME = max(
    kernel.version_range[0] for kernel in runtime.get_all_opkernel_def() if not kernel.domain
)
IR_VERSION = 10

# How ONNX Runtime says that it has no kernel for a type or an option.
_LACKING = re.compile(
    "NOT_IMPLEMENTED|Type Error|type mismatch|does not support|not supported|No corresponding Numpy"
    "|only used for cast|must be non-negative"
)

onnxruntime.set_default_logger_severity(4)
_OPTIONS = onnxruntime.SessionOptions()
_OPTIONS.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
_OPTIONS.intra_op_num_threads = 1
_OPTIONS.enable_cpu_mem_arena = False


def _gist(error):
    """ONNX Runtime starts its messages with codes and places."""
    message = str(error).strip().partition("\n")[0]
    return message[-130:] if message.startswith("[ONNXRuntimeError]") else message[:130]


def _constant_as(node, convert):
    """A node that is spelled out may come with constants, which follow its operands' type."""
    if node.op_type != "Constant":
        return node
    array = convert(numpy_helper.to_array(node.attribute[0].t))
    return helper.make_node("Constant", [], node.output, value=numpy_helper.from_array(array))


class Oracle:
    """An op on 16-bit reals runs in f32 and is rounded once, as ONNX Runtime does it for f16.

    A pointwise op runs in f64, since ONNX Runtime's own approximations lose the tails.
    """

    def __init__(self, step):
        self._step = step
        self._session = self._evaluator = None
        self._lacks_kernel = False

    def widened(self, array):
        if not is_real(array.dtype) or self._step.op in traits.TYPED:
            return array
        is_wide = self._step.op in traits.POINTWISE or array.itemsize == 8
        return array.astype("f8" if is_wide else "f4")

    def _model(self, feeds, opset):
        step = self._step
        free = {value.name for value in step.summed}
        inputs = [
            helper.make_tensor_value_info(
                name, code_of(array.dtype), [None] * array.ndim if name in free else array.shape
            )
            for name, array in feeds.items()
        ]
        outputs = [onnx.ValueInfoProto(name=name) for name in step.outputs]
        nodes = step.nodes
        if len(nodes) > 1:
            nodes = [_constant_as(node, self.widened) for node in nodes]
        if step.op == "Constant":  # As an output, a sparse one would stay sparse.
            nodes = [*nodes, helper.make_node("Identity", nodes[0].output, ["dense"])]
            outputs = [onnx.ValueInfoProto(name="dense")]
        opsets = [helper.make_opsetid("", opset), helper.make_opsetid(CONTRIB, 1)]
        graph = helper.make_graph(nodes, "step", inputs, outputs)
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)

    def _in_runtime(self, feeds):
        """None if it has no kernel."""
        step = self._step
        opset = min(step.opset, _NEWEST_IN_RUNTIME)
        if step.since > opset or any(array.dtype.name == "bfloat16" for array in feeds.values()):
            return None
        try:
            if self._session is None:
                model = self._model(feeds, opset).SerializeToString()
                providers = ["CPUExecutionProvider"]
                self._session = onnxruntime.InferenceSession(model, _OPTIONS, providers)
            return self._session.run(None, feeds)
        except Exception as error:
            if not _LACKING.search(str(error)):
                raise
            self._lacks_kernel = True
            return None

    def _in_reference(self, feeds):
        rulings.check_reference(self._step, feeds)
        if self._evaluator is None:
            self._evaluator = ReferenceEvaluator(self._model(feeds, self._step.opset))
        with np.errstate(all="ignore"):
            return self._evaluator.run(None, feeds)

    def run(self, feeds):
        """From widened inputs to outputs, both by name."""
        step = self._step
        skips_runtime = self._lacks_kernel or rulings.overrules_runtime(step, feeds)
        try:
            results = (not skips_runtime and self._in_runtime(feeds)) or self._in_reference(feeds)
        except RejectedError:
            raise
        except Exception as error:
            raise RejectedError(f"{step.op}: {_gist(error)}") from error
        if any(isinstance(result, list) for result in results):
            raise RejectedError("onnx.reference gives an optional for a tensor")
        with np.errstate(over="ignore"):
            return {
                name: np.asarray(array).astype(dtype or array.dtype)
                for (name, dtype), array in zip(step.outputs.items(), results, strict=False)
            }

    def name(self):
        return "onnx.reference" if self._evaluator else "ONNX Runtime"
