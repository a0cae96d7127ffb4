"""A model as a list of steps, which runs eagerly for the answers and in a graph for the files."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

from differential.sample import Expected, RejectedError, is_real, nudge
from differential.tensorflow_graphs.operands import Data, Given, Kind, dtype_of, random_values

# How TensorFlow says that it does not take something.
REJECTIONS = (tf.errors.OpError, ValueError, TypeError, IndexError, NotImplementedError)


@dataclass(eq=False)
class Value:
    role: str  # "input", "constant", "variable" or "result".
    array: np.ndarray  # In the first trial.
    remake: Callable | None = None  # An input's values for a generator and a shape.
    rounded: bool = False  # It may differ between the two sides by rounding.
    summed: bool = False
    name: str = ""

    def __str__(self):
        if self.role == "constant" and self.array.size <= 8:
            return f"{self.array.dtype}({self.array.tolist()})"
        return f"{self.name or self.role}:{self.array.dtype}{list(self.array.shape)}"


def _is_unsound(step, arrays):
    if step.name == "Erf":  # In f64, an infinity gives NaN.
        return arrays[0].dtype == np.float64 and np.isinf(arrays[0]).any()
    # 1 + tanh(x) has no digits left there, even in f64.
    return step.name == "nn.gelu" and "True" in step.options and (arrays[0].astype("f8") < -6).any()


@dataclass
class Step:
    name: str
    options: str
    kind: Kind
    function: Callable  # From tensors to a nest of them.
    operands: list[Value]
    takes_any: bool  # Infinities and NaN too.
    results: list[Value] = field(default_factory=list)

    def __str__(self):
        operands = ", ".join([*map(str, self.operands), self.options])
        return f"{', '.join(map(str, self.results))} = {self.name}({operands})"

    def run(self, arrays):
        try:
            results = self.function(*map(tf.constant, arrays))
            results = [np.array(result) for result in tf.nest.flatten(results)]
        except REJECTIONS as error:
            raise RejectedError(f"{self.name}: {error}") from error
        if _is_unsound(self, arrays):
            raise RejectedError(f"{self.name}: TensorFlow's own result is not the function's")
        return results

    def run_in_f64(self, arrays, results):
        """Tells how far TensorFlow's own kernel is from the exact result."""
        try:
            exact = self.run([a.astype("f8") if is_real(a.dtype) else a for a in arrays])
        except RejectedError:
            return results
        return [wide.astype(own.dtype) for wide, own in zip(exact, results, strict=True)]


def _finite(array):
    return not is_real(array.dtype) or bool(np.isfinite(array.astype("f8")).all())


class Sketch:
    """One step while it is drawn. Its first operand is often an earlier result."""

    def __init__(self, draw, program, kind):
        self.draw, self.kind = draw, kind
        self.rng = draw.numpy()
        self.lead = None
        self.takes_any = False
        self._earlier = [
            value
            for value in program.values()
            if value.role != "constant"
            and (kind.continuous or not value.rounded)
            and _finite(value.array)
        ]
        self._style = draw.pick(["plain", "ties", "wide"], [3, 2, 0 if kind.cancels else 3])
        self._has_input = False

    def size(self, least=1, most=5):
        return self.draw.integer(least, most)

    def shape(self, least=0, most=4, empty=False):
        """Of the first operand."""
        fitting = [
            value
            for value in self._earlier
            if least <= value.array.ndim <= most and (empty or value.array.size)
            if value.array.size < 400
        ]
        if fitting and self.draw.chance(0.7):
            self.lead = self.draw.pick(reversed(fitting))
            return self.lead.array.shape
        rank = self.draw.integer(least, most)
        return tuple(0 if empty and self.draw.chance(0.03) else self.size() for _ in range(rank))

    def axis(self, rank):
        return self.draw.integer(0, rank - 1) - rank * self.draw.chance(0.4)

    def axes(self, rank):
        chosen = self.draw.shuffled(self.draw.subset(range(rank)))
        return [axis - rank * self.draw.chance(0.3) for axis in chosen]

    def broadcasting(self, shape):
        """A shape that broadcasts to this one."""
        if not self.draw.chance(0.5):
            return shape
        kept = shape[self.draw.integer(0, len(shape)) :]
        return tuple(1 if self.draw.chance(0.3) else dim for dim in kept)

    def indices(self, shape, limit, stray=0):
        """Below `limit`, or up to `stray` outside that."""
        return Given(self.rng.integers(-stray, np.maximum(limit, 1) + stray, shape))

    def lead_type(self, allowed):
        name = self.lead and self.lead.array.dtype.name
        return name if name in allowed else None

    def value(self, wanted, type_name):
        dtype = dtype_of(getattr(wanted, "dtype", None) or type_name)
        if not isinstance(wanted, Data):
            fed = self.draw.chance(0.4 if isinstance(wanted, Given) else 0.01)
            values = wanted.values if isinstance(wanted, Given) else wanted
            return Value("input" if fed else "constant", np.asarray(values).astype(dtype))
        shape = tuple(wanted.shape)
        fitting = [v for v in self._earlier if (v.array.shape, v.array.dtype) == (shape, dtype)]
        first, self._has_input = not self._has_input, True
        if fitting and not (wanted.between or wanted.is_kernel):
            if first and self.lead in fitting:
                return self.lead
            if self.draw.chance(0.3):
                return self.draw.pick(fitting)
        style = self._style
        self.takes_any |= style == "wide" and not wanted.finite and not wanted.between

        def remake(rng, shape):
            return random_values(rng, shape, dtype, wanted, style)

        role = self.draw.pick(["input", "constant", "variable"], [18 if first else 1, 1, 1])
        if wanted.is_kernel and not self.draw.chance(0.1):
            return Value(role, remake(self.rng, shape))
        return Value(role, remake(self.rng, shape), remake)


