"""The figures for very long graphs, and for small files that ask for terabytes."""

import resource
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from comparison.bench import OURS, Bench, add_row
from comparison.inputs import Inputs
from comparison.table import Table, show_seconds
from comparison.worker import Worker

NODES = [1_000, 10_000, 100_000]
CAP = 1 << 30


def save(path: Path, nodes: list[onnx.NodeProto], constants: Sequence[TensorProto]) -> Path:
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1])
    y = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "graph", [x], [y], constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


def chain(
    op: str, count: int, first: str, second: str = "", **options: Any
) -> list[onnx.NodeProto]:
    """Each node reads the one before, and `second` or that one again."""
    names = [first, *(f"v{i}" for i in range(count))]
    return [
        helper.make_node(op, [names[i], second or names[i]], [names[i + 1]], None, **options)
        for i in range(count)
    ]


ONE = numpy_helper.from_array(np.ones(1, np.float32), "one")


def long_graphs(bench: Bench) -> Table:
    table = Table(
        "Long graphs",
        "From an ONNX file with one chain of Add nodes to the first result.",
        {"Nodes": "{:,}".format, "Time": show_seconds, "For each node": show_seconds},
    )
    for count in NODES:
        with tempfile.TemporaryDirectory() as folder:
            path = save(Path(folder, "model.onnx"), chain("Add", count, "x", "one"), [ONE])
            times = []
            for _ in range(bench.options.rounds):
                with Worker(bench.engines[OURS]) as worker:
                    inputs = Inputs(path, {"x": np.zeros(1, np.float32)}, {"x": []})
                    times.append(worker.start(inputs, 1)["seconds"])
                    if worker.outputs()[0] != count:
                        bench.faults.append(f"a chain of {count} nodes gives a wrong answer")
        seconds = median(times)
        add_row(table, {"Nodes": count, "Time": seconds, "For each node": seconds / count})
    return table


def zip_bomb(path: Path) -> Path:
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("config.json", "w", force_zip64=True) as entry,
    ):
        for _ in range(2 * CAP >> 24):
            entry.write(b" " * (1 << 24))
    return path


def oversized(bench: Bench) -> Table:
    table = Table(
        "Small files that ask for too much",
        "`infer bench` with the default limits and 1 GiB of address space, until it has refused.",
        {"The file": str, "Bytes": "{:,}".format, "Refused in": show_seconds},
    )
    shape = numpy_helper.from_array(np.array([1 << 20, 1 << 20]), "shape")
    claim = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[1 << 40], raw_data=b"1234")
    graphs = {
        "expands a constant to 4 TiB": (chain("Expand", 1, "one", "shape"), [ONE, shape]),
        "doubles a constant 40 times": (chain("Concat", 40, "one", axis=0), [ONE]),
        "claims 4 TiB of weights": (chain("Add", 1, "x", "w"), [claim]),
    }
    with tempfile.TemporaryDirectory() as folder:
        files = {name: save(Path(folder, name), *graph) for name, graph in graphs.items()}
        files["is a zip of 2 GiB"] = zip_bomb(Path(folder, "model.keras"))
        for name, path in files.items():
            start = time.monotonic()
            result = subprocess.run(
                [bench.options.build / "infer", "bench", path],
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
                capture_output=True,
                text=True,
                check=False,
            )
            row = {"The file": name, "Bytes": path.stat().st_size, "message": result.stderr}
            if result.returncode == 1:
                row["Refused in"] = time.monotonic() - start
            else:
                bench.faults.append(f"a file that {name} gives exit status {result.returncode}")
            add_row(table, row)
    return table
