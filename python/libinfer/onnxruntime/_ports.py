"""A model's inputs and outputs as ONNX Runtime shows them, and their values both ways."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._errors import InvalidArgumentError
from .._model import Metadata, Port
from ._value import ONNX_TYPES, OrtValue

_KEY_TYPES = {"maps of integers": "int64", "maps of strings": "string"}


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    _shape: tuple[int | str | None, ...]

    @classmethod
    def of(cls, port: Port, sizes: Mapping[str, int]) -> Self:
        tensor = f"tensor({ONNX_TYPES[port.type][0]})"
        if port.form == "sequence":
            return cls(port.name, f"seq({tensor})", ())
        if port.form in _KEY_TYPES:
            return cls(port.name, f"seq(map({_KEY_TYPES[port.form]},{tensor}))", ())
        dims = (sizes.get(dim, dim) if isinstance(dim, str) else dim for dim in port.shape or ())
        return cls(port.name, tensor, tuple(dims))

    @property
    def shape(self) -> list[int | str | None]:
        return list(self._shape)

    def __repr__(self) -> str:
        return f"NodeArg(name='{self.name}', type='{self.type}', shape={self.shape})"


class ModelMetadata:
    def __init__(self, metadata: Metadata) -> None:
        self.producer_name = metadata.producer
        self.graph_name = metadata.graph_name
        self.graph_description = metadata.graph_description
        self.domain = metadata.domain
        self.description = metadata.description
        self.version = metadata.version
        self.custom_metadata_map = dict(metadata.properties)


def declared(ports: Sequence[Port]) -> list[Port]:
    """Those that the file has."""
    return [port for port in ports if port.form != "part of sequence"]


def unconverted(ports: Sequence[Port]) -> dict[str, int]:
    """The positions of those whose arrays pass as they are."""
    return {
        port.name: index
        for index, port in enumerate(ports)
        if port.form == "tensor" and port.type != "string"
    }


def tensor_names(port: Port) -> list[str]:
    parts = ["", ".bounds", ".dims"] if port.form == "sequence" else [""]
    return [port.name + part for part in parts]


def to_tensors(port: Port, value: Any) -> list[Any]:
    """One for each of `tensor_names`."""
    if isinstance(value, OrtValue):
        value = value._content
    if port.form != "sequence":
        if port.type == "string" and isinstance(value, np.ndarray) and value.dtype == object:
            # Such as the NaN of a missing category, which models then know as "nan".
            texts = [x if isinstance(x, bytes) else str(x) for x in value.flat]
            value = np.array(texts, object).reshape(value.shape)
        # ONNX Runtime does not check the rank of an input that is declared as a scalar.
        return [np.reshape(value, ()) if port.shape == () and np.shape(value) == (1,) else value]
    if not isinstance(value, list | tuple):
        raise InvalidArgumentError(f"'{port.name}' is a sequence, so give a list of arrays")
    items = [_arrays.dense(item, port.type, port.name).view(port.dtype) for item in value]
    if len({item.ndim for item in items}) > 1:
        raise InvalidArgumentError(f"the items of '{port.name}' must have one rank")
    return [
        np.concatenate([np.empty(0, port.dtype), *(item.ravel() for item in items)]),
        np.cumsum([0, *(item.size for item in items)], dtype=np.int64),
        np.array([item.shape for item in items], np.int64).ravel(),
    ]


def from_tensors(port: Port, tensor: NDArray[Any], *parts: NDArray[Any]) -> Any:
    if port.type == "string":
        tensor = _arrays.objects([item.decode() for item in tensor.flat], tensor.shape)
    if port.form in _KEY_TYPES:
        key: Callable[[str], int | str] = int if port.form == "maps of integers" else str
        keys = [key(label) for label in port.labels]
        return [dict(sorted(zip(keys, row, strict=True))) for row in tensor.tolist()]
    if port.form != "sequence":
        return tensor
    bounds, dims = parts
    rank = len(dims) // max(len(bounds) - 1, 1)
    return [
        tensor[start:end].reshape(dims[index * rank : (index + 1) * rank])
        for index, (start, end) in enumerate(pairwise(bounds))
    ]


def named_dims_disagree(ports: Sequence[Port], tensors: Mapping[str, Any]) -> bool:
    sizes: dict[str, int] = {}
    return any(
        sizes.setdefault(dim, size) != size
        for port in ports
        for dim, size in zip(port.shape or (), np.shape(tensors[port.name]), strict=False)
        if isinstance(dim, str)
    )
