"""libinfer.onnxruntime. A test that takes `ort` runs on ONNX Runtime too."""

import json
import queue
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from test_package import require

import libinfer.onnxruntime as stand_in

ADD = """add (float[n, 2] a, float[n, 2] b) => (float[n, 2] sum, float[n, 2] gap) {
    sum = Add(a, b)
    gap = Sub(a, b) }"""
A, B = np.array([[5, 7]], "f4"), np.array([[1, 2]], "f4")


@pytest.fixture(params=["libinfer.onnxruntime", "onnxruntime"])
def ort(request):
    return pytest.importorskip(request.param)


@pytest.fixture
def errors(ort):
    return ort.capi.onnxruntime_pybind11_state


@pytest.fixture
def session_of(ort, parse_model):
    return lambda graph, *options: ort.InferenceSession(parse_model(graph), *options)


def lists(arrays):
    return [array.tolist() for array in arrays]


def test_runs_the_outputs_that_are_asked_for(ort, session_of):
    session = session_of(ADD)
    assert lists(session.run(None, {"a": A, "b": B})) == [[[6, 9]], [[4, 5]]]
    assert lists(session.run([], {"b": B, "a": A})) == [[[6, 9]], [[4, 5]]]
    for a in A.tolist(), np.repeat(A, 2, 1)[:, ::2], ort.OrtValue.ortvalue_from_numpy(A):
        results = session.run(output_names=("gap", "sum"), input_feed={"a": a, "b": B})
        assert lists(results) == [[[4, 5]], [[6, 9]]]
    assert lists(session.run((x for x in ["gap"]), {"a": A, "b": B, "absent": None})) == [[[4, 5]]]
    first = session.run(["sum"], {"a": A, "b": B})[0]
    first += 1
    session.run(["sum"], {"a": B, "b": B})
    assert first.tolist() == [[7, 10]]


def test_describes_the_model(ort, parse_model, tmp_path):
    header = 'producer_name: "p", domain: "d", model_version: 3, doc_string: "s",'
    header += 'metadata_props: ["k" : "v"],'
    (tmp_path / "m.onnx").write_bytes(parse_model(ADD, header))
    session = ort.InferenceSession(tmp_path / "m.onnx", providers=["CPUExecutionProvider"])
    assert [
        (x.name, x.type, x.shape) for x in (session.get_inputs()[1], session.get_outputs()[0])
    ] == [
        ("b", "tensor(float)", ["n", 2]),
        ("sum", "tensor(float)", ["n", 2]),
    ]
    meta = session.get_modelmeta()
    assert (meta.producer_name, meta.domain, meta.version, meta.description) == ("p", "d", 3, "s")
    assert (meta.graph_name, meta.custom_metadata_map) == ("add", {"k": "v"})
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session._model_path == str(tmp_path / "m.onnx")


