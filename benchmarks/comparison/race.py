"""Times engines in alternating rounds, and checks what they compute."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import numpy as np

from comparison.inputs import Array, Inputs
from comparison.worker import Crew, Engine, WorkerError

TOLERANCE = 1e-4
# Rounding to bf16 or int8 is reported, not judged, unless nothing of the answer is left.
ROUNDED_TOLERANCE = 1.0


def error_of(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """The worst difference beyond 1e-6, as a share of that output's largest expected magnitude."""
    if [(a.dtype, a.shape) for a in actual] != [(e.dtype, e.shape) for e in expected]:
        return math.inf
    worst = 0.0
    for got, wanted in zip(actual, expected, strict=True):
        if wanted.dtype.kind == "S":
            worst = worst if np.array_equal(got, wanted) else math.inf
            continue
        finite = np.isfinite(wanted)
        if not np.array_equal(got[~finite], wanted[~finite], equal_nan=True):
            return math.inf
        exact = wanted[finite].astype(np.float64)
        off = float(np.abs(got[finite] - exact).max(initial=0))
        if not off <= 1e-6:
            largest = float(np.abs(exact).max())
            comparable = math.isfinite(off) and largest > 0 and wanted.dtype.kind == "f"
            worst = max(worst, (off - 1e-6) / largest if comparable else math.inf)
    return worst


def distance_of(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """The worst root mean square difference, as a share of that output's own."""
    pairs = zip(actual, expected, strict=True)
    if [a.shape for a in actual] != [e.shape for e in expected]:
        return math.inf
    sizes = [(np.linalg.norm(a.astype("f8") - e), np.linalg.norm(e.astype("f8"))) for a, e in pairs]
    distances = [float(off / size) if off != 0 else 0.0 for off, size in sizes]
    return float(np.nan_to_num(np.max(distances), nan=math.inf, posinf=math.inf))


@dataclass(frozen=True)
class Entrant:
    engine: Engine
    inputs: Inputs
    expected: Sequence[Array]
    count_flops: bool = False
    rounded: bool = False  # It computes in bf16 or int8.
    chaotic: bool = False  # No two engines agree, so any finite numbers pass.
    threads: int | None = None  # Instead of the race's.
    timing: str = "time"  # The worker's command: "time" gives the median run, and "mean" the mean.


@dataclass
class Lap:
    """What one entrant did."""

    rounds: list[float] = field(default_factory=list)  # The median run of each, in seconds.
    error: float = 0
    tolerance: float = TOLERANCE
    failure: str = ""
    flops: float = 0
    start: dict[str, Any] = field(default_factory=dict)  # See Worker.start.

    @property
    def seconds(self) -> float:
        return median(self.rounds) if self.rounds and not self.failure else math.nan

    @property
    def problem(self) -> str:
        wrong = f"its output is off by {self.error:.2g} of the largest value"
        return self.failure or (wrong if self.error > self.tolerance else "")


def race(
    entrants: dict[str, Entrant],
    threads: int,
    rounds: int,
    seconds: float,
    crew: Crew | None = None,
) -> dict[str, Lap]:
    """Each round starts with the next entrant. Outputs are those of the last timed run."""
    laps = {label: Lap() for label in entrants}
    with Crew() as own:
        workers = {label: (crew or own).worker(label, e.engine) for label, e in entrants.items()}

        def take_turn(label: str, turn: int) -> None:
            entrant, worker, lap = entrants[label], workers[label], laps[label]
            if turn < 0:
                lap.start = worker.start(
                    entrant.inputs, threads if entrant.threads is None else entrant.threads
                )
            elif turn < rounds:
                lap.rounds.append(worker.ask(entrant.timing, seconds)["seconds"])
            else:
                lap.tolerance = ROUNDED_TOLERANCE if entrant.rounded else TOLERANCE
                outputs = worker.outputs()
                lap.error = (distance_of if entrant.rounded else error_of)(
                    outputs, entrant.expected
                )
                if entrant.chaotic and all(np.isfinite(y).all() for y in outputs):
                    lap.tolerance = math.inf
                lap.flops = worker.ask("flops")["flops"] if entrant.count_flops else 0

        labels = list(entrants)
        for turn in range(-1, rounds + 1):
            first = turn % len(labels)
            for label in labels[first:] + labels[:first]:
                try:
                    if not laps[label].failure:
                        take_turn(label, turn)
                except WorkerError as error:
                    laps[label].failure = str(error)
    return laps
