import gc
import json
import weakref
from concurrent.futures import ThreadPoolExecutor, wait
from types import MappingProxyType

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import libinfer

LOGITS = np.random.default_rng(1).normal(size=(4, 10)).astype(np.float32)


def expected(x):
    powers = np.exp(np.asarray(x, np.float64))
    return powers / powers.sum(axis=-1, keepdims=True)


def check(outputs, x):
    assert list(outputs) == ["probabilities"]
    assert outputs["probabilities"].dtype == np.float32
    assert outputs["probabilities"].shape == np.shape(x)
    assert_allclose(outputs["probabilities"], expected(x), atol=1e-6)


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "x",
    [
        LOGITS,
        LOGITS[::-2],
        LOGITS[:0],
        np.asfortranarray(LOGITS),
        LOGITS.astype(">f4"),
        np.broadcast_to(LOGITS[0], (3, 10)),
        misaligned(LOGITS),
        LOGITS.tolist(),
        [list(range(10))],
    ],
)
def test_takes_any_layout_by_name_or_position(softmax, x):
    for inputs in (x, {"logits": x}, {0: x}, MappingProxyType({"logits": x})):
        check(libinfer.Session(softmax).run(inputs), x)


@pytest.mark.parametrize(
    "name", ["bool", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "bfloat16", "f4", "f8"]
)
def test_every_type_goes_in_and_out(one_node, name):
    x = np.array([1, 0, 100]).astype(name)  # onnx brings ml_dtypes, which adds bfloat16.
    model = libinfer.Model.from_bytes(one_node("Identity", name).SerializeToString())
    session = libinfer.Session(model)
    assert model.inputs[0].dtype == x.dtype
    assert_array_equal(session.run(x)["y"], x, strict=True)
    session.input("x", [3])[:] = x[::-1]
    assert_array_equal(session.run()["y"], x[::-1], strict=True)


@pytest.mark.parametrize("values", [[0.5], [256], [-1], [float("nan")], ["1"], [None]])
def test_a_list_must_fit_an_integer_input(one_node, values):
    model = libinfer.Model.from_bytes(one_node("Identity", "u1").SerializeToString())
    with pytest.raises(libinfer.InvalidArgumentError, match="'x' is uint8"):
        libinfer.Session(model).run(values)


@pytest.mark.parametrize(
    ("inputs", "kind", "part"),
    [
        (LOGITS.astype(np.float64), libinfer.InvalidArgumentError, "float32, not float64"),
        (LOGITS[0], ValueError, r"not \[10\]"),
        ({"logit": LOGITS}, libinfer.NotFoundError, "it has 'logits'"),
        ({1.5: LOGITS}, TypeError, "name or its position"),
        (None, libinfer.Error, "'logits' has no value"),
    ],
)
def test_a_wrong_call_raises_and_the_session_goes_on(softmax, inputs, kind, part):
    session = libinfer.Session(softmax)
    with pytest.raises(kind, match=part):
        session.run(inputs)
    check(session.run(LOGITS), LOGITS)


def test_results_are_the_callers_own(softmax):
    session = libinfer.Session(softmax)
    first = session.run(LOGITS)
    session.run(np.zeros((5000, 10), np.float32))
    del session
    check(first, LOGITS)


def test_a_view_is_read_in_place_and_never_dangles(softmax):
    session = libinfer.Session(softmax)
    view = session.input("logits", (4, 10))
    for x in (LOGITS, -LOGITS):
        view[:] = x
        check(session.run(), x)
    with pytest.raises(ValueError, match="resize"):
        view.resize((400, 10), refcheck=False)
    larger = session.input("logits", (100_000, 10))
    view[:] = LOGITS
    check(session.run(), larger)
    del session
    larger[:] = 1
    assert_array_equal(view, LOGITS)


def test_bound_arrays_are_held_until_they_are_released(softmax):
    session = libinfer.Session(softmax)
    x, y = LOGITS.copy(), np.zeros(50, np.float32)
    session.bind_input("logits", x)
    session.bind_output("probabilities", y)
    held = [weakref.ref(x), weakref.ref(y)]
    del x, y
    outputs = session.run()
    check(outputs, LOGITS)
    assert np.shares_memory(outputs["probabilities"], held[1]())
    session.feed(-LOGITS)
    session.unbind_output(0)
    check(session.run(), -LOGITS)
    check(outputs, LOGITS)
    del outputs
    gc.collect()
    assert [ref() for ref in held] == [None, None]


def test_binding_never_copies(softmax):
    session = libinfer.Session(softmax)
    for array in (LOGITS[::2], LOGITS.astype(">f4"), LOGITS.tolist(), misaligned(LOGITS)):
        with pytest.raises(libinfer.InvalidArgumentError, match="'logits'"):
            session.bind_input(0, array)
    with pytest.raises(libinfer.InvalidArgumentError, match="read-only"):
        session.bind_output(0, np.frombuffer(bytes(160), np.float32))
    with pytest.raises(libinfer.InvalidArgumentError, match="give a shape"):
        session.input(0)
    session.bind_output(0, np.zeros(39, np.float32))
    with pytest.raises(libinfer.Error, match="needs 40") as raised:
        session.run(LOGITS)
    assert raised.value.code == "OUT_OF_RANGE"


@pytest.fixture
def carrying(softmax):
    return libinfer.Session(
        softmax, shapes=[{"logits": (4, 10)}], carry={"probabilities": "logits"}, realtime=True
    )


def test_state_is_carried(carrying):
    check(carrying.run(LOGITS, repeat=2), expected(LOGITS))
    check(carrying.run(), expected(expected(LOGITS)))
    carrying.reset_state()
    check(carrying.run(), np.zeros((4, 10)))


def test_a_run_ends_at_its_timeout(carrying):
    with pytest.raises(TimeoutError):
        carrying.run(repeat=2**62, timeout=0.01)


def test_python_goes_on_during_a_run_and_can_cancel_it(carrying):
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(carrying.run, repeat=2**62, timeout=60)
        while not wait([run], 0.01).done:
            carrying.cancel()
    assert isinstance(run.exception(), libinfer.CancelledError)


def test_threads_that_share_a_session_get_their_own_answers(softmax):
    session = libinfer.Session(softmax)
    batches = [np.tile(LOGITS * np.float32(i / 300), (i % 7 + 1, 1)) for i in range(300)]
    with ThreadPoolExecutor(4) as pool:
        for x, outputs in zip(batches, pool.map(session.run, batches), strict=True):
            check(outputs, x)


@pytest.mark.parametrize("backend", libinfer.system_info().backends)
def test_the_profile_shows_the_back_end_asked_for(digits, pixels, backend):
    session = libinfer.Session(digits, threads=1, backend=backend)
    session.feed(pixels)
    profile = session.profile(runs=3)
    assert (session.threads, session.precision) == (1, "f32")
    assert {step.calls for step in profile.steps} == {3}
    assert backend in [step.backend for step in profile.steps if "hidden" in "".join(step.nodes)]
    assert json.loads(profile.trace_json)["traceEvents"]
