"""Loads and runs models in a conformance_driver process; driver.cc describes the protocol."""

import contextlib
import math
import select
import struct
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# In the order of infer::ElementType and infer::Backend.
DTYPES = [
    np.dtype(name)
    for name in [
        "?",
        "i1",
        "u1",
        "i2",
        "u2",
        "i4",
        "u4",
        "i8",
        "u8",
        "f2",
        ml_dtypes.bfloat16,
        "f4",
        "f8",
        "O",  # Strings, each as bytes.
    ]
]
BACKENDS = ["auto", "native", "onednn", "xnnpack", "reference"]

_LOAD_BYTES, _LOAD_PATH, _RUN, _NAMES, _CUT, _VARIABLES = range(6)
_UNIMPLEMENTED = 12
_PATIENCE_SECONDS = 120


class LibraryError(Exception):
    """The library gave an error, or crashed."""


class RefusedError(LibraryError):
    """The library said that it lacks something."""


class CrashError(LibraryError):
    """The library ended its process, or was ended for taking too long."""


def _numbers(*values: int) -> bytes:
    return struct.pack(f"{len(values)}q", *values)


def _string(data: bytes) -> bytes:
    return _numbers(len(data)) + data


class Driver:
    """Holds one session at a time. A process that crashes is replaced."""

    def __init__(self, build: Path) -> None:
        self._program = build / "tests" / "conformance" / "conformance_driver"
        self._process = self._start()

    def close(self) -> None:
        self._process.communicate()

    def cut(self, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        """The next load takes these tensors for its ports."""
        parts = [_numbers(_CUT)]
        for names in (inputs, outputs):
            parts += [_numbers(len(names)), *(_string(name.encode()) for name in names)]
        self._ask(b"".join(parts))

    def load(self, model: bytes | Path, backend: str = "auto") -> None:
        request = _LOAD_PATH if isinstance(model, Path) else _LOAD_BYTES
        self._ask(_numbers(request, BACKENDS.index(backend)) + _string(bytes(model)))

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        parts = [_numbers(_RUN, len(inputs))]
        for array in inputs:
            dtype = np.dtype("O") if array.dtype.kind in "SU" else array.dtype
            parts.append(_numbers(DTYPES.index(dtype), array.ndim, *array.shape))
            items = array.ravel().tolist() if dtype.kind == "O" else [array.tobytes()]
            parts += [_string(item.encode() if isinstance(item, str) else item) for item in items]
        self._ask(b"".join(parts))
        return [self._tensor() for _ in range(self._number())]

    def names(self) -> tuple[list[str], list[str]]:
        """Those of the inputs and of the outputs."""
        self._ask(_numbers(_NAMES))
        inputs, outputs = ([self._text() for _ in range(self._number())] for _ in range(2))
        return inputs, outputs

    def variables(self) -> dict[str, Array]:
        self._ask(_numbers(_VARIABLES))
        return {self._text(): self._tensor() for _ in range(self._number())}

    def resident_bytes(self) -> int:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) * 1024

    def _start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen([self._program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def _ask(self, request: bytes) -> None:
        assert self._process.stdin
        # A crash shows when the answer is read.
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(request)
            self._process.stdin.flush()
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], _PATIENCE_SECONDS)[0]:
            self._process.kill()
        code = self._number()
        message = self._text()
        if code != 0:
            raise (RefusedError if code == _UNIMPLEMENTED else LibraryError)(message)

    def _read(self, size: int) -> bytes:
        assert self._process.stdout
        data = self._process.stdout.read(size)
        if len(data) < size:
            status = self._process.wait()
            self._process = self._start()
            raise CrashError(f"crashed with status {status}")
        return data

    def _number(self) -> int:
        return int(struct.unpack("q", self._read(8))[0])

    def _text(self) -> str:
        return self._read(self._number()).decode(errors="replace")

    def _tensor(self) -> Array:
        dtype = DTYPES[self._number()]
        shape = [self._number() for _ in range(self._number())]
        if dtype.kind == "O":
            strings = [self._read(self._number()) for _ in range(math.prod(shape))]
            return np.array(strings, dtype).reshape(shape)
        return np.frombuffer(self._read(self._number()), dtype).reshape(shape)
