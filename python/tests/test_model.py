import json
import os
import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import libinfer


def run(model, inputs=None):
    return list(libinfer.Session(model).run(inputs).values())


def test_describes_its_ports(digits):
    assert digits.inputs == (libinfer.Port("pixels", "f32", ("batch", 64)),)
    assert digits.outputs[0].dtype == np.float32
    assert digits.weight_bytes >= 4 * 64 * 48


def test_keeps_the_files_metadata(digits_path):
    more = (
        b"\x12\x04tool\x1a\x011r\x07\n\x01k\x12\x02\xc3\xa9"  # A producer, its version, a property.
    )
    model = libinfer.Model.from_bytes(digits_path.read_bytes() + more)
    assert model.metadata == ("tool", "1", {"k": "é"})
    assert model.outputs[0].labels == ()


def test_a_quantised_port_tells_its_scale_and_zero_point(digits, root):
    assert digits.inputs[0].quantization is None
    path = root.parent / "shared/wanted/tflite/cifar-resnet-int8/model.tflite"
    if not path.exists():
        pytest.skip(f"there is no {path}")
    assert libinfer.Model.load(path).outputs[0].quantization == (1 / 256, -128)


def test_errors_tell_their_causes_apart(digits_path, one_node):
    with pytest.raises(libinfer.NotFoundError, match=r"absent\\xff"):
        libinfer.Model.load(os.fsdecode(b"absent\xff"))
    with pytest.raises(libinfer.InvalidArgumentError):
        libinfer.Model.from_bytes(digits_path.read_bytes()[:5000])
    with pytest.raises(libinfer.UnsupportedError, match="Bogus"):
        libinfer.Model.from_bytes(one_node("Bogus", "f4").SerializeToString())
    with pytest.raises(libinfer.ResourceExhaustedError, match="max_nodes") as raised:
        libinfer.Model.load(digits_path, limits=libinfer.Limits(max_nodes=1))
    assert pickle.loads(pickle.dumps(raised.value)).code == "RESOURCE_EXHAUSTED"


def test_a_pickle_keeps_the_load_options(digits_path):
    sums = np.linspace(-1, 1, 48, dtype=np.float32)[None]
    wanted = np.maximum(sums, 0)
    model = libinfer.Model.load(digits_path, outputs=["features"], constants={"sums": sums})
    sums[:] = 0
    for _ in range(3):
        assert_array_equal(run(model), [wanted])
        model = pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize("size", [300, 5 << 20])
def test_a_pickle_holds_external_weights_after_the_files_are_gone(one_node, tmp_path, size):
    import onnx

    weights = np.arange(size, dtype=np.float32)
    (tmp_path / "data").mkdir()
    onnx.save(
        one_node("Add", "f4", w=weights),
        tmp_path / "model.onnx",
        save_as_external_data=True,
        location="data/w.bin",
    )
    model = libinfer.Model.load(tmp_path)
    shutil.rmtree(tmp_path)
    assert_array_equal(run(pickle.loads(pickle.dumps(model)), [1])[0], weights + 1)


def test_a_large_file_rewritten_in_place_is_not_pickled(one_node, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(one_node("Add", "f4", w=np.ones(5 << 20, "f4")).SerializeToString())
    model = libinfer.Model.load(path)
    path.write_bytes(one_node("Relu", "f4").SerializeToString())
    with pytest.raises(pickle.PicklingError, match="overwritten"):
        pickle.dumps(model)


def test_real_models_of_every_format_survive_pickling(root):
    cases = sorted(root.parent.glob("shared/models/*/case.json"))
    if not cases:
        pytest.skip("../shared/models is absent")
    for path in cases:
        case = json.loads(path.read_text())
        model = pickle.loads(pickle.dumps(libinfer.Model.load(path.parent / case["model"])))
        inputs = {
            entry["name"] or index: np.load(path.parent / entry["file"])
            for index, entry in enumerate(case["inputs"])
        }
        outputs = libinfer.Session(model).run(inputs)
        for index, entry in enumerate(case["outputs"]):
            wanted = np.load(path.parent / entry["file"])
            got = outputs[entry["name"] or model.outputs[index].name]
            bound = 1e-4 * np.abs(wanted).max() + 1e-6
            assert_allclose(got, wanted, rtol=0, atol=bound, err_msg=path.parent.name, strict=True)
