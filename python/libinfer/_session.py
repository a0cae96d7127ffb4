import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native
from ._errors import InvalidArgumentError
from ._model import Model, Port
from ._options import Backend, Key, Precision, native_model, session_options


class Step(NamedTuple):
    """One kernel of the plan, summed over the profiled runs."""

    nodes: tuple[str, ...]
    kernel: str
    backend: str
    calls: int
    seconds: float
    share: float
    gflops_per_second: float


class Profile(NamedTuple):
    steps: list[Step]
    trace_json: str  # What Perfetto opens.


def _borrowable(memory: Any, port: Port) -> NDArray[Any]:
    if port.type == "string":
        raise InvalidArgumentError(f"'{port.name}' holds strings, which cannot be bound")
    array = _arrays.shared(memory)
    if (
        not isinstance(array, np.ndarray)
        or array.dtype != port.dtype
        or not (array.flags.c_contiguous and array.flags.aligned)
    ):
        raise InvalidArgumentError(
            f"'{port.name}' binds only an aligned, C-contiguous array of {port.dtype}"
        )
    return _arrays.carrier(array)


class Session(_native.Session):
    """Runs a model, without the GIL. Calls from several threads take turns.

    The options are those of C++'s SessionOptions. `carry` maps each output to its input.
    """

    def __init__(
        self,
        model: Model,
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
    ) -> None:
        options = session_options(
            threads=threads,
            shapes=shapes,
            max_shapes=max_shapes,
            carry=carry,
            realtime=realtime,
            backend=backend,
            precision=precision,
            reorder_arithmetic=reorder_arithmetic,
            tune=tune,
            tuning_cache=tuning_cache,
            seed=seed,
        )
        super().__init__(native_model(model, "a Session"), options)
        self.model = model
        self._custom_ops = dict(model._custom_ops)  # A run may outlast the replacing of its model.

    def replace(self, model: Model) -> None:
        """Has the next run use `model`, which must have the same ports. It waits for no run."""
        self._replace(native_model(model, "a Session"))
        self.model = model
        self._custom_ops |= model._custom_ops

    def input(self, key: str | int, shape: Sequence[int] | None = None) -> NDArray[Any]:
        """A new array of zeros, bound to the input, to fill in place before each run.

        It stays valid for as long as it is held. The session stops reading it once that input is
        fed, bound, unbound or asked for again.
        """
        index = self._input_index(key)
        port = self.model.inputs[index]
        if shape is None:
            shape = [dim for dim in port.shape or () if isinstance(dim, int)]
            if tuple(shape) != port.shape:
                raise InvalidArgumentError(f"'{port.name}' has unknown dimensions, so give a shape")
        array = self._zeros(index, shape)
        self.bind_input(index, array)
        return array

    def bind_input(self, key: str | int, array: Any) -> None:
        """Every later run reads the array, with no copy. The session keeps it alive."""
        index = self._input_index(key)
        self._bind(index, _borrowable(array, self.model.inputs[index]))

    def bind_output(self, key: str | int, array: Any) -> None:
        """Every later run writes to the start of the array, and returns a view of that part."""
        index = self._output_index(key)
        port = self.model.outputs[index]
        memory = _borrowable(array, port)
        if not memory.flags.writeable:
            raise InvalidArgumentError(f"'{port.name}' cannot be bound to a read-only array")
        self._bind(len(self.model.inputs) + index, memory)

    def unbind_input(self, key: str | int) -> None:
        self._unbind(self._input_index(key))

    def unbind_output(self, key: str | int) -> None:
        self._unbind(len(self.model.inputs) + self._output_index(key))

    def profile(self, runs: int = 1) -> Profile:
        """Runs on the present inputs, and times every step."""
        steps, trace_json = self._profile(runs)
        return Profile([Step(*step) for step in steps], trace_json)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a Session cannot be pickled; pickle its Model, and make a session from that"
        )
