"""What sessions, batchers and decoders are made from."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypeVar, get_args

from . import _native
from ._errors import InvalidArgumentError
from ._model import Model

# In the order of infer::Backend and infer::Precision.
Backend = Literal["auto", "native", "onednn", "xnnpack", "reference"]
Precision = Literal["f32", "bf16", "i8"]

Key = TypeVar("Key", bound=str | int)


def _number_of(name: str, choices: tuple[str, ...]) -> int:
    if name not in choices:
        raise InvalidArgumentError(f"{name!r} is not one of {', '.join(choices)}")
    return choices.index(name)


def native_model(model: Model, taker: str) -> _native.Model:
    if not isinstance(model, Model):
        raise TypeError(f"{taker} takes a Model; see Model.load")
    return model._native


def session_options(
    *,
    threads: int = 0,
    shapes: Sequence[Mapping[Key, Sequence[int]]] = (),
    max_shapes: Mapping[Key, Sequence[int]] | None = None,
    carry: Mapping[Key, Key] | None = None,
    realtime: bool = False,
    backend: Backend = "auto",
    precision: Precision = "f32",
    reorder_arithmetic: bool = True,
    tune: bool = False,
    tuning_cache: str | os.PathLike[str] = "",
    seed: int = 0,
) -> _native.SessionOptions:
    if isinstance(shapes, Mapping):
        raise TypeError("`shapes` is a list of mappings, one for each set of shapes")
    if not isinstance(max_shapes, Mapping | None):
        raise TypeError("`max_shapes` is one mapping, from inputs to their largest shapes")
    return _native.SessionOptions(
        threads,
        [list(entries.items()) for entries in shapes],
        list((carry or {}).items()),
        realtime,
        _number_of(backend, get_args(Backend)),
        _number_of(precision, get_args(Precision)),
        reorder_arithmetic,
        tune,
        os.fsencode(tuning_cache),
        list((max_shapes or {}).items()),
        seed,
    )
