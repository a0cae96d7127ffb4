"""Values for a parameter, by its name or else by its type.

They are guesses that suit the tensor at hand. PyTorch refuses many, and the caller draws again.
"""

import math
import re

import numpy as np
import torch

REALS = [0.5, 1.0, 2.0, -1.0, 0.0, 0.1, 3.0, -0.3, 1.5, 20.0, 1e-3]
# Among them, those that f32 holds too large and too small.
SCALES = [2.0, 0.5, 3.0, 1.5, 0.2, 0.6, 0.7, 1.1, 1 / 3, 0.4, 2.6, 1.0]
INTERPOLATIONS = ["linear", "bilinear", "trilinear"]


class NoValuesError(Exception):
    """Nothing here says what the parameter may be."""


def values(draw, shape, dtype):
    """Mostly ordinary numbers, and else ties and zeros, or values far out in a function's tails."""
    rng = draw.numpy()
    if not dtype.is_floating_point:
        low = 0 if dtype in (torch.bool, torch.uint8) else -4
        return torch.as_tensor(rng.integers(low, 2 if dtype == torch.bool else 6, shape)).to(dtype)
    normal = rng.standard_normal(shape)
    spreads = [normal, np.round(normal * 2) / 2, rng.random(shape), normal * 30, normal / 1000]
    return torch.as_tensor(draw.pick(spreads, [10, 3, 3, 1, 1])).to(dtype)


class Site:
    """One call in the making: the tensor that it is for, and the arguments chosen so far."""

    def __init__(self, draw, name, x, earlier):
        self.draw, self.name, self.x = draw, name, x
        self.chosen = {}
        self._earlier = earlier
        self.spatial = spatial_axes(name) or max(x.dim() - 2, 1)

    def named(self, *words):
        return any(word in self.name.lower().replace("_", "") for word in words)

    def axis(self):
        return self.draw.integer(-self.x.dim(), max(self.x.dim() - 1, 0))

    def axes(self):
        order = self.draw.shuffled(range(self.x.dim()))
        if not self.named("permute"):
            order = order[: self.draw.integer(1, max(len(order), 1))]
        return [axis - self.x.dim() * self.draw.chance(0.3) for axis in order]

    def length(self):
        """Of the axis that was chosen."""
        return self.x.shape[self.chosen.get("dim", self.chosen.get("dimension", -1))]

    def channels(self):
        return self.x.shape[-self.spatial - 1 if spatial_axes(self.name) else 1]

    def each(self, low, high, count=None):
        return [self.draw.integer(low, high) for _ in range(count or self.spatial)]

    def real(self, *shape):
        return values(self.draw, shape, self.x.dtype)

    def indices(self, count, shape):
        return torch.as_tensor(self.draw.numpy().integers(0, max(count, 1), tuple(shape)))

    def broadcastable(self, shape):
        shape = [1 if self.draw.chance(0.3) else size for size in shape]
        return shape[self.draw.integer(0, len(shape)) if self.draw.chance(0.4) else 0 :]

    def alike(self):
        same = [v for v in self._earlier if (v.shape, v.dtype) == (self.x.shape, self.x.dtype)]
        if same and self.draw.chance(0.4):
            return self.draw.pick(reversed(same))
        return self.real(*self.x.shape)

    def partner(self):
        if self.named("mm", "matmul", "mv", "dot"):
            return self.real(*self.factor_shape())
        if self.draw.chance(0.6):
            return self.alike()
        dtype = self.draw.pick([self.x.dtype, torch.int64, torch.float32], [8, 1, 1])
        return values(self.draw, self.broadcastable(self.x.shape), dtype)

    def factor_shape(self):
        inner = self.x.shape[-1]
        return self.draw.pick([[*self.x.shape[:-2], inner, inner], [inner, 3], [inner]])

    def mask(self, shape):
        return values(self.draw, shape, torch.bool)

    def number(self):
        return self.draw.pick(REALS if self.x.is_floating_point() else [2, 1, -1, 0, 3, -3, 0.5])


def spatial_axes(name):
    found = re.search(r"([123])d", name)
    return int(found[1]) if found else None


def _divisor(s, number):
    return s.draw.pick([d for d in range(1, number + 1) if number % d == 0] or [1])


def _dtype(s):
    choices = [torch.float32, torch.float64, torch.float16]
    # A real that an integer type cannot hold converts to anything.
    if (s.x.double().abs() < 100).all():
        choices += [torch.int64, torch.int32, torch.int8, torch.bool]
    return s.draw.pick(choices)


def _mode(s):
    if s.named("pad"):
        return s.draw.pick(["constant", "reflect", "replicate", "circular"])
    if s.named("bag"):
        return s.draw.pick(["mean", "sum", "max"])
    if s.named("grid"):
        return s.draw.pick(["bilinear", "nearest", "bicubic"])
    linear = INTERPOLATIONS[min(s.spatial, 3) - 1]
    return s.draw.pick(["nearest", linear, "nearest-exact", "bicubic", "area"], [4, 4, 1, 2, 1])


