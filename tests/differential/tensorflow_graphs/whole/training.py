"""Assignments, gradients and whole training steps."""

import importlib
import inspect
import re

import numpy as np
import tensorflow as tf

from differential.tensorflow_graphs.whole.scene import recipe

v1 = tf.compat.v1
_APPLY_OPS = [name for name in dir(tf.raw_ops) if re.match("(Resource)?(Sparse)?Apply", name)]


def _after(effects, variables):
    with tf.control_dependencies([effect for effect in effects if effect is not None]):
        return [variable.read_value() for variable in variables]


@recipe(
    "assign assign_add assign_sub slice_assign scatter_update scatter_add scatter_sub scatter_mul "
    "scatter_div scatter_min scatter_max scatter_nd_update scatter_nd_add scatter_nd_sub "
    "scatter_nd_min scatter_nd_max",
    3,
)
def _assignment(s, name):
    types = ["float32", "int32", "int64", "float64"]
    dtype, shape = s.pick(types), [s.integer(2, 4) for _ in range(s.integer("_" in name, 3))]
    reference = s.version == 1 and "nd_m" not in name and s.chance(0.5)
    variable, s.changes = s.variable(s.values(shape, dtype), reference), True
    s.notes.append(f"{type(variable).__name__} {dtype}{shape}")
    s.nests = not reference
    if name.startswith("assign"):
        return s.call(
            lambda x: _after([getattr(variable, name)(x)], [variable]), s.tensor(shape, dtype)
        )
    if "slice" in name:
        place = s.pick([np.s_[1], np.s_[::-2], np.s_[..., -1:], np.s_[None, 1:]])
        x = s.tensor(np.zeros(shape)[place].shape, dtype)
        return s.call(lambda x: _after([variable[place].assign(x)], [variable]), x)
    outer, depth = s.shape(1, 2), s.integer(1, len(shape)) if "nd" in name else 1
    indices = s.tensor(outer + [depth] * ("nd" in name), s.pick(["int32", "int64"]), (0, 1))
    is_scalar = "nd" not in name and s.chance(0.2)
    updates = s.tensor([] if is_scalar else outer + shape[depth:], dtype, (1, 3))

    def call(indices, updates):
        operands = (indices, updates) if "nd" in name else [tf.IndexedSlices(updates, indices)]
        return _after([getattr(variable, name)(*operands)], [variable])

    return s.call(call, indices, updates)


@recipe(_APPLY_OPS, 5, versions=(1,))
def _apply(s, name):
    op, s.changes, s.nests, s.slack = getattr(tf.raw_ops, name), True, False, 10
    dtype, item, count = (
        s.pick(["float32", "float64"], [4, 1]),
        s.pick([[], [3], [2, 2]]),
        s.size(0, 4),
    )
    operands, variables = [], []
    for key, parameter in inspect.signature(op).parameters.items():
        if parameter.default is not parameter.empty:
            break
        if re.fullmatch(r"var|m|v|vhat|m[gs]|mom|linear|.*accum.*", key):
            between = {"var": None, "linear": None, "m": None, "mg": (-0.3, 0.3)}.get(key, (0.5, 2))
            variables.append(
                s.variable(s.values([4, *item], dtype, between), "Resource" not in name)
            )
            operands.append(
                getattr(variables[-1], "handle", None) if "Resource" in name else variables[-1]
            )
        elif key in ("grad", "delta"):
            operands.append(s.tensor([count if "Sparse" in name else 4, *item], dtype))
        elif key == "indices":
            operands.append(s.feed(lambda count: s.rng.permutation(4)[:count], count))
        elif key == "global_step":
            operands.append(s.tensor([], "int64", (1, 5)))
        else:
            usual = {"lr_power": [-0.5, -0.3, 0], "l1": [0, 0.3], "l2": [0, 0.2]}.get(
                key, [0.1, 0.5, 0.9]
            )
            operands.append(s.feed(lambda usual=usual: np.array(s.among(usual), dtype), fixed=0.7))
    call = s.call(op, *operands)
    step, call.function = (
        call.function,
        lambda *given, **flags: _after([step(*given, **flags)], variables),
    )
    return call


