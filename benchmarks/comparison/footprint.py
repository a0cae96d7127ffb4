"""The figures for start-up, memory and further sessions."""

import math
import time
from statistics import median
from typing import Any

import numpy as np

from comparison.bench import OURS, PEERS, Bench, add_row, over_best
from comparison.race import Entrant
from comparison.table import Format, Table, show_bytes, show_ratio, show_seconds
from comparison.worker import Worker, WorkerError

BATCH = 10


def startup(bench: Bench) -> Table:
    labels = [OURS, *PEERS]
    columns: dict[str, Format] = {"Workload": "`{}`".format}
    columns |= dict.fromkeys(labels, show_seconds) | {"Time ratio": show_ratio}
    columns |= {f"{label} peak": show_bytes for label in labels} | {"Memory ratio": show_ratio}
    table = Table(
        "From file to first result",
        "In a new process, from `main` on, with the file in the page cache. Peak is the most "
        "resident memory, libraries included. Ratios are libinfer's over the better peer's.",
        columns,
    )
    for workload in bench.among("networks"):
        inputs = bench.case(workload).inputs
        starts: dict[str, list[dict[str, Any]]] = {label: [] for label in labels}
        for label in labels * min(bench.options.rounds, 3):
            try:
                with Worker(bench.engines[label]) as worker:
                    starts[label].append(worker.start(inputs, bench.options.threads[0]))
            except WorkerError as error:
                bench.note(table, workload, label, str(error))
        row: dict[str, Any] = {"Workload": workload.name}
        for key, suffix, ratio in [("seconds", "", "Time"), ("peak_bytes", " peak", "Memory")]:
            values = [median([start[key] for start in starts[x]] or [math.nan]) for x in labels]
            row |= {label + suffix: value for label, value in zip(labels, values, strict=True)}
            row[f"{ratio} ratio"] = over_best(values[0], values[1:])
        add_row(table, row)
    return table


def launch(bench: Bench) -> Table:
    labels = [OURS, *PEERS]
    table = Table(
        "From exec to first result",
        "A C++ program on one thread, with the loading of its libraries.",
        {"Workload": "`{}`".format} | dict.fromkeys(labels, show_seconds) | {"Ratio": show_ratio},
    )
    for workload in bench.workloads:
        inputs = bench.case(workload).inputs
        times: dict[str, list[float]] = {label: [] for label in labels}
        for label in labels * bench.options.rounds:
            try:
                with Worker(bench.engines[label]) as worker:
                    start = time.perf_counter()  # Popen returns once the exec has succeeded.
                    worker.start(inputs, 1)
                    times[label].append(time.perf_counter() - start)
            except WorkerError as error:
                bench.note(table, workload, label, str(error))
        medians = [median(times[label] or [math.nan]) for label in labels]
        row = {"Workload": workload.name, "Ratio": over_best(medians[0], medians[1:])}
        add_row(table, row | dict(zip(labels, medians, strict=True)))
    return table


def sessions(bench: Bench) -> Table:
    table = Table(
        "A second session, and a larger batch",
        "The resident memory that a second session adds, which includes its inputs and outputs, "
        f"beside its arena. Ratio is the time of batch {BATCH} over that of batch 1.",
        {
            "Workload": "`{}`".format,
            "Second session": show_bytes,
            "Arena": show_bytes,
            "Batch 1": show_seconds,
            f"Batch {BATCH}": show_seconds,
            "Ratio": show_ratio,
        },
    )
    engine, threads = bench.engines[OURS], bench.options.threads[0]
    for workload in bench.among("networks"):
        case = bench.case(workload)
        batch = Entrant(
            engine,
            case.inputs.with_arrays([np.repeat(x, BATCH, 0) for x in case.inputs.arrays.values()]),
            [np.repeat(y, BATCH, 0) for y in case.expected],
        )
        entrants = {"Batch 1": case.on(engine), f"Batch {BATCH}": batch}
        row, laps = bench.race(table, workload, threads, entrants)
        row["Ratio"] = row[f"Batch {BATCH}"] / row["Batch 1"]
        if not laps["Batch 1"].failure:
            with Worker(engine) as worker:
                worker.start(case.inputs, threads)
                added = worker.ask("add_session")
            row |= {"Second session": added["added_bytes"], "Arena": added["arena_bytes"]}
        add_row(table, row)
    return table
