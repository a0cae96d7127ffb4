"""Installs the peers, builds the workers and has the workloads made. Standard library only."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from comparison.options import Options
from comparison.workloads import KNOWN, REPOSITORY, SILERO, Workload

HERE = Path(__file__).parent


def call(*command: str | Path) -> None:
    """Standard output is kept for the report."""
    if subprocess.run(command, cwd=HERE.parent, stdout=sys.stderr, check=False).returncode != 0:
        raise SystemExit(f"failed: {' '.join(map(str, command))}")


def ensure_python(work: Path, requirements: str = "requirements.txt") -> str:
    python = work / "venv/bin/python"
    installed = work / "venv" / requirements
    if not python.exists():
        call(sys.executable, "-m", "venv", work / "venv")
    if not installed.exists():
        call(python, "-m", "pip", "install", "-r", HERE / requirements)
        installed.touch()
    return str(python)


def package_folder(name: str) -> Path:
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise SystemExit(f"{sys.executable} has no {name}; see {HERE / 'requirements.txt'}")
    return Path(spec.origin).parent


def onnxruntime_headers(work: Path) -> Path:
    """The wheel has the library and no headers. Older headers suit a newer library."""
    prefix = work / "onnxruntime-headers"
    folder = prefix / "include/onnxruntime/core/session"
    if not folder.is_dir():
        if shutil.which("micromamba") is None:
            raise SystemExit(
                "ONNX Runtime's headers are needed: install micromamba, or give the include "
                "folder of a release (1.24 or later) as --onnxruntime-include"
            )
        package = "onnxruntime-cpp>=1.24=*cpu"
        call("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "--no-deps", package)
    return folder


def build_workers(options: Options) -> None:
    jobs = f"--parallel={len(os.sched_getaffinity(0))}"
    if not (options.build / "CMakeCache.txt").exists():
        call("cmake", "-S", REPOSITORY, "-B", options.build)
    call("cmake", "--build", options.build, jobs, "--target", "libinfer_worker", "infer_cli")

    peers = options.work / "workers"
    if not (peers / "realtime").exists():
        # The wheel leaves out the link that bears the library's soname.
        library = peers / "libonnxruntime.so.1"
        peers.mkdir(parents=True, exist_ok=True)
        library.unlink(missing_ok=True)
        library.symlink_to(next(package_folder("onnxruntime").glob("capi/libonnxruntime.so.*")))
        headers = options.onnxruntime_include or onnxruntime_headers(options.work)
        settings = [
            f"-DONNXRUNTIME_LIBRARY={library}",
            f"-DONNXRUNTIME_INCLUDE={headers}",
            f"-DINFER_BUILD={options.build}",
            f"-DOpenVINO_DIR={package_folder('openvino') / 'cmake'}",
        ]
        call("cmake", "-GUnix Makefiles", "-S", HERE / "workers", "-B", peers, *settings)
    call("cmake", "--build", peers, jobs)


def make_workloads(options: Options, workloads: list[Workload]) -> list[Workload]:
    """Gives those that can be had."""
    needed = dict.fromkeys(each for w in workloads for each in (w.source, w))
    missing = [w for w in needed if not w.model.exists() and w.name in KNOWN]
    if not SILERO.is_dir() and any(w.name == "silero" for w in missing):
        print(f"silero is left out: there is no {SILERO}", file=sys.stderr)
        missing = [w for w in missing if w.name != "silero"]
    quantized = [w for w in missing if w.belongs_to("int8")]
    missing = [w for w in missing if w not in quantized]
    if missing:
        python = options.torch_python or ensure_python(options.work, "requirements-workloads.txt")
        call(python, "-m", "comparison.make", missing[0].model.parent, *(w.name for w in missing))
    for workload in quantized:
        from comparison.make_quantized import make_quantized  # Needs the peers.

        make_quantized(workload)
    return [workload for workload in workloads if workload.model.exists()]
