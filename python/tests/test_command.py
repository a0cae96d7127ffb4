"""The `infer` command of the package, and its `compare`."""

import json
import subprocess
import sys

import numpy as np
import pytest
from test_package import require

from libinfer._compare.difference import Difference, difference, first_difference
from libinfer._compare.job import Node


def infer(*words):
    command = [sys.executable, "-m", "libinfer", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)


def compare(*words):
    done = infer("compare", *words, "--rounds=2", "--seconds=0", "--json")
    return done.returncode, {entry["engine"]: entry for entry in json.loads(done.stdout)["engines"]}


def test_the_native_commands_are_inside(digits_path):
    assert json.loads(infer("bench", digits_path, "--seconds", 0, "--json").stdout)["p50_ms"] > 0
    assert infer("bench", "absent.onnx").returncode == 1


def test_compare_prints_times_and_differences(digits_path, pixels, tmp_path):
    require("onnxruntime", "openvino")
    np.save(tmp_path / "x.npy", pixels.astype("f8"))
    done = infer("compare", digits_path, "--input", tmp_path / "x.npy", "--seconds=0.01")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert done.returncode == 0 and "pixels [3, 64]" in done.stdout
    assert [(row[1], row[-1]) for row in rows if row[:1] == ["probabilities"]] == [
        ("ONNX", "agrees"),
        ("OpenVINO", "agrees"),
    ]


def test_compare_finds_the_first_node_that_differs(parse_model, tmp_path):
    require("onnxruntime")
    before = " ".join(f"t{i + 1} = Sin(t{i})" for i in range(9))
    after = " ".join(f"t{i + 1} = Add(t{i}, t3)" for i in range(10, 30))
    graph = f"g (float[n] t0) => (float[n] t30) {{ {before} t10 = RandomUniformLike(t9) {after} }}"
    (tmp_path / "m.onnx").write_bytes(parse_model(graph))
    status, engines = compare(tmp_path / "m.onnx", "--shape=t0=50", "--peer=onnxruntime")
    origin = engines["ONNX Runtime"]["first_difference"]
    assert (status, origin["op"], origin["tensor"]) == (1, "RandomUniformLike", "t10")


@pytest.mark.parametrize(
    ("pattern", "package", "peer"),
    [
        ("wanted/tflite/face-detection-f16/*.tflite", "ai_edge_litert", "litert"),
        ("models/savedmodel-mlp-elu/**/saved_model.pb", "tensorflow", "tensorflow"),
    ],
)
def test_compare_looks_inside_other_formats(root, pattern, package, peer):
    require(package)
    if not (files := list((root.parent / "shared").glob(pattern))):
        pytest.skip("the shared models are not here")
    # With no tolerance, rounding is a difference.
    _, result = compare(files[0], f"--peer={peer}", "--tolerance=0")[1].values()
    assert 0 < max(found["relative"] for found in result["outputs"].values()) < 1e-4
    assert result["first_difference"]["relative"] < 1e-4


def test_compare_says_what_is_wrong_with_its_arguments(digits_path):
    for words, message in [
        (["absent.onnx"], "absent.onnx"),
        ([digits_path, "--shape=x=1"], "pixels"),
        ([digits_path, "--peer=litert"], "format onnx"),
    ]:
        done = infer("compare", *words)
        assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


def test_differences_are_not_hidden_by_rounding_or_nan():
    def agrees(ours, theirs):
        return difference(np.array(ours), np.array(theirs), None).agrees

    assert agrees([1, np.nan, np.inf], [1.00001, np.nan, np.inf]) and agrees([], [])
    assert not agrees([1, np.nan], [1.0, 2]) and not agrees([2**60], [2**60 + 1])
    assert not agrees([1.0], [[1.0]]) and not agrees([1.001], [1.0])


def test_bisecting_needs_few_probes_and_finds_the_earlier_of_two_faults():
    nodes = [Node("", "", [f"{side}{i - 1}"], [f"{side}{i}"]) for i in range(200) for side in "ab"]
    probes = []

    def probe(name):
        probes.append(name)
        return Difference(0, 0, int(name[1:]) < {"a": 150, "b": 31}[name[0]])

    assert first_difference(nodes, probe).tensor == "b31" and len(probes) < 25
