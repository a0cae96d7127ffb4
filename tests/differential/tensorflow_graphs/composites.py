"""Steps of one public function each, most of which expand to several ops."""

import inspect
import operator

import numpy as np
import tensorflow as tf

from differential.tensorflow_graphs.image_recipes import image
from differential.tensorflow_graphs.operands import (
    EVERY_TYPE,
    NUMBERS,
    REALS,
    Data,
    Given,
    Kind,
    kernel_of,
    pick_type,
)
from differential.tensorflow_graphs.program import Sketch, Step

COMPOSITES = {}


def composite(names, kind, types=REALS):
    """The function gives the tensor operands, and then a dictionary of other arguments.

    Among those, "call" replaces the named function. Flags are drawn from its signature.
    """

    def register(function):
        COMPOSITES.update(dict.fromkeys(names.split(), (kind, types, function)))
        return function

    return register


@composite("math.log_sigmoid nn.silu nn.gelu nn.leaky_relu math.reciprocal_no_nan", Kind.POINTWISE)
@composite("nn.crelu zeros_like ones_like", Kind.MOVES)
def _unary(s, name):
    return Data(s.shape(1), finite=True), {}


@composite(
    "math.reduce_logsumexp math.reduce_std math.reduce_variance math.l2_normalize reduce_mean "
    "norm linalg.normalize nn.softmax nn.log_softmax",
    Kind.SUMS,
)
@composite("math.count_nonzero sort argsort", Kind.JUMPS, NUMBERS)
def _along_axis(s, name):
    shape = s.shape(1)
    options = {"axis": s.axis(len(shape))}
    if "norm" in name and "l2" not in name:
        options["ord"] = s.draw.pick([2, 1, 3, np.inf])
    if "sort" in name:
        options["direction"] = s.draw.pick(["ASCENDING", "DESCENDING"])
    return Data(shape, finite=True), options


@composite("nn.moments", Kind.SUMS)
def _moments(s, name):
    shape = s.shape(1)
    return Data(shape), {"axes": s.axes(len(shape))}


@composite("nn.batch_normalization", Kind.SUMS)
def _batch_normalization(s, name):
    shape = s.shape(1)
    each = s.broadcasting(shape)
    statistics = Data(each), Data(each, (0, 3)), Data(each), Data(each)
    return Data(shape), *statistics, {"variance_epsilon": s.draw.pick([1e-3, 0.1])}


@composite("layer_norm", Kind.SUMS)
def _layer_norm(s, name):
    def call(x, scale, offset):
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, offset, scale, 1e-3)

    shape = s.shape(1)
    return Data(shape), Data(shape[-1:]), Data(shape[-1:]), {"call": call}


@composite("attention", Kind.SUMS)
def _attention(s, name):
    def call(query, key, value):
        scores = tf.matmul(query, key, transpose_b=True) * 0.3
        return tf.matmul(tf.nn.softmax(scores), value)

    shape = s.shape(2)
    others = (*shape[:-2], s.size(), shape[-1])
    return Data(shape), Data(others), Data(others), {"call": call}


@composite("nn.sigmoid_cross_entropy_with_logits nn.softmax_cross_entropy_with_logits", Kind.SUMS)
def _loss(s, name):
    shape = s.shape(1)
    return Data(shape, (0, 1)), Data(shape), {}


@composite("tensordot", Kind.SUMS)
def _tensordot(s, name):
    shape = s.shape(1)
    count = s.size(0, len(shape))
    return Data(shape), Data((*shape[len(shape) - count :], s.size())), {"axes": count}


@composite("linalg.matvec", Kind.SUMS)
def _matvec(s, name):
    shape = s.shape(2)
    return Data(shape), Data(shape[-1:]), {}


@composite("linalg.trace linalg.matrix_transpose", Kind.SUMS, NUMBERS)
def _of_matrices(s, name):
    return Data(s.shape(2)), {}


@composite("math.unsorted_segment_mean math.unsorted_segment_sqrt_n", Kind.SUMS)
def _segments(s, name):
    shape = s.shape(1)
    return Data(shape), Given(s.indices(shape[:1], 4).values, "int32"), {"num_segments": 4}


