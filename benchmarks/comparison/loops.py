"""The figure for loops that fill a list or append."""

import math
from pathlib import Path
from statistics import median

import numpy as np
import onnx
import onnx.parser

from comparison.bench import ONNXRUNTIME, OURS, TENSORFLOW, Bench, add_row
from comparison.inputs import Inputs
from comparison.peers import call
from comparison.race import Entrant, race
from comparison.table import Table, show_ratio, show_seconds
from comparison.versus_tensorflow import tensorflow_engine
from comparison.worker import Engine, Worker

WIDTH = 64
STEPS = [1_000, 10_000]

APPENDING = """<ir_version: 8, opset_import: ["" : 17]>
appending (float[batch, steps, 64] x) => (float[batch, steps, 64] y)
    <int64[1] zero = {0}, int64[1] one = {1}, int64 second = {1}> {
  shape = Shape(x)
  steps = Gather(shape, second)
  none = Slice(x, zero, zero, one)
  y = Loop(steps, "", none) <body = trip (int64 i, bool go, float[batch, held, 64] rows)
      => (bool go_on, float[batch, more, 64] longer) {
    at = Unsqueeze(i, zero)
    row = Gather<axis = 1>(x, at)
    item = Tanh(row)
    longer = Concat<axis = 1>(rows, item)
    go_on = Identity(go)
  }>
}"""


def add_loop(
    bench: Bench, table: Table, name: str, model: Path, batch: int, peer: tuple[str, Engine]
) -> None:
    label, engine = peer
    entrants = {}
    for steps in STEPS:
        x = np.random.default_rng(0).uniform(-1, 1, [batch, steps, WIDTH]).astype("f4")
        inputs = Inputs(model, {"x": x}, {"x": []})
        with Worker(engine) as worker:
            worker.start(inputs, 1)
            expected = worker.outputs()
        entrants[f"{OURS} {steps}"] = Entrant(bench.engines[OURS], inputs, expected)
        entrants[f"{label} {steps}"] = Entrant(engine, inputs, expected)
    laps = race(entrants, 1, bench.options.rounds, bench.options.seconds)
    for who, lap in laps.items():
        if lap.problem:
            table.notes.append(f"{name}, {who}: {lap.problem}")
            bench.faults += [table.notes[-1]] if who.startswith(OURS) else []
    for steps in STEPS:
        ours, theirs = (laps[f"{who} {steps}"].seconds for who in (OURS, label))
        pairs = zip(*(laps[f"{OURS} {n}"].rounds for n in (steps, STEPS[0])), strict=False)
        growth = median([long / short for long, short in pairs] or [math.nan])
        row = {"Loop": name, "Steps": steps, OURS: ours, "Growth": growth, "Peer": label}
        add_row(table, row | {"Its time": theirs, "Ratio": ours / theirs})


def loops(bench: Bench) -> Table:
    table = Table(
        "Loops",
        f"One thread, with items of {WIDTH} values. Growth is over the time of {STEPS[0]:,} steps.",
        {
            "Loop": str,
            "Steps": "{:,}".format,
            OURS: show_seconds,
            "Growth": "{:.1f}".format,
            "Peer": str,
            "Its time": show_seconds,
            "Ratio": show_ratio,
        },
    )
    folder = (bench.options.models or bench.options.work / "models") / "loops"
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.parser.parse_model(APPENDING), folder / "appending.onnx")
    runtime = (ONNXRUNTIME, bench.engines[ONNXRUNTIME])
    add_loop(bench, table, "ONNX, appending", folder / "appending.onnx", 1, runtime)
    add_loop(bench, table, "ONNX, appending to a batch of 2", folder / "appending.onnx", 2, runtime)

    tensorflow = tensorflow_engine(bench.options)
    if not (folder / "growing_list").exists():
        call(tensorflow.program, "-m", "comparison.make_loops", folder)
    for name, model in [
        ("SavedModel, Keras LSTM", "lstm"),
        ("SavedModel, a growing list", "growing_list"),
    ]:
        add_loop(bench, table, name, folder / model, 1, (TENSORFLOW, tensorflow))
    return table
