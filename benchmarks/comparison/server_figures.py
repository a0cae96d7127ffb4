"""The figures of docs/performance.md."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any

import grpc
import numpy as np
import onnx
import onnxruntime
import tensorflow as tf
from tensorflow_serving.apis import model_management_pb2, predict_pb2
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from comparison import servers
from comparison.containers import quota_group
from comparison.inputs import Array
from comparison.make_whole_graphs import save_inception
from comparison.servers import CPUS, HOST, PREDICT, Server, h2load, infer_server
from comparison.table import Format, Table, show_bytes, show_ratio, show_seconds

SMALL = [16, 128, 128, 4]
WIDE = [16, 2048, 2048, 4]
show_count: Format = "{:,.0f}".format


@dataclass(frozen=True)
class Course:
    build: Path
    work: Path
    rounds: int
    seconds: int

    def inception(self) -> tuple[Path, Array]:
        """Its base path, and a JPEG."""
        folder = self.work / "models/served_inception/1"
        if not (folder / "inputs.npz").exists():
            tf.keras.utils.set_random_seed(0)
            save_inception(folder)
        return folder.parent, np.load(folder / "inputs.npz")["images"]

    def mlp(self, widths: list[int]) -> tuple[Path, Array]:
        """Its base path, and a row."""
        noise, make = np.random.default_rng(0), onnx.helper
        nodes, weights, last = [], [], "x"
        for i, (rows, columns) in enumerate(pairwise(widths)):
            for name, shape in [(f"w{i}", [rows, columns]), (f"b{i}", [columns])]:
                values = noise.normal(size=shape) / rows**0.5
                weights.append(onnx.numpy_helper.from_array(values.astype("f4"), name))
            nodes.append(make.make_node("Gemm", [last, f"w{i}", f"b{i}"], [f"z{i}"]))
            nodes.append(make.make_node("Elu", [f"z{i}"], [last := f"y{i}"]))
        x, y = (
            make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", widths[end]])
            for name, end in [("x", 0), (last, -1)]
        )
        graph = make.make_graph(nodes, "mlp", [x], [y], weights)
        base = self.work / f"models/served_mlp_{widths[1]}"
        shutil.rmtree(base, ignore_errors=True)
        (base / "1").mkdir(parents=True)
        model = make.make_model(graph, ir_version=9, opset_imports=[make.make_opsetid("", 19)])
        onnx.save(model, base / "1/model.onnx")
        return base, noise.normal(size=[1, widths[0]]).astype("f4")


def channel_to(server: Server) -> Any:
    return grpc.insecure_channel(f"{HOST}:{server.grpc_port}", [("grpc.enable_http_proxy", 0)])


def write_request(base: Path, name: str, value: Array) -> tuple[Any, Path]:
    request = predict_pb2.PredictRequest(model_spec={"name": "default"})
    request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
    message = request.SerializeToString()
    (base / "request").write_bytes(len(message).to_bytes(5) + message)
    return request, base / "request"


def latency(course: Course) -> Table:
    table = Table(
        "Inception v3 from JPEG bytes, over gRPC",
        "The mean time of one client's requests, and of a run in `infer bench`.",
        {
            "Server": str,
            "infer-server": show_seconds,
            "infer bench": show_seconds,
            "Ratio": show_ratio,
        },
    )
    base, images = course.inception()
    request, message = write_request(base, "images", images)
    (base / "picture.jpg").write_bytes(images[0])
    expected = tf.saved_model.load(str(base / "1")).signatures["serving_default"](
        tf.constant(images)
    )
    bench: list[str | Path] = [course.build / "infer", "bench", base / "1", "--json"]
    bench += ["--input", f"images={base}/picture.jpg", "--seconds", str(course.seconds)]
    for quota in (False, True):
        with ExitStack() as stack:
            group = stack.enter_context(quota_group(1)) if quota else None
            server = stack.enter_context(infer_server(course.build, base, group=group))
            with channel_to(server) as channel:
                outputs = PredictionServiceStub(channel).Predict(request).outputs
            np.testing.assert_array_equal(tf.make_ndarray(outputs["classes"]), expected["classes"])
            np.testing.assert_allclose(tf.make_ndarray(outputs["scores"]), expected["scores"], 1e-3)
            served, alone = [], []
            for _ in range(course.rounds):
                served.append(mean(h2load(server, message, ["-D", str(course.seconds)])))
                time.sleep(0.2)  # For the request that was cut off.
                report = subprocess.check_output([*bench, "--threads", "1" if quota else "0"])
                alone.append(json.loads(report)["mean_ms"] / 1e3)
            assert server.counts().keys() <= {"OK", "CANCELLED"}
        name = "Under a quota of 1 CPU, beside 1 thread" if quota else f"On {len(CPUS)} CPUs"
        row = {"Server": name, "infer-server": median(served), "infer bench": median(alone)}
        table.rows.append(
            row | {"Ratio": median(a / b for a, b in zip(served, alone, strict=True))}
        )
    return table


def throughput(course: Course) -> Table:
    table = Table(
        "A small MLP over REST",
        "Ratio is infer-server's requests over that server's. nginx serves the reply as a file.",
        {"Server": str, "Requests a second": show_count, "Ratio": show_ratio},
    )
    base, row = course.mlp(SMALL)
    body = {"instances": row.tolist()}
    script = servers.wrk_script(base / "request.lua", body)
    expected = onnxruntime.InferenceSession(base / "1/model.onnx").run(None, {"x": row})[0]
    with ExitStack() as stack:
        files = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        files.chmod(0o755)
        ours = stack.enter_context(infer_server(course.build, base))
        python = stack.enter_context(servers.fastapi(base / "1/model.onnx"))
        for server, path in [(ours, PREDICT), (python, PREDICT), (python, "/usual")]:
            answer = json.loads(server.fetch(path, body))["predictions"]
            np.testing.assert_allclose(answer, expected, 1e-4, 1e-6)
        (files / "reply").write_bytes(ours.fetch(PREDICT, body))
        static = stack.enter_context(servers.nginx(files))
        time.sleep(3)  # For the last of uvicorn's workers.
        commands = {
            "infer-server": servers.wrk_command(ours, PREDICT, course.seconds, script),
            "FastAPI and ONNX Runtime, with a schema": servers.wrk_command(
                python, "/usual", course.seconds, script
            ),
            "The same, with no schema or thread": servers.wrk_command(
                python, PREDICT, course.seconds, script
            ),
            "nginx": servers.wrk_command(static, "/reply", course.seconds, None),
        }
        rates: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(course.rounds):
            for name, command in commands.items():
                rates[name].append(
                    servers.wrk_figures(subprocess.check_output(command, text=True))[1]
                )
    for name, turns in rates.items():
        ratio = median(rates["infer-server"]) / median(turns)
        table.rows.append({"Server": name, "Requests a second": median(turns), "Ratio": ratio})
    return table


def answered_a_second(server: Server, message: Path, seconds: int, options: list[str]) -> float:
    """Once the queue has had as long again to fill. The generator has a CPU to itself."""
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(
            h2load, server, message, ["-D", str(2 * seconds + 1), *options], {CPUS[-1]}
        )
        time.sleep(seconds)
        before, start = server.counts().get("OK", 0), time.monotonic()
        time.sleep(seconds)
        rate = (server.counts()["OK"] - before) / (time.monotonic() - start)
        load.result()
    return rate


def overload(course: Course) -> Table:
    table = Table(
        "At twice the capacity, on one CPU",
        "Requests that succeed in a second, with four at a time and then with twice as many sent.",
        {
            "Model": str,
            "Capacity": show_count,
            "Overloaded": show_count,
            "Ratio": show_ratio,
            "Refused": show_count,
            "Memory at capacity": show_bytes,
            "Peak": show_bytes,
        },
    )
    cases = [
        (
            "Inception v3, with a deadline of 1 s",
            "images",
            course.inception(),
            ["-H", "grpc-timeout: 1S"],
        ),
        ("An MLP of 17 MB, with none", "x", course.mlp(WIDE), []),
    ]
    for name, port, (base, value), headers in cases:
        _, message = write_request(base, port, value)
        capacity, kept = [], []
        with infer_server(course.build, base, cpus={CPUS[0]}) as server:
            Path(f"/proc/{server.process.pid}/clear_refs").write_text(
                "5"
            )  # Forgets the load's peak.
            for turn in range(course.rounds):
                capacity.append(answered_a_second(server, message, course.seconds, ["-c4"]))
                if turn == 0:
                    memory = server.memory("VmHWM")
                flood = ["-c4", "-m100000", f"--rps={capacity[-1] / 2}", *headers]
                kept.append(answered_a_second(server, message, course.seconds, flood))
            row = {"Model": name, "Capacity": median(capacity), "Overloaded": median(kept)}
            row |= {
                "Ratio": median(kept) / median(capacity),
                "Refused": server.counts().get("UNAVAILABLE", 0),
            }
            table.rows.append(row | {"Memory at capacity": memory, "Peak": server.memory("VmHWM")})
    return table


def swaps(course: Course) -> Table:
    table = Table(
        "200 swaps of a 17 MB model under load",
        "Memory is read after the swap that it names.",
        {"Requests": show_count, "Failed": show_count}
        | {f"Swap {n}": show_bytes for n in (10, 100, 200)},
    )
    base, values = course.mlp(WIDE)
    script = servers.wrk_script(base / "request.lua", {"instances": values.tolist()})
    reload = model_management_pb2.ReloadConfigRequest()
    reload.config.model_config_list.config.add(name="default", base_path=str(base))
    row = {}
    with infer_server(course.build, base) as server, channel_to(server) as channel:
        command = servers.wrk_command(server, PREDICT, 3600, script)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as load:
            try:
                for swap in range(1, 201):
                    (base / "next").mkdir()
                    os.link(base / "1/model.onnx", base / "next/model.onnx")
                    (base / "next").rename(base / str(swap + 1))
                    ModelServiceStub(channel).HandleReloadConfigRequest(reload)
                    while b'"END"' not in server.fetch(f"/v1/models/default/versions/{swap}"):
                        time.sleep(0.01)
                    row[f"Swap {swap}"] = server.memory()
            finally:
                load.send_signal(signal.SIGINT)
            count, _ = servers.wrk_figures(load.communicate()[0])
        failed = sum(
            n for status, n in server.counts().items() if status not in ("OK", "CANCELLED")
        )
    table.rows.append(row | {"Requests": count, "Failed": failed})
    return table
