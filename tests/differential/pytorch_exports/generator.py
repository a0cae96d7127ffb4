"""Exports a random module, and expects PyTorch's own results of it.

Run as a module, it lists the parameters that it has no values for.
"""

import numpy as np
import onnxruntime
import torch

from differential.pytorch_exports import arguments, catalogue
from differential.pytorch_exports.network import Network
from differential.sample import Expected, RejectedError, Sample, Saved, Trial, nudge

FORMATS = ["torchscript", "dynamo"]
# The dynamo exporter takes some fifteen times as long.
_DYNAMO_SHARE = 0.05
_TYPES = {torch.float32: 30, torch.float16: 3, torch.float64: 1, torch.int64: 2, torch.int32: 1}
_TYPES |= {torch.uint8: 1, torch.bool: 1}


class _UnfaithfulError(RejectedError):
    """ONNX Runtime does not get PyTorch's results from the file."""


def _grow(draw, dynamo):
    rank = draw.pick([4, 3, 2, 5, 1], [6, 5, 3, 1, 1])
    shape = [draw.pick([2, 1, 3, 4, 6, 5, 8, 10, 15][: 4 + 2 * axis]) for axis in range(rank)]
    if rank < 3:
        shape[-1] = draw.integer(1, 40)
    network = Network(arguments.values(draw, shape, draw.pick(_TYPES, _TYPES.values())))
    for step in draw.steps(1, 4):
        source = step.pick(["module", "operator", "function"], [4, 5, 1])
        if source == "operator":
            network.grow(step, step.pick(catalogue.operators(dynamo)))
        else:
            entries = catalogue.modules() if source == "module" else catalogue.functions()
            network.grow(step, [step.pick(entries)])
    if not network.kinds:
        raise RejectedError("PyTorch took none of the calls")
    return network.eval()


def _export(draw, network, path, dynamo, open_axes):
    names = [f"input{i}" for i in range(len(network.inputs))]
    axes = [{axis: f"size{axis}" for axis in listed} for listed in open_axes]
    if dynamo:
        options = {"opset_version": draw.integer(18, 23), "optimize": not draw.chance(0.3)}
        shapes = tuple(dict.fromkeys(listed, torch.export.Dim.AUTO) for listed in axes)
        exporter = {"dynamic_shapes": (shapes,), "external_data": False, "verbose": False}
    else:
        opsets = [17, 20, 19, 18, 16, 15, 14, 13, 12, 11, 10, 9, 7]
        options = {
            "opset_version": draw.pick(opsets, [4, 3, 1, 3, 2, 1, 2, 3, 1, 3, 1, 1, 0.3]),
            "do_constant_folding": not draw.chance(0.3),
        }
        exporter = {"dynamic_axes": dict(zip(names, axes, strict=True))}
    network.lines.append(f"exported with {options}, open axes {open_axes}")
    inputs = tuple(tensor.clone() for tensor in network.inputs)
    try:
        torch.onnx.export(
            network, inputs, path, input_names=names, dynamo=dynamo, **options, **exporter
        )
    except Exception as error:
        raise RejectedError(f"the exporter: {error}") from error


def _results(network, inputs, disturb=None):
    network.disturb = disturb
    try:
        return [np.array(t.numpy()) for t in network(*map(disturb or torch.clone, inputs))]
    except Exception as error:
        raise RejectedError(f"PyTorch: {error}") from error
    finally:
        network.disturb = None


def _expected(network, inputs, rng):
    """Every value on the way may be off by rounding, but for small fractions, which are exact."""

    def disturb(tensor):
        if not tensor.is_floating_point():
            return tensor
        nudged = torch.as_tensor(nudge(tensor.numpy(), rng))
        return torch.where((tensor * 8 % 1 == 0) & (tensor.abs() < 64), tensor, nudged)

    runs = [_results(network, inputs, how) for how in (None, disturb, disturb, disturb)]
    if any(len({result.shape for result in results}) > 1 for results in zip(*runs, strict=True)):
        raise RejectedError("rounding decides the size of a result")
    return [Expected.of_sums(*results) for results in zip(*runs, strict=True)]


def _open(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return onnxruntime.InferenceSession(path, options)
    except Exception as error:
        raise RejectedError(f"ONNX Runtime: {str(error).rpartition(' : ')[2]}") from error


def _trial(network, inputs, witness, rng):
    """Only where ONNX Runtime shows that the file says what PyTorch does."""
    expected = _expected(network, inputs, rng)
    feeds = {port.name: inputs[int(port.name[5:])].numpy() for port in witness.get_inputs()}
    try:
        results = witness.run(None, feeds)
    except Exception as error:
        raise RejectedError(f"ONNX Runtime: {error}") from error
    if len(results) != len(expected) or any(map(Expected.mismatch, expected, results)):
        raise _UnfaithfulError("the export is not faithful to PyTorch")
    return Trial(list(feeds.values()), expected)


@torch.no_grad()
def generate(draw, folder, formats):
    dynamo = formats == ["dynamo"] or (draw.chance(_DYNAMO_SHARE) and "dynamo" in formats)
    network = _grow(draw, dynamo)
    first = network.inputs[0]
    axes = draw.subset(range(first.dim()), draw.pick([0, 0.4]))
    follows = [t.shape == first.shape and t.dtype == first.dtype for t in network.inputs]
    _export(draw, network, folder / "model.onnx", dynamo, [axes if f else [] for f in follows])
    witness = _open(folder / "model.onnx")
    if not all(port.name.removeprefix("input").isdigit() for port in witness.get_inputs()):
        raise RejectedError("the exporter renamed an input")
    rng = draw.numpy()
    trials = [_trial(network, network.inputs, witness, rng)]

    shape = [n + draw.pick([1, 2, 5]) * (axis in axes) for axis, n in enumerate(first.shape)]
    others = [
        arguments.values(draw, shape, tensor.dtype) if follow else tensor
        for tensor, follow in zip(network.inputs, follows, strict=True)
    ]
    try:
        trials.append(_trial(network, others, witness, rng))
    except _UnfaithfulError:
        raise  # The first trial agreed by luck.
    except RejectedError as error:
        network.lines.append(f"no second trial: {str(error)[:80]}")
    saved = Saved("dynamo" if dynamo else "torchscript", "model.onnx", trials)
    return Sample("\n".join(network.lines), [saved], network.kinds)


def _print_parameters_without_values():
    overloads = [entry for family in catalogue.operators(True) for entry in family]
    for entry in [*catalogue.modules(), *catalogue.functions(), *overloads]:
        for parameter in [*(entry.options or ()), *entry.operands[1:]]:
            try:
                arguments.chooser_of(parameter)
            except arguments.NoValuesError:
                print(f"{entry.name}: {parameter.name}")


if __name__ == "__main__":
    _print_parameters_without_values()
