"""An engine in a process of its own, where it can neither crash nor slow the others."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Sequence
from importlib import import_module, metadata
from multiprocessing.connection import Connection
from statistics import median
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .engines import Engine, Loaded
from .job import Job

_loaded: Loaded  # In the engine's process.


class EngineError(Exception):
    """It refused the job, or died."""


def _as_array(value: Any) -> NDArray[Any]:
    """In the form that libinfer gives it."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return np.array([[row[key] for key in sorted(row)] for row in value], np.float32)
    if isinstance(value, list):
        return np.concatenate([np.ravel(item) for item in value]) if value else np.empty(0)
    array = np.array(value)
    if array.dtype.kind not in "OSU":
        return array
    items = [item.encode() if isinstance(item, str) else bytes(item) for item in array.flat]
    return np.array(items, object).reshape(array.shape)


def version(engine: Engine) -> str:
    module = import_module(engine.module)
    return str(getattr(module, "__version__", None) or metadata.version(engine.package)).split("-")[
        0
    ]


def start(engine: Engine, job: Job) -> tuple[Sequence[NDArray[Any]], float]:
    """The first outputs, and the seconds from the file to them."""
    global _loaded
    before = time.perf_counter()
    _loaded = engine.load(job)
    results = _loaded.run()
    seconds = time.perf_counter() - before
    return [_as_array(value) for value in _loaded.in_order(results)], seconds


def median_run(seconds: float) -> float:
    """The first run refills the caches, and is not counted."""
    run, clock = _loaded.run, time.perf_counter
    run()
    samples: list[float] = []
    end = clock() + seconds
    while (before := clock()) < end or not samples:
        run()
        samples.append(clock() - before)
    return median(samples)


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for stream in 1, 2:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    while True:
        function, arguments = connection.recv()
        try:
            connection.send(function(*arguments))
        except Exception as error:
            connection.send(EngineError(" ".join(str(error).split()) or type(error).__name__))


class Worker:
    """Between calls the process is stopped, since an engine's idle threads may spin."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        context = multiprocessing.get_context("spawn")
        self._connection, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=[other_end])
        self._process.start()
        other_end.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()

    def _signal(self, number: int) -> None:
        if self._process.pid and self._process.is_alive():
            os.kill(self._process.pid, number)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._signal(signal.SIGCONT)
        try:
            self._connection.send((function, arguments))
            reply = self._connection.recv()
        except (EOFError, OSError):
            self._process.join()
            raise EngineError(f"its process ended with status {self._process.exitcode}") from None
        self._signal(signal.SIGSTOP)
        if isinstance(reply, EngineError):
            raise reply
        return reply

    def outputs(self, job: Job) -> Sequence[NDArray[Any]]:
        outputs: Sequence[NDArray[Any]] = self.call(start, self.engine, job)[0]
        return outputs
