import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import models
import numpy as np
import pytest
import tensorflow as tf
from harness import config_text, error_of, eventually, failure_of
from tensorflow_serving.apis import prediction_log_pb2
from tf_client import predict, reload, request_for


def factor_of(server, model="m"):
    return server.predict(model, inputs=[[1, 1]]).json().get("outputs", [[None]])[0][0]


def with_versions(base, *numbers):
    for number in numbers:
        models.scale(base / str(number), number)
    return base


def test_the_highest_version_serves_and_a_removed_one_falls_back(serve, tmp_path):
    server = serve({"m": with_versions(tmp_path, 2, 10)})
    assert (factor_of(server), server.states("m")) == (10, {10: "AVAILABLE"})
    with_versions(tmp_path, 11)
    eventually(lambda: server.states("m") == {11: "AVAILABLE", 10: "END"})
    assert factor_of(server) == 11
    shutil.rmtree(tmp_path / "11")
    eventually(lambda: factor_of(server) == 10)


@pytest.mark.parametrize(
    ("policy", "served"),
    [
        ("all {}", [1, 2, 3]),
        ("latest { num_versions: 2 }", [2, 3]),
        ("specific { versions: 1 versions: 2 }", [1, 2]),
    ],
)
def test_policies_and_labels(serve, tmp_path, policy, served):
    fields = f'model_version_policy {{ {policy} }} version_labels {{ key: "stable" value: 2 }}'
    server = serve({"m": (with_versions(tmp_path, 1, 2, 3), fields)})
    assert sorted(server.states("m")) == served
    assert [factor_of(server, f"m/versions/{number}") for number in served] == served
    assert (factor_of(server), factor_of(server, "m/labels/stable")) == (served[-1], 2)
    request = request_for("m", x=[[1.0, 1.0]])
    request.model_spec.version_label = "stable"
    assert predict(server.channel, request) == {"y": [[2, 2]]}


def test_a_half_copied_version_leaves_the_old_one_serving(serve, tmp_path):
    whole = (with_versions(tmp_path / "source", 2) / "2/model.onnx").read_bytes()
    base = with_versions(tmp_path / "m", 1)
    server = serve({"m": base})
    (base / "2").mkdir()
    (base / "2/model.onnx").write_bytes(whole[:-9])
    eventually(lambda: server.states("m") == {2: "END", 1: "AVAILABLE"})
    status = server.get("/v1/models/m/versions/2").json()["model_version_status"][0]["status"]
    assert status["error_code"] != "OK" and "/2" in status["error_message"]
    assert factor_of(server) == 1
    (base / "2/model.onnx").write_bytes(whole)
    eventually(lambda: factor_of(server) == 2)


def test_it_waits_for_a_first_version(serve, tmp_path):
    server = serve({"m": tmp_path / "m"})
    assert server.get("/v2/health/live").ok
    error_of(server.get("/v2/health/ready"), 400)
    with_versions(tmp_path / "m", 1)
    eventually(lambda: server.get("/v2/health/ready").ok)


def test_it_ends_if_nothing_ever_loads(serve, tmp_path):
    (tmp_path / "1").mkdir()
    server = serve({"m": tmp_path}, status=1, load_retry_interval_micros=1000)
    server.process.wait(20)
    assert "version 1 does not load" in server.log


def test_swaps_under_load_lose_no_request(serve, tmp_path):
    server = serve({"m": with_versions(tmp_path, 1)})
    done = threading.Event()

    def ask():
        seen = []
        with server.new_channel() as channel:
            while not done.is_set():
                seen.append(predict(channel, request_for("m", x=[[1.0, 1.0]]))["y"][0][0])
        return seen

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(ask) for _ in range(3)]
        try:
            for number in range(2, 40):
                reload(server, {"m": with_versions(tmp_path, number)})
                assert factor_of(server) == number
        finally:
            done.set()
    for client in clients:
        assert client.result() == sorted(client.result()) and len(set(client.result())) > 1


