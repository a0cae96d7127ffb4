import shutil

import numpy as np
import pytest
import tensorflow as tf
from harness import error_of, post_on_a_socket, reply_on


def save(base, **functions):
    """Each takes `x`, as its spec has it."""
    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(x=tf.TensorSpec(*spec))
        for name, (function, *spec) in functions.items()
    }
    tf.saved_model.save(tf.Module(), str(base / "1"), signatures)
    return {"m": base}


@pytest.mark.parametrize("kind", ["table", "dense", "transposed"])
def test_signatures_hold_their_weights_once_and_take_other_shapes(serve, tmp_path, kind):
    layers, size = tf.keras.layers, 2048
    layer, shape = {
        "table": (layers.Embedding(4 * size, size), [3]),
        "dense": (layers.Dense(4 * size), [3, size]),
        "transposed": (layers.Conv1DTranspose(size, 4), [3, size]),
    }[kind]
    model = tf.keras.Sequential([layers.Input(shape, 1), layer, layers.GlobalMaxPooling1D()])
    model.export(tmp_path / "1", verbose=False)
    server = serve({"m": tmp_path})
    for name, rows in [("serve", 1), ("serving_default", 1), ("serving_default", 2)]:
        x = np.random.default_rng(0).integers(0, 3, [rows, *shape]).astype("f4")
        reply = server.predict("m", signature_name=name, instances=x.tolist())
        if rows == 2 and kind == "transposed":  # Its graph has the batch's size in it.
            continue
        expected = np.concatenate([model(row[None]) for row in x])
        np.testing.assert_allclose(reply.json()["predictions"], expected, atol=1e-4)
    assert server.resident_megabytes() < 64 + 55


def test_a_signature_that_cannot_run_spares_the_others(serve, tmp_path):
    functions = {"serving_default": (lambda x: x + 1, [None]), "empty": (lambda x: {}, [None])}
    functions["python"] = (lambda x: tf.py_function(abs, [x], tf.float32), [None])
    server = serve(save(tmp_path, **functions))
    assert server.predict("m", inputs=[1]).json() == {"outputs": [2]}
    assert "no outputs" in error_of(server.predict("m", signature_name="empty", inputs=[1]), 400)
    assert "PyFunc" in error_of(server.predict("m", signature_name="python", inputs=[1]), 501)


def test_replicas_draw_different_numbers(serve, tmp_path):
    models = save(tmp_path, serving_default=(lambda x: x + tf.random.uniform([4]), []))
    first, second = (serve(models).predict("m", inputs=0).json()["outputs"] for _ in range(2))
    assert first != second


def test_batches_never_mix_clients_rows(serve, tmp_path):
    def centred(x):
        return tf.strings.to_number(x) - tf.reduce_mean(tf.strings.to_number(x))

    file = "max_batch_size { value: 2 } batch_timeout_micros { value: 20000000 }"
    models = save(tmp_path, serving_default=(centred, [None], tf.string))
    server = serve(models, enable_batching=True, batching_parameters_file=file)
    waiting = [post_on_a_socket(server, "m", inputs=[text]) for text in ("1", "101")]
    assert [reply_on(each) for each in waiting] == 2 * [(200, {"outputs": [0]})]


def test_tritons_layout(serve, zoo, tmp_path):
    shutil.copytree(zoo["signatures"] / "1", tmp_path / "1/model.savedmodel")
    assert serve({"m": tmp_path}).predict("m", signature_name="sum", inputs=[1, 2]).json() == {
        "outputs": 3
    }
