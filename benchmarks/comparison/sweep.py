"""The figure for single ops."""

import math
import re
import tempfile
from pathlib import Path
from statistics import geometric_mean

from comparison.bench import ONNXRUNTIME, OURS, PEERS, Bench, add_row, over_best
from comparison.op_cases import all_cases
from comparison.op_model import OpCase
from comparison.race import Entrant, race
from comparison.speed import timed_columns
from comparison.table import Table
from comparison.worker import Crew, WorkerError
from comparison.workloads import Workload


def is_rounded(case: OpCase) -> bool:
    """Engines may then round otherwise than ONNX Runtime does."""
    return "f16" in case.name or bool(re.search("QLinear|Quantize", case.op))


def ops(bench: Bench) -> Table:
    table = Table(
        "Single ops",
        "Each is a model of one node, so a change of layout around it counts. Ratio is libinfer's "
        "time over the faster peer's.",
        timed_columns(OURS, *PEERS),
    )
    options = bench.options
    with tempfile.TemporaryDirectory() as folder, Crew() as crew:
        for case in (case for case in all_cases() if re.search(options.ops, case.name)):
            inputs = case.write(Path(folder, "op.onnx"))
            named = Workload(Path(case.name + ".onnx"))
            try:
                solver = crew.worker(ONNXRUNTIME, bench.engines[ONNXRUNTIME])
                solver.start(inputs, 1)
                expected = solver.outputs()
            except WorkerError as error:
                bench.note(table, named, ONNXRUNTIME, str(error))
                continue
            entrants = {
                label: Entrant(engine, inputs, expected, rounded=is_rounded(case))
                for label, engine in bench.engines.items()
            }
            for threads in options.threads:
                laps = race(entrants, threads, options.rounds, options.seconds, crew)
                # A peer's wrong answer has no time either.
                times = {
                    label: math.nan if lap.problem else lap.seconds for label, lap in laps.items()
                }
                if laps[OURS].problem:
                    bench.note(table, named, OURS, laps[OURS].problem)
                ratio = over_best(times[OURS], (times[peer] for peer in PEERS))
                add_row(table, {"Workload": case.name, "Threads": threads, "Ratio": ratio} | times)
    for threads in options.threads:
        ratios = [
            row["Ratio"] for row in table.rows if row["Threads"] == threads and row["Ratio"] > 0
        ]
        if ratios:
            slow = sum(ratio > 1.25 for ratio in ratios)
            mean = f"{len(ratios)} cases, with a geometric mean of {geometric_mean(ratios):.2f}"
            worst = f"{slow} are above 1.25, and the worst is {max(ratios):.2f}"
            table.notes.append(f"On {threads}: {mean}; {worst}.")
    return table
