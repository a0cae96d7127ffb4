"""The figure for TFLite files."""

import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

from comparison.bench import OURS, Bench, add_row
from comparison.inputs import Array, Inputs
from comparison.peers import call
from comparison.race import TOLERANCE, Entrant, error_of, race
from comparison.table import Format, Table, show_ratio, show_seconds
from comparison.versus_tensorflow import tensorflow_engine
from comparison.worker import Engine, Worker
from comparison.workloads import REPOSITORY

LITERT = "LiteRT"
REAL_FILES = REPOSITORY.parent / "shared/wanted/tflite"


def first_result(engine: Engine, inputs: Inputs) -> tuple[dict[str, float], list[Array]]:
    """Its seconds and how far the resident memory rose on the way, and the first two outputs."""
    with Worker(engine) as worker:
        worker.send(inputs)
        process = Path(f"/proc/{worker.process.pid}")

        def kilobytes(field: str) -> int:
            return int((process / "status").read_text().split(field)[1].split()[0])

        (process / "clear_refs").write_text("5")
        before = kilobytes("VmRSS:")
        seconds = worker.ask("start", inputs.model, 1, engine.backend, engine.precision)["seconds"]
        costs = {"First result": seconds, "Memory": kilobytes("VmHWM:") - before}
        return costs, worker.outputs()[:2]


def steps_between(a: list[Array], b: list[Array]) -> float:
    """The root mean square, in the output where it is largest."""
    return max(
        float(np.sqrt(np.mean((x.astype("f8") - y) ** 2))) for x, y in zip(a, b, strict=True)
    )


def add_file(bench: Bench, table: Table, folder: Path, peer: Engine) -> None:
    model, name = folder / "model.tflite", folder.name
    ports = json.loads(
        subprocess.check_output([bench.options.build / "infer", "info", model, "--json"])
    )["inputs"]
    arrays = {port["name"]: np.load(folder / f"input_{i}.npy") for i, port in enumerate(ports)}
    inputs = Inputs(model, arrays, {port: [] for port in arrays})
    engines = {OURS: bench.engines[OURS], LITERT: peer}
    starts = [[first_result(engine, inputs) for engine in engines.values()] for _ in range(3)]
    (costs, ours), (_, theirs) = starts[0]
    once = {cost: median(a[cost] / b[cost] for (a, _), (b, _) in starts) for cost in costs}
    plain = replace(peer, backend="builtin")  # It lacks MediaPipe's ops.
    if theirs[0].dtype.kind != "f":
        builtin = first_result(plain, inputs)[1]
        once |= {"Steps": steps_between(ours, theirs), "Its own": steps_between(builtin, theirs)}
    elif (error := error_of(ours, theirs)) > TOLERANCE:
        own = error_of(first_result(plain, inputs)[1], theirs)
        table.notes.append(f"{name} is off by {error:.2g}, and LiteRT without XNNPACK by {own:.2g}")
        bench.faults.append(table.notes[-1])
    entrants = {
        label: Entrant(engine, inputs, [], chaotic=True) for label, engine in engines.items()
    }
    for threads in bench.options.threads:
        laps = race(entrants, threads, bench.options.rounds, bench.options.seconds)
        row = {label: lap.seconds for label, lap in laps.items()}
        add_row(
            table, {"File": name, "Threads": threads, "Ratio": row[OURS] / row[LITERT]} | row | once
        )
        once = {}


def versus_litert(bench: Bench) -> Table:
    columns: dict[str, Format] = {"File": "`{}`".format, "Threads": str}
    columns |= dict.fromkeys([OURS, LITERT], show_seconds)
    table = Table(
        "TFLite files",
        "The ratios are libinfer's over LiteRT's, with XNNPACK. Steps is the root mean square "
        "distance of quantised outputs from LiteRT's, and Its own that of LiteRT without XNNPACK.",
        columns
        | dict.fromkeys(["Ratio", "First result", "Memory", "Steps", "Its own"], show_ratio),
    )
    peer = replace(tensorflow_engine(bench.options), arguments=("-m", "comparison.litert_worker"))
    made = (bench.options.models or bench.options.work / "models") / "tflite"
    if not (made / "ssd_uint8/input_0.npy").exists():
        call(peer.program, "-m", "comparison.make_tflite", made)
    if not REAL_FILES.exists():
        table.notes.append(f"The real files are left out, since {REAL_FILES} is missing.")
    for folder in [*sorted(REAL_FILES.glob("*")), *sorted(made.glob("*"))]:
        if re.search(bench.options.ops, folder.name):
            add_file(bench, table, folder, peer)
    for threads in bench.options.threads if table.rows else []:
        mean = geometric_mean(row["Ratio"] for row in table.rows if row["Threads"] == threads)
        table.notes.append(f"The geometric mean of the ratios on {threads}: {mean:.2f}")
    return table
