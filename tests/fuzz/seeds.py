"""seeds.py KIND FOLDER: writes small valid files for the fuzzer. The kinds are listed at the end.

Each parser's seeds go in FOLDER/PARSER/seeds. `onnx` needs tests/conformance/requirements.txt, and
`tensorflow`, which serves the other parsers and hdf5, needs TensorFlow with Keras 3. `requests`
needs tests/server/requirements.txt, and `tflite` tests/differential/requirements.txt.
"""

import contextlib
import io
import itertools
import json
import struct
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

SEPARATOR = b"\n-next file-\n"  # As in fuzzer.cc.
LARGEST = 100_000


def write(folder, parser, name, *parts):
    path = folder / parser / "seeds" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    if sum(map(len, parts)) <= LARGEST:
        path.write_bytes(SEPARATOR.join(parts))


def npy_seeds(folder):
    types = ["?", "u1", ">i2", "<i8", "<f2", ">f4", "<f8", "S3", ">U2"]
    kinds = itertools.product(types, [(), (0,), (2, 3, 2)], "CF", [(1, 0), (2, 0), (3, 0)])
    for index, (dtype, shape, order, version) in enumerate(kinds):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.ones(shape, dtype, order), version)
        write(folder, "npy", str(index), file.getvalue())


def onnx_seeds(folder):
    sys.path.append(str(Path(__file__).parents[1] / "conformance"))
    from node_tests import load_node_tests, variants

    for test in load_node_tests(folder):
        for variant in variants(test) if test.plain else []:
            wanted = variant.name == "constant operands" or "_expanded" not in test.name
            if wanted and variant.name not in ("reference kernels", "open ranks"):
                write(folder, "onnx", f"{test.name} {variant.name}", variant.model)


def hdf5_seeds(folder):
    sys.path.append(str(Path(__file__).parents[1] / "import/hdf5"))
    import compare_with_h5py

    with tempfile.NamedTemporaryFile() as file:
        for seed in range(60):
            compare_with_h5py.write(file.name, seed)
            write(folder, "hdf5", str(seed), Path(file.name).read_bytes())


def request_seeds(folder):
    sys.path.append(str(Path(__file__).parents[1] / "server"))
    from request_seeds import requests_for

    for index, (head, body) in enumerate(requests_for(folder / "requests")):
        write(folder, "requests", str(index), f"{head}\n".encode() + body)


def tflite_seeds(folder):
    sys.path.append(str(Path(__file__).parents[1]))
    from differential.draw import Draw
    from differential.sample import RejectedError
    from differential.tflite_models import assembled, layers, programs

    for generator, count in [(assembled, 80), (layers, 25), (programs, 25)]:
        for seed in range(count):
            with tempfile.TemporaryDirectory() as work, contextlib.suppress(RejectedError):
                generator.generate(Draw.seeded(seed), Path(work), generator.FORMATS)
                content = Path(work, "model.tflite").read_bytes()
                write(folder, "tflite", f"{generator.__name__} {seed}", content)


def keras_models(keras):
    layers = keras.layers
    image, sequence = (6, 6, 2), (4, 2)

    def branches(x):
        y = layers.Conv2D(2, 1)(x)
        return layers.Concatenate()([layers.Add()([x, y]), layers.Multiply()([x, y]) * 2])

    stacks = [
        ((3,), [layers.Dense(4, "elu"), layers.Dropout(0.5), layers.Dense(2, "softmax")]),
        (image, [layers.Conv2D(2, 3), layers.BatchNormalization(), layers.ReLU(6)]),
        (image, [layers.ZeroPadding2D(), layers.DepthwiseConv2D(3, 2), layers.Flatten()]),
        (image, [layers.SeparableConv2D(2, 3), layers.MaxPool2D(), layers.GlobalAvgPool2D()]),
        (image, [layers.Conv2DTranspose(1, 2, 2), layers.Cropping2D(1), layers.AvgPool2D(2)]),
        (image, [layers.UpSampling2D(), layers.Resizing(3, 5), layers.Rescaling(2, 1)]),
        (image, [layers.Permute((2, 1, 3)), layers.Reshape((-1, 4)), layers.PReLU()]),
        (image, [branches, layers.GroupNormalization(2)]),
        (sequence, [layers.Conv1D(2, 2, padding="causal"), layers.LayerNormalization()]),
        (sequence, [layers.LSTM(2), layers.RepeatVector(2)]),
        (sequence, [layers.Bidirectional(layers.GRU(2))]),
        (sequence, [layers.TimeDistributed(layers.Dense(2)), layers.SimpleRNN(2)]),
        (sequence, [lambda x: layers.MultiHeadAttention(2, 2)(x, x)]),
        ((3,), [layers.Embedding(4, 2), keras.Sequential([layers.GlobalMaxPool1D()])]),
    ]
    for shape, stack in stacks:
        y = x = keras.Input(shape)
        for layer in stack:
            y = layer(y)
        yield keras.Model(x, y)


