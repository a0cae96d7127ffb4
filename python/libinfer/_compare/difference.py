"""How far two results are apart, and where in the graph that begins."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .job import Node


class Difference(NamedTuple):
    absolute: float  # The largest.
    relative: float  # That, over the peer's largest magnitude.
    agrees: bool
    remark: str = ""


def difference(ours: NDArray[Any], theirs: NDArray[Any], tolerance: float | None) -> Difference:
    if ours.shape != theirs.shape:
        return Difference(math.inf, math.inf, False, f"shape {ours.shape} against {theirs.shape}")
    if object in (ours.dtype, theirs.dtype):
        unequal = int(np.count_nonzero(ours != theirs))
        return Difference(
            unequal, unequal / max(ours.size, 1), not unequal, "unequal strings" if unequal else ""
        )
    is_strict = tolerance is not None
    if tolerance is None:
        tolerance = 0 if ours.dtype.kind in "biu" else 1e-2 if ours.itemsize == 2 else 1e-4
    if ours.dtype.kind in "biu" and theirs.dtype.kind in "biu":
        unequal_at = ours != theirs  # As Python's integers, since reals would round them.
        gaps = ours[unequal_at].astype(object) - theirs[unequal_at].astype(object)
        absolute, noise = float(np.abs(gaps).max(initial=0)), 0.0
        wanted = theirs.astype(np.float64)
    else:
        got, wanted = ours.astype(np.float64), theirs.astype(np.float64)
        finite = np.isfinite(got) & np.isfinite(wanted)
        if not np.array_equal(got[~finite], wanted[~finite], equal_nan=True):
            return Difference(math.inf, math.inf, False, "NaN or infinity in other places")
        wanted = wanted[finite]
        absolute = float(np.abs(got[finite] - wanted).max(initial=0))
        noise = 0 if is_strict else tolerance / 100
    largest = float(np.abs(wanted).max(initial=0))
    relative = absolute / largest if largest else math.inf if absolute else 0.0
    if relative > tolerance and absolute <= noise:
        return Difference(absolute, relative, True, "but is too near zero to tell")
    return Difference(absolute, relative, relative <= tolerance)


class Origin(NamedTuple):
    node: Node
    tensor: str
    difference: Difference


def first_difference(
    nodes: Sequence[Node], probe: Callable[[str], Difference | None]
) -> Origin | None:
    """Bisects the graph: a tensor that agrees clears all that it was computed from.

    Each probe cuts the model at one tensor, so that what comes before it is fused as ever.
    It gives None where an engine cannot show the tensor. A set of tensors is an integer's bits.
    """
    tensors = [(node, name) for node in nodes for name in node.outputs if name]
    lineage: dict[str, int] = {}
    for bit, (node, name) in enumerate(tensors):
        lineage[name] = 1 << bit
        for source in node.inputs:
            lineage[name] |= lineage.get(source, 0)

    def most_left_after(bit: int) -> int:
        if_differing, if_agreeing = suspects & (1 << bit) - 1, suspects & ~lineage[tensors[bit][1]]
        return max(if_differing.bit_count(), if_agreeing.bit_count())

    origin = None
    suspects = (1 << len(tensors)) - 1
    while suspects:
        bit = min((bit for bit in range(len(tensors)) if suspects >> bit & 1), key=most_left_after)
        node, name = tensors[bit]
        found = probe(name)
        if found is None:
            suspects &= ~(1 << bit)
        elif found.agrees:
            suspects &= ~(lineage[name] | 1 << bit)
        else:
            origin = Origin(node, name, found)
            suspects &= (1 << bit) - 1
    return origin
