import queue
import threading
from typing import Any, NamedTuple, NoReturn, Self

from numpy.typing import NDArray

from . import _native
from ._model import Model
from ._options import Backend, Precision, native_model, session_options


class BatcherStats(NamedTuple):
    requests: int  # Those that were taken into a batch.
    batches: int
    refused: int  # Because the queue was full.
    waiting: int


class Batcher(_native.Batcher):
    """Runs the requests of many threads together, along axis 0. `max_wait` is in seconds."""

    def __init__(
        self,
        model: Model,
        *,
        max_batch: int = 16,
        max_wait: float = 0.001,
        max_queue: int = 1024,
        threads: int = 0,
        backend: Backend = "auto",
        precision: Precision = "f32",
    ) -> None:
        options = session_options(threads=threads, backend=backend, precision=precision)
        super().__init__(native_model(model, "a Batcher"), max_batch, max_wait, max_queue, options)
        self.model = model

    def run(
        self, inputs: "_native._Inputs", *, timeout: float | None = None
    ) -> dict[str, NDArray[Any]]:
        """Waits for these rows to run with those of other threads, and returns every output."""
        if threading.current_thread() is not threading.main_thread():
            return self._run(inputs, timeout)
        # A batch is others' too, so Ctrl-C ends only the waiting for it.
        answers: queue.SimpleQueue[dict[str, NDArray[Any]] | BaseException] = queue.SimpleQueue()

        def ask() -> None:
            try:
                answers.put(self._run(inputs, timeout))
            except BaseException as error:
                answers.put(error)

        threading.Thread(target=ask, daemon=True).start()
        if isinstance(answer := answers.get(), BaseException):
            raise answer
        return answer

    @property
    def stats(self) -> BatcherStats:
        return BatcherStats(*self._stats())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Batcher cannot be pickled; pickle its Model, and make one from that")