def plain_functions(tf):
    ints = tf.constant([1, 0])
    return [
        lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: x * 2, lambda: tf.tanh(x)),
        lambda x: tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y + x), (0, x))[1],
        lambda x: tf.pad(x[:, ::-1, tf.newaxis, 1:], [[0, 0], [1, 1], [0, 0], [0, 0]], "REFLECT"),
        lambda x: tf.stack(tf.unstack(x, axis=1)) + tf.concat(tf.split(x, 2, 2), 2)[0, 0],
        lambda x: tf.gather(x, ints, axis=1) + tf.gather_nd(x, [[0, 1]]) + tf.one_hot(ints, 4),
        lambda x: tf.tile(tf.einsum("bij,bkj->bik", x, x), [1, 2, 1]) + tf.fill([2], 1.0),
        lambda x: tf.math.top_k(tf.cumsum(x, 1), 2)[0] + tf.cast(tf.argmax(x, 1)[0, 0], x.dtype),
        lambda x: tf.nn.depth_to_space(tf.slice(x, [0, 0, 0], [-1, 2, 4])[:, None], 2),
        lambda x: tf.where(x > 0, x, tf.range(tf.cast(tf.shape(x)[2], x.dtype))),
    ]


def string_functions(folder, tf, module):
    """They take a vector of strings. The module gets what they use."""
    words = folder / "words.txt"
    words.write_text("a\nb\nc\n")
    module.table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1), -1
    )
    module.count = tf.Variable([0.0, 1.0])
    module.names = tf.Variable(["a", "bc"])
    features = {
        "a": tf.io.VarLenFeature(tf.int64),
        "b": tf.io.FixedLenFeature([2], tf.float32, [0, 1]),
    }

    def parse(x):
        parsed = tf.io.parse_example(x, features)
        return tf.nn.safe_embedding_lookup_sparse(tf.eye(6, 2), parsed["a"]) + parsed["b"]

    return [
        parse,
        lambda x: module.table.lookup(tf.strings.split(x)).to_tensor(),
        lambda x: tf.strings.ngrams(tf.strings.unicode_split(x, "UTF-8"), 2).to_tensor(),
        lambda x: tf.strings.substr(tf.strings.regex_replace(x + module.names[0], "b+", "c"), 0, 2),
        lambda x: tf.map_fn(lambda y: module.count.assign_add([1, 2]), x, tf.float32),
    ]


def write_frames(folder, tf):
    with tf.Graph().as_default() as graph:
        tf.compat.v1.disable_control_flow_v2()
        x = tf.compat.v1.placeholder(tf.float32, [None, 2])
        rows = tf.map_fn(lambda y: tf.cond(y[0] > 0, lambda: y * 2, lambda: tf.scan(tf.add, y)), x)
        tf.identity(rows)
        tf.compat.v1.enable_control_flow_v2()
    write(folder, "graph_def", "frames", graph.as_graph_def().SerializeToString())


