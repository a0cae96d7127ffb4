"""A model is one recipe. Its answers come from the saved file, in a session of TensorFlow's."""

import contextlib

import numpy as np
import tensorflow as tf

from differential.sample import Expected, RejectedError, Sample, Saved, Trial, as_array, is_real
from differential.tensorflow_graphs.program import REJECTIONS
from differential.tensorflow_graphs.saving import switches_and_merges
from differential.tensorflow_graphs.whole import (  # noqa: F401
    columns,
    detection,
    examples,
    flow,
    media,
    random_numbers,
    signals,
    sparse,
    tables,
    text,
    training,
)
from differential.tensorflow_graphs.whole.scene import RECIPES, TRIALS, Feed, Scene

v1 = tf.compat.v1
_SHARES = {"frozen_1": 8, "saved_model_1": 4, "saved_model_2": 2}
FORMATS = list(_SHARES)


def _session():
    config = v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return v1.Session(config=config)


def _leaves(results):
    """A port cannot be complex."""
    for leaf in tf.nest.flatten(results, expand_composites=True):
        tensor = tf.convert_to_tensor(leaf)
        is_complex = tensor.dtype.is_complex
        yield tf.stack([tf.math.real(tensor), tf.math.imag(tensor)], -1) if is_complex else tensor


class _Model:
    def __init__(self, scene, name):
        self.scene, self.call = scene, RECIPES[name][0](scene)
        self.in_branch = scene.nests and scene.chance(0.08)
        scene.notes += ["in a branch"] * self.in_branch
        self.specs, self.arrays = [], {}
        for feed in (feed for feed in scene.feeds if not feed.is_constant):
            for i, shape in enumerate(feed.shapes):
                port = f"input_{len(self.specs)}"
                self.arrays[port] = [trial[i] for trial in feed.trials]
                self.specs.append(tf.TensorSpec(shape, self.arrays[port][0].dtype, port))
        if self.in_branch:
            self.arrays["taken"] = [np.array(i != 1, "int32") for i in range(TRIALS)]
            self.specs.append(tf.TensorSpec([], "int32", "taken"))

    def trace(self, *inputs):
        rest = iter(inputs)
        tensors = {
            feed: feed.assemble(
                *(tf.constant(part) if feed.is_constant else next(rest) for part in feed.trials[0])
            )
            for feed in self.scene.feeds
        }
        operands, options = tf.nest.map_structure(
            lambda leaf: tensors[leaf] if isinstance(leaf, Feed) else leaf,
            (self.call.operands, self.call.options),
        )
        made = []

        def body():
            made[:] = _leaves(self.call.function(*operands, **options))
            return list(made)

        def nothing():
            return [tf.zeros([d or 0 for d in x.shape] if x.shape else [], x.dtype) for x in made]

        results = v1.cond(next(rest) > 0, body, nothing, strict=True) if self.in_branch else body()
        if not results:
            raise RejectedError("it has no results")
        return {f"output_{i}": tf.identity(x, f"output_{i}") for i, x in enumerate(results)}


def _answers(model, session, inputs, outputs):
    """`inputs` and `outputs` have the names of the ports' tensors."""
    scene, trials, error = model.scene, [], None

    def expected(value):
        answer = Expected.of_sums(as_array(value))
        answer.slack = answer.slack * scene.slack + scene.floor * is_real(answer.value.dtype)
        return answer

    for i in range(TRIALS):
        arrays = [model.arrays[port][i] for port in inputs]
        try:
            values = session.run(
                list(outputs.values()), dict(zip(inputs.values(), arrays, strict=True))
            )
            trials.append(Trial(arrays, [expected(value) for value in values]))
        except tf.errors.OpError as failure:
            if scene.changes:  # TensorFlow keeps what a failed run has written.
                raise
            error = failure
            if scene.fails_alike and "assertion failed" not in failure.message:
                trials.append(Trial(arrays, None))
    if all(trial.outputs is None for trial in trials):
        raise RejectedError(error.message.rpartition("Node: ")[2].replace("\n", " "))
    reads = {}
    for op in session.graph.get_operations() if scene.changes else []:
        if op.type == "VariableV2":
            reads[op.name] = op.outputs[0]
        elif op.type == "VarHandleOp":
            value = tf.raw_ops.ReadVariableOp(resource=op.outputs[0], dtype=op.get_attr("dtype"))
            reads[op.get_attr("shared_name").decode() or op.name] = value
    return trials, {name: expected(value) for name, value in session.run(reads).items()}


