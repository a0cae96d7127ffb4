#!/usr/bin/env python3
"""Checks seeded random graphs against ONNX Runtime, which runs them one node at a time.

Where the two differ, the onnx package's reference evaluator decides.
"""

import argparse
import contextlib
import sys
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from driver import BACKENDS, Array, Driver, LibraryError, RefusedError
from onnx import helper
from onnx.reference import ReferenceEvaluator
from random_nodes import EXACT, JUMPING, MAKERS, Node, Site
from verdicts import mismatch

OPSETS = [7, 9, 10, 11, 12, 13, 16, 18, 19, 21, 22, 23]
MOST_ELEMENTS = 20_000
TOLERANCE = 1e-4


class RandomGraph:
    def __init__(self, seed: int) -> None:
        self.site = site = Site(seed)
        site.opset = site.choice(OPSETS)
        shape = site.ints(site.choice([1, 2, 2, 3, 3, 4, 4, 4, 4, 5]), 1, 7)
        shape[0] = site.randint(1, 3)
        shape[site.choice([-1, len(shape) > 1])] = site.choice([1, 4, 8, 17, 32])
        self.values = site.values = {"x": site.tensor(*shape)}
        self.constants: dict[str, Array] = {}
        self.nodes: list[onnx.NodeProto] = []
        self._exact = {"x"}
        length = site.randint(1, 8)
        for _ in range(100):
            if len(self.nodes) == length:
                break
            names = list(self.values)
            site.x = site.choice([names[-1]] * 3 + [site.choice(names)])
            # A maker need not check that its node suits the value.
            with contextlib.suppress(ValueError, IndexError, ZeroDivisionError):
                self._try_to_add(site.choice(MAKERS)(site))
        read = {name for node in self.nodes for name in node.input}
        self.outputs = [name for name in self.values if name not in read or site.random() < 0.1]

    def _try_to_add(self, node: Node) -> None:
        exact = all(name in self._exact for name in node.operands if isinstance(name, str))
        if not exact and (node.op in JUMPING or (node.op == "MaxPool" and node.outputs > 1)):
            return
        prefix = f"n{len(self.nodes)}"
        names = []
        for i, operand in enumerate(node.operands):
            if isinstance(operand, np.ndarray | np.generic):
                self.constants[f"{prefix}c{i}"] = np.asarray(operand)
                operand = f"{prefix}c{i}"
            names.append(operand or "")
        outputs = [f"{prefix}_{i}" for i in range(node.outputs)][::-1]
        proto = helper.make_node(node.op, names, outputs, **node.attributes)
        inputs = [name for name in self.values if name in names]
        try:
            results = run_peer(self.model([proto], inputs, outputs), self.feed(inputs))
        except Exception:  # ONNX Runtime's errors have no common base.
            return
        if all(y.size <= MOST_ELEMENTS and (np.abs(y) < 1e3).all() for y in results):
            self.nodes.append(proto)
            self.values.update(list(zip(outputs, results, strict=True))[::-1])
            self._exact.update(outputs if exact and node.op in EXACT else [])

    def feed(self, names: list[str]) -> dict[str, Array]:
        return {name: (self.constants | self.values)[name] for name in names}

    def model(
        self, nodes: list[onnx.NodeProto], inputs: list[str], outputs: list[str], known: bool = True
    ) -> onnx.ModelProto:
        ports = [
            helper.make_tensor_value_info(
                name,
                helper.np_dtype_to_tensor_dtype(array.dtype),
                array.shape if known or name != "x" else [None] * array.ndim,
            )
            for name, array in self.feed(inputs).items()
        ]
        read = {name for node in nodes for name in node.input} - set(inputs)
        weights = [
            onnx.numpy_helper.from_array(v, k) for k, v in self.constants.items() if k in read
        ]
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(nodes, "random", ports, results, weights)
        opsets = [helper.make_opsetid("", self.site.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def run_peer(model: onnx.ModelProto, feed: dict[str, Array]) -> list[Array]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return list(onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed))


def difference(actual: list[Array], expected: list[Array], scale: float) -> str | None:
    problems = (mismatch(a, e, 0, TOLERANCE * scale) for a, e in zip(actual, expected, strict=True))
    return next(filter(None, problems), None)


def check(graph: RandomGraph, driver: Driver, backend: str) -> tuple[str, str]:
    """Gives the outcome and its detail."""
    scale = max(float(np.abs(value).max(initial=1)) for value in graph.values.values())
    expected = [graph.values[name] for name in graph.outputs]
    read = {name for node in graph.nodes for name in node.input}
    for inputs, known in [
        (["x"], True),
        (["x"], False),
        (["x", *sorted(read & {*graph.constants})], True),
    ]:
        model = graph.model(graph.nodes, inputs, graph.outputs, known)
        way = f"{len(inputs)} inputs, shapes {'known' if known else 'open'}"
        try:
            driver.load(model.SerializeToString(), backend)
            actual = driver.run(list(graph.feed(inputs).values()))
        except RefusedError as error:
            if known and len(inputs) == 1:
                return "refused", str(error)
            continue
        except LibraryError as error:
            # ONNX Runtime rounds a negative number of windows up to one.
            return "invalid" if "does not fit" in str(error) else "wrong", f"{way}: {error}"
        if problem := difference(actual, expected, scale):
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                second = ReferenceEvaluator(model).run(None, graph.feed(inputs))
                if not difference(actual, [np.asarray(y) for y in second], scale):
                    return "as the reference evaluator", problem
            return "wrong", f"{way}: {problem}"
    return "as ONNX Runtime", ""


def describe(graph: RandomGraph) -> str:
    def show(name: str) -> str:
        value = graph.feed([name])[name] if name else np.zeros(0)
        small = value.dtype.kind == "i" and value.size <= 10
        return f"{name}={value.tolist()}" if small else f"{name}:{value.dtype}{list(value.shape)}"

    lines = [f"opset {graph.site.opset}, outputs {graph.outputs}"]
    for node in graph.nodes:
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        lines.append(
            f"{node.output[0]} = {node.op_type} {' '.join(map(show, node.input))} {attributes}"
        )
    return "\n    ".join(lines)


def shrink(graph: RandomGraph, driver: Driver, backend: str) -> None:
    """Leaves the shortest start of the graph that is still wrong."""
    nodes, outputs = graph.nodes, graph.outputs
    for count in range(1, len(nodes)):
        graph.nodes, graph.outputs = nodes[:count], list(nodes[count - 1].output)
        if check(graph, driver, backend)[0] == "wrong":
            return
    graph.nodes, graph.outputs = nodes, outputs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--backend", choices=BACKENDS, default="auto")
    parser.add_argument("--seed", type=int, default=0, help="the first graph's")
    parser.add_argument("--count", type=int, default=900)
    arguments = parser.parse_args()
    onnxruntime.set_default_logger_severity(4)

    outcomes: Counter[str] = Counter()
    with contextlib.closing(Driver(arguments.build)) as driver:
        for seed in range(arguments.seed, arguments.seed + arguments.count):
            graph = RandomGraph(seed)
            outcome, detail = check(graph, driver, arguments.backend)
            outcomes[outcome] += 1
            if outcome == "wrong":
                shrink(graph, driver, arguments.backend)
                detail = f"{check(graph, driver, arguments.backend)[1]}\n    {describe(graph)}"
            if outcome in ("wrong", "refused"):
                print(f"seed {seed} is {outcome}: {detail}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    return int(outcomes["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