def write_contents(folder, tf):
    pixels = np.random.default_rng(0).integers(0, 256, [9, 7, 4], np.uint8)
    lists = tf.train.SequenceExample()
    for feature in [
        lists.context.feature["a"],
        lists.feature_lists.feature_list["b"].feature.add(),
    ]:
        feature.int64_list.value.extend([1, -300])
    lists.context.feature["c"].bytes_list.value.append(b"text")
    lists.context.feature["d"].float_list.value.append(2)
    bmp = struct.pack("<2s7I2H6I", b"BM", 0, 0, 54, 40, 7, 9, 0x200001, 0, 0, 0, 0, 0, 0, 0, 0)
    files = [
        *(tf.io.encode_jpeg(pixels[..., :3], progressive=flag) for flag in (False, True)),
        *(tf.io.encode_png(pixels[..., :n].astype(t)) for n in (1, 2, 3, 4) for t in ("u1", "u2")),
        tf.audio.encode_wav(tf.zeros([5, 2]), 8000),
        tf.constant(lists.SerializeToString()),
        tf.constant(bmp + pixels.tobytes()),
    ]
    for index, file in enumerate(files):
        write(folder, "contents", str(index), file.numpy())


def write_saved_model(folder, name, tf, function, module):
    with tempfile.TemporaryDirectory() as saved:
        tf.saved_model.save(module, saved, function)
        files = [Path(saved, "saved_model.pb"), *sorted(Path(saved).glob("variables/*"))[::-1]]
        files += Path(saved).glob("assets/*")
        write(folder, "saved_model", name, *(file.read_bytes() for file in files))


def write_tfjs(folder, name, kind, topology, weights):
    specs = [{"name": n, "shape": w.shape, "dtype": w.dtype.name} for n, w in weights.items()]
    manifest = [{"paths": ["weights.bin"], "weights": specs}]
    text = json.dumps({"format": kind, "weightsManifest": manifest, "modelTopology": topology})
    data = b"".join(array.tobytes() for array in weights.values())
    write(folder, "tfjs", f"{kind} {name}", text.encode(), data)


def write_graph(folder, name, tf, function, module):
    from google.protobuf.json_format import MessageToDict
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    write_saved_model(folder, name, tf, function, module)
    graph = convert_variables_to_constants_v2(function, False).graph.as_graph_def()
    write(folder, "graph_def", name, graph.SerializeToString())
    weights = {}
    for node in graph.node:
        if node.op == "Const":
            weights[node.name] = tf.make_ndarray(node.attr["value"].tensor)
            node.attr["value"].tensor.ClearField("tensor_content")
    write_tfjs(folder, name, "graph-model", MessageToDict(graph), weights)


def write_keras(folder, name, model):
    import h5py

    with tempfile.TemporaryDirectory() as saved:
        model.save(f"{saved}/model.keras")
        with zipfile.ZipFile(f"{saved}/model.keras") as archive:
            write(folder, "keras", name, *map(archive.read, ["config.json", "model.weights.h5"]))
        model.save(f"{saved}/model.h5")
        write(folder, "hdf5", f"keras {name}", Path(saved, "model.h5").read_bytes())
        with h5py.File(f"{saved}/model.h5") as legacy:
            topology = {"model_config": json.loads(legacy.attrs["model_config"])}
    write_tfjs(folder, name, "layers-model", topology, {w.path: w.numpy() for w in model.weights})


def tensorflow_seeds(folder):
    import keras
    import tensorflow as tf

    for index, model in enumerate(keras_models(keras)):
        write_keras(folder, str(index), model)
        module = tf.Module()
        module.weights = [weight.value for weight in model.weights]
        function = tf.function(model.call).get_concrete_function(tf.TensorSpec(model.input_shape))
        write_graph(folder, str(index), tf, function, module)
    for index, plain in enumerate(plain_functions(tf)):
        function = tf.function(plain, autograph=False)
        concrete = function.get_concrete_function(tf.TensorSpec([None, 2, 4]))
        write_graph(folder, f"plain {index}", tf, concrete, tf.Module())
    module = tf.Module()
    for index, plain in enumerate(string_functions(folder, tf, module)):
        function = tf.function(plain, autograph=False)
        concrete = function.get_concrete_function(tf.TensorSpec([None], tf.string))
        write_saved_model(folder, f"strings {index}", tf, concrete, module)
    write_contents(folder, tf)
    write_frames(folder, tf)


if __name__ == "__main__":
    writers = {
        "npy": npy_seeds,
        "hdf5": hdf5_seeds,
        "onnx": onnx_seeds,
        "requests": request_seeds,
        "tensorflow": tensorflow_seeds,
        "tflite": tflite_seeds,
    }
    Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
    writers[sys.argv[1]](Path(sys.argv[2]))
