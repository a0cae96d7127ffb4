#!/usr/bin/env python3
"""Times Decoder beside onnxruntime-genai and llama.cpp, and compares their logits.

It needs libinfer's Python package, and comparison/requirements-decoders.txt.
"""

import argparse
import sys
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from tokenizers import Tokenizer

import libinfer
from comparison.generators import (
    Generator,
    genai_engine,
    libinfer_engine,
    llama_engine,
    memory_engine,
)
from comparison.table import Format, Table, show_bytes, show_ratio, show_seconds
from comparison.workloads import REPOSITORY

OURS, GENAI, LLAMA = "libinfer", "onnxruntime-genai", "llama.cpp"
PROMPT, STEPS, LONG = 128, 128, 2000
F32_TOLERANCE = 1e-4  # Of the largest logit.
whole: Format = "{:.0f}".format


def start(folder: Path, form: str, threads: int, length: int) -> dict[str, Generator]:
    engines = {OURS: (libinfer_engine, folder / form), GENAI: (genai_engine, folder / form)}
    if form == "int4":
        engines[LLAMA] = (llama_engine, folder / "q4_0.gguf")
    return {name: Generator(*engine, threads, length) for name, engine in engines.items()}


def race(
    engines: dict[str, Generator], prompt: list[int], steps: list[int], rounds: int
) -> dict[str, dict[str, float]]:
    """The medians of alternating rounds. It ends the engines."""
    for engine in engines.values():
        engine.run(prompt[:PROMPT], steps[:4])
    laps = [{name: e.run(prompt, steps) for name, e in engines.items()} for _ in range(rounds)]
    for engine in engines.values():
        engine.close()
    keys = "prompt", "steps", "memory"
    return {name: {k: median(lap[name][k] for lap in laps) for k in keys} for name in engines}


def logits_of(folder: Path, form: str, text: list[int]) -> dict[str, Any]:
    logits = {}
    for name, engine in start(folder, form, 2, len(text)).items():
        logits[name] = engine.run(text[:PROMPT], text[PROMPT:], keeps_logits=True)["logits"]
        engine.close()
    return logits


def log_odds(logits: Any) -> Any:
    shifted = logits.astype(np.float64) - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def distances(folder: Path, text: list[int]) -> Table:
    exact = logits_of(folder, "f32", text[: PROMPT + STEPS + 384])
    error = np.abs(exact[OURS] - exact[GENAI]).max() / np.abs(exact[GENAI]).max()
    if not error < F32_TOLERANCE:
        sys.exit(f"in f32, the logits are {error:.2g} off ONNX Runtime's")
    four: Format = "{:.4f}".format
    table = Table(
        f"{folder.name}: distance from f32",
        f"Over {len(exact[OURS])} tokens of prose. In f32, libinfer is {error:.1g} off.",
        {"Engine": str, "Root mean square": four, "Divergence": four, "Same token": four},
    )
    truth = exact[GENAI]
    for name, logits in logits_of(folder, "int4", text[: PROMPT + len(truth)]).items():
        gaps = np.exp(log_odds(truth)) * (log_odds(truth) - log_odds(logits))
        table.rows.append(
            {
                "Engine": name,
                "Root mean square": np.sqrt(np.mean((logits - truth) ** 2)),
                "Divergence": gaps.sum(axis=1).mean(),
                "Same token": np.mean(logits.argmax(axis=1) == truth.argmax(axis=1)),
            }
        )
    return table


def speeds(folder: Path, text: list[int], options: argparse.Namespace) -> Table:
    columns: dict[str, Format] = {"File": str, "Threads": str, "Engine": str}
    columns |= {"Steps": whole, "Prompt": whole, "Memory": show_bytes, "Growth": show_seconds}
    table = Table(
        f"{folder.name}: speed",
        f"Tokens a second. Growth is what a step takes more after {LONG} tokens.",
        columns | {"Factor": show_ratio},
    )
    for form in options.forms:
        size = libinfer.Model.load(folder / form / "model.onnx").weight_bytes
        for threads in options.threads:
            engines = start(folder, form, threads, PROMPT + STEPS)
            engines["limit"] = Generator(memory_engine, folder / form, threads, 0)
            short = race(engines, text[:PROMPT], text[PROMPT : PROMPT + STEPS], options.rounds)
            ours, limit = (size * short[name]["steps"] / 1e9 for name in (OURS, "limit"))
            table.notes.append(
                f"{form} on {threads}: {ours:.1f} GB/s of weights, and NumPy {limit:.1f}"
            )
            del short["limit"]
            long = {}
            if form == "int4" and options.long_rounds > 0:
                engines = start(folder, form, threads, LONG + 48)
                long = race(engines, text[:LONG], text[LONG : LONG + 48], options.long_rounds)
            for name, lap in short.items():
                row = {"File": form, "Threads": threads, "Engine": name}
                row |= {key.capitalize(): value for key, value in lap.items()}
                if long:
                    row["Growth"] = 1 / long[name]["steps"] - 1 / lap["steps"]
                    row["Factor"] = lap["steps"] / long[name]["steps"]
                table.rows.append(row)
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    forms = ["int4", "f32", "f32-nudged"]
    add(
        "model", nargs="?", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a Llama of the hub"
    )
    add("--forms", nargs="+", choices=forms, default=forms)
    add("--threads", nargs="+", type=int, default=[1, 2])
    add("--rounds", type=int, default=5)
    add("--long-rounds", type=int, default=2, help=f"those after {LONG} tokens (2)")
    add("--work", type=Path, default=REPOSITORY / "build-comparison/decoders", help="for the files")
    options = parser.parse_args()
    folder = options.work / options.model.split("/")[-1]
    if not (folder / "q4_0.gguf").exists():
        from comparison.make_generators import make  # It imports PyTorch, as no engine should.

        make(options.model, folder)
    tokenizer = Tokenizer.from_file(str(folder / "f32/tokenizer.json"))
    text = tokenizer.encode(" ".join((REPOSITORY / "LICENSE").read_text().split()) * 2).ids
    print(distances(folder, text).markdown(), end="\n\n", flush=True)
    print(speeds(folder, text, options).markdown())


if __name__ == "__main__":
    main()
