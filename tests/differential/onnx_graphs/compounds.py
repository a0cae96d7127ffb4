"""Steps of several nodes: subgraphs, sequences, optionals, and norms that are spelled out."""

import numpy as np
from onnx import helper, numpy_helper

from differential.onnx_graphs import values
from differential.onnx_graphs.graph import Step
from differential.onnx_graphs.schemas import code_of


def _port(name, dtype=None, shape=None):
    if dtype is None:
        return helper.make_empty_tensor_value_info(name)
    return helper.make_tensor_value_info(name, code_of(np.dtype(dtype)), shape)


class Compound:
    """Gathers nodes. Its bodies read the step's inputs from the scope around them."""

    def __init__(self, draw, graph, opset):
        self.draw, self.opset = draw, opset
        self.dtype = np.dtype(draw.pick(["f4", "f4", "f8", "i8"] if opset >= 9 else ["f4"]))
        self.name = graph.name
        self._graph = graph
        self._inputs = []
        self._nodes = []

    def data(self, shape, gentle=True, input_share=0.8):
        fill = values.filler(self.draw, self.dtype, gentle=gentle)
        array = fill(self.draw.numpy(), shape)
        self._inputs.append(self._graph.source(self.draw, array, fill, input_share))
        return self._inputs[-1].name

    def fixed(self, numbers, dtype="i8", input_share=0.4):
        array = np.asarray(numbers, dtype)
        self._inputs.append(self._graph.source(self.draw, array, input_share=input_share))
        return self._inputs[-1].name

    def nodes(self, op, inputs, count, **attributes):
        outputs = [self.name() for _ in range(count)]
        given = {name: value for name, value in attributes.items() if value is not None}
        self._nodes.append(helper.make_node(op, inputs, outputs, **given))
        return outputs

    def node(self, op, *inputs, **attributes):
        return self.nodes(op, inputs, 1, **attributes)[0]

    def body(self, ports, build, dtype=None):
        """`build` takes the names of the ports, and gives those of the results."""
        outer, self._nodes = self._nodes, []
        results = [_port(name, dtype) for name in build(*(port.name for port in ports))]
        inner, self._nodes = self._nodes, outer
        return helper.make_graph(inner, "body", ports, results)

    def step(self, build):
        results = build(self)
        is_norm = build is _spelled_norm
        outputs = dict.fromkeys(results, self.dtype if is_norm else None)
        op = "SpelledNorm" if is_norm else "Compound"
        return Step(op, self.opset, self._nodes, self._inputs, outputs, summed=self._inputs)


def _branch(c):
    x = c.data(values.dims(c.draw, c.draw.integer(1, 3), 0))

    def arm():
        op, operands, attributes = c.draw.pick(
            [("Neg", [x], {}), ("Concat", [x, x], {"axis": 0}), ("Flatten", [x], {})]
        )
        return [c.node(op, *operands, **attributes), c.node("Identity", x)]

    condition = c.fixed(np.full(c.draw.pick([[], [1], [1, 1]]), c.draw.chance(0.5)), "?", 0.7)
    return c.nodes("If", [condition], 2, then_branch=c.body([], arm), else_branch=c.body([], arm))


def _loop(c):
    shape = values.dims(c.draw, c.draw.integer(1, 2))
    x, table = c.data(shape), c.data([4, *shape])
    counter, flag = (c.draw.pick([[], [1]]) for _ in range(2))
    grows, counted = c.draw.chance(0.3), c.draw.chance(0.8)
    stops = not counted or c.draw.chance(0.5)
    last = c.fixed(np.full(flag, c.draw.integer(0, 3)))

    def trip(index, condition, carried):
        row = c.node("Gather", table, index)
        after = c.node("Concat", carried, x, axis=0) if grows else c.node("Sub", x, carried)
        if stops:
            index, limit = (c.node("Cast", name, to=1) for name in (index, last))
        goes_on = c.node("Less", index, limit) if stops else c.node("Identity", condition)
        return [goes_on, after, row]

    ports = [_port(c.name(), "i8", counter), _port(c.name(), "?", flag), _port(c.name(), c.dtype)]
    trips, starts = c.draw.pick([2, 1, 4, 0, -1]) if counted else 4, not c.draw.chance(0.1)
    most = c.fixed(np.full(counter, trips)) if counted else ""
    start = c.fixed(np.full(flag, starts), "?") if c.draw.chance(0.7) else ""
    carried, rows = c.nodes("Loop", [most, start, x], 2, body=c.body(ports, trip))
    # With no trip, nothing says what shape the rows have.
    return [carried, rows if trips > 0 and starts else c.node("Size", rows)]


def _scan(c):
    shape, length = values.dims(c.draw, c.draw.integer(0, 2)), c.draw.integer(1, 4)
    count, rank = c.draw.integer(1, 2), len(shape) + 1
    directions = c.draw.pick([None, [c.draw.integer(0, 1) for _ in range(count)]])

    def trip(state, *rows):
        after = c.node("Sub", rows[0], state)
        return [after, c.node("Add", after, rows[-1])]

    body = c.body([_port(c.name(), c.dtype, shape) for _ in range(1 + count)], trip)
    if c.opset == 8:
        operands = [c.data([2, *shape]), *(c.data([2, length, *shape]) for _ in range(count))]
        options = {"directions": directions}
        return c.nodes("Scan", ["", *operands], 2, body=body, num_scan_inputs=count, **options)
    axes = [c.draw.integer(-rank * (c.opset >= 11), rank - 1) for _ in range(count + 1)]
    scanned = [c.data([*shape[: a % rank], length, *shape[a % rank :]]) for a in axes[:-1]]
    options = {
        "scan_input_axes": axes[:-1],
        "scan_input_directions": directions,
        "scan_output_axes": c.draw.pick([None, axes[-1:]]),
        "scan_output_directions": c.draw.pick([None, [1], [0]]),
    }
    return c.nodes(
        "Scan", [c.data(shape), *scanned], 2, body=body, num_scan_inputs=count, **options
    )


