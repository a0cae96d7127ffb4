"""Values for the options in a layer's signature."""

import inspect
import math

import numpy as np

from differential.keras_models import catalogue

VOCABULARY = 7
# Options that keep their defaults.
_KEPT = {
    "training or naming only": "name seed trainable weights renorm_clipping adjustment",
    "drawn for the whole layer": "dtype quantization_config gptq_unpacked_column_size",
    "drawn for the whole model": "stateful",
    "sparse or ragged results": "sparse ragged",
    "for an accelerator": "use_cudnn flash_attention synchronized",
    "boxes and weights that come with training data": "bounding_box_format idf_weights",
}
_KEPT_ENDINGS = ("_initializer", "_regularizer", "_constraint")
_FRACTION = [0.25, 0.5]
_CHOICES = {
    "Bidirectional.merge_mode": ["concat", "sum", "mul", "ave", None],
    "Discretization.epsilon": [0.01],
    "RandomFlip.mode": ["horizontal", "vertical", "horizontal_and_vertical"],
    "RandomPosterization.factor": [4],
    "RandomGaussianBlur.kernel_size": [3],
    "Rescaling.scale": [0.5, 1 / 255, -2, np.float32(3)],
    "STFTSpectrogram.mode": ["log", "magnitude", "psd", "real", "imag", "stft"],
    "Resizing.fill_mode": ["constant"],
    "alpha": [0.5, 2.0, 0.01],
    "bin_boundaries": [[-1.0, 0.0, 0.5], [0.25]],
    "bins": [256, 16],
    "chain_depth depth_multiplier lora_rank num_chains num_ops power_iterations": [1, 2],
    "clip_limit": [4.0, 1.5],
    "data_format": ["channels_last", "channels_last", "channels_first"],
    "dropout recurrent_dropout rate stddev l1 l2 momentum renorm_momentum": _FRACTION,
    # Keras's own rounding grows as 1 / sqrt(epsilon) where the variance is zero.
    "epsilon": [1e-3, 0.5, 0.05],
    "factor scale sigma x_factor y_factor height_factor width_factor addition_factor": _FRACTION,
    "threshold_factor brightness_factor contrast_factor saturation_factor hue_factor": _FRACTION,
    "fft_length": [4, 8],
    "fill_mode": ["reflect", "constant", "wrap", "nearest"],
    "fill_value offset": [0.0, 1.5, -1],
    "filters units output_dim key_dim value_dim head_dim n sliding_window": [2, 1, 3, 4],
    "frame_length sequence_length": [2, 4],
    "frame_step sequence_stride": [1, 2],
    "groups": [1, 2],
    "height width": [2, 1, 3, 5, 7],
    "implementation": [1, 2],
    "input_dim num_tokens": [VOCABULARY],
    "input_length noise_shape num_bins max_tokens salt mask_token max_freq": [None],
    "interpolation": ["bilinear", "nearest"],
    "logit_soft_cap lora_alpha mag_exp ref_power": [2.0, 1.0],
    "mask_value": [0.0, 0.0, 1.0],
    "max_value": [6.0, 0.5, 0.0],
    "min_freq top_db": [20.0],
    "min_power": [1e-3],
    "negative_slope": [0.25, 0.0, 2.0],
    "num_heads num_key_value_heads num_mel_bins num_oov_indices": [2, 1],
    "num_query_heads": [2, 4],
    "oov_method": ["floormod"],
    "oov_token": [-1],
    "output_mode": ["one_hot", "multi_hot", "count", "int"],
    "padding": ["valid", "same"],
    "reverse_dtype": ["float32", "float64"],
    "sampling_rate": [16000, 8000],
    "scaling": ["density", "spectrum"],
    "score_mode": ["dot", "concat"],
    "theta threshold": [0.5, 0.0, 1.0],
    "tile_grid_size": [(1, 1), (2, 2)],
    "value_range": [(0, 255), (0, 1)],
    "vocabulary": [[3, 1, 5]],
    "vocabulary_dtype": ["int64"],
    "window": ["hann", "hamming"],
    **dict.fromkeys(
        ["Resizing.interpolation", "UpSampling2D.interpolation"],
        ("bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5", "gaussian"),
    ),
}
_CHOICES = {name: values for names, values in _CHOICES.items() for name in names.split()}
# Without these the layer must be adapted to data first, or its defaults need a large input.
_NEEDED = {"bin_boundaries", "vocabulary", "num_tokens", "fft_length", "frame_length"}
_NEEDED |= {"frame_step", "sequence_stride", "num_mel_bins", "tile_grid_size"}


class NoValuesError(Exception):
    """The framework has gained an option."""


