"""Values for the parameters of Keras's and TensorFlow's functions, by the parameters' names."""

import inspect
import math
import re

import numpy as np

TYPES = {
    "float32": 12, "int32": 4, "float64": 2, "float16": 2, "uint8": 2, "int64": 2, "bool": 2,
    "int8": 1, "int16": 1, "uint16": 0.5, "uint32": 0.5,
}  # fmt: skip
REALS = [0.5, 2.0, -1.5, 0.0, 1.0, 128.0, 0.1, -3.0]
INTEGERS = [2, 1, 0, -1, 3, -3, 100]
EQUATIONS = ["...i,...i->...", "ab,ab->ab", "abc,cd->abd", "ab,bc", "...ij,...jk->...ik", "ab->ba"]
# Parameters that take a plain value of one kind.
COUNTS = """
    n N num order depth num_classes num_segments maxlength maxlen minlength kth block_size
    depth_radius sequence_length sequence_stride target_height target_width
"""
OFFSETS = """
    batch_dims offset_height offset_width begin_mask end_mask ellipsis_mask new_axis_mask
    shrink_axis_mask top_padding left_padding bottom_padding right_padding top_cropping
    left_cropping bottom_cropping right_cropping
"""
NUMBERS = """
    alpha beta bias scale negative_slope threshold default default_value max_value max_val initial
    x_min x_max clip_value_min clip_value_max constant_values fill_value nan posinf neginf gamma
    gain clip_norm contrast_factor saturation_factor padding_value dx on_value off_value stop step
    limit delta base attn_logits_soft_cap
"""
FLAGS = """
    keepdims approximate exclusive reverse sorted stable equal_nan invert increasing assume_unique
    synchronized rms_scaling is_causal antialias crop_to_aspect_ratio pad_to_aspect_ratio
    preserve_aspect_ratio transpose_a transpose_b adjoint_a adjoint_b a_is_sparse b_is_sparse grad_a
    grad_b conjugate validate_indices saturate binary_output endpoint return_index return_inverse
    return_counts
"""
_SPATIAL = re.compile(r"conv|pool|image\.|space|fold|response")


class NoValuesError(Exception):
    """A parameter that nothing here knows."""


class Operand:
    """A tensor of the model, with its value in each trial."""

    def __init__(self, arrays):
        self.arrays, self.tensor, self.name, self.function = arrays, None, "?", None
        self.dtype, self.rank = arrays[0].dtype, arrays[0].ndim
        # An open dimension is the tuple of its sizes.
        self.dims = [
            a if a == b else (a, b) for a, b in zip(*(x.shape for x in arrays), strict=False)
        ]

    def declare(self, keras, name):
        shape = [None if isinstance(dim, tuple) else dim for dim in self.dims]
        self.tensor = keras.Input(batch_shape=shape, dtype=self.dtype.name, name=name)
        self.name = name

    def __repr__(self):
        return f"{self.name}:{self.dtype}{self.dims}"


def _least(dim):
    return min(dim) if isinstance(dim, tuple) else dim


def _numbers(rng, shape, dtype, style):
    if dtype == "bool":
        return rng.random(shape) < 0.5
    if np.dtype(dtype).kind in "iu":
        info, reach = np.iinfo(dtype), 255 if style == "wide" else 5
        low = 1 if style == "positive" else max(info.min, -reach)
        return rng.integers(low, min(info.max, reach), shape, endpoint=True).astype(dtype)
    values = rng.standard_normal(shape)
    if style == "ties":
        values = rng.integers(-6, 7, shape) / 2
    elif style == "positive":
        values = rng.uniform(0.01, 1, shape)
    elif style == "wide":
        values = values * 10.0 ** rng.integers(-4, 3, shape)
    elif style == "special":
        special = rng.choice([np.nan, np.nan, np.inf, -np.inf], shape)
        values = np.where(rng.random(shape) < 0.3, special, values)
    return np.asarray(values).astype(dtype)


