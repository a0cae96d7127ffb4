"""The figure that times SavedModels."""

import subprocess
from dataclasses import replace
from pathlib import Path

from comparison.bench import OURS, TENSORFLOW, Bench, add_row
from comparison.inputs import channels_last
from comparison.options import Options
from comparison.peers import HERE, call, ensure_python
from comparison.speed import timed_columns
from comparison.table import Table, show_ratio
from comparison.worker import Engine

FROM_ONNX = "libinfer from ONNX"


def tensorflow_engine(options: Options) -> Engine:
    python = options.tensorflow_python or ensure_python(options.work, "requirements-tensorflow.txt")
    return Engine(
        Path(python),
        environment={"PYTHONPATH": str(HERE.parent), "CUDA_VISIBLE_DEVICES": ""},
        arguments=("-m", "comparison.tensorflow_worker"),
    )


def versus_tensorflow(bench: Bench) -> Table:
    table = Table(
        "From a SavedModel",
        "Ratio is libinfer's time over TensorFlow's on the same SavedModel, and Formats is that "
        "time over libinfer's on the ONNX file.",
        timed_columns(OURS, FROM_ONNX, TENSORFLOW) | {"Formats": show_ratio},
    )
    if not (workloads := bench.among("tensorflow")):
        return table
    options, ours = bench.options, bench.engines[OURS]
    peer = tensorflow_engine(options)
    python = peer.program
    query = "import tensorflow; print(tensorflow.__version__)"
    version = subprocess.check_output([python, "-c", query], text=True).strip()
    table.caption += f" TensorFlow {version} is called from Python, through the signature."
    for workload in workloads:
        folder = workload.model.with_suffix(".saved_model")
        if not folder.exists():
            call(python, "-m", "comparison.make_saved_model", workload.model, folder)
        case = bench.case(workload)
        inputs = case.inputs.with_arrays([channels_last(x) for x in case.inputs.arrays.values()])
        saved = replace(case, inputs=replace(inputs, model=folder))
        entrants = {OURS: saved.on(ours), FROM_ONNX: case.on(ours), TENSORFLOW: saved.on(peer)}
        for threads in options.threads:
            row, _ = bench.race(table, workload, threads, entrants)
            ratios = {"Ratio": row[OURS] / row[TENSORFLOW], "Formats": row[OURS] / row[FROM_ONNX]}
            add_row(table, row | ratios)
    return table
