"""Starts infer-server, from $BUILD, on loopback."""

import http.client
import json
import os
import socket
import subprocess
import time
from pathlib import Path

import grpc
import requests
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
PROGRAM = ROOT / os.environ.get("BUILD", "build") / "infer-server"
HOST = "127.0.0.1"


def free_ports(count):
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def eventually(condition, seconds=30):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "it never came true"
        time.sleep(0.02)
    return result


def config_text(models):
    """`models` maps each name to its base path, or to that and more of its fields."""
    entries = []
    for name, model in models.items():
        path, more = model if isinstance(model, tuple) else (model, "")
        entries.append(
            f'config {{ name: "{name}" base_path: "{path}" model_platform: "tensorflow" {more} }}'
        )
    return f"model_config_list {{ {' '.join(entries)} }}"


class Server:
    """A flag that ends in _file is given the file's text."""

    def __init__(self, folder, models=None, wrapper=(), command=(), **flags):
        self.folder = Path(folder)
        grpc_port, self.rest_port = free_ports(2)
        usual = {"host": HOST, "port": grpc_port, "rest_api_port": self.rest_port}
        usual["monitoring_config_file"] = 'prometheus_config { enable: true path: "/metrics" }'
        if models is not None:
            usual["model_config_file"] = config_text(models)
        flags = usual | flags
        for name, text in flags.items():
            if name.endswith("_file"):
                flags[name] = self.folder / name
                flags[name].write_text(text)
        self.grpc_address = f"{HOST}:{grpc_port}"
        self.url = f"http://{HOST}:{self.rest_port}"
        self.http = requests.Session()
        self.http.trust_env = False
        self.channel = self.new_channel()
        with (self.folder / "log").open("w") as log:
            words = [f"--{name}={value}" for name, value in flags.items()]
            self.process = subprocess.Popen([*(command or [*wrapper, PROGRAM]), *words], stderr=log)
        eventually(lambda: "REST on" in self.log or self.process.poll() is not None)

    def new_channel(self, **options):
        own = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        own.append(("grpc.max_receive_message_length", -1))
        return grpc.insecure_channel(self.grpc_address, own, **options)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def get(self, path):
        return self.http.get(self.url + path)

    def post(self, path, json=None, **options):
        return self.http.post(self.url + path, json=json, **options)

    def predict(self, model, **body):
        return self.post(f"/v1/models/{model}:predict", body)

    def connect(self):
        return socket.create_connection((HOST, self.rest_port), timeout=20)

    def states(self, model):
        versions = self.get(f"/v1/models/{model}").json().get("model_version_status", [])
        return {int(each["version"]): each["state"] for each in versions}

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name.removesuffix("_total") == name
            and labels.items() <= sample.labels.items()
        )

    def requests_counted(self, **labels):
        return self.metric(":tensorflow:serving:request_count", **labels)

    def resident_megabytes(self):
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE") / 2**20

    def stop(self):
        self.http.close()
        self.channel.close()
        if self.process.poll() is None:
            self.process.terminate()
        try:
            return self.process.wait(40)
        finally:
            self.process.kill()


def raw_post(path, body, length=None):
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nContent-Length: {length or len(body)}\r\n\r\n"
    return head.encode() + body


def post_on_a_socket(server, model, **body):
    connection = server.connect()
    connection.sendall(raw_post(f"/v1/models/{model}:predict", json.dumps(body).encode()))
    return connection


def reply_on(connection):
    with connection:
        response = http.client.HTTPResponse(connection)
        response.begin()
        return response.status, json.load(response)


def error_of(response, code):
    assert response.status_code == code, response.text
    return response.json()["error"]


def failure_of(call, *arguments, **options):
    """The code's name and the message."""
    try:
        call(*arguments, **options)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    raise AssertionError("the call succeeded")
