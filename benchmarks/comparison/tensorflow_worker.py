"""Serves TensorFlow as workers/worker.cc serves the others, as far as a race needs."""

import json
import shlex
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import tensorflow as tf

from comparison.worker import TYPE_NAMES, TYPES


def median_seconds(run: Callable[[], Any], seconds: float) -> float:
    """The first tenth of the time, and at least one run, refills the caches."""
    start = time.perf_counter()
    run()
    while time.perf_counter() - start < seconds / 10:
        run()
    samples: list[float] = []
    while not samples or time.perf_counter() - start < seconds:
        before = time.perf_counter()
        run()
        samples.append(time.perf_counter() - before)
    return median(samples)


def serve() -> None:
    inputs = {}
    for line in sys.stdin:
        reply: dict[str, Any] = {}
        match shlex.split(line):
            case ["input", name, kind, path, *shape]:
                inputs[name] = np.fromfile(path, TYPES[kind]).reshape([int(dim) for dim in shape])
            case ["start", folder, threads, *_]:
                tf.config.threading.set_intra_op_parallelism_threads(int(threads))
                tf.config.threading.set_inter_op_parallelism_threads(1)
                model = tf.saved_model.load(folder)
                tensors = {name: tf.constant(array) for name, array in inputs.items()}
                run = partial(model.signatures["serving_default"], **tensors)
                run()
            case ["time", seconds]:
                reply["seconds"] = median_seconds(run, float(seconds))
            case ["outputs", prefix]:
                reply["outputs"] = []
                for index, array in enumerate(map(np.asarray, run().values())):
                    array.tofile(f"{prefix}{index}")
                    reply["outputs"].append({"type": TYPE_NAMES[array.dtype], "shape": array.shape})
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve()
