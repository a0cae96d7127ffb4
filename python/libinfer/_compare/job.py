"""The model, and the inputs that every engine gets."""

import contextlib
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _arrays
from .._errors import Error, InvalidArgumentError, UnsupportedError
from .._model import Model, Port

Arrays = dict[str, NDArray[Any]]


@dataclasses.dataclass(frozen=True)
class Job:
    path: str
    format: str
    signature: str
    threads: int
    inputs: Arrays
    outputs: list[str]
    is_cut: bool = False  # The outputs are inner tensors.

    def cut_at(self, tensor: str) -> "Job":
        return dataclasses.replace(self, outputs=[tensor], is_cut=True)


class Node(NamedTuple):
    name: str
    op: str
    inputs: list[str]
    outputs: list[str]


def load(path: str, signature: str) -> tuple[Model, str]:
    """With its format. A file of another one is refused before it is parsed, so trying is quick."""
    for name in "onnx", "tflite", "saved_model", "graph_def", "keras":
        with contextlib.suppress(Error):
            return Model.load(path, signature=signature, formats=[name]), name
    return Model.load(path, signature=signature), "tfjs"


def _read(path: str, port: Port) -> NDArray[Any]:
    if port.type == "string" and not path.endswith(".npy"):
        return _arrays.objects([Path(path).read_bytes()], [1] * len(port.shape or ()))
    with open(path, "rb") as file:
        stored = np.lib.format.read_array(file)
    if port.type == "string":
        return _arrays.dense(stored, port.type, port.name)
    with np.errstate(invalid="ignore"):
        array: NDArray[Any] = stored.astype(port.dtype, order="C")
    if array.dtype.kind in "biu" and not np.array_equal(array, stored):
        raise InvalidArgumentError(
            f"'{port.name}' is {port.dtype}, which cannot hold all of {path}"
        )
    return array


def _make_up(port: Port, shape: Sequence[int]) -> NDArray[Any]:
    """As `infer bench` does, but bytes are noise too: they are pixels, or quantised reals."""
    noise = np.random.default_rng(list(port.name.encode()))
    if port.type == "string":
        return np.full(shape, b"", object)
    if port.type in ("i8", "u8"):
        return np.asarray(noise.integers(0, 256, shape)).astype(port.dtype)
    if port.dtype.kind in "biu":
        return np.ones(shape, port.dtype)
    return np.asarray(noise.uniform(-1, 1, shape), port.dtype)


def _by_name(ports: dict[str, Port], words: Sequence[str], taken: Arrays) -> dict[str, str]:
    """A word without NAME= goes to the first input that nothing has taken."""
    named = dict(word.split("=", 1) for word in words if "=" in word)
    bare = [word for word in words if "=" not in word]
    free = [name for name in ports if name not in named and name not in taken]
    if len(bare) > len(free) or named.keys() - ports.keys():
        raise InvalidArgumentError(f"{' '.join(words)} does not fit the inputs {', '.join(ports)}")
    return named | dict(zip(free, bare, strict=False))


def gather_inputs(model: Model, files: Sequence[str], shapes: Sequence[str]) -> Arrays:
    ports = {port.name: port for port in model.inputs}
    if any(port.form == "sequence" for port in model.inputs):
        raise UnsupportedError("a model with a sequence among its inputs cannot be compared")
    arrays = {name: _read(path, ports[name]) for name, path in _by_name(ports, files, {}).items()}
    for name, shape in _by_name(ports, shapes, arrays).items():
        arrays[name] = _make_up(ports[name], [int(dim) for dim in shape.split("x") if dim])
    sizes = {
        dim: size
        for name, array in arrays.items()
        for dim, size in zip(ports[name].shape or (), array.shape, strict=False)
        if isinstance(dim, str)
    }
    for name, port in ports.items():
        if name in arrays:
            continue
        if port.shape is None:
            raise InvalidArgumentError(f"the rank of '{name}' is open; give --shape {name}=1x...")
        dims = [dim if isinstance(dim, int) else sizes.get(dim or "", 1) for dim in port.shape]
        arrays[name] = _make_up(port, dims)
    return {name: arrays[name] for name in ports}
