"""A module that is grown a call at a time, each tried on real tensors before it is kept."""

from dataclasses import dataclass

import torch
from torch import nn
from torch.utils import _pytree as tree

from differential.pytorch_exports import arguments

_ATTEMPTS = 20
_MOST_ELEMENTS = 6000


@dataclass(frozen=True)
class _Reference:
    """A tensor in a call's arguments: an "input", a "value" made earlier, or a "constant"."""

    kind: str
    index: int

    def __repr__(self):
        return f"{self.kind}{self.index}"


def _describe(tensor):
    return f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"


def _tensors_in(result):
    return [leaf for leaf in tree.tree_leaves(result) if isinstance(leaf, torch.Tensor)]


def _adapted(x, dtype, rank):
    x = x if x.dtype == dtype else x.to(dtype)
    while x.dim() < rank:
        x = x.unsqueeze(0)
    return x.flatten(0, x.dim() - rank) if x.dim() > rank else x


def _randomise(module, draw, dtype):
    generator = torch.Generator().manual_seed(draw.integer(0, 2**31))
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            fan_in = max(tensor[0].numel(), 1) if tensor.numel() else 1
            tensor.normal_(0, fan_in**-0.5, generator=generator)
            if name.endswith("running_var"):
                tensor.abs_()
    return module.to(dtype).eval()


class Network(nn.Module):
    def __init__(self, first):
        super().__init__()
        self.layers = nn.ModuleList()
        self.inputs = [first]  # Examples, as are the values.
        self.values = []
        self.lines = [f"input0: {_describe(first)}"]
        self.kinds = []
        self.disturb = None  # If set, it maps each value as it is made.
        self._calls = []
        self._unread = []
        self._constants = 0

    def forward(self, *inputs):
        values = []

        def resolve(leaf):
            if not isinstance(leaf, _Reference):
                return leaf
            if leaf.kind == "constant":
                return getattr(self, repr(leaf))
            return (inputs if leaf.kind == "input" else values)[leaf.index]

        for function, given in self._calls:
            function = self.layers[function] if isinstance(function, int) else function
            made = _tensors_in(function(**tree.tree_map(resolve, given)))
            values += map(self.disturb, made) if self.disturb else made
        return tuple(values[index] for index in self._unread)

    def grow(self, draw, overloads):
        """Adds a call of one of the entries, unless PyTorch takes none of the attempts."""
        at_hand = [*self.inputs[:1], *self.values]
        source = at_hand[-1] if draw.chance(0.75) else draw.pick(reversed(at_hand))
        for attempt in range(_ATTEMPTS):
            entry = draw.pick(overloads)
            dtype, rank = self._form_for(draw, entry, source, attempt)
            x = _adapted(source, dtype, rank)
            site = arguments.Site(draw, entry.name, x, at_hand)
            try:
                options = self._draw_arguments(site, entry.options or (), None)
                given = self._draw_arguments(site, entry.operands, x)
                function = entry.target
                if entry.options is not None:
                    real = dtype if dtype.is_floating_point else torch.float32
                    function = _randomise(function(**options), draw, real)
                made = _tensors_in(function(**given))
            except Exception:  # PyTorch refuses with errors of every class.
                continue
            if made and all(t.numel() <= _MOST_ELEMENTS and not t.is_complex() for t in made):
                if x is not source:
                    adaption = {"x": source, "dtype": dtype, "rank": rank}
                    self._add(draw, "adapt", _adapted, adaption, [x])
                self.kinds.append(entry.name)
                name = f"{entry.name}({options})" if options else str(entry.name)
                self._add(draw, name, function, given, made)
                return

    @staticmethod
    def _form_for(draw, entry, x, attempt):
        """The type and rank to try: at first x's own, or what the name asks for."""
        dtype, rank = x.dtype, x.dim()
        if spatial := arguments.spatial_axes(entry.name):
            rank = spatial + draw.pick([2, 1], [6, 1])
        elif attempt > 3 and draw.chance(0.6):
            rank = draw.pick([3, 4, 2, 1])
        if attempt > 3 and not dtype.is_floating_point and draw.chance(0.6):
            dtype = torch.float32
        elif attempt > 10 and (x.double().abs() < 100).all() and draw.chance(0.4):
            dtype = draw.pick([torch.int64, torch.bool])
        return dtype, rank

    @staticmethod
    def _draw_arguments(site, parameters, x):
        given = {}
        for parameter in parameters:
            is_tensor = arguments.type_of(parameter) == "Tensor" or parameter is parameters[0]
            if x is not None and is_tensor and parameter.type in ("Tensor", ""):
                given[parameter.name], x = x, None
            elif parameter.required or site.draw.chance(0.45):
                try:
                    if choose := arguments.chooser_of(parameter):
                        site.chosen[parameter.name] = given[parameter.name] = choose(site)
                except arguments.NoValuesError:
                    pass  # The generator's command line lists these.
        return given

    def _refer(self, draw, leaf):
        if not isinstance(leaf, torch.Tensor):
            return leaf
        for kind, tensors in (("value", self.values), ("input", self.inputs)):
            for index in reversed(range(len(tensors))):
                if tensors[index] is leaf:
                    if kind == "value" and index in self._unread:
                        self._unread.remove(index)
                    return _Reference(kind, index)
        if draw.chance(0.35):
            reference = _Reference("input", len(self.inputs))
            self.inputs.append(leaf)
        else:
            reference = _Reference("constant", self._constants)
            self._constants += 1
            self.register_buffer(repr(reference), leaf)
        self.lines.append(f"{reference}: {_describe(leaf)}")
        return reference

    def _add(self, draw, name, function, given, made):
        given = tree.tree_map(lambda leaf: self._refer(draw, leaf), given)
        if isinstance(function, nn.Module):
            self.layers.append(function)
            function = len(self.layers) - 1
        self._calls.append((function, given))
        self.lines.append(
            f"value{len(self.values)} = {name} {given}: {', '.join(map(_describe, made))}"
        )
        self._unread += range(len(self.values), len(self.values) + len(made))
        self.values += made