class Arguments:
    """Draws one call's. The first tensor, `x`, guides the others."""

    def __init__(self, draw, function, pool, promotes):
        self._draw, self._function, self._pool, self._promotes = draw, function, pool, promotes
        self.fresh, self._rows, self._channels = [], None, 1
        self.x = self._first()
        self.axis_drawn = draw.integer(0, max(self.x.rank - 1, 0))

    def for_signature(self, signature):
        args, kwargs, makers = [], {}, self._makers()
        for i, (name, parameter) in enumerate(signature.parameters.items()):
            optional = parameter.default is not inspect.Parameter.empty
            if name == "name" or parameter.kind == parameter.VAR_KEYWORD:
                continue
            if optional and i > 0 and not self._draw.chance(0.5):
                continue
            maker = next((m for names, m in makers if name in names.split()), None)
            if parameter.kind == parameter.VAR_POSITIONAL:
                args += [self.x, self.partner()][: self._draw.integer(1, 2)]
            elif i == 0:
                args.append(self._leading(name, maker))
            elif maker is None:
                raise NoValuesError(f"no values for {name} of {self._function}")
            elif optional or kwargs:
                kwargs[name] = maker()
            else:
                args.append(maker())
        if len(args) == 2 and "x2" in signature.parameters and self._draw.chance(0.25):
            args.reverse()
        return args, kwargs

    def _leading(self, name, maker):
        if name == "xs" or re.search(r"(concat|\bstack|add_n)$", self._function):
            return [self.x, *(self.alike() for _ in range(self._draw.integer(0, 2)))]
        return (
            maker() if name in ("subscripts", "equation", "condlist", "shape", "dims") else self.x
        )

    def _type(self):
        return self._draw.pick(TYPES, TYPES.values())

    def _style(self):
        styles = ["normal", "ties", "positive", "wide"]
        skips = re.search(r"nan(?!$)|is_?(nan|inf|finite|posinf|neginf)|fm(ax|in)", self._function)
        return self._draw.pick(styles + ["special"] * (4 if skips else 0))

    def _input(self, dims, make):
        rng = self._draw.numpy()
        shapes = [[d[trial] if isinstance(d, tuple) else d for d in dims] for trial in (0, 1)]
        self.fresh.append(Operand([np.asarray(make(rng, shape)) for shape in shapes]))
        return self.fresh[-1]

    def _tensor(self, dims, dtype):
        style = self._style()
        return self._input(dims, lambda rng, shape: _numbers(rng, shape, dtype, style))

    def _first(self):
        draw = self._draw
        if "searchsorted" in self._function:
            dims, dtype = [*([] if self._promotes else [2]), draw.pick([4, (3, 5)])], self._type()
            return self._input(
                dims, lambda rng, shape: np.sort(_numbers(rng, shape, dtype, "ties"))
            )
        if self._pool and draw.chance(0.5):
            return draw.pick(self._pool)
        if _SPATIAL.search(self._function):
            sizes = [draw.integer(2, 8) for _ in range(draw.pick([2, 1, 3], [6, 1, 1]))]
            sizes.append(draw.pick([3, 4, 1]))
        else:
            sizes = [draw.integer(1, 4) for _ in range(draw.pick([1, 2, 3, 0], [3, 3, 1, 1]))]
        dims = [(2, 3) if draw.chance(0.7) else draw.integer(2, 4), *sizes]
        if len(dims) > 2 and draw.chance(0.15):
            dims[1] = (dims[1], dims[1] + 2)
        return self._tensor(dims, self._type())

    def _other_type(self):
        return self._type() if self._promotes and self._draw.chance(0.5) else self.x.dtype.name

    def _constant(self, dims, dtype):
        array = _numbers(self._draw.numpy(), list(map(_least, dims)), dtype, self._style())
        return array.tolist() if self._draw.chance(0.3) and np.isfinite(array).all() else array

    def _shaped(self, dims, dtype=None):
        dtype = dtype or self.x.dtype.name
        fixed = not any(isinstance(dim, tuple) for dim in dims)
        if dims and fixed and self._draw.chance(0.6):
            return self._constant(dims, dtype)
        return self._tensor(dims, dtype) if dims else self.number()

    def number(self):
        real = self._draw.chance(0.5) and (self._promotes or self.x.dtype.kind == "f")
        return self._draw.pick(REALS if real else INTEGERS)

    def alike(self):
        known = [v for v in self._pool if v.dims == self.x.dims]
        if known and self._draw.chance(0.3):
            return self._draw.pick(known)
        return self._shaped(self.x.dims, self._other_type())

    def partner(self):
        dims, draw = self.x.dims, self._draw
        if re.search(r"mat(mul|vec)|dot|einsum", self._function) and dims and draw.chance(0.8):
            shapes = [[dims[-1], 2], [*dims[:-2], dims[-1], 3], dims[-1:], dims, dims[-2:]]
            return self._shaped(draw.pick(shapes), self._other_type())
        kind = draw.pick(["number", "alike", "broadcast", "flag"], [4, 3, 3, 0.3])
        if kind == "broadcast":
            kept = [1 if draw.chance(0.3) else dim for dim in dims[draw.integer(0, len(dims)) :]]
            return self._shaped(kept, self._other_type())
        return {"number": self.number, "alike": self.alike, "flag": lambda: True}[kind]()

    def _signed(self, axis):
        return axis - self.x.rank if self._draw.chance(0.5) else axis

    def one_axis(self):
        return self._signed(self._draw.integer(0, max(self.x.rank - 1, 0)))

    def axes(self):
        draw = self._draw
        if "tensordot" in self._function:
            return draw.pick([1, 0, 2, [[-1], [0]], [-1, 0], [[-1, -2], [-1, -2]]])
        order = [self._signed(axis) for axis in draw.shuffled(range(self.x.rank))]
        if "transpose" in self._function:
            return order
        return draw.pick([tuple, list])(order[: draw.integer(0, self.x.rank)])

    def axis(self):
        kind = self._draw.pick(["one", "several", "none"], [6, 3, 1])
        return {"one": self._signed(self.axis_drawn), "several": self.axes(), "none": None}[kind]

    def _length(self):
        return _least(self.x.dims[self.axis_drawn]) if self.x.rank else 1

    def indices(self):
        draw, sizes = self._draw, list(map(_least, self.x.dims))
        if re.search(r"_nd|scatter", self._function):
            depth = draw.integer(1, max(len(sizes), 1))
            rows = [[draw.integer(0, max(n - 1, 0)) for n in sizes[:depth]] for _ in range(3)]
            self._rows = sorted(map(list, set(map(tuple, rows))))
            return self._rows
        length = max(self._length(), 1)
        dims = draw.pick([[3], [], [2, 2], [*self.x.dims[:1], 2]])
        if "along" in self._function:
            dims = [2 if i == self.axis_drawn else dim for i, dim in enumerate(self.x.dims)]
        dtype, low = draw.pick(["int32", "int64"]), -length if self._promotes else 0
        made = self._input(dims, lambda rng, shape: rng.integers(low, length, shape).astype(dtype))
        return (
            made
            if dims and draw.chance(0.5)
            else draw.pick([made.arrays[0], made.arrays[0].tolist()])
        )

    def updates(self):
        if rows := self._rows:
            return self._shaped([len(rows), *self.x.dims[len(rows[0]) :]])
        return self._shaped([self._draw.integer(1, max(_least(dim), 1)) for dim in self.x.dims])

    def shape(self):
        draw, sizes = self._draw, list(map(_least, self.x.dims))
        if "slice" in self._function:
            return [draw.pick([1, -1, max(size - 1, 0)]) for size in sizes]
        if "image." in self._function:
            return (draw.integer(1, 9), draw.integer(1, 9))
        flat = [-1, math.prod(sizes[1:])]
        return draw.pick([flat, [-1], (-1, *sizes[:0:-1]), [2, *sizes], [*flat, 1], [3, 2]])

    def subscript(self):
        draw = self._draw

        def bound():
            return draw.integer(-6, 6) if draw.chance(0.6) else None

        def entry():
            step = draw.pick([None, 1, -1, 2, -2, -3])
            kinds = [slice(bound(), bound(), step), slice(None), draw.integer(-2, 1), None, ...]
            return draw.pick(kinds, [5, 2, 2, 1, 1])

        entries = tuple(entry() for _ in range(draw.integer(1, self.x.rank + 1)))
        return entries[0] if len(entries) == 1 else entries

    def window(self, low=1, high=3):
        count = 2 if "image." in self._function else max(self.x.rank - 2, 1)
        sizes = tuple(self._draw.integer(low, high) for _ in range(count))
        if not self._promotes and self._draw.chance(0.5):
            return [1, *sizes, 1]
        return sizes[0] if self._draw.chance(0.3) else sizes

    def repeats(self):
        by_axis = self._each_axis(self._small(1, 2))()
        by_element = [self._draw.integer(0, 2) for _ in range(self._length())]
        return self._draw.pick([2, 0, by_axis, [3], by_element])

    def kernel(self):
        sizes = [self._draw.integer(1, 3) for _ in self.x.dims[2:]]
        self._channels = (
            _least(self.x.dims[self._draw.pick([-1, 1], [3, 1]) % self.x.rank])
            if self.x.rank
            else 1
        )
        return self._shaped(
            [*sizes, self._channels, self._channels if "transpose" in self._function else 2]
        )

    def grown(self):
        sizes = list(map(_least, self.x.dims))
        factor, more = self._draw.integer(1, 2), self._draw.integer(0, 1)
        return [*sizes[:1], *(size * factor + more for size in sizes[1:-1]), self._channels]

    def pointwise(self):
        return self._shaped([*[1] * (self.x.rank - 2), 2 * self._channels, 3])

    def per_channel(self):
        return self._shaped(self._draw.pick([self.x.dims[-1:], self.x.dims[self.axis_drawn :][:1]]))

    def _among(self, *choices):
        return lambda: self._draw.pick(choices)

    def _small(self, low, high):
        return lambda: self._draw.integer(low, high)

    def _each_axis(self, make):
        return lambda: [make() for _ in range(self.x.rank)]

    def _makers(self):
        among, small, draw, name = self._among, self._small, self._draw, self._function
        methods = ["bilinear", "nearest", "bicubic", "lanczos3", "lanczos5", "area", "gaussian"]
        methods.append("mitchellcubic")
        quantiles = ["linear", "lower", "higher", "midpoint", "nearest"]
        layouts = (
            ["channels_last", "channels_first"] if self._promotes else ["NHWC", "NWC", "NDHWC"]
        )
        cased = str if self._promotes else str.upper
        modes = (
            ["valid", "same", "full"]
            if "correlate" in name
            else ["constant", "reflect", "symmetric"]
        )
        return [
            ("x1 x2 x y other values output labels logits image2 weights", self.partner),
            ("b", self.number if "squareplus" in name else self.partner),
            ("key" if "get_item" in name else "", self.subscript),
            ("key value", self.alike if self._promotes else self.number),
            ("subscript", self.subscript),
            ("axis dim", self.axis),
            ("axes perm", self.axes),
            ("axis1 axis2 axisa axisb axisc source destination", self.one_axis),
            ("indices ids", self.indices),
            (
                "segment_ids",
                lambda: sorted(draw.integer(0, 2) for _ in range(_least([*self.x.dims, 1][0]))),
            ),
            ("updates", self.updates),
            ("size", self.window if "patches" in name else self.shape),
            ("shape newshape dims", self.shape),
            ("dtype out_type output_type index_type type", self._type),
            ("subscripts equation", among(*EQUATIONS)),
            ("mask", lambda: self._tensor(self.x.dims[: draw.integer(1, 2)], "bool")),
            ("condlist", lambda: [self._tensor(self.x.dims, "bool") for _ in range(2)]),
            ("choicelist", lambda: [self.x, self.alike()]),
            ("mean offset" if "norm" in name else "mean", self.per_channel),
            (
                "variance gamma beta scale bias"
                if re.search("norm.*tion$|bias", name) and "response" not in name
                else "",
                self.per_channel,
            ),
            ("kernel depthwise_kernel depthwise_filter filters filter", self.kernel),
            ("pointwise_kernel pointwise_filter", self.pointwise),
            ("pool_size ksize kernel_size sizes output_size", self.window),
            (
                "strides",
                self._each_axis(among(1, -1, 2)) if "slice" in name else lambda: self.window(1, 2),
            ),
            ("stride dilation dilations dilation_rate rates rate", lambda: self.window(1, 2)),
            ("padding", small(0, 1) if "fold" in name else among(cased("valid"), cased("same"))),
            ("data_format", among(*layouts)),
            (
                "pad_width paddings",
                self._each_axis(lambda: [draw.integer(0, 2), draw.integer(0, 2)]),
            ),
            ("mode", among(*map(cased, modes))),
            ("method interpolation", among(*(methods if "image." in name else quantiles))),
            ("fill_mode", among("constant", "nearest", "reflect")),
            ("start_indices begin", self._each_axis(small(0, 1))),
            ("end", self._each_axis(small(-3, 4))),
            ("repeats multiples", self.repeats),
            (
                "indices_or_sections num_or_size_splits",
                among(2, 1, 3, [1], [1, 2], [1, -1], [0, 1, 1]),
            ),
            ("shift", among(1, -2, 7, [1, 2])),
            ("bins", among([-1, 0, 0.5, 2], [0.1], 4)),
            ("q", among(0.5, 0.3, 1.0, [0.25, 0.9], *[40.0] * ("percentile" in name))),
            ("ord", among(2, 1, 0, 3, -1, 0.5, math.inf, -math.inf, "fro", "euclidean")),
            ("output_shape", self.grown),
            ("align", among("RIGHT_LEFT", "LEFT_RIGHT")),
            ("pattern", among("a b -> b a", "a b c -> a (b c)", "a b c -> (c a) b")),
            ("central_fraction", among(0.5, 0.8)),
            ("layout var dtype_hint range max_norm explicit_paddings output_padding", among(None)),
            ("out_idx", among("int32", "int64")),
            ("num_columns", small(1, 3)),
            ("direction", among("ASCENDING", "DESCENDING")),
            ("side", among("left", "right")),
            ("indexing", among("xy", "ij")),
            ("reduction", among("add", "max", "min", "mul")),
            ("bad_indices_policy", among("", "ERROR")),
            ("epsilon variance_epsilon rtol atol", among(1e-3, 0.5, 1e-12)),
            ("k offset decimals num_lower num_upper", small(-2, 3)),
            (COUNTS, small(1, 4)),
            (OFFSETS, small(0, 2)),
            (NUMBERS, self.number),
            (FLAGS, among(True, False)),
            ("sparse ragged flash_attention retstep", among(False)),
        ]
