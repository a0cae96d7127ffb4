"""Runs a program in which `import onnxruntime` gives the stand-in."""

import importlib
import os
import runpy
import sys
from functools import partial


def main() -> None:
    match sys.argv[1:]:
        case ["-m", module, *_]:
            del sys.argv[:2]
            run = partial(runpy.run_module, module, alter_sys=True)
        case [script, *_] if os.path.exists(script):
            del sys.argv[0]
            if not sys.flags.safe_path:
                sys.path[0] = os.path.dirname(os.path.realpath(script))
            run = partial(runpy.run_path, script)
        case words:
            cause = f"no such file: {words[0]}\n" if words and not words[0].startswith("-") else ""
            usage = "usage: python -m libinfer.onnxruntime (app.py | -m MODULE) [ARGS]"
            print(cause + usage, file=sys.stderr)
            sys.exit(0 if words in (["-h"], ["--help"]) else 2)
    sys.path.insert(1 - sys.flags.safe_path, os.path.join(os.path.dirname(__file__), "_takeover"))
    importlib.import_module("onnxruntime")
    run(run_name="__main__")


if __name__ == "__main__":
    main()
