"""Functional models made of functions, called on Keras's tensors with drawn arguments."""

import inspect
import itertools
import operator
import re

import numpy as np
import tensorflow as tf

from differential.keras_models.op_arguments import Arguments, NoValuesError, Operand
from differential.keras_models.saving import rejecting, save
from differential.sample import RejectedError, Sample, is_real

ATTEMPTS = 12  # Most arguments suit only some operands.
MOST_ELEMENTS = 4000
# An export takes twice as long as all else, and holds TensorFlow's ops, not Keras's.
_EXPORTED_SHARE = 0.15
# The framework subtracts these from numbers near one, so its own small results are off by that
# number's rounding.
_NEAR_ONE = re.compile(
    r"\.(s?elu|gelu|squareplus|hard_s(igmoid|ilu|wish)|log_softmax|tanh_shrink)$"
)


def _binary(function):
    return lambda x1, x2: function(x1, x2)


def _unary(function):
    return lambda x: function(x)


_BINARY = "add sub mul truediv floordiv mod pow matmul lt le gt ge ne and_ or_ xor"
OPERATORS = {
    **{f"operator.{name}": _binary(getattr(operator, name)) for name in _BINARY.split()},
    **{f"operator.{name}": _unary(getattr(operator, name)) for name in ("neg", "abs", "invert")},
    "operator.getitem": lambda x, subscript: x[subscript],
}


def without(functions, left_out):
    """`left_out` maps a reason to a pattern of names."""
    pattern = re.compile("|".join(left_out.values()))
    return {k: v for k, v in functions.items() if not pattern.fullmatch(k.rpartition(".")[2])}


def _resolved(structure, how):
    return tf.nest.map_structure(lambda v: how(v) if isinstance(v, Operand) else v, structure)


def _shown(value):
    return f"{value.dtype}{value.tolist()}" if isinstance(value, np.ndarray) else repr(value)


class _Graph:
    def __init__(self, keras, functions, is_sound):
        self._keras, self._functions, self._is_sound = keras, functions, is_sound
        self.inputs, self.outputs, self.lines, self.kinds = [], [], [], []
        self._pool, self._numbers = [], itertools.count()

    def add(self, draw):
        names = sorted(self._functions)
        # Models use Python's operators far more than any one function.
        weights = [{"operator.getitem": 20}.get(n, 2 if n in OPERATORS else 1) for n in names]
        name = draw.pick(names, weights)
        for _ in range(ATTEMPTS):
            arguments = Arguments(draw, name, self._pool, self._keras.__name__ == "keras")
            try:
                args, kwargs = arguments.for_signature(inspect.signature(self._functions[name]))
            except NoValuesError as error:
                raise RejectedError(str(error)) from error
            if self._call(name, args, kwargs, arguments.fresh):
                return

    def _evaluate(self, function, args, kwargs, trial):
        args, kwargs = _resolved((args, kwargs), lambda v: tf.constant(v.arrays[trial]))
        return [np.asarray(y) for y in tf.nest.flatten(function(*args, **kwargs))]

    def _call(self, name, args, kwargs, fresh):
        function = self._functions[name]
        try:
            with rejecting():
                answers = [self._evaluate(function, args, kwargs, trial) for trial in (0, 1)]
                for operand in fresh:
                    operand.declare(self._keras, f"x{next(self._numbers)}")
                given = _resolved((args, kwargs), lambda v: v.tensor)
                tensors = tf.nest.flatten(function(*given[0], **given[1]))
                for tensor in tensors:
                    tensor._keras_history[0].get_config()
        except RejectedError:
            return False
        used = [v for v in tf.nest.flatten((args, kwargs)) if isinstance(v, Operand)]
        plain = all(
            y.dtype.kind in "biufV" and y.size <= MOST_ELEMENTS for ys in answers for y in ys
        )
        if not (plain and tensors and len(tensors) == len(answers[0]) == len(answers[1])):
            return False
        # A function that hands an operand back makes no layer.
        if any(t is v.tensor for t in tensors for v in used):
            return False
        for trial, results in enumerate(answers):
            values = _resolved((args, kwargs), lambda v, trial=trial: v.arrays[trial])
            if _overflows(name, *values, results) or not self._is_sound(name, *values, results):
                return False
        results = [Operand(arrays) for arrays in zip(*answers, strict=True)]
        for result, tensor in zip(results, tensors, strict=True):
            result.tensor, result.name, result.function = tensor, f"y{len(self.outputs)}", name
            self.outputs.append(result)
        fresh = [operand for operand in fresh if any(operand is v for v in used)]
        self.inputs += fresh
        sources = fresh if _NEAR_ONE.search(name) else fresh + results
        self._pool += [v for v in sources if all(map(_is_ordinary, v.arrays))]
        shown = [*map(_shown, args), *(f"{k}={_shown(v)}" for k, v in kwargs.items())]
        self.lines.append(f"{results} = {name}({', '.join(shown)})")
        self.kinds.append(name)
        return True


def _overflows(name, args, kwargs, results):
    """C++ leaves open what a cast makes of a real beyond 32 bits."""
    if not re.search(r"\.(cast|convert_image_dtype)$", name) or kwargs.get("saturate"):
        return False
    if not is_real(args[0].dtype) or results[0].dtype.kind not in "iu":
        return False
    return np.abs(args[0].astype("f8")).max(initial=0) >= (2**31 if "cast" in name else 1)


def _is_ordinary(array):
    """How NaN sorts, and what a cast makes of it, is left open; so it is fed to nothing."""
    return not is_real(array.dtype) or bool(np.isfinite(array.astype("f8")).all())


def generate(keras, functions, draw, folder, formats, is_sound=lambda *call: True):
    """Every result is an output. `is_sound` says whether a call has one right answer."""
    graph = _Graph(keras, functions, is_sound)
    for step in draw.steps(1, 4):
        graph.add(step)
    if not graph.outputs:
        raise RejectedError("no drawn arguments suit the functions")
    with rejecting():
        model = keras.Model([x.tensor for x in graph.inputs], [y.tensor for y in graph.outputs])
    trials = [[x.arrays[trial] for x in graph.inputs] for trial in (0, 1)]
    if not draw.chance(_EXPORTED_SHARE) and list(formats) != ["saved_model"]:
        formats = [name for name in formats if name != "saved_model"]
    files = save(keras, model, folder, formats, trials)
    for trial in {id(t): t for file in files for t in file.trials}.values():
        for output, expected in zip(graph.outputs, trial.outputs, strict=True):
            if _NEAR_ONE.search(output.function) and is_real(expected.value.dtype):
                expected.slack = expected.slack + 2 * float(np.finfo(expected.value.dtype).eps)
    return Sample("\n".join(graph.lines), files, graph.kinds)
