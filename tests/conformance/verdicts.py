"""Runs one node test and judges it."""

from dataclasses import dataclass
from enum import Enum

import ml_dtypes
import numpy as np
from driver import Array, Driver, LibraryError, RefusedError
from node_tests import NodeTest, variants
from set_aside import reason_to_set_aside


class Outcome(Enum):
    PASSED = "passed"
    REFUSED = "refused"
    SET_ASIDE = "set aside"
    WRONG = "wrong"


@dataclass(frozen=True)
class Verdict:
    test: NodeTest
    outcome: Outcome
    detail: str = ""


def mismatch(actual: Array, expected: Array, rtol: float, atol: float) -> str | None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    if expected.dtype.kind in "biuO":
        close = actual == expected
    else:
        # As in the onnx package's own runner.
        if expected.dtype == ml_dtypes.bfloat16:
            rtol = max(rtol, 2**-6)
        close = np.isclose(actual.astype("f8"), expected.astype("f8"), rtol, atol, equal_nan=True)
    if close.all():
        return None
    off = ~close
    return f"{off.sum()} of {off.size} values differ: {actual[off][:3]}, not {expected[off][:3]}"


def _judge_values(test: NodeTest, driver: Driver) -> Verdict:
    aside = reason_to_set_aside(test.name)
    for index, variant in enumerate(variants(test)):
        try:
            driver.load(variant.model, variant.backend)
            outputs = driver.run(variant.inputs)
        except LibraryError as error:
            if isinstance(error, RefusedError) and index == 0:
                return Verdict(test, Outcome.REFUSED, str(error))
            if isinstance(error, RefusedError) and variant.may_be_refused:
                continue
            return Verdict(test, Outcome.WRONG, f"{variant.name}: {error}")
        for number, (actual, expected) in enumerate(zip(outputs, test.outputs, strict=True)):
            problem = mismatch(actual, expected, test.rtol, test.atol)
            if problem and aside and actual.shape == expected.shape:
                return Verdict(test, Outcome.SET_ASIDE, aside)
            if problem:
                return Verdict(test, Outcome.WRONG, f"{variant.name}: output {number}: {problem}")
    return Verdict(test, Outcome.PASSED)


def judge(test: NodeTest, driver: Driver) -> Verdict:
    """Any error but a refusal counts as wrong, since the models are valid."""
    if test.plain:
        return _judge_values(test, driver)
    try:
        driver.load(test.model.SerializeToString())
    except LibraryError as error:
        refused = isinstance(error, RefusedError)
        return Verdict(test, Outcome.REFUSED if refused else Outcome.WRONG, str(error))
    return Verdict(test, Outcome.WRONG, "it loads, although its inputs or outputs are not plain")