def _activations(keras):
    names = [name for name in dir(keras.activations) if name.islower() and name[0] != "_"]
    functions = {name: getattr(keras.activations, name) for name in names}

    def takes_one(function):
        rest = list(inspect.signature(function).parameters.values())[1:]
        return all(p.default is not p.empty for p in rest)

    plumbing = ("get", "serialize", "deserialize")
    return [n for n, f in functions.items() if n not in plumbing and callable(f) and takes_one(f)]


class Options:
    """Draws those of one layer, for an input of `shape`.

    A method named `_for_` and an option draws it. `inner(names, shape, **fixed)` makes a layer of
    one of these classes, or of any that takes one tensor.
    """

    def __init__(self, keras, draw, cls, shape, inner):
        self._keras, self._draw, self._cls, self._inner = keras, draw, cls, inner
        self._name, self._shape, self._rank = cls.__name__, tuple(shape), len(shape)
        self._spatial = catalogue.spatial_axes(self._name)
        self._drawn = {}

    def drawn(self, fixed):
        kept = " ".join(_KEPT.values()).split()
        self._drawn = dict(fixed)
        for parameter in catalogue.parameters(self._cls.__init__):
            name = parameter.name
            if name in kept or name in self._drawn or name.endswith(_KEPT_ENDINGS):
                continue
            needed = parameter.default is parameter.empty or name in _NEEDED
            needed |= (self._name, name) == ("GroupNormalization", "groups")
            if isinstance(parameter.default, bool):
                if self._draw.chance(0.5 if name in ("return_sequences", "mask_zero") else 0.25):
                    self._drawn[name] = not parameter.default
            elif needed or self._draw.chance(0.4):
                self._drawn[name] = self._value(name)
        # Keras takes only one of each pair.
        if self._drawn.get("strides") not in (None, 1):
            self._drawn.pop("dilation_rate", None)
        if "mean" not in self._drawn:
            self._drawn.pop("variance", None)
        return self._drawn

    def _value(self, name):
        if own := _CHOICES.get(f"{self._name}.{name}"):
            return self._draw.pick(own)
        if method := getattr(self, f"_for_{name}", None):
            return method()
        if name not in _CHOICES:
            raise NoValuesError(f"no values for the option {name} of {self._name}")
        return self._draw.pick(_CHOICES[name])

    def _per_axis(self, low, high):
        if self._draw.chance(0.5):
            return tuple(self._draw.integer(low, high) for _ in range(self._spatial))
        return self._draw.integer(low, high)

    def _for_kernel_size(self):
        return self._per_axis(1, 3)

    _for_pool_size = _for_output_size = _for_kernel_size

    def _for_size(self):
        return self._draw.integer(1, 3) if self._spatial == 1 else self._per_axis(1, 3)

    def _for_strides(self):
        return self._per_axis(1, 2)

    _for_dilation_rate = _for_strides

    def _for_output_padding(self):
        return self._per_axis(0, 1)

    def _for_cropping(self, most=1):
        def pair():
            return self._draw.integer(0, most), self._draw.integer(0, most)

        if self._draw.chance(0.5):
            return pair() if self._spatial == 1 else tuple(pair() for _ in range(self._spatial))
        return self._draw.integer(0, most) if self._spatial == 1 else self._per_axis(0, most)

    def _for_padding(self):
        if self._name.startswith("ZeroPadding"):
            return self._for_cropping(2)
        causal = ["causal"] if self._name in ("Conv1D", "SeparableConv1D") else []
        return self._draw.pick(["valid", "same", "same", *causal])

    def _for_groups(self):
        channels = self._shape[self._drawn.get("axis", -1)] or 1
        if self._name == "GroupNormalization":
            return self._draw.pick([1, -1, *(n for n in (2, 3) if channels % n == 0)])
        return self._draw.pick(
            [n for n in (1, 2) if channels % n == self._drawn["filters"] % n == 0]
        )

    def _for_activation(self):
        if self._draw.chance(0.1) and "LSTM" not in self._name and "GRU" not in self._name:
            return self._inner(["LeakyReLU", "ReLU", "ELU", "Softmax", "PReLU"], (None, 1))
        return self._for_recurrent_activation()

    def _for_recurrent_activation(self):
        # A recurrence through these grows without bound, changes its size, or cancels to rounding.
        recurs = any(kind in self._name for kind in ("LSTM", "GRU", "RNN"))
        wild = ("exponential", "glu", "tanh_shrink") if recurs else ()
        return self._draw.pick([n for n in _activations(self._keras) if n not in wild])

    def _one_axis(self):
        axis = self._draw.integer(1, self._rank - 1)
        return axis - self._rank if self._draw.chance(0.5) else axis

    def _some_axes(self):
        axes = self._draw.shuffled(self._draw.subset(range(1, self._rank), 0.6))
        axes = [axis - self._rank if self._draw.chance(0.3) else axis for axis in axes]
        return tuple(axes) if self._draw.chance(0.5) else axes

    def _for_axis(self):
        if self._name in ("Concatenate", "GroupNormalization") or self._draw.chance(0.4):
            return self._one_axis()
        return None if self._draw.chance(0.15) else self._some_axes()

    def _for_shared_axes(self):
        return self._draw.subset(range(1, self._rank), 0.6) or None

    def _for_attention_axes(self):
        return tuple(self._draw.shuffled(self._draw.subset(range(1, self._rank - 1), 0.7))) or 1

    def _for_axes(self):
        return (
            -1 if self._draw.chance(0.4) else self._draw.pick([self._one_axis(), (-1, -1), (1, 1)])
        )

    def _for_dims(self):
        return tuple(self._draw.shuffled(range(1, self._rank)))

    def _for_target_shape(self):
        dims = self._draw.shuffled(size or -1 for size in self._shape[1:])
        forms = [dims, [-1], [-1, self._shape[-1] or 1], [*dims, 1], [1, *dims]]
        return tuple(self._draw.pick(forms))

    def _for_mean(self):
        axis = self._drawn.get("axis", -1)
        axes = [] if axis is None else sorted(np.array(axis, int).reshape(-1) % self._rank)
        shape = [self._shape[a] or 1 for a in axes][self._draw.pick([0, 0, 1, len(axes)]) :]
        rng = self._draw.numpy()
        self._drawn["variance"] = rng.choice([0.25, 1.0, 3.0], shape).tolist()
        return rng.normal(size=shape).tolist()

    def _for_variance(self):
        return None

    def _for_equation(self):
        given = "abcdefg"[: self._rank]
        kept = self._shape[1:-1]
        forms = [
            (f"{given},{given[-1]}x->{given[:-1]}x", (*kept, 3), "x"),
            ("...a,axy->...xy", (2, 3), self._draw.pick(["y", "xy", "x"])),
            (f"{given},{given[1:]}x->ax", (2,), "x"),
            ("ab...,bx->ax...", (3,), "x"),
            (f"{given},x{given[-1]}->ax{given[1:-1]}", (2, *kept), "x"),
        ]
        equation, self._drawn["output_shape"], bias_axes = self._draw.pick(forms)
        self._drawn["bias_axes"] = bias_axes if self._draw.chance(0.6) else None
        return equation

    def _for_output_shape(self):
        return self._draw.pick([3, (2,), (2, 2)])

    def _for_layer(self):
        if self._name == "TimeDistributed":
            return self._inner(None, (self._shape[0], *self._shape[2:]))
        if self._name == "SpectralNormalization":
            return self._inner(["Dense", f"Conv{self._rank - 2}D"], self._shape)
        return self._inner(["LSTM", "GRU", "SimpleRNN", "RNN"], self._shape, go_backwards=False)

    def _for_backward_layer(self):
        forward = self._drawn["layer"]
        agreed = {name: getattr(forward, name) for name in ("return_sequences", "return_state")}
        return self._inner([type(forward).__name__], self._shape, go_backwards=True, **agreed)

    def _for_cell(self):
        names = ["LSTMCell", "GRUCell", "SimpleRNNCell", "StackedRNNCells"]
        return self._inner(names, (None, self._shape[-1]))

    def _for_cells(self):
        names = ["LSTMCell", "GRUCell", "SimpleRNNCell"]
        return [self._inner(names, (None, 1)) for _ in range(self._draw.integer(1, 3))]

    def _for_layers(self):
        names = ["Rescaling", "Normalization", "RandomFlip"]
        return [self._inner(names, self._shape) for _ in range(self._draw.integer(1, 2))]


def randomize(model, rng):
    """The initial weights are zeros and ones, or too small to tell a mistake from rounding."""
    for weight in model.weights:
        name, shape = weight.name.split("/")[-1], tuple(weight.shape)
        if "int" in str(weight.dtype):
            continue
        if any(word in name for word in ("gamma", "scale", "variance", "stddev")):
            values = rng.uniform(0.5, 1.5, shape)
        else:
            fan_in = math.prod(shape[:-1]) if "kernel" in name else 2
            values = rng.normal(size=shape) / math.sqrt(max(fan_in, 1))
        weight.assign(np.asarray(values).astype(weight.numpy().dtype))
    for layer in model._flatten_layers():
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()  # It computes with copies of its weights.
