"""What a recipe asks for as an operand, and the values that it gets."""

from dataclasses import dataclass
from enum import Enum

import ml_dtypes
import numpy as np

from differential.sample import is_real

REALS = ["float32", "float64", "float16", "bfloat16"]
INTEGERS = ["int32", "int64", "uint8", "int8", "int16", "uint16", "uint32", "uint64"]
NUMBERS = REALS + INTEGERS
EVERY_TYPE = [*NUMBERS, "bool"]
_WEIGHTS = {"float32": 16, "int32": 5, "int64": 3, "float64": 2, "float16": 2}


class Kind(Enum):
    """How an op rounds, which decides what it may be given and how closely it must agree."""

    MOVES = "copies or compares, and does not round"
    POINTWISE = "is continuous, and right in each value's own digits"
    SUMS = "is continuous, and its terms may cancel"
    JUMPS = "is not continuous, so it is given only what both sides have exactly"
    JUMPS_AND_SUMS = "is both of the last two"

    @property
    def continuous(self):
        return self in (Kind.MOVES, Kind.POINTWISE, Kind.SUMS)

    @property
    def cancels(self):
        return self in (Kind.SUMS, Kind.JUMPS_AND_SUMS)


@dataclass
class Data:
    """A tensor of random values: an earlier result, an input, a constant or a variable."""

    shape: tuple
    between: tuple | None = None  # Both ends included. Otherwise any values, awkward ones too.
    dtype: str | None = None
    finite: bool = False
    is_kernel: bool = False  # Its shape is then seldom left open.


@dataclass
class Given:
    """These values, as a constant or as an input. A bare list or number is seldom an input."""

    values: object
    dtype: str | None = None


def kernel_of(*shape):
    return Data(shape, is_kernel=True)


def dtype_of(name):
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


def pick_type(draw, allowed):
    names = [name for name in EVERY_TYPE if name in allowed]
    return draw.pick(names, [_WEIGHTS.get(name, 1) for name in names])


def _reals(rng, shape, style, finite):
    values = rng.standard_normal(shape) * 2
    if style == "ties":
        return np.round(values * 2) / 2 + 0.0
    if style == "wide":
        values = values * 10 ** rng.uniform(-4, 1.4, shape)
        odd = [0, 1, -1, 0.5, 30, -30, 90, -90] + ([] if finite else [np.inf, -np.inf, np.nan])
        return np.where(rng.random(shape) < 0.25, rng.choice(odd, shape), values)
    return values


def random_values(rng, shape, dtype, data, style):
    """`style` is "plain", "ties" or "wide"."""
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if is_real(dtype):
        if data.between:
            return np.asarray(rng.uniform(*data.between, shape)).astype(dtype)
        return np.asarray(_reals(rng, shape, style, data.finite)).astype(dtype)
    limits = np.iinfo(dtype)
    low, high = data.between or {"plain": (-9, 9), "ties": (-2, 2)}.get(style, (-np.inf, np.inf))
    # The lowest integer over -1 stops TensorFlow's process.
    low, high = max(low, limits.min + (limits.min < 0)), min(high, limits.max)
    return np.asarray(rng.integers(int(low), int(high), shape, dtype, endpoint=True))
