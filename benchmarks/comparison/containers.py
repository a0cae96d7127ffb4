"""The figures under a CPU quota. They need the right to make a group in cgroup v1's hierarchy."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from comparison.bench import ONNXRUNTIME, OURS, PEERS, Bench, add_row, over_best
from comparison.race import Entrant
from comparison.table import Format, Table, show_ratio, show_seconds
from comparison.workloads import Workload

QUOTAS = [0.5, 1, 1.5]
CROWD = 16


@contextmanager
def quota_group(cpus: float) -> Iterator[Path]:
    """A new group below this process's own."""
    own = re.search(r"\bcpu(?:,\w+)*:/(.*)", Path("/proc/self/cgroup").read_text())
    group = Path("/sys/fs/cgroup/cpu", own[1] if own else "", f"infer-compare-{os.getpid()}")
    try:
        group.mkdir()
    except OSError as error:
        raise SystemExit(f"a quota needs cgroup v1's cpu controller, writable: {error}") from error
    try:
        period = int((group / "cpu.cfs_period_us").read_text())
        (group / "cpu.cfs_quota_us").write_text(str(round(cpus * period)))
        yield group
    finally:
        group.rmdir()


def confined(
    bench: Bench, workload: Workload, label: str, threads: int, group: Path | None
) -> Entrant:
    """Without a group, to one CPU by its affinity mask."""
    cpus = None if group else {min(os.sched_getaffinity(0))}
    engine = replace(bench.engines[label], group=group, cpus=cpus)
    return replace(bench.case(workload).on(engine), threads=threads, timing="mean")


def quotas(bench: Bench) -> Table:
    by_hand = {f"{threads} by hand": threads for threads in bench.options.threads}
    columns: dict[str, Format] = {"Workload": "`{}`".format, "Quota": str}
    columns |= dict.fromkeys([OURS, *by_hand, *PEERS], show_seconds)
    table = Table(
        "Under a CPU quota",
        "The mean run, with each engine's default thread count, and libinfer's set by hand. Ratio "
        "is libinfer's default over its best by hand.",
        columns | {"Ratio": show_ratio},
    )
    for workload in bench.among("networks"):
        for quota in QUOTAS:
            with quota_group(quota) as group:
                entrants = {x: confined(bench, workload, x, 0, group) for x in [OURS, *PEERS]}
                for label, threads in by_hand.items():
                    entrants[label] = confined(bench, workload, OURS, threads, group)
                row, _ = bench.race(table, workload, 0, entrants)
            ratio = over_best(row[OURS], (row[label] for label in by_hand))
            add_row(table, row | {"Quota": quota, "Ratio": ratio})
    return table


def crowding(bench: Bench) -> Table:
    labels = [OURS, ONNXRUNTIME]
    columns: dict[str, Format] = {"Workload": "`{}`".format, "Confined by": str}
    table = Table(
        f"{CROWD} threads on one CPU",
        f"The mean run on {CROWD} threads over that on one.",
        columns | dict.fromkeys(labels, show_ratio),
    )
    for workload in bench.among("networks"):
        with quota_group(1) as group:
            for means, where in [("affinity", None), ("quota", group)]:
                row = {"Workload": workload.name, "Confined by": means}
                for label in labels:
                    one, crowd = (confined(bench, workload, label, n, where) for n in (1, CROWD))
                    times, _ = bench.race(table, workload, 0, {"one": one, label: crowd})
                    row[label] = times[label] / times["one"]
                add_row(table, row)
    return table
