"""TensorFlow, for SavedModels, frozen graphs and Keras files."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from .job import Job, Node

_Loaded = tuple[Callable[[], Any], Callable[[Any], Sequence[Any]]]


@functools.cache
def _tensorflow(threads: int) -> Any:
    import tensorflow as tf

    tf.config.set_visible_devices([], "GPU")
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    return tf


def _tensor(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def _graph(tf: Any, job: Job) -> Any:
    return tf.compat.v1.GraphDef.FromString(Path(job.path).read_bytes())


def _signature(tf: Any, job: Job) -> tuple[Any, Any]:
    """With the model, which owns its variables."""
    path = Path(job.path)
    model = tf.saved_model.load(str(path if path.is_dir() else path.parent))
    return model.signatures[job.signature or "serving_default"], model


def _load_graph(tf: Any, job: Job) -> _Loaded:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(_graph(tf, job), name="")
    fetches, feeds = ([_tensor(name) for name in names] for names in (job.outputs, job.inputs))
    call = tf.compat.v1.Session(graph=graph).make_callable(fetches, feeds)
    return functools.partial(call, *job.inputs.values()), list


def _load_keras(tf: Any, job: Job) -> _Loaded:
    model = tf.keras.models.load_model(job.path, compile=False)
    outputs = [model.get_layer(job.outputs[0]).output] if job.is_cut else model.outputs
    call = tf.function(tf.keras.Model(model.inputs, outputs))
    return functools.partial(call, [tf.constant(x) for x in job.inputs.values()]), tf.nest.flatten


def load(job: Job) -> _Loaded:
    tf = _tensorflow(job.threads)
    if job.format != "saved_model":
        return (_load_keras if job.format == "keras" else _load_graph)(tf, job)
    call, model = _signature(tf, job)
    run = functools.partial(call, **{name: tf.constant(x) for name, x in job.inputs.items()})
    return run, lambda results, _=model: [results[name] for name in job.outputs]


def freeze(job: Job, folder: str) -> Job:
    """A SavedModel as one graph, since the tensors inside its functions have no names."""
    tf = _tensorflow(job.threads)
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    call, _model = _signature(tf, job)
    frozen = convert_variables_to_constants_v2(call, lower_control_flow=False)
    path = Path(folder, "frozen.pb")
    path.write_bytes(frozen.graph.as_graph_def().SerializeToString())
    fed = zip(frozen.inputs, call._arg_keywords, strict=True)
    return dataclasses.replace(
        job,
        path=str(path),
        format="graph_def",
        signature="",
        inputs={tensor.op.name: job.inputs[key] for tensor, key in fed},
        outputs=[tensor.name for tensor in frozen.outputs],
    )


def nodes(job: Job) -> list[Node]:
    tf = _tensorflow(job.threads)
    if job.format == "keras":
        return [
            Node(
                layer.name,
                type(layer).__name__,
                [x._keras_history[0].name for x in tf.nest.flatten(layer.input)],
                [layer.name],
            )
            for layer in tf.keras.models.load_model(job.path, compile=False).layers
        ]
    ops = {
        node.name: Node(
            node.name, node.op, [name.partition(":")[0] for name in node.input], [node.name]
        )
        for node in _graph(tf, job).node
        if node.op not in ("Const", "Placeholder", "NextIteration", "NoOp")
    }
    order = TopologicalSorter({name: node.inputs for name, node in ops.items()}).static_order()
    return [ops[name] for name in order if name in ops]
