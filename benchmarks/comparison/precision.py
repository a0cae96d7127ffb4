"""The figures for bf16 and int8: speed beside the distance from the f32 result."""

import math
from dataclasses import replace

from comparison.bench import OPENVINO, OURS, PEERS, Bench, add_row, over_best
from comparison.race import Entrant
from comparison.speed import timed_columns
from comparison.table import Table
from comparison.worker import Engine, Worker
from comparison.workloads import Workload

ERROR = "Error is the root mean square distance from the f32 result, over that result's own."


def new_table(title: str, text: str, peers: list[str]) -> Table:
    errors = {f"{label} error": "{:.2g}".format for label in [OURS, *peers]}
    return Table(title, f"{text} {ERROR}", timed_columns(OURS, *peers) | errors)


def add_rows(bench: Bench, table: Table, workload: Workload, engines: dict[str, Engine]) -> None:
    exact = bench.case(workload.source)
    inputs = replace(exact.inputs, model=workload.model)
    entrants = {
        label: Entrant(e, inputs, exact.expected, rounded=True) for label, e in engines.items()
    }
    for threads in bench.options.threads:
        row, laps = bench.race(table, workload.source, threads, entrants)
        row["Ratio"] = over_best(row[OURS], (row[label] for label in engines if label != OURS))
        row |= {
            f"{label} error": math.nan if lap.failure else lap.error for label, lap in laps.items()
        }
        add_row(table, row)


def int8(bench: Bench) -> Table:
    table = new_table("int8", "Every engine runs the same quantised file.", PEERS)
    for workload in bench.among("int8"):
        add_rows(bench, table, workload, bench.engines)
    return table


def bf16(bench: Bench) -> Table:
    table = new_table("bf16", "Both engines are asked for bf16. ONNX Runtime has none.", [OPENVINO])
    engines = {label: replace(bench.engines[label], precision="bf16") for label in (OURS, OPENVINO)}
    for workload in bench.among("bf16"):
        with Worker(engines[OURS]) as worker:
            if worker.start(bench.case(workload).inputs, 1)["precision"] != "bf16":
                table.notes.append("This CPU has no bf16 instructions, so nothing was measured.")
                break
        add_rows(bench, table, workload, engines)
    return table