def _pool(s, rank):
    kind, window = s.pick(["max", "avg"]), [s.integer(1, 3) for _ in range(rank)]
    strides, padding = [s.integer(1, size) for size in window], s.pick(["SAME", "VALID"])
    s.notes.append(f"{kind} {window} {strides} {padding}")
    if kind == "max" and rank == 2 and s.chance(0.3):
        options = {"ksize": [1, *window, 1], "strides": [1, *strides, 1], "padding": padding}
        return lambda x: tf.raw_ops.MaxPoolV2(input=x, **options), []
    return lambda x: getattr(tf.nn, f"{kind}_pool")(x, window, strides, padding), []


def _convolution(s, rank, channels, kind):
    window, padding = [s.integer(1, 3) for _ in range(rank)], s.pick(["SAME", "VALID"])
    # In volumes, TensorFlow misplaces windows that lie further apart than that.
    stride = s.integer(1, min(window) + 1 if rank == 3 else 3)
    dilation = 1 if stride > 1 else s.integer(1, 2)
    if kind == "convolution" and rank == 2 and s.chance(0.3):
        padding = [[0, 0], [s.integer(0, 2), 1], [0, s.integer(0, 2)], [0, 0]]
    s.notes.append(f"stride {stride}, dilation {dilation}, {padding}")

    def layer(x, w, b):
        if kind == "depthwise":
            return (
                tf.nn.depthwise_conv2d(
                    x, w, [1, stride, stride, 1], padding, dilations=[dilation] * 2
                )
                * b[0]
            )
        if kind == "transposed":
            shape = tf.concat([tf.shape(x)[:1], tf.shape(x)[1:-1] * stride, [channels]], 0)
            return tf.nn.conv_transpose(x[..., :1] * b, w, shape, stride)
        if rank == 2:
            return tf.nn.bias_add(tf.nn.conv2d(x, w, stride, padding, dilations=dilation), b)
        return tf.nn.bias_add(tf.nn.convolution(x, w, stride, padding, dilations=dilation), b)

    return layer, [[*window, channels, 2], [2]]


_ACTIVATIONS = (
    "relu relu6 elu selu leaky_relu softplus softsign sigmoid tanh gelu silu softmax log_softmax "
    "l2_normalize"
)
_OPTIMIZERS_KERAS = "SGD Adam RMSprop Adagrad Adadelta Adamax Nadam Ftrl AdamW Lion Adafactor Lamb"
_SHUFFLES = [
    lambda x: tf.concat([x, x[..., ::-2] * 2], -1)[:, 1:],
    lambda x: tf.pad(x, [[0, 0], [1, 2], [2, 0], [0, 0]], "REFLECT"),
    lambda x: tf.tile(tf.transpose(x), [1, 2, 1, 1]) / tf.sqrt(tf.reduce_sum(x * x) + 1),
    lambda x: tf.gather(x, [0, 2, 0], axis=1) * tf.reduce_max(x, 1, keepdims=True),
    lambda x: tf.reduce_prod(x, -1) + tf.cumsum(tf.reduce_mean(x, -1), 1),
    lambda x: tf.einsum("bhwc,bhvc->bwv", x, tf.abs(x) ** 1.5),
    lambda x: tf.where(x > 0, tf.maximum(x, 1), tf.clip_by_value(x, -1, 0)),
    lambda x: tf.math.top_k(tf.stack(tf.unstack(x, axis=-1), 1), 2)[0],
    lambda x: tf.nn.lrn(x, 1),
]


def _branch(x):
    return tf.cond(tf.reduce_sum(x) > 0, lambda: tf.tanh(x * x) * x, lambda: tf.sin(x + 1))


_FLOWS = [
    _branch,
    lambda x: tf.cond(tf.reduce_max(x) > 2, lambda: _branch(x / 2), lambda: tf.exp(-x * x)),
    lambda x: tf.map_fn(lambda row: tf.tanh(row) * x[0], x),
    lambda x: tf.scan(lambda total, row: tf.tanh(total) * row, x),
    lambda x: tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, tf.sin(y) * x), [0, x])[1],
]


