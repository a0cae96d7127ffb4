"""Makes the int8 workloads from their f32 ones, with ONNX Runtime's quantiser."""

import shutil
from collections.abc import Iterator

import numpy as np
from onnxruntime import quantization

from comparison.inputs import Array, read_inputs
from comparison.workloads import Workload


class Calibration(quantization.CalibrationDataReader):
    """The workload's own image, and its mirror images."""

    def __init__(self, source: Workload) -> None:
        ((name, x),) = read_inputs(source).arrays.items()
        views = [x, np.flip(x, 2), np.flip(x, 3)]
        self.feeds: Iterator[dict[str, Array]] = ({name: view.copy()} for view in views)

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


def make_quantized(workload: Workload) -> None:
    """As the quantiser's manual advises: dynamic for a transformer, and QDQ for a CNN."""
    source = workload.source
    partial = workload.model.with_suffix(".partial")
    if source.name.startswith("minilm"):
        quantization.quantize_dynamic(source.model, partial, per_channel=True)
    else:
        quantization.quant_pre_process(source.model, partial, skip_symbolic_shape=True)
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(
            partial, partial, Calibration(source), per_channel=True, activation_type=unsigned
        )
    for index in range(len(read_inputs(source).arrays)):
        shutil.copyfile(source.input(index), workload.input(index))
    partial.rename(workload.model)
