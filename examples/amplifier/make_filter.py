"""Writes model.onnx: a high-pass filter, a soft clipper and a low-pass filter, as two causal
convolutions that stream. A trained amplifier has the same ports."""

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
amplifier (float[1,1,time] x, float[1,1,1] state0, float[1,2,7] state1)
    => (float[1,1,time] y, float[1,1,1] next0, float[1,2,7] next1) {
  first = Concat<axis = 2>(state0, x)
  next0 = Slice(first, last_one, end, time_axis)
  driven = Conv(first, drive, bias)
  clipped = Tanh(driven)
  second = Concat<axis = 2>(state1, clipped)
  next1 = Slice(second, last_seven, end, time_axis)
  y = Conv(second, tone)
}
"""


def main() -> None:
    window = np.hanning(10)[1:-1]
    reals = {
        "drive": [[[-6, 12]], [[-6, 12]]],
        "bias": [0.3, -0.3],
        "tone": [[window / window.sum() / 4] * 2],
    }
    integers = {"last_one": -1, "last_seven": -7, "end": 2**63 - 1, "time_axis": 2}
    model = parser.parse_model(GRAPH)
    for name, values in reals.items():
        model.graph.initializer.append(numpy_helper.from_array(np.array(values, np.float32), name))
    for name, value in integers.items():
        model.graph.initializer.append(numpy_helper.from_array(np.array([value], np.int64), name))
    onnx.save(model, Path(__file__).with_name("model.onnx"))


if __name__ == "__main__":
    main()
