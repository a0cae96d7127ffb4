"""Writes a TFLite file op by op."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_TYPES = {"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "bytes": 5, "bool": 6}
_TYPES |= {"int16": 7, "int8": 9, "resource": 13, "int4": 17}


def _filled(table, **fields):
    for name, value in fields.items():
        assert hasattr(table, name), name
        setattr(table, name, value)
    return table


def _strings(items):
    ends = np.cumsum([4 * (len(items) + 2), *map(len, items)])
    return np.int32([len(items), *ends]).tobytes() + b"".join(items)


class Writer:
    """Tensors and ops go to the newest subgraph."""

    def __init__(self):
        self.model = _filled(
            schema.ModelT(), version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()]
        )
        self.begin()

    def begin(self):
        self.graph = _filled(schema.SubGraphT(), tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)

    def tensor(self, shape=(), dtype="float32", scale=None, zero=0, axis=0, **fields):
        tensor = _filled(
            schema.TensorT(),
            shape=list(shape),
            type=_TYPES[dtype],
            name=f"t{len(self.graph.tensors)}",
            **fields,
        )
        if scale is not None:
            scales = np.ravel(scale).tolist()
            tensor.quantization = _filled(
                schema.QuantizationParametersT(),
                scale=scales,
                zeroPoint=[zero] * len(scales),
                quantizedDimension=axis,
            )
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *arguments, **options):
        self.graph.inputs.append(self.tensor(*arguments, **options))
        return self.graph.inputs[-1]

    def constant(self, array, dtype=None, **options):
        dtype = dtype or ("bytes" if array.dtype.kind == "S" else array.dtype.name)
        data = _strings(array.tolist()) if dtype == "bytes" else array.tobytes()
        if dtype == "int4":
            nibbles = np.resize(array.ravel().view("u1") & 15, array.size + array.size % 2)
            data = (nibbles[::2] | nibbles[1::2] << 4).tobytes()
        self.model.buffers.append(_filled(schema.BufferT(), data=np.frombuffer(data, "u1")))
        return self.tensor(array.shape, dtype, buffer=len(self.model.buffers) - 1, **options)

    def in_blocks(self, tensor, scales, size):
        details = _filled(
            schema.BlockwiseQuantizationT(),
            scales=self.constant(scales),
            zeroPoints=-1,
            blockSize=size,
        )
        self.graph.tensors[tensor].quantization = _filled(
            schema.QuantizationParametersT(), detailsType=2, details=details
        )

    def op(self, name, inputs, outputs, table=None, /, custom=None, **options):
        """`table` is the options' name without "Options". Gives the first output."""
        number = 32 if custom is not None else getattr(schema.BuiltinOperator, name)
        code = _filled(
            schema.OperatorCodeT(), builtinCode=number, deprecatedBuiltinCode=min(number, 127)
        )
        op = _filled(
            schema.OperatorT(),
            opcodeIndex=len(self.model.operatorCodes),
            inputs=inputs,
            outputs=outputs,
        )
        if custom is not None:
            code.customCode, op.customOptions = name, np.frombuffer(custom, "u1")
        if table:
            table += "Options"
            union = "" if hasattr(schema.BuiltinOptions, table) else "2"
            setattr(
                op,
                f"builtinOptions{union}Type",
                getattr(getattr(schema, f"BuiltinOptions{union}"), table),
            )
            setattr(
                op, f"builtinOptions{union}", _filled(getattr(schema, table + "T")(), **options)
            )
        self.model.operatorCodes.append(code)
        self.graph.operators.append(op)
        return outputs[0] if outputs else None

    def give(self, *tensors):
        self.graph.outputs += tensors

    def content(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