def _layer(s, kind, rank, channels):
    """A function, and the shapes of its operands after the first."""
    if kind == "dense":
        activation = getattr(tf.nn, s.pick(_ACTIVATIONS.split()))
        s.notes.append(activation.__name__)
        return lambda x, w, b: activation(x @ w + b), [[channels, 3], s.pick([[3], [1], []])]
    if kind == "pool":
        return _pool(s, rank)
    if kind == "batch_norm":
        training = s.chance(0.6)
        op = getattr(tf.raw_ops, f"FusedBatchNorm{s.pick(['V3', 'V2', ''])}")
        moments = {key: s.values([channels], between=(1, 2)) for key in ("mean", "variance")}

        def normalised(x, scale, offset):
            return op(x=x, scale=scale, offset=offset, is_training=training, **moments)[0]

        return normalised, [[channels]] * 2
    if kind == "resize":
        resize = s.pick(
            [v1.image.resize_bilinear, v1.image.resize_nearest_neighbor, v1.image.resize_bicubic]
        )
        size, flag = (
            [s.integer(1, 12) for _ in "hw"],
            s.pick(["name", "align_corners", "half_pixel_centers"]),
        )
        s.notes.append(f"{resize.__name__} {size} {flag}")
        return lambda x: resize(x, size, **{flag: None if flag == "name" else True}), []
    if kind in ("moves", "flow"):
        # The gradients of TensorFlow 1's loops are refused, and those of a branch inside a loop.
        ways = _SHUFFLES if kind == "moves" else _FLOWS[: 5 if v1.control_flow_v2_enabled() else 2]
        index = s.integer(0, len(ways) - 1)
        s.notes.append(f"number {index}")
        return ways[index], []
    return _convolution(s, rank, channels, kind)


@recipe(
    "dense convolution depthwise transposed pool batch_norm resize moves flow",
    6,
    prefix="gradient_of_",
)
def _gradient(s, name):
    rank = s.integer(1, 3) if name in ("convolution", "pool", "transposed") else 2
    channels, s.slack, s.floor = s.integer(1, 3), 10, 1e-5
    layer, shapes = _layer(s, name, rank, channels)
    shape = [s.size(1, 3), *(s.size(5, 7) for _ in range(rank)), channels]
    ties = name == "pool" and s.chance(0.5)
    x = s.feed(lambda *dims: np.round(s.values(dims)) if ties else s.values(dims), *shape)

    def call(*operands):
        y = layer(*operands)
        weights = tf.reshape(tf.sin(tf.range(tf.size(y), dtype=y.dtype)), tf.shape(y))
        return y, [*map(tf.convert_to_tensor, tf.gradients(y * weights, operands))]

    return s.call(call, x, *map(s.tensor, shapes))


def _batch(s, item):
    count, s.changes, s.nests, s.slack, s.floor = s.size(2, 6), True, False, 30, 1e-5
    return s.tensor([count, *item]), s.tensor([count], "int32", (0, 2))


_OPTIMIZERS_1 = {
    "GradientDescent": {},
    "Momentum": {"momentum": 0.9, "use_nesterov": True},
    "Adam": {"epsilon": 0.01},
    "Adagrad": {},
    "Adadelta": {},
    "RMSProp": {"centered": True, "momentum": 0.5},
    "Ftrl": {"l1_regularization_strength": 0.01},
    "ProximalAdagrad": {},
}


