"""One node while it is drawn. A recipe gives what must fit together, and the schema the rest."""

import numpy as np
from onnx import helper

from differential.onnx_graphs import traits, values
from differential.onnx_graphs.attributes import free_values
from differential.onnx_graphs.graph import Step
from differential.sample import RejectedError

_TYPE_WEIGHTS = {"float32": 10, "float16": 3, "int64": 2, "int32": 2, "float64": 2}


class RecipeBook(dict):
    """Recipes by op. As a decorator it takes the names of the ops that a recipe is for."""

    def __call__(self, ops):
        def add(function):
            self.update(dict.fromkeys(ops.split(), function))
            return function

        return add


class Call:
    """Operands go by position and attributes by name. What the opset lacks is dropped."""

    def __init__(self, draw, graph, schema, opset):
        self.draw, self.schema, self.opset, self.op = draw, schema, opset, schema.name
        self.rng = draw.numpy()
        self.output_count = None  # For a recipe to fix.
        self._graph = graph
        self._types = {}
        self._operands = {}
        self._attributes = {}
        self._summed = []

    def _formal(self, index):
        formals = self.schema.inputs
        if index < len(formals):
            return formals[index]
        return formals[-1] if formals and formals[-1].variadic else None

    def dtype(self, index):
        formal = self._formal(index)
        if formal.variable not in self._types:
            dtypes = sorted(formal.dtypes, key=lambda dtype: -_TYPE_WEIGHTS.get(dtype.name, 1))
            weights = [_TYPE_WEIGHTS.get(dtype.name, 1) for dtype in dtypes]
            self._types[formal.variable] = self.draw.pick(dtypes, weights)
        return self._types[formal.variable]

    def bind(self, index, dtype):
        if formal := self._formal(index):
            self._types[formal.variable] = np.dtype(dtype)

    def has(self, index):
        return self._operands.get(index) is not None

    def omit(self, *indices):
        self._operands.update(dict.fromkeys(indices))

    def _wanted(self, index, needed):
        formal = self._formal(index)
        self.omit(index)
        return formal and (needed or not formal.optional or self.draw.chance(0.6))

    def _earlier(self, index, fits):
        formal = self._formal(index)
        bound = self._types.get(formal.variable)
        dtypes = formal.dtypes if bound is None else [bound]

        def suits(value):
            exact_enough = value.exact or self.op not in traits.JUMPING
            return exact_enough and value.array.dtype in dtypes and fits(value.array.shape)

        value = self._graph.earlier(self.draw, suits, self.op in traits.TAKING_EXTREMES)
        if value:
            self.bind(index, value.array.dtype)
            self._operands[index] = value
            self._summed.append(value)
        return value

    def first(self, ranks=range(5), least=1):
        """The first operand, which is often an earlier result. Gives its shape."""
        value = self._earlier(0, lambda s: len(s) in ranks and min(s, default=least) >= least)
        if value:
            return list(value.array.shape)
        shape = values.dims(self.draw, self.draw.pick(ranks), least)
        self.data(0, shape)
        return shape

    def data(self, index, shape, within=None, needed=False, gentle=False, dtype=None):
        """An operand that may hold any numbers, or any `within` two bounds."""
        if not self._wanted(index, needed):
            return False
        is_free = not (within or gentle or dtype)
        if is_free and self._earlier(index, lambda given: list(given) == list(shape)):
            return True
        dtype = dtype or self.dtype(index)
        if within:
            fill = values.uniform_filler(dtype, *within)
        else:
            fill = values.filler(self.draw, dtype, self.op in traits.TAKING_EXTREMES, gentle)
        share = 0.3 if index else 0.93
        value = self._graph.source(self.draw, fill(self.rng, shape), fill, share)
        self._operands[index] = value
        self._summed.append(value)
        return True

    def fixed(self, index, numbers, needed=False, dtype=None):
        """An operand that holds these numbers in every trial. Gives whether it is there."""
        if not self._wanted(index, needed):
            return False
        array = np.asarray(numbers).astype(dtype or self.dtype(index))
        self._operands[index] = self._graph.source(self.draw, array, input_share=0.2)
        return True

    def set(self, name, *choices, needed=False):
        """Gives the attribute's value, or None if it is left out."""
        required = self.schema.attributes.get(name)
        present = required is not None and (required or needed or self.draw.chance(0.7))
        self._attributes[name] = self.draw.pick(choices) if present else None
        return self._attributes[name]

    def attribute(self, name):
        return self._attributes.get(name)

    def listed(self, name, index, numbers, needed=False):
        """A list that is an attribute in some opsets and an operand in others."""
        if name in self.schema.attributes:
            return self.set(name, [int(number) for number in numbers], needed=needed) is not None
        return self.fixed(index, numbers, needed)

    def signed(self, axis, rank):
        """The axis, counted from either end where the opset allows."""
        return axis - rank * (self.opset >= 11 and self.draw.chance(0.4))

    def axis(self, rank, usual):
        """Sets the attribute `axis`, and gives it as counted from the front."""
        choice = self.signed(self.draw.integer(0, rank - 1), rank)
        given = self.set("axis", choice, needed=not -rank <= usual < rank)
        return (usual if given is None else given) % rank

    def axes(self, rank, least=1):
        chosen = self.draw.shuffled(range(rank))[: self.draw.integer(min(least, rank), rank)]
        return [self.signed(axis, rank) for axis in chosen]

    def integers(self, count, low, high):
        return [self.draw.integer(low, high) for _ in range(count)]

    def _outputs(self):
        formals = self.schema.outputs
        if self.output_count:
            formals = [formals[min(i, len(formals) - 1)] for i in range(self.output_count)]
        kept = [not f.optional or bool(self.output_count) or self.draw.chance(0.6) for f in formals]
        kept[0] |= not any(kept)
        return [
            (self._graph.name() if keep else "", self._types.get(formal.variable))
            for formal, keep in zip(formals, kept, strict=True)
        ]

    def step(self, recipes):
        recipes.get(self.op, _elementwise)(self)
        for name in self.schema.attributes:
            if name not in self._attributes:
                self.set(name, *free_values(self.op, name))
        for index, formal in enumerate(self.schema.inputs):
            if index not in self._operands:
                raise RejectedError(f"no values for the operand {formal.name} of {self.op}")
        operands = [value for _, value in sorted(self._operands.items())]
        outputs = self._outputs()
        node = helper.make_node(
            self.op,
            _trimmed([value.name if value else "" for value in operands]),
            _trimmed([name for name, _ in outputs]),
            domain=self.schema.domain,
        )
        for name, value in self._attributes.items():
            if value is not None:
                kind = helper.AttributeProto.INTS if value == [] else None
                node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
        inputs = list(dict.fromkeys(filter(None, operands)))
        made = {name: dtype for name, dtype in outputs if name}
        return Step(self.op, self.opset, [node], inputs, made, self.schema.since, self._summed)


def _trimmed(names):
    while names and not names[-1]:
        names.pop()
    return names


def _elementwise(call):
    """The recipe of any op that has none: operands that broadcast against each other."""
    shape = call.first(least=0)
    formals = call.schema.inputs
    for index in range(1, call.draw.integer(1, 4) if formals[-1].variadic else len(formals)):
        other = values.broadcastable(call.draw, shape)
        call.data(index, [2, *shape] if call.op != "PRelu" and call.draw.chance(0.1) else other)
