"""Draws the speed table."""

import math
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from comparison.bench import OURS, PEERS, over_best
from comparison.table import show_seconds

COLOURS = dict(zip([OURS, *PEERS], ["#0969da", "#8c959f", "#d0d7de"], strict=True))
LONGEST_BAR = 2.0


def draw(rows: list[dict[str, Any]], title: str, path: Path) -> None:
    """One panel for each thread count. A bar that would pass the edge is cut; its label is not."""
    counts = sorted({row["Threads"] for row in rows})
    height = 1.3 + 0.55 * len(rows) / len(counts)
    figure = Figure(figsize=(1 + 4 * len(counts), height), layout="constrained")
    panels = figure.subplots(1, len(counts), sharey=True, squeeze=False)[0]
    for panel, threads in zip(panels, counts, strict=True):
        shown = [row for row in rows if row["Threads"] == threads]
        for offset, (label, colour) in enumerate(COLOURS.items()):
            ratios = [over_best(row[label], (row[peer] for peer in PEERS)) for row in shown]
            places = [index + (offset - 1) * 0.28 for index in range(len(shown))]
            lengths = [min(ratio, LONGEST_BAR) for ratio in ratios]
            bars = panel.barh(places, lengths, 0.26, color=colour, label=label)
            texts = ["" if math.isnan(row[label]) else show_seconds(row[label]) for row in shown]
            panel.bar_label(bars, texts, padding=3, fontsize=8)
        panel.axvline(1, color="#57606a", linewidth=0.6, linestyle=":")
        panel.set_yticks(range(len(shown)), [row["Workload"] for row in shown])
        panel.set(xlim=(0, LONGEST_BAR * 1.2), ylim=(len(shown) - 0.5, -0.5))
        panel.set_title(f"{threads} thread{'s' * (threads > 1)}", fontsize=10)
        panel.set_xlabel("time over the faster peer's (less is better)", fontsize=9)
        panel.spines[["top", "right"]].set_visible(False)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(title, fontsize=10)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None})
