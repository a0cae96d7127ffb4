"""The ops that may be drawn, as the schemas of onnx and of ONNX Runtime describe them."""

import functools
from dataclasses import dataclass

import onnx
from conformance.driver import DTYPES
from onnxruntime.capi import _pybind_state as runtime

CONTRIB = "com.microsoft"
OLDEST_OPSET = 7
NEWEST_OPSET = onnx.defs.onnx_opset_version()

LEFT_OUT = {
    "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike": (
        "no two runtimes draw the same numbers"
    ),
    "ImageDecoder": "ONNX Runtime has no kernel",
    "DequantizePacked": "types under 8 bits are refused",
}
# Of the contrib domain, the ops that ONNX Runtime's static quantiser writes.
_CONTRIB_PREFIXES = ("QLinear", "QGemm", "QuantizeLinear", "DequantizeLinear")


def code_of(dtype):
    return onnx.helper.np_dtype_to_tensor_dtype(dtype)


_PLAIN = {f"tensor({onnx.TensorProto.DataType.Name(code_of(t)).lower()})": t for t in DTYPES}


@dataclass
class Formal:
    """An input or an output. Those that share a `variable` have the same type."""

    name: str
    variable: str
    dtypes: list
    optional: bool
    variadic: bool


@dataclass
class Schema:
    name: str
    domain: str
    since: int
    inputs: list[Formal]
    outputs: list[Formal]
    attributes: dict[str, bool]  # Whether each is required.
    holds_graphs: bool

    @property
    def is_plain(self):
        """Whether it takes and gives nothing but tensors."""
        formals = self.inputs + self.outputs
        holds_values = self.holds_graphs or self.name.startswith("Optional")
        return not holds_values and all(formal.dtypes for formal in formals)


def _schema(given):
    allowed = {c.type_param_str: c.allowed_type_strs for c in given.type_constraints}

    def formal(port):
        variable = port.typeStr if given.domain else port.type_str
        names = allowed.get(variable, [variable])
        dtypes = [dtype for name, dtype in _PLAIN.items() if name in names]
        option = port.option.name
        return Formal(port.name, variable, dtypes, option == "Optional", option == "Variadic")

    return Schema(
        given.name,
        given.domain,
        given.since_version,
        [formal(port) for port in given.inputs],
        [formal(port) for port in given.outputs],
        {name: attribute.required for name, attribute in sorted(given.attributes.items())},
        any(attribute.type.name == "GRAPH" for attribute in given.attributes.values()),
    )


@functools.cache
def _contrib_schemas():
    with_kernel = {k.op_name for k in runtime.get_all_opkernel_def() if k.domain == CONTRIB}
    schemas = [
        _schema(schema)
        for schema in runtime.get_all_operator_schema()
        if schema.domain == CONTRIB and schema.name.startswith(_CONTRIB_PREFIXES)
    ]
    return sorted((s for s in schemas if s.name in with_kernel), key=lambda schema: schema.name)


@functools.cache
def schemas_at(opset):
    left_out = " ".join(LEFT_OUT).split()
    names = sorted({s.name for s in onnx.defs.get_all_schemas() if not s.domain} - {*left_out})
    found = [onnx.defs.get_schema(name, opset) for name in names if onnx.defs.has(name, opset)]
    return [_schema(schema) for schema in found if not schema.deprecated] + _contrib_schemas()