def _padding(s):
    if s.named("pad"):
        return s.each(-1, 3, 2 * s.draw.pick([s.spatial, 1]))
    if s.named("conv") and s.draw.chance(0.2):
        return s.draw.pick(["same", "valid"])
    return s.each(0, 2 if s.named("conv") else 1)


def _padding_mode(s):
    if s.named("grid"):
        return s.draw.pick(["zeros", "border", "reflection"])
    return s.draw.pick(["zeros", "reflect", "replicate", "circular"])


def _size(s):
    if s.named("upsampl", "interpolate"):
        return s.each(1, 14)
    if s.named("affine"):
        return [s.x.shape[0], 1, *s.each(1, 4, s.x.shape[1])]
    if s.named("expand", "broadcast"):
        return [*s.each(1, 3, 1), *(3 if size == 1 else size for size in s.x.shape)]
    first = _divisor(s, s.x.numel())
    return s.draw.pick([[first, -1], [-1], [-1, 1, first], s.draw.shuffled(s.x.shape)])


def _output_size(s):
    if s.named("adaptive") and s.draw.chance(0.8):
        return [_divisor(s, size) for size in s.x.shape[-s.spatial :]]
    return s.each(1, 14 if s.named("upsample") else 6)


def _index(s):
    if s.named("gather", "scatter"):
        return s.indices(s.length(), [s.draw.integer(1, max(size, 1)) for size in s.x.shape])
    return s.indices(s.length(), s.each(0, 4, 1))


def _source(s):
    if "index" not in s.chosen or s.named("scatter"):
        return s.alike()
    shape = list(s.x.shape)
    shape[s.chosen["dim"]] = len(s.chosen["index"])
    return s.real(*shape)


def _indices(s):
    if s.named("embedding"):
        return s.indices(len(s.x), s.each(1, 4, 2))
    count = s.draw.integer(1, 3)
    return [
        s.draw.pick([s.indices(size, [count]) - size * s.draw.chance(0.3), None, s.mask([size])])
        for size in s.x.shape[: s.draw.integer(1, s.x.dim())]
    ]


def _weight(s):
    if s.named("conv"):
        return s.real(s.channels(), s.channels(), *s.each(1, 3))
    if s.named("linear"):
        return s.real(*s.each(1, 5, 1), s.x.shape[-1])
    return s.real(*s.chosen.get("normalized_shape", [s.channels()]))


def _bias(s):
    return s.real(len(s.chosen["weight"])) if s.named("linear", "conv") else _weight(s)


def _target(s):
    if s.named("nll", "crossentropy", "multimargin") and not s.named("binary", "gauss", "poisson"):
        return s.indices(s.x.shape[1], [s.x.shape[0], *s.x.shape[2:]])
    return s.alike()


def _attention_mask(s):
    steps = s.x.shape[-2 if s.chosen.get("batch_first", s.named("scaled")) else 0]
    return s.draw.pick([torch.ones(steps, steps).triu(1).bool(), s.real(steps, steps)])


def _padding_mask(s):
    return s.mask(s.x.shape[:2] if s.chosen.get("batch_first") else s.x.shape[1::-1])


def _state(s):
    size = s.chosen["hidden_size"]
    if s.named("cell"):
        shape = [*s.x.shape[:-1], size]
    else:
        layers = s.chosen.get("num_layers", 1) * (1 + s.chosen.get("bidirectional", False))
        shape = [layers, s.x.shape[0 if s.chosen.get("batch_first") else 1], size]
    return (s.real(*shape), s.real(*shape)) if s.named("lstm") else s.real(*shape)


def _one_of(*choices):
    return lambda s: s.draw.pick(choices)


def _between(low, high):
    return lambda s: s.draw.integer(low, high)


def _each(low, high):
    return lambda s: s.each(low, high)