def test_a_provider_that_is_not_there_gives_way(ort, session_of):
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = session_of(
            ADD, None, [("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
        )
    assert session.get_providers() == ["CPUExecutionProvider"]


def test_raises_what_onnx_runtime_raises(ort, errors, session_of, tmp_path):
    with pytest.raises(errors.NoSuchFile):
        ort.InferenceSession(str(tmp_path / "absent.onnx"))
    with pytest.raises(errors.InvalidProtobuf):
        ort.InferenceSession(b"no model at all")
    with pytest.raises(errors.InvalidGraph, match="Absent"):
        session_of("g (float x) => (float y) { y = Absent(x) }")
    with pytest.raises(TypeError):
        ort.InferenceSession(3)
    session = session_of(ADD)
    with pytest.raises(ValueError, match=r"Required inputs \(\['b'\]\)"):
        session.run(None, {"a": A})
    for names, more in [
        (["other"], {}),
        (None, {"c": A}),
        (None, {"a": A.astype("f8")}),
        (None, {"a": A[0]}),
        (None, {"a": A[:, :1]}),
    ]:
        with pytest.raises(errors.InvalidArgument, match="INVALID_ARGUMENT"):
            session.run(names, {"a": A, "b": B} | more)
    assert session.run(None, {"a": A, "b": B})[0].tolist() == [[6, 9]]


def test_one_name_may_stand_for_sizes_that_differ(session_of):
    session = session_of(
        "g (float[n] a, float[n] b) => (float[m] c) { c = Concat <axis = 0> (a, b) }"
    )
    for size in 2, 1, 3:
        assert len(session.run(None, {"a": A[0], "b": np.ones(size, "f4")})[0]) == 2 + size


def test_an_input_with_a_default_may_be_fed(session_of):
    session = session_of(
        "g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {2, 3}> { y = Mul(x, w) }"
    )
    assert [x.name for x in session.get_inputs() + session.get_overridable_initializers()] == [
        "x",
        "w",
    ]
    assert session.run(None, {"x": A[0], "w": B[0]})[0].tolist() == [5, 14]
    assert session.run(None, {"x": A[0]})[0].tolist() == [10, 21]


def test_options_replace_weights_and_fix_dimensions(ort, session_of, tmp_path):
    options, weights = ort.SessionOptions(), ort.OrtValue.ortvalue_from_numpy(B[0])
    options.add_initializer("w", weights)
    options.add_initializer("of_another_model", weights)
    options.add_free_dimension_override_by_name("n", 1)
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = session_of(
        "g (float[n, 2] x) => (float[n, 2] y) <float[2] w = {2, 3}> { y = Mul(x, w) }", options
    )
    assert session.get_inputs()[0].shape == [1, 2]
    assert session.run(None, {"x": A})[0].tolist() == [[5, 14]]


def test_options_write_the_model_and_a_profile(ort, session_of, tmp_path):
    options = ort.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "again.onnx")
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "trace")
    first = session_of(ADD, options)
    for session in first, ort.InferenceSession(options.optimized_model_filepath):
        assert session.run(None, {"a": A, "b": B})[0].tolist() == [[6, 9]]
    assert json.loads(Path(first.end_profiling()).read_text())


def test_an_option_that_changes_results_is_refused():
    refusal = stand_in.capi.onnxruntime_pybind11_state.NotImplemented
    with pytest.raises(refusal, match="gelu"):
        stand_in.SessionOptions().add_session_config_entry(
            "optimization.enable_gelu_approximation", "1"
        )
    with pytest.raises(refusal, match="register_custom_ops_library"):
        stand_in.SessionOptions().register_custom_ops_library("ops.so")


def test_a_scalar_may_be_fed_as_a_list_of_one(session_of):
    session = session_of("g (float[2] x, float s) => (float[2] y) { y = Mul(x, s) }")
    assert session.run(None, {"x": A[0], "s": A[0, :1]})[0].tolist() == [25, 35]


def test_strings_are_text(session_of):
    session = session_of("g (string[n] x) => (string[n] y) { y = Identity(x) }")
    for given in np.array(["é", ""]), np.array(["é", ""], object), ["é", ""]:
        (result,) = session.run(None, {"x": given})
        assert (result.dtype, result.tolist()) == (object, ["é", ""])
    assert session.run(None, {"x": np.array([np.nan, 3], object)})[0].tolist() == ["nan", "3"]


@pytest.mark.parametrize(
    ("labels", "key", "wanted"),
    [
        ("int64s = [9, 4]", "int64", {4: 7, 9: 5}),
        ('strings = ["9", "4"]', "string", {"4": 7, "9": 5}),
    ],
)
def test_a_zipmap_gives_dictionaries(session_of, labels, key, wanted):
    session = session_of(
        f"g (float[n, 2] x) => (seq(map({key}, float)) y) "
        f"{{ y = ai.onnx.ml.ZipMap <classlabels_{labels}> (x) }}"
    )
    assert session.get_outputs()[0].type == f"seq(map({key},tensor(float)))"
    assert [list(row.items()) for row in session.run(None, {"x": A})[0]] == [list(wanted.items())]


def test_sequences_are_lists(session_of):
    session = session_of("""g (seq(float[?, 2]) items, float[n, 2] x)
        => (seq(float[?, 2]) more, int64 count) {
        more = SequenceInsert(items, x)
        count = SequenceLength(items) }""")
    assert [x.type for x in session.get_inputs()] == ["seq(tensor(float))", "tensor(float)"]
    assert [y.name for y in session.get_outputs()] == ["more", "count"]
    for items in [np.concatenate([A, B]), B], [A]:
        more, count = session.run(None, {"items": items, "x": A})
        assert (lists(more), count) == (lists([*items, A]), len(items))


