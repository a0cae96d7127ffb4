"""Writes model.onnx, which doubles a signal and takes its moving median with an op of its own."""

from pathlib import Path

import onnx

TEXT = """
<ir_version: 10, opset_import: ["": 21, "example": 1]>
despike (float[samples] signal) => (float[windows] smooth) {
    doubled = Add(signal, signal)
    smooth = example.MovingMedian <window = 3> (doubled)
}
"""

if __name__ == "__main__":
    onnx.save(onnx.parser.parse_model(TEXT), Path(__file__).with_name("model.onnx"))
