from collections.abc import Mapping
from typing import NoReturn, get_args

from numpy.typing import ArrayLike

from . import _native
from ._model import Model, Port
from ._session import Backend, Precision, number_of


class Decoder(_native.Decoder):
    """One sequence of tokens and its cache. `len` gives the tokens held.

    It runs without the GIL, and calls from several threads take turns. `inputs` are those of the
    model that it cannot fill itself, such as an encoder's states.
    """

    def __init__(
        self,
        model: Model,
        *,
        max_tokens: int = 2048,
        threads: int = 0,
        backend: Backend = "auto",
        precision: Precision = "f32",
        reorder_arithmetic: bool = True,
    ) -> None:
        if not isinstance(model, Model):
            raise TypeError("a Decoder takes a Model; see Model.load")
        numbers = number_of(backend, get_args(Backend)), number_of(precision, get_args(Precision))
        options = _native.SessionOptions(
            threads, [], [], False, *numbers, reorder_arithmetic, False, b"", []
        )
        super().__init__(model._native, max_tokens, options)
        self.model = model
        self.inputs = tuple(Port(*port) for port in self._inputs())

    def feed(self, inputs: Mapping[str, ArrayLike] | Mapping[int, ArrayLike]) -> None:
        """Copies inputs in. The next `append` reads the tokens held again."""
        for key, value in inputs.items():
            self._feed(key, value)

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Decoder cannot be pickled; pickle its Model, and make one from that")
