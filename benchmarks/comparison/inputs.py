"""A workload's inputs, as a worker takes them."""

from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
from numpy.typing import NDArray

from comparison.workloads import Workload

Array = NDArray[Any]


@dataclass(frozen=True)
class Inputs:
    model: Path
    arrays: dict[str, Array]
    dim_names: dict[str, list[str]]

    def with_arrays(self, arrays: list[Array]) -> Self:
        return replace(self, arrays=dict(zip(self.arrays, arrays, strict=True)))

    def named_dims(self) -> dict[str, int]:
        return {
            dim: size
            for name, array in self.arrays.items()
            for dim, size in zip(self.dim_names[name], array.shape, strict=False)
            if dim
        }


def channels_last(x: Array) -> Array:
    return x.transpose(0, 2, 3, 1) if x.ndim == 4 else x


def made_up(port: onnx.ValueInfoProto) -> Array:
    """As `infer bench` does: noise for reals, 1 for the rest and for an unknown dimension."""
    tensor = port.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
    shape = [max(dim.dim_value, 1) for dim in tensor.shape.dim]
    noise = np.random.default_rng(0).uniform(-1, 1, shape)
    return np.asarray(noise if dtype.kind == "f" else np.ones(shape), dtype)


def read_inputs(workload: Workload) -> Inputs:
    graph = onnx.load(workload.model, load_external_data=False).graph
    weights = {tensor.name for tensor in graph.initializer}
    ports = [port for port in graph.input if port.name not in weights]
    arrays = {
        port.name: np.load(workload.input(i)) if workload.input(i).exists() else made_up(port)
        for i, port in enumerate(ports)
    }
    names = {p.name: [dim.dim_param for dim in p.type.tensor_type.shape.dim] for p in ports}
    return Inputs(workload.model, arrays, names)


def known_outputs(workload: Workload) -> list[Array]:
    return [np.load(path) for path in takewhile(Path.exists, map(workload.output, count()))]