@composite("clip_by_norm", Kind.SUMS)
def _clip_by_norm(s, name):
    shape = s.shape(1)
    return Data(shape), {"clip_norm": 1.5, "axes": s.axes(len(shape)) or None}


@composite("linspace", Kind.SUMS)
def _linspace(s, name):
    shape = s.shape(0, 2)
    return Data(shape), Data(shape), {"num": s.size(), "axis": s.axis(len(shape) + 1)}


@composite("math.floordiv math.truediv math.mod", Kind.JUMPS, NUMBERS)
@composite("meshgrid", Kind.MOVES, NUMBERS)
def _binary(s, name):
    shape = s.shape(1, 1)
    return Data(shape), Data(shape), {}


@composite("saturate_cast image.convert_image_dtype", Kind.JUMPS, ["float32", "uint8", "int16"])
def _convert(s, name):
    between = (0, 0.99) if "image" in name else (-300, 300)
    return Data(s.shape(), between), {"dtype": s.draw.pick(["uint8", "int16", "float32"])}


@composite("subscript", Kind.MOVES, EVERY_TYPE)
def _subscript(s, name):
    def end():
        return s.draw.pick([None, s.size(-8, 8)])

    shape = s.shape(1, empty=True)
    entries = [
        s.draw.pick(
            [slice(end(), end(), s.draw.pick([None, 2, -1, -1, -3])), s.size(-2, 1)], [4, 1]
        )
        for _ in range(s.size(1, len(shape)))
    ]
    for extra in s.draw.subset([None, Ellipsis], 0.3):
        entries.insert(s.size(0, len(entries)), extra)
    return Data(shape), {"call": lambda x, key: x[key], "key": tuple(entries)}


@composite("by_own_shape", Kind.MOVES, EVERY_TYPE)
def _by_own_shape(s, name):
    def call(x, axis):
        size = tf.shape(x)[axis]
        flat = tf.reshape(x, [size, -1])
        return flat, x[: size - 1], x[-size - 1 :: -1], tf.tile(flat, [1, size]), tf.range(size)

    shape = s.shape(1)
    return Data(shape), {"call": call, "axis": s.axis(len(shape))}


@composite("boolean_mask", Kind.MOVES, EVERY_TYPE)
def _boolean_mask(s, name):
    shape = s.shape(1)
    axis = s.size(0, len(shape) - 1)
    return Data(shape), Data(shape[axis : axis + s.size(1, 2)], dtype="bool"), {"axis": axis}


@composite("repeat", Kind.MOVES, EVERY_TYPE)
def _repeat(s, name):
    shape = s.shape(1, 3)
    axis = s.axis(len(shape))
    repeats = s.indices(s.draw.pick([(), (shape[axis],)]), 4).values
    return Data(shape), Given(repeats, "int32"), {"axis": axis}


@composite("gather nn.embedding_lookup gather_nd", Kind.MOVES, EVERY_TYPE)
def _lookup(s, name):
    shape = s.shape(2)
    batch = int("gather" in name and s.draw.chance(0.5))
    picked = (*shape[:batch], s.size(), *[1] * (name == "gather_nd"))
    options = {"batch_dims": batch} if "gather" in name else {}
    return Data(shape), Given(s.indices(picked, shape[batch]).values, "int32"), options


@composite("sequence_mask", Kind.MOVES, ["int32", "int64"])
def _sequence_mask(s, name):
    return Data(s.shape(1, 2), (0, 5)), {"maxlen": s.draw.pick([None, 4])}


@composite("signal.frame", Kind.MOVES)
def _frame(s, name):
    shape = s.shape(1, 3)
    options = {"frame_length": s.size(1, 4), "frame_step": s.size(1, 3), "axis": s.axis(len(shape))}
    return Data(shape), options


