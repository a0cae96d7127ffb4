"""What every figure shares: the engines, the workloads' answers and the list of faults."""

import math
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from comparison.inputs import Array, Inputs, known_outputs, read_inputs
from comparison.options import Options
from comparison.race import Entrant, Lap, race
from comparison.table import Table
from comparison.worker import Engine, Worker
from comparison.workloads import Workload

OURS = "libinfer"
ONNXRUNTIME = "ONNX Runtime"
OPENVINO = "OpenVINO"
PEERS = [ONNXRUNTIME, OPENVINO]
TENSORFLOW = "TensorFlow"
OTHERS = [*PEERS, TENSORFLOW]


def over_best(ours: float, others: Iterable[float]) -> float:
    return ours / min((other for other in others if not math.isnan(other)), default=math.nan)


@dataclass(frozen=True)
class Case:
    inputs: Inputs
    expected: list[Array]
    slow: bool  # So slow that a run is long enough for a round, and three rounds must do.

    def on(self, engine: Engine, count_flops: bool = False) -> Entrant:
        return Entrant(engine, self.inputs, self.expected, count_flops)


@dataclass
class Bench:
    options: Options
    workloads: list[Workload]
    cases: dict[Workload, Case] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)  # libinfer's failures and wrong answers.

    @property
    def engines(self) -> dict[str, Engine]:
        peers = self.options.work / "workers"
        return {
            OURS: Engine(self.options.build / "benchmarks/libinfer_worker"),
            ONNXRUNTIME: Engine(peers / "onnxruntime_worker"),
            OPENVINO: Engine(peers / "openvino_worker"),
        }

    def among(self, name_of_set: str) -> list[Workload]:
        return [workload for workload in self.workloads if workload.belongs_to(name_of_set)]

    def solve(self, inputs: Inputs) -> Case:
        """With ONNX Runtime's outputs as the right ones."""
        with Worker(self.engines[ONNXRUNTIME]) as worker:
            seconds = worker.start(inputs, max(self.options.threads))["seconds"]
            return Case(inputs, worker.outputs(), slow=seconds > 1.5)

    def case(self, workload: Workload) -> Case:
        if workload not in self.cases:
            inputs, known = read_inputs(workload), known_outputs(workload)
            self.cases[workload] = Case(inputs, known, slow=False) if known else self.solve(inputs)
        return self.cases[workload]

    def fma_peak(self, threads: int) -> float:
        program = self.options.work / "workers/fma_peak"
        return float(subprocess.check_output([program, str(threads)]))

    def note(self, table: Table, workload: Workload, label: str, problem: str) -> None:
        text = f"`{workload.name}`, {label}: {problem[:400]}"
        if text not in table.notes:
            table.notes.append(text)
        if label not in OTHERS:
            self.faults.append(text)

    def race(
        self, table: Table, workload: Workload, threads: int, entrants: dict[str, Entrant]
    ) -> tuple[dict[str, Any], dict[str, Lap]]:
        """Gives a row with each entrant's seconds. A wrong answer of ours has no time."""
        rounds = min(self.options.rounds, 3) if self.case(workload).slow else self.options.rounds
        laps = race(entrants, threads, rounds, self.options.seconds)
        row: dict[str, Any] = {"Workload": workload.name, "Threads": threads}
        for label, lap in laps.items():
            if lap.problem:
                self.note(table, workload, label, lap.problem)
            row[label] = math.nan if lap.problem and label not in OTHERS else lap.seconds
        return row | {"laps": {label: asdict(lap) for label, lap in laps.items()}}, laps


def add_row(table: Table, row: dict[str, Any]) -> None:
    table.rows.append(row)
    print(f"{table.title}: {table.line(row)}", file=sys.stderr, flush=True)
