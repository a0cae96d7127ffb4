import argparse
import contextlib
import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from .. import _hub
from .._errors import Error
from .._model import Port
from .._system import system_info
from . import engines, tensorflow_peer, worker
from .difference import Difference, Origin, difference, first_difference
from .job import Job, gather_inputs, load
from .report import Progress, Result, print_json, print_text, printable
from .worker import EngineError, Worker


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "infer compare",
        description="Runs a model on libinfer and on the other engines that are installed, and "
        "shows how their results and times differ. It exits with 1 unless the results agree.",
    )
    add = parser.add_argument
    add("model")
    add(
        "--input", action="append", default=[], metavar="[NAME=]FILE.npy", help="else it is made up"
    )
    add("--shape", action="append", default=[], metavar="[NAME=]1x3x224x224")
    add("--signature", default="", metavar="NAME")
    add("--peer", action="append", choices=engines.PEERS, help="only these")
    add("--threads", type=int, default=0, metavar="N", help="for each engine; 0 is the CPU budget")
    add("--rounds", type=int, default=7, metavar="N")
    add("--seconds", type=float, default=1.5, metavar="S", help="of timing for each engine")
    add("--tolerance", type=float, metavar="T", help="as a share of an output's largest value")
    add("--json", action="store_true")
    arguments = parser.parse_args(words)
    if arguments.rounds < 1 or arguments.threads < 0 or not 0 <= arguments.seconds < 1e6:
        parser.error("--rounds must be at least 1, and --threads and --seconds at least 0")
    return arguments


def _peers(job: Job, asked: Sequence[str] | None) -> list[engines.Engine]:
    readers = [
        p for key, p in engines.PEERS.items() if job.format in p.formats and key in (asked or [key])
    ]
    if not readers:
        raise EngineError(f"no {'such' if asked else 'other'} engine reads the format {job.format}")
    if not (installed := [peer for peer in readers if peer.is_installed()]):
        packages = " or ".join(peer.package for peer in readers)
        raise EngineError(f"there is nothing to compare with; pip install {packages}")
    return installed


def _by_sorted_label(port: Port, array: NDArray[Any]) -> NDArray[Any]:
    """A ZipMap's columns as a peer's maps order them."""
    if not port.form.startswith("maps"):
        return array
    keys: list[Any] = [int(x) if port.form == "maps of integers" else x for x in port.labels]
    return array[:, sorted(range(len(keys)), key=keys.__getitem__)]


def _find_origin(
    job: Job, ours: Worker, peer: Worker, tolerance: float | None, progress: Progress
) -> Origin | None:
    def probe(tensor: str) -> Difference | None:
        progress.show(f"looking for the first difference from {peer.engine.title}, at {tensor}")
        with contextlib.suppress(EngineError):
            mine, theirs = (each.outputs(job.cut_at(tensor))[0] for each in (ours, peer))
            return difference(mine, theirs, tolerance)
        return None

    if peer.engine is engines.PEERS["openvino"] and job.format != "onnx":
        raise EngineError("it lays the inner tensors of this format out in its own way")
    with tempfile.TemporaryDirectory() as folder:
        if job.format == "saved_model":
            job = peer.call(tensorflow_peer.freeze, job, folder)
        return first_difference(peer.call(engines.nodes, job), probe)


def _race(
    job: Job,
    ports: Sequence[Port],
    workers: Sequence[Worker],
    arguments: argparse.Namespace,
    progress: Progress,
) -> list[Result]:
    results = [Result(each.engine.title) for each in workers]
    entrants = list(zip(workers, results, strict=True))
    first: Sequence[NDArray[Any]] = []
    # The first turn loads. Each round starts with the next engine.
    for turn in range(arguments.rounds + 1):
        lead = turn % len(entrants)
        for each, result in entrants[lead:] + entrants[:lead]:
            if result.failure:
                continue
            progress.show(
                f"{result.title}: {f'round {turn} of {arguments.rounds}' if turn else 'loading'}"
            )
            try:
                if turn > 0:
                    result.rounds.append(
                        each.call(worker.median_run, arguments.seconds / arguments.rounds)
                    )
                    continue
                result.version = each.call(worker.version, each.engine)
                outputs, result.first_seconds = each.call(worker.start, each.engine, job)
            except EngineError as error:
                if result is results[0]:
                    raise
                result.failure = str(error)
                continue
            if result is results[0]:
                first = list(map(_by_sorted_label, ports, outputs))
            else:
                pairs = zip(job.outputs, first, outputs, strict=False)
                result.differences = {
                    name: difference(a, b, arguments.tolerance) for name, a, b in pairs
                }
    return results


def _compare(arguments: argparse.Namespace, progress: Progress) -> tuple[Job, list[Result]]:
    progress.show("loading")
    path = arguments.model
    path = os.fspath(_hub.download(path)) if path.startswith(_hub.PREFIX) else path
    model, file_format = load(path, arguments.signature)
    path = str(model._path)
    ports = [port for port in model.outputs if port.form != "part of sequence"]
    inputs = gather_inputs(model, arguments.input, arguments.shape)
    threads = arguments.threads or system_info().threads
    job = Job(
        path, file_format, arguments.signature, threads, inputs, [port.name for port in ports]
    )
    del model
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(Worker(e)) for e in (engines.OURS, *_peers(job, arguments.peer))
        ]
        results = _race(job, ports, workers, arguments, progress)
        for peer, result in zip(workers, results, strict=True):
            if result.agrees:
                continue
            try:
                result.origin = _find_origin(job, workers[0], peer, arguments.tolerance, progress)
                result.no_origin = "" if result.origin else "no tensor that both can show differs"
            except EngineError as error:
                result.no_origin = str(error)
    return job, results


def compare(words: Sequence[str]) -> int:
    arguments = _parse(words)
    progress = Progress()
    for number in signal.SIGTERM, signal.SIGHUP:  # So that the engines' processes are ended.
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        try:
            job, results = _compare(arguments, progress)
        finally:
            progress.show("")
    except KeyboardInterrupt:
        return 130
    except (Error, EngineError, OSError, ValueError, EOFError, MemoryError) as error:
        print(f"infer: {printable(str(error))}", file=sys.stderr)
        return 1
    (print_json if arguments.json else print_text)(job, results)
    peers = [result for result in results[1:] if not result.failure]
    return 0 if peers and all(peer.agrees for peer in peers) else 1
