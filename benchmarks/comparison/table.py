"""A figure's results, as Markdown and as JSON."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Format = Callable[[Any], str]


def show_seconds(seconds: float) -> str:
    for unit, scale in [("ns", 1e9), ("µs", 1e6), ("ms", 1e3)]:
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def show_bytes(size: float) -> str:
    return f"{size / 1e6:.1f} MB"


show_ratio: Format = "{:.2f}".format
show_share: Format = "{:.0%}".format


def finite_or_none(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: finite_or_none(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


@dataclass
class Table:
    title: str
    caption: str
    columns: dict[str, Format]
    # By column. Other keys reach only the JSON. What could not be measured is NaN.
    rows: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def line(self, row: dict[str, Any]) -> str:
        values = [(finite_or_none(row.get(name)), show) for name, show in self.columns.items()]
        return "| " + " | ".join("-" if v is None else show(v) for v, show in values) + " |"

    def markdown(self) -> str:
        heading = [
            f"| {' | '.join(self.columns)} |",
            "|---" + "|--:" * (len(self.columns) - 1) + "|",
        ]
        grid = "\n".join(heading + [self.line(row) for row in self.rows])
        notes = "\n".join(f"- {note}" for note in self.notes)
        return "\n\n".join(part for part in [f"## {self.title}", self.caption, grid, notes] if part)

    def json(self) -> dict[str, Any]:
        return {"rows": [finite_or_none(row) for row in self.rows], "notes": self.notes}
