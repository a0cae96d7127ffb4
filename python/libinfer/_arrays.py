"""What the native module leaves to NumPy: types, and arrays that it cannot take as they are."""

import contextlib
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InvalidArgumentError, UnsupportedError

# From libinfer's name to NumPy's, in the order of infer::ElementType.
TYPES = {
    "bool": "bool",
    **{
        f"{k}{bits}": f"{n}{bits}"
        for bits in (8, 16, 32, 64)
        for k, n in (("i", "int"), ("u", "uint"))
    },
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "string": "object",
}


def dtype_of(element_type: str) -> np.dtype[Any]:
    if element_type != "bf16":
        return np.dtype(TYPES[element_type])
    try:
        import ml_dtypes
    except ImportError as error:
        raise UnsupportedError("a bfloat16 array needs the package ml_dtypes") from error
    bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return bfloat16


def type_of(array: NDArray[Any], name: str) -> str:
    if array.dtype.kind in "SUT":
        return "string"
    for element_type, numpy_name in TYPES.items():
        if array.dtype.name == numpy_name:
            return element_type
    raise InvalidArgumentError(f"'{name}' cannot be an array of {array.dtype}")


def shared(value: Any) -> Any:
    """A NumPy array over the memory of what has DLPack or a buffer. All else stays as it is."""
    if isinstance(value, np.ndarray | np.generic | list | tuple | bytes):
        return value
    if hasattr(value, "__dlpack__"):
        with contextlib.suppress(BufferError, RuntimeError, TypeError):
            return np.from_dlpack(value)
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        return value


def carrier(array: NDArray[Any]) -> NDArray[Any]:
    """The same memory, under a type that the native module can be handed."""
    return array.view(np.uint16) if array.dtype.name == "bfloat16" else array


def _exactly(value: ArrayLike) -> NDArray[Any]:
    """The numbers as they were given. NumPy makes float64 of a mixture, and so rounds them."""
    return np.array(value, dtype=object)


def _holds_only(numbers: NDArray[Any], *kinds: type) -> bool:
    return all(isinstance(number, (*kinds, np.bool_)) for number in numbers.flat)


def _as_integers(value: ArrayLike, dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """None unless the type holds each of the numbers exactly."""
    numbers = _exactly(value)
    try:
        whole = [int(number) for number in numbers.flat]
        converted = np.array(whole, object).astype(dtype)
    except (OverflowError, ValueError):
        return None
    same = converted.tolist() == whole and all(number % 1 == 0 for number in numbers.flat)
    return converted.reshape(numbers.shape) if same else None


def objects(items: list[bytes] | list[str], shape: Sequence[int]) -> NDArray[Any]:
    return np.array(items, dtype=object).reshape(shape)


def _as_bytes(value: ArrayLike, name: str) -> NDArray[Any]:
    """Text becomes UTF-8. NumPy's own string types would drop the zeros at an end."""
    given = _exactly(value)
    if not all(isinstance(item, bytes | str) for item in given.flat):
        raise InvalidArgumentError(f"'{name}' holds strings, so each must be bytes or str")
    try:
        items = [item.encode() if isinstance(item, str) else bytes(item) for item in given.flat]
    except UnicodeEncodeError as error:
        raise InvalidArgumentError(f"'{name}' has text that is not Unicode: {error}") from error
    return objects(items, given.shape)


def copy_of(value: ArrayLike, name: str) -> NDArray[Any]:
    """For a value without a port to take its type from. Integers stay integers."""
    value = shared(value) if hasattr(value, "__dlpack__") else value
    array = np.array(value)
    if array.dtype.kind in "SU":
        return _as_bytes(value, name)
    if hasattr(value, "dtype") or array.dtype.kind not in "fO" or array.size == 0:
        return array
    if not _holds_only(_exactly(value), Integral):
        return array
    for dtype in (np.int64, np.uint64):
        if (converted := _as_integers(value, np.dtype(dtype))) is not None:
            return converted
    raise InvalidArgumentError(f"'{name}' has integers that no one type can hold")


def dense(value: ArrayLike, element_type: str, name: str) -> NDArray[Any]:
    """An array keeps its type, which must be right. Python's numbers and lists take the port's."""
    if element_type == "string":
        return _as_bytes(value, name)
    dtype = dtype_of(element_type)
    value = shared(value) if hasattr(value, "__dlpack__") else value
    array = np.asarray(value)
    kind = array.dtype.kind
    if hasattr(value, "dtype") or not (kind in "biuf" or _holds_only(array, Real)):
        if array.dtype.name != dtype.name:
            raise InvalidArgumentError(f"'{name}' is {dtype}, not {array.dtype}")
        return carrier(np.require(array, dtype, ["C", "A"]))
    converted: NDArray[Any] | None = None
    if dtype.kind not in "biu":
        with contextlib.suppress(OverflowError):
            converted = np.asarray(array.astype("f8") if kind == "O" else array, dtype, order="C")
    elif kind in "fO":
        converted = _as_integers(value, dtype)
    elif np.array_equal(narrowed := np.asarray(array, dtype, order="C"), array):
        converted = narrowed
    if converted is None:
        raise InvalidArgumentError(f"'{name}' is {dtype}, which cannot hold these values")
    return carrier(np.require(converted, requirements="A"))