# A key lists parameters' names, each perhaps with the only type that the entry is for.
_BY_NAMES = {
    "dim:int dim: dim0 dim1 dim2 start_dim end_dim dimension": Site.axis,
    "source:int destination:int": Site.axis,
    "dim dims source:List[int] destination:List[int] dims_self dims_other": Site.axes,
    "in_channels num_features num_channels num_parameters": Site.channels,
    "in_features in1_features in2_features input_size embed_dim d_model": lambda s: s.x.shape[-1],
    "out_channels": lambda s: s.draw.pick([1, 2, 3]) * s.draw.pick([s.channels(), 1, 6]),
    "out_features hidden_size embedding_dim dim_feedforward": _between(1, 9),
    "num_embeddings num_classes n_classes": _between(6, 9),
    "groups num_groups": lambda s: _divisor(s, s.channels()),
    "num_heads nhead": lambda s: _divisor(s, s.x.shape[-1]),
    "num_layers num_encoder_layers num_decoder_layers": _between(1, 2),
    "kernel_size stride": _each(1, 3),
    "dilation": _each(1, 2),
    "output_padding": _each(0, 1),
    "output_size": _output_size,
    "padding pad": _padding,
    "padding_mode": _padding_mode,
    "padding_mode:int interpolation_mode reduction:int": _between(0, 2),
    "mode:str mode:": _mode,
    "size:List[int] size: shape": _size,
    "size:int step chunks sections split_size repeats:int k": _between(1, 4),
    "upscale_factor downscale_factor divisor_override": _between(1, 3),
    "offset diagonal correction padding_idx ignore_index": _between(-1, 2),
    "start end:int index:int length": lambda s: s.draw.integer(-s.length() - 1, s.length() + 1),
    "repeats:List[int]": lambda s: s.each(1, 2, s.x.dim() + s.draw.chance(0.3)),
    "shifts": lambda s: s.each(-4, 4, s.draw.integer(1, 2)),
    "split_sizes": lambda s: [1, 0, s.x.shape[0] - 1],
    "sizes unflattened_size": lambda s: [_divisor(s, s.length()), -1],
    "scale_factor scale_factors": lambda s: [s.draw.pick(SCALES) for _ in range(s.spatial)],
    "normalized_shape": lambda s: list(s.x.shape[-s.draw.integer(1, s.x.dim()) :]),
    "eps layer_norm_eps": _one_of(1e-5, 1e-12, 1e-3, 0.5),
    "p ord norm_type": _one_of(2.0, 1.0, 3.0, 0.5, math.inf, 0.0),
    "max_norm momentum label_smoothing dropout": _one_of(0.1, 0.5),
    "proj_size": _between(0, 2),
    "cutoffs": _one_of([2], [1, 4]),
    "src_is_causal tgt_is_causal": _one_of(False, None),
    "dropout_p": _one_of(0.0),
    "training train inplace sparse": _one_of(False),
    "sorted": _one_of(True),  # The order is undefined otherwise.
    "align_corners recompute_scale_factor": _one_of(None, True, False),
    "value: k:float threshold: margin:": Site.number,
    "reduction": _one_of("mean", "none", "sum", "batchmean"),
    "reduce:str": _one_of("sum", "prod", "amax", "amin", "mean", "add", "multiply"),
    "rounding_mode": _one_of("floor", "trunc"),
    "approximate": _one_of("none", "tanh"),
    "nonlinearity": _one_of("tanh", "relu"),
    "activation": _one_of("relu", "gelu"),
    "indexing": _one_of("ij", "xy"),
    "equation": _one_of("...i,...i->...", "...ij,...kj->...ik", "ab...,cb...->ca", "...ii->...i"),
    "quant_min": _one_of(0, -128),
    "quant_max": _one_of(255, 127),
    "zero_point:int": _between(0, 3),
    "dtype:ScalarType": _dtype,
    "index": _index,
    "indices:List[Optional[Tensor]] indices:Tensor": _indices,
    "src source": _source,
    "mask condition": lambda s: s.mask(s.broadcastable(s.x.shape)),
    "attn_mask src_mask tgt_mask memory_mask": _attention_mask,
    "key_padding_mask src_key_padding_mask tgt_key_padding_mask": _padding_mask,
    "memory_key_padding_mask": _padding_mask,
    "key value:Tensor tgt memory": Site.alike,
    "weight:Tensor running_mean": _weight,
    "bias:Tensor": _bias,
    "running_var": lambda s: _weight(s).abs(),
    "grid": lambda s: s.real(len(s.x), *s.each(1, 4, s.x.dim() - 2), s.x.dim() - 2),
    "boundaries": lambda s: s.real(4).sort().values,
    "target": _target,
    "hx": _state,
}
_BY_NAME = {name: choose for names, choose in _BY_NAMES.items() for name in names.split()}
_BY_TYPE = {
    "bool": lambda s: s.draw.chance(0.5),
    "float": _one_of(*REALS),
    "number": Site.number,
    "int": _between(0, 3),
    "List[int]": _each(1, 3),
    "Tensor": Site.partner,
    "List[Tensor]": lambda s: [s.x, *(s.alike() for _ in range(s.draw.integer(0, 2)))],
}
# These say where a tensor is kept, or are old spellings of `reduction`.
IRRELEVANT = {"device", "dtype:", "layout", "pin_memory", "memory_format", "out", "generator"}
IRRELEVANT |= {"size_average", "reduce:", "reduce:bool", "_stacklevel", "_weight", "_freeze"}


def type_of(parameter):
    plain = re.sub(r"^Optional\[(.*)\]$", r"\1", parameter.type)
    return plain.replace("SymInt", "int").replace("SymBool", "bool")


def chooser_of(parameter):
    """A function from a Site to a value, or None for a parameter that does not matter."""
    typed = f"{parameter.name}:{type_of(parameter)}"
    if IRRELEVANT & {parameter.name, typed}:
        return None
    choose = _BY_NAME.get(typed) or _BY_NAME.get(parameter.name) or _BY_TYPE.get(type_of(parameter))
    if choose is None:
        raise NoValuesError(parameter.name)
    return choose
