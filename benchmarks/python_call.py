#!/usr/bin/env python3
"""Times a whole call from Python, arrays in and out, in libinfer and ONNX Runtime by turns."""

import argparse
import sys
import timeit
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime

import libinfer
from comparison.race import TOLERANCE, error_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="NAME.onnx, beside NAME.input_0.npy and so on")
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--calls", type=int, default=2000, help="in each round")
    arguments = parser.parse_args()

    ours = libinfer.Session(libinfer.Model.load(arguments.model), threads=1)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    theirs = onnxruntime.InferenceSession(arguments.model, options)
    names = [port.name for port in ours.model.outputs]
    inputs = {
        port.name: np.load(arguments.model.with_suffix(f".input_{index}.npy"))
        for index, port in enumerate(ours.model.inputs)
    }
    if error_of(list(ours.run(inputs).values()), theirs.run(names, inputs)) > TOLERANCE:
        sys.exit("the outputs differ")

    calls = [lambda: ours.run(inputs), lambda: theirs.run(names, inputs)]
    rounds = [
        [timeit.timeit(call, number=arguments.calls) / arguments.calls for call in calls]
        for _ in range(arguments.rounds)
    ]
    mine, peer = (median(seconds) * 1e6 for seconds in zip(*rounds, strict=True))
    print(
        f"libinfer {mine:.1f} µs, ONNX Runtime {onnxruntime.__version__} {peer:.1f} µs: "
        f"{median(a / b for a, b in rounds):.2f} of its time"
    )


if __name__ == "__main__":
    main()