def test_unloading_gives_the_memory_back(serve, zoo, tmp_path):
    server = serve({"m": zoo["scale"]}, model_roots=tmp_path)
    before = server.resident_megabytes()
    reload(server, {"big": models.lookup(tmp_path / "big/1", 2**24)})
    assert server.predict("big", instances=[2**24 - 1]).json()["predictions"] == [2**24 - 1]
    assert server.resident_megabytes() > before + 50
    reload(server, {"m": zoo["scale"]})
    eventually(lambda: server.resident_megabytes() < before + 25)


def test_the_config_file_is_polled_and_a_bad_one_is_kept_out(serve, zoo):
    server = serve({"m": zoo["scale"]}, model_config_file_poll_wait_seconds=1)
    file = server.folder / "model_config_file"
    file.write_text("model_config_list { config { nam")
    eventually(lambda: "keeping the configuration" in server.log)
    assert factor_of(server) == 2
    file.write_text("\ufeff" + config_text({"other": zoo["scale"]}) + "\r\n")
    eventually(lambda: factor_of(server, "other") == 2 and factor_of(server) is None)


def test_a_reload_stays_under_the_roots(serve, zoo, tmp_path):
    root = tmp_path / "root"
    inside, outside = with_versions(root / "in", 3), with_versions(tmp_path / "root2", 4)
    (root / "link").symlink_to(outside)
    server = serve({"m": zoo["scale"]}, model_roots=root)
    for path in (outside, root / "link", root / "../root2", root / "none/../../root2"):
        assert failure_of(reload, server, {"m": path})[0] == "PERMISSION_DENIED"
    label = (inside, 'version_labels { key: "a" value: 9 }')
    assert failure_of(reload, server, {"m": label})[0] == "FAILED_PRECONDITION"
    assert factor_of(server) == 2
    assert reload(server, {"m": inside, "old": zoo["scale"]}) == 0
    assert (factor_of(server), factor_of(server, "old")) == (3, 2)


def test_warm_up_records_run_and_a_failing_one_fails_the_load(serve, zoo, tmp_path):
    def add_version(number, *requests):
        folder = shutil.copytree(zoo["signatures"] / "1", tmp_path / "draft")
        (folder / "assets.extra").mkdir()
        with tf.io.TFRecordWriter(str(folder / "assets.extra/tf_serving_warmup_requests")) as file:
            for request in requests:
                file.write(
                    prediction_log_pb2.PredictionLog(
                        predict_log={"request": request}
                    ).SerializeToString()
                )
        folder.rename(tmp_path / str(number))

    add = request_for("any", "add", a=np.float32(2))
    add_version(1, add, add)
    server = serve({"m": tmp_path}, num_request_iterations_for_warmup=3)
    assert server.predict("m", signature_name="read", inputs=0).json() == {"outputs": 12}
    add_version(2, add, request_for("any", "add"))
    eventually(lambda: server.states("m") == {2: "END", 1: "AVAILABLE"})
    assert "record 2: the request lacks the input 'a'" in server.get("/v1/models/m").text


def test_a_version_is_read_again_only_if_its_own_files_change(serve, zoo, tmp_path):
    folder = shutil.copytree(zoo["signatures"] / "1", tmp_path / "m/1")
    server = serve({"m": folder.parent, "other": with_versions(tmp_path / "other", 1)})
    assert server.predict("m", signature_name="add", inputs=2).ok
    (folder / "saved_model.pb").chmod(0o600)
    (folder / "notes").write_text("more")
    shutil.copy(with_versions(tmp_path / "new", 5) / "5/model.onnx", tmp_path / "other/1")
    eventually(lambda: factor_of(server, "other") == 5)
    assert server.predict("m", signature_name="read", inputs=0).json() == {"outputs": 2}


def test_a_folder_that_is_being_written_or_is_gone_replaces_nothing(serve, tmp_path):
    server = serve({"m": with_versions(tmp_path, 1, 2)})
    with_versions(tmp_path, 3)
    for _ in range(50):
        (tmp_path / "3/model.onnx").touch()
        time.sleep(0.05)
    assert factor_of(server) == 2
    for number in "123":
        shutil.rmtree(tmp_path / number)
    eventually(lambda: "has no version" in server.log)
    assert factor_of(server) == 2
