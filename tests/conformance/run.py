#!/usr/bin/env python3
"""Runs the node tests of the installed onnx package and writes docs/operators.md.

Fails if a test is wrong, or if fewer than 96% of those on tensors and their sequences pass.
"""

import argparse
import contextlib
import re
import sys
from pathlib import Path

from driver import Driver
from node_tests import load_node_tests
from operator_table import operator_page, summary
from verdicts import Outcome, judge

ROOT = Path(__file__).resolve().parents[2]
LEAST_SHARE = 0.96


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a build with tests")
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "operators.md")
    parser.add_argument("--only", metavar="REGEX", help="run these tests, and write no page")
    arguments = parser.parse_args()

    with contextlib.closing(Driver(arguments.build)) as driver:
        tests = load_node_tests(arguments.build)
        verdicts = [
            judge(test, driver) for test in tests if re.search(arguments.only or "", test.name)
        ]
        plain = [verdict.outcome for verdict in verdicts if verdict.test.plain]
        if not plain:
            parser.error(f"no test on plain tensors matches {arguments.only}")
        for verdict in verdicts:
            shown = arguments.only and verdict.test.plain and verdict.outcome != Outcome.PASSED
            if shown or verdict.outcome == Outcome.WRONG:
                print(f"{verdict.test.name} is {verdict.outcome.value}: {verdict.detail}")
        print(summary(verdicts))
        if any(verdict.outcome == Outcome.WRONG for verdict in verdicts):
            return 1
        if arguments.only:
            return 0
        arguments.page.write_text(operator_page(verdicts, driver))
    return int(plain.count(Outcome.PASSED) < LEAST_SHARE * len(plain))


if __name__ == "__main__":
    sys.exit(main())