def _names(tensors):
    return {port: tensor.name for port, tensor in tensors.items()}


def _freeze(session, outputs, folder):
    """Gives the names of the nodes that remain. Those that fill tables do."""
    graph, ends = session.graph.as_graph_def(), list(outputs)
    ends += [op.name for op in v1.get_collection(v1.GraphKeys.TABLE_INITIALIZERS)]
    if v1.global_variables():
        graph = v1.graph_util.convert_variables_to_constants(session, graph, ends)
    graph = v1.graph_util.extract_sub_graph(graph, ends)
    (folder / "frozen.pb").write_bytes(graph.SerializeToString())
    return {node.name for node in graph.node}


def _save_1(scene, session, inputs, outputs):
    builder = v1.saved_model.Builder(str(scene.folder / "model"))
    infos = [
        {port: v1.saved_model.build_tensor_info(tensor) for port, tensor in ports.items()}
        for ports in (inputs, outputs)
    ]
    builder.add_meta_graph_and_variables(
        session,
        ["serve"],
        {"serving_default": v1.saved_model.build_signature_def(*infos)},
        v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
        main_op=v1.tables_initializer(),
        strip_default_attrs=scene.chance(0.5),
    )
    builder.save()


def _version_1(scene, name, form, stack):
    old_flow = scene.chance(0.7)
    scene.notes += ["TF1 control flow"] * old_flow
    stack.enter_context(switches_and_merges(old_flow))
    stack.enter_context(tf.Graph().as_default())
    model = _Model(scene, name)
    inputs = {spec.name: v1.placeholder(spec.dtype, spec.shape, spec.name) for spec in model.specs}
    outputs = model.trace(*inputs.values())
    session = stack.enter_context(_session())

    session.run([v1.global_variables_initializer(), v1.tables_initializer()])
    has_files = v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS)
    if form == "frozen_1" and not scene.changes and not has_files:
        kept = _freeze(session, outputs, scene.folder)
        inputs = {port: tensor for port, tensor in inputs.items() if port in kept}
        return "frozen_1", model, session, _names(inputs), _names(outputs)
    _save_1(scene, session, inputs, outputs)
    return "saved_model_1", model, session, _names(inputs), _names(outputs)


def _version_2(scene, name, form, stack):
    model, module = _Model(scene, name), tf.Module()
    module.kept = scene.kept
    serve = tf.function(model.trace, model.specs, autograph=False).get_concrete_function()
    tf.saved_model.save(module, str(scene.folder / "model"), serve)
    stack.enter_context(tf.Graph().as_default())
    session = stack.enter_context(_session())
    loaded = v1.saved_model.load(session, ["serve"], str(scene.folder / "model"))
    signature = loaded.signature_def["serving_default"]
    return form, model, session, _names(signature.inputs), _names(signature.outputs)


def generate(draw, folder, formats, names=RECIPES):
    name = draw.pick(names, [RECIPES[name][1] for name in names])
    fitting = [form for form in formats if form in FORMATS and int(form[-1]) in RECIPES[name][2]]
    if not fitting:
        raise RejectedError("no format that is asked for holds it")
    form = draw.pick(fitting, [_SHARES[form] for form in fitting])
    scene = Scene(draw, int(form[-1]), folder)
    try:
        with contextlib.ExitStack() as stack:
            write = _version_1 if scene.version == 1 else _version_2
            form, model, session, inputs, outputs = write(scene, name, form, stack)
            trials, variables = _answers(model, session, inputs, outputs)
    except (*REJECTIONS, RejectedError) as error:
        raise RejectedError(f"{name}: {str(error).strip()}") from error
    frozen = form == "frozen_1"
    path = "frozen.pb" if frozen else "model"
    saved = Saved(form, path, trials, list(inputs), list(outputs), frozen, variables)
    lines = [f"{name}{model.call.operands} {model.call.options}", *scene.notes]
    return Sample("\n".join(lines), [saved], [name])
