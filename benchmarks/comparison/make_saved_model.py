"""Writes a workload again as a SavedModel: python -m comparison.make_saved_model ONNX FOLDER

It has the same layers and weights, channels-last, as TensorFlow's CPU kernels want them.
"""

import sys
from pathlib import Path
from typing import Any

import onnx
import tensorflow as tf

from comparison.inputs import channels_last, read_inputs
from comparison.workloads import Workload


def padding(pads: list[int], size: list[int], strides: list[int]) -> str:
    if not any(pads):
        return "VALID"
    if strides != [1, 1] or pads != [extent // 2 for extent in size * 2]:
        raise SystemExit(f"TensorFlow has no name for the padding {pads}")
    return "SAME"


def window_op(op: str, operands: list[Any], attributes: dict[str, Any]) -> Any:
    x, size, strides = operands[0], attributes["kernel_shape"], attributes["strides"]
    pad = padding(attributes["pads"], size, strides)
    if op == "Conv":
        y = tf.nn.conv2d(x, operands[1].transpose(2, 3, 1, 0), strides, pad)
        return tf.nn.bias_add(y, operands[2])
    if op == "MaxPool":
        return tf.nn.max_pool2d(x, size, strides, pad)
    if attributes.get("count_include_pad"):
        top, left, bottom, right = attributes["pads"]
        x, pad = tf.pad(x, [[0, 0], [top, bottom], [left, right], [0, 0]]), "VALID"
    return tf.nn.avg_pool2d(x, size, strides, pad)


def apply(op: str, operands: list[Any], attributes: dict[str, Any]) -> Any:
    """Only as far as the workloads need. The race checks the answers."""
    x = operands[0]
    match op:
        case "Conv" | "MaxPool" | "AveragePool":
            return window_op(op, operands, attributes)
        case "GlobalAveragePool":
            return tf.reduce_mean(x, [1, 2], keepdims=True)
        case "Concat":
            return tf.concat(operands, -1)
        case "Flatten":
            return tf.reshape(x, [x.shape[0], -1])
        case "Gemm":
            return tf.nn.bias_add(tf.matmul(x, operands[1].T), operands[2])
        case "Identity":
            return x
    functions = {"Add": tf.add, "Elu": tf.nn.elu, "MatMul": tf.matmul, "Relu": tf.nn.relu}
    return (functions | {"ReduceSum": tf.reduce_sum})[op](*operands)


def main() -> None:
    workload, folder = Workload(Path(sys.argv[1])), Path(sys.argv[2])
    graph = onnx.load(workload.model).graph
    ((name, example),) = read_inputs(workload).arrays.items()

    def run(x: Any) -> dict[str, Any]:
        values = {name: x} | {w.name: onnx.numpy_helper.to_array(w) for w in graph.initializer}
        for node in graph.node:
            attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            operands = [values[operand] for operand in node.input]
            values[node.output[0]] = apply(node.op_type, operands, attributes)
        return {output.name: values[output.name] for output in graph.output}

    spec = tf.TensorSpec(channels_last(example).shape, example.dtype, name)
    signature = tf.function(run, autograph=False).get_concrete_function(spec)
    partial = folder.with_suffix(".partial")
    tf.saved_model.save(tf.Module(), str(partial), signature)
    partial.rename(folder)


if __name__ == "__main__":
    main()
