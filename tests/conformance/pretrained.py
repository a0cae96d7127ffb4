#!/usr/bin/env python3
"""Checks MiniLM, ViT and Faster R-CNN against ONNX Runtime.

The models are those that benchmarks/compare.py makes: minilm_16, vit_torchscript, vit_dynamo and
faster_rcnn.
"""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from driver import BACKENDS, Array, Driver
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

Cases = Iterator[tuple[str, list[Array]]]

# Of the largest expected magnitude.
TOLERANCE = 1e-4
# After every shape has been seen once.
MOST_GROWTH_BYTES = 4 << 20

SENTENCES = [
    "Rain.",
    "The library closes early on public holidays.",
    "A bakery two streets from the station sells rye bread that stays fresh for a week.",
    "Zürich's trams run every seven minutes, although the night service is sparser, and anyone "
    "who misses the last one faces a long, steep walk up to the university.",
]


def sentences(_model: Path) -> Cases:
    tokenizer = Tokenizer.from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.enable_padding()
    for batch in [*([sentence] for sentence in SENTENCES), SENTENCES]:
        encoded = tokenizer.encode_batch(batch)
        ids = np.array([each.ids for each in encoded], np.int64)
        mask = np.array([each.attention_mask for each in encoded], np.int64)
        yield f"{len(batch)} x {ids.shape[1]} tokens", [ids, mask, np.zeros_like(ids)]


def photograph(model: Path) -> Cases:
    yield "photograph", [np.load(model.with_suffix(".input_0.npy"))]


def many_none_many(model: Path) -> Cases:
    yield from photograph(model)
    yield "blank image", [np.load(model.with_suffix(".blank.npy"))]


# Each model's inputs, and how often they are run in turn.
CHECKS: dict[str, tuple[Callable[[Path], Cases], int]] = {
    "minilm_16": (sentences, 3),
    "vit_torchscript": (photograph, 1),
    "vit_dynamo": (photograph, 1),
    "faster_rcnn": (many_none_many, 3),
}


def relative_error(actual: Array, expected: Array) -> float:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return np.inf
    off = np.abs(actual.astype("f8") - expected).max(initial=0)
    return float(off / np.abs(expected.astype("f8")).max(initial=1e-30))


def check(model: Path, driver: Driver, backend: str) -> bool:
    make_cases, rounds = CHECKS[model.stem]
    peer = onnxruntime.InferenceSession(model)
    names = [port.name for port in peer.get_inputs()]
    cases = [
        (label, inputs, peer.run(None, dict(zip(names, inputs, strict=True))))
        for label, inputs in make_cases(model)
    ]
    driver.load(model, backend)
    passed = True
    resident = []
    for _ in range(rounds):
        for label, inputs, expected in cases:
            outputs = driver.run(inputs)
            error = np.max([relative_error(*pair) for pair in zip(outputs, expected, strict=True)])
            passed &= bool(error <= TOLERANCE)
            print(
                f"{model.stem}, {label}: {list(outputs[0].shape)}, off by {error:.1e}", flush=True
            )
        resident.append(driver.resident_bytes())
    print(f"{model.stem}: resident MB after each round: {[size >> 20 for size in resident]}")
    return passed and resident[-1] - resident[0] <= MOST_GROWTH_BYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder that holds the models")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--backend", choices=BACKENDS, default="auto")
    arguments = parser.parse_args()

    failed = []
    for name in arguments.only:
        with contextlib.closing(Driver(arguments.build)) as driver:
            if not check(arguments.models / f"{name}.onnx", driver, arguments.backend):
                failed.append(name)
    print(f"failed: {', '.join(failed)}" if failed else "all match")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
