"""Gives models random weights, and saves them as cases in each format."""

import contextlib
import io

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from tensorflow_parity.case import write_case

RANDOM = np.random.default_rng(1)
v1 = tf.compat.v1


def noise(*shape):
    return RANDOM.standard_normal(shape, dtype=np.float32)


def kernel(*shape):
    """Keeps the scale of its input through a ReLU."""
    return noise(*shape) * np.float32(np.sqrt(2 / np.prod(shape[:-1])))


def factors(*shape):
    return RANDOM.uniform(0.7, 1.3, shape).astype(np.float32)


def randomize(model):
    """The default weights are zeros and ones, or fade to nothing, and would hide mistakes."""
    for weight in model.weights:
        name, shape = weight.name.split("/")[-1], tuple(weight.shape)
        if any(word in name for word in ("gamma", "scale", "variance")):
            weight.assign(factors(*shape))
        elif "kernel" in name:
            weight.assign(kernel(*shape) * (0.5 if "recurrent" in name else 1))
        elif "count" not in name:
            weight.assign(noise(*shape) * np.float32(0.2))
    for layer in model._flatten_layers():
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()  # It computes with copies of its weights.


def fit_batch_norms(model, images):
    norms = [layer for layer in model._flatten_layers() if hasattr(layer, "moving_mean")]
    for layer in norms:
        layer.momentum = 0.0
    if norms:
        model(images, training=True)


def save_function(folder, function, inputs, formats, owner=None):
    """`function` maps arrays by keyword to a dictionary. The first dimension is left open."""
    specs = {
        name: tf.TensorSpec((None, *x.shape[1:]) if x.ndim else (), x.dtype, name)
        for name, x in inputs.items()
    }
    concrete = tf.function(function, autograph=False).get_concrete_function(**specs)
    outputs = concrete(**{name: tf.constant(x) for name, x in inputs.items()})
    if "saved_model" in formats:
        module = owner or tf.Module()
        module.read_by_signature = list(concrete.variables)
        tf.saved_model.save(module, str(folder / "saved_model"), signatures=concrete)
        write_case(folder / "saved_model", inputs, outputs)
    if "frozen" in formats:
        frozen = convert_variables_to_constants_v2(concrete, lower_control_flow=False)
        (folder / "frozen.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
        names = [tensor.name for tensor in frozen.outputs]
        write_case(
            folder / "frozen.pb", inputs, dict(zip(names, tf.nest.flatten(outputs), strict=True))
        )


def save_keras(folder, model, arrays, formats, labels=None):
    given = arrays if len(arrays) > 1 else arrays[0]
    results = tf.nest.flatten(model(given, training=False))
    labels = labels or [f"output_{i}" for i in range(len(results))]
    inputs = {f"input_{i}": x for i, x in enumerate(arrays)}
    for suffix in {"keras", "h5"} & set(formats):
        with contextlib.redirect_stderr(io.StringIO()):
            model.save(str(folder / f"model.{suffix}"))
        outputs = dict(zip(labels, results, strict=True))
        write_case(folder / f"model.{suffix}", inputs, outputs, by_name=False)

    def serve(**named):
        tensors = [named[name] for name in inputs]
        values = model(tensors if len(tensors) > 1 else tensors[0], training=False)
        return dict(zip(labels, tf.nest.flatten(values), strict=True))

    if {"saved_model", "frozen"} & set(formats):
        save_function(folder, serve, inputs, formats)


def freeze(session, path, outputs):
    graph = v1.graph_util.convert_variables_to_constants(session, session.graph_def, outputs)
    path.write_bytes(graph.SerializeToString())
