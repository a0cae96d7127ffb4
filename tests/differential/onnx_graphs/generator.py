"""A few ops of one opset, each often reading the results of those before it."""

import contextlib

import numpy as np
import onnx

from differential.onnx_graphs import (
    image_recipes,
    math_recipes,
    quantized_recipes,
    sequence_model_recipes,
    string_recipes,
    tensor_recipes,
    traits,
    trials,
    writer,
)
from differential.onnx_graphs.call import Call
from differential.onnx_graphs.compounds import COMPOUNDS, Compound
from differential.onnx_graphs.graph import Graph
from differential.onnx_graphs.oracle import Oracle
from differential.onnx_graphs.schemas import NEWEST_OPSET, OLDEST_OPSET, schemas_at
from differential.onnx_graphs.values import Value
from differential.sample import RejectedError, Sample, Saved, Trial, is_real

FORMATS = ["onnx", "onnx-external-data"]
_RECIPES = {
    **image_recipes.recipe,
    **math_recipes.recipe,
    **quantized_recipes.recipe,
    **sequence_model_recipes.recipe,
    **string_recipes.recipe,
    **tensor_recipes.recipe,
}


def _draw_step_at(draw, graph, opset):
    if draw.chance(0.07):
        build = draw.pick([build for build, since in COMPOUNDS.items() if opset >= since])
        return Compound(draw, graph, opset).step(build)
    schemas = [schema for schema in schemas_at(opset) if schema.is_plain]
    # Ops with more options are drawn more often.
    weights = [(1 + len(s.attributes) / 2) / (4 if s.domain else 1) for s in schemas]
    return Call(draw, graph, draw.pick(schemas, weights), opset).step(_RECIPES)


def _draw_step(draw, graph):
    opset = draw.integer(OLDEST_OPSET, NEWEST_OPSET) if draw.chance(0.08) else graph.opset
    step = _draw_step_at(draw, graph, opset)
    if opset != graph.opset:
        step.function_opset = opset
        # ONNX Runtime reads a function at the model's opset, if it can read it at all.
        if step.op in traits.SPELLED_ALIKE and onnx.defs.has(step.op, graph.opset):
            step.opset, step.since = graph.opset, 0
    return step


def _add_results(graph, step, oracle):
    arrays = {value.name: value.array for value in step.inputs}
    exact = traits.is_exact(step.op) and all(value.exact for value in step.inputs)
    for name, array in trials.run_step(step, oracle, arrays).items():
        graph.values.append(Value(name, array, "node", exact or not is_real(array.dtype)))
        if is_real(array.dtype) or not traits.rounds_to_integers(step):
            graph.usable.append(graph.values[-1])
    graph.steps.append(step)


def _other_inputs(draw, inputs):
    """Candidates for a second trial: with one size changed wherever it occurs, and with none."""
    rng = draw.numpy()
    sizes = sorted({dim for value in inputs if value.refill for dim in value.array.shape} - {1})
    changes = [{draw.pick(sizes): draw.integer(2, 9)}] if sizes and draw.chance(0.6) else []
    for change in [*changes, {}]:
        yield {
            value.name: value.refill(rng, [change.get(dim, dim) for dim in value.array.shape])
            for value in inputs
            if value.refill
        }


def _declared_shapes(draw, inputs, runs):
    openness = draw.pick(["needed", "first", "all", "unranked"], [12, 4, 3, 1])
    shapes = {}
    for value in inputs:
        pairs = zip(runs[0][value.name].shape, runs[-1][value.name].shape, strict=True)
        shape = [a if a == b else draw.pick(["n", None]) for a, b in pairs]
        if value.refill and openness in ("first", "all"):
            shape = [None if i == 0 or openness == "all" else dim for i, dim in enumerate(shape)]
        shapes[value] = None if value.refill and openness == "unranked" else shape
    return shapes


def _describe(graph, oracles, shapes):
    lines = [f"opset {graph.opset}"]
    for step in graph.steps:
        lines.append(f"in opset {step.function_opset or step.opset}, by {oracles[step].name()}:")
        for value in (value for value in step.inputs if value.origin != "node"):
            array = value.array
            numbers = array.flatten().tolist() if array.size <= 8 else ""
            declared = f"as {shapes[value]}" if value in shapes else ""
            words = value.origin, value.name, f"{array.dtype}{list(array.shape)}", declared, numbers
            lines.append("  " + " ".join(map(str, filter(None, words))))
        lines += ["  " + onnx.printer.to_text(node).strip() for node in step.nodes]
    return "\n".join(lines)


def _save(model, folder, name):
    path = f"{name}.onnx"
    external = {"save_as_external_data": True, "size_threshold": 0, "convert_attribute": True}
    options = {} if name == "onnx" else external | {"location": "weights.bin"}
    onnx.save(model, folder / path, **options)
    return path


def generate(draw, folder, formats):
    graph = Graph(draw.integer(OLDEST_OPSET, NEWEST_OPSET))
    oracles = {}
    for part in draw.steps(1, 4):
        step = _draw_step(part, graph)
        oracles[step] = Oracle(step)
        _add_results(graph, step, oracles[step])

    read = {value for step in graph.steps for value in step.inputs}
    inputs = [value for value in graph.values if value.origin == "input" and value in read]
    computed = [value for value in graph.values if value.origin == "node"]
    outputs = [value for value in computed if value not in read or draw.chance(0.3)]
    runs = [{value.name: value.array for value in graph.values if value.origin != "node"}]
    expected = [trials.expectations(graph, oracles, runs[0], outputs)]
    for other in _other_inputs(draw, inputs):
        with contextlib.suppress(RejectedError):
            expected.append(trials.expectations(graph, oracles, runs[0] | other, outputs))
            runs.append(runs[0] | other)
            break

    shapes = _declared_shapes(draw, inputs, runs)
    model, added = writer.spell(draw, graph, shapes, outputs)
    made = [
        Trial([np.asarray(run[value.name]) for value in inputs] + added, results)
        for run, results in zip(runs, expected, strict=True)
    ]
    # Saving with external data changes the model, so it comes last.
    files = [Saved(name, _save(model, folder, name), made) for name in FORMATS if name in formats]
    kinds = [node.op_type for step in graph.steps for node in step.nodes]
    return Sample(_describe(graph, oracles, shapes), files, kinds)
