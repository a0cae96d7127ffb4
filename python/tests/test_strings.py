import pickle

import numpy as np
import pytest

import libinfer


@pytest.fixture
def echo(one_node):
    model = one_node("Identity", object)
    return libinfer.Session(libinfer.Model.from_bytes(model.SerializeToString()))


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        (["é", b"\xff\0", ""], ["é".encode(), b"\xff\0", b""]),
        (np.array(["a", "bc"]), [b"a", b"bc"]),
        (np.array([b"a", b"bc"])[::-1], [b"bc", b"a"]),
        ([], []),
    ],
)
def test_text_and_bytes_come_back_as_bytes(echo, given, wanted):
    result = echo.run({"x": given})["y"]
    assert (result.dtype, result.tolist()) == (echo.model.outputs[0].dtype, wanted)


@pytest.mark.parametrize("given", [[1], ["a", None], ["\ud800"]])
def test_what_is_no_string_is_refused(echo, given):
    with pytest.raises(libinfer.InvalidArgumentError, match="'x'"):
        echo.run({"x": given})


def test_strings_cannot_be_bound(echo):
    with pytest.raises(libinfer.InvalidArgumentError, match="strings"):
        echo.input("x", [1])


def test_a_constant_of_strings_survives_a_pickle(one_node):
    content = one_node("Identity", object).SerializeToString()
    model = pickle.loads(pickle.dumps(libinfer.Model.from_bytes(content, constants={"x": ["a"]})))
    assert libinfer.Session(model).run()["y"].tolist() == [b"a"]


def test_a_training_step_changes_its_sessions_variables(root):
    folder = root.parent / "shared/wanted/tensorflow/training-step"
    if not folder.exists():
        pytest.skip(f"there is no {folder}")
    session = libinfer.Session(libinfer.Model.load(folder / "saved_model"))
    saved = session.variables()
    assert list(saved) == [variable.name for variable in session.model.variables]
    batch = {name: np.load(folder / f"input_{i}.npy") for i, name in enumerate("xy")}
    loss = session.run(batch, repeat=20)["loss"]
    assert loss == pytest.approx(np.load(folder / "output_0.npy"), rel=1e-3)
    assert all((value != saved[name]).any() for name, value in session.variables().items())
    session.reset_state()
    assert all((value == saved[name]).all() for name, value in session.variables().items())
