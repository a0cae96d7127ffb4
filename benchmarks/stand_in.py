#!/usr/bin/env python3
"""Runs programs that use real packages on ONNX Runtime and on libinfer's stand-in by turns.

Each is timed from its start to its exit, and its results are compared. It needs flite, and the
packages of the requirements files in applications/.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

APPLICATIONS = {
    path.stem.removeprefix("app_"): path
    for path in sorted(Path(__file__).with_name("applications").glob("app_*.py"))
}
TOLERANCE = 1e-3  # Scores, samples and embeddings are all near 1. Text must be equal.
SPEECH = "Alexa. The ferry leaves at nine, so bring a coat. Hey Jarvis. What is the weather? " * 6


def distance(ours: Any, theirs: Any) -> float:
    if isinstance(theirs, list) and theirs and len(ours) == len(theirs):
        return max(map(distance, ours, theirs))
    if isinstance(theirs, float) and math.isfinite(ours - theirs):
        return float(abs(ours - theirs))
    return 0 if ours == theirs and isinstance(theirs, str) else math.inf


def run(*words: str | Path) -> tuple[float, Any]:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return time.perf_counter() - start, json.loads(done.stdout.splitlines()[-1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(APPLICATIONS), help=" ".join(APPLICATIONS))
    parser.add_argument("--rounds", type=int, default=5, help="after one that fills the caches")
    arguments = parser.parse_args()
    worst = 0.0
    print("| Package | ONNX Runtime | libinfer | Ratio | Difference |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        speech = Path(folder, "speech.wav")
        subprocess.run(["flite", "-voice", "slt", "-t", SPEECH, "-o", speech], check=True)
        for name in arguments.names:
            launchers: list[list[str]] = [[], ["-m", "libinfer.onnxruntime"]]
            rounds = [
                [run(*words, APPLICATIONS[name], speech) for words in launchers]
                for _ in range(arguments.rounds + 1)
            ]
            off = max(distance(ours[1], theirs[1]) for theirs, ours in rounds)
            times = [(theirs[0], ours[0]) for theirs, ours in rounds[1:] or rounds]
            peer, own = map(median, zip(*times, strict=True))
            ratio = median(b / a for a, b in times)
            print(f"| {name} | {peer:.2f} s | {own:.2f} s | {ratio:.2f} | {off:.1g} |", flush=True)
            worst = max(worst, off)
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
