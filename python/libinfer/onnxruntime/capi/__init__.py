"""The inner modules that programs import by name, mostly for the exceptions.

They import by full names, since they are loaded once more as `onnxruntime.capi`.
"""

from . import _pybind_state, onnxruntime_inference_collection, onnxruntime_pybind11_state

__all__ = ["_pybind_state", "onnxruntime_inference_collection", "onnxruntime_pybind11_state"]
