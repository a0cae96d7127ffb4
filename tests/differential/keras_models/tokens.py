"""Models of either Keras that look up, hash, cross or vectorise strings and integers."""

import contextlib
from pathlib import Path

import numpy as np
import tensorflow as tf

from differential.keras_models.catalogue import parameters
from differential.keras_models.saving import rejecting, save
from differential.sample import RejectedError, Sample

_EXPORTED_SHARE = 0.1
_KNOWN = {"string": ["cat", "a", "Dog", "é", "a cat", "it's", "c"], "int64": [3, 40, -5, 2**62 + 1]}
_OTHERS = {"string": ["", "[UNK]", "?", "bird", "É", "猫", "x\0y"], "int64": [0, -1, 7, -(2**63)]}
_GAPS = [" ", " ", " ", "  ", "\t", ", ", "! ", "-", "\u00a0", "\uffff"]
_ENCODINGS = ["one_hot", "multi_hot", "count"]
_SALTS = [None, 7, [133, 2**62]]


def _sentence(rng, words):
    return "".join(
        words[rng.integers(len(words))] + _GAPS[rng.integers(len(_GAPS))] * (rng.random() < 0.9)
        for _ in range(rng.integers(6))
    )


class _Column:
    """One input, and the values that it is given."""

    def __init__(self, keras, shape, dtype, values):
        self.tensor = keras.Input(shape, dtype=dtype)
        self._dtype, self._values = dtype, values

    def array(self, rng, batch):
        shape = [batch, *(size or batch + 1 for size in self.tensor.shape[1:])]
        items = [self._values(rng) for _ in range(np.prod(shape))]
        if self._dtype == "string":
            return np.array([item.encode() for item in items], object).reshape(shape)
        return np.array(items).astype(self._dtype).reshape(shape)


