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


def _fails(driver, inputs):
    try:
        driver.run(inputs)
    except CrashError:
        raise
    except LibraryError:
        return True
    return False


def _mismatch(saved, driver):
    inputs, outputs = driver.names()
    for number, trial in enumerate(saved.trials):
        given = dict(zip(saved.input_names or inputs, trial.inputs, strict=False))
        if len(inputs) != len(trial.inputs) or set(inputs) != set(given):
            return f"the inputs are {inputs}"
        arrays = [given[name] for name in inputs]
        if trial.outputs is None:
            if not _fails(driver, arrays):
                return f"run {number} succeeds, where the framework's fails"
            continue
        wanted = dict(zip(saved.output_names or outputs, trial.outputs, strict=False))
        if len(outputs) != len(trial.outputs) or set(outputs) != set(wanted):
            return f"the outputs are {outputs}"
        for name, actual in zip(outputs, driver.run(arrays), strict=True):
            if problem := wanted[name].mismatch(actual):
                return f"run {number}, output '{name}': {problem}"
    # A session has only the variables that its graph changes.
    for name, actual in driver.variables().items() if saved.variables else ():
        if name not in saved.variables:
            return f"the variable '{name}' is not among {list(saved.variables)}"
        if problem := saved.variables[name].mismatch(actual):
            return f"variable '{name}': {problem}"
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
