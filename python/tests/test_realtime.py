import pickle
import threading

import numpy as np
import pytest

import libinfer


def scaler(factor):
    g = libinfer.GraphBuilder()
    x = g.input("x", [None])
    history = g.op("Concat", [g.input("state", [2]), x], {"axis": 0})[0]
    g.output("y", factor * x)
    g.output("next", g.op("Slice", [history, [-2], [2**62]])[0])
    return g.build()


def start(model):
    return libinfer.Session(model, max_shapes={"x": [8]}, carry={"next": "state"}, realtime=True)


def test_takes_any_size_up_to_a_bound_in_place():
    session = start(scaler(2))
    for size in (8, 0, 1):
        block = np.arange(size, dtype=np.float32)
        session.bind_input("x", block)
        session.bind_output("y", block)
        outputs = session.run()
        assert block.tolist() == list(range(0, 2 * size, 2))
    assert outputs["next"].tolist() == [7, 0]
    with pytest.raises(libinfer.Error, match="max_shapes"):
        session.run(np.zeros(9, np.float32))


def test_replaces_its_model_from_another_thread():
    session = start(scaler(0))
    models = [scaler(factor) for factor in range(1, 30)]
    trainer = threading.Thread(target=lambda: [session.replace(model) for model in models])
    trainer.start()
    seen = [0]
    while trainer.is_alive() or seen[-1] != 29:
        first, second = session.run({"x": [1, 1]})["y"]
        assert first == second >= seen[-1]
        seen.append(first)
    assert session.model is models[-1]
    other = libinfer.GraphBuilder()
    other.output("y", other.input("x", [3]))
    with pytest.raises(libinfer.InvalidArgumentError, match="same ports"):
        session.replace(other.build())


def test_builds_around_a_loaded_model(digits, pixels):
    g = libinfer.GraphBuilder()
    levels = g.input("levels", [None, 64], np.uint8)
    reals = g.op("Cast", [levels], {"to": 1})[0] / 255
    scores = g.call(digits, [np.ones(64, np.float32) * reals])[0]
    assert (scores.type, scores.shape) == ("f32", (None, 10))
    best, classes = g.op("TopK", [scores, [2]])
    g.output("best", g.op("Clip", [best, None, 2.0])[0])
    g.output("classes", classes)
    g.output("sevens", g.op("ConstantOfShape", [[2]], {"value": np.array([7], np.int32)})[0])
    model = g.build()

    frame = (pixels * 255).astype(np.uint8)
    outputs = libinfer.Session(model).run(frame)
    expected = next(iter(libinfer.Session(digits).run(frame.astype(np.float32) / 255).values()))
    assert outputs["classes"].tolist() == np.argsort(-expected)[:, :2].tolist()
    np.testing.assert_allclose(outputs["best"], -np.sort(-expected)[:, :2], rtol=1e-4)
    assert outputs["sevens"].tolist() == [7, 7]
    with pytest.raises(TypeError, match="GraphBuilder"):
        pickle.dumps(model)


def test_a_builder_names_its_error_at_once():
    g = libinfer.GraphBuilder()
    with pytest.raises(libinfer.UnsupportedError, match="Frobnicate"):
        g.op("Frobnicate", [g.input("x", [1])])
