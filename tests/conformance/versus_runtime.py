"""Compares models with ONNX Runtime, which defines the ops outside ONNX's own domain."""

import argparse
import contextlib
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from driver import Array, Driver, LibraryError
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Sample:
    name: str
    model: onnx.ModelProto
    inputs: list[Array]
    tolerance: float = 1e-4  # Of an output's largest value.
    skipped_rows: int = 0  # The first tokens, which need only be numbers.


@dataclass(frozen=True)
class Fed:
    """An operand that is an input, with its first dimension left open."""

    value: Array


def one_node(
    op: str, operands: list[Any], outputs: str = "y", tolerance: float = 1e-4, **attributes: Any
) -> Sample:
    """`op` may start with its domain. An operand is Fed, a constant, or None."""
    domain, _, kind = op.rpartition(".")
    names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
    ports, constants, inputs = [], [], []
    for name, x in zip(names, operands, strict=True):
        if isinstance(x, Fed):
            shape = [None, *x.value.shape[1:]] if x.value.ndim else []
            ports.append(
                helper.make_tensor_value_info(
                    name, helper.np_dtype_to_tensor_dtype(x.value.dtype), shape
                )
            )
            inputs.append(x.value)
        elif x is not None:
            constants.append(numpy_helper.from_array(np.asarray(x), name))
    results = outputs.split(",")
    node = helper.make_node(kind, names, results, domain=domain, **attributes)
    graph = helper.make_graph(
        [node],
        kind,
        ports,
        [helper.make_empty_tensor_value_info(y) for y in results if y],
        constants,
    )
    opsets = [("", 21), ("com.microsoft", 1), ("ai.onnx.ml", 3)]
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid(*pair) for pair in opsets], ir_version=10
    )
    brief = {key: value for key, value in attributes.items() if len(str(value)) < 30}
    return Sample(
        f"{kind} {[i for i, x in enumerate(names) if x]} {brief}", model, inputs, tolerance
    )


def expected_of(sample: Sample) -> list[Array]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(sample.model.SerializeToString(), options)
    feeds = {port.name: x for port, x in zip(session.get_inputs(), sample.inputs, strict=True)}
    # A ZipMap gives a dictionary for each row.
    return [
        np.array([list(row.values()) for row in y], "f4") if isinstance(y, list) else y
        for y in session.run(None, feeds)
    ]


def fault_of(sample: Sample, expected: list[Array], driver: Driver, backend: str) -> str:
    try:
        driver.load(sample.model.SerializeToString(), backend)
        actual = driver.run(sample.inputs)
    except LibraryError as error:
        return str(error)
    for index, (a, e) in enumerate(zip(actual, expected, strict=True)):
        if (a.dtype, a.shape) != (e.dtype, e.shape):
            return f"output {index} is {a.dtype}{a.shape}, not {e.dtype}{e.shape}"
        if e.dtype == object:
            if [text.decode() for text in a.flat] != list(e.flat):
                return f"output {index} is {a.ravel()[:8]}, not {e.ravel()[:8]}"
            continue
        allowed = sample.tolerance * float(np.abs(e).max(initial=0)) if e.dtype.kind == "f" else 0
        errors = np.abs(a.astype("f8") - e)
        if sample.skipped_rows:
            errors[:, : sample.skipped_rows] *= 0
        if not (off := errors.max(initial=0)) <= allowed:
            return f"output {index} is off by {off:.2g}, where {allowed:.2g} is allowed"
    return ""


def check_all(description: str | None, samples: Iterable[Sample]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--only", default="", help="a regular expression for the samples' names")
    arguments = parser.parse_args()
    count = faults = 0
    with contextlib.closing(Driver(arguments.build)) as driver:
        for sample in (each for each in samples if re.search(arguments.only, each.name)):
            count += 1
            try:
                expected = expected_of(sample)
            except Exception as error:  # Its errors share no narrower class.
                faults += 1
                print(f"{sample.name}, in ONNX Runtime: {error}")
                continue
            for backend in ("auto", "reference"):
                if fault := fault_of(sample, expected, driver, backend):
                    faults += 1
                    print(f"{sample.name}, on {backend}: {fault}")
                    break
    print(f"{count - faults} of {count} agree with ONNX Runtime")
    sys.exit(int(faults > 0 or count == 0))
