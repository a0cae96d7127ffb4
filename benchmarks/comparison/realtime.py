"""The figures for streams, replaced models, camera frames and weights that are fed."""

import json
import subprocess
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnx.parser
from numpy.typing import ArrayLike, NDArray
from onnx import numpy_helper

from comparison.bench import ONNXRUNTIME, OURS, Bench, add_row
from comparison.table import Format, Table, show_bytes, show_ratio, show_seconds
from comparison.workloads import REPOSITORY, Workload

AUDIO = REPOSITORY.parent / "shared/wanted/realtime"
REPLACEMENTS = 1000
HEADING = '<ir_version: 9, opset_import: ["" : 19]>\n'

# Rows of 3,840 bytes are padded to 4,096.
FRAME = """frame (uint8[720,4096] frame) => (float[1,3,224,224] y) {{
  rows = Slice(frame, zero, row_end, one)
  pixels = Reshape(rows, picture)
  square = Slice(pixels, left, right, two)
  {resize}
  scaled = Div(small, most)
  centred = Sub(scaled, means)
  even = Div(centred, deviations)
  y = Transpose<perm = [0, 3, 1, 2]>(even)
}}"""
RESIZES = {
    "frame_as_bytes": 'bytes = Resize<mode = "linear">(square, "", "", sizes)\n'
    "small = Cast<to = 1>(bytes)",
    "frame_as_reals": "reals = Cast<to = 1>(square)\n"
    'small = Resize<mode = "linear">(reals, "", "", sizes)',
}


def parse(text: str, constants: dict[str, ArrayLike]) -> onnx.ModelProto:
    model = onnx.parser.parse_model(HEADING + text)
    for name, value in constants.items():
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def save_workload(
    folder: Path, name: str, model: onnx.ModelProto, inputs: list[NDArray[Any]]
) -> Workload:
    workload = Workload(folder / f"{name}.onnx")
    onnx.save(model, workload.model)
    for index, value in enumerate(inputs):
        np.save(workload.input(index), value)
    return workload


def folder_of(bench: Bench) -> Path:
    folder = (bench.options.models or bench.options.work / "models") / "realtime"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def measure(bench: Bench, table: Table, *words: object) -> list[dict[str, Any]]:
    command = [str(word) for word in (bench.options.work / "workers/realtime", *words)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        table.notes.append(f"{words[1]}: {result.stderr.strip()}")
        bench.faults.append(table.notes[-1])
        return []
    return [json.loads(line) for line in result.stdout.splitlines()]


def streams(bench: Bench) -> Table:
    table = Table(
        "Streams",
        "One block from its input to its output, with carried state, on one thread. libinfer has "
        "one realtime session for blocks of up to 512.",
        {
            "Model": str,
            "Block": str,
            OURS: show_seconds,
            ONNXRUNTIME: show_seconds,
            "Ratio": "{:.3f}".format,
        },
    )
    for model in sorted(AUDIO.glob("*/model.onnx")):
        name = model.parent.name
        for row in measure(
            bench, table, "stream", model, bench.options.rounds, bench.options.seconds
        ):
            if "create" in row:
                cost = f"{show_seconds(row['create'])} and {show_bytes(row['bytes'])}"
                table.notes.append(f"{name} is created in {cost}.")
                continue
            times = {
                OURS: row["ours"],
                ONNXRUNTIME: row["peer"],
                "Ratio": row["ours"] / row["peer"],
            }
            add_row(table, {"Model": name, "Block": row["block"]} | times)
    return table


def write_policy(path: Path, seed: int) -> None:
    random = np.random.default_rng(seed)
    constants: dict[str, ArrayLike] = {}
    for i, (rows, columns) in enumerate(pairwise([48, 128, 128, 12])):
        constants[f"w{i}"] = random.normal(0, rows**-0.5, [rows, columns])
        constants[f"b{i}"] = random.normal(0, 0.1, columns)
    text = """policy (float[1,48] x) => (float[1,12] y) {
      a = Gemm(x, w0, b0)  b = Tanh(a)  c = Gemm(b, w1, b1)  d = Tanh(c)  y = Gemm(d, w2, b2)
    }"""
    onnx.save(parse(text, constants), path)


def replacing(bench: Bench) -> Table:
    times: dict[str, Format] = dict.fromkeys(["p50", "p99.9", "worst"], show_seconds)
    table = Table(
        "Replacing",
        f"A policy of 48, 128, 128 and 12 units runs at 1 kHz, while another thread loads and "
        f"publishes {REPLACEMENTS:,} models. ONNX Runtime gets a new, warm session each time.",
        {"Runtime": str, "runs": "{:,}".format, **times},
    )
    paths = [folder_of(bench) / f"policy_{seed}.onnx" for seed in range(2)]
    for seed, path in enumerate(paths):
        write_policy(path, seed)
    for row in measure(bench, table, "replace", *paths, REPLACEMENTS):
        add_row(table, row | {"Runtime": OURS if row["who"] == "ours" else ONNXRUNTIME})
    return table


def write_frames(folder: Path) -> list[Workload]:
    """ONNX Runtime rounds bytes otherwise, so the picture is one that no rounding changes."""
    constants: dict[str, ArrayLike] = {
        "zero": [0], "one": [1], "two": [2], "row_end": [3840], "picture": [1, 720, 1280, 3],
        "left": [280], "right": [1000], "sizes": [1, 224, 224, 3], "most": 255.0,
        "means": [0.485, 0.456, 0.406], "deviations": [0.229, 0.224, 0.225],
    }  # fmt: skip
    frames = {
        "frame_as_bytes": np.resize(np.array([200, 90, 30], np.uint8), [720, 4098])[:, :4096],
        "frame_as_reals": np.random.default_rng(0).integers(0, 256, [720, 4096], np.uint8),
    }
    return [
        save_workload(folder, name, parse(FRAME.format(resize=resize), constants), [frames[name]])
        for name, resize in RESIZES.items()
    ]


def write_cells(folder: Path) -> list[Workload]:
    workloads = []
    for units, steps in [(32, 1), (32, 100), (128, 1), (128, 100)]:
        random = np.random.default_rng(0)
        x = random.uniform(-1, 1, [steps, 1, units]).astype(np.float32)
        w, r = random.uniform(-0.1, 0.1, [2, 1, 4 * units, units]).astype(np.float32)
        for how, ports in [("fixed", ""), ("fed", f", float[1,{4 * units},{units}] {{}}" * 2)]:
            text = f"""cell (float[{steps},1,{units}] x{ports.format("w", "r")})
                => (float[{steps},1,1,{units}] y) {{ y = LSTM<hidden_size = {units}>(x, w, r) }}"""
            model = parse(text, {} if ports else {"w": w, "r": r})
            name = f"lstm_{units}x{steps}_{how}"
            workloads.append(save_workload(folder, name, model, [x, w, r] if ports else [x]))
    return workloads


def frames_and_cells(bench: Bench) -> Table:
    table = Table(
        "Frames, and weights that are fed",
        "One thread. A 720p frame with padded rows is cropped, resized to 224 and normalised. An "
        "LSTM is named for its units and its steps.",
        {"Workload": "`{}`".format, OURS: show_seconds, ONNXRUNTIME: show_seconds}
        | {"Ratio": show_ratio},
    )
    for workload in write_frames(folder_of(bench)) + write_cells(folder_of(bench)):
        entrants = {who: bench.case(workload).on(bench.engines[who]) for who in (OURS, ONNXRUNTIME)}
        row, _ = bench.race(table, workload, 1, entrants)
        add_row(table, row | {"Ratio": row[OURS] / row[ONNXRUNTIME]})
    return table
