"""The engines for decoders behind one interface, each in a process of its own."""

import multiprocessing
import os
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Logits = NDArray[np.float32]
# Starts a sequence, and gives what appends to it.
Start = Callable[[], Callable[[list[int]], Logits]]
Open = Callable[[Path, int, int], Start]


def libinfer_engine() -> Open:
    import libinfer

    def open_model(path: Path, threads: int, length: int) -> Start:
        model = libinfer.Model.load(path / "model.onnx")
        decoder = libinfer.Decoder(model, max_tokens=length, threads=threads)

        def start() -> Callable[[list[int]], Logits]:
            decoder.reset()
            return decoder.append

        return start

    return open_model


def genai_engine() -> Open:
    import onnxruntime_genai as genai

    def open_model(path: Path, threads: int, length: int) -> Start:
        config = genai.Config(str(path))
        session = f'{{"session_options": {{"intra_op_num_threads": {threads}}}}}'
        config.overlay(f'{{"model": {{"decoder": {session}}}}}')
        model = genai.Model(config)

        def start() -> Callable[[list[int]], Logits]:
            settings = genai.GeneratorParams(model)
            settings.set_search_options(max_length=length + 1)
            generator = genai.Generator(model, settings)

            def append(tokens: list[int]) -> Logits:
                generator.append_tokens(tokens)
                logits: Logits = generator.get_logits().ravel()
                return logits

            return append

        return start

    return open_model


def llama_engine() -> Open:
    import llama_cpp

    def open_model(path: Path, threads: int, length: int) -> Start:
        # Its flash attention is slower on a CPU, and is left off.
        model = llama_cpp.Llama(
            str(path), n_ctx=length, n_threads=threads, n_threads_batch=threads, verbose=False
        )

        def append(tokens: list[int]) -> Logits:
            model.eval(tokens)
            last = llama_cpp.llama_get_logits_ith(model.ctx, -1)
            return np.ctypeslib.as_array(last, (model.n_vocab(),)).copy()

        def start() -> Callable[[list[int]], Logits]:
            model.reset()
            return append

        return start

    return open_model


def memory_engine() -> Open:
    """A step is NumPy's product of a vector and a matrix as large as libinfer's weights."""
    import libinfer

    def open_model(path: Path, _threads: int, _length: int) -> Start:
        size = libinfer.Model.load(path / "model.onnx").weight_bytes
        matrix = np.ones((size // 16384, 4096), np.float32)
        return lambda: lambda _tokens: matrix @ matrix[0]

    return open_model


def resident_bytes(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(field)[1].split()[0])


def serve(
    pipe: Connection, engine: Callable[[], Open], path: Path, threads: int, length: int
) -> None:
    open_model = engine()
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_bytes("VmRSS:")
    start = open_model(path, threads, length)
    while request := pipe.recv():
        prompt, steps, keeps_logits = request
        append = start()
        began = time.perf_counter()
        append(prompt)
        prompted = time.perf_counter()
        logits = []
        for token in steps:
            row = append([token])
            if keeps_logits:
                logits.append(row)
        ended = time.perf_counter()
        pipe.send(
            {
                "prompt": len(prompt) / (prompted - began),
                "steps": len(steps) / (ended - prompted),
                "memory": resident_bytes("VmHWM:") - before,
                "logits": np.array(logits),
            }
        )


class Generator:
    def __init__(self, engine: Callable[[], Open], path: Path, threads: int, length: int) -> None:
        os.environ["OPENBLAS_NUM_THREADS"] = str(threads if engine is memory_engine else 1)
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(
            target=serve, args=(theirs, engine, path, threads, length), daemon=True
        )
        self.process.start()
        theirs.close()

    def run(
        self, prompt: list[int], steps: list[int], keeps_logits: bool = False
    ) -> dict[str, Any]:
        time.sleep(0.2)  # The last engine's threads stop spinning.
        self.pipe.send((prompt, steps, keeps_logits))
        result: dict[str, Any] = self.pipe.recv()
        return result

    def close(self) -> None:
        self.pipe.send(None)
        self.process.join()
