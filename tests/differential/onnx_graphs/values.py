"""The tensors of a graph, and numbers to fill them with."""

from collections.abc import Callable
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from differential.sample import is_real

_LARGEST_ORDINARY = 5000
WORDS = ["a", "b", "", "A", "ab", "é", "Éa", "Straße", "ΟΔΟΣ", " a  b, c ", "a, ba,", "猫"]
_NUMERALS = ["0", "7", "100", "+12"]


@dataclass(eq=False)
class Value:
    name: str
    array: np.ndarray  # In the first trial.
    origin: str  # "input", "initializer", "constant" or "node".
    exact: bool = True  # Whether every runtime must have the same bits for it.
    # For an input that may hold other numbers, in another shape too: (rng, shape) gives them.
    refill: Callable | None = None

    def may_have_overflowed(self, array):
        return not self.exact and array.itemsize == 2 and np.isinf(array).any()


def is_ordinary(array):
    """Whether it is free of NaN, infinities and very large numbers."""
    return array.dtype == object or bool((np.abs(array.astype("f8")) <= _LARGEST_ORDINARY).all())


def _quarters(rng, shape):
    """Ties, zeros and exact halves are common."""
    return rng.integers(-10, 11, shape) / 4


def _tails(rng, shape):
    return rng.choice([-1, 1], shape) * 10 ** rng.uniform(-7, 1.9, shape)


def _outliers(rng, shape):
    """Their squares and sums overflow 16-bit reals."""
    return rng.normal(size=shape) * rng.choice([1, 1, 700], shape)


_FLAVOURS = {
    "quarters": _quarters,
    "normal": lambda rng, shape: rng.normal(size=shape),
    "tails": _tails,
    "outliers": _outliers,
    "zeros": lambda rng, shape: np.zeros(shape),
}


def _extremes(dtype):
    if is_real(dtype):
        largest = float(ml_dtypes.finfo(dtype).max)
        return np.array([np.nan, np.inf, -np.inf, -0.0, largest / 2, -largest / 2]).astype(dtype)
    info = np.iinfo(dtype)
    return np.array([info.max, info.max - 1, info.min + 1, info.max // 3], dtype)


def _picked(rng, words, shape):
    return np.asarray(rng.choice(np.array(words, object), tuple(shape)), object)


def filler(draw, dtype, extremes=False, gentle=False):
    """A function of (rng, shape). Gentle numbers are of about the size of one."""
    flavour = draw.pick(_FLAVOURS, [6, 6, 0, 0, 0] if gentle else [6, 5, 3, 2, 0.3])
    extremes = extremes and draw.chance(0.25)

    def fill(rng, shape):
        shape = tuple(shape)
        if dtype.kind == "b":
            return np.asarray(rng.random(shape) < 0.5)
        if dtype.kind == "O":
            return _picked(rng, _NUMERALS if flavour == "tails" else WORDS, shape)
        numbers = np.asarray(_FLAVOURS[flavour](rng, shape))
        if not is_real(dtype):
            info = np.iinfo(dtype)
            numbers = np.round(numbers * 4) if dtype.kind == "i" else np.round(np.abs(numbers) * 4)
            numbers = np.clip(numbers, max(info.min + 1, -999), min(info.max, 999))
        array = np.asarray(numbers).astype(dtype)
        if extremes:
            array = np.where(rng.random(shape) < 0.3, rng.choice(_extremes(dtype), shape), array)
        return array

    return fill


def uniform_filler(dtype, low, high):
    """Integers include `high`. For strings they are places in WORDS."""

    def fill(rng, shape):
        if dtype.kind == "O":
            return _picked(rng, WORDS[low : high + 1], shape)
        numbers = rng.uniform if is_real(dtype) else lambda a, b, size: rng.integers(a, b + 1, size)
        return np.asarray(numbers(low, high, tuple(shape))).astype(dtype)

    return fill


def dims(draw, rank, least=1):
    """Mostly small, now and then longer than a vector register, and empty if `least` allows."""
    shape = [max(draw.pick([2, 1, 3, 4, 5, 6]), least) for _ in range(rank)]
    if rank and draw.chance(0.15):
        shape[draw.integer(0, rank - 1)] = draw.pick([8, 17, 35])
    if rank and least == 0 and draw.chance(0.06):
        shape[draw.integer(0, rank - 1)] = 0
    return shape


def broadcastable(draw, shape):
    """A shape that broadcasts to the given one."""
    if not draw.chance(0.6):
        return list(shape)
    return [draw.pick([dim, 1]) for dim in shape[draw.integer(0, len(shape)) :]]
