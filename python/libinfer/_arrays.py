"""What the native module leaves to NumPy: types, and arrays that it cannot take as they are."""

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
    for element_type, numpy_name in TYPES.items():
        if array.dtype.name == numpy_name:
            return element_type
    raise InvalidArgumentError(f"'{name}' cannot be an array of {array.dtype}")


def carrier(array: NDArray[Any]) -> NDArray[Any]:
    """The same memory, under a type that the native module can be handed."""
    return array.view(np.uint16) if array.dtype.name == "bfloat16" else array


def dense(value: ArrayLike, element_type: str, name: str) -> NDArray[Any]:
    """An array keeps its type, which must be right. Python's numbers and lists take the port's."""
    dtype = dtype_of(element_type)
    array = np.asarray(value)
    if hasattr(value, "dtype") or array.dtype.kind not in "biuf":
        if array.dtype.name != dtype.name:
            raise InvalidArgumentError(f"'{name}' is {dtype}, not {array.dtype}")
        return carrier(np.asarray(array, dtype, order="C"))
    with np.errstate(invalid="ignore"):
        converted = np.asarray(array, dtype, order="C")
    if dtype.kind in "biu" and not np.array_equal(converted, array):
        raise InvalidArgumentError(f"'{name}' is {dtype}, which cannot hold these values")
    return carrier(converted)