@recipe("training_step_1", 0.6, versions=(1,))
def _training_step_1(s, name):
    reference, kind = s.chance(0.5), s.pick(_OPTIMIZERS_1)
    s.notes += [kind] + ["references"] * reference
    first, bias, table = (s.variable(s.values(shape), reference) for shape in ([4, 3], [3], [5, 3]))

    def step(x, labels, clipped=False):
        logits = tf.nn.elu(x @ first + bias) + tf.nn.embedding_lookup(table, labels)
        loss = v1.losses.sparse_softmax_cross_entropy(labels, logits) + 0.1 * tf.nn.l2_loss(first)
        count = v1.train.get_or_create_global_step()
        rate = v1.train.exponential_decay(0.1, count, 2, 0.5, staircase=True)
        optimizer = getattr(v1.train, f"{kind}Optimizer")(rate, **_OPTIMIZERS_1[kind])
        gradients = tf.gradients(loss, [first, bias, table])
        gradients = tf.clip_by_global_norm(gradients, 0.5)[0] if clipped else gradients
        with tf.control_dependencies([loss, rate]):
            done = optimizer.apply_gradients(
                zip(gradients, [first, bias, table], strict=True), count
            )
        return loss, _after([done], [bias])

    return s.call(step, *_batch(s, [4]))


def _keras_layers(s, layers):
    """The shape of one input, and the layers before the last. A bias before a batch norm would have
    only rounding for its gradient."""
    return s.pick(
        [
            lambda: ([4], [layers.Dense(5, s.pick(["relu", "tanh", "gelu"]))]),
            lambda: (
                [4],
                [layers.Dense(5, use_bias=False), layers.BatchNormalization(), layers.ReLU()],
            ),
            lambda: ([6, 6, 2], [layers.Conv2D(3, 3), layers.MaxPool2D(), layers.Flatten()]),
            lambda: (
                [5, 5, 2],
                [
                    layers.SeparableConv2D(3, 2, use_bias=False),
                    layers.BatchNormalization(),
                    layers.GlobalAvgPool2D(),
                ],
            ),
            lambda: (
                [4, 2],
                [
                    layers.Conv1D(3, 2),
                    layers.LayerNormalization(),
                    layers.AvgPool1D(2),
                    layers.Flatten(),
                ],
            ),
            lambda: ([3], [layers.Rescaling(0.3, 2), layers.Embedding(5, 2), layers.Flatten()]),
            lambda: ([3, 2], [s.pick([layers.SimpleRNN, layers.GRU, layers.LSTM])(2)]),
        ]
    )()


@recipe("training_step_keras_3 training_step_keras_2", 0.1, versions=(2,))
def _training_step_keras(s, name):
    keras = importlib.import_module("keras" if name.endswith("3") else "tf_keras")
    item, layers = _keras_layers(s, keras.layers)
    if name.endswith("3") and s.chance(0.3):
        layers.append(keras.layers.Dropout(0.3, seed=5))
    model = keras.Sequential([keras.Input(item), *layers, keras.layers.Dense(3)])
    for weight in model.trainable_weights:
        weight.assign(s.values(weight.shape) / 2)
    family = keras.optimizers if name.endswith("3") or s.chance(0.5) else keras.optimizers.legacy
    kinds = _OPTIMIZERS_KERAS.split()
    kind = getattr(family, s.pick(kind for kind in kinds if hasattr(family, kind)))
    # A large epsilon, or a gradient that is only rounding would make a whole step.
    usual = {"epsilon": 0.01, "momentum": s.pick([0.0, 0.9])}
    usual |= {flag: s.chance(0.4) for flag in ("nesterov", "amsgrad", "centered")}
    options = {key: usual[key] for key in inspect.signature(kind).parameters if key in usual}
    options |= s.pick([{}, {"clipnorm": 0.5}, {"global_clipnorm": 0.5}])
    optimizer = kind(0.05, **options)
    s.notes += [f"{kind} {options}", *(type(layer).__name__ for layer in layers)]
    if hasattr(optimizer, "build"):
        optimizer.build(model.trainable_variables)
    else:
        optimizer._create_all_weights(model.trainable_variables)
    if name.endswith("3"):
        s.keep([variable.value for variable in [*model.variables, *optimizer.variables]])
    else:
        s.keep([list(model.variables), optimizer])

    def step(x, labels):
        with tf.GradientTape() as tape:
            loss = keras.losses.SparseCategoricalCrossentropy(True)(labels, model(x, training=True))
        weights = model.trainable_variables
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    return s.call(step, *_batch(s, item))
