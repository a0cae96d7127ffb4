"""Parsing tf.train.Example, SequenceExample and CSV."""

import math

import numpy as np
import tensorflow as tf

from differential.tensorflow_graphs.whole.scene import recipe

_LISTS = {"float32": "float_list", "int64": "int64_list", "string": "bytes_list"}


def set_feature(feature, dtype, values):
    own = getattr(feature, _LISTS[dtype])
    own.SetInParent()
    own.value.extend(values)


class _Feature:
    """A way to parse one key, and values that mostly fit it."""

    def __init__(self, s, kinds, flaws):
        self.s, self.kind, self.dtype = s, s.pick(kinds), s.pick(_LISTS)
        self.flaws = flaws
        self.shape = s.pick([[], [1], [3], [2, 2]])
        dtype = tf.as_dtype(self.dtype)
        self.optional = self.kind not in ("fixed", "steps") or s.chance(0.7)
        if self.kind == "fixed":
            usual = s.values(self.shape, self.dtype).tolist() if self.optional else None
            self.spec = tf.io.FixedLenFeature(self.shape, dtype, usual)
        elif self.kind in ("blocks", "steps"):
            usual = s.values([], self.dtype).tolist() if self.kind == "blocks" else None
            self.spec = tf.io.FixedLenSequenceFeature(self.shape, dtype, self.optional, usual)
        elif self.kind == "sparse":
            self.spec = tf.io.VarLenFeature(dtype)
        else:
            self.spec = tf.io.RaggedFeature(dtype, row_splits_dtype=s.pick([tf.int32, tf.int64]))

    def is_there(self):
        return self.s.rng.random() > (0.3 if self.optional else 0.02)

    def fill(self, feature, sound=False):
        s, count = self.s, math.prod(self.shape)
        if self.kind not in ("fixed", "steps"):
            count = s.rng.integers(4) * (count if self.kind == "blocks" else 1)
        flaw = "" if sound else s.among([""] * 80 + self.flaws)
        dtype = s.among(list(_LISTS)) if flaw == "type" else self.dtype
        count = 0 if flaw == "none" else count + (flaw == "count")
        between = s.among([None, (-(2**63), 2**63 - 1)]) if dtype == "int64" else None
        if flaw != "bare":
            set_feature(feature, dtype, s.values([count], dtype, between).tolist())


def _features(s, prefix, kinds, least):
    # TensorFlow takes a feature with no list for a missing one only in an Example.
    flaws = ["count", "type", "none"] + ["bare"] * 2 * (prefix == "f")
    return {f"{prefix}{i}": _Feature(s, kinds, flaws) for i in range(s.integer(least, 3))}


def _specs(features):
    return {key: feature.spec for key, feature in features.items()}


def _serialized(s, context, lists, sound=False):
    """Perhaps two messages in a row, which count as one."""
    example = tf.train.SequenceExample()  # One without lists is an Example too.
    set_feature(example.context.feature["other"], "int64", [1])
    for key, feature in context.items():
        if feature.is_there():
            feature.fill(example.context.feature[key], sound)
    for key, feature in lists.items():
        if feature.is_there():
            steps = example.feature_lists.feature_list[key]
            for _ in range(s.rng.integers(4)):
                feature.fill(steps.feature.add())
    data = example.SerializeToString(deterministic=True)
    flaw = s.among([""] * 60 + ["cut", "empty"] + ["twice"] * 3 * (not lists))
    if flaw == "twice":
        return data + _serialized(s, context, lists, True)
    return {"": data, "cut": data[:-1], "empty": b""}[flaw]


def _default(spec):
    return np.array(
        [] if spec.default_value is None else spec.default_value, spec.dtype.as_numpy_dtype
    )


def _raw(name, x, specs):
    """The older ops, which the Python functions no longer write."""
    sparse = {key: spec for key, spec in specs.items() if isinstance(spec, tf.io.VarLenFeature)}
    dense = {key: spec for key, spec in specs.items() if key not in sparse}
    options = {"names": []} if name == "ParseExample" else {"num_sparse": len(sparse)}
    return getattr(tf.raw_ops, name)(
        serialized=x,
        sparse_keys=list(sparse),
        dense_keys=list(dense),
        sparse_types=[spec.dtype for spec in sparse.values()],
        dense_defaults=[_default(spec) for spec in dense.values()],
        dense_shapes=[
            [None] * isinstance(spec, tf.io.FixedLenSequenceFeature) + spec.shape
            for spec in dense.values()
        ],
        **options,
    )


