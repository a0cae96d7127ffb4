"""What holds for the whole process."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

from .._system import system_info

PROVIDER = "CPUExecutionProvider"
Providers = Sequence[str | tuple[str, dict[Any, Any]]]

_seed: int | None = None


def get_version_string() -> str:
    """The release of ONNX Runtime whose interface this follows. Programs compare it."""
    return "1.32.0"


def get_build_info() -> str:
    return f"libinfer {system_info().version}, standing in for ONNX Runtime {get_version_string()}"


def get_device() -> str:
    return "CPU"


def get_available_providers() -> list[str]:
    return [PROVIDER]


get_all_providers = get_available_providers


def check_providers(providers: Providers | None) -> None:
    """As in ONNX Runtime, one that is not there gives way to the CPU's, with a warning."""
    for provider in [providers] if isinstance(providers, str) else providers or ():
        if (name := provider if isinstance(provider, str) else provider[0]) != PROVIDER:
            warnings.warn(f"{name} is not available, so {PROVIDER} is used", stacklevel=3)


def set_seed(seed: int) -> None:
    """For the random ops of the sessions that are made after it."""
    global _seed
    _seed = seed % 2**64


def next_seed() -> int:
    return int.from_bytes(os.urandom(8)) if _seed is None else _seed


def _has_no_effect(*_: object, **__: object) -> None:
    """libinfer writes no log, sends no telemetry and loads no GPU libraries."""


set_default_logger_severity = set_default_logger_verbosity = _has_no_effect
disable_telemetry_events = enable_telemetry_events = preload_dlls = _has_no_effect