class Program:
    def __init__(self):
        self.steps = []

    def values(self):
        everything = (value for step in self.steps for value in (*step.operands, *step.results))
        return list(dict.fromkeys(everything))

    def having(self, role):
        return [value for value in self.values() if value.role == role]

    def add(self, step):
        arrays = step.run([operand.array for operand in step.operands])
        if not arrays or any(array.size > 20000 or array.ndim > 7 for array in arrays):
            raise RejectedError("the results are too large to keep")
        rounded = step.kind != Kind.MOVES or any(operand.rounded for operand in step.operands)
        summed = step.kind.cancels or any(operand.summed for operand in step.operands)
        step.results = [
            Value("result", array, rounded=rounded and is_real(array.dtype), summed=summed)
            for array in arrays
        ]
        self.steps.append(step)
        for number, value in enumerate(self.values()):
            value.name = f"{value.role}_{number}"

    def trace(self, tensors):
        """Adds the steps to the current graph. `tensors` has the inputs and the variables."""
        tensors = dict(tensors)
        for step in self.steps:
            operands = [tensors[v] if v in tensors else tf.constant(v.array) for v in step.operands]
            results = tf.nest.flatten(step.function(*operands))
            tensors.update(zip(step.results, results, strict=True))
        return tensors

    def _run(self, inputs, move=None, exactly=False):
        arrays = {value: value.array for value in self.values()} | inputs
        for step in self.steps:
            operands = [arrays[operand] for operand in step.operands]
            if not (step.takes_any or move or exactly or all(map(_finite, operands))):
                raise RejectedError("an op whose handling of NaN is not defined would get one")
            if move and step.kind.continuous:
                operands = [
                    move(array) if operand.rounded or step.kind.cancels else array
                    for operand, array in zip(step.operands, operands, strict=True)
                ]
            results = step.run(operands)
            if exactly and step.kind in (Kind.POINTWISE, Kind.SUMS):
                results = step.run_in_f64(operands, results)
            elif exactly and step.kind.cancels and not all(map(_finite, results)):
                # TensorFlow may have overflowed on the way to a finite result.
                pairs = zip(results, step.run_in_f64(operands, results), strict=True)
                results = [np.where(np.isinf(own.astype("f8")), wide, own) for own, wide in pairs]
            arrays.update(zip(step.results, results, strict=True))
        return arrays

    def answers(self, inputs, outputs, rng):
        """TensorFlow's results, with the slack that its own rounding shows to be needed."""
        arrays = self._run(inputs)
        others = []
        if any(output.rounded for output in outputs):
            others.append(self._run(inputs, exactly=True))
        if any(s.kind.cancels or any(v.rounded for v in s.operands) for s in self.steps):
            others += [self._run(inputs, lambda array: nudge(array, rng)) for _ in range(3)]
        answers = []
        for output in outputs:
            value = arrays[output]
            if not output.rounded:
                answers.append(Expected(value))
                continue
            nudged = [other[output] for other in others if other[output].shape == value.shape]
            expected = Expected.of_sums(value, *nudged)
            if not output.summed:
                least = Expected.of_sums(value).slack
                expected.slack = _own_slack(value, nudged, expected.slack, least)
            answers.append(expected)
        return answers


def _own_slack(value, nudged, slack, least):
    """Only what each value itself moves by, so that a tail is held to its own digits."""
    with np.errstate(invalid="ignore"):
        moves = [np.abs(other.astype("f8") - value.astype("f8")) for other in nudged]
        own = 4 * np.nan_to_num(np.max(moves, 0, initial=0))
    return np.where(slack > least, slack, own)
