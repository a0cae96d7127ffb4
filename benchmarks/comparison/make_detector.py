"""Makes a seeded Faster R-CNN: python -m comparison.make_detector FOLDER

It has the form of the Object Detection API's frozen faster_rcnn_resnet50_coco: the same ports and
layers, sizes that follow the picture, and TensorFlow 1's loops over the batch.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from comparison.make_whole_graphs import picture

CLASSES = 90
PROPOSALS = 100
DETECTIONS = 100
STRIDE = 16
ANCHORS = [
    (256 * scale / ratio**0.5, 256 * scale * ratio**0.5)
    for ratio in (0.5, 1, 2)
    for scale in (0.25, 0.5, 1, 2)
]
NOISE = np.random.default_rng(0)


def weights(*shape: int, gain: float = 1) -> Any:
    return (NOISE.normal(size=shape) * gain / np.prod(shape[:-1]) ** 0.5).astype("f4")


def conv(x: Any, size: int, channels: int, stride: int = 1, gain: float = 1.3) -> Any:
    y = tf.nn.conv2d(x, weights(size, size, x.shape[-1], channels, gain=gain), stride, "SAME")
    scale, variance = NOISE.uniform(0.8, 1.2, [2, channels]).astype("f4")
    offset, mean = NOISE.uniform(-0.1, 0.1, [2, channels]).astype("f4")
    return tf.nn.fused_batch_norm(y, scale, offset, mean, variance, is_training=False)[0]


def block(x: Any, depth: int, units: int, stride: int) -> Any:
    """Its last unit has the stride."""
    for unit in range(units):
        step = stride if unit == units - 1 else 1
        if x.shape[-1] != 4 * depth:
            shortcut = conv(x, 1, 4 * depth, step, gain=1)
        else:
            shortcut = tf.nn.max_pool2d(x, 1, step, "SAME") if step > 1 else x
        y = tf.nn.relu(conv(tf.nn.relu(conv(x, 1, depth)), 3, depth, step))
        x = tf.nn.relu(shortcut + conv(y, 1, 4 * depth, gain=0.4))
    return x


def head(x: Any, size: int, channels: int, gain: float) -> Any:
    y = tf.nn.conv2d(x, weights(size, size, x.shape[-1], channels, gain=gain), 1, "SAME")
    return tf.nn.bias_add(y, NOISE.uniform(-0.1, 0.1, channels).astype("f4"))


def resized(image: Any) -> Any:
    """The short side becomes 600, unless the long one would then pass 1024."""
    size = tf.cast(tf.shape(image)[:2], tf.float32)
    large, small = size * 600 / tf.reduce_min(size), size * 1024 / tf.reduce_max(size)
    wanted = tf.cond(tf.reduce_max(large) > 1024, lambda: small, lambda: large)
    return tf.image.resize_images(image, tf.cast(tf.round(wanted), tf.int32), align_corners=True)


def anchors_for(features: Any) -> Any:
    rows, columns = (tf.cast(tf.range(tf.shape(features)[i]), tf.float32) * STRIDE for i in (1, 2))
    centres = tf.reshape(tf.stack(tf.meshgrid(rows, columns, indexing="ij"), -1), [-1, 1, 2])
    halves = np.array(ANCHORS, "f4") / 2
    return tf.reshape(tf.concat([centres - halves, centres + halves], -1), [-1, 4])


def decoded(codes: Any, anchors: Any) -> Any:
    sizes = anchors[..., 2:] - anchors[..., :2]
    centres = anchors[..., :2] + sizes / 2 + codes[..., :2] / 10 * sizes
    halves = tf.exp(codes[..., 2:] / 5) * sizes / 2
    return tf.concat([centres - halves, centres + halves], -1)


def suppressed(boxes: Any, scores: Any, window: Any, overlap: float, most: int) -> list[Any]:
    """For one picture and class: the boxes that are left, clipped, and their scores."""
    clipped = tf.maximum(tf.minimum(boxes, window), 0)
    area = tf.reduce_prod(clipped[:, 2:] - clipped[:, :2], 1)
    kept = tf.reshape(tf.where((area > 0) & (scores > 0)), [-1])
    boxes, scores = tf.gather(clipped, kept), tf.gather(scores, kept)
    chosen = tf.image.non_max_suppression(boxes, scores, most, overlap)
    return [tf.gather(boxes, chosen), tf.gather(scores, chosen)]


def padded(x: Any, count: int) -> Any:
    """To exactly that many rows."""
    missing = count - tf.shape(x)[0]
    pads = [[0, missing]] + [[0, 0]] * (len(x.shape) - 1)
    y = tf.cond(missing < 0, lambda: x[:count], lambda: tf.pad(x, pads))
    return tf.reshape(y, [count, *x.shape[1:]])


def detections(boxes: Any, scores: Any, window: Any) -> list[Any]:
    """For one picture: the best of all classes."""
    parts = []
    for label, own in enumerate(
        zip(tf.unstack(boxes, axis=1), tf.unstack(scores, axis=1), strict=True)
    ):
        own_boxes, own_scores = suppressed(own[0], own[1], window, 0.6, DETECTIONS)
        parts.append([own_boxes / window, own_scores, tf.zeros_like(own_scores) + label + 1])
    fields = [tf.concat(list(field), 0) for field in zip(*parts, strict=True)]
    order = tf.nn.top_k(fields[1], tf.shape(fields[1])[0]).indices
    order = order[: tf.minimum(DETECTIONS, tf.size(order))]
    count = tf.cast(tf.size(order), tf.float32)
    return [*(padded(tf.gather(field, order), DETECTIONS) for field in fields), count]


def detector(pixels: Any) -> list[Any]:
    images = tf.map_fn(resized, tf.cast(pixels, tf.float32), back_prop=False)
    images = tf.ensure_shape(images, [None, None, None, 3]) - [123.68, 116.779, 103.939]
    batch = tf.shape(images)[0]
    window = tf.tile(tf.cast(tf.shape(images)[1:3], tf.float32), [2])

    x = tf.nn.max_pool2d(tf.nn.relu(conv(images, 7, 64, 2, gain=0.02)), 3, 2, "SAME")
    features = block(block(block(x, 64, 3, 2), 128, 4, 2), 256, 6, 1)
    shared = tf.nn.relu6(head(features, 3, 512, 0.5))
    codes = tf.reshape(head(shared, 1, 4 * len(ANCHORS), 1), [batch, -1, 4])
    objectness = tf.nn.softmax(tf.reshape(head(shared, 1, 2 * len(ANCHORS), 1), [batch, -1, 2]))
    proposals = tf.map_fn(
        lambda x: padded(suppressed(x[0], x[1], window, 0.7, PROPOSALS)[0], PROPOSALS),
        [decoded(codes, anchors_for(features)), objectness[..., 1]],
        tf.float32,
        back_prop=False,
    )

    owners = tf.reshape(tf.tile(tf.range(batch)[:, None], [1, PROPOSALS]), [-1])
    crops = tf.image.crop_and_resize(
        features, tf.reshape(proposals / window, [-1, 4]), owners, [14, 14]
    )
    x = block(tf.nn.max_pool2d(crops, 2, 2, "VALID"), 512, 3, 1)
    x = tf.reduce_mean(x, [1, 2])
    codes = tf.reshape(x @ weights(2048, 4 * CLASSES), [batch, PROPOSALS, CLASSES, 4])
    scores = tf.nn.softmax(
        tf.reshape(x @ weights(2048, CLASSES + 1), [batch, PROPOSALS, CLASSES + 1])
    )
    return list(
        tf.map_fn(
            lambda x: detections(x[0], x[1], window),
            [decoded(codes, proposals[:, :, None]), scores[..., 1:]],
            [tf.float32] * 4,
            back_prop=False,
        )
    )


def main() -> None:
    folder = Path(sys.argv[1]) / "faster_rcnn"
    folder.mkdir(exist_ok=True)
    names = ["detection_boxes", "detection_scores", "detection_classes", "num_detections"]
    tf.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        pixels = tf.placeholder(tf.uint8, [None, None, None, 3], "image_tensor")
        for name, output in zip(names, detector(pixels), strict=True):
            tf.identity(output, name)
    frozen = tf.graph_util.extract_sub_graph(graph.as_graph_def(), names)
    (folder / "model.pb").write_bytes(frozen.SerializeToString())
    (folder / "outputs.txt").write_text(" ".join(names))
    np.savez(folder / "inputs.npz", image_tensor=picture(480, 640)[None])


if __name__ == "__main__":
    main()
