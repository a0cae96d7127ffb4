"""The command line."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from comparison.workloads import KNOWN, REPOSITORY, SETS

ON_REQUEST = [
    "quotas",
    "crowding",
    "long_graphs",
    "oversized",
    "loops",
    "whole_graphs",
    "tflite",
    "baseline",
    "ops",
    "files",
    "forests",
    "streams",
    "replacing",
    "frames",
    "launch",
]
FIGURES = [
    "speed",
    "startup",
    "sessions",
    "avx2",
    "backends",
    "shapes",
    "tensorflow",
    "bf16",
    "int8",
]


@dataclass(frozen=True)
class Options:
    workloads: list[str]
    figures: list[str]
    ops: str
    threads: list[int]
    rounds: int
    seconds: float
    build: Path
    baseline: Path | None
    work: Path
    models: Path | None
    output: Path | None
    python: str | None
    torch_python: str | None
    tensorflow_python: str | None
    onnxruntime_include: Path | None
    no_build: bool


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("expected 1 or more")
    return int(text)


def absolute(text: str) -> Path:
    return Path(text).absolute()


def parse_options() -> Options:
    parser = argparse.ArgumentParser(
        description="Times libinfer against ONNX Runtime and OpenVINO, and checks outputs.",
        epilog=f"sets: {', '.join(SETS)}. workloads: {', '.join(KNOWN)}.",
    )
    add = parser.add_argument
    add("workloads", nargs="*", default=["default"], help="sets, workloads or .onnx files")
    what = f"what to measure (all but {', '.join(ON_REQUEST)})"
    add("--figures", nargs="+", choices=FIGURES + ON_REQUEST, default=FIGURES, help=what)
    add("--ops", default="", help="a regular expression for the cases of `ops` and `tflite`")
    add("--threads", nargs="+", type=positive, default=[1, 2], help="thread counts (1 2)")
    add("--rounds", type=positive, default=5, help="turns for each engine (5)")
    add("--seconds", type=float, default=0.15, help="the length of a turn (0.15)")
    add("--build", type=absolute, default=REPOSITORY / "build", help="libinfer's build folder")
    add("--baseline", type=absolute, help="another build folder, with libinfer_worker built")
    add("--no-build", action="store_true", help="use the workers as they were last built")
    add("--work", type=absolute, default=REPOSITORY / "build-comparison", help="for the peers")
    add("--models", type=absolute, help="where workloads are kept (WORK/models)")
    add("--output", type=absolute, help="for results.json, results.md and chart.svg (WORK)")
    add("--python", help="a Python that has comparison/requirements.txt, instead of a new one")
    add("--torch-python", help="likewise, for comparison/requirements-workloads.txt")
    add("--tensorflow-python", help="likewise, for comparison/requirements-tensorflow.txt")
    add("--onnxruntime-include", type=absolute, help="the folder of onnxruntime_cxx_api.h")
    return Options(**vars(parser.parse_args()))
