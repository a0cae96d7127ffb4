import importlib.metadata
import importlib.util
import os
import subprocess
import sys

import numpy as np
import pytest

import libinfer


def require(*packages):
    """Skips the test unless they are installed, without importing them."""
    for package in packages:
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"{package} is not installed")


def test_the_package_and_the_library_have_one_version():
    assert importlib.metadata.version("libinfer") == libinfer.__version__


def test_the_module_exports_only_its_entry_point():
    command = ["nm", "-D", "--defined-only", "--format=just-symbols", libinfer._native.__file__]
    assert subprocess.check_output(command, text=True).split() == ["PyInit__native"]


@pytest.mark.parametrize("order", ["libinfer, {}", "{}, libinfer"])
@pytest.mark.parametrize("package", ["onnx", "onnxruntime", "tensorflow"])
def test_runs_beside_another_runtime(digits_path, package, order):
    require(package)
    program = f"""import {order.format(package)}
model = libinfer.Model.load({str(digits_path)!r})
for backend in libinfer.system_info().backends:
    y = libinfer.Session(model, backend=backend).run([[0.5] * 64])["probabilities"]
    assert abs(y.sum() - 1) < 1e-5"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("pixels", ["np.ones((2000, 64), 'f4')", "[[0.5] * 64] * 100"])
def test_a_daemon_thread_inside_run_lets_the_interpreter_exit(digits_path, pixels):
    program = f"""import threading, libinfer, numpy as np
model, started = libinfer.Model.load({str(digits_path)!r}), threading.Semaphore(0)
def serve(pixels={pixels}):
    session = libinfer.Session(model)
    while True:
        session.run(pixels)
        started.release()
for _ in range(3):
    threading.Thread(target=serve, daemon=True).start()
for _ in range(20):
    started.acquire()"""
    for _ in range(3):
        subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_formats_can_be_limited(digits_path):
    assert libinfer.Model.load(digits_path, formats=["onnx"]).inputs
    with pytest.raises(libinfer.Error, match="format is ONNX"):
        libinfer.Model.from_bytes(digits_path.read_bytes(), formats=["keras"])


def test_the_ray_example_scores_every_row(root, digits, digits_path, tmp_path):
    require("ray", "pyarrow")
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Ray looks outward when it starts, so it gets only loopback. Its processes end with the test.
    alone = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    alone += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*alone, "true"], check=False).returncode != 0:
        pytest.skip("cannot make a network namespace")

    pixels = np.random.default_rng(0).random((1000, 64), np.float32)
    pq.write_table(pa.table({"id": range(1000), "pixels": list(pixels)}), tmp_path / "in.parquet")
    command = [sys.executable, root / "examples/ray_score.py", digits_path]
    command += [tmp_path / "in.parquet", tmp_path / "out", "--workers=2", "--cpus=0.25"]
    environment = os.environ | {"RAY_ADDRESS": "local", "RAY_USAGE_STATS_ENABLED": "0"}
    subprocess.run(alone + command, env=environment, check=True, timeout=600)

    table = pq.read_table(tmp_path / "out").to_pydict()
    assert sorted(table["id"]) == list(range(1000))
    wanted = libinfer.Session(digits).run(pixels)["probabilities"][table["id"]]
    np.testing.assert_allclose(table["probabilities"], wanted, atol=1e-6)
