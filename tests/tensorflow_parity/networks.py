"""Well-known networks, in the forms in which they were published."""

from functools import partial

import numpy as np
import tensorflow as tf

from tensorflow_parity.applications import make_application
from tensorflow_parity.case import write_case
from tensorflow_parity.saving import RANDOM, factors, freeze, kernel, noise, v1


def weights(value):
    return v1.Variable(value, use_resource=False)


def convolve(x, channels, size, stride=1, padding="SAME"):
    size = size if isinstance(size, tuple) else (size, size)
    return tf.nn.conv2d(x, weights(kernel(*size, x.shape[-1], channels)), stride, padding)


def biased(x):
    return tf.nn.bias_add(x, weights(noise(x.shape[-1]) * 0.2))


def dense(x, width):
    return tf.matmul(x, weights(kernel(x.shape[-1], width)))


def make_alexnet(folder):
    def layer(x, channels, size, stride=1, groups=1):
        parts = tf.split(x, groups, 3) if groups > 1 else [x]
        halves = [convolve(part, channels // groups, size, stride) for part in parts]
        return tf.nn.relu(biased(tf.concat(halves, 3)))

    def shrink(x):
        return tf.nn.max_pool2d(x, 3, 2, "VALID")

    lrn = partial(tf.nn.local_response_normalization, depth_radius=2, alpha=0.02, beta=0.75)
    with tf.Graph().as_default(), v1.Session() as session:
        images = v1.placeholder(tf.float32, [None, 99, 99, 3], "images")
        keep = v1.placeholder(tf.float32, [], "keep_prob")
        x = shrink(lrn(layer(shrink(lrn(layer(images, 96, 11, 4))), 256, 5, groups=2)))
        x = shrink(layer(layer(layer(x, 384, 3), 384, 3, groups=2), 256, 3, groups=2))
        x = tf.reshape(x, [-1, np.prod(x.shape[1:])])
        for _ in range(2):
            x = tf.nn.relu(biased(dense(x, 1024)))
            x = x / keep * tf.floor(keep + tf.random.uniform(tf.shape(x)))
        logits = tf.identity(biased(dense(x, 100)), "logits")
        session.run(v1.global_variables_initializer())
        inputs = {"images": noise(2, 99, 99, 3), "keep_prob": np.float32(1)}
        expected = session.run(logits, {images: inputs["images"], keep: 1})
        freeze(session, folder / "model.pb", ["logits"])
        write_case(folder / "model.pb", inputs, {"logits": expected})


def conditional_norm(x, training):
    """Updates its statistics inside the training branch, as slim's batch_norm does."""
    width = x.shape[-1]
    gamma, beta = tf.constant(factors(width)), weights(noise(width) * 0.2)
    mean, variance = weights(tf.zeros(width)), weights(tf.ones(width))

    def train():
        y, new_mean, new_variance = v1.nn.fused_batch_norm(x, gamma, beta)
        updates = [
            v1.assign_sub(mean, mean - new_mean),
            v1.assign_sub(variance, variance - new_variance),
        ]
        with tf.control_dependencies(updates):
            return tf.identity(y)

    def infer():
        return v1.nn.fused_batch_norm(x, gamma, beta, mean, variance, is_training=False)[0]

    return tf.cond(training, train, infer)


def inception_resnet(x, training):
    """Inception-ResNet v1, with two blocks of each kind."""

    def tower(x, *layers):
        for layer in layers:
            x = tf.nn.relu(conditional_norm(convolve(x, *layer), training))
        return x

    def block(x, scale, *towers):
        mixed = tf.concat([tower(x, *layers) for layers in towers], 3)
        return tf.nn.relu(x + scale * biased(convolve(mixed, x.shape[-1], 1)))

    def halve(x, *towers):
        pooled = tf.nn.max_pool2d(x, 3, 2, "VALID")
        return tf.concat([*(tower(x, *layers) for layers in towers), pooled], 3)

    def down(channels):
        return channels, 3, 2, "VALID"

    x = halve(tower(x, down(32), (32, 3, 1, "VALID"), (64, 3)))
    x = tower(x, (80, 1), (192, 3, 1, "VALID"), down(256))
    for _ in range(2):
        x = block(x, 0.17, [(32, 1)], [(32, 1), (32, 3)], [(32, 1), (32, 3), (32, 3)])
    x = halve(x, [down(384)], [(192, 1), (192, 3), down(256)])
    for _ in range(2):
        x = block(x, 0.1, [(128, 1)], [(128, 1), (128, (1, 7)), (128, (7, 1))])
    x = halve(x, [(256, 1), down(384)], [(256, 1), down(256)], [(256, 1), (256, 3), down(256)])
    for _ in range(2):
        x = block(x, 0.2, [(192, 1)], [(192, 1), (192, (1, 3)), (192, (3, 1))])
    x = tf.nn.avg_pool2d(x, x.shape[1:3], 1, "VALID")
    x = tf.reshape(x, [tf.shape(x)[0], x.shape[-1]])
    return dense(tf.cond(training, lambda: tf.nn.dropout(x, 0.2), lambda: x), 128)


def make_facenet(folder):
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        training = v1.placeholder(tf.bool, name="phase_train")
        queue = tf.queue.FIFOQueue(100, [tf.float32, tf.int32], [(160, 160, 3), ()])
        batch, _ = queue.dequeue_up_to(v1.placeholder(tf.int32, name="batch_size"))
        x = tf.identity(tf.identity(batch, "image_batch"), "input")
        embeddings = tf.nn.l2_normalize(inception_resnet(x, training), 1, name="embeddings")
        session.run(v1.global_variables_initializer())
        images = noise(4, 160, 160, 3)
        session.run(embeddings, {x: images, training: True})
        expected = session.run(embeddings, {x: images[:2], training: False})
        freeze(session, folder / "model.pb", ["embeddings"])
        inputs = {"input": images[:2], "phase_train": np.array(False)}
        write_case(folder / "model.pb", inputs, {"embeddings": expected})
    v1.enable_control_flow_v2()


def make_jpeg_classifier(folder):
    """As TensorFlow Serving's Inception is exported: strings in, and strings out."""

    def decode(jpeg):
        image = tf.image.convert_image_dtype(tf.io.decode_jpeg(jpeg, 3), tf.float32)
        return v1.image.resize_bilinear(image[None], [32, 32])[0] * 2 - 1

    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        examples = v1.placeholder(tf.string, [None], "tf_example")
        jpegs = tf.io.parse_example(examples, {"jpeg": tf.io.FixedLenFeature([], tf.string)})[
            "jpeg"
        ]
        images = tf.map_fn(decode, jpegs, fn_output_signature=tf.float32)
        x = tf.nn.relu(biased(convolve(tf.nn.relu(convolve(images, 16, 3, 2)), 32, 3, 2)))
        scores, ranks = tf.math.top_k(tf.nn.softmax(dense(tf.reduce_mean(x, [1, 2]), 10)), 5)
        names = tf.lookup.KeyValueTensorInitializer(np.arange(10), list("abcdefghij"))
        classes = tf.lookup.StaticHashTable(names, "?").lookup(tf.cast(ranks, tf.int64))
        session.run(v1.global_variables_initializer())
        files = [tf.io.encode_jpeg(RANDOM.integers(0, 255, (40, 50, 3), np.uint8)) for _ in "ab"]
        pixels, *expected = session.run([images, scores, ranks], {jpegs: session.run(files)})
        outputs = {"classes": classes, "scores": scores}
        v1.saved_model.simple_save(session, str(folder / "versions/3"), {"images": jpegs}, outputs)
        results = dict(zip(["scores", ranks.name], expected, strict=True))
        write_case(folder / "versions", {images.name: pixels}, results)
    v1.enable_control_flow_v2()


MAKERS = {
    "alexnet": make_alexnet,
    "facenet": make_facenet,
    "jpeg_classifier": make_jpeg_classifier,
    "InceptionV3": partial(
        make_application, "InceptionV3", 299, ["keras", "saved_model", "frozen"]
    ),
    "ResNet50V2": partial(make_application, "ResNet50V2", 96, ["keras", "h5", "saved_model"]),
}
