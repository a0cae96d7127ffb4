"""Recipes for convolutions, pools and the ops that resample images."""

import math

import numpy as np

from differential.onnx_graphs.call import RecipeBook
from differential.onnx_graphs.values import dims

recipe = RecipeBook()

IMAGES = [4, 4, 3, 5]
_AUTO_PADS = ["NOTSET", "NOTSET", "NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"]


def window(c, spatial, fits=True):
    """Sets a window's attributes, and gives its size and the number of its places on each axis."""
    count = len(spatial)
    mode = c.set("auto_pad", *_AUTO_PADS) or "NOTSET"
    strides = c.set("strides", c.integers(count, 1, 3)) or [1] * count
    dilations = c.set("dilations", [1] * count, c.integers(count, 1, 2)) or [1] * count
    kernel = c.draw.pick([c.integers(count, 1, 4), [3] * count, [1] * count], [4, 2, 1])
    has_pads = mode == "NOTSET" and c.draw.chance(0.7)
    pads, places = [0] * 2 * count, []
    for i, size in enumerate(spatial):
        before, after = c.integers(2, 0, kernel[i] - 1) if has_pads else (0, 0)
        if fits and not mode.startswith("SAME"):
            kernel[i] = min(kernel[i], (size + before + after - 1) // dilations[i] + 1)
            if max(before, after) >= kernel[i]:
                kernel[i], before, after = 1, 0, 0
        pads[i], pads[count + i] = before, after
        room = size + before + after - (kernel[i] - 1) * dilations[i] - 1
        places.append(room // strides[i] + 1)
    c.set("pads", pads if has_pads else None, needed=True)
    c.set("kernel_shape", kernel)
    return kernel, places


def convolution_shape(c, shape):
    """Sets a convolution's attributes, and gives the weights' shape and the window's places."""
    channels = shape[1]
    groups = c.set("group", *(g for g in [1, channels, 2, 3] if channels % g == 0)) or 1
    kernel, places = window(c, shape[2:])
    filters = groups * c.draw.pick([1, 2, 3, 17] if groups < 4 else [1, 2])
    return [filters, channels // groups, *kernel], places


@recipe("Conv")
def conv(c):
    weights, _ = convolution_shape(c, c.first(IMAGES))
    c.data(1, weights, gentle=True)
    c.data(2, weights[:1])


@recipe("ConvTranspose")
def conv_transpose(c):
    _, channels, *spatial = c.first(IMAGES)
    groups = c.set("group", *(g for g in [1, channels, 2] if channels % g == 0)) or 1
    kernel, _ = window(c, spatial, fits=False)
    filters = c.draw.integer(1, 3)
    c.data(1, [channels, filters, *kernel], gentle=True)
    c.data(2, [groups * filters])
    strides = c.attribute("strides") or [1] * len(spatial)
    c.set("output_padding", [c.draw.integer(0, stride - 1) for stride in strides])
    sizes = [
        max((size - 1) * stride + c.draw.integer(0, extent), 1)
        for size, stride, extent in zip(spatial, strides, kernel, strict=True)
    ]
    c.set("output_shape", None, sizes)


@recipe("DeformConv")
def deform_conv(c):
    shape = c.first([4])
    weights, places = convolution_shape(c, shape)
    offset_groups = c.set("offset_group", *(g for g in [1, 2] if shape[1] % g == 0)) or 1
    taps = offset_groups * math.prod(weights[2:])
    c.data(1, weights, gentle=True)
    c.data(2, [shape[0], 2 * taps, *places], gentle=True)
    c.data(3, weights[:1])
    c.data(4, [shape[0], taps, *places], (0, 1))


@recipe("CausalConvWithState")
def causal_conv(c):
    batch, channels, _ = c.first([3])
    size = c.draw.integer(1, 4)
    c.data(1, [channels, 1, size], gentle=True)
    c.data(2, [channels])
    c.data(3, [batch, channels, (size - 1) * (c.set("dilation", 1, 2) or 1)])


@recipe("AveragePool LpPool MaxPool")
def pool(c):
    window(c, c.first(IMAGES)[2:])
    c.set("ceil_mode", 0, 1)


@recipe("GlobalAveragePool GlobalLpPool GlobalMaxPool")
def global_pool(c):
    c.first(IMAGES)


@recipe("MaxUnpool")
def max_unpool(c):
    shape = c.first(IMAGES)
    kernel = c.set("kernel_shape", c.integers(len(shape) - 2, 2, 3))
    strides = c.set("strides", kernel) or [1] * len(kernel)
    pads = c.set("pads", [0] * len(kernel) + c.integers(len(kernel), 0, 1)) or [0] * len(kernel)
    spatial = (np.array(shape[2:]) - 1) * strides + kernel - pads[-len(kernel) :]
    whole = [*shape[:2], *spatial]
    c.fixed(1, c.rng.choice(math.prod(whole), shape, replace=False))
    c.fixed(2, [*whole[:-1], whole[-1] + c.draw.integer(0, 1)])


@recipe("Col2Im")
def col2im(c):
    image = dims(c.draw, c.draw.integer(1, 3), 2)
    kernel, places = window(c, image)
    c.data(0, [2, c.draw.integer(1, 2) * math.prod(kernel), math.prod(places)])
    c.fixed(1, image)
    c.fixed(2, kernel)


_SCALES = [2, 1, 3, 1.5, 1.7, 0.5, 0.2, 0.6, 0.75, 1 / 3]


@recipe("Resize Upsample")
def resize(c):
    shape = c.first([4, 4, 4, 2, 3, 5])
    rank = len(shape)
    mode = c.set("mode", "nearest", "linear", *["cubic"] * (c.opset >= 11)) or "nearest"
    first = 0 if (mode == "nearest" and c.draw.chance(0.3)) or rank < 4 else 2
    axes = c.set("axes", [c.signed(a, rank) for a in c.draw.shuffled(range(first, rank))])
    axes = [axis % rank for axis in axes or range(rank)]
    scales = []
    for axis in axes:
        least = 1 if c.op == "Upsample" else 1 / shape[axis]
        scales.append(c.draw.pick([s for s in _SCALES if s >= least]) if axis >= first else 1)
    if c.opset < 11:
        c.set("scales", [float(scale) for scale in scales])
        c.fixed(1, scales)
        return
    modes = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    modes += ["tf_crop_and_resize", *["half_pixel_symmetric"] * (c.opset >= 19)]
    modes += ["tf_half_pixel_for_nn"] * (c.opset < 13 and mode == "nearest")
    crops = c.set("coordinate_transformation_mode", *modes) == "tf_crop_and_resize"
    c.set("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    c.set("cubic_coeff_a", -0.75, -0.5)
    c.set("extrapolation_value", 0.0, 10.0)
    c.set("exclude_outside", 0, int(mode == "cubic"))
    c.set("antialias", 0, int(mode != "nearest"))
    starts = [c.draw.pick([0, 0.125, -0.25]) if axis >= first else 0 for axis in axes]
    ends = [c.draw.pick([1, 0.625, 1.25]) if axis >= first else 1 for axis in axes]
    c.bind(1, "f4")
    c.fixed(1, starts + ends if crops or c.draw.chance(0.3) else [], needed=crops)
    by_size = c.draw.chance(0.5)
    keeps = by_size and min(axes) >= first
    c.set("keep_aspect_ratio_policy", "stretch", *["not_larger", "not_smaller"] * keeps)
    c.omit(2, 3)
    if not by_size or c.opset < 13:
        c.fixed(2, [] if by_size else scales, needed=True)
    if by_size:
        c.fixed(3, [c.draw.integer(1, 9) if a >= first else shape[a] for a in axes], needed=True)


@recipe("GridSample")
def grid_sample(c):
    shape = c.first([4, 4, 5] if c.opset >= 20 else [4])
    axes, prefix = len(shape) - 2, "" if c.opset >= 20 else "bi"
    c.set("mode", f"{prefix}linear", "nearest", *[f"{prefix}cubic"] * (axes == 2))
    c.set("padding_mode", "zeros", "border", "reflection")
    c.bind(1, c.dtype(0) if c.dtype(0).kind == "f" else "f4")
    c.data(1, [shape[0], *c.integers(axes, 1, 3), axes], c.draw.pick([(-1, 1), (-3, 3)]))


@recipe("AffineGrid")
def affine_grid(c):
    batch, axes = c.draw.integer(1, 2), c.draw.integer(2, 3)
    c.data(0, [batch, axes, axes + 1], gentle=True)
    c.fixed(1, [batch, 3, *c.integers(axes, 1, 4)])


def _boxes(c, count, size):
    corners = c.rng.integers(-2, 4 * size, (count, 2, 2)) / 4
    return np.sort(corners, axis=1).reshape(count, 4)


@recipe("RoiAlign MaxRoiPool")
def region_pool(c):
    shape = c.first([4])
    count = c.draw.integer(1, 3)
    boxes, images = _boxes(c, count, max(shape[2:])), c.integers(count, 0, shape[0] - 1)
    c.fixed(1, boxes if c.op == "RoiAlign" else np.column_stack([images, boxes]))
    c.fixed(2, images)
    c.set("spatial_scale", 1.0, 0.5, 2.0)
    c.set("pooled_shape", c.integers(2, 1, 3))
    c.set("output_height", 2, 1, 4)
    c.set("output_width", 2, 1, 4)
    c.set("sampling_ratio", 0, 1, 2)
    c.set("mode", "avg", "max")
    c.set("coordinate_transformation_mode", "half_pixel", "output_half_pixel")


@recipe("NonMaxSuppression")
def non_max_suppression(c):
    batch, classes, count = c.draw.integer(1, 2), c.draw.integer(1, 2), c.draw.integer(1, 7)
    c.data(0, [batch, count, 4], (0, 4))
    c.data(1, [batch, classes, count], gentle=True)
    shape = c.draw.pick([[1], []])
    c.fixed(2, np.full(shape, c.draw.pick([3, 0, 1, 2**63 - 1])))
    c.fixed(3, np.full(shape, c.draw.pick([0.3, 0, 1])))
    c.fixed(4, np.full(shape, c.draw.pick([0, 0.5, -1])))
