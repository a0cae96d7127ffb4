"""From the bytes of a file to numbers."""

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

from differential.tensorflow_graphs.whole import media_files
from differential.tensorflow_graphs.whole.scene import recipe


def _jpeg(s, height, width):
    if s.rng.random() < 0.5:
        return media_files.jpeg(s.rng, height, width, s.among([1, 3, 4, 4]))
    pixels = s.values([height, width, s.among([1, 3, 3])], "uint8", (0, 255))
    flags = {key: s.among([False, True]) for key in ("progressive", "chroma_downsampling")}
    with context.eager_mode():
        return tf.io.encode_jpeg(pixels, quality=s.among([30, 75, 95]), **flags).numpy()


def _picture(s, kinds, plain=False, flaws=0.15):
    makers = {
        "jpeg": lambda *size: _jpeg(s, *size),
        "png": lambda *size: media_files.png(s.rng, *size),
        "bmp": lambda *size: media_files.bmp(s.rng, *size, plain),
    }

    def make(height, width):
        file = makers[s.among(kinds)](height, width)
        return media_files.damaged(s.rng, file) if s.rng.random() < flaws else file

    s.slack = 0
    return s.feed(make, s.size(1, 40), s.size(1, 40))


@recipe("io.decode_jpeg io.decode_and_crop_jpeg", 3)
def _decode_jpeg(s, name):
    options = {
        "channels": s.pick([0, 1, 3]),
        "ratio": s.pick([1, 2, 4, 8], [5, 1, 1, 1]),
        "dct_method": s.pick(["", "INTEGER_FAST", "INTEGER_ACCURATE"]),
        "acceptable_fraction": s.pick([1.0, 0.3]),
    }
    # At a cut, TensorFlow reads the last bytes twice, or fails if a block ends there.
    options["try_recover_truncated"] = recovers = s.chance(0.2)
    s.fails_alike = options["acceptable_fraction"] == 1
    file = _picture(s, ["jpeg"] * 9 + ["png"], flaws=0 if recovers else 0.2)
    if "crop" not in name:
        return s.call(name, file, **options)
    most = s.pick([3, 12, 20]) // options["ratio"] + 1
    window = s.feed(lambda: s.values([4], "int32", (0, most)) + np.int32([0, 0, 1, 1]), fixed=0.3)
    return s.call(name, file, window, **options)


@recipe("io.decode_png io.decode_bmp io.decode_image image.extract_jpeg_shape", 4)
def _decode_picture(s, name):
    if "shape" in name:
        return s.call(name, _picture(s, ["jpeg"]), s.pick([tf.int32, tf.int64]))
    channels = s.pick([0, 3, 4] + [1] * ("bmp" not in name))
    types = {"io.decode_png": [tf.uint8, tf.uint16], "io.decode_bmp": [None]}
    dtype = s.pick(types.get(name, [tf.uint8, tf.uint16, tf.float32]))
    kinds = {"io.decode_png": ["png"] * 9 + ["jpeg"], "io.decode_bmp": ["bmp"]}
    # TensorFlow cannot widen a BMP that has its first row first.
    plain = dtype in (tf.uint16, tf.float32)
    file = _picture(s, kinds.get(name, ["jpeg", "png"] + ["bmp"] * (channels != 1)), plain)
    return s.call(name, file, channels, *([dtype] if dtype else []))


@recipe("io.decode_raw")
def _decode_raw(s, name):
    dtype = tf.as_dtype(s.pick(["uint8", "int16", "int32", "int64", "float32", "float16", "bool"]))
    fixed = s.pick([None, 8])

    def make(count, *dims):
        def text():
            length = s.rng.integers(12) if fixed else count * dtype.size + (s.rng.random() < 0.02)
            return s.values([length], "uint8", (0, 1 if dtype.is_bool else 100)).tobytes()

        return s.array(dims, text)

    s.slack = 0
    return s.call(name, s.feed(make, s.size(0), *s.shape(0, 2)), dtype, fixed_length=fixed)


@recipe("audio.decode_wav")
def _decode_wav(s, name):
    def make(frames, channels):
        file = media_files.wav(s.rng, frames, channels)
        return file[:-1] if s.rng.random() < 0.1 else file

    s.slack = 0
    file = s.feed(make, s.size(0, 9), s.size(1, 3))
    return s.call(name, file, s.pick([-1, 1, 4]), s.pick([-1, 3, 20]))
