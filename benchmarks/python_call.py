#!/usr/bin/env python3
"""Times a whole call from Python, arrays in and out, in libinfer and ONNX Runtime by turns."""

import argparse
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnxruntime

import libinfer
import libinfer.onnxruntime
from comparison.race import TOLERANCE, error_of


def one_thread_session(package: Any, model: Path) -> Any:
    options = package.SessionOptions()
    options.intra_op_num_threads = 1
    return package.InferenceSession(model, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="NAME.onnx, beside NAME.input_0.npy and so on")
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--calls", type=int, default=2000, help="in each round")
    arguments = parser.parse_args()

    ours = libinfer.Session(libinfer.Model.load(arguments.model), threads=1)
    stand_in = one_thread_session(libinfer.onnxruntime, arguments.model)
    theirs = one_thread_session(onnxruntime, arguments.model)
    names = [port.name for port in ours.model.outputs]
    inputs = {
        port.name: np.load(arguments.model.with_suffix(f".input_{index}.npy"))
        for index, port in enumerate(ours.model.inputs)
    }
    for outputs in list(ours.run(inputs).values()), stand_in.run(names, inputs):
        if error_of(outputs, theirs.run(names, inputs)) > TOLERANCE:
            sys.exit("the outputs differ")

    calls: dict[str, Callable[[], object]] = {
        "libinfer.Session": lambda: ours.run(inputs),
        "libinfer.onnxruntime": lambda: stand_in.run(names, inputs),
        f"ONNX Runtime {onnxruntime.__version__}": lambda: theirs.run(names, inputs),
    }
    rounds = [
        [timeit.timeit(call, number=arguments.calls) / arguments.calls for call in calls.values()]
        for _ in range(arguments.rounds)
    ]
    for index, label in enumerate(calls):
        ratio = median(times[index] / times[-1] for times in rounds)
        print(f"{label}: {median(times[index] for times in rounds) * 1e6:.2f} µs, {ratio:.2f}")


if __name__ == "__main__":
    main()
