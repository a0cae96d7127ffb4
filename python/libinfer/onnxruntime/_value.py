import ctypes
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _arrays

# From libinfer's name of a type to ONNX's name and number.
ONNX_TYPES = {
    "f32": ("float", 1),
    "u8": ("uint8", 2),
    "i8": ("int8", 3),
    "u16": ("uint16", 4),
    "i16": ("int16", 5),
    "i32": ("int32", 6),
    "i64": ("int64", 7),
    "string": ("string", 8),
    "bool": ("bool", 9),
    "f16": ("float16", 10),
    "f64": ("double", 11),
    "u32": ("uint32", 12),
    "u64": ("uint64", 13),
    "bf16": ("bfloat16", 16),
}

ElementType = int | DTypeLike  # ONNX's number, or NumPy's type.


def _dtype_of(element_type: ElementType) -> np.dtype[Any]:
    if not isinstance(element_type, int):
        return np.dtype(element_type)
    for ours, (_, number) in ONNX_TYPES.items():
        if number == element_type:
            return _arrays.dtype_of(ours)
    raise RuntimeError(f"libinfer has no tensors of ONNX's type {element_type}")


def check_device(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise RuntimeError(f"libinfer runs on the CPU, and has no memory on '{device_type}'")


def array_at(address: int, element_type: ElementType, shape: Sequence[int]) -> NDArray[Any]:
    """Over memory that the caller owns."""
    dtype = _dtype_of(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return np.empty(shape, dtype)
    if address == 0:
        raise RuntimeError("`buffer_ptr` is null")
    memory = memoryview((ctypes.c_char * size).from_address(address))
    return np.frombuffer(memory, dtype).reshape(shape)


class OrtDevice:
    @classmethod
    def make(cls, ort_device_name: str, device_id: int, vendor_id: int = -1) -> Self:
        check_device(ort_device_name)
        return cls()

    def device_id(self) -> int:
        return 0


class OrtValue:
    """A tensor, which shares the memory of the array that it was made from; or a sequence."""

    def __init__(self, content: NDArray[Any] | list[Any]) -> None:
        self._content = content

    @classmethod
    def ortvalue_from_numpy(
        cls,
        array: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> Self:
        check_device(device_type)
        return cls(np.require(array, requirements="C"))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: NDArray[Any], /, onnx_element_type: int
    ) -> Self:
        return cls(np.require(data, requirements="C").view(_dtype_of(onnx_element_type)))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: ElementType,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> Self:
        check_device(device_type)
        return cls(np.zeros(shape, _dtype_of(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> Self:
        return cls(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        if isinstance(self._content, list):
            raise RuntimeError("this OrtValue is a sequence, not a tensor")
        return self._content

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        given, own = np.asarray(data), self.numpy()
        if given.dtype != own.dtype or given.size != own.size:
            raise RuntimeError(
                f"the OrtValue holds {own.size} of {own.dtype}, not {given.size} of {given.dtype}"
            )
        own[...] = given.reshape(own.shape)

    def data_ptr(self) -> int:
        return self.numpy().ctypes.data

    def device_name(self) -> str:
        return "cpu"

    def shape(self) -> list[int]:
        return list(self.numpy().shape)

    def data_type(self) -> str:
        if isinstance(self._content, list):
            return f"seq({OrtValue(self._content[0]).data_type()})" if self._content else "seq"
        return f"tensor({ONNX_TYPES[_arrays.type_of(self._content, 'an OrtValue')][0]})"

    def element_type(self) -> int:
        return ONNX_TYPES[_arrays.type_of(self.numpy(), "an OrtValue")][1]

    def tensor_size_in_bytes(self) -> int:
        return self.numpy().nbytes

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return not self.is_tensor_sequence()

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._content, list)

    def is_sparse_tensor(self) -> bool:
        return False

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.numpy().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.numpy().__dlpack_device__()