def _first_sequence(c, shape):
    """Gives it and its length. All its items have the shape."""
    count = c.draw.integer(1, 3)
    how = c.draw.pick(["construct", "empty", "size", "sizes", "squeezed"])
    if how == "construct":
        return c.node("SequenceConstruct", *(c.data(shape) for _ in range(count))), count
    if how == "empty":
        empty = c.node("SequenceEmpty", dtype=code_of(c.dtype))
        return c.node("SequenceInsert", empty, c.data(shape)), 1
    whole, axis = list(shape), c.draw.integer(0, len(shape) - 1)
    if how == "squeezed":
        whole.insert(axis, count)
        split = []
    else:
        whole[axis] *= count
        split = [c.fixed(shape[axis] if how == "size" else [shape[axis]] * count, input_share=0)]
    x = c.fixed(c.draw.numpy().integers(-9, 9, whole), c.dtype, 0.8)
    axis -= len(whole) * c.draw.chance(0.4)
    return c.node("SplitToSequence", x, *split, axis=axis, keepdims=int(bool(split))), count


def _sequence(c):
    shape = values.dims(c.draw, c.draw.integer(1, 3))
    items, count = _first_sequence(c, shape)

    def position(most, input_share=0):
        return c.fixed(c.draw.integer(-count, most), c.draw.pick(["i8", "i4"]), input_share)

    edits = ["insert", "erase", "loop", *["optional"] * (c.opset >= 15), *["map"] * (c.opset >= 17)]
    for edit in [c.draw.pick(edits) for _ in range(c.draw.integer(0, 3))]:
        if edit == "insert":
            where = [position(count)] if c.draw.chance(0.7) else []
            items, count = c.node("SequenceInsert", items, c.data(shape), *where), count + 1
        elif edit == "erase" and count > 1:
            where = [position(count - 1)] if c.draw.chance(0.7) else []
            items, count = c.node("SequenceErase", items, *where), count - 1
        elif edit == "optional":
            items = c.node("OptionalGetElement", c.node("Optional", items))
        elif edit == "map":
            ports = [_port(c.name(), c.dtype), _port(c.name(), c.dtype)]
            body = c.body(ports, lambda a, b: [c.node("Sub", a, b)], c.dtype)
            items = c.node("SequenceMap", items, c.data(shape), body=body)
        elif edit == "loop" and c.opset >= 13:
            x, trips = c.data(shape), c.draw.integer(0, 2)
            carried = helper.make_tensor_sequence_value_info(c.name(), code_of(c.dtype), None)
            body = c.body(
                [_port(c.name(), "i8", []), _port(c.name(), "?", []), carried],
                lambda _, go, s, x=x: [c.node("Identity", go), c.node("SequenceInsert", s, x)],
            )
            items = c.node("Loop", c.fixed(trips, input_share=0), "", items, body=body)
            count += trips
    stacks = c.draw.integer(0, 1)
    axis = c.draw.integer(-len(shape) - stacks, len(shape) - 1 + stacks)
    return [
        c.node("SequenceLength", items),
        c.node("SequenceAt", items, position(count - 1, 0.1)),
        c.node("ConcatFromSequence", items, axis=axis, new_axis=stacks),
    ]


def _optional(c):
    x = c.data(values.dims(c.draw, c.draw.integer(0, 2)))
    full = c.node("Optional", x)
    empty = c.node("Optional", type=helper.make_tensor_type_proto(code_of(c.dtype), None))
    asked = c.draw.pick([full, empty, *[x] * (c.opset >= 18)])
    return [c.node("OptionalHasElement", asked), c.node("OptionalGetElement", full)]


def _spelled_norm(c):
    """As exporters write it. ONNX Runtime keeps the statistics of 16-bit reals in f32."""
    c.dtype = np.dtype(c.draw.pick(["f2", "f4"]))
    shape = values.dims(c.draw, c.draw.integer(1, 3), 2)
    x = c.data(shape, gentle=False, input_share=1)

    def constant(number, dtype=c.dtype):
        return c.node("Constant", value=numpy_helper.from_array(np.asarray(number, dtype)))

    def mean(name):
        if c.opset >= 18:
            return c.node("ReduceMean", name, constant([-1], "i8"))
        return c.node("ReduceMean", name, axes=[-1 if c.opset >= 11 else len(shape) - 1])

    centred = c.node("Sub", x, mean(x)) if c.draw.chance(0.7) else x
    square = c.node(*c.draw.pick([("Pow", centred, constant(2)), ("Mul", centred, centred)]))
    deviation = c.node("Sqrt", c.node("Add", mean(square), constant(1e-3)))
    return [c.node("Mul", c.node("Div", centred, deviation), c.data(shape[-1:]))]


# With the first opset that has each.
COMPOUNDS = {_branch: 7, _loop: 7, _scan: 8, _sequence: 11, _optional: 15, _spelled_norm: 7}
