#!/usr/bin/env python3
"""Checks a small network in each form that ONNX Runtime's quantiser writes."""

import argparse
import contextlib
import itertools
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from driver import Array, Driver
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

NETWORK = """
<ir_version: 9, opset_import: ["": 17]>
network (float[n, 3, 18, 18] x) => (float[n, 10] y, float[n, 10] chances) {
    a = Conv<pads = [1, 1, 1, 1]>(x, w_stem, b_stem)
    b = Relu(a)
    c = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(b)
    d = Conv<group = 16, pads = [1, 1, 1, 1]>(c, w_depthwise)
    e = LeakyRelu<alpha = 0.1>(d)
    f = Conv<group = 2>(e, w_grouped)
    g = Add(f, c)
    h = Sigmoid(g)
    i = Mul(g, h)
    j = Concat<axis = 1>(i, c)
    k = AveragePool<kernel_shape = [3, 3], strides = [2, 2]>(j)
    l = GlobalAveragePool(k)
    m = Flatten(l)
    o = MatMul(m, w_hidden)
    y = Gemm<transB = 1>(o, w_last, b_last)
    chances = Softmax(y)
}
"""
WEIGHTS = {
    "w_stem": (16, 3, 3, 3),
    "b_stem": (16,),
    "w_depthwise": (16, 1, 3, 3),
    "w_grouped": (16, 8, 1, 1),
    "w_hidden": (32, 24),
    "w_last": (10, 24),
    "b_last": (10,),
}
# Of the largest value: a tie that rounds the other way moves a result by a few steps.
TOLERANCE = 0.02
RANDOM = np.random.default_rng(0)


def noise(*shape: int) -> Array:
    return RANDOM.standard_normal(shape, np.float32)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self) -> None:
        self.feeds = iter([{"x": noise(8, 3, 18, 18)}])

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


def error_of(path: Path, driver: Driver) -> float:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    x = noise(4, 3, 18, 18)
    expected = onnxruntime.InferenceSession(path, options).run(None, {"x": x})
    errors = []
    for backend in ("auto", "reference"):
        driver.load(path, backend)
        pairs = zip(driver.run([x]), expected, strict=True)
        errors += [np.abs(a - e).max() / np.abs(e).max() for a, e in pairs]
    return float(np.max(errors))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    build = parser.parse_args().build
    logging.disable(logging.WARNING)
    model = onnx.parser.parse_model(NETWORK)
    for name, shape in WEIGHTS.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(noise(*shape) / 4, name))
    failures = 0
    forms = [QuantFormat.QDQ, QuantFormat.QOperator, "dynamic"]
    types = [(QuantType.QUInt8,) * 2, (QuantType.QUInt8, QuantType.QInt8), (QuantType.QInt8,) * 2]
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Driver(build)) as driver:
        source, path = Path(folder, "f32.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, source)
        for form, (activations, weights), per_channel in itertools.product(
            forms, types, [False, True]
        ):
            # With the whole range, ONNX Runtime's own sums saturate on a CPU without VNNI.
            options = {"weight_type": weights, "per_channel": per_channel, "reduce_range": True}
            if form == "dynamic":
                quantization.quantize_dynamic(source, path, **options)
            else:
                quantization.quantize_static(
                    source, path, Calibration(), form, activation_type=activations, **options
                )
            error = error_of(path, driver)
            failures += not error <= TOLERANCE
            print(
                f"{form}, {activations} by {weights}, per channel {per_channel}: off by {error:.1e}"
            )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
