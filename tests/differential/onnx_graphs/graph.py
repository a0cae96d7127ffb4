"""A graph while it is drawn: its values, and the steps that compute them."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from differential.onnx_graphs.values import Value, is_ordinary

_MOST_ELEMENTS = 2000


@dataclass(eq=False)
class Step:
    """A node, or several that pass sequences or belong together, from tensors to tensors."""

    op: str  # Its traits hold for the whole step.
    opset: int
    nodes: list
    inputs: list[Value]
    # By name: the type of each that shares it with an input, or else None.
    outputs: dict[str, np.dtype | None]
    since: int = 0  # The opset that the op dates from.
    # The inputs whose rounding is part of the op's own, because larger terms may cancel.
    summed: list[Value] = field(default_factory=list)
    function_opset: int | None = None  # If it goes into a function with an opset of its own.


class Graph:
    def __init__(self, opset):
        self.opset = opset
        self.values = []
        self.steps = []
        self.usable = []  # What later steps may read.
        self._numbers = itertools.count()

    def name(self):
        return f"v{next(self._numbers)}"

    def source(self, draw, array, refill=None, input_share=0.3):
        """A value that no node computes."""
        rest = 1 - input_share
        origin = draw.pick(
            ["initializer", "input", "constant"], [0.7 * rest, input_share, 0.3 * rest]
        )
        refill = refill if origin == "input" else None
        self.values.append(Value(self.name(), np.asarray(array), origin, refill=refill))
        return self.values[-1]

    def earlier(self, draw, fits, extremes=False):
        """Most often one of the last values that `fits`, if there is one."""
        found = [
            value
            for value in reversed(self.usable)
            if value.array.size <= _MOST_ELEMENTS
            and fits(value)
            and not value.may_have_overflowed(value.array)
            and (extremes or is_ordinary(value.array))
        ]
        return draw.pick(found[:3]) if found and draw.chance(0.8) else None
