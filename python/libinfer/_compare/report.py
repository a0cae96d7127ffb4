"""What the command shows."""

import json
import math
import shutil
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from .difference import Difference, Origin
from .job import Job


@dataclass
class Result:
    title: str
    version: str = ""
    failure: str = ""
    first_seconds: float = math.nan
    rounds: list[float] = field(default_factory=list)
    differences: dict[str, Difference] = field(default_factory=dict)  # From libinfer, by output.
    origin: Origin | None = None
    no_origin: str = ""  # Why none was found.

    @property
    def agrees(self) -> bool:
        return all(found.agrees for found in self.differences.values())

    def ratio(self, ours: "Result") -> float:
        return median(mine / own for mine, own in zip(ours.rounds, self.rounds, strict=True))


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class Progress:
    """One line that is rewritten on a terminal; elsewhere a line every few seconds."""

    def __init__(self) -> None:
        self._last = time.monotonic()

    def show(self, text: str) -> None:
        if sys.stderr.isatty():
            line = printable(text)[: shutil.get_terminal_size().columns - 1]
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
        elif text and time.monotonic() - self._last > 3:
            self._last = time.monotonic()
            print(printable(text), file=sys.stderr, flush=True)


def _duration(seconds: float) -> str:
    for unit, size in ("µs", 1e-6), ("ms", 1e-3):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print()
    for row in cells:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        )


def print_text(job: Job, results: Sequence[Result]) -> None:
    ours, *peers = ran = [result for result in results if not result.failure]
    shapes = ", ".join(f"{name} {list(array.shape)}" for name, array in job.inputs.items())
    print(printable(f"inputs: {shapes}; threads: {job.threads}; rounds: {len(ours.rounds)}"))
    times = [["engine", "first result", "run", "libinfer's share of that"]]
    for result in ran:
        ratio = "" if result is ours else f"{result.ratio(ours):#.2g}"
        seconds = result.first_seconds, median(result.rounds)
        times.append([f"{result.title} {result.version}", *map(_duration, seconds), ratio])
    _print_table(times)
    gaps = [["output", "against", "largest difference", "relative", ""]]
    for peer in peers:
        for name, found in peer.differences.items():
            verdict = f"{'agrees' if found.agrees else 'DIFFERS'} {found.remark}"
            gaps.append(
                [name, peer.title, f"{found.absolute:.3g}", f"{found.relative:.3g}", verdict]
            )
    if peers:
        _print_table(gaps)
    for result in results:
        if result.failure:
            remark = f"{result.title} did not run it: {result.failure}"
        elif result.origin:
            node, tensor, found = result.origin
            remark = (
                f"The first node that differs from {result.title}: {node.op} '{node.name}', whose "
                f"output '{tensor}' is off by {found.absolute:.3g} {found.remark}"
            )
        elif result.no_origin:
            remark = (
                f"The first node that differs from {result.title} is unknown: {result.no_origin}"
            )
        else:
            continue
        print(f"\n{printable(remark.strip())}")


def _facts(found: Difference) -> dict[str, Any]:
    return {key: None if value == math.inf else value for key, value in found._asdict().items()}


def print_json(job: Job, results: Sequence[Result]) -> None:
    engines = []
    for result in results:
        entry: dict[str, Any] = {"engine": result.title, "version": result.version}
        if result.failure:
            entry["failure"] = result.failure
        else:
            entry["first_result_ms"] = result.first_seconds * 1e3
            entry["run_ms"] = median(result.rounds) * 1e3
            entry["ratio"] = result.ratio(results[0])
            entry["outputs"] = {name: _facts(found) for name, found in result.differences.items()}
        if result.origin:
            node, tensor, found = result.origin
            entry["first_difference"] = {
                "node": node.name,
                "op": node.op,
                "tensor": tensor,
                **_facts(found),
            }
        engines.append(entry)
    print(json.dumps({"threads": job.threads, "engines": engines}, indent=2))
