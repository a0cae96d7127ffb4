"""Serves TensorFlow as workers/worker.cc serves the others, as far as a race needs."""

import json
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Any

import tensorflow as tf

from comparison.inputs import Array
from comparison.python_worker import median_seconds, write
from comparison.worker import read_array


class SavedModel:
    def __init__(self, folder: Path, inputs: dict[str, Array]) -> None:
        self.model = tf.saved_model.load(str(folder))
        tensors = {name: tf.constant(array) for name, array in inputs.items()}
        self.run = partial(self.model.signatures["serving_default"], **tensors)

    def outputs(self) -> list[Any]:
        return [value for _, value in sorted(self.run().items())]

    def variables(self) -> list[Any]:
        changing = self.model.signatures["serving_default"].variables
        return sorted(changing, key=lambda variable: variable.name.removesuffix(":0"))


class FrozenGraph:
    """It runs in a session. A file beside it lists the outputs."""

    def __init__(self, file: Path, inputs: dict[str, Array], threads: int) -> None:
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(tf.compat.v1.GraphDef.FromString(file.read_bytes()), name="")
        config = tf.compat.v1.ConfigProto(
            intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1
        )
        fetches = [f"{name}:0" for name in file.with_name("outputs.txt").read_text().split()]
        session = tf.compat.v1.Session(graph=graph, config=config)
        call = session.make_callable(fetches, [f"{name}:0" for name in inputs])
        self.run = self.outputs = partial(call, *inputs.values())

    def variables(self) -> list[Any]:
        return []


def serve() -> None:
    inputs = {}
    model: SavedModel | FrozenGraph
    for line in sys.stdin:
        reply: dict[str, Any] = {}
        match shlex.split(line):
            case ["input", name, kind, path, *shape]:
                inputs[name] = read_array(path, kind, [int(dim) for dim in shape])
            case ["start", path, threads, *_]:
                tf.config.threading.set_intra_op_parallelism_threads(int(threads))
                tf.config.threading.set_inter_op_parallelism_threads(1)
                if Path(path).is_dir():
                    model = SavedModel(Path(path), inputs)
                else:
                    model = FrozenGraph(Path(path), inputs, int(threads))
                model.run()
            case ["time", seconds]:
                reply["seconds"] = median_seconds(model.run, float(seconds))
            case ["run", times]:
                for _ in range(int(times)):
                    model.run()
            case ["outputs", prefix]:
                reply["outputs"] = write(model.outputs(), prefix)
            case ["variables", prefix]:
                reply["outputs"] = write(model.variables(), prefix)
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve()
