"""Recipes for the ops on quantised integers, those of com.microsoft among them."""

import math

import numpy as np

from differential.onnx_graphs.call import RecipeBook
from differential.onnx_graphs.image_recipes import IMAGES, convolution_shape, window
from differential.onnx_graphs.math_recipes import product_shape
from differential.onnx_graphs.schemas import code_of
from differential.onnx_graphs.values import broadcastable, dims

recipe = RecipeBook()

_F32 = np.dtype("f4")


def _codes(c, index, shape, dtype=None):
    dtype = dtype or c.dtype(index)
    info = np.iinfo(dtype)
    # Without VNNI, ONNX Runtime's products of u8 and i8 saturate beyond seven bits of weight.
    bound = 63 if index and dtype.kind == "i" and c.op in _PRODUCTS else 5000
    c.data(index, shape, (max(info.min, -bound), min(info.max, bound)), dtype=dtype)


def _zero_point(c, index, dtype, shape=(), needed=False):
    middle = 0 if dtype.kind == "i" else 120
    offsets = c.rng.integers(-9, 10, shape) * (dtype.itemsize < 4)
    return c.fixed(index, middle + offsets, needed, dtype)


def _grid(c, index, dtype, scale, shape=(), scale_type=None):
    """A scale, and after it a zero point."""
    # ONNX Runtime's schemas call more of them optional than its kernels survive without.
    needed = c.op != "QuantizeLinear" and c.op != "DequantizeLinear"
    c.fixed(index, scale * c.rng.choice([1, 0.5, 0.73, 1.9], shape), True, scale_type)
    return _zero_point(c, index + 1, dtype, shape, needed)


def _quantized(c, index, shape, dtype=None, each=()):
    dtype = dtype or c.dtype(index)
    _codes(c, index, shape, dtype)
    _grid(c, index + 1, dtype, 1 / 32, each, _F32 if c.schema.domain else None)


def _parameter_shape(c, shape):
    """For a whole tensor, for each entry of an axis, or for each block along it."""
    axis = c.axis(len(shape), 1) if "axis" in c.schema.attributes else None
    block = c.set("block_size", 0, 0, 2, 3)
    if block:
        return [*shape[:axis], math.ceil(shape[axis] / block), *shape[axis + 1 :]]
    return c.draw.pick([[], [1], *([[shape[axis]]] * 2 if axis is not None else [])])


@recipe("QuantizeLinear")
def quantize(c):
    c.bind(0, c.draw.pick(["f4", "f4", "f4", "f2"] if c.opset >= 19 else ["f4"]))
    c.bind(1, c.dtype(0))
    each = _parameter_shape(c, c.first(range(1, 5)))
    dtype = c.draw.pick([t for t in c.schema.outputs[0].dtypes if t.itemsize < 4])
    has_zero = _grid(c, 1, dtype, c.draw.pick([0.5, 0.01]), each)
    c.set("output_dtype", code_of(dtype), needed=not has_zero and c.draw.chance(0.5))
    c.set("precision", code_of(c.dtype(0)))


@recipe("DequantizeLinear")
def dequantize(c):
    shape = dims(c.draw, c.draw.integer(1, 4))
    _codes(c, 0, shape)
    _grid(c, 1, c.dtype(0), 0.25, _parameter_shape(c, shape))
    c.set("output_dtype", code_of(c.dtype(1)), 1)


@recipe("DynamicQuantizeLinear")
def dynamic_quantize(c):
    c.first(range(1, 5))


_PRODUCTS = {"ConvInteger", "MatMulInteger", "QGemm", "QLinearConv", "QLinearMatMul"}


def _bind_product_types(c, weights, result=None):
    """The pairs that ONNX Runtime has kernels for."""
    x, w = c.draw.pick([("u1", "i1"), ("u1", "u1"), ("i1", "i1")])
    c.bind(0, x)
    c.bind(weights, w)
    if result:
        c.bind(result, x)


def _in_layout(c, shape):
    return [shape[0], *shape[2:], shape[1]] if c.set("channels_last", 0, 1) else shape