def test_a_binding_reads_and_writes_the_callers_memory(ort, session_of):
    session = session_of(ADD)
    a, b, gap = A.copy(), ort.OrtValue.ortvalue_from_numpy(B.copy()), np.zeros((1, 2), "f4")
    binding = session.io_binding()
    binding.bind_input("a", "cpu", 0, np.float32, a.shape, a.ctypes.data)
    binding.bind_ortvalue_input("b", b)
    binding.bind_output("gap", "cpu", 0, np.float32, gap.shape, gap.ctypes.data)
    binding.bind_output("sum")
    a *= 10
    b.update_inplace(2 * B)
    session.run_with_iobinding(binding)
    assert gap.tolist() == [[48, 66]]
    assert lists(binding.copy_outputs_to_cpu()) == [[[48, 66]], [[52, 74]]]
    total = binding.get_outputs()[1]
    assert (total.shape(), total.data_type(), total.element_type()) == ([1, 2], "tensor(float)", 1)
    assert session.run_with_ort_values(["gap"], {"a": total, "b": b})[0].numpy().tolist() == [
        [50, 70]
    ]
    binding.bind_ortvalue_output(
        "gap", ort.OrtValue.ortvalue_from_shape_and_type([3, 2], np.float32)
    )
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)


def test_a_run_may_report_to_a_callback(ort, session_of):
    options, reports = ort.SessionOptions(), queue.Queue()
    options.intra_op_num_threads = 2
    session = session_of(ADD, options)
    feed = {"a": A, "b": B}
    session.run_async(["sum"], feed, lambda y, data, error: reports.put((lists(y), data, error)), 7)
    assert reports.get(timeout=60) == ([[[6, 9]]], 7, "")


def test_one_run_goes_on_beside_another_until_it_is_terminated(ort, errors, session_of):
    session = session_of("""loop (int64 n, float x) => (float y) {
        y = Loop(n, , x) <body = body (int64 i, bool go, float a) => (bool on, float b) {
            on = Identity(go)
            b = Neg(a) }> }""")
    options, started = ort.RunOptions(), threading.Event()

    def run(n, x, options=None):
        started.set()
        return session.run(None, {"n": np.array(n), "x": np.array(x, "f4")}, options)[0]

    with ThreadPoolExecutor(4) as pool:
        endless = pool.submit(run, 2**60, 0, options)
        try:
            started.wait()
            assert list(pool.map(run, [101] * 50, range(50), timeout=60)) == list(range(0, -50, -1))
        finally:
            options.terminate = True
        with pytest.raises(errors.Fail, match="terminate"):
            endless.result()


def test_an_unchanged_program_and_its_workers_get_the_stand_in(tmp_path):
    (tmp_path / "beside.py").write_text(
        "from onnxruntime.capi.onnxruntime_pybind11_state import Fail"
    )
    (
        tmp_path / "app.py"
    ).write_text("""import atexit, multiprocessing, pickle, sys, beside, onnxruntime
def name():
    return onnxruntime.InferenceSession.__module__
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(name(), pool.apply(name), beside.Fail.__module__, *sys.argv)
    atexit.register(pickle.dumps, name)
    sys.exit(5)""")
    command = [sys.executable, "-m", "libinfer.onnxruntime", tmp_path / "app.py", "-m", "x"]
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert not done.stderr
    *modules, script, first, second = done.stdout.split()
    assert [module.rpartition(".")[0] for module in modules] == ["libinfer.onnxruntime"] * 3
    assert (done.returncode, script, first, second) == (5, str(tmp_path / "app.py"), "-m", "x")
    program = "import sys, libinfer.onnxruntime; assert 'onnxruntime' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("package", ["magika", "openwakeword"])
def test_a_real_package_gives_the_results_that_it_gives_on_onnx_runtime(root, package):
    require(package, "onnxruntime")
    if shutil.which("flite") is None:
        pytest.skip("flite is not installed")
    command = [sys.executable, root / "benchmarks/stand_in.py", package, "--rounds=0"]
    assert f"| {package} |" in subprocess.check_output(command, text=True)