@composite("nn.convolution nn.pool", Kind.SUMS)
def _dilated(s, name):
    spatial, channels = s.size(1, 3), s.size(1, 4)
    shape = (s.size(1, 2), *(s.size(4, 7) for _ in range(spatial)), channels)
    window, rates = ([s.size(1, most) for _ in range(spatial)] for most in (2, 3))
    options = {"padding": s.draw.pick(["VALID", "SAME"]), "dilations": rates}
    if name == "nn.convolution":
        return Data(shape), kernel_of(*window, channels, s.size()), options
    return Data(shape), options | {
        "window_shape": window,
        "pooling_type": s.draw.pick(["MAX", "AVG"]),
    }


@composite("nn.depthwise_conv2d nn.separable_conv2d", Kind.SUMS)
def _separable(s, name):
    shape, many = (s.size(1, 2), s.size(5, 8), s.size(5, 8), s.size()), s.size(1, 2)
    kernels = [kernel_of(s.size(1, 3), s.size(1, 3), shape[3], many)]
    kernels += [kernel_of(1, 1, shape[3] * many, s.size())] * ("separable" in name)
    options = {"strides": [1] * 4, "dilations": [s.size(1, 2), s.size(1, 2)]}
    return Data(shape), *kernels, options | {"padding": s.draw.pick(["VALID", "SAME"])}


@composite("convolution_block", Kind.SUMS, ["float32"])
def _convolution_block(s, name):
    def call(x, kernel, bias, scale, mean, variance, activation, pads):
        y = tf.nn.bias_add(tf.nn.conv2d(tf.pad(x, pads), kernel, 1, "SAME"), bias)
        y = tf.compat.v1.nn.fused_batch_norm(y, scale, bias, mean, variance, is_training=False)[0]
        return getattr(tf.nn, activation)(y)

    shape, each = s.shape(4, 4), (s.size(1, 20),)
    weights = (
        kernel_of(3, 3, shape[3], *each),
        Data(each),
        Data(each),
        Data(each),
        Data(each, (0, 2)),
    )
    activation = s.draw.pick(["relu", "relu6", "elu", "silu", "gelu", "tanh", "leaky_relu"])
    pads = [[0, 0], [s.size(0, 1), s.size(0, 1)], [s.size(0, 1), 0], [0, 0]]
    return Data(shape), *weights, {"call": call, "activation": activation, "pads": pads}


@composite("image.resize image.resize_with_pad", Kind.JUMPS_AND_SUMS, ["float32", "uint8"])
def _resize(s, name):
    methods = [value for key, value in vars(tf.image.ResizeMethod).items() if key.isupper()]
    height, width = s.size(1, 40), s.size(1, 9)
    size = (
        {"target_height": height, "target_width": width}
        if "pad" in name
        else {"size": [height, width]}
    )
    return Data(image(s)), size | {"method": s.draw.pick(methods)}


@composite(
    "image.per_image_standardization image.rgb_to_grayscale image.rgb_to_yuv image.flip_left_right "
    "image.rot90 image.total_variation image.sobel_edges image.image_gradients",
    Kind.SUMS,
    ["float32"],
)
def _of_images(s, name):
    return Data((s.size(1, 2), s.size(2), s.size(2), 3)), {}


@composite("image.resize_with_crop_or_pad", Kind.MOVES, NUMBERS)
def _crop_or_pad(s, name):
    return Data(s.shape(3, 4)), {"target_height": s.size(), "target_width": s.size()}


def composite_step(draw, program, table=COMPOSITES):
    name = draw.pick(table)
    kind, types, make = table[name]
    sketch = Sketch(draw, program, kind)
    *wanted, options = make(sketch, name)
    type_name = sketch.lead_type(types) or pick_type(draw, types)
    operands = [sketch.value(operand, type_name) for operand in wanted]
    call = options.pop("call", None) or operator.attrgetter(name)(tf)
    for key, parameter in inspect.signature(call).parameters.items():
        if isinstance(parameter.default, bool) and key not in options:
            options[key] = parameter.default != draw.chance(0.4)

    def function(*tensors):
        # A lookup in a variable is an op of its own.
        return call(
            *(tensors if "gather" in name else map(tf.convert_to_tensor, tensors)), **options
        )

    return Step(name, str(options), kind, function, operands, sketch.takes_any)
