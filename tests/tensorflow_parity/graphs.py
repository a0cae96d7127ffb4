"""TensorFlow's ops, many to a graph."""

from functools import partial

import numpy as np
import tensorflow as tf

from tensorflow_parity.case import write_case
from tensorflow_parity.saving import factors, freeze, kernel, noise, save_function, v1

raw = tf.raw_ops


def arithmetic(x):
    positive, unit, whole = tf.abs(x) + 0.1, tf.tanh(x) * 0.9, tf.cast(x * 10, tf.int32)
    y = x[:, ::-1] + 0.05
    outputs = {}
    for names, operands in [
        ("Abs Asinh Atan Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor IsFinite IsInf IsNan", [x]),
        ("Neg Relu Relu6 Rint Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Square", [x]),
        ("Softmax LogSoftmax ZerosLike OnesLike", [x]),
        ("Inv Log Log1p Reciprocal Rsqrt Sqrt", [positive]),
        ("Acos Asin Atanh Tan", [unit]),
        ("AddV2 Sub Mul RealDiv Maximum Minimum SquaredDifference Equal NotEqual", [x, y]),
        ("Less LessEqual Greater GreaterEqual", [x, y]),
        ("DivNoNan MulNoNan", [x, tf.round(y)]),
        ("Pow", [positive, y]),
        ("FloorDiv FloorMod Mod Div", [whole, tf.constant(-3)]),
        ("LogicalAnd LogicalOr", [x > 0, y > 0]),
    ]:
        for name in names.split():
            op = getattr(raw, name)
            keywords = op.__signature__.parameters
            outputs[name] = op(**dict(zip(keywords, operands, strict=False)))
    for name in ["sum", "mean", "max", "min", "prod", "logsumexp", "std"]:
        outputs[name] = getattr(tf.math, f"reduce_{name}")(x, [1, -1], keepdims=name < "n")
    top = tf.math.top_k(x, 3)
    return outputs | {
        "any": tf.reduce_any(x > 1, 1),
        "all": tf.reduce_all(x > -1, -1),
        "add_n": tf.add_n([x, y, x]),
        "argmax": tf.argmax(x, 1),
        "argmin": tf.argmin(x, -1, tf.int32),
        "clip": raw.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=0.3),
        "cumsum": tf.cumsum(x, 1, exclusive=True, reverse=True),
        "gelu": tf.nn.gelu(x),
        "gelu_tanh": tf.nn.gelu(x, approximate=True),
        "leaky": tf.nn.leaky_relu(x),
        "silu": tf.nn.silu(x),
        "product": tf.matmul(x, y, transpose_b=True),
        "tensordot": tf.tensordot(x, kernel(6, 3), 1),
        "einsum": tf.einsum("...ij,jkl->...lik", x, kernel(6, 3, 2)),
        "rows": v1.where(x[:, 0, 0] > 0, x, y),
        "select": tf.where(x > 0, x, 0.5),
        "top_values": top.values,
        "top_indices": top.indices,
    }


def movement(x):
    batch, pads = tf.shape(x)[0], [[0, 0], [1, 2], [2, 0], [0, 0]]
    ids = tf.argmax(x[:, :, 0], -1) % 4
    return {
        "masks": x[:, None, ..., -1],
        "backwards": x[::-1, 3:0:-2, 1, None, 2:],
        "by_size": x[: batch - 1, -3:],
        "slice": tf.slice(x, [0, 1, 0, 2], [-1, 2, -1, 3]),
        "split": tf.split(x, 2, 3)[1],
        "split_v": tf.split(x, [1, -1, 2], 2)[1],
        "unstack": tf.unstack(x, axis=1)[2],
        "stack": tf.stack([x, -x], -2),
        "concat": tf.concat([x, x[:, :1]], 1),
        "reshape": tf.reshape(x, [batch, -1, tf.shape(x)[3]]),
        "squeeze": tf.squeeze(x[:, :1, :, :1], [1, -1]),
        "transpose": tf.transpose(x, [3, 0, 2, 1]),
        "tile": tf.tile(x, [1, 2, 1, 3]),
        "reverse": tf.reverse(x, [1, -1]),
        "pad": tf.pad(x, pads, constant_values=2.0),
        "reflect": tf.pad(x, pads, "REFLECT"),
        "symmetric": tf.pad(x, pads, "SYMMETRIC"),
        "gather": tf.gather(x, [[2, 0], [1, 1]], axis=2),
        "gather_batch": tf.gather(x, ids, batch_dims=1),
        "gather_nd": tf.gather_nd(x, [[1, 2], [0, 3]]),
        "scatter": tf.scatter_nd([[1], [1], [3]], x[0, :3], [5, 6, 8]),
        "update": tf.tensor_scatter_nd_update(x, [[0, 1]], x[1, :1]),
        "one_hot": tf.one_hot(ids - 1, 3, 2.0, -1.0, axis=1),
        "band": tf.linalg.band_part(x, 1, -1),
        "fill": tf.fill([batch, 2], tf.size(x) + tf.rank(x)),
        "range": tf.range(batch, 9, 2),
        "broadcast": tf.broadcast_to(x[:, :1], tf.shape(x)),
        "to_space": tf.nn.depth_to_space(x, 2),
        "to_depth": tf.nn.space_to_depth(x, 2),
        "to_batch": tf.space_to_batch(x, [2, 3], [[1, 1], [0, 3]]),
        "from_batch": tf.batch_to_space(x, [2], [[1, 2]]),
    }


