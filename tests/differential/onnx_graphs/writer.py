"""Spells a graph as a model, in one of the ways that mean the same."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from differential.onnx_graphs.oracle import IR_VERSION
from differential.onnx_graphs.schemas import CONTRIB, NEWEST_OPSET, OLDEST_OPSET, code_of

_LOCAL = "local"


def _tensor(draw, value):
    array = value.array
    if draw.chance(0.2):
        return helper.make_tensor(value.name, code_of(array.dtype), array.shape, array.flatten())
    return numpy_helper.from_array(array, value.name)


def _copies(nodes):
    return [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes]


def _in_function(draw, step, functions):
    """The function has the step's own opset. Its caller or its defaults give some attributes."""
    nodes = _copies(step.nodes)
    ports = [value.name for value in step.inputs], list(step.outputs)
    call = helper.make_node(f"F{len(functions)}", *ports, domain=_LOCAL)
    opsets = [
        helper.make_opsetid("", step.function_opset or step.opset),
        helper.make_opsetid(CONTRIB, 1),
    ]
    function = helper.make_function(_LOCAL, call.op_type, *ports, [], opsets)
    for attribute in nodes[-1].attribute:
        if attribute.type == attribute.GRAPH or not draw.chance(0.5):
            continue
        is_default, name, kind = draw.chance(0.3), attribute.name, attribute.type
        outer = (function.attribute_proto if is_default else call.attribute).add()
        outer.CopyFrom(attribute)
        outer.name = f"outer_{name}"
        function.attribute.extend([] if is_default else [outer.name])
        attribute.CopyFrom(onnx.AttributeProto(name=name, type=kind, ref_attr_name=outer.name))
    function.node.extend(nodes)
    functions.append(function)
    return [call]


def _in_branches(step, condition):
    """Both branches hold the step's one node."""

    def branch(suffix):
        (node,) = _copies(step.nodes)
        node.output[:] = [name and name + suffix for name in node.output]
        outputs = [onnx.ValueInfoProto(name=name + suffix) for name in step.outputs]
        return helper.make_graph([node], suffix, [], outputs)

    branches = {"then_branch": branch("_then"), "else_branch": branch("_else")}
    return [helper.make_node("If", [condition], list(step.outputs), **branches)]


def _opset_imports(draw, opset):
    imports = [(draw.pick(["", "ai.onnx"], [9, 1]), opset), (CONTRIB, 1), (_LOCAL, 1)]
    if draw.chance(0.05):
        # ONNX Runtime takes the last import of the default domain.
        imports.insert(0, (draw.pick(["ai.onnx", ""]), draw.integer(OLDEST_OPSET, NEWEST_OPSET)))
    return [helper.make_opsetid(*entry) for entry in imports]


def spell(draw, graph, shapes, outputs):
    """`shapes` has the declared shape of each input. Gives the model, and inputs that it added."""
    nodes, initializers, functions, added = [], [], [], {}
    read = {value for step in graph.steps for value in step.inputs}
    for value in graph.values:
        if value in read and value.origin == "initializer":
            initializers.append(_tensor(draw, value))
        if value in read and value.origin == "constant":
            nodes.append(helper.make_node("Constant", [], [value.name], value=_tensor(draw, value)))
    for step in graph.steps:
        if step.function_opset or draw.chance(0.05):
            nodes += _in_function(draw, step, functions)
        elif len(step.nodes) == 1 and draw.chance(0.05):
            condition = graph.name()
            added[condition] = np.array(draw.chance(0.5))
            nodes += _in_branches(step, condition)
        else:
            nodes += step.nodes
    inputs = [
        helper.make_tensor_value_info(value.name, code_of(value.array.dtype), shape)
        for value, shape in shapes.items()
    ]
    inputs += [helper.make_tensor_value_info(name, onnx.TensorProto.BOOL, []) for name in added]
    results = [helper.make_tensor_value_info(v.name, code_of(v.array.dtype), None) for v in outputs]
    model = helper.make_model(
        helper.make_graph(nodes, "drawn", inputs, results, initializers),
        opset_imports=_opset_imports(draw, graph.opset),
        functions=functions,
        ir_version=IR_VERSION,
    )
    return model, list(added.values())
