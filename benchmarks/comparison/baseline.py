"""The figure that holds this build against another, such as the last release's."""

import math
from dataclasses import replace
from statistics import geometric_mean, median
from typing import Any

from comparison.bench import OURS, Bench, add_row
from comparison.inputs import Inputs
from comparison.race import Entrant
from comparison.speed import timed_columns
from comparison.table import Table, show_ratio
from comparison.worker import Engine, Worker

BASELINE = "Baseline"


def start_ratios(engines: dict[str, Engine], inputs: Inputs) -> dict[str, float]:
    starts: dict[str, list[dict[str, Any]]] = {label: [] for label in engines}
    for label in list(engines) * 3:
        with Worker(engines[label]) as worker:
            starts[label].append(worker.start(inputs, 1))
    return {
        column: median(s[key] for s in starts[OURS]) / median(s[key] for s in starts[BASELINE])
        for column, key in [("Start-up", "seconds"), ("Peak memory", "peak_bytes")]
    }


def baseline(bench: Bench) -> Table:
    if bench.options.baseline is None:
        raise SystemExit("the figure `baseline` needs --baseline")
    table = Table(
        "Against another build",
        "Each ratio is this build's figure over the other's. That of the times is the median of "
        "the rounds' own ratios, on which drift falls least.",
        timed_columns(OURS, BASELINE) | dict.fromkeys(["Start-up", "Peak memory"], show_ratio),
    )
    other = Engine(bench.options.baseline / "benchmarks/libinfer_worker")
    engines = {OURS: bench.engines[OURS], BASELINE: other}
    for workload in bench.workloads:
        exact = bench.case(workload.source)
        inputs = replace(exact.inputs, model=workload.model)
        rounded = workload.belongs_to("int8")
        entrants = {
            label: Entrant(e, inputs, exact.expected, rounded=rounded)
            for label, e in engines.items()
        }
        starts = start_ratios(engines, inputs)
        for threads in bench.options.threads:
            row, laps = bench.race(table, workload.source, threads, entrants)
            pairs = zip(laps[OURS].rounds, laps[BASELINE].rounds, strict=False)
            ratio = (
                math.nan
                if math.isnan(row[OURS] + row[BASELINE])
                else median(a / b for a, b in pairs)
            )
            add_row(
                table,
                row | starts | {"Workload": workload.name, "Ratio": ratio},
            )
            starts = dict.fromkeys(starts, math.nan)
    ratios = [row["Ratio"] for row in table.rows if not math.isnan(row["Ratio"])]
    if ratios:
        table.notes.append(
            f"The geometric mean is {geometric_mean(ratios):.3f}, and the worst {max(ratios):.3f}."
        )
    return table
