#!/usr/bin/env python3
"""Compares libinfer with ONNX Runtime and OpenVINO. See --help, and docs/benchmarks.md."""

import os
import sys

from comparison.options import parse_options
from comparison.peers import ensure_python


def main() -> int:
    options = parse_options()
    if options.python is None:
        python = ensure_python(options.work)
        os.execv(python, [python, *sys.argv, "--python", python])
    if os.path.abspath(sys.executable) != os.path.abspath(options.python):
        os.execv(options.python, [options.python, *sys.argv])

    from comparison.report import compare  # Needs the packages that only this Python has.

    return compare(options)


if __name__ == "__main__":
    sys.exit(main())
