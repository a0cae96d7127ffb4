"""The node tests of the installed onnx package, and the ways in which each is run."""

import pickle
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from driver import DTYPES, Array

_PLAIN_TYPES = {onnx.helper.np_dtype_to_tensor_dtype(dtype) for dtype in DTYPES}


@dataclass(frozen=True)
class NodeTest:
    name: str
    op: str  # An "_expanded" test runs the op's function body, but counts for the op.
    model: onnx.ModelProto
    plain: (
        bool  # All inputs and outputs are tensors, or their sequences, of types that libinfer has.
    )
    inputs: list[Array]  # Both are empty unless it is plain.
    outputs: list[Array]
    rtol: float
    atol: float


@dataclass(frozen=True)
class Variant:
    name: str
    model: bytes
    inputs: list[Array]
    backend: str = "auto"
    may_be_refused: bool = False


def _array(value: Any) -> Array:
    """Strings become bytes, as the driver gives them."""
    is_proto = isinstance(value, onnx.TensorProto)
    array = onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)
    if array.dtype.kind not in "OU":
        return array
    return np.array([text.encode() for text in array.flat], object).reshape(array.shape)


def _tensors(values: list[Any]) -> list[Array]:
    """A sequence is its elements, with its bounds and its items' shapes after all the others."""
    own, parts = [], []
    for value in values:
        if not isinstance(value, list):
            own.append(_array(value))
            continue
        items = [_array(item) for item in value]
        own.append(np.concatenate([item.ravel() for item in items] or [np.empty(0, np.float32)]))
        parts.append(np.cumsum([0, *(item.size for item in items)]))
        parts.append(np.array([item.shape for item in items], np.int64).ravel())
    return own + parts


def _tensor_type(value: onnx.ValueInfoProto) -> onnx.TypeProto.Tensor:
    is_sequence = value.type.HasField("sequence_type")
    return (value.type.sequence_type.elem_type if is_sequence else value.type).tensor_type


def _main_op(model: onnx.ModelProto) -> str:
    node = model.graph.node[-1]
    return f"{node.domain}.{node.op_type}" if node.domain else str(node.op_type)


def _generate() -> list[NodeTest]:
    with warnings.catch_warnings(action="ignore"):
        from onnx.backend.test.case.node import collect_testcases

        cases = {case.name: case for case in collect_testcases()}
    tests = []
    for name, case in sorted(cases.items()):
        assert case.model and case.data_sets
        graph = case.model.graph
        plain = all(
            _tensor_type(value).elem_type in _PLAIN_TYPES for value in [*graph.input, *graph.output]
        )
        inputs, outputs = (_tensors(side) if plain else [] for side in case.data_sets[0])
        op = _main_op(cases.get(name.split("_expanded")[0], case).model or case.model)
        tests.append(NodeTest(name, op, case.model, plain, inputs, outputs, case.rtol, case.atol))
    return tests


def load_node_tests(cache_folder: Path) -> list[NodeTest]:
    """The package computes its tests when asked, which takes longer than running them."""
    cache = cache_folder / f"node_tests-{onnx.__version__}.pickle"
    if not cache.exists() or cache.stat().st_mtime < Path(__file__).stat().st_mtime:
        cache.write_bytes(pickle.dumps(_generate()))
    tests: list[NodeTest] = pickle.loads(cache.read_bytes())
    return tests


def _copy(model: onnx.ModelProto) -> onnx.ModelProto:
    return onnx.load_from_string(model.SerializeToString())


def variants(test: NodeTest) -> Iterator[Variant]:
    """The test as given, and then as real models are: with weights, and with open dimensions."""
    yield Variant("as given", test.model.SerializeToString(), test.inputs)
    yield Variant("reference kernels", test.model.SerializeToString(), test.inputs, "reference")

    model = _copy(test.model)
    if len(model.graph.input) == len(test.inputs):  # A sequence cannot be a constant.
        for value, array in list(zip(model.graph.input, test.inputs, strict=True))[1:]:
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
        yield Variant("constant operands", model.SerializeToString(), test.inputs[:1])

    # A translation may need a dimension at load, such as a window's size, and say so.
    model = _copy(test.model)
    for value in model.graph.input:
        for dim in _tensor_type(value).shape.dim:
            dim.Clear()
    yield Variant("open dimensions", model.SerializeToString(), test.inputs, may_be_refused=True)
    for value in model.graph.input:
        _tensor_type(value).ClearField("shape")
    yield Variant("open ranks", model.SerializeToString(), test.inputs, may_be_refused=True)
