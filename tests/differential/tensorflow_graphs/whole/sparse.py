"""Sparse and ragged tensors."""

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import sparse_ops

from differential.tensorflow_graphs.whole.scene import recipe

_COMBINERS = ["sum", "mean", "sqrtn"]


def _any_type(s):
    return s.pick(["float32", "int64", "string", "int32", "float64"])


def _axis(s, rank):
    return s.integer(-rank, rank - 1)


@recipe(
    "sparse.to_dense sparse.reorder sparse.fill_empty_rows sparse.reshape sparse.transpose "
    "sparse.expand_dims sparse.slice sparse.split sparse.concat sparse.reset_shape "
    "sparse.from_dense sparse.retain RaggedTensor.from_sparse",
    7,
)
def _sparse_moves(s, name):
    way, dtype = name.partition(".")[2], _any_type(s)
    shape = s.shape(2, 2) if way in ("fill_empty_rows", "from_sparse") else s.shape(1)
    rank = len(shape)
    if way == "from_dense":
        return s.call(name, s.tensor(shape, dtype, (0, 1)))
    x = s.sparse(shape, dtype, in_order=way not in ("reorder", "fill_empty_rows", "reshape"))
    if way == "concat":
        axis = _axis(s, rank)
        shape[axis] = s.size(0, 3)
        return s.call(name, axis, [x, s.sparse(shape, dtype), x][: s.integer(2, 3)])
    if way == "split":
        s.fails_alike = False  # TensorFlow gives no part that is empty.
        return s.call(name, x, s.integer(1, 3), _axis(s, rank))
    if way == "retain":
        return s.call(lambda x: tf.sparse.retain(x, x.indices[:, -1] % 2 < 1), x)
    if way == "from_sparse":
        return s.call(
            lambda x: tf.RaggedTensor.from_sparse(
                tf.RaggedTensor.from_tensor(tf.sparse.to_dense(x)).to_sparse()
            ),
            x,
        )
    operands = {
        "to_dense": lambda: [s.tensor([], dtype)],
        "fill_empty_rows": lambda: [s.tensor([], dtype)],
        "reshape": lambda: [s.pick([[-1], [1, -1], [-1, 2], [2, -1, 1]])],
        "transpose": lambda: [s.draw.shuffled(range(rank))],
        "expand_dims": lambda: [_axis(s, rank + 1)],
        "slice": lambda: [s.tensor([rank], "int64", between, 0.5) for between in ((0, 2), (0, 4))],
    }
    return s.call(name, x, *operands.get(way, list)())


@recipe(
    "sparse.reduce_sum sparse.reduce_max sparse.add sparse.softmax sparse.sparse_dense_matmul "
    "sparse_times_dense sparse.to_indicator sparse.bincount sparse.maximum",
    5,
)
def _sparse_sums(s, name):
    shape = s.shape(2, 2 if "matmul" in name or "bincount" in name else 3)
    if "indicator" in name:
        return s.call(name, s.sparse(shape, "int64", (0, 4)), 5)
    if "bincount" in name:
        x = s.sparse(shape[s.integer(0, 1) :], s.pick(["int32", "int64"]), (0, 6))
        return s.call(_bincount, x, axis=s.pick([-1, 0]), maxlength=s.pick([None, 4]))
    x = s.sparse(shape)
    if "reduce" in name:
        axes = s.pick([None, _axis(s, len(shape)), s.draw.subset(range(len(shape)))])
        return s.call(name, x, axes, s.chance(0.5))
    if "matmul" in name:
        turn_a, turn_b = s.chance(0.3), s.chance(0.3)
        other = [shape[not turn_a], s.size()][:: -1 if turn_b else 1]
        return s.call(name, x, s.tensor(other), turn_a, turn_b)
    if "times" in name:
        s.fails_alike = False  # TensorFlow does not broadcast to an empty axis.
        other = [s.pick([dim, 1]) for dim in shape[s.integer(0, len(shape)) :]]
        return s.call(
            lambda x, y: (x * y, x / y, sparse_ops.sparse_dense_cwise_add(x, y)), x, s.tensor(other)
        )
    if "maximum" in name:
        return s.call(
            lambda x, y: (tf.sparse.maximum(x, y), tf.sparse.minimum(x, y)), x, s.sparse(shape)
        )
    if "add" in name:
        return s.call(name, x, s.pick([s.tensor, s.sparse])(shape), s.pick([0, 0.5]))
    return s.call(name, x)


