"""A model of one node, from a short description of its operands."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from comparison.inputs import Array, Inputs
from comparison.worker import TYPES

OPERAND = re.compile(r"(=?)(\w+)\[([\d,]*)\](?:(-?[\d.]+):([\d.]+))?")
DOMAINS = {"ms": "com.microsoft", "ml": "ai.onnx.ml"}


def values_of(text: str, random: np.random.Generator) -> Array:
    found = OPERAND.fullmatch(text)
    assert found, text
    dtype = TYPES[found[2]]
    low, high = {"f": (-2, 2), "b": (0, 2)}.get(dtype.kind, (1, 100))
    bounds = (float(found[4]), float(found[5])) if found[4] else (low, high)
    values = random.uniform(bounds[0], bounds[1], [int(dim) for dim in found[3].split(",") if dim])
    return np.asarray(values if dtype.kind == "f" else np.floor(values), dtype)


@dataclass(frozen=True)
class OpCase:
    """An operand is an input "f32[2,3]", with an optional range "0:5"; a constant "=f32[3]"; any
    other value, as a constant; or None.
    """

    op: str
    operands: tuple[Any, ...]
    attributes: dict[str, Any]
    outputs: int

    @property
    def name(self) -> str:
        shapes = [text.split("]")[0] + "]" for text in self.operands if isinstance(text, str)]
        brief = [f"{key}={value}" for key, value in self.attributes.items() if len(str(value)) < 20]
        return " ".join([self.op, *shapes[:2], *brief[:2]]).replace(", ", ",")

    def write(self, path: Path) -> Inputs:
        random = np.random.default_rng(0)
        arrays, constants, names = {}, [], []
        for index, operand in enumerate(self.operands):
            names.append("" if operand is None else f"x{index}")
            if isinstance(operand, str) and not operand.startswith("="):
                arrays[names[-1]] = values_of(operand, random)
            elif operand is not None:
                value = (
                    values_of(operand, random) if isinstance(operand, str) else np.asarray(operand)
                )
                given = isinstance(operand, float | list) and value.dtype.kind == "f"
                constants.append(
                    numpy_helper.from_array(value.astype("f4") if given else value, names[-1])
                )
        prefix, _, op = self.op.rpartition(".")
        results = [f"y{index}" for index in range(self.outputs)]
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        node = helper.make_node(
            op, names, results, domain=DOMAINS.get(prefix, ""), **self.attributes
        )
        graph = helper.make_graph(
            [node], op, ports, list(map(helper.make_empty_tensor_value_info, results)), constants
        )
        opsets = [helper.make_opsetid(domain, 1) for domain in DOMAINS.values()]
        # The newest in which both peers have nearly every op.
        opset = (
            max(
                17,
                min(
                    s.since_version
                    for s in onnx.defs.get_all_schemas_with_history()
                    if s.name == op
                ),
            )
            if not prefix
            else 17
        )
        onnx.save(
            helper.make_model(
                graph, opset_imports=[helper.make_opsetid("", opset), *opsets], ir_version=10
            ),
            path,
        )
        return Inputs(path, arrays, {name: [] for name in arrays})


def case(op: str, *operands: Any, outputs: int = 1, **attributes: Any) -> OpCase:
    return OpCase(op, operands, attributes, outputs)
