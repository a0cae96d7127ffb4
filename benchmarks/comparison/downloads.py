"""The figures for files as people get them: other precisions, speech models and forests."""

import math
from dataclasses import replace

from comparison.bench import ONNXRUNTIME, OURS, PEERS, Bench, add_row, over_best
from comparison.speed import timed_columns
from comparison.table import Format, Table, show_ratio


def files(bench: Bench) -> Table:
    extras: dict[str, Format] = {
        "Distance": "{:.1g}".format,
        "First result": show_ratio,
        "Memory": show_ratio,
    }
    table = Table(
        "Files as people get them",
        "Ratio is libinfer's time over the faster peer's. The other columns compare with ONNX "
        "Runtime: the root mean square distance from its result, over that result's own, and the "
        "ratios of the time from the file to the first result and of the peak memory.",
        timed_columns(OURS, *PEERS) | extras,
    )
    for workload in bench.among("files"):
        case = bench.case(workload)
        # Its vocoder reads the phases of empty bins, which are rounding errors.
        chaotic = workload.name.startswith("kokoro")
        entrants = {
            label: replace(case.on(engine), rounded=True, chaotic=chaotic)
            for label, engine in bench.engines.items()
        }
        for threads in bench.options.threads:
            row, laps = bench.race(table, workload, threads, entrants)
            row["Ratio"] = over_best(row[OURS], (row[peer] for peer in PEERS))
            if not math.isnan(row[OURS]):
                ours, theirs = laps[OURS].start, laps[ONNXRUNTIME].start
                row["Distance"] = laps[OURS].error
                row["First result"] = ours["seconds"] / theirs["seconds"]
                row["Memory"] = ours["peak_bytes"] / theirs["peak_bytes"]
            add_row(table, row)
    return table


def forests(bench: Bench) -> Table:
    table = Table(
        "Forests",
        "From scikit-learn. OpenVINO reads none.",
        timed_columns(OURS, ONNXRUNTIME) | {"Rows": str},
    )
    for workload in bench.among("forests"):
        inputs = bench.case(workload).inputs
        for rows in (1, 1000):
            case = bench.solve(inputs.with_arrays([x[:rows] for x in inputs.arrays.values()]))
            entrants = {label: case.on(bench.engines[label]) for label in (OURS, ONNXRUNTIME)}
            for threads in bench.options.threads:
                row, _ = bench.race(table, workload, threads, entrants)
                add_row(table, row | {"Ratio": row[OURS] / row[ONNXRUNTIME], "Rows": rows})
    return table
