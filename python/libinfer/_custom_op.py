from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _arrays


class TensorType(NamedTuple):
    """At load, a dimension may be None."""

    dtype: DTypeLike
    shape: Sequence[int | None]


@dataclass(frozen=True)
class CustomOp:
    """An op that the caller supplies. It takes the place of a built-in one with the same name.

    Both functions get the node's attributes and its inputs, and may be called from any thread.
    `shape_rule` gives the outputs' types, and without one there is one output, like the first
    input. `run` gets copies, and returns an array, or a tuple of them.
    """

    name: str
    run: Callable[[dict[str, Any], list[NDArray[Any]]], ArrayLike | tuple[ArrayLike, ...]]
    shape_rule: Callable[[dict[str, Any], list[TensorType]], Sequence[TensorType]] | None = None
    domain: str = ""

    def _types(
        self, attributes: dict[str, Any], inputs: list[tuple[str, list[int]]]
    ) -> list[tuple[int, list[int]]]:
        given = [
            TensorType(_arrays.dtype_of(name), tuple(None if dim < 0 else dim for dim in dims))
            for name, dims in inputs
        ]
        return [
            (
                list(_arrays.TYPES).index(_arrays.type_of(np.empty(0, dtype), self.name)),
                [-1 if dim is None else int(dim) for dim in shape],
            )
            for dtype, shape in (
                self.shape_rule(attributes, given) if self.shape_rule else given[:1]
            )
        ]

    def _results(self, attributes: dict[str, Any], inputs: list[NDArray[Any]]) -> list[ArrayLike]:
        results = self.run(attributes, inputs)
        return list(results) if isinstance(results, tuple) else [results]
