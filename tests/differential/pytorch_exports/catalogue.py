"""What PyTorch offers: its modules, functions and operators, each with its parameters."""

import fnmatch
import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn
from torch.onnx._internal import torchscript_exporter
from torch.onnx._internal.torchscript_exporter import registration

LEFT_OUT = {
    "they hold other modules, or are a base for them": (
        "Container Module ModuleDict ModuleList Parameter* Sequential RNNBase RNNCellBase "
        "DataParallel Lazy* TransformerEncoder TransformerDecoder"
    ),
    "their results are random or undefined": (
        "rand* bernoulli multinomial normal *empty* gumbel_softmax *ractional* *dropout* rrelu"
    ),
    "they serve only training": "*_backward *CTC* ctc_loss SyncBatchNorm",
    "they read memory by its strides, which ONNX does not keep": "as_strided*",
    "their results are complex": "complex polar view_as_complex",
}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # As in an operator's schema, or "" where that is not known.
    required: bool


@dataclass(frozen=True)
class Entry:
    name: str
    target: Callable
    operands: tuple[Parameter, ...]  # Of the call. The first takes the tensor at hand.
    options: tuple[Parameter, ...] | None = None  # Of a module's constructor.


def _is_wanted(name):
    patterns = " ".join(LEFT_OUT.values()).split()
    private = name.startswith("_") or name.endswith("_")
    return not private and not any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def _parameters_of(function, skip=0):
    found = []
    for parameter in list(inspect.signature(function).parameters.values())[skip:]:
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            kind = {bool: "bool", float: "float"}.get(type(parameter.default), "")
            if "Tensor" in str(parameter.annotation):
                kind = "Tensor"
            found.append(Parameter(parameter.name, kind, parameter.default is parameter.empty))
    return tuple(found)


def _constructor_of(module):
    """The recurrent layers pass their arguments on to a base, after its first."""
    if issubclass(module, nn.RNNBase):
        own = (Parameter("nonlinearity", "", False),) if module is nn.RNN else ()
        return _parameters_of(nn.RNNBase.__init__, skip=2) + own
    return _parameters_of(module.__init__, skip=1)


@functools.cache
def modules():
    return [
        Entry(name, module, _parameters_of(module.forward, skip=1), _constructor_of(module))
        for name, module in sorted(vars(nn).items())
        if inspect.isclass(module) and issubclass(module, nn.Module) and _is_wanted(name)
    ]


@functools.cache
def functions():
    """Those of torch.nn.functional that are written in Python. The others are operators."""
    entries = [
        Entry(name, function, _parameters_of(function))
        for name, function in sorted(vars(nn.functional).items())
        if getattr(function, "__module__", "") == nn.functional.__name__
        and inspect.isfunction(function)
        and _is_wanted(name)
    ]
    return [entry for entry in entries if entry.operands and entry.operands[0].type == "Tensor"]


def _overloads_of(name):
    packet = getattr(torch.ops.aten, name, None)
    for overload in sorted(packet.overloads()) if packet else []:
        operator = getattr(packet, overload)
        schema = operator._schema
        operands = tuple(
            Parameter(argument.name, str(argument.real_type), not argument.has_default_value())
            for argument in schema.arguments
        )
        dispatched = torch._C._dispatch_has_kernel(operator.name())
        takes_tensor = any("Tensor" in operand.type for operand in operands[:2])
        gives_tensor = any("Tensor" in str(result.type) for result in schema.returns)
        if dispatched and takes_tensor and gives_tensor and not schema.is_mutable:
            yield Entry(name, operator, operands)


@functools.cache
def operators(dynamo):
    """A list of overloads for each ATen operator that the exporter has a translation for."""
    # The exporter registers each opset's translations only when its module is first imported.
    for module in pkgutil.iter_modules(torchscript_exporter.__path__):
        importlib.import_module(f"{torchscript_exporter.__name__}.{module.name}")
    names = set(registration.registry.all_functions())
    if dynamo:
        from onnxscript.function_libs.torch_lib import ops  # noqa: F401
        from onnxscript.function_libs.torch_lib import registration as library

        names |= set(library.default_registry)
    plain = {name[6:].partition(".")[0] for name in names if name.startswith("aten::")}
    families = [list(_overloads_of(name)) for name in sorted(filter(_is_wanted, plain))]
    return [family for family in families if family]