def images(x):
    outputs = {}
    batch, volume = tf.shape(x)[0], tf.stack([x, -x, x * x], 1)
    for pad in ["SAME", "VALID"]:
        size = [9, 10] if pad == "SAME" else [12, 11]
        outputs |= {
            f"conv_{pad}": tf.nn.conv2d(x, kernel(3, 2, 4, 5), [2, 3], pad),
            f"dilated_{pad}": tf.nn.conv2d(x, kernel(3, 3, 4, 5), 1, pad, dilations=2),
            f"atrous_{pad}": tf.nn.atrous_conv2d(x, kernel(3, 2, 4, 5), 3, pad),
            f"atrous_1d_{pad}": tf.nn.convolution(x[:, 0], kernel(2, 4, 3), 1, pad, dilations=[4]),
            f"depthwise_{pad}": tf.nn.depthwise_conv2d(x, kernel(3, 3, 4, 2), [1, 2, 2, 1], pad),
            f"depthwise_atrous_{pad}": tf.nn.depthwise_conv2d(
                x, kernel(3, 3, 4, 1), [1] * 4, pad, dilations=[2, 3]
            ),
            f"transposed_{pad}": tf.nn.conv2d_transpose(
                x[:, :5, :5], kernel(3, 3, 2, 4), [batch, *size, 2], 2, pad
            ),
            f"conv3d_{pad}": tf.nn.conv3d(volume, kernel(2, 3, 2, 4, 3), [1, 1, 2, 2, 1], pad),
            f"max_{pad}": tf.nn.max_pool2d(x, 3, 2, pad),
            f"average_{pad}": tf.nn.avg_pool2d(x, [3, 4], 2, pad),
            f"average3d_{pad}": tf.nn.avg_pool3d(volume, 2, 2, pad),
        }
    for name in ["ResizeBilinear", "ResizeNearestNeighbor"]:
        for corners, centres in [(False, False), (True, False), (False, True)]:
            outputs[f"{name}_{corners}_{centres}"] = getattr(raw, name)(
                images=x, size=[14, 7], align_corners=corners, half_pixel_centers=centres
            )
    norm = partial(v1.nn.fused_batch_norm, x, factors(4), noise(4))
    return outputs | {
        # TensorFlow looks cubic weights up in 1024 steps, which these sizes hit exactly.
        "bicubic": tf.image.resize(x, [18, 20], "bicubic"),
        "bicubic_old": raw.ResizeBicubic(images=x, size=[18, 20]),
        "explicit": tf.nn.conv2d(x, kernel(3, 3, 4, 5), 1, [[0, 0], [2, 0], [1, 3], [0, 0]]),
        "grouped": tf.nn.conv2d(x, kernel(3, 3, 2, 6), 1, "SAME"),
        "lrn": tf.nn.local_response_normalization(x, 1, 2.0, 0.3, 0.75),
        "norm": norm(noise(4), factors(4), is_training=False)[0],
        "norm_of_batch": norm()[0],
        "bias_first": tf.nn.bias_add(x, noise(9), "NCHW"),
    }


def by_data(x):
    def step(i, total, rows):
        return i + 1, total * 0.5 + x[:, i], rows.write(i, total)

    rows = tf.TensorArray(tf.float32, 5)
    _, total, rows = tf.while_loop(lambda i, *_: i < 5, step, [0, tf.zeros_like(x[:, 0]), rows])
    corners = tf.reshape(x, [-1, 2])
    boxes = tf.concat([corners, corners + 1.5], 1)
    with tf.control_dependencies([tf.debugging.assert_less(x, 100.0)]):
        checked = x + 1
    return {
        "if": tf.cond(tf.reduce_sum(x) > 0, lambda: x * 2, lambda: x - 1),
        "while": total,
        "rows": rows.stack(),
        "map": tf.map_fn(tf.nn.softmax, x),
        "mask": tf.boolean_mask(x, x > 0.5),
        "nms": tf.image.non_max_suppression(boxes, corners[:, 0], 6, 0.3, -0.5),
        "checked": checked,
    }


def make_function(function, shape, folder):
    save_function(folder, function, {"x": noise(*shape)}, ["saved_model", "frozen"])


def make_switches(folder):
    """Conditionals as TensorFlow 1 writes them: nested, and on a flag as well as on data."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        x, flag = v1.placeholder(tf.float32, [None, 3], "x"), v1.placeholder(tf.bool, [], "flag")
        inner = partial(tf.cond, tf.reduce_sum(x) > 0, lambda: x * x, lambda: -x)
        offset = tf.cond(flag, lambda: tf.constant(1.0), lambda: tf.constant(2.0))
        y = tf.add(tf.cond(flag, inner, lambda: x * 3), offset, "y")
        freeze(session, folder / "model.pb", ["y"])
        for index, (sign, truth) in enumerate([(1, True), (-1, True), (1, False)]):
            inputs = {"x": sign * factors(2, 3), "flag": np.array(truth)}
            expected = session.run(y, {x: inputs["x"], flag: truth})
            write_case(folder / "model.pb", inputs, {"y": expected}, label=f"way_{index}")
    v1.enable_control_flow_v2()


MAKERS = {
    "arithmetic": partial(make_function, arithmetic, (3, 4, 6)),
    "movement": partial(make_function, movement, (2, 4, 6, 8)),
    "images": partial(make_function, images, (2, 9, 10, 4)),
    "by_data": partial(make_function, by_data, (3, 5, 2)),
    "switches": make_switches,
}
