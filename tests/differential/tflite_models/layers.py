"""A few layers of a network, converted with each kind of weights."""

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

from differential.sample import RejectedError, Sample, Saved
from differential.tflite_models import litert

FORMATS = ["f32", "f16", "sparse", "hybrid", "int8", "uint8", "int16"]
_ACTIVATIONS = {
    "none": tf.identity,
    "relu": tf.nn.relu,
    "relu6": tf.nn.relu6,
    "sigmoid": tf.sigmoid,
    "tanh": tf.tanh,
    "swish": lambda x: x * tf.sigmoid(x),
    "hard_swish": lambda x: x * tf.nn.relu6(x + 3) * (1 / 6),
    "leaky": tf.nn.leaky_relu,
    "gelu": tf.nn.gelu,
}


class _Layer:
    """Each public method takes an image, and gives one."""

    def __init__(self, draw):
        self._draw, self._rng = draw, draw.numpy()
        self._padding = draw.pick(["SAME", "VALID"])
        self._stride, self._size = draw.pick([1, 2]), [draw.pick([3, 1, 2, 5]) for _ in range(2)]
        self._width = draw.pick([8, 3, 16, 24, 40, 64])
        self._activation = draw.pick(_ACTIVATIONS)
        self._variant = draw.chance(0.25)

    def __str__(self):
        window = f"{self._size}/{self._stride} {self._padding}"
        return f"{window} {self._width} {self._activation} {self._variant}"

    def _weights(self, *shape):
        values = self._rng.normal(size=shape) / np.prod(shape[:-1]) ** 0.5
        return (2 * values * (self._rng.random(shape) < 0.35)).astype("f4")

    def _finish(self, x):
        return _ACTIVATIONS[self._activation](
            x + self._rng.normal(size=x.shape[-1]).astype("f4") / 3
        )

    def conv(self, x):
        dilation = 2 if self._variant and self._stride == 1 else 1
        kernel = self._weights(*self._size, x.shape[-1], self._width)
        return self._finish(
            tf.nn.conv2d(x, kernel, self._stride, self._padding, dilations=dilation)
        )

    def padded_conv(self, x):
        self._padding = "VALID"
        return self.conv(tf.pad(x, [[0, 0], [0, 1], [2, 1], [0, 0]]))

    def grouped_conv(self, x):
        kernel = self._weights(*self._size, x.shape[-1], 2 * self._width)
        return self._finish(tf.nn.conv2d(tf.concat([x, tf.abs(x)], 3), kernel, 1, "SAME"))

    def depthwise(self, x):
        kernel = self._weights(*self._size, x.shape[-1], 1 + self._variant) * x.shape[-1] ** 0.5
        return self._finish(
            tf.nn.depthwise_conv2d(x, kernel, [1, *2 * [self._stride], 1], self._padding)
        )

    def transposed(self, x):
        kernel = self._weights(*self._size, self._width, x.shape[-1])
        more = [
            0 if self._padding == "SAME" else max(size - self._stride, 0) for size in self._size
        ]
        shape = [
            tf.shape(x)[0],
            *(x.shape[i + 1] * self._stride + more[i] for i in (0, 1)),
            self._width,
        ]
        return self._finish(tf.nn.conv2d_transpose(x, kernel, shape, self._stride, self._padding))

    def dense(self, x):
        return self._finish(tf.matmul(x, self._weights(x.shape[-1], self._width)))

    def flat_dense(self, x):
        rows = tf.reshape(x, [-1, np.prod(x.shape[1:])])
        return self._finish(rows @ self._weights(rows.shape[1], self._width))[:, None, None]

    def residual(self, x):
        return x + self._finish(
            tf.nn.conv2d(x, self._weights(*self._size, *2 * [x.shape[-1]]), 1, "SAME")
        )

    def squeeze_and_excite(self, x):
        return x * tf.sigmoid(tf.reduce_mean(x, [1, 2], True) @ self._weights(*2 * [x.shape[-1]]))

    def average_pool(self, x):
        return tf.nn.avg_pool2d(x, self._size, self._stride, self._padding)

    def max_pool(self, x):
        return tf.nn.max_pool2d(x, self._size, self._stride, self._padding)

    def resize(self, x):
        size = [x.shape[i + 1] * self._stride + self._size[i] - 1 for i in (0, 1)]
        images = tf.compat.v1.image
        resize = (
            images.resize_bilinear if self._padding == "SAME" else images.resize_nearest_neighbor
        )
        return resize(x, size, self._variant, half_pixel_centers=not self._variant)

    def concatenate(self, x):
        return tf.concat([x, self._finish(x)], 3)

    def prelu(self, x):
        return tf.nn.relu(x) - self._rng.random(x.shape[-1]).astype("f4") * tf.nn.relu(-x)

    def softmax(self, x):
        return tf.nn.log_softmax(x) if self._variant else tf.nn.softmax(x)

    def normalize(self, x):
        return tf.nn.l2_normalize(x, -1)

    def attend(self, x):
        return tf.matmul(x, x, transpose_b=True) / x.shape[-1]

    def arithmetic(self, x):
        y = self._finish(x)
        return self._draw.pick([tf.subtract, tf.maximum, tf.multiply, tf.math.squared_difference])(
            x, y
        )


_KINDS = [name for name in vars(_Layer) if not name.startswith("_")]


def convert(function, form, examples):
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module())
    ops = tf.lite.OpsSet
    if form == "sparse":
        converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    elif form != "f32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form == "f16":
        converter.target_spec.supported_types = [tf.float16]
    if form in ("int8", "uint8", "int16"):
        converter.representative_dataset = lambda: ([x] for x in examples)
        converter.inference_input_type = converter.inference_output_type = tf.as_dtype(form)
        wide = ops.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [
            wide if form == "int16" else ops.TFLITE_BUILTINS_INT8
        ]
    return converter.convert()


def quantized(array, port):
    scale, zero = port["quantization"]
    if not scale:
        return array
    limits = np.iinfo(port["dtype"])
    return np.clip(np.round(array / scale) + zero, limits.min, limits.max).astype(port["dtype"])


def generate(draw, folder, formats):
    form, rng = draw.pick(formats), draw.numpy()
    layers = [(part.pick(_KINDS), _Layer(part)) for part in draw.steps(1, 3)]
    batch = draw.pick([1, None, 2])
    shape = [draw.integer(5, 14), draw.integer(5, 14), draw.pick([16, 1, 3, 8, 20, 48])]
    examples = [
        rng.normal(0.3, 1, [size, *shape]).astype("f4") for size in (batch or 1, batch or 3)
    ]

    def network(x):
        for kind, layer in layers:
            x = getattr(layer, kind)(x)
        return x

    try:
        function = tf.function(network, autograph=False).get_concrete_function(
            tf.TensorSpec([batch, *shape])
        )
        content = convert(function, form, examples)
        (port,) = Interpreter(model_content=content).get_input_details()
    except Exception as error:  # The converter's own has no public name.
        raise RejectedError(str(error)[:200]) from error
    (folder / "model.tflite").write_bytes(content)
    # Each op may round the other way. LiteRT's 16-bit functions come from coarse tables.
    steps = {"int8": 1 + len(layers), "uint8": 1 + len(layers), "int16": 4}.get(form, 0)
    share = {"hybrid": 0.01, "int16": 0.003}.get(form, 0)
    trials = litert.trials_for(content, [[quantized(x, port)] for x in examples], steps, share)
    lines = [f"{form} {[batch, *shape]}", *(f"{kind} {layer}" for kind, layer in layers)]
    return Sample("\n".join(lines), [Saved(form, "model.tflite", trials)], litert.ops_in(content))
