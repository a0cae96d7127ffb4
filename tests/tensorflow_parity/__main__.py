"""python -m tensorflow_parity [SET or MODEL]..., from the tests folder."""

import argparse
import importlib
import os
import sys
from pathlib import Path

from tensorflow_parity.case import check

REPOSITORY = Path(__file__).parents[2]
SETS = ["graphs", "layers", "networks", "applications"]


def make(name_of_set, wanted, work):
    """Leaves alone what was made before. One process makes all, as TensorFlow is slow to start."""
    folder = work / name_of_set
    if (folder / "complete").exists():
        return
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    for name, maker in importlib.import_module(f"tensorflow_parity.{name_of_set}").MAKERS.items():
        if (not wanted or name in wanted) and not (folder / name / "complete").exists():
            print(f"making {name}", file=sys.stderr, flush=True)
            (folder / name).mkdir(parents=True, exist_ok=True)
            maker(folder / name)
            (folder / name / "complete").touch()
    if not wanted:
        (folder / "complete").touch()


def main():
    parser = argparse.ArgumentParser(description=sys.modules[__package__].__doc__)
    parser.add_argument("sets", nargs="*", default=SETS, help=f"among {', '.join(SETS)} (all)")
    parser.add_argument("--only", nargs="+", default=[], help="models within those sets")
    parser.add_argument("--infer", type=Path, default=REPOSITORY / "build/infer")
    parser.add_argument("--work", type=Path, default=REPOSITORY / "build-tensorflow")
    parser.add_argument("--backend", default="auto")
    options = parser.parse_args()
    failures = 0
    for name_of_set in options.sets:
        make(name_of_set, options.only, options.work)
    for name_of_set in options.sets:
        for case in sorted((options.work / name_of_set).glob("*/*.case.json")):
            if not options.only or case.parent.name in options.only:
                passed, verdict = check(case, options.infer, options.backend)
                failures += not passed
                label = f"{case.parent.name}/{case.name.removesuffix('.case.json')}"
                print(f"{'ok  ' if passed else 'FAIL'} {label:42} {verdict}", flush=True)
    return 1 if failures else 0


sys.exit(main())
