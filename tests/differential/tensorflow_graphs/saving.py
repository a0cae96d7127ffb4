"""Writes a program in each of TensorFlow's forms. A writer gives the path and the ports' names."""

import contextlib
import json

import numpy as np
import tensorflow as tf
from google.protobuf import json_format
from tensorflow.python.distribute.sharded_variable import ShardedVariable
from tensorflow.python.framework import convert_to_constants, meta_graph

from differential.sample import RejectedError

v1 = tf.compat.v1
_LOOPS = ("loop", "map_fn", "scan", "array", "switch_case", "raw_ops.If")


class Export:
    """A program, with the shapes that its inputs declare and the values that are its outputs."""

    def __init__(self, draw, program, specs, outputs):
        self.draw, self.program, self.specs, self.outputs = draw, program, specs, outputs
        self.notes = []

    def chance(self, probability, note):
        chosen = self.draw.chance(probability)
        self.notes += [note] * chosen
        return chosen

    def results(self, tensors):
        traced = self.program.trace(tensors)
        return {
            f"output_{i}": tf.identity(traced[value], f"output_{i}")
            for i, value in enumerate(self.outputs)
        }


@contextlib.contextmanager
def switches_and_merges(wanted=True):
    """Conditionals as TensorFlow 1 writes them."""
    if wanted:
        v1.disable_control_flow_v2()
    try:
        yield
    finally:
        v1.enable_control_flow_v2()


def _v1_variable(export, value, may_be_reference):
    array, partitioner = value.array, None
    if array.ndim and array.size and export.chance(0.4, f"{value.name} is partitioned"):
        axis = export.draw.integer(0, array.ndim - 1)
        partitioner = v1.fixed_size_partitioner(min(array.shape[axis], 3), axis)

    def initializer(shape, dtype, partition_info=None):
        starts = partition_info.var_offset if partition_info else [0] * len(shape)
        return tf.constant(
            array[tuple(slice(a, a + n) for a, n in zip(starts, shape, strict=True))]
        )

    resource = not (may_be_reference and export.chance(0.5, f"{value.name} is a reference"))
    variable = v1.get_variable(
        value.name,
        array.shape,
        tf.as_dtype(array.dtype),
        initializer,
        trainable=False,
        partitioner=partitioner,
        use_resource=resource,
    )
    return tf.convert_to_tensor(variable) if partitioner or not resource else variable


@contextlib.contextmanager
def _v1_session(export):
    """Gives the session, and its graph's inputs and outputs."""
    plain = not any(word in step.name for step in export.program.steps for word in _LOOPS)
    plain &= not any("function" in step.options for step in export.program.steps)
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with (
        switches_and_merges(plain and export.chance(0.5, "TF1 conditionals")),
        tf.Graph().as_default(),
        v1.Session(config=config) as session,
    ):
        tensors = {v: v1.placeholder(s.dtype, s.shape, v.name) for v, s in export.specs.items()}
        inputs = {value.name: tensor for value, tensor in tensors.items()}
        variables = export.program.having("variable")
        outputs = export.results(tensors | {v: _v1_variable(export, v, plain) for v in variables})
        if variables:
            session.run(v1.global_variables_initializer())
        yield session, inputs, outputs


def _frozen_v1(export):
    with _v1_session(export) as (session, _, outputs):
        graph = session.graph.as_graph_def(add_shapes=export.chance(0.3, "with shapes"))
        if export.program.having("variable"):
            return v1.graph_util.convert_variables_to_constants(session, graph, list(outputs))
        return v1.graph_util.extract_sub_graph(graph, list(outputs))


def _module(export):
    module = tf.Module()
    module.weights = []
    for value in export.program.having("variable"):
        array = value.array
        if array.ndim and len(array) > 1 and export.chance(0.3, f"{value.name} is sharded"):
            parts = [tf.Variable(part) for part in np.array_split(array, 2)]
            module.weights.append(ShardedVariable(parts))
        else:
            module.weights.append(tf.Variable(array))
    variables = dict(zip(export.program.having("variable"), module.weights, strict=True))

    def serve(*inputs):
        return export.results(dict(zip(export.specs, inputs, strict=True)) | variables)

    module.serve = tf.function(serve, list(export.specs.values()), autograph=False)
    return module


def _write_graph(export, graph, folder):
    if export.chance(0.5, "defaults stripped"):
        whole = v1.MetaGraphDef(graph_def=graph)
        meta_graph.strip_graph_default_valued_attrs(whole)
        graph = whole.graph_def
    (folder / "frozen.pb").write_bytes(graph.SerializeToString())
    return "frozen.pb"


