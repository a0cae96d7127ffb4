"""Makes SavedModels that take a JPEG or train: python -m comparison.make_whole_graphs FOLDER"""

import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from comparison.inputs import Array

BATCH = 32


def picture(height: int, width: int) -> Array:
    """Noise at every scale, which compresses as a photograph does."""
    noise = np.random.default_rng(0)
    layers = [
        tf.image.resize(noise.normal(size=[size, size, 3]), [height, width]) / size**0.4
        for size in (4, 16, 64, 256)
    ]
    return np.asarray(np.clip(128 + 110 * np.sum(layers, 0), 0, 255), np.uint8)


def folded_inception(example: Any) -> Any:
    """Seeded and frozen, with each batch normalisation folded into its convolution."""
    model = keras.applications.InceptionV3(weights=None)
    norms = {
        id(layer.input): layer
        for layer in model.layers
        if isinstance(layer, keras.layers.BatchNormalization)
    }
    for norm in norms.values():
        norm.momentum = 0  # So that one batch sets its statistics.
    model(tf.concat([example, example[:, ::-1], -example], 0), training=True)

    def apply(layer: Any, x: Any, **_: Any) -> Any:
        if isinstance(layer, keras.layers.BatchNormalization):
            return x
        if not isinstance(layer, keras.layers.Conv2D):
            return layer(x)
        norm = norms[id(layer.output)]
        scale = (norm.moving_variance.numpy() + norm.epsilon) ** -0.5
        conv = keras.layers.Conv2D.from_config(layer.get_config() | {"use_bias": True})
        y = conv(x)
        conv.set_weights([layer.kernel.numpy() * scale, -norm.moving_mean.numpy() * scale])
        return y

    folded = keras.models.clone_model(model, clone_function=lambda x: x, call_function=apply)
    spec = tf.TensorSpec([None, 299, 299, 3])
    return convert_variables_to_constants_v2(tf.function(folded).get_concrete_function(spec))


def prepared(jpeg: Any) -> Any:
    pixels = tf.image.convert_image_dtype(tf.io.decode_jpeg(jpeg, 3), tf.float32)
    return tf.image.resize(tf.image.central_crop(pixels, 0.875), [299, 299]) * 2 - 1


def save_inception(folder: Path) -> None:
    jpeg = tf.io.encode_jpeg(picture(375, 500), quality=90)
    module = tf.Module()
    network = folded_inception(prepared(jpeg)[None])
    names = [f"class {i}" for i in range(1000)]
    module.labels = tf.lookup.StaticHashTable(
        tf.lookup.KeyValueTensorInitializer(tf.range(1000, dtype=tf.int64), names), "unknown"
    )

    def classify(images: Any) -> dict[str, Any]:
        pixels = tf.map_fn(prepared, images, fn_output_signature=tf.float32)
        scores, places = tf.math.top_k(network(pixels)[0], 5)
        return {"classes": module.labels.lookup(tf.cast(places, tf.int64)), "scores": scores}

    spec = tf.TensorSpec([None], tf.string, "images")
    tf.saved_model.save(module, str(folder), tf.function(classify).get_concrete_function(spec))
    np.savez(folder / "inputs.npz", images=np.array([jpeg.numpy()]))


def save_training_step(folder: Path, widths: list[int]) -> None:
    """Least squares, through layers with ReLU between them."""
    noise = np.random.default_rng(0)
    module = tf.Module()
    module.weights = [
        tf.Variable(noise.normal(size=shape) / rows**0.5, dtype=tf.float32, name=f"{name}{i}")
        for i, (rows, columns) in enumerate(pairwise(widths))
        for name, shape in [("kernel", [rows, columns]), ("bias", [columns])]
    ]

    def step(x: Any, y: Any) -> dict[str, Any]:
        with tf.GradientTape() as tape:
            for i in range(0, len(module.weights), 2):
                x = tf.nn.bias_add(
                    (tf.nn.relu(x) if i else x) @ module.weights[i], module.weights[i + 1]
                )
            loss = tf.reduce_mean(tf.square(x - y))
        for weight, delta in zip(module.weights, tape.gradient(loss, module.weights), strict=True):
            tf.raw_ops.ResourceApplyGradientDescent(var=weight.handle, alpha=0.002, delta=delta)
        return {"loss": loss}

    specs = [tf.TensorSpec([None, widths[i]], name=name) for i, name in [(0, "x"), (-1, "y")]]
    tf.saved_model.save(module, str(folder), tf.function(step).get_concrete_function(*specs))
    x, y = (noise.uniform(-1, 1, [BATCH, widths[i]]).astype("f4") for i in (0, -1))
    np.savez(folder / "inputs.npz", x=x, y=y)


def main() -> None:
    folder = Path(sys.argv[1])
    keras.utils.set_random_seed(0)
    save_inception(folder / "inception_jpeg")
    save_training_step(folder / "training_small", [1, 128, 128, 1])
    save_training_step(folder / "training_digits", [784, 128, 10])


if __name__ == "__main__":
    main()
