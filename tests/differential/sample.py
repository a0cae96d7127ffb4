"""What a generator gives: a model's files, with inputs and the framework's outputs for them.

A generator is a module with `FORMATS`, a list of names, and `generate(draw, folder, formats)`,
which writes the model into the folder in those of the formats that can hold it and gives a Sample.
"""

from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

# The share of its own size by which each value may be off.
RELATIVE = {"float64": 1e-6, "float32": 1e-4, "float16": 4e-3, "bfloat16": 3e-2}


class RejectedError(Exception):
    """The framework itself does not accept what was drawn, so there is nothing to compare."""


def is_real(dtype):
    return dtype.kind == "f" or dtype == ml_dtypes.bfloat16


def as_array(value):
    """Strings become an array of bytes objects, as the driver gives them."""
    if isinstance(value, bytes):  # NumPy's own type for them drops zeros at the end.
        return np.array(value, object)
    array = np.asarray(value)
    if array.dtype.kind not in "OSU":
        return array
    items = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
    return np.array(items, object).reshape(array.shape)


@dataclass
class Expected:
    value: np.ndarray
    # What each value may be off by besides its share: a number, or an array that broadcasts.
    slack: np.ndarray | float = 0

    @classmethod
    def of_sums(cls, value, *nudged):
        """For results in which larger terms may cancel: a tenth of the largest value's share.

        `nudged` are the framework's own results on inputs that differ by rounding only. Where those
        move, as at a jump or after a division by nearly zero, ours may move as well.
        """
        value = as_array(value)
        if value.dtype == object:
            return cls(value)
        wide = value.astype("f8")
        slack = np.zeros(value.shape)
        if is_real(value.dtype):
            slack += (
                RELATIVE[value.dtype.name] / 10 * np.abs(wide[np.isfinite(wide)]).max(initial=0)
            )
        with np.errstate(invalid="ignore"):
            for other in (np.asarray(other).astype("f8") for other in nudged):
                same = (other == wide) | (np.isnan(other) & np.isnan(wide))
                moved = np.nan_to_num(np.abs(other - wide), nan=np.inf, posinf=np.inf)
                slack = np.maximum(slack, np.where(same, 0, 4 * moved))
        return cls(value, slack)

    def mismatch(self, actual):
        """How `actual` differs, or None."""
        value = as_array(self.value)
        if (actual.dtype, actual.shape) != (value.dtype, value.shape):
            return f"{actual.dtype}{list(actual.shape)}, not {value.dtype}{list(value.shape)}"
        off = ~np.asarray(actual == value if value.dtype == object else self._close(actual, value))
        if not off.any():
            return None
        return f"{off.sum()} of {off.size} values differ: {actual[off][:3]}, not {value[off][:3]}"

    def _close(self, actual, value):
        with np.errstate(invalid="ignore", over="ignore"):
            ours, theirs = actual.astype("f8"), value.astype("f8")
            allowed = np.asarray(self.slack, "f8")
            close = (actual == value) | (np.isnan(ours) & np.isnan(theirs)) | np.isinf(allowed)
            if is_real(value.dtype):
                # Runtimes differ in whether they flush what is below the smallest normal number.
                tiny = float(ml_dtypes.finfo(value.dtype).smallest_normal)
                allowed = allowed + tiny + RELATIVE[value.dtype.name] * np.abs(theirs)
            return close | (np.abs(ours - theirs) <= allowed) & (allowed > 0) & np.isfinite(theirs)


def nudge(array, rng):
    """Reals moved by a few units in their last place, for Expected.of_sums. Others stay."""
    if not is_real(array.dtype):
        return array
    step = 2 * float(ml_dtypes.finfo(array.dtype).eps)
    with np.errstate(over="ignore"):
        moved = array.astype("f8") * (1 + step * rng.choice([-1, 1], array.shape))
        return np.asarray(moved).astype(array.dtype)


@dataclass
class Trial:
    """One Run. A file's trials share a session, in order, so each starts from the variables that
    the last one left. Give them different sizes where the model has any."""

    inputs: list[np.ndarray]
    outputs: list[Expected] | None  # None where the framework fails, as the Run then must.


@dataclass
class Saved:
    format: str
    path: str  # Within the sample's folder.
    trials: list[Trial]
    # The ports that a trial's arrays belong to. Without names they go by position.
    input_names: list[str] | None = None
    output_names: list[str] | None = None
    cut: bool = False  # They name inner tensors.
    variables: dict[str, Expected] = field(default_factory=dict)  # After the last trial.


@dataclass
class Sample:
    description: str  # A line for each layer or node, with its options.
    files: list[Saved]
    kinds: list[str] = field(default_factory=list)  # The layers or ops in it, to count coverage.
