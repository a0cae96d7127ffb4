"""Trains model.onnx on the 8x8 handwritten digits that come with scikit-learn.

The data is "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak, from
the UCI Machine Learning Repository.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier


def to_onnx(network: MLPClassifier) -> onnx.ModelProto:
    weights = zip(["w1", "w2", "b1", "b2"], network.coefs_ + network.intercepts_, strict=True)
    graph = helper.make_graph(
        [
            helper.make_node("Gemm", ["pixels", "w1", "b1"], ["sums"], "hidden"),
            helper.make_node("Relu", ["sums"], ["features"], "relu"),
            helper.make_node("Gemm", ["features", "w2", "b2"], ["logits"], "output"),
            helper.make_node("Softmax", ["logits"], ["probabilities"], "softmax"),
        ],
        "digits",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["batch", 64])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["batch", 10])],
        [numpy_helper.from_array(values.astype(np.float32), name) for name, values in weights],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def main() -> None:
    pixels, labels = load_digits(return_X_y=True)
    x, held_out_x, y, held_out_y = train_test_split(pixels / 16, labels, random_state=0)
    network = MLPClassifier([48], alpha=0.01, max_iter=1000, random_state=0).fit(x, y)
    print(f"{network.score(held_out_x, held_out_y):.1%} of {len(held_out_y)} held-out digits")
    onnx.save(to_onnx(network), Path(__file__).with_name("model.onnx"))


if __name__ == "__main__":
    main()