def frozen_1(export, folder):
    return _write_graph(export, _frozen_v1(export), folder), None


def frozen_2(export, folder):
    module = _module(export)
    concrete = module.serve.get_concrete_function()
    frozen = convert_to_constants.convert_variables_to_constants_v2(concrete, False)
    names = {
        key: tensor.op.name
        for key, tensor in zip(sorted(concrete.structured_outputs), frozen.outputs, strict=True)
    }
    graph = v1.graph_util.extract_sub_graph(frozen.graph.as_graph_def(), list(names.values()))
    return _write_graph(export, graph, folder), names


def _infos(tensors):
    return {key: v1.saved_model.build_tensor_info(tensor) for key, tensor in tensors.items()}


def saved_model_1(export, folder):
    with _v1_session(export) as (session, inputs, outputs):
        saver, variables = None, v1.global_variables()
        if variables:
            saver = v1.train.Saver(sharded=export.chance(0.5, "a sharded saver"))
        if variables and export.chance(0.3, "a second saver"):
            v1.train.Saver({f"warm_start_{i}": variable for i, variable in enumerate(variables)})
        builder = v1.saved_model.Builder(str(folder / "model"))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {
                "serving_default": v1.saved_model.build_signature_def(
                    *map(_infos, (inputs, outputs))
                )
            },
            strip_default_attrs=export.chance(0.5, "defaults stripped"),
            saver=saver,
        )
        builder.save()
    return "model", None


def saved_model_2(export, folder):
    module, policy = _module(export), None
    if module.weights and export.chance(0.4, "small shards"):
        # The policy never ends if a row does not fit in a shard.
        rows = [np.atleast_1d(value.array)[:1] for value in export.program.having("variable")]
        size = max(8, *(row.nbytes for row in rows)) * export.draw.pick([1, 2])
        policy = tf.train.experimental.MaxShardSizePolicy(size)
    options = tf.saved_model.SaveOptions(experimental_sharding_callback=policy)
    tf.saved_model.save(module, str(folder / "model"), module.serve, options)
    return "model", None


def _renamed(function):
    """Its nodes, with names that no other function has, since the manifest goes by name."""
    prefix, own = f"{function.signature.name}/", {node.name for node in function.node_def}

    def full(name):
        mark = "^" * name.startswith("^")
        bare = name.removeprefix("^")
        is_node = (mark or ":" in bare) and bare.partition(":")[0] in own
        return mark + prefix + bare if is_node else name

    for node in function.node_def:
        node.name = prefix + node.name
        node.input[:] = map(full, list(node.input))
    for key in function.ret:
        function.ret[key] = full(function.ret[key])
    for key in function.control_ret:
        function.control_ret[key] = prefix + function.control_ret[key]
    return function.node_def


def tfjs(export, folder):
    """As TensorFlow.js's converter lays a frozen graph out, without its optimisations."""
    graph, weights, stored = _frozen_v1(export), [], b""
    inner = [node for function in graph.library.function for node in _renamed(function)]
    for node in (node for node in [*graph.node, *inner] if node.op == "Const"):
        tensor = node.attr["value"].tensor
        array = np.asarray(tf.make_ndarray(tensor))
        if array.dtype == object:
            raise RejectedError("only the converter itself stores strings")
        narrow = {"f": "float32", "V": "float32", "b": "bool"}.get(array.dtype.kind, "int32")
        if not np.array_equal(
            array.astype(narrow).astype("f8"), array.astype("f8"), equal_nan=True
        ):
            raise RejectedError("TensorFlow.js has no type that holds a constant")
        weights.append({"name": node.name, "shape": list(array.shape), "dtype": narrow})
        stored += array.astype(narrow).tobytes()
        tensor.CopyFrom(type(tensor)(dtype=tensor.dtype, tensor_shape=tensor.tensor_shape))
    cut = export.draw.integer(0, len(stored))
    (folder / "first.bin").write_bytes(stored[:cut])
    (folder / "second.bin").write_bytes(stored[cut:])
    model = {
        "format": "graph-model",
        "modelTopology": json_format.MessageToDict(graph),
        "weightsManifest": [{"paths": ["first.bin", "second.bin"], "weights": weights}],
    }
    (folder / "model.json").write_text(json.dumps(model))
    return "model.json", None
