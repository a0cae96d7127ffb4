"""Batchers, custom ops, other packages' arrays, the hub and Ctrl-C."""

import array
import gc
import signal
import subprocess
import sys
import threading
import time
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import libinfer


def test_a_batcher_joins_the_requests_of_threads(digits, pixels):
    wanted = libinfer.Session(digits).run(pixels)["probabilities"]
    with (
        libinfer.Batcher(digits, max_batch=3, max_wait=60) as batcher,
        ThreadPoolExecutor(3) as pool,
    ):
        rows = pool.map(lambda row: batcher.run(row[None])["probabilities"][0], pixels)
        np.testing.assert_allclose(list(rows), wanted, atol=1e-6)
        assert batcher.stats == (3, 1, 0, 0)
        with pytest.raises(libinfer.InvalidArgumentError, match="pixels"):
            batcher.run(pixels[:, :5])
    with pytest.raises(libinfer.Error):
        batcher.run(pixels)


@pytest.fixture
def with_op(one_node):
    def load(op):
        onnx = pytest.importorskip("onnx")
        proto = one_node("Repeat", "f4")
        proto.graph.node[0].attribute.append(onnx.helper.make_attribute("times", 2))
        return libinfer.Model.from_bytes(proto.SerializeToString(), custom_ops=[op])

    return load


def test_a_custom_op_gets_its_attributes_and_gives_its_shapes(with_op):
    def shapes(attributes, inputs):
        (size,) = inputs[0].shape
        return [libinfer.TensorType("f4", [size and size * attributes["times"]])]

    op = libinfer.CustomOp("Repeat", lambda a, x: np.repeat(x[0], a["times"]), shapes)
    session = libinfer.Session(with_op(op))
    assert session.run([1, 2])["y"].tolist() == [1, 1, 2, 2]
    assert session.run([3])["y"].tolist() == [3, 3]


@pytest.mark.parametrize(
    ("run", "message"),
    [(lambda a, x: 1 / 0, "division by zero"), (lambda a, x: np.repeat(x[0], 2), "Repeat")],
)
def test_a_custom_op_that_fails_fails_the_run(with_op, run, message):
    with pytest.raises(libinfer.Error, match=message):
        libinfer.Session(with_op(libinfer.CustomOp("Repeat", run))).run([1, 2])


def test_a_custom_op_may_exit_but_not_use_its_session(with_op):
    with pytest.raises(SystemExit):
        libinfer.Session(with_op(libinfer.CustomOp("Repeat", lambda *_: sys.exit()))).run([1])
    session = libinfer.Session(with_op(libinfer.CustomOp("Repeat", lambda *_: session.threads)))
    with pytest.raises(libinfer.Error, match="running it") as caught:
        session.run([1])
    assert caught.value.__cause__.code == "FAILED_PRECONDITION"


def test_a_custom_op_lives_as_long_as_its_users_and_no_longer(with_op):
    class Owner:
        def __init__(self):
            g = libinfer.GraphBuilder()
            g.output(
                "y",
                g.call(with_op(libinfer.CustomOp("Repeat", self.negate)), [g.input("x", [1])])[0],
            )
            self.session = libinfer.Session(g.build())

        def negate(self, attributes, inputs):
            return -inputs[0]

    owner = Owner()
    gc.collect()
    assert owner.session.run([2])["y"] == -2
    owner = weakref.ref(owner)
    gc.collect()
    assert owner() is None


def test_ctrl_c_ends_the_wait_for_a_batch(digits, pixels):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
    with libinfer.Batcher(digits, max_wait=60) as batcher, pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        batcher.run(pixels)


class OnlyDlpack:
    def __init__(self, values):
        self.__dlpack__ = values.__dlpack__
        self.__dlpack_device__ = values.__dlpack_device__


def test_dlpack_and_buffers_go_in_and_out(one_node):
    session = libinfer.Session(libinfer.Model.from_bytes(one_node("Neg", "f4").SerializeToString()))
    values = np.array([1, 2], "f4")
    for given in OnlyDlpack(values), array.array("f", values), memoryview(values):
        result = session.run({"x": given})["y"]
        assert np.from_dlpack(result).tolist() == memoryview(result).tolist() == [-1, -2]
    written = array.array("f", [0, 0])
    session.bind_input("x", OnlyDlpack(values))
    session.bind_output("y", written)
    values[0] = 7
    session.run()
    assert written.tolist() == [-7, -2]


def test_a_model_is_fetched_from_the_hub_by_name(digits_path, monkeypatch):
    calls = []

    def snapshot_download(repository, revision, allow_patterns):
        calls.append((repository, revision, allow_patterns[0]))
        return digits_path.parent.parent

    hub = types.SimpleNamespace(snapshot_download=snapshot_download)
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    assert libinfer.Model.load("hf://owner/name@v2/digits/model.onnx").inputs[0].name == "pixels"
    assert calls == [("owner/name", "v2", "digits/model.onnx")]
    with pytest.raises(libinfer.NotFoundError, match="has no file 'absent'"):
        libinfer.Model.load("hf://owner/name/absent")
    with pytest.raises(libinfer.InvalidArgumentError, match="of the form"):
        libinfer.Model.load("hf://owner/name")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(libinfer.UnsupportedError, match="needs the package huggingface_hub"):
        libinfer.Model.load("hf://owner/name/file")


@pytest.mark.parametrize(
    "make",
    [
        "libinfer.Session(libinfer.Model.load(path)).run",
        "partial(InferenceSession(path).run, None)",
    ],
)
def test_ctrl_c_ends_a_run_and_leaves_the_session_usable(make, parse_model, tmp_path):
    path = tmp_path / "loop.onnx"
    path.write_bytes(
        parse_model("""loop (int64 n, float x) => (float y) {
        y = Loop(n, , x) <body = body (int64 i, bool go, float a) => (bool on, float b) {
            on = Identity(go)
            b = Cos(a) }> }""")
    )
    program = f"""import signal, libinfer, numpy as np
from functools import partial
from libinfer.onnxruntime import InferenceSession
signal.signal(signal.SIGINT, signal.default_int_handler)
path = {str(path)!r}
run = {make}
try:
    print(flush=True)
    run({{"n": np.array(2**60), "x": np.array(0, "f4")}})
except KeyboardInterrupt:
    print(run({{"n": np.array(1), "x": np.array(0, "f4")}}))"""
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            child.stdout.readline()
            time.sleep(0.3)
            child.send_signal(signal.SIGINT)
            assert "array(1." in child.communicate(timeout=60)[0]
        finally:
            child.kill()
