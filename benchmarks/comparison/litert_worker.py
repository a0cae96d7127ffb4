"""Serves LiteRT as workers/worker.cc serves the others. Its back ends are "auto", with XNNPACK, and
"builtin", without."""

import json
import shlex
import sys
import time
from typing import Any

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from comparison.inputs import Array
from comparison.python_worker import median_seconds, write
from comparison.worker import read_array

KERNELS = {"auto": OpResolverType.AUTO, "builtin": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES}


def serve() -> None:
    inputs: list[Array] = []
    model: Any = None

    def feed_and_run() -> None:
        for port, array in zip(model.get_input_details(), inputs, strict=True):
            model.set_tensor(port["index"], array)
        model.invoke()

    for line in sys.stdin:
        reply: dict[str, Any] = {}
        match shlex.split(line):
            case ["input", _, kind, path, *shape]:
                inputs.append(read_array(path, kind, [int(dim) for dim in shape]))
            case ["start", path, threads, backend, _]:
                start = time.perf_counter()
                model = Interpreter(
                    path, num_threads=int(threads), experimental_op_resolver_type=KERNELS[backend]
                )
                model.allocate_tensors()
                feed_and_run()
                reply["seconds"] = time.perf_counter() - start
            case ["time", seconds]:
                # Past the Python wrapper's checks.
                reply["seconds"] = median_seconds(model._interpreter.Invoke, float(seconds))
            case ["outputs", prefix]:
                reply["outputs"] = write(
                    [model.get_tensor(port["index"]) for port in model.get_output_details()], prefix
                )
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve()
