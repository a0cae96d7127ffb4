"""What a recipe draws its graph's inputs, variables and options from."""

import functools
import inspect
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from differential.sample import as_array

TRIALS = 3
RECIPES = {}
_WORDS = [
    *"a b cat Dog 12 é Straße ΣΑΣ 日本 😀 İ a,b".encode().split(),
    *(b"", b"", b" ", b"  ", b",", b"<>", b"\t", b"\n", b"\0", b"-", b"abcdefghijklmnopq" * 2),
]
_NO_UTF8 = [b"\xff", b"\x80", b"\xe6\x97", b"\xf0\x9f\x98", b"\xc0\xaf", b"\xed\xa0\x80"]


def recipe(names, share=1.0, versions=(1, 2), prefix=""):
    """The function takes a Scene and one of the names, which split the share, and gives a Call.

    It runs where variables and tables may be made: in a graph of TensorFlow 1, or eagerly.
    A recipe that is slow to trace has a small share.
    """

    def register(function):
        listed = names.split() if isinstance(names, str) else list(names)
        for name in listed:
            RECIPES[prefix + name] = (
                functools.partial(function, name=name),
                share / len(listed),
                versions,
            )
        return function

    return register


def _plain(part):
    return part


@dataclass(eq=False)
class Feed:
    """One operand, which is made of one or more inputs of the model."""

    trials: list[list[np.ndarray]]
    shapes: list[list]
    assemble: Callable
    is_constant: bool

    def __repr__(self):
        parts = [f"{a.dtype}{shape}" for a, shape in zip(self.trials[0], self.shapes, strict=True)]
        return "constant " * self.is_constant + "+".join(parts)


@dataclass
class Call:
    function: Callable
    operands: tuple  # Feeds among them become tensors.
    options: dict


class Scene:
    def __init__(self, draw, version, folder):
        self.draw, self.version, self.folder = draw, version, folder
        self.pick, self.chance, self.integer = draw.pick, draw.chance, draw.integer
        self.rng = draw.numpy()
        self.feeds, self.kept, self.notes = [], [], []
        self.slack = 1.0  # In units of what one sum may be off by.
        self.floor = 0.0  # What any value may be off by.
        self.changes = False  # A run writes variables.
        self.fails_alike = True  # A run that TensorFlow fails must fail.
        self.nests = True  # The call may be put in a branch.
        self._is_open = draw.chance(0.7)

    def size(self, least=1, most=5):
        """One for each trial."""
        first = self.integer(least, most)
        moves = self._is_open and self.chance(0.7)
        return np.array([first, *(self.integer(least, most) if moves else first for _ in "bc")])

    def shape(self, least=0, most=3, empty=True):
        rank = self.integer(least, most)
        return [self.size(0 if empty and self.chance(0.15) else 1, 4) for _ in range(rank)]

    def feed(self, make, *sizes, assemble=_plain, fixed=0.05):
        """`make` takes a trial's sizes, and gives an array, or a tuple of them for `assemble`."""
        trials = []
        for i in range(TRIALS):
            made = make(*(int(np.broadcast_to(size, TRIALS)[i]) for size in sizes))
            trials.append([as_array(part) for part in (made if type(made) is tuple else [made])])
        shapes = [
            [
                dims[0] if len(set(dims)) == 1 else None
                for dims in zip(*(array.shape for array in arrays), strict=True)
            ]
            for arrays in zip(*trials, strict=True)
        ]
        is_constant = all(np.ptp(size) == 0 for size in sizes) and self.chance(fixed)
        self.feeds.append(Feed(trials, shapes, assemble, is_constant))
        return self.feeds[-1]

    def values(self, shape, dtype="float32", between=None):
        rng = self.rng
        if dtype in ("string", "bytes"):
            return self._strings(shape, _WORDS + _NO_UTF8 * (dtype == "bytes"), between or (0, 4))
        if dtype == "bool":
            return np.asarray(rng.random(shape) < 0.5)
        if "int" in dtype:
            low, high = between or (0 if dtype[0] == "u" else -9, 9)
            return np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))
        reals = rng.uniform(*between, shape) if between else rng.standard_normal(shape)
        return np.asarray(reals).astype(tf.as_dtype(dtype).as_numpy_dtype)

    def _strings(self, shape, words, between):
        def text():
            count = self.rng.integers(*between, endpoint=True)
            return b"".join(words[i] for i in self.rng.integers(len(words), size=count))

        return self.array(shape, text)

    def array(self, shape, make):
        return np.array([make() for _ in np.ndindex(*shape)], object).reshape(shape)

    def among(self, choices):
        """Unlike `pick`, it is not recorded, and so suits the values of inputs."""
        return choices[self.rng.integers(len(choices))]

    def tensor(self, shape, dtype="float32", between=None, fixed=0.05):
        """For strings, `between` counts words. The type "bytes" has some that are no UTF-8."""
        return self.feed(lambda *dims: self.values(dims, dtype, between), *shape, fixed=fixed)

    def sparse(self, shape, dtype="float32", between=None, in_order=True):
        def make(*dims):
            places = np.argwhere(self.rng.random(dims) < self.among([0, 0.3, 0.3, 0.6, 1]))
            places = places if in_order else self.rng.permutation(places)
            return places, self.values([len(places)], dtype, between), np.array(dims, "int64")

        return self.feed(make, *shape, assemble=tf.SparseTensor)

    def ragged(self, rows, dtype="float32", between=None, depth=1, inner=()):
        split_type, by_ids = self.pick(["int64", "int32"], [4, 1]), self.chance(0.25)

        def make(count):
            splits = []
            for _ in range(depth):
                splits.append(np.cumsum([0, *self.rng.integers(0, 4, count)]).astype(split_type))
                count = splits[-1][-1]
            return self.values([count, *inner], dtype, between), *splits

        def assemble(values, *splits):
            whole = tf.RaggedTensor.from_nested_row_splits(values, splits, validate=False)
            if not by_ids:
                return whole
            ids, counts = whole.nested_value_rowids(), [tf.size(s, s.dtype) - 1 for s in splits]
            return tf.RaggedTensor.from_nested_value_rowids(values, ids, counts, validate=False)

        return self.feed(make, rows, assemble=assemble)

    def keep(self, thing):
        """It is saved with the model."""
        self.kept.append(thing)
        return thing

    def variable(self, array, reference=False):
        name = f"variable_{len(self.kept)}"
        if self.version == 2:
            return self.keep(tf.Variable(array, name=name))
        return self.keep(tf.compat.v1.Variable(array, name=name, use_resource=not reference))

    def asset(self, lines):
        path = self.folder / f"asset_{len(self.kept)}.txt"
        ending = self.pick([b"\n", b"\r\n"])
        path.write_bytes(ending.join(lines) + ending * self.chance(0.7))
        return self.keep(str(path))

    def call(self, function, *operands, **options):
        """`function` may be a name below `tf`. Its flags that are not given are drawn."""
        if isinstance(function, str):
            function = operator.attrgetter(function)(tf)
        parameters = list(inspect.signature(function).parameters.values())
        for parameter in parameters[len(operands) :]:
            if isinstance(parameter.default, bool) and parameter.name not in options:
                options[parameter.name] = parameter.default != self.chance(0.4)
        if "raw_ops" not in function.__module__ and ".gen_" not in function.__module__:
            return Call(function, operands, options)
        names = [parameter.name for parameter in parameters]  # Raw ops take only keywords.
        return Call(
            lambda *given, **rest: function(**dict(zip(names, given, strict=False)), **rest),
            operands,
            options,
        )
