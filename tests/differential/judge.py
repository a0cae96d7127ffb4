"""Runs a sample's files in libinfer, and says how each did."""

from dataclasses import dataclass
from enum import IntEnum

from conformance.driver import CrashError, LibraryError


class Outcome(IntEnum):
    RIGHT = 0
    REFUSED = 1  # Any error status, at load or in a Run.
    WRONG = 2  # A wrong value, type, shape or port; a crash; a hang.


@dataclass
class Verdict:
    format: str
    outcome: Outcome
    detail: str = ""


def _mismatch(saved, driver):
    inputs, outputs = driver.names()
    for number, trial in enumerate(saved.trials):
        given = dict(zip(saved.input_names or inputs, trial.inputs, strict=False))
        wanted = dict(zip(saved.output_names or outputs, trial.outputs, strict=False))
        counts_agree = (len(inputs), len(outputs)) == (len(trial.inputs), len(trial.outputs))
        if not counts_agree or (set(inputs), set(outputs)) != (set(given), set(wanted)):
            return f"the ports are {inputs} and {outputs}"
        for name, actual in zip(outputs, driver.run([given[n] for n in inputs]), strict=True):
            if problem := wanted[name].mismatch(actual):
                return f"run {number}, output '{name}': {problem}"
    return None


def judge(saved, folder, driver, backend):
    path = folder / saved.path
    try:
        if saved.cut:
            driver.cut(saved.input_names, saved.output_names)
        driver.load(path, backend)
        problem = _mismatch(saved, driver)
    except CrashError as error:
        problem = str(error)
    except LibraryError as error:
        return Verdict(saved.format, Outcome.REFUSED, str(error).removeprefix(f"{path}: "))
    return Verdict(saved.format, Outcome.WRONG if problem else Outcome.RIGHT, problem or "")
