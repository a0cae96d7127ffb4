#!/usr/bin/env python3
"""Measures infer-server with wrk and h2load. See --help, and docs/benchmarks.md."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from comparison.options import absolute, positive
from comparison.peers import ensure_python
from comparison.workloads import REPOSITORY

FIGURES = ["latency", "throughput", "overload", "swaps"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--figures", nargs="+", choices=FIGURES, default=FIGURES)
    add("--rounds", type=positive, default=5, help="turns for each server (5)")
    add("--seconds", type=positive, default=3, help="the length of a turn (3)")
    add("--build", type=absolute, default=REPOSITORY / "build", help="with `programs` built")
    add("--work", type=absolute, default=REPOSITORY / "build-comparison", help="for the models")
    add("--python", help="a Python that has comparison/requirements-server.txt")
    options = parser.parse_args()
    if not all(map(shutil.which, ["wrk", "h2load", "nginx"])):
        raise SystemExit("this needs the Debian packages wrk, nghttp2-client and nginx-light")
    python = options.python or ensure_python(options.work, "requirements-server.txt")
    if Path(sys.executable).absolute() != Path(python).absolute():
        os.execv(python, [python, *sys.argv, "--python", python])

    from comparison import server_figures  # Needs the packages that only this Python has.

    course = server_figures.Course(options.build, options.work, options.rounds, options.seconds)
    for name in options.figures:
        print(getattr(server_figures, name)(course).markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
