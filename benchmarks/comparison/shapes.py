"""The figure for shapes that change from call to call."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from comparison.bench import OURS, Bench, add_row
from comparison.race import Lap, error_of
from comparison.table import Table, show_bytes, show_ratio, show_seconds
from comparison.worker import Worker, WorkerError
from comparison.workloads import Workload

Row = dict[str, Any]
LENGTHS = 32


def check(worker: Worker, expected: list[Any]) -> None:
    if problem := Lap(error=error_of(worker.outputs(), expected)).problem:
        raise WorkerError(problem)


def sentences(bench: Bench, workload: Workload, worker: Worker) -> list[Row]:
    """Each length runs twice in a row, so that drift falls on both columns alike."""
    full = bench.case(workload).inputs
    longest = next(iter(full.arrays.values())).shape[1]
    lengths = random.Random(0).sample(range(4, longest), LENGTHS)
    cut = [full.with_arrays([x[:, :length] for x in full.arrays.values()]) for length in lengths]
    rows = []
    for calls in [f"{LENGTHS} new lengths, 4 to {longest}", "the same again"]:
        pairs = []
        for inputs in cut:
            worker.send(inputs)
            pairs.append([worker.ask("feed_and_run") for _ in range(2)])
        changing, fixed = (sum(pair[i]["seconds"] for pair in pairs) / LENGTHS for i in range(2))
        times = {"Changing": changing, "Held fixed": fixed, "Ratio": changing / fixed}
        rows.append({"Calls": calls, "Resident": pairs[-1][1]["resident_bytes"]} | times)
    check(worker, bench.solve(cut[-1]).expected)
    return rows


def detections(bench: Bench, workload: Workload, worker: Worker) -> list[Row]:
    many = bench.case(workload)
    none = bench.solve(many.inputs.with_arrays([np.load(workload.blank_input)]))
    rows = []
    for case in [many, none, many]:
        worker.send(case.inputs)
        reply = worker.ask("feed_and_run")
        check(worker, case.expected)
        calls = f"{len(case.expected[0])} boxes"
        rows.append(
            {"Calls": calls, "Changing": reply["seconds"], "Resident": reply["resident_bytes"]}
        )
    return rows


TRIALS: dict[str, Callable[[Bench, Workload, Worker], list[Row]]] = {
    "minilm_128": sentences,
    "faster_rcnn": detections,
}


def shapes(bench: Bench) -> Table:
    table = Table(
        "Changing shapes",
        "One libinfer session: the mean call whose shapes differ from those of the call before, "
        "the mean call that repeats them, and the resident memory afterwards.",
        {
            "Workload": "`{}`".format,
            "Calls": str,
            "Changing": show_seconds,
            "Held fixed": show_seconds,
            "Ratio": show_ratio,
            "Resident": show_bytes,
        },
    )
    for workload in (w for w in bench.workloads if w.name in TRIALS):
        try:
            with Worker(bench.engines[OURS]) as worker:
                worker.start(bench.case(workload).inputs, bench.options.threads[0])
                for row in TRIALS[workload.name](bench, workload, worker):
                    add_row(table, {"Workload": workload.name} | row)
        except WorkerError as error:
            bench.note(table, workload, OURS, str(error))
    return table
