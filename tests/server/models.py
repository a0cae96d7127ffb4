"""Small models whose answers are plain to see. Each function writes one version's folder."""

import numpy as np
import onnx
import tensorflow as tf
from onnx import numpy_helper, parser

ECHOED = [np.bool_, np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64]
ECHOED += [np.uint64, np.float16, np.float32, np.float64, np.object_]


def write_onnx(folder, text, **weights):
    model = parser.parse_model(f'<ir_version: 9, opset_import: ["": 19]> {text}')
    model.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    draft = folder.with_name("draft")
    draft.mkdir(parents=True)
    onnx.save(model, draft / "model.onnx")
    draft.rename(folder)
    return folder.parent


def scale(folder, factor=2):
    return write_onnx(
        folder, "g (float[N,2] x) => (float[N,2] y) { y = Mul(x, k) }", k=np.float32(factor)
    )


def lookup(folder, rows=3):
    """It fails for an id past its table, whose row i holds i."""
    table = np.arange(rows, dtype=np.float32)
    return write_onnx(folder, "g (int64[N] id) => (float[N] y) { y = Gather(t, id) }", t=table)


def echo(folder):
    """Each type has its ports, such as `in_int8` and `out_int8`."""
    onnx_names = {"float32": "float", "float64": "double", "object": "string"}
    names = [np.dtype(each).name for each in ECHOED]
    text = "g ({}) => ({}) {{ {} }}".format(
        ", ".join(f"{onnx_names.get(name, name)}[N,M] in_{name}" for name in names),
        ", ".join(f"{onnx_names.get(name, name)}[N,M] out_{name}" for name in names),
        " ".join(f"out_{name} = Identity(in_{name})\n" for name in names),
    )
    return write_onnx(folder, text)


def extremes(dtype):
    if dtype is np.object_:
        return np.array([[b"", 'a"\n\0é'.encode()]], object)
    if dtype is np.bool_:
        return np.array([[False, True]])
    limits = np.iinfo(dtype) if np.issubdtype(dtype, np.integer) else np.finfo(dtype)
    return np.array([[limits.min, limits.max]], dtype)


ENDLESS = 2**60


def count(folder):
    """It counts to `steps`, one at a time."""
    text = """g (int64 steps) => (int64 y) {
        y = Loop(steps, , zero) <body = b (int64 i, bool go, int64 a) => (bool on, int64 b) {
            on = Identity(go)
            b = Add(a, one)
        }>
    }"""
    return write_onnx(folder, text, zero=np.int64(0), one=np.int64(1))


def signatures(folder):
    module = tf.Module()
    module.total = tf.Variable(0.0)
    features = {
        "x": tf.io.FixedLenFeature([], tf.float32),
        "n": tf.io.FixedLenFeature([], tf.int64, 1),
        "word": tf.io.FixedLenFeature([], tf.string, "none"),
    }

    def classify(inputs):
        parsed = tf.io.parse_example(inputs, features)
        words = tf.stack([parsed["word"], tf.fill(tf.shape(inputs), "other")], 1)
        return {"classes": words, "scores": tf.stack([parsed["x"], 1 - parsed["x"]], 1)}

    def regress(inputs):
        parsed = tf.io.parse_example(inputs, features)
        return {"outputs": parsed["x"] * tf.cast(parsed["n"], tf.float32)}

    def pair(a, text):
        return {"twice": 2 * a, "text": text, "text_bytes": text}

    def traced(function, **specs):
        named = [tf.TensorSpec(*spec, name) for name, spec in specs.items()]
        return tf.function(function, autograph=False).get_concrete_function(*named)

    examples = ([None], tf.string)
    functions = {
        "classify": traced(classify, inputs=examples),
        "regress": traced(regress, inputs=examples),
        "serving_default": traced(pair, a=([None, 2], tf.float32), text=examples),
        "sum": traced(lambda a: {"sum": tf.reduce_sum(a)}, a=([None], tf.float32)),
        "add": traced(lambda a: {"total": module.total.assign_add(a)}, a=([], tf.float32)),
        "read": traced(lambda a: {"total": module.total + a}, a=([], tf.float32)),
    }
    tf.saved_model.save(module, str(folder), functions)
    return folder.parent
