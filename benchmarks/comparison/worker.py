"""One engine in a process of its own. workers/worker.cc is the other end."""

import json
import math
import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from comparison.inputs import Array, Inputs

TYPE_NAMES = {np.dtype(bool): "bool"} | {
    np.dtype(f"{kind}{size}"): f"{kind}{size * 8}"
    for kind, sizes in [("i", [1, 2, 4, 8]), ("u", [1, 2, 4, 8]), ("f", [2, 4, 8])]
    for size in sizes
}
TYPES = {name: dtype for dtype, name in TYPE_NAMES.items()}


def type_name(array: Array) -> str:
    return "string" if array.dtype.kind == "S" else TYPE_NAMES[array.dtype]


def read_array(path: str, kind: str, shape: list[int]) -> Array:
    dtype = f"S{os.path.getsize(path) // math.prod(shape)}" if kind == "string" else TYPES[kind]
    return np.fromfile(path, dtype).reshape(shape)


class WorkerError(Exception):
    """The engine refused the job, or died."""


@dataclass(frozen=True)
class Engine:
    program: Path
    backend: str = "auto"
    precision: str = "f32"
    environment: dict[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    group: Path | None = None  # A cgroup to run in.
    cpus: set[int] | None = None  # An affinity mask.

    def confine_this_process(self) -> None:
        if self.group:
            (self.group / "cgroup.procs").write_text(str(os.getpid()))
        if self.cpus:
            os.sched_setaffinity(0, self.cpus)


def quoted(word: object) -> str:
    return '"' + str(word).replace("\\", "\\\\").replace('"', '\\"') + '"'


class Worker:
    """Between commands the process is stopped, or its spinning threads would slow the others."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.folder = tempfile.TemporaryDirectory()
        self.log = Path(self.folder.name, "log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [engine.program, *engine.arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | engine.environment,
                preexec_fn=engine.confine_this_process,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.folder, self.process:
            self.process.kill()

    def ask(self, *words: object) -> dict[str, Any]:
        assert self.process.stdin is not None and self.process.stdout is not None
        self.process.send_signal(signal.SIGCONT)
        line = " ".join(str(w) if isinstance(w, int) else quoted(w) for w in words)
        print(line, file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        if not reply:
            status = self.process.wait()
            raise WorkerError(" ".join(self.log.read_text().split()) or f"exit status {status}")
        self.process.send_signal(signal.SIGSTOP)
        return dict(json.loads(reply))

    def send(self, inputs: Inputs) -> None:
        path = Path(self.folder.name, "input")
        for name, array in inputs.arrays.items():
            array.tofile(path)
            self.ask("input", name, type_name(array), path, *array.shape)

    def start(self, inputs: Inputs, threads: int) -> dict[str, Any]:
        """Gives the seconds from the file to the first result, and the peak memory so far."""
        self.send(inputs)
        for name, size in inputs.named_dims().items():
            self.ask("dim", name, size)
        return self.ask("start", inputs.model, threads, self.engine.backend, self.engine.precision)

    def outputs(self, command: str = "outputs") -> list[Array]:
        """Or, with the command "variables", those."""
        prefix = Path(self.folder.name, "output")
        return [
            read_array(f"{prefix}{index}", output["type"], output["shape"])
            for index, output in enumerate(self.ask(command, prefix)["outputs"])
        ]


class Crew:
    """Workers by label. Each serves one job after another, which saves starting its process."""

    def __init__(self) -> None:
        self.stack = ExitStack()
        self.workers: dict[str, Worker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def worker(self, label: str, engine: Engine) -> Worker:
        """With no job."""
        if label in self.workers and self.workers[label].process.poll() is None:
            self.workers[label].ask("forget")
        else:
            self.workers[label] = self.stack.enter_context(Worker(engine))
        return self.workers[label]
