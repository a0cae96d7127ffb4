"""What the workers that are written in Python share."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np

from comparison.worker import type_name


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


def write(values: list[Any], prefix: str) -> list[dict[str, Any]]:
    described = []
    for index, array in enumerate(map(np.asarray, values)):
        plain = array.astype("S") if array.dtype.kind == "O" else array
        plain.tofile(f"{prefix}{index}")
        described.append({"type": type_name(plain), "shape": plain.shape})
    return described