def _bincount(x, weighted=False, binary_output=False, **options):
    weights = None
    if weighted and not binary_output:
        weights = x.with_values(tf.cast(x.values, tf.float32) - 1.5)
    return tf.math.bincount(x, weights, binary_output=binary_output, **options)


@recipe("sparse.segment_sum sparse.segment_mean sparse.segment_sqrt_n", 1.5)
def _segments(s, name):
    # Without indices, TensorFlow leaves the gradient unwritten.
    count, dtype = s.size(1, 12), s.pick(["int32", "int64"])
    ids = s.feed(lambda count: np.sort(s.values([count], dtype, (0, 4))), count)
    data = s.tensor([4, *s.shape(0, 2)], s.pick(["float32", "float64"]))

    def call(data, *operands, sparse_gradient):
        y = getattr(tf.sparse, name[7:])(data, *operands, sparse_gradient=sparse_gradient)
        return y, tf.convert_to_tensor(tf.gradients(y * y, data)[0])

    return s.call(
        call,
        data,
        s.tensor([count], dtype, (0, 3)),
        ids,
        s.pick([None, 6]),
        sparse_gradient=s.chance(0.5),
    )


@recipe("sparse.cross sparse.cross_hashed ragged.cross ragged.cross_hashed", 2)
def _cross(s, name):
    rows, kinds = s.size(0, 3), [s.sparse, s.tensor]
    if "ragged" in name:
        kinds.append(lambda shape, dtype: s.ragged(shape[0], dtype))
    columns = [
        s.pick(kinds)([rows, s.size(1, 3)], s.pick(["string", "int64"]))
        for _ in range(s.integer(1, 3))
    ]
    if "hashed" in name:
        return s.call(name, columns, s.pick([0, 100]), s.pick([None, 5, 2**63 - 1]))
    return s.call(name, columns, **({"separator": s.pick([None, "+"])} if "sparse" in name else {}))


@recipe("nn.embedding_lookup_sparse nn.safe_embedding_lookup_sparse")
def _embedding(s, name):
    safe = "safe" in name
    parts = [s.variable(s.values([3, 2])) for _ in range(s.integer(1, 2))]
    ids = s.sparse(s.shape(2, 2 + safe), "int64", (-safe, 3 * len(parts) - 1))

    def call(ids, weighted=False, allow_fast_lookup=False, **options):
        weights = (
            ids.with_values(tf.cast(ids.indices[:, 1], tf.float32) + 0.5 - safe)
            if weighted
            else None
        )
        function = getattr(tf.nn, name[3:])
        return function(parts, ids, weights, allow_fast_lookup=allow_fast_lookup, **options)

    options = {"default_id": s.pick([None, 1])} if safe else {}
    return s.call(call, ids, combiner=s.pick(_COMBINERS), max_norm=s.pick([None, 1.0]), **options)


@recipe("RaggedTensor.to_tensor", 2)
def _to_tensor(s, name):
    dtype, depth, inner = _any_type(s), s.integer(1, 2), s.pick([[], [2], [2, 3]])
    x = s.ragged(s.size(0), dtype, depth=depth, inner=inner)
    usual = s.tensor(s.pick([[], inner, [1] * len(inner)]), dtype)
    shape = [s.pick([None, 2, 0, 6], [4, 3, 1, 2]) for _ in range(1 + depth)]
    shape += [s.pick([None, dim, 1, 4], [4, 4, 1, 1]) for dim in inner]
    fed = s.tensor([len(shape)], "int32", (-1, 3)) if s.chance(0.15) else None
    return s.call(name, x, usual, shape=fed or s.pick([None, shape]))


