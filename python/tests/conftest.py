from pathlib import Path

import numpy as np
import pytest

import libinfer


@pytest.fixture
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def digits_path(root):
    return root / "examples/digits/model.onnx"


@pytest.fixture
def digits(digits_path):
    return libinfer.Model.load(digits_path)


@pytest.fixture
def softmax(digits_path):
    """From "logits" to "probabilities", both [batch, 10]."""
    return libinfer.Model.load(digits_path, inputs=["logits"])


@pytest.fixture
def pixels():
    return np.random.default_rng(0).random((3, 64), np.float32)


@pytest.fixture
def one_node():
    """Makes an ONNX model of one op, from "x" and any weights to "y", of any one-axis shape."""
    onnx = pytest.importorskip("onnx")

    def make(op, dtype, **weights):
        helper = onnx.helper
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        graph = helper.make_graph(
            [helper.make_node(op, ["x", *weights], ["y"])],
            "one_node",
            [helper.make_tensor_value_info("x", element, [None])],
            [helper.make_tensor_value_info("y", element, [None])],
            [onnx.numpy_helper.from_array(values, name) for name, values in weights.items()],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])

    return make


@pytest.fixture
def parse_model():
    """Makes the bytes of an ONNX model from a graph in ONNX's own text form."""
    parser = pytest.importorskip("onnx.parser")

    def make(graph, header=""):
        opsets = 'opset_import: ["" : 17, "ai.onnx.ml" : 1]'
        return parser.parse_model(f"<{header} ir_version: 8, {opsets}> {graph}").SerializeToString()

    return make
