"""Whole networks with random weights, in the forms in which they are published.

The seed picks the network, so the first len(NETWORKS) seeds give each of them once.
"""

import contextlib
from functools import partial

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from differential.sample import Expected, RejectedError, Sample, Saved, Trial
from differential.tensorflow_graphs.saving import switches_and_merges, v1

FORMATS = ["frozen", "saved_model", "keras", "h5"]


def _trial(inputs, outputs):
    """Deep random networks magnify rounding, so a value may be off by 1e-4 of the largest."""
    arrays = [np.asarray(output) for output in outputs]
    slacks = [1e-4 * np.abs(a).max() if a.dtype.kind == "f" else 0 for a in arrays]
    return [Trial([np.asarray(x) for x in inputs], list(map(Expected, arrays, slacks)))]


class _Weights:
    def __init__(self, rng):
        self.rng = rng

    def noise(self, *shape):
        return self.rng.standard_normal(shape, dtype=np.float32)

    def kernel(self, *shape):
        """Keeps the scale of its input through a ReLU."""
        return self.noise(*shape) * np.float32(np.sqrt(2 / np.prod(shape[:-1])))

    def factors(self, *shape):
        return self.rng.uniform(0.7, 1.3, shape).astype(np.float32)

    def convolve(self, x, channels, size, stride=1, padding="SAME"):
        size = size if isinstance(size, tuple) else (size, size)
        kernel = _variable(self.kernel(*size, x.shape[-1], channels))
        return tf.nn.conv2d(x, kernel, stride, padding)

    def biased(self, x):
        return tf.nn.bias_add(x, _variable(self.noise(x.shape[-1]) * 0.2))

    def dense(self, x, width):
        return tf.matmul(x, _variable(self.kernel(x.shape[-1], width)))


def _variable(value):
    return v1.Variable(value, use_resource=False)


@contextlib.contextmanager
def _session():
    with switches_and_merges(), tf.Graph().as_default(), v1.Session() as session:
        yield session


def _freeze(session, folder, output):
    graph = v1.graph_util.convert_variables_to_constants(session, session.graph_def, [output])
    (folder / "frozen.pb").write_bytes(graph.SerializeToString())
    return "frozen", "frozen.pb"


