"""How each engine loads a job and runs it. Only an engine's own process imports it."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._model import Model
from .._session import Session
from . import tensorflow_peer
from .job import Job, Node


class Loaded(NamedTuple):
    run: Callable[[], Any]  # The call that a program would make, which is timed.
    in_order: Callable[[Any], Sequence[Any]] = list  # The job's outputs, from what `run` gave.


class Engine(NamedTuple):
    title: str
    module: str
    package: str
    formats: tuple[str, ...]
    load: Callable[[Job], Loaded]

    def is_installed(self) -> bool:
        return find_spec(self.module) is not None


def _by_name(job: Job) -> Callable[[Any], Sequence[Any]]:
    return lambda results: [results[name] for name in job.outputs]


def _libinfer(job: Job) -> Loaded:
    model = Model.load(job.path, signature=job.signature, outputs=job.outputs if job.is_cut else ())
    inputs = {port.name: job.inputs[port.name] for port in model.inputs}
    run = partial(Session(model, threads=job.threads).run, inputs)
    return Loaded(
        run, lambda results: list(results.values()) if job.is_cut else _by_name(job)(results)
    )


def _onnxruntime(job: Job) -> Loaded:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    source = job.path
    if job.is_cut:
        import onnx

        model = onnx.load(job.path, format="protobuf", load_external_data=False)
        model.graph.ClearField("output")
        model.graph.output.add(name=job.outputs[0])
        source = model.SerializeToString()
        folder = str(Path(job.path).parent)
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", folder
        )
    session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
    inputs = {
        name: np.vectorize(bytes.decode, [object])(array) if array.dtype == object else array
        for name, array in job.inputs.items()
    }
    return Loaded(partial(session.run, job.outputs, inputs))


def _onnx_nodes(job: Job) -> list[Node]:
    import onnx

    def reads(node: Any) -> list[str]:
        """With what its branches and bodies read."""
        return [*node.input, *(name for a in node.attribute for n in a.g.node for name in reads(n))]

    graph = onnx.load(job.path, format="protobuf", load_external_data=False).graph
    return [
        Node(node.name, node.op_type, reads(node), list(node.output))
        for node in graph.node
        if node.op_type != "Constant"
    ]


def _openvino(job: Job) -> Loaded:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # It reports each import.
    import openvino

    def port(ports: Sequence[Any], names: Sequence[str], name: str) -> Any:
        found = [port for port in ports if {name, f"{name}:0"} & port.get_names()]
        return found[0] if found else ports[names.index(name)]

    core = openvino.Core()
    model = core.read_model(job.path)
    if job.is_cut:
        model.add_outputs(job.outputs)
    model.reshape(
        {
            port(model.inputs, list(job.inputs), name): list(array.shape)
            for name, array in job.inputs.items()
        }
    )
    settings = {"INFERENCE_NUM_THREADS": job.threads, "INFERENCE_PRECISION_HINT": "f32"}
    compiled = core.compile_model(model, "CPU", settings | {"PERFORMANCE_HINT": "LATENCY"})
    inputs = {port(compiled.inputs, list(job.inputs), name): x for name, x in job.inputs.items()}
    outputs = [port(compiled.outputs, job.outputs, name) for name in job.outputs]
    run = partial(compiled.create_infer_request().infer, inputs, share_inputs=True)
    return Loaded(run, lambda results: [results[output] for output in outputs])


def _interpreter(job: Job) -> tuple[Any, dict[str, int], dict[str, int]]:
    """With the tensor of each input and output of the first graph, by libinfer's names."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    # XNNPACK keeps its inner tensors to itself.
    kernels = (
        OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES if job.is_cut else OpResolverType.AUTO
    )
    model = Interpreter(
        job.path,
        num_threads=job.threads,
        experimental_op_resolver_type=kernels,
        experimental_preserve_all_tensors=job.is_cut,
    )
    if signatures := model._get_full_signature_list():
        first = "serving_default" if "serving_default" in signatures else next(iter(signatures))
        ports = signatures[job.signature or first]
        return model, ports["inputs"], ports["outputs"]
    inputs, outputs = model.get_input_details(), model.get_output_details()
    return (
        model,
        {name: port["index"] for name, port in zip(job.inputs, inputs, strict=True)},
        {name: port["index"] for name, port in zip(job.outputs, outputs, strict=False)},
    )


def _litert(job: Job) -> Loaded:
    model, inputs, outputs = _interpreter(job)
    if len(model.get_signature_list()) > 1 and not job.is_cut:
        runner = model.get_signature_runner(job.signature or "serving_default")
        return Loaded(partial(runner, **job.inputs), _by_name(job))
    for name, array in job.inputs.items():
        model.resize_tensor_input(inputs[name], array.shape)
    model.allocate_tensors()
    if job.is_cut:
        outputs = {tensor["name"]: tensor["index"] for tensor in model.get_tensor_details()}

    def run() -> list[Any]:
        for name, array in job.inputs.items():
            model.set_tensor(inputs[name], array)
        model.invoke()
        return [model.get_tensor(outputs[name]) for name in job.outputs]

    return Loaded(run)


def _tflite_nodes(job: Job) -> list[Node]:
    model = _interpreter(job)[0]
    names = {tensor["index"]: tensor["name"] for tensor in model.get_tensor_details()}
    return [
        Node(
            f"#{op['index']}",
            op["op_name"],
            *([names.get(i, "") for i in op[side]] for side in ("inputs", "outputs")),
        )
        for op in model._get_ops_details()
    ]


def _tensorflow(job: Job) -> Loaded:
    return Loaded(*tensorflow_peer.load(job))


def nodes(job: Job) -> list[Node]:
    """Each comes after those that it reads."""
    return {"onnx": _onnx_nodes, "tflite": _tflite_nodes}.get(job.format, tensorflow_peer.nodes)(
        job
    )


_GRAPHS = ("saved_model", "graph_def")
OURS = Engine("libinfer", "libinfer", "libinfer", (), _libinfer)
PEERS = {
    "onnxruntime": Engine("ONNX Runtime", "onnxruntime", "onnxruntime", ("onnx",), _onnxruntime),
    "litert": Engine("LiteRT", "ai_edge_litert", "ai-edge-litert", ("tflite",), _litert),
    "tensorflow": Engine(
        "TensorFlow", "tensorflow", "tensorflow", (*_GRAPHS, "keras"), _tensorflow
    ),
    "openvino": Engine("OpenVINO", "openvino", "openvino", ("onnx", "tflite", *_GRAPHS), _openvino),
}
