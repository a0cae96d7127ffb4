import json
import os
import re
import subprocess
import urllib.parse

import grpc
import pytest
import requests
from harness import HOST, PROGRAM, ROOT, error_of, failure_of
from tf_client import predict, request_for

REQUEST = request_for("scale", x=[[1.0, 2.0]])


def test_the_first_line_gives_the_budget_and_instruction_set(serve, zoo):
    server = serve(zoo, wrapper=("taskset", "-c", str(min(os.sched_getaffinity(0)))))
    assert "a CPU budget of 1 (" in server.log.splitlines()[0]
    assert "instruction set" in server.log.splitlines()[0]
    assert server.metric("infer_server_cpu_budget") == 1


def test_tensorflow_servings_flags_are_taken(serve, zoo):
    flags = {
        "tensorflow_inter_op_parallelism": 2,
        "tensorflow_intra_op_parallelism": 1,
        "rest_api_num_threads": 48,
    }
    server = serve(
        model_name="m",
        model_base_path=zoo["half"],
        saved_model_tags="serve",
        no_such_flag=1,
        **flags,
    )
    assert server.predict("m", instances=[2]).json() == {"predictions": [3]}
    assert server.log.count("ignoring") == 1 and "--no_such_flag" in server.log
    assert "--rest_api_port=0" in subprocess.check_output([PROGRAM, "--help"], text=True)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"port": 70000}, "--port is 70000"),
        ({"batching_parameters_file": ""}, "needs --enable_batching"),
        ({"enable_batching": True, "batching_parameters_file": "max_batch_size: 3"}, "line 1"),
        (
            {"model_config_file": 'model_config_list { config { name: "m" base_path: "m" } }'},
            "not absolute",
        ),
        ({"model_base_path": "gs://bucket/m"}, "is remote"),
        ({"ssl_config_file": 'server_key: "SECRET" server_cert: "a.pem"'}, "PEM"),
        ({"ssl_config_file": "server_key: SECRET"}, "no SSLConfig"),
    ],
)
def test_a_wrong_setting_ends_it_with_the_cause(serve, zoo, flags, words):
    server = serve(status=1, **{"model_base_path": zoo["scale"]} | flags)
    assert words in server.log and "SECRET" not in server.log


def test_the_images_entry_point_with_kubernetes_arguments_and_probes(serve, zoo, monkeypatch):
    entry = json.loads(re.search(r"ENTRYPOINT (.*)", (ROOT / "Dockerfile").read_text())[1])
    manifest = (ROOT / "examples/kubernetes.yaml").read_text()
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("MODEL_BASE_PATH", str(zoo["scale"].parent))
    monkeypatch.setenv("MODEL_NAME", "scale")
    server = serve(command=entry + json.loads(re.search(r"args: (.*)", manifest)[1]))
    assert predict(server.channel, REQUEST) == {"y": [[2, 4]]}
    assert [server.get(path).ok for path in re.findall(r"path: (/\S+),", manifest)] == 3 * [True]


def test_a_port_in_use(server, serve, zoo):
    assert f"port {server.rest_port}" in serve(zoo, status=1, rest_api_port=server.rest_port).log


def test_metrics_have_tensorflow_servings_names(serve, zoo):
    server = serve(zoo)
    predict(server.channel, REQUEST)
    server.predict("scale", inputs=[[1, 2]])
    server.predict("scale", inputs=[[1]])
    server.predict("nobody", inputs=[[1]])
    assert server.requests_counted(model_name="scale", status="OK") == 2
    assert server.requests_counted(model_name="scale", status="INVALID_ARGUMENT") == 1
    assert server.requests_counted(model_name="", status="NOT_FOUND") == 1
    latency = ":tensorflow:serving:request_latency"
    assert (
        server.metric(latency + "_count", model_name="scale", API="Predict", entrypoint="GRPC") == 1
    )
    assert server.metric(latency + "_bucket", API="predict", entrypoint="REST", le="+Inf") == 1
    assert server.metric(":tensorflow:serving:runtime_latency_count", API="Predict") == 2


def test_names_stay_text(serve, zoo):
    name = 'a"\\\n/é:{}'
    server = serve(model_name=name, model_base_path=zoo["scale"])
    assert server.predict(urllib.parse.quote(name, safe=""), inputs=[[1, 2]]).ok
    assert server.requests_counted(model_name=name) == 1
    assert server.get("/v2/models").json() == {"models": [name]}
    assert all(line[:2] == "20" for line in server.log.splitlines())
    assert "no model is named" in error_of(server.get("/v1/models/%ff%00%0d%0a"), 404)
    assert failure_of(predict, server.channel, request_for("\n" * 100_000))[0] == "NOT_FOUND"


def make_identity(folder, name):
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 1"
    names = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{HOST}"]
    subprocess.run(
        [*command.split(), *names, "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    return certificate, key


@pytest.mark.parametrize("client_verify", [False, True])
def test_tls(serve, zoo, tmp_path, client_verify):
    own, friend, stranger = (
        make_identity(tmp_path, name) for name in ("server", "friend", "stranger")
    )
    texts = {"server_cert": own[0], "server_key": own[1], "custom_ca": friend[0]}
    file = " ".join(f"{field}: {path.read_text()!r}" for field, path in texts.items())
    server = serve(zoo, ssl_config_file=f"{file} client_verify: {client_verify}", rest_api_tls=True)

    def over_grpc(identity):
        pair = [path.read_bytes() for path in reversed(identity or ())]
        credentials = grpc.ssl_channel_credentials(own[0].read_bytes(), *pair)
        with grpc.secure_channel(server.grpc_address, credentials) as channel:
            return predict(channel, REQUEST)["y"]

    def over_rest(identity):
        url = server.url.replace("http", "https") + "/v1/models/scale:predict"
        with requests.Session() as session:
            session.trust_env = False
            return session.post(
                url, json={"inputs": [[1, 2]]}, verify=own[0], cert=identity
            ).json()["outputs"]

    for ask in (over_grpc, over_rest):
        assert ask(friend) == [[2, 4]]
        for identity in (None, stranger):
            if client_verify:
                with pytest.raises((grpc.RpcError, requests.ConnectionError)):
                    ask(identity)
            else:
                assert ask(identity) == [[2, 4]]
    assert failure_of(predict, server.channel, REQUEST)[0] == "UNAVAILABLE"
