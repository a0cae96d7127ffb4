from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays, _native
from ._custom_op import CustomOp
from ._errors import InvalidArgumentError
from ._model import Limits, Model

Operand: TypeAlias = "Value | ArrayLike"


def _typed(array: NDArray[Any], name: str) -> tuple[int, NDArray[Any]]:
    element_type = _arrays.type_of(array, name)
    return list(_arrays.TYPES).index(element_type), _arrays.dense(array, element_type, name)


def _array_of(value: ArrayLike, name: str) -> NDArray[Any]:
    """Python's own reals are float32, as they are in a model."""
    array = _arrays.copy_of(value, name)
    is_python_real = array.dtype == np.float64 and not hasattr(value, "dtype")
    return array.astype(np.float32) if is_python_real else array


def _attribute(name: str, value: object) -> tuple[str, int, object]:
    """With the position of its kind in C++'s AttributeValue."""
    if isinstance(value, np.ndarray):
        return name, 3, _typed(value, name)
    is_list = isinstance(value, Sequence) and not isinstance(value, str)
    items = list(value) if isinstance(value, Sequence) and is_list else [value]
    for position, (kind, convert) in enumerate([(Integral, int), (Real, float), (str, str)]):
        if all(isinstance(item, kind) for item in items):
            converted = [convert(item) for item in items]
            return (name, 4 + position, converted) if is_list else (name, position, converted[0])
    raise TypeError(f"the attribute '{name}' must be a number, a string, a list or an array")


class Value:
    """A tensor of a GraphBuilder's graph. Beside one, a number or a list takes its type."""

    __array_ufunc__ = None  # So that NumPy leaves `array * value` to it.

    def __init__(self, graph: "GraphBuilder", native: _native.Value) -> None:
        self._graph = graph
        self._native = native
        self.type = native.type()
        shape = native.shape()
        self.shape = None if shape is None else tuple(None if dim < 0 else dim for dim in shape)

    def _combine(self, op: str, other: Operand, *, reflected: bool = False) -> "Value":
        if not isinstance(other, Value):
            numbers = _arrays.dense(other, self.type, "the operand")
            other = self._graph.constant(numbers.view(_arrays.dtype_of(self.type)))
        return self._graph.op(op, [other, self] if reflected else [self, other])[0]

    def __add__(self, other: Operand) -> "Value":
        return self._combine("Add", other)

    def __radd__(self, other: Operand) -> "Value":
        return self._combine("Add", other, reflected=True)

    def __sub__(self, other: Operand) -> "Value":
        return self._combine("Sub", other)

    def __rsub__(self, other: Operand) -> "Value":
        return self._combine("Sub", other, reflected=True)

    def __mul__(self, other: Operand) -> "Value":
        return self._combine("Mul", other)

    def __rmul__(self, other: Operand) -> "Value":
        return self._combine("Mul", other, reflected=True)

    def __truediv__(self, other: Operand) -> "Value":
        return self._combine("Div", other)

    def __rtruediv__(self, other: Operand) -> "Value":
        return self._combine("Div", other, reflected=True)

    def __repr__(self) -> str:
        return f"<libinfer.Value {self.type}{'[...]' if self.shape is None else list(self.shape)}>"


class GraphBuilder:
    """Writes a model in code, from ONNX's ops and loaded models. After an error it is spent."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._native = _native.GraphBuilder(limits or Limits())
        self._custom_ops: dict[int, CustomOp] = {}

    def input(self, name: str, shape: Sequence[int | None], dtype: DTypeLike = np.float32) -> Value:
        """A dimension may be None. Inputs and outputs are numbered in the order of these calls."""
        if any(dim is not None and dim < 0 for dim in shape):
            raise InvalidArgumentError(f"input '{name}' has a negative dimension")
        number, _ = _typed(np.empty(0, dtype), name)
        dims = [-1 if dim is None else dim for dim in shape]
        return Value(self, self._native.input(name, dims, number))

    def constant(self, value: ArrayLike) -> Value:
        """An array keeps its type. Python's integers are int64, and its reals float32."""
        name = "the constant"
        return Value(self, self._native.constant(*_typed(_array_of(value, name), name)))

    def op(
        self,
        name: str,
        inputs: Sequence["Operand | None"],
        attributes: dict[str, object] | None = None,
        *,
        outputs: int = 0,
    ) -> list[Value]:
        """Any ONNX op, as the newest opset has it. An input that is None is left out."""
        operands = [None if value is None else self._value(value) for value in inputs]
        given = [_attribute(key, value) for key, value in (attributes or {}).items()]
        return [Value(self, each) for each in self._native.op(name, operands, given, outputs)]

    def call(self, model: Model, inputs: Sequence[Operand]) -> list[Value]:
        """The model's outputs. It is fused with what is around it, and shares its weights."""
        self._custom_ops |= model._custom_ops
        results = self._native.call(model._native, [self._value(value) for value in inputs])
        return [Value(self, each) for each in results]

    def output(self, name: str, value: Value) -> None:
        self._native.output(name, value._native)

    def build(self) -> Model:
        """Spends the builder. The model has no files, and so cannot be pickled."""
        model = Model(self._native.build(), {}, None)
        model._custom_ops = self._custom_ops
        return model

    def _value(self, value: Operand) -> _native.Value:
        return (value if isinstance(value, Value) else self.constant(value))._native
