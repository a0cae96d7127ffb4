"""Feature columns behind a parser of examples, as an Estimator exports them."""

import tensorflow as tf

from differential.tensorflow_graphs.whole.examples import set_feature
from differential.tensorflow_graphs.whole.scene import recipe

fc = tf.compat.v1.feature_column
_WORDS = [b"red", b"green", "grün".encode(), b"dark blue", b"", b"other"]
_COMBINERS = ["sum", "mean", "sqrtn"]


def _bucketized(s):
    return fc.bucketized_column(
        fc.numeric_column("pair", (2,)), [-1.0, 0.0, 0.5][: s.integer(1, 3)]
    )


def _categorical(s):
    def made(kind, *arguments, **options):
        s.notes.append(f"{kind}{arguments} {options}")
        return getattr(fc, f"categorical_column_with_{kind}")(*arguments, **options)

    unknown = s.pick([{}, {"num_oov_buckets": 3}, {"default_value": 1}])
    keys = ["words", _bucketized(s), fc.categorical_column_with_identity("ids", 4, 0)]
    ways = [
        lambda: made("hash_bucket", "words", 7),
        lambda: made("hash_bucket", "ids", 5, tf.int64),
        lambda: made("identity", "ids", 4, 0),
        lambda: made("vocabulary_list", "words", _WORDS[:4], **unknown),
        lambda: made("vocabulary_list", "ids", [5, 2, 0], **unknown),
        lambda: made("vocabulary_file", "words", s.asset(_WORDS[:4]), s.pick([None, 3]), **unknown),
        lambda: fc.crossed_column(s.draw.shuffled(keys)[: s.integer(2, 3)], 11, s.pick([None, 7])),
        lambda: fc.weighted_categorical_column(made("identity", "tags", 6), "weights"),
        lambda: _bucketized(s),
    ]
    return s.pick(ways)()


def _dense(s):
    way = s.pick(["embedding", "indicator", "numeric"], [3, 2, 1])
    if way == "embedding":
        most = s.pick([None, 0.5])
        return fc.embedding_column(_categorical(s), 3, s.pick(_COMBINERS), max_norm=most)
    if way == "indicator":
        return fc.indicator_column(_categorical(s))
    numeric = fc.numeric_column(
        "age", default_value=2, dtype=tf.int64, normalizer_fn=lambda x: x - 1
    )
    return s.pick([numeric, _bucketized(s)])


def _example(s):
    example, count = tf.train.Example(), s.rng.integers(4)
    features = {
        "words": ("string", [s.among(_WORDS) for _ in range(s.rng.integers(4))]),
        "ids": ("int64", s.rng.integers(-1, 7, s.rng.integers(4)).tolist()),
        "tags": ("int64", s.rng.integers(6, size=count).tolist()),
        "weights": ("float32", s.rng.uniform(-0.3, 2, count).tolist()),
        "pair": ("float32", s.values([2]).tolist()),
        "age": ("int64", [7] * s.rng.integers(2)),
    }
    for key, (dtype, values) in features.items():
        if values:
            set_feature(example.features.feature[key], dtype, values)
    return example.SerializeToString(deterministic=True)


@recipe("input_layer linear_model", 1.5, versions=(1,))
def _columns(s, name):
    makers = [_dense] if name == "input_layer" else [_categorical, _categorical, _dense]
    drawn = [s.pick(makers)(s) for _ in range(s.integer(1, 2))]
    columns = list({column.name: column for column in drawn}.values())
    options = {"units": 2, "sparse_combiner": s.pick(_COMBINERS)} if "linear" in name else {}
    partitioner = tf.compat.v1.fixed_size_partitioner(2) if s.chance(0.3) else None
    s.notes += [column.name for column in columns]
    s.nests, s.slack = False, 10

    def model(examples):
        features = tf.io.parse_example(examples, fc.make_parse_example_spec(columns))

        def with_values(getter, *arguments, **given):
            def start(shape, dtype, partition_info=None):
                return tf.constant(s.values(list(shape)))

            return getter(*arguments, **given | {"initializer": start})

        with tf.compat.v1.variable_scope(
            "model", partitioner=partitioner, custom_getter=with_values
        ):
            logits = getattr(fc, name)(features, columns, **options)
        labels = tf.as_string(tf.range(tf.shape(logits)[1]))
        return logits, tf.tile(labels[None], [tf.shape(logits)[0], 1])

    return s.call(model, s.feed(lambda count: s.array([count], lambda: _example(s)), s.size()))
