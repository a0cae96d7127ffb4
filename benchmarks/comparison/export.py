"""Writes a PyTorch module and its inputs as a workload."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from comparison.workloads import Workload


def save_inputs(workload: Workload, inputs: Sequence[Any]) -> None:
    for index, value in enumerate(inputs):
        np.save(workload.input(index), np.asarray(value))


def export(workload: Workload, module: nn.Module, *inputs: torch.Tensor, **options: Any) -> None:
    """The model appears last and whole, so that its presence means a complete workload."""
    save_inputs(workload, inputs)
    partial = workload.model.with_suffix(".partial")
    defaults = {"input_names": ["x"], "output_names": ["y"], "opset_version": 17, "dynamo": False}
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module.eval(), inputs, str(partial), **(defaults | options))
    partial.rename(workload.model)


def export_batched(workload: Workload, module: nn.Module, x: torch.Tensor) -> None:
    export(workload, module, x, dynamic_axes={"x": {0: "batch"}, "y": {0: "batch"}})