@recipe("MatMulInteger ConvInteger")
def integer_product(c):
    _bind_product_types(c, 1)
    is_conv = c.op == "ConvInteger"
    shape = dims(c.draw, c.draw.pick(IMAGES) if is_conv else c.draw.integer(2, 4))
    weights = convolution_shape(c, shape)[0] if is_conv else product_shape(c, shape)
    _codes(c, 0, shape)
    _codes(c, 1, weights)
    _zero_point(c, 2, c.dtype(0), c.draw.pick([[], [1]]))
    by_column = not is_conv and len(weights) == 2 and c.draw.chance(0.5)
    _zero_point(c, 3, c.dtype(1), weights[1:] if by_column else [])


@recipe("QLinearConv")
def quantized_conv(c):
    _bind_product_types(c, 3, 7)
    shape = dims(c.draw, c.draw.pick(IMAGES))
    weights, _ = convolution_shape(c, shape)
    _quantized(c, 0, _in_layout(c, shape))
    each = c.draw.pick([[], weights[:1]])
    _quantized(c, 3, weights, each=each)
    c.fixed(5, np.full(each, 0 if c.dtype(3).kind == "i" else 128))
    _grid(c, 6, c.dtype(7), 0.25)
    c.data(8, weights[:1], (-3000, 3000))


@recipe("QLinearMatMul")
def quantized_mat_mul(c):
    _bind_product_types(c, 3, 7)
    shape = dims(c.draw, c.draw.integer(2, 4))
    weights = product_shape(c, shape)
    _quantized(c, 0, shape)
    _quantized(c, 3, weights, each=weights[1:] if len(weights) == 2 and c.draw.chance(0.5) else [])
    _grid(c, 6, c.dtype(7), 0.25)


@recipe("QGemm")
def quantized_gemm(c):
    _bind_product_types(c, 3)
    rows, depth, columns = dims(c.draw, 3)
    _quantized(c, 0, [rows, depth][:: -1 if c.set("transA", 0, 1) else 1])
    weights = [depth, columns][:: -1 if c.set("transB", 0, 1) else 1]
    _quantized(c, 3, weights, each=c.draw.pick([[], [columns]]))
    c.data(6, broadcastable(c.draw, [rows, columns]), (-3000, 3000))
    c.set("alpha", 1.0, 0.5)
    c.omit(7, 8)
    if c.draw.chance(0.7):
        _grid(c, 7, c.dtype(0), 0.25)


@recipe("QLinearAdd QLinearMul QLinearLeakyRelu QLinearSigmoid")
def quantized_elementwise(c):
    shape = dims(c.draw, c.draw.integer(1, 4))
    _quantized(c, 0, shape)
    if len(c.schema.inputs) > 5:
        _quantized(c, 3, broadcastable(c.draw, shape))
    _grid(c, len(c.schema.inputs) - 2, c.dtype(0), 1 / 128 if "Sigmoid" in c.op else 1 / 16)


@recipe("QLinearAveragePool QLinearGlobalAveragePool")
def quantized_pool(c):
    shape = dims(c.draw, c.draw.pick(IMAGES))
    _quantized(c, 0, _in_layout(c, shape))
    _grid(c, 3, c.dtype(0), 1 / 32)
    window(c, shape[2:])
    c.set("ceil_mode", 0, 1)


@recipe("QLinearSoftmax")
def quantized_softmax(c):
    shape = dims(c.draw, c.draw.integer(1, 4))
    _quantized(c, 0, shape)
    c.fixed(3, 1 / 256)
    c.fixed(4, np.iinfo(c.dtype(0)).min)
    c.axis(len(shape), -1)
    c.set("opset", 13, 11, 17, 1)


@recipe("QLinearConcat")
def quantized_concat(c):
    shape = dims(c.draw, c.draw.integer(1, 4))
    axis = c.axis(len(shape), 0)
    _grid(c, 0, c.dtype(1), 1 / 32)
    for part in range(c.draw.integer(1, 3)):
        shape[axis] = c.draw.integer(1, 3)
        _quantized(c, 2 + 3 * part, shape, c.dtype(1))


@recipe("QLinearWhere")
def quantized_where(c):
    shape = dims(c.draw, c.draw.integer(1, 4))
    c.data(0, broadcastable(c.draw, shape))
    _quantized(c, 1, shape)
    _quantized(c, 4, broadcastable(c.draw, shape))
    _grid(c, 7, c.dtype(1), 1 / 32)
