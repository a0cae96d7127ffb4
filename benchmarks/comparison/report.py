"""Runs the figures asked for, and writes the results."""

import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

from comparison import (
    baseline,
    containers,
    downloads,
    footprint,
    loading,
    loops,
    precision,
    realtime,
    shapes,
    speed,
    sweep,
    whole_graphs,
)
from comparison.bench import Bench
from comparison.chart import draw
from comparison.options import Options
from comparison.peers import build_workers, make_workloads
from comparison.table import Table
from comparison.versus_litert import versus_litert
from comparison.versus_tensorflow import versus_tensorflow
from comparison.worker import WorkerError
from comparison.workloads import SETS, select


def cpu_name() -> str:
    found = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else platform.machine()


def compare(options: Options) -> int:
    """The exit status is 1 if libinfer failed or gave a wrong answer anywhere."""
    workloads = select(options.workloads, options.models or options.work / "models")
    if not options.no_build:
        build_workers(options)
    bench = Bench(options, make_workloads(options, workloads))
    ours = json.loads(subprocess.check_output([options.build / "infer", "info", "--json"]))
    machine = f"{cpu_name()}, {len(os.sched_getaffinity(0))} CPUs, {ours['instruction_set']}"
    versions = (
        f"libinfer {ours['version']}, ONNX Runtime {version('onnxruntime')}, "
        f"OpenVINO {version('openvino')}"
    )
    method = f"{options.rounds} alternating rounds of {options.seconds} s"
    figures: dict[str, Callable[[Bench], Table]] = {
        "speed": speed.speed,
        "startup": footprint.startup,
        "launch": footprint.launch,
        "sessions": footprint.sessions,
        "avx2": speed.avx2,
        "backends": partial(speed.backends, built_in=ours["backends"]),
        "shapes": shapes.shapes,
        "bf16": precision.bf16,
        "int8": precision.int8,
        "quotas": containers.quotas,
        "crowding": containers.crowding,
        "long_graphs": loading.long_graphs,
        "oversized": loading.oversized,
        "loops": loops.loops,
        "whole_graphs": whole_graphs.whole_graphs,
        "streams": realtime.streams,
        "replacing": realtime.replacing,
        "frames": realtime.frames_and_cells,
        "ops": sweep.ops,
        "files": downloads.files,
        "forests": downloads.forests,
        "baseline": baseline.baseline,
        "tensorflow": versus_tensorflow,
        "tflite": versus_litert,
    }
    try:
        tables = {name: figures[name](bench) for name in options.figures}
    except WorkerError as error:
        raise SystemExit(f"no reference outputs: {error}") from error

    folder = options.output or options.work
    folder.mkdir(parents=True, exist_ok=True)
    preface = (
        f"{machine}. {versions}. {method}. In f32 on {options.threads[0]} thread unless stated."
    )
    parts = [table.markdown() for table in tables.values() if table.rows or table.notes]
    text = "\n\n".join([preface, *parts]) + "\n"
    (folder / "results.md").write_text(text)
    results = {"machine": machine, "versions": versions, "method": method}
    by_figure = {name: table.json() for name, table in tables.items()}
    (folder / "results.json").write_text(json.dumps(results | by_figure, indent=1) + "\n")
    if "speed" in tables and (rows := tables["speed"].rows):
        core = [row for row in rows if row["Workload"] in SETS["core"]]
        draw(core or rows, f"{machine}, f32\n{versions}", folder / "chart.svg")
    print(text)
    print(f"results are in {folder}", file=sys.stderr)
    return 1 if bench.faults else 0