class _Tokens:
    """Draws one model. Each of _FAMILIES gives a layer and its operand."""

    def __init__(self, keras, draw):
        self._keras, self._draw = keras, draw
        self._keras3 = keras.__name__ == "keras"
        self.columns, self.lines = [], []
        self.formats = {"keras", "h5", "tfjs", "saved_model"}

    def model(self, family):
        layer, x = family(self)
        keras = self._keras
        inputs = [column.tensor for column in self.columns]
        form = self._draw.pick(["functional", "sequential", "nested", "shared"])
        self.lines.append(form)
        with rejecting():
            if form == "sequential" and len(inputs) == 1:
                return keras.Sequential([x, layer])
            y = layer(x)
            if form != "functional":
                inner = keras.Model(x, y)(x)
                y = [inner, y] if form == "shared" else inner
            return keras.Model(x, y)

    def _column(self, dtype, shapes, values=None):
        pool = _KNOWN["string" if dtype == "string" else "int64"]
        pool = values or pool + _OTHERS["string" if dtype == "string" else "int64"]
        if dtype.startswith("float"):
            pool = [0.0, 3.0, 3.5, -5.9, 7.0]
        shape = self._draw.pick(shapes)
        pick = pool if callable(pool) else lambda rng: pool[rng.integers(len(pool))]
        self.columns.append(_Column(self._keras, shape, dtype, pick))
        self.lines.append(f"Input({shape}, {dtype})")
        return self.columns[-1].tensor

    def _layer(self, name, **options):
        self.lines.append(f"{name}({options})")
        with rejecting():
            return getattr(self._keras.layers, name)(**options)

    def _with_vocabulary(self, name, options, known, specials, corpus):
        draw = self._draw
        weighs = options["output_mode"] == "tf_idf"
        if draw.chance(0.3):
            options |= {"max_tokens": 14, "pad_to_max_tokens": draw.chance(0.6)}
        source = draw.pick(["list", "whole list", "adapt", "set", "file"], [2, 1, 3, 1, 1 - weighs])
        self.lines.append(f"vocabulary: {source}")
        given = {"vocabulary": specials + known if source == "whole list" else known}
        if weighs:
            given["idf_weights"] = [0.5 + i * i for i in range(len(given["vocabulary"]))]
        if source == "file":
            Path("tokens.txt").write_text("".join(f"{token}\n" for token in known), "utf-8")
            given["vocabulary"] = "tokens.txt"
            self.formats -= {"h5", "tfjs"} if self._keras3 else {"tfjs"}
        if source not in ("adapt", "set"):
            return self._layer(name, **options, **given)
        # An .h5 file has no place for it.
        self.formats -= {"h5", "tfjs"}
        layer = self._layer(name, **options)
        with rejecting():
            if source == "set":
                layer.set_vocabulary(**given)
            else:
                layer.adapt(tf.constant(corpus))
        return layer

    def _lookup(self, name, dtype):
        draw = self._draw
        known = _KNOWN[dtype]
        mode = draw.pick(["int", *_ENCODINGS, "tf_idf"], [4, 1, 1, 1, 2])
        mask, unknown = draw.pick([None, _OTHERS[dtype][0]]), draw.pick(_OTHERS[dtype][1:3])
        count = draw.pick([1, 3, 0], [3, 3, 1])
        options = {"mask_token": mask, "oov_token": unknown, "num_oov_indices": count}
        options |= {"output_mode": mode, "invert": mode == "int" and draw.chance(0.3)}
        offered = [p.name for p in parameters(getattr(self._keras.layers, name).__init__)]
        if "oov_method" in offered:
            options["oov_method"] = draw.pick(["floormod", "farmhash"])
        if "salt" in offered and options.get("oov_method") != "floormod":
            options["salt"] = draw.pick(_SALTS)
        if not self._keras3 and draw.chance(0.2):
            options["dtype"] = "int32" if mode == "int" else "float64"
        specials = [mask] * (mask is not None and mode == "int") + [unknown] * count
        layer = self._with_vocabulary(
            name, options, known, specials, [known, known[:1] * len(known)]
        )
        shapes = [(3,), (1,), (), (None,), (2, 3)]
        if options["invert"]:
            return layer, self._column(draw.pick(["int64", "int32"]), shapes, list(range(-1, 13)))
        if count == 0:
            return layer, self._column(dtype, shapes, known + [mask] * (mask is not None))
        return layer, self._column(
            dtype if dtype == "string" else draw.pick([dtype, "int32"]), shapes
        )

    def string_lookup(self):
        return self._lookup("StringLookup", "string")

    def integer_lookup(self):
        return self._lookup("IntegerLookup", "int64")

    def text_vectorization(self):
        draw = self._draw
        mode = draw.pick(["int", "multi_hot", "count", "tf_idf"], [4, 1, 1, 2])
        steps = ["lower_and_strip_punctuation", "lower", "strip_punctuation", None]
        options = {
            "output_mode": mode,
            "standardize": draw.pick(steps),
            "split": draw.pick(["whitespace", "character", None], [3, 1, 1]),
            "ngrams": draw.pick([None, 2, (2,), (3, 1)], [3, 1, 1, 1]),
            "output_sequence_length": draw.pick([None, 1, 6]) if mode == "int" else None,
        }
        words = _KNOWN["string"] + _OTHERS["string"][:-1]
        rng = draw.numpy()
        corpus = [[_sentence(rng, words)] for _ in range(12)]
        specials = ["", "[UNK]"] if mode == "int" else ["[UNK]"]
        layer = self._with_vocabulary(
            "TextVectorization", options, _KNOWN["string"], specials, corpus
        )
        if options["split"] is None:
            return layer, self._column("string", [(3,), (1,), (None,), ()])
        shapes = [(1,), (), (2, 1)] if mode == "int" else [(1,), ()]
        return layer, self._column("string", shapes, lambda rng: _sentence(rng, words))

    def hashing(self):
        draw = self._draw
        dtype = draw.pick(["string", "int64", "int32", "uint8", "float32"], [4, 2, 1, 1, 1])
        mode = draw.pick(["int", *_ENCODINGS], [3, 1, 1, 1])
        layer = self._layer(
            "Hashing",
            num_bins=draw.pick([5, 1, 2, 2**31 - 1 if mode == "int" else 9]),
            mask_value=draw.pick([None, *(["", "cat"] if dtype == "string" else [0, 3])]),
            salt=draw.pick(_SALTS),
            output_mode=mode,
            dtype=draw.pick([None, "int32", "float64"], [4, 1, 1]),
        )
        return layer, self._column(dtype, [(3,), (1,), (), (None,), (2, 3), (1, 1)])

    def hashed_crossing(self):
        draw = self._draw
        mode = draw.pick(["int", "one_hot"])
        bins = draw.pick([5, 1, 2**40 + 1 if mode == "int" else 9])
        layer = self._layer("HashedCrossing", num_bins=bins, output_mode=mode)
        shape = draw.pick([(1,), ()])
        count = 2 if self._keras3 else draw.integer(2, 3)
        types = [draw.pick(["string", "int64", "int32"]) for _ in range(count)]
        return layer, [self._column(dtype, [shape]) for dtype in types]


_FAMILIES = {
    _Tokens.string_lookup: 3,
    _Tokens.integer_lookup: 3,
    _Tokens.text_vectorization: 5,
    _Tokens.hashing: 2,
    _Tokens.hashed_crossing: 1,
}


def generate(keras, draw, folder, formats):
    policy = draw.pick(["float32", "mixed_float16"], [9, 1])
    keras.mixed_precision.set_global_policy(policy)
    family = draw.pick(_FAMILIES, _FAMILIES.values())
    tokens = _Tokens(keras, draw)
    # A vocabulary's file is named from there.
    with contextlib.chdir(folder):
        model = tokens.model(family)
        if not draw.chance(_EXPORTED_SHARE) and list(formats) != ["saved_model"]:
            tokens.formats.remove("saved_model")
        formats = [name for name in formats if name in tokens.formats]
        if not formats:
            raise RejectedError("no format can hold the model")
        rng = draw.numpy()
        inputs = [[column.array(rng, batch) for column in tokens.columns] for batch in (2, 5, 3)]
        files = save(keras, model, folder, formats, inputs)
    kinds = sorted({type(layer).__name__ for layer in model._flatten_layers()})
    return Sample("\n".join([f"policy {policy}", *tokens.lines]), files, kinds)
