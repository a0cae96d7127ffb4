"""The random numbers that follow from a seed, and so must be TensorFlow's own."""

import numpy as np
import tensorflow as tf

from differential.tensorflow_graphs.whole.scene import recipe


def _seed(s):
    dtype = s.pick(["int32", "int64"])
    return s.tensor([2], dtype, s.pick([(0, 9), (np.iinfo(dtype).min, np.iinfo(dtype).max)]), 0.2)


@recipe(
    "random.stateless_uniform random.stateless_normal random.stateless_truncated_normal "
    "raw_ops.StatelessRandomUniform raw_ops.StatelessRandomNormal "
    "raw_ops.StatelessTruncatedNormal stateless_integers",
    3,
)
def _stateless(s, name):
    shape = s.feed(lambda *dims: np.int32(dims), *s.shape(), fixed=0.5)
    if "integers" not in name:
        dtype = s.pick([tf.float32, tf.float64, tf.float16, tf.bfloat16], [4, 1, 1, 1])
        return s.call(name, shape, _seed(s), dtype=dtype)
    limits = s.pick([(None, None), (0, 10), (-7, 2**31 - 1), (-(2**31), 2**31 - 1)])
    types = [tf.int32, tf.int64] + [tf.uint32, tf.uint64] * (limits[0] is None)
    dtype = s.pick(types)
    if s.chance(0.7):
        return s.call("random.stateless_uniform", shape, _seed(s), *limits, dtype)
    if limits[0] is None:
        return s.call("raw_ops.StatelessRandomUniformFullInt", shape, _seed(s), dtype)
    ends = [dtype.as_numpy_dtype(limit) for limit in limits]
    return s.call("raw_ops.StatelessRandomUniformInt", shape, _seed(s), *ends)


@recipe("nn.experimental.stateless_dropout random.split random.fold_in", 0.6)
def _from_seeds(s, name):
    if "dropout" in name:
        return s.call(name, s.tensor(s.shape()), 0.3, _seed(s))
    return s.call(name, _seed(s), s.integer(1, 3))


@recipe("random.Generator", 0.15, versions=(2,))
def _generator(s, name):
    generator, s.changes = s.keep(tf.random.Generator.from_seed(s.pick([1, 2**64 - 9]))), True

    def call(x):
        shape = tf.shape(x)
        return (
            generator.normal(shape),
            generator.uniform(shape),
            generator.uniform(shape, 0, 9, tf.int32),
        )

    return s.call(call, s.tensor(s.shape()))
