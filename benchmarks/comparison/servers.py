"""Servers on loopback, and the load generators that are aimed at them."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from comparison.worker import Engine

HOST = "127.0.0.1"
PREDICT = "/v1/models/default:predict"
CPUS = sorted(os.sched_getaffinity(0))


def free_port() -> int:
    with socket.create_server((HOST, 0)) as held:
        return int(held.getsockname()[1])


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int
    grpc_port: int = 0

    def fetch(self, path: str, body: object = None) -> bytes:
        data = None if body is None else json.dumps(body).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url, headers = f"http://{HOST}:{self.port}{path}", {"Content-Type": "application/json"}
        with opener.open(urllib.request.Request(url, data, headers)) as response:
            return bytes(response.read())

    def counts(self) -> dict[str, float]:
        """Of infer-server's requests, by status."""
        found = re.findall(r'request_count\{.*status="(\w+)"\} (\S+)', self.fetch("/m").decode())
        return {status: float(count) for status, count in found}

    def memory(self, field: str = "VmRSS") -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.split(f"{field}:")[1].split()[0])


@contextmanager
def running(engine: Engine, port: int, grpc_port: int = 0) -> Iterator[Server]:
    with subprocess.Popen(
        [engine.program, *engine.arguments],
        env=os.environ | engine.environment,
        stderr=subprocess.DEVNULL,
        preexec_fn=engine.confine_this_process,
    ) as process:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex((HOST, port)) == 0:
                        break
                if process.poll() is not None:
                    raise SystemExit(f"it did not start: {process.args!r}")
                time.sleep(0.05)
            yield Server(process, port, grpc_port)
        finally:
            process.terminate()


def infer_server(build: Path, base: Path, **confinement: Any) -> Any:
    monitoring = base / "monitoring.config"
    monitoring.write_text('prometheus_config { enable: true path: "/m" }')
    port, grpc_port = free_port(), free_port()
    flags = (
        f"--host={HOST}",
        f"--port={grpc_port}",
        f"--rest_api_port={port}",
        f"--model_base_path={base}",
        f"--monitoring_config_file={monitoring}",
    )
    return running(Engine(build / "infer-server", arguments=flags, **confinement), port, grpc_port)


def fastapi(model: Path) -> Any:
    port = free_port()
    words = f"-m uvicorn comparison.fastapi_peer:app --host {HOST} --port {port} --no-access-log"
    arguments = (*words.split(), "--workers", str(len(CPUS)))
    environment = {"MODEL": str(model), "PYTHONPATH": str(Path(__file__).parents[1])}
    return running(Engine(Path(sys.executable), environment=environment, arguments=arguments), port)


def nginx(folder: Path) -> Any:
    """It serves the files in `folder`."""
    port = free_port()
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    (folder / "nginx.conf").write_text(
        f"""daemon off; worker_processes {len(CPUS)}; pid nginx.pid; events {{}}
        http {{
          access_log off; keepalive_requests 100000000; open_file_cache max=10;
          {" ".join(f"{kind}_temp_path temp;" for kind in kinds)}
          server {{ listen {HOST}:{port} reuseport; root {folder}; }}
        }}"""
    )
    arguments = ("-p", str(folder), "-c", "nginx.conf", "-e", "stderr")
    return running(Engine(Path("nginx"), arguments=arguments), port)


def wrk_command(server: Server, path: str, seconds: int, script: Path | None) -> list[str]:
    """One thread, with 64 connections."""
    options = ["-s", str(script)] if script else []
    return ["wrk", "-t1", "-c64", f"-d{seconds}s", *options, f"http://{HOST}:{server.port}{path}"]


def wrk_script(path: Path, body: object) -> Path:
    head = 'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"'
    path.write_text(f"{head}\nwrk.body = [==[{json.dumps(body)}]==]\n")
    return path


def wrk_figures(report: str) -> tuple[int, float]:
    """The requests, and those a second. None may have failed."""
    found = re.search(r"(\d+) requests in.*Requests/sec: *(\S+)", report, re.DOTALL)
    if not found or "Non-2xx" in report or "Socket errors" in report:
        raise SystemExit(report)
    return int(found[1]), float(found[2])


def h2load(
    server: Server, message: Path, options: Sequence[str], cpus: set[int] | None = None
) -> list[float]:
    """Sends the framed PredictRequest in `message`, and gives each request's seconds."""
    log = message.with_suffix(".log")
    log.unlink(missing_ok=True)
    headers = ["-H", "content-type: application/grpc", "-H", "te: trailers"]
    url = f"http://{HOST}:{server.grpc_port}/tensorflow.serving.PredictionService/Predict"
    subprocess.run(
        ["h2load", *headers, "-d", message, f"--log-file={log}", *options, url],
        check=True,
        stdout=subprocess.DEVNULL,
        preexec_fn=Engine(Path(), cpus=cpus).confine_this_process,
    )
    return [int(line.split()[2]) / 1e6 for line in log.read_text().splitlines()]
