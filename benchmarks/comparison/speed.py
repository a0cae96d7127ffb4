"""The figures that time runs."""

import math
import platform
from dataclasses import replace

from comparison.bench import OPENVINO, OURS, PEERS, Bench, add_row, over_best
from comparison.table import Format, Table, show_ratio, show_seconds, show_share
from comparison.worker import Engine


def timed_columns(*labels: str) -> dict[str, Format]:
    times: dict[str, Format] = dict.fromkeys(labels, show_seconds)
    return {"Workload": "`{}`".format, "Threads": str, **times, "Ratio": show_ratio}


def speed(bench: Bench) -> Table:
    peaks = {threads: bench.fma_peak(threads) for threads in bench.options.threads}
    measured = ", ".join(f"{peak / 1e9:.0f} GFLOP/s on {n}" for n, peak in peaks.items())
    table = Table(
        "Speed",
        "The median run, with default options. Ratio is libinfer's time over the faster peer's. "
        "Of peak is the multiply-adds in the ops' definitions over the FMA peak "
        f"({measured}); algorithms that multiply less can pass 100%.",
        timed_columns(OURS, *PEERS) | {"Of peak": show_share},
    )
    for workload in bench.workloads:
        if workload.belongs_to("int8"):
            continue
        case = bench.case(workload)
        entrants = {label: case.on(e, label == OURS) for label, e in bench.engines.items()}
        for threads, peak in peaks.items():
            row, laps = bench.race(table, workload, threads, entrants)
            row["Ratio"] = over_best(row[OURS], (row[peer] for peer in PEERS))
            row["Of peak"] = (laps[OURS].flops or math.nan) / row[OURS] / peak
            add_row(table, row | {"peak_flops": peak})
    return table


def avx2(bench: Bench) -> Table:
    table = Table(
        "Capped at AVX2",
        "With `INFER_MAX_ISA=avx2` and `ONEDNN_MAX_CPU_ISA=AVX2`. ONNX Runtime has no such cap.",
        timed_columns(OURS, OPENVINO),
    )
    caps = {OURS: {"INFER_MAX_ISA": "avx2"}, OPENVINO: {"ONEDNN_MAX_CPU_ISA": "AVX2"}}
    engines = {label: replace(bench.engines[label], environment=c) for label, c in caps.items()}
    for workload in bench.among("networks") if platform.machine() == "x86_64" else []:
        entrants = {label: bench.case(workload).on(engine) for label, engine in engines.items()}
        row, _ = bench.race(table, workload, bench.options.threads[0], entrants)
        add_row(table, row | {"Ratio": row[OURS] / row[OPENVINO]})
    return table


def backends(bench: Bench, built_in: list[str]) -> Table:
    forced = [name for name in built_in if name not in ("auto", "reference")]
    table = Table(
        "Back ends",
        "libinfer with each back end. Ratio is the time of `auto` over the best of the others.",
        timed_columns("auto", *forced),
    )
    engines = {name: Engine(bench.engines[OURS].program, name) for name in ["auto", *forced]}
    for workload in bench.among("core"):
        entrants = {name: bench.case(workload).on(engine) for name, engine in engines.items()}
        row, _ = bench.race(table, workload, bench.options.threads[0], entrants)
        add_row(table, row | {"Ratio": over_best(row["auto"], (row[name] for name in forced))})
    return table
