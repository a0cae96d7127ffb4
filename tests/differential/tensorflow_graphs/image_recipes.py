"""Operands for convolutions, pools, normalisation and images."""

import numpy as np

from differential.tensorflow_graphs.operands import Data, Given, Kind, kernel_of
from differential.tensorflow_graphs.registry import recipe


class _Window:
    """The shapes and attributes of a window that slides over an image."""

    def __init__(self, s, name, dilates=True, explicit=True):
        self.spatial = 3 if "3D" in name or "Volume" in name else 2
        if name == "Conv":
            self.spatial = s.size(1, 3)
        shape = s.shape(self.spatial + 2, self.spatial + 2)
        self.first = s.draw.chance(0.15)
        self.batch, self.channels = shape[0], shape[1 if self.first else -1]
        sizes = shape[2:] if self.first else shape[1:-1]
        self.sizes = list(sizes) if s.lead else [size + s.size(0, 4) for size in sizes]
        self.window = [s.size(1, min(size, 4)) for size in self.sizes]
        dilated = dilates and s.draw.chance(0.3)
        self.strides = [s.size(1, 1 if dilated and s.draw.chance(0.7) else 3) for _ in sizes]
        self.dilations = [
            s.size(1, 3) if dilated and 3 * (window - 1) < size + 3 else 1
            for window, size in zip(self.window, self.sizes, strict=True)
        ]
        paddings = ["VALID", "SAME", "SAME"] + ["EXPLICIT"] * (explicit and self.spatial == 2)
        self.padding = s.draw.pick(paddings)
        if self.spatial == 3 and self.padding == "SAME" and "Volume" not in name:
            # With longer strides Eigen's kernel pads negatively, against the op's definition.
            self.strides = np.minimum(self.strides, np.array(self.window) + 1).tolist()
        self.pads = [[s.size(0, window - 1) for _ in "ab"] for window in self.window]

    def around(self, spatial, batch=1, channels=1):
        return (batch, channels, *spatial) if self.first else (batch, *spatial, channels)

    def shape(self):
        return self.around(self.sizes, self.batch, self.channels)

    def result(self, channels):
        sizes = np.array(self.sizes)
        if self.padding != "SAME":
            sizes = sizes - (np.array(self.window) - 1) * self.dilations
            sizes += np.sum(self.pads, 1) * (self.padding == "EXPLICIT")
        return self.around(np.maximum(-(-sizes // self.strides), 0).tolist(), self.batch, channels)

    def attrs(self):
        letters = "DHW"[-self.spatial :]
        pads = np.ravel(self.around(self.pads, [0, 0], [0, 0])).tolist()
        return {
            "padding": self.padding,
            "explicit_paddings": pads if self.padding == "EXPLICIT" else [],
            "data_format": f"NC{letters}" if self.first else f"N{letters}C",
            "strides": list(self.around(self.strides)),
            "dilations": list(self.around(self.dilations)),
            "rates": list(self.around(self.dilations)),
            "ksize": list(self.around(self.window)),
            "ksizes": list(self.around(self.window)),
        }


@recipe("Conv Conv2D Conv3D DepthwiseConv2dNative", Kind.SUMS)
def _convolution(s, name):
    w = _Window(s, name)
    groups = s.draw.pick([n for n in (1, 1, 2, w.channels) if w.channels % n == 0])
    if "Depthwise" in name:
        groups, w.strides = 1, w.strides[:1] * 2
    attrs = w.attrs() | {"groups": groups}
    if name == "Conv":
        attrs["data_format"] = "CHANNELS_FIRST" if w.first else "CHANNELS_LAST"
    return Data(w.shape()), kernel_of(*w.window, w.channels // groups, groups * s.size(1, 6)), attrs


@recipe(
    "Conv2DBackpropInput Conv2DBackpropInputV2 Conv3DBackpropInputV2 "
    "DepthwiseConv2dNativeBackpropInput",
    Kind.SUMS,
)
def _transposed_convolution(s, name):
    w, count = _Window(s, name), s.size(1, 4)
    if "Depthwise" in name:
        # TensorFlow's CPU kernel ignores dilations, against the op's definition.
        w.strides, w.dilations = w.strides[:1] * 2, [1, 1]
    result = w.result(count * w.channels if "Depthwise" in name else count)
    original = Data(w.shape()) if name == "Conv2DBackpropInputV2" else list(w.shape())
    return original, kernel_of(*w.window, w.channels, count), Data(result), w.attrs()


@recipe("FusedPadConv2D FusedResizeAndPadConv2D", Kind.SUMS)
def _padded_convolution(s, name):
    # TensorFlow's kernel reads a batch's later images from the rows that it cached of the first.
    shape = (1, s.size(3, 6), s.size(3, 6), s.size())
    pads = [[0, 0], *([s.size(0, 2) for _ in "ab"] for _ in "hw"), [0, 0]]
    size = [[s.size(3, 7), s.size(3, 7)]] if "Resize" in name else []
    kernel = kernel_of(s.size(1, 3), s.size(1, 3), shape[3], s.size())
    image = Given(s.rng.standard_normal(shape))
    return image, *size, pads, kernel, {"strides": [1, s.size(1, 2), s.size(1, 2), 1]}


@recipe("AvgPool AvgPool3D Dilation2D", Kind.SUMS)
@recipe("MaxPool MaxPoolV2 MaxPool3D ExtractImagePatches ExtractVolumePatches", Kind.MOVES)
@recipe("MaxPoolWithArgmax", Kind.JUMPS)
def _pool(s, name):
    w = _Window(s, name, dilates="Pool" not in name, explicit=name == "MaxPool")
    w.first &= "Pool" in name and "Argmax" not in name
    attrs = w.attrs()
    if name in ("MaxPool", "MaxPoolV2") and s.draw.chance(0.1):
        attrs["ksize"] = attrs["strides"] = [1, 1, 1, w.shape()[3]]
    if name == "Dilation2D":
        return Data(w.shape()), kernel_of(*w.window, w.channels), attrs
    return Data(w.shape(), finite=True), attrs["ksize"], attrs["strides"], attrs


@recipe("BiasAdd BiasAddV1", Kind.POINTWISE)
def _bias(s, name):
    shape = s.shape(2, 5)
    first = name == "BiasAdd" and s.draw.chance(0.4)
    bias = Data((shape[1 if first else -1],))
    return Data(shape), bias, {"data_format": "NCHW" if first else "NHWC"}


@recipe("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", Kind.SUMS)
def _batch_norm(s, name):
    shape, first = s.shape(4, 5 if "V3" in name else 4), s.draw.chance(0.3)
    letters = "DHW"[5 - len(shape) :]
    each = (shape[1 if first else -1],)
    attrs = {"data_format": f"NC{letters}" if first else f"N{letters}C", "results": 3}
    x = Data(shape, s.draw.pick([None, None, (200, 400)]))
    return x, Data(each), Data(each), Data(each, x.between), Data(each, (0, 3)), attrs


@recipe("LRN", Kind.SUMS)
def _lrn(s, name):
    return Data(s.shape(4, 4)), {"depth_radius": s.size(0, 3)}


@recipe("Softmax LogSoftmax", Kind.SUMS)
def _softmax(s, name):
    return [Data(s.shape(1, empty=True), s.draw.pick([None, (-60, 60)]))]


@recipe("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits", Kind.SUMS)
def _cross_entropy(s, name):
    shape = s.shape(2, 2)
    return Data(shape), s.indices(shape[:1], shape[1]) if "Sparse" in name else Data(shape, (0, 1))


def image(s):
    """Long enough on one side for the rounding of a scale to tell."""
    shape = s.shape(4, 4)
    return shape if s.lead else (min(shape[0], 2), s.size(1, 30), shape[2], min(shape[3], 3))


@recipe("ResizeBilinear ResizeBicubic ResizeArea", Kind.SUMS)
@recipe("ResizeNearestNeighbor", Kind.MOVES)
def _resize(s, name):
    return Data(image(s)), Given([s.size(1, 45), s.size(1, 9)])


@recipe("ScaleAndTranslate", Kind.JUMPS_AND_SUMS)
def _scale(s, name):
    shape, size = image(s), [s.size(1, 45), s.size(1, 9)]
    scale = np.float32(size) / np.float32(shape[1:3])
    filters = [
        "lanczos3",
        "lanczos5",
        "gaussian",
        "box",
        "triangle",
        "keyscubic",
        "mitchellcubic",
        "lanczos1",
    ]
    shift = s.draw.pick([0, 0.5], [9, 1])
    return Data(shape), size, scale.tolist(), [shift, 0], {"kernel_type": s.draw.pick(filters)}


@recipe("CropAndResize", Kind.JUMPS_AND_SUMS)
def _crop(s, name):
    shape, count = s.shape(4, 4), s.size(1, 3)
    boxes = s.draw.pick(
        [Data((count, 4), (-0.2, 1.2)), Given(s.rng.integers(0, 5, (count, 4)) / 4)]
    )
    return Data(shape), boxes, s.indices((count,), shape[0]), Given([s.size(), s.size()])


@recipe("ImageProjectiveTransformV2 ImageProjectiveTransformV3", Kind.JUMPS_AND_SUMS)
def _warp(s, name):
    shape = s.shape(4, 4)
    spread = [0.5, 0.5, 5, 0.5, 0.5, 5, 0.02, 0.02]
    moves = s.rng.standard_normal((s.draw.pick([1, shape[0]]), 8)) * spread
    attrs = {
        "interpolation": s.draw.pick(["NEAREST", "BILINEAR"]),
        "fill_mode": s.draw.pick(["CONSTANT", "REFLECT", "WRAP", "NEAREST"]),
    }
    if attrs["interpolation"] == "BILINEAR":
        attrs["dtype"] = "float32"  # An integer would be cut from a sum that has been rounded.
    transforms = Given(moves + np.array([1, 0, 0, 0, 1, 0, 0, 0]))
    return Data(shape), transforms, [s.size(), s.size()], Given(s.size(0, 3)), attrs


@recipe("AdjustContrastv2 AdjustHue AdjustSaturation HSVToRGB RGBToHSV", Kind.JUMPS_AND_SUMS)
def _colours(s, name):
    return Data((*s.shape(2, 3), 3), (0, 1)), Data((), (-1, 1) if "Hue" in name else (0, 2))
