"""Converts seeded networks to TFLite: python -m comparison.make_tflite FOLDER"""

import sys
from pathlib import Path
from typing import Any

import flatbuffers
import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from comparison.inputs import Array
from comparison.make_whole_graphs import picture

FORMS = ["f32", "f16", "int8", "uint8"]
CLASSES = 90
ANCHORS = 6  # At each place.
INT8, UINT8 = schema.TensorType.INT8, schema.TensorType.UINT8


def ssd() -> Any:
    """SSDLite's heads on MobileNetV2, at 320 x 320."""
    layers = keras.layers

    def separable(x: Any, width: int, stride: int = 1) -> Any:
        x = layers.DepthwiseConv2D(3, stride, "same", use_bias=False)(x)
        return layers.Conv2D(width, 1)(layers.ReLU(6)(layers.BatchNormalization()(x)))

    base = keras.applications.MobileNetV2((320, 320, 3), include_top=False, weights=None)
    maps = [base.get_layer("block_13_expand_relu").output, base.output]
    for width in (512, 256, 256, 128):
        x = layers.ReLU(6)(layers.BatchNormalization()(layers.Conv2D(width // 2, 1)(maps[-1])))
        maps.append(layers.ReLU(6)(layers.BatchNormalization()(separable(x, width, 2))))
    boxes, logits = (
        layers.Concatenate(1)(
            [layers.Reshape([-1, size])(separable(x, ANCHORS * size)) for x in maps]
        )
        for size in (4, CLASSES + 1)
    )
    return keras.Model(base.input, [boxes, keras.ops.sigmoid(logits - 2)])


def add_post_processing(model: Any) -> None:
    """The network's own outputs stay, before the four of the op."""
    graph = model.subgraphs[0]

    def add_tensor(**fields: Any) -> int:
        graph.tensors.append(
            schema.TensorT(name=f"detection_{len(graph.tensors)}", **{"shape": []} | fields)
        )
        return len(graph.tensors) - 1

    def add_op(
        code: int, inputs: list[int], count: int, name: str | None = None, options: Any = None
    ) -> list[int]:
        outputs = [add_tensor() for _ in range(count)]
        graph.operators.append(
            schema.OperatorT(len(model.operatorCodes), inputs, outputs, customOptions=options)
        )
        model.operatorCodes.append(schema.OperatorCodeT(code, name, 2 if name is None else 1, code))
        return outputs

    heads = sorted(graph.outputs, key=lambda index: graph.tensors[index].shape[-1])
    count = graph.tensors[heads[0]].shape[1]
    anchors = np.random.default_rng(0).uniform(0.1, 0.9, [count, 4]).astype("f4")
    model.buffers.append(schema.BufferT(anchors.ravel().view("u1")))
    inputs = [
        add_op(schema.BuiltinOperator.DEQUANTIZE, [head], 1)[0]
        if graph.tensors[head].type == INT8
        else head
        for head in heads
    ]
    inputs.append(add_tensor(shape=[count, 4], buffer=len(model.buffers) - 1))
    options = {"max_detections": 10, "max_classes_per_detection": 1, "num_classes": CLASSES}
    limits = {"nms_score_threshold": 1e-8, "nms_iou_threshold": 0.6}
    scales = {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    packed = np.frombuffer(flexbuffers.Dumps(options | limits | scales), "u1")
    graph.outputs = [*heads, *add_op(32, inputs, 4, "TFLite_Detection_PostProcess", packed)]


def make_unsigned(model: Any) -> None:
    """As the first converter wrote them, which today's cannot."""
    buffers = set()
    for tensor in model.subgraphs[0].tensors:
        if tensor.type == INT8:
            tensor.type = UINT8
            tensor.quantization.zeroPoint = tensor.quantization.zeroPoint + 128
            buffers.add(tensor.buffer)
    for buffer in (model.buffers[index] for index in buffers):
        if buffer.data is not None:
            buffer.data = buffer.data ^ 128


def convert(network: Any, form: str, images: Array) -> Any:
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    if form != "f32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form == "f16":
        converter.target_spec.supported_types = [tf.float16]
    if form.endswith("int8"):
        converter.representative_dataset = lambda: ([image[None]] for image in images)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
        converter._experimental_disable_per_channel = form == "uint8"
    model = schema.ModelT.InitFromPackedBuf(converter.convert())
    model.signatureDefs = []
    if form == "uint8":
        make_unsigned(model)
    return model


def save(name: str, network: Any, folder: Path) -> None:
    image = picture(*network.input.shape[1:3]).astype("f4")
    image = image if name == "efficientnet_b0" else image / 128 - 1  # That one scales for itself.
    images = np.stack([image, image[::-1], image[:, ::-1], image[..., ::-1]])
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0  # So that one batch sets its statistics.
    network(images, training=True)
    for form in FORMS:
        model = convert(network, form, images)
        if name == "ssd":
            add_post_processing(model)
        case = folder / f"{name}_{form}"
        case.mkdir(parents=True, exist_ok=True)
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        (case / "model.tflite").write_bytes(builder.Output())
        given = images[:1]
        if form.endswith("int8"):
            grid = model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]].quantization
            limits = np.iinfo(form)
            given = np.clip(
                np.round(given / grid.scale) + grid.zeroPoint, limits.min, limits.max
            ).astype(form)
        np.save(case / "input_0.npy", given)


def main() -> None:
    keras.utils.set_random_seed(0)
    plain = {"weights": None, "classifier_activation": None}
    save("mobilenet_v2", keras.applications.MobileNetV2(**plain), Path(sys.argv[1]))
    save("efficientnet_b0", keras.applications.EfficientNetB0(**plain), Path(sys.argv[1]))
    save("ssd", ssd(), Path(sys.argv[1]))


if __name__ == "__main__":
    main()
