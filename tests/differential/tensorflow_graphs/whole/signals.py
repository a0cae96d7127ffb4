"""Complex numbers, Fourier transforms and the features of sound."""

import tensorflow as tf

from differential.tensorflow_graphs.whole.scene import recipe


def _complex(s, shape):
    return s.feed(lambda *dims: (s.values(dims), s.values(dims)), *shape, assemble=tf.complex)


@recipe(
    " ".join(
        f"signal.{i}{r}fft{d}" for i in ("", "i") for r in ("", "r") for d in ("", "2d", "3d")
    ),
    3,
)
def _fft(s, name):
    axes = int(name[-2]) if name.endswith("d") else 1
    least = 1 + ("irfft" in name)  # A transform of no length stops TensorFlow's process.
    shape = s.shape(0, 1) + [s.size(least, 40 if axes == 1 else 7) for _ in range(axes)]
    x = s.tensor(shape) if ".rfft" in name else _complex(s, shape)
    lengths = s.tensor([axes], "int32", (1, 12), 0.8) if "rfft" in name and s.chance(0.6) else None
    return s.call(name, x, *([lengths] if lengths else []))


_ARITHMETIC = {
    "parts": lambda a, b: (tf.abs(a), tf.math.angle(a), tf.math.conj(b), tf.cast(a, tf.float32)),
    "sums": lambda a, b: (
        a + b,
        a - b,
        -a,
        tf.add_n([a, a]),
        tf.reduce_sum(a, 0),
        tf.reduce_mean(a),
    ),
    "products": lambda a, b: (a * b, a / b, tf.square(a), tf.exp(a), a * 2j, tf.ones_like(a)),
    "matrices": lambda a, b: (tf.matmul(a, a, adjoint_b=True), tf.linalg.adjoint(a)),
    "moves": lambda a, b: (tf.concat([a, a], 0)[1:], tf.pad(b, [[1, 1]]), tf.signal.fftshift(a)),
    "choices": lambda a, b: (
        tf.where(tf.equal(a, b), a, b),
        tf.not_equal(a, a[:1]),
        tf.cast(tf.abs(b), a.dtype),
    ),
}


@recipe(_ARITHMETIC, 1.5, prefix="complex_")
def _arithmetic(s, name):
    shape = s.shape(2, 3, empty=False)
    return s.call(_ARITHMETIC[name], _complex(s, shape), _complex(s, shape[-1:]))


def _mfccs(x, length, step, bands):
    magnitudes = tf.abs(tf.signal.stft(x, length, step))
    weights = tf.signal.linear_to_mel_weight_matrix(bands, magnitudes.shape[-1], 8000, 100, 3800)
    return tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(magnitudes @ weights + 0.01))


@recipe("signal.stft signal.inverse_stft signal.frame signal.overlap_and_add mfccs", 1)
def _frames(s, name):
    length, step, batch = s.integer(2, 20), s.integer(1, 9), s.shape(0, 1, empty=False)
    s.slack = 10
    if "overlap" in name:
        return s.call(name, s.tensor([*batch, s.size(), length]), step)
    if "inverse" in name:
        window = s.pick([tf.signal.hann_window, None, tf.signal.inverse_stft_window_fn(step)])
        x = _complex(s, [*batch, s.size(), s.integer(2, 17)])
        return s.call(name, x, length, step, s.pick([None, 16, 21]), window)
    x = s.tensor([*batch, s.size(1, 60)])
    if name == "mfccs":
        return s.call(_mfccs, x, length, step, s.integer(2, 9))
    if "frame" in name:
        return s.call(name, x, length, step)
    windows = [tf.signal.hann_window, tf.signal.hamming_window, tf.signal.kaiser_window, None]
    return s.call(name, x, length, step, s.pick([None, 16, 21]), s.pick(windows))


@recipe("signal.dct signal.idct signal.mdct", 0.7)
def _cosines(s, name):
    x, s.slack = s.tensor([*s.shape(0, 1, empty=False), s.size(8, 20)]), 10
    if "mdct" in name:
        return s.call(name, x, 8)
    kind = s.integer(1, 4)
    return s.call(name, x, kind, norm=s.pick([None, "ortho"]) if kind > 1 else None)


@recipe("raw_ops.AudioSpectrogram raw_ops.Mfcc", 2)
def _speech(s, name):
    if "Spectrogram" in name:
        x = s.tensor([s.size(0, 90), s.size(1, 2)])
        return s.call(name, x, s.integer(2, 40), s.integer(1, 50))
    power = s.tensor([s.size(1, 2), s.size(0, 3), s.pick([129, 257, 33, 9])], between=(0, 9))
    rate = s.feed(lambda: tf.int32.as_numpy_dtype(s.among([16000, 8000, 44100, 11025])), fixed=0.5)
    bands = s.pick([40, 10, 3])
    # For a limit above half the rate, TensorFlow only logs an error, and gives zeros.
    limits = s.pick([4000.0, 3000.0]), s.pick([20.0, 0.0, 300.0])
    return s.call(name, power, rate, *limits, bands, s.integer(1, bands))
