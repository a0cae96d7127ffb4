"""A model on disk, with inputs and TensorFlow's outputs for them."""

import json
import subprocess

import numpy as np

# Of the largest expected magnitude, plus 1e-6.
TOLERANCE = 1e-4


def write_case(model, inputs, outputs, by_name=True, label=None):
    """`inputs` and `outputs` map names to arrays. Without `by_name` the names are only labels."""
    stem = label or model.name
    case = {"model": model.name, "inputs": [], "outputs": []}
    for side, arrays in {"inputs": inputs, "outputs": outputs}.items():
        for index, (name, array) in enumerate(arrays.items()):
            file = f"{stem}.{side}_{index}.npy"
            case[side].append({"name": name if by_name else None, "label": name, "file": file})
            np.save(model.parent / file, np.array(array, order="C"))
    (model.parent / f"{stem}.case.json").write_text(json.dumps(case))


def error_of(actual, expected):
    """As a share of what is allowed."""
    if actual.shape != expected.shape or actual.dtype != expected.dtype:
        return np.inf
    if not np.isfinite(expected).all() or not np.isfinite(actual).all():
        return 0 if np.array_equal(actual, expected, equal_nan=True) else np.inf
    wide = expected.astype(np.float64)
    return np.abs(actual - wide).max(initial=0) / (TOLERANCE * np.abs(wide).max(initial=0) + 1e-6)


def check(path, infer, backend):
    case, folder = json.loads(path.read_text()), path.parent
    command = [infer, "run", folder / case["model"], "--backend", backend]
    for side, prefix in [("input", ""), ("output", "actual.")]:
        for port in case[f"{side}s"]:
            file = folder / f"{prefix}{port['file']}"
            command += [f"--{side}", f"{port['name']}={file}" if port["name"] else file]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        return False, f"status {result.returncode}: {result.stderr.strip()}"
    errors = {
        port["label"]: error_of(
            np.load(folder / f"actual.{port['file']}"), np.load(folder / port["file"])
        )
        for port in case["outputs"]
    }
    wrong = [f"{name} ({error:.3g})" for name, error in errors.items() if error > 1]
    if wrong:
        return False, f"beyond the tolerance, by these factors: {', '.join(wrong)}"
    return True, f"{len(errors)} outputs, within {max(errors.values()):.1%} of the tolerance"