def _alexnet(w, folder):
    def layer(x, channels, size, stride=1, groups=1):
        parts = tf.split(x, groups, 3) if groups > 1 else [x]
        halves = [w.convolve(part, channels // groups, size, stride) for part in parts]
        return tf.nn.relu(w.biased(tf.concat(halves, 3)))

    shrink = partial(tf.nn.max_pool2d, ksize=3, strides=2, padding="VALID")
    lrn = partial(tf.nn.local_response_normalization, depth_radius=2, alpha=0.02, beta=0.75)
    with _session() as session:
        images = v1.placeholder(tf.float32, [None, 99, 99, 3], "images")
        keep = v1.placeholder(tf.float32, [], "keep_prob")
        x = shrink(lrn(layer(shrink(lrn(layer(images, 96, 11, 4))), 256, 5, groups=2)))
        x = shrink(layer(layer(layer(x, 384, 3), 384, 3, groups=2), 256, 3, groups=2))
        x = tf.reshape(x, [-1, np.prod(x.shape[1:])])
        for _ in range(2):
            x = tf.nn.relu(w.biased(w.dense(x, 1024)))
            x = x / keep * tf.floor(keep + tf.random.uniform(tf.shape(x)))
        logits = tf.identity(w.biased(w.dense(x, 100)), "logits")
        session.run(v1.global_variables_initializer())
        feeds = {images: w.noise(2, 99, 99, 3), keep: np.float32(1)}
        trials = _trial(feeds.values(), [session.run(logits, feeds)])
        return [Saved(*_freeze(session, folder, "logits"), trials, ["images", "keep_prob"])]


def _conditional_norm(w, x, training):
    """Updates its statistics inside the training branch, as slim's batch_norm does."""
    width = x.shape[-1]
    gamma, beta = tf.constant(w.factors(width)), _variable(w.noise(width) * 0.2)
    kept = _variable(tf.zeros(width)), _variable(tf.ones(width))

    def train():
        y, *fresh = v1.nn.fused_batch_norm(x, gamma, beta)
        updates = [v1.assign_sub(old, old - new) for old, new in zip(kept, fresh, strict=True)]
        with tf.control_dependencies(updates):
            return tf.identity(y)

    def infer():
        return v1.nn.fused_batch_norm(x, gamma, beta, *kept, is_training=False)[0]

    return tf.cond(training, train, infer)


def _inception_resnet(w, x, training):
    """Inception-ResNet v1, with two blocks of each kind."""

    def tower(x, *layers):
        for layer in layers:
            x = tf.nn.relu(_conditional_norm(w, w.convolve(x, *layer), training))
        return x

    def blocks(x, scale, *towers):
        for _ in range(2):
            mixed = tf.concat([tower(x, *layers) for layers in towers], 3)
            x = tf.nn.relu(x + scale * w.biased(w.convolve(mixed, x.shape[-1], 1)))
        return x

    def halve(x, *towers):
        pooled = tf.nn.max_pool2d(x, 3, 2, "VALID")
        return tf.concat([*(tower(x, *layers) for layers in towers), pooled], 3)

    def down(channels):
        return channels, 3, 2, "VALID"

    x = halve(tower(x, down(32), (32, 3, 1, "VALID"), (64, 3)))
    x = tower(x, (80, 1), (192, 3, 1, "VALID"), down(256))
    x = blocks(x, 0.17, [(32, 1)], [(32, 1), (32, 3)], [(32, 1), (32, 3), (32, 3)])
    x = halve(x, [down(384)], [(192, 1), (192, 3), down(256)])
    x = blocks(x, 0.1, [(128, 1)], [(128, 1), (128, (1, 7)), (128, (7, 1))])
    x = halve(x, [(256, 1), down(384)], [(256, 1), down(256)], [(256, 1), (256, 3), down(256)])
    x = blocks(x, 0.2, [(192, 1)], [(192, 1), (192, (1, 3)), (192, (3, 1))])
    x = tf.nn.avg_pool2d(x, x.shape[1:3], 1, "VALID")
    x = tf.reshape(x, [tf.shape(x)[0], x.shape[-1]])
    return w.dense(tf.cond(training, lambda: tf.nn.dropout(x, 0.2), lambda: x), 128)


def _facenet(w, folder):
    """Its input is behind a queue, and a flag chooses the training branches."""
    with _session() as session:
        training = v1.placeholder(tf.bool, name="phase_train")
        queue = tf.queue.FIFOQueue(100, [tf.float32, tf.int32], [(160, 160, 3), ()])
        batch, _ = queue.dequeue_up_to(v1.placeholder(tf.int32, name="batch_size"))
        x = tf.identity(tf.identity(batch, "image_batch"), "input")
        embeddings = tf.nn.l2_normalize(_inception_resnet(w, x, training), 1, name="embeddings")
        session.run(v1.global_variables_initializer())
        images = w.noise(4, 160, 160, 3)
        session.run(embeddings, {x: images, training: True})
        feeds = {x: images[:2], training: False}
        trials = _trial(feeds.values(), [session.run(embeddings, feeds)])
        ports = ["input", "phase_train"], ["embeddings"]
        return [Saved(*_freeze(session, folder, "embeddings"), trials, *ports, cut=True)]


def _jpeg_classifier(w, folder):
    """As TensorFlow Serving's Inception is exported: strings in, and strings out."""

    def decode(jpeg):
        image = tf.image.convert_image_dtype(tf.io.decode_jpeg(jpeg, 3), tf.float32)
        return v1.image.resize_bilinear(image[None], [32, 32])[0] * 2 - 1

    with _session() as session:
        examples = v1.placeholder(tf.string, [None], "tf_example")
        features = tf.io.parse_example(examples, {"jpeg": tf.io.FixedLenFeature([], tf.string)})
        images = tf.map_fn(decode, features["jpeg"], fn_output_signature=tf.float32)
        x = tf.nn.relu(w.biased(w.convolve(tf.nn.relu(w.convolve(images, 16, 3, 2)), 32, 3, 2)))
        scores, ranks = tf.math.top_k(tf.nn.softmax(w.dense(tf.reduce_mean(x, [1, 2]), 10)), 5)
        names = tf.lookup.KeyValueTensorInitializer(np.arange(10), list("abcdefghij"))
        classes = tf.lookup.StaticHashTable(names, "?").lookup(tf.cast(ranks, tf.int64))
        session.run(v1.global_variables_initializer())
        files = [tf.io.encode_jpeg(w.rng.integers(0, 255, (40, 50, 3), np.uint8)) for _ in "ab"]
        feeds = {features["jpeg"]: session.run(files)}
        pixels, *expected = session.run([images, scores, ranks], feeds)
        signature = {"images": features["jpeg"]}, {"classes": classes, "scores": scores}
        v1.saved_model.simple_save(session, str(folder / "versions/3"), *signature)
        ports = [images.name], ["scores", ranks.name]
        return [Saved("saved_model", "versions", _trial([pixels], expected), *ports, cut=True)]


def _randomize(w, model, images):
    """The default weights are zeros and ones, or fade to nothing, and would hide mistakes."""
    for weight in model.weights:
        name, shape = weight.name.split("/")[-1], tuple(weight.shape)
        if any(word in name for word in ("gamma", "scale", "variance")):
            weight.assign(w.factors(*shape))
        elif "count" not in name:
            weight.assign(w.kernel(*shape) if "kernel" in name else w.noise(*shape) * 0.2)
    for layer in model._flatten_layers():
        if type(layer).__name__ == "Normalization":
            layer.finalize_state()  # It computes with copies of its weights.
        if hasattr(layer, "moving_mean"):
            layer.momentum = 0.0
    model(images, training=True)  # Fits the batch norms.


def _application(name, size, formats, k, w, folder):
    k.backend.clear_session()
    model = getattr(k.applications, name)(
        weights=None, input_shape=(size, size, 3), classes=100, classifier_activation=None
    )
    images = w.noise(6, size, size, 3)
    if name.startswith(("EfficientNet", "MobileNetV3", "ConvNeXt")):
        images = images * 60 + 128  # They scale their own input.
    _randomize(w, model, images)
    trials = _trial([images[:2]], [model(images[:2], training=False)])
    paths = {"keras": "model.keras", "h5": "model.h5", "saved_model": "model", "frozen": "model.pb"}
    serve = tf.function(lambda x: model(x, training=False), autograph=False)
    for form in formats:
        path = folder / paths[form]
        if form in ("keras", "h5"):
            model.save(str(path))
            continue
        concrete = serve.get_concrete_function(tf.TensorSpec([None, size, size, 3]))
        if form == "frozen":
            graph = convert_variables_to_constants_v2(concrete).graph.as_graph_def()
            path.write_bytes(graph.SerializeToString())
        else:
            module = tf.Module()
            module.weights = list(concrete.variables)
            tf.saved_model.save(module, str(path), concrete)
    return [Saved(form, paths[form], trials) for form in formats]


_APPLICATIONS = [
    ("MobileNet", 96, "keras frozen", keras),
    ("MobileNetV2", 96, "keras", keras),
    ("MobileNetV3Small", 96, "keras", keras),
    ("ConvNeXtTiny", 64, "keras", keras),
    ("DenseNet121", 64, "keras", keras),
    ("EfficientNetB0", 96, "keras", keras),
    ("EfficientNetV2B0", 96, "keras", keras),
    ("InceptionResNetV2", 139, "keras", keras),
    # On smaller images TensorFlow is itself as far from the exact result as is allowed.
    ("InceptionV3", 299, "keras saved_model frozen", keras),
    ("NASNetMobile", 96, "keras", keras),
    ("ResNet50", 96, "keras", keras),
    ("ResNet50V2", 96, "keras h5 saved_model", keras),
    ("VGG16", 32, "keras", keras),
    ("Xception", 96, "keras", keras),
    # Keras 2 writes these with inline ops and layers of their own.
    ("ConvNeXtTiny", 64, "h5", tf_keras),
    ("EfficientNetB0", 96, "h5", tf_keras),
    ("MobileNetV3Small", 96, "h5", tf_keras),
]
NETWORKS = {"AlexNet": _alexnet, "FaceNet": _facenet, "JPEG classifier": _jpeg_classifier} | {
    f"{k.__name__} {name}": partial(_application, name, size, formats.split(), k)
    for name, size, formats, k in _APPLICATIONS
}


def generate(draw, folder, formats):
    # The folder is named for the seed, which a Draw would pick by chance.
    seed = int(folder.name.partition("-")[0])
    name = list(NETWORKS)[seed % len(NETWORKS)]
    files = [
        file for file in NETWORKS[name](_Weights(draw.numpy()), folder) if file.format in formats
    ]
    if not files:
        raise RejectedError(f"{name} is saved in none of these formats")
    return Sample(name, files, [name])