_RAGGED = {
    "to_sparse": lambda x: x.to_sparse(),
    "rows": lambda x: (x.row_lengths(), x.value_rowids(), x.bounding_shape(), x.merge_dims(0, 1)),
    "slice": lambda x: (x[1:], x[:, :2], x[:, -1:], x[::-1, ::2]),
    "concat": lambda x: (tf.concat([x, x], 0), tf.concat([x, x], 1)),
    "stack": lambda x: (tf.stack([x, x], 1), tf.expand_dims(x, 1)),
    "tile": lambda x: tf.tile(x, [2, 2] + [1] * (x.shape.rank - 2)),
    "reduce": lambda x: (tf.reduce_sum(x, 1), tf.reduce_max(x, -1), tf.reduce_mean(x, 0)),
    "mask": lambda x: tf.ragged.boolean_mask(x, tf.not_equal(x.row_lengths(), 1)),
    "where": lambda x: tf.where(x > 0, x, x * 2),
    "broadcast": lambda x: (
        x + tf.reshape(tf.cast(x.row_lengths(), x.dtype), [-1] + [1] * (x.shape.rank - 1))
    ),
    "from_tensor": lambda x: tf.RaggedTensor.from_tensor(x.to_tensor(), x.row_lengths()),
    "join": lambda x: tf.strings.reduce_join(tf.as_string(x), -1, separator=" "),
}


@recipe(["to_sparse", "rows", "slice", "concat", "join"], 1.5, prefix="ragged_")
@recipe("stack tile reduce mask where broadcast from_tensor", 0.15, prefix="ragged_")
def _ragged(s, name):
    x = s.ragged(s.size(0), s.pick(["float32", "int32"]), None, s.integer(1, 2), s.pick([[], [2]]))
    return s.call(_RAGGED[name], x)


@recipe("ragged.range ragged_gather ragged_bincount", 3)
def _ragged_ops(s, name):
    if "gather" in name:
        x = s.ragged(s.size(3), _any_type(s), None, s.integer(1, 2), s.pick([[], [2]]))
        return s.call("gather", x, s.tensor(s.shape(0, 2), s.pick(["int32", "int64"]), (0, 2)))
    if "bincount" in name:
        x = s.ragged(s.size(0), s.pick(["int32", "int64"]), (0, 6))
        return s.call(_bincount, x, axis=s.pick([-1, 0]), maxlength=s.pick([None, 4]))
    dtype, rows = s.pick(["int32", "int64", "float32", "float64"]), [s.size(0)]
    ranges = [(-5, 5), (-5, 9), s.pick([(1, 3), (-3, -1), (0, 3)])]
    operands = [s.tensor(s.pick([rows, []]), dtype, between) for between in ranges]
    return s.call(name, *operands, row_splits_dtype=s.pick([tf.int64, tf.int32]))


@recipe("unique_with_counts compat.v1.setdiff1d bitcast", 2)
def _sets_and_bits(s, name):
    if name == "bitcast":
        types = ["int32", "uint8", "int64", "uint16", "float32"]
        given, wanted = s.pick(types), s.pick(types[:-1])
        ratio = np.dtype(wanted).itemsize // np.dtype(given).itemsize
        return s.call(name, s.tensor(s.shape() + [ratio] * (ratio > 1), given), wanted)
    dtype, index_type = _any_type(s), s.pick([tf.int32, tf.int64])

    def make(count):
        if "float" in dtype:
            return s.rng.choice([0, -0.0, 1, 2.5, np.nan], count).astype(dtype)
        return s.values([count], dtype, (0, 1) if dtype == "string" else (0, 5))

    return s.call(
        name, *(s.feed(make, s.size(0, 9)) for _ in range(1 + ("diff" in name))), index_type
    )
