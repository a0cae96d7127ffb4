"""Runs trained neural networks on the CPU.

model = libinfer.Model.load("model.onnx")
outputs = libinfer.Session(model).run({"x": x})
"""

from ._batcher import Batcher, BatcherStats
from ._custom_op import CustomOp, TensorType
from ._decoder import Decoder
from ._errors import (
    CancelledError,
    DeadlineExceededError,
    Error,
    InvalidArgumentError,
    NotFoundError,
    ResourceExhaustedError,
    UnsupportedError,
)
from ._graph import GraphBuilder, Value
from ._model import Limits, Metadata, Model, Port
from ._session import Profile, Session, Step
from ._system import SystemInfo, system_info

__version__ = system_info().version
__all__ = [
    "Batcher",
    "BatcherStats",
    "CancelledError",
    "CustomOp",
    "DeadlineExceededError",
    "Decoder",
    "Error",
    "GraphBuilder",
    "InvalidArgumentError",
    "Limits",
    "Metadata",
    "Model",
    "NotFoundError",
    "Port",
    "Profile",
    "ResourceExhaustedError",
    "Session",
    "Step",
    "SystemInfo",
    "TensorType",
    "UnsupportedError",
    "Value",
    "system_info",
]
