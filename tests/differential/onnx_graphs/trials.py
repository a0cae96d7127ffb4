"""A graph's expected outputs, with the slack that rounding on the way gives each."""

import ml_dtypes
import numpy as np

from differential.onnx_graphs import rulings, traits
from differential.sample import Expected, RejectedError, is_real

_NUDGED_PAIRS = 2


def _rounds(step):
    return not traits.is_exact(step.op)


def _sums(step):
    return _rounds(step) and step.op not in traits.POINTWISE


def _magnitudes(array):
    wide = np.abs(array.astype("f8"))
    return np.where(np.isfinite(wide), wide, 0)


def _moved(array, signs, dtype, size=None):
    """By two units in the last place of `dtype`, of each value or of `size`."""
    if not is_real(array.dtype):
        return array
    limits = ml_dtypes.finfo(dtype)
    size = np.maximum(_magnitudes(array) if size is None else size, float(limits.smallest_normal))
    with np.errstate(over="ignore"):
        moved = array.astype("f8") + 2 * float(limits.eps) * size * signs(array.shape)
        return np.asarray(moved).astype(array.dtype)


def _moved_as_a_sum(step, array, signs):
    """What the largest value's terms may leave behind, every value may have."""
    in_double = array.itemsize == 8 and step.op not in traits.IN_SINGLE_PRECISION
    size = _magnitudes(array).max(initial=step.op in traits.NEAR_ONE)
    return _moved(
        array, signs, "f8" if in_double else "f4", size * (4 if step.op in traits.ROUGH else 1)
    )


def run_step(step, oracle, arrays, signs=None):
    """With `signs`, a function of a shape, as a runtime that rounds otherwise might."""
    feeds = {value.name: oracle.widened(arrays[value.name]) for value in step.inputs}
    if not signs:
        rulings.check_defined(step, feeds)
        if any(value.may_have_overflowed(arrays[value.name]) for value in step.inputs):
            raise RejectedError("a 16-bit result overflows, unless it is kept in f32")
    for value in dict.fromkeys(step.summed) if signs and _sums(step) else []:
        feeds[value.name] = _moved(feeds[value.name], signs, feeds[value.name].dtype)
    results = oracle.run(feeds)
    for name, array in results.items() if signs and _rounds(step) else []:
        if is_real(array.dtype):
            if _sums(step):
                array = _moved_as_a_sum(step, array, signs)
            results[name] = _moved(array, signs, array.dtype)
    return results


def _run(graph, oracles, sources, signs=None):
    arrays = dict(sources)
    for step in graph.steps:
        arrays |= run_step(step, oracles[step], arrays, signs)
    return arrays


def _sign_source(seed, direction):
    rng = np.random.default_rng(seed)
    return lambda shape: direction * (2 * rng.integers(0, 2, shape) - 1)


def expectations(graph, oracles, sources, outputs):
    """`sources` has the arrays of the values that no node computes."""
    arrays = _run(graph, oracles, sources)
    pairs = range(_NUDGED_PAIRS if any(not value.exact for value in outputs) else 0)
    nudged = [
        _run(graph, oracles, sources, _sign_source(seed, direction))
        for seed in pairs
        for direction in (1, -1)
    ]
    makers = {name: step for step in graph.steps for name in step.outputs}
    expected = []
    for value in outputs:
        array, step = arrays[value.name], makers[value.name]
        others = [] if value.exact else [run[value.name] for run in nudged]
        if any(other.shape != array.shape for other in others):
            raise RejectedError("rounding changes a shape")
        slack = Expected.of_sums(array, *others).slack
        if not _sums(step):
            # Only where the nudges reach: the largest value says nothing about the others.
            slack = np.where(slack > Expected.of_sums(array).slack, slack, _reach(array, others))
        if traits.rounds_to_integers(step) and not is_real(array.dtype):
            slack = 1
        expected.append(Expected(array, slack))
    return expected


def _reach(array, others):
    with np.errstate(invalid="ignore"):
        moves = [np.abs(other.astype("f8") - array.astype("f8")) for other in others]
    return 4 * np.nan_to_num(np.max([np.zeros(array.shape), *moves], axis=0), posinf=0)