def _examples(s, name, context, lists):
    shape = [] if "single" in name.lower() else [s.size(int("sequence" in name.lower()), 4)]
    return s.feed(lambda *dims: s.array(dims, lambda: _serialized(s, context, lists)), *shape)


@recipe("io.parse_example io.parse_single_example ParseExample ParseSingleExample", 4)
def _parse_example(s, name):
    context = _features(s, "f", ["fixed", "blocks", "sparse"] + ["ragged"] * ("io" in name), 1)
    x = _examples(s, name, context, {})
    if "io" in name:
        return s.call(name, x, _specs(context))
    return s.call(lambda x, specs: _raw(name, x, specs), x, _specs(context))


@recipe("io.parse_sequence_example io.parse_single_sequence_example", 2)
def _parse_sequence_example(s, name):
    context = _features(s, "c", ["fixed", "sparse", "ragged"], 0)
    lists = _features(s, "l", ["steps", "sparse", "ragged"], 1)
    return s.call(name, _examples(s, name, context, lists), _specs(context), _specs(lists))


@recipe("ParseSequenceExample ParseSingleSequenceExample")
def _older_sequence_ops(s, name):
    kinds = [("fixed", "c"), ("sparse", "c"), ("steps", "l"), ("sparse", "l")]
    drawn = [
        {f"{kind}{key}": feature for key, feature in _features(s, prefix, [kind], 0).items()}
        for kind, prefix in kinds
    ]
    fixed, sparse, steps, sparse_steps = map(_specs, drawn)
    options = {
        "context_dense_keys": list(fixed),
        "context_dense_defaults": [_default(spec) for spec in fixed.values()],
        "context_dense_shapes": [spec.shape for spec in fixed.values()],
        "context_sparse_keys": list(sparse),
        "context_sparse_types": [spec.dtype for spec in sparse.values()],
        "feature_list_dense_keys": list(steps),
        "feature_list_dense_types": [spec.dtype for spec in steps.values()],
        "feature_list_dense_shapes": [spec.shape for spec in steps.values()],
        "feature_list_dense_missing_assumed_empty": [
            key for key in steps if steps[key].allow_missing
        ],
        "feature_list_sparse_keys": list(sparse_steps),
        "feature_list_sparse_types": [spec.dtype for spec in sparse_steps.values()],
        "debug_name": "" if "Single" in name else [],
    }
    if "Single" not in name:
        options |= {
            f"N{key[:-5]}": len(keys) for key, keys in options.items() if key.endswith("keys")
        }
    x = _examples(s, name, drawn[0] | drawn[1], drawn[2] | drawn[3])
    return s.call(f"raw_ops.{name}", x, **options)


@recipe("io.decode_csv", 1.5)
def _csv(s, name):
    types = [
        s.pick(["string", "float32", "int32", "int64", "float64"]) for _ in range(s.integer(1, 4))
    ]
    delimiter, odd = (
        s.pick([",", "\t"]),
        ["", "NA", '"12"', '""', " 7"] * 4 + ['"', '"1"2', "1\n", "1,2"],
    )
    cells = {"string": ["a b", '"x,""y"""', "é"], "int32": ["-3"], "int64": ["12345678901"]}

    def record():
        row = [
            s.among(odd if s.rng.random() < 0.2 else cells.get(own, ["2.5", "1e3"]))
            for own in types
        ]
        return delimiter.join(row)

    chosen = s.draw.subset(range(len(types))) if s.chance(0.3) else []
    defaults = [s.values([int(s.chance(0.8))], types[i]) for i in chosen or range(len(types))]
    x = s.feed(lambda *dims: s.array(dims, record), *s.shape(0, 1))
    return s.call(
        name, x, defaults, delimiter, na_value=s.pick(["", "NA"]), select_cols=chosen or None
    )


@recipe("features_of_several_keys")
def _several_keys(s, name):
    def make():
        example, lengths = tf.train.Example(), s.rng.integers(3, size=s.rng.integers(4))
        count = lengths.sum()
        columns = {"lengths": lengths, "places": s.rng.permutation(9)[:count]}
        for key, values in columns.items():
            set_feature(example.features.feature[key], "int64", values.tolist())
        set_feature(example.features.feature["values"], "float32", np.arange(count).tolist())
        return example.SerializeToString(deterministic=True)

    rows = [tf.io.RaggedFeature.RowLengths("lengths")]
    spec = s.pick(
        [
            tf.io.SparseFeature("places", "values", tf.float32, 9),
            tf.io.RaggedFeature(tf.float32, "values", rows),
        ]
    )
    x = s.feed(lambda count: s.array([count], make), s.size())
    return s.call(lambda x: tf.io.parse_example(x, {"both": spec}), x)
