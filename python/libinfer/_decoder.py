from collections.abc import Mapping
from typing import NoReturn

from numpy.typing import ArrayLike

from . import _native
from ._model import Model, Port
from ._options import Backend, Precision, native_model, session_options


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
        options = session_options(
            threads=threads,
            backend=backend,
            precision=precision,
            reorder_arithmetic=reorder_arithmetic,
        )
        super().__init__(native_model(model, "a Decoder"), max_tokens, options)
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
