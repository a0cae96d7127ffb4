"""The figure for TensorFlow graphs that decode, loop, suppress boxes or train."""

from pathlib import Path

import numpy as np

from comparison.bench import OURS, TENSORFLOW, Bench, add_row
from comparison.inputs import Array, Inputs
from comparison.peers import call
from comparison.race import TOLERANCE, Entrant, error_of, race
from comparison.table import Table, show_ratio, show_seconds
from comparison.versus_tensorflow import tensorflow_engine
from comparison.worker import Engine, Worker
from comparison.workloads import REPOSITORY

MTCNN = REPOSITORY.parent / "shared/wanted/tensorflow/mtcnn"
GRAPHS = {
    "inception_jpeg": "Inception v3, from JPEG bytes to five labels",
    "mtcnn_one": "MTCNN, one face in 150 x 128",
    "mtcnn_twelve": "MTCNN, twelve faces in 450 x 512",
    "faster_rcnn": "Faster R-CNN, ResNet-50, 100 proposals",
    "training_small": "A step of SGD, 1-128-128-1, batch 32",
    "training_digits": "A step of SGD, 784-128-10, batch 32",
}
STEPS = 100


def lay_out_mtcnn(folder: Path, tiles: tuple[int, int]) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "model.pb").write_bytes((MTCNN / "model.pb").read_bytes())
    (folder / "outputs.txt").write_text("prob landmarks box")
    image, size, thresholds, factor = (np.load(MTCNN / f"input_{i}.npy") for i in range(4))
    # With a little noise, so that no two faces tie.
    tiled = np.tile(image, [*tiles, 1])
    tiled += np.random.default_rng(0).uniform(-2, 2, tiled.shape).astype("f4")
    np.savez(
        folder / "inputs.npz", input=tiled, min_size=size, thresholds=thresholds, factor=factor
    )


def inputs_in(folder: Path) -> Inputs:
    arrays = dict(np.load(folder / "inputs.npz"))
    model = folder / "model.pb" if (folder / "model.pb").exists() else folder
    return Inputs(model, arrays, {name: [] for name in arrays})


def answers(engine: Engine, inputs: Inputs, trains: bool) -> tuple[list[Array], list[Array]]:
    """The outputs, and the weights after STEPS steps."""
    with Worker(engine) as worker:
        worker.start(inputs, 1)
        if not trains:
            return worker.outputs(), []
        worker.ask("run", STEPS - 1)
        weights = worker.outputs("variables")
        return worker.outputs(), weights


def add_graph(bench: Bench, table: Table, folder: Path, peer: Engine) -> None:
    name, inputs, ours = GRAPHS[folder.name], inputs_in(folder), bench.engines[OURS]
    trains = folder.name.startswith("training")
    expected, weights = answers(peer, inputs, trains)
    if trains:
        error = error_of(answers(ours, inputs, trains)[1], weights)
        table.notes.append(f"{name}: after {STEPS} steps the weights are off by {error:.2g}.")
        bench.faults += [table.notes[-1]] if error > TOLERANCE else []
    # A race gives the two different numbers of steps.
    entrants = {
        label: Entrant(engine, inputs, expected, chaotic=trains)
        for label, engine in [(OURS, ours), (TENSORFLOW, peer)]
    }
    for threads in bench.options.threads:
        laps = race(entrants, threads, bench.options.rounds, bench.options.seconds)
        for who, lap in laps.items():
            if lap.problem:
                table.notes.append(f"{name}, {who}: {lap.problem}")
                bench.faults += [table.notes[-1]] if who == OURS else []
        row = {who: lap.seconds for who, lap in laps.items()}
        ratio = row[OURS] / row[TENSORFLOW]
        add_row(table, {"Graph": name, "Threads": threads, "Ratio": ratio} | row)


def whole_graphs(bench: Bench) -> Table:
    table = Table(
        "Whole TensorFlow graphs",
        "Ratio is libinfer's time over TensorFlow's on the same file.",
        {
            "Graph": str,
            "Threads": str,
            OURS: show_seconds,
            TENSORFLOW: show_seconds,
            "Ratio": show_ratio,
        },
    )
    folder = (bench.options.models or bench.options.work / "models") / "whole_graphs"
    folder.mkdir(parents=True, exist_ok=True)
    peer = tensorflow_engine(bench.options)
    for module, last in [
        ("make_whole_graphs", "training_digits"),
        ("make_detector", "faster_rcnn"),
    ]:
        if not (folder / last / "inputs.npz").exists():
            call(peer.program, "-m", f"comparison.{module}", folder)
    if MTCNN.exists():
        lay_out_mtcnn(folder / "mtcnn_one", (1, 1))
        lay_out_mtcnn(folder / "mtcnn_twelve", (3, 4))
    else:
        table.notes.append(f"MTCNN is left out, since {MTCNN} is missing.")
    for name in GRAPHS:
        if (folder / name).exists():
            add_graph(bench, table, folder / name, peer)
    return table
