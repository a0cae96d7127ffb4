"""Runs a program in which `import onnxruntime` gives the stand-in."""

import importlib
import os
import runpy
import sys
import types
from collections.abc import Callable
from functools import partial
from importlib.machinery import SourceFileLoader


def _run_script(path: str) -> None:
    """Unlike with runpy, its module stays `__main__` for the threads that outlast its body."""
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    module.__file__ = path = os.path.abspath(path)
    module.__loader__ = loader = SourceFileLoader("__main__", path)
    exec(loader.source_to_code(loader.get_data(path), path), vars(module))


def main() -> None:
    run: Callable[[], object]
    match sys.argv[1:]:
        case ["-m", module, *_]:
            del sys.argv[:2]
            run = partial(runpy.run_module, module, run_name="__main__", alter_sys=True)
        case [script, *_] if os.path.isfile(script):
            del sys.argv[0]
            if not sys.flags.safe_path:
                sys.path[0] = os.path.dirname(os.path.realpath(script))
            run = partial(_run_script, script)
        case words:
            cause = f"no such file: {words[0]}\n" if words and not words[0].startswith("-") else ""
            usage = "usage: python -m libinfer.onnxruntime (app.py | -m MODULE) [ARGS]"
            print(cause + usage, file=sys.stderr)
            sys.exit(0 if words in (["-h"], ["--help"]) else 2)
    sys.path.insert(1 - sys.flags.safe_path, os.path.join(os.path.dirname(__file__), "_takeover"))
    importlib.import_module("onnxruntime")
    run()


if __name__ == "__main__":
    main()
