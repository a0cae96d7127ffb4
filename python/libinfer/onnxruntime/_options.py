"""An option that only steers ONNX Runtime's insides is kept and ignored. One that would change a
result is followed or refused."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NoReturn

from numpy.typing import NDArray

from .. import _native
from . import _errors
from ._environment import check_providers
from ._value import OrtValue


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


# The entries that ask for other numbers, or another file format, with the values that do not.
_HARMLESS_VALUES = {
    "optimization.enable_gelu_approximation": ("0",),
    "mlas.enable_gemm_fastmath_arm64_bfloat16": ("0",),
    "session.load_model_format": ("", "ONNX"),
}


def _refuse(what: str) -> NoReturn:
    raise _errors.NotImplemented.saying(f"libinfer cannot follow {what}, which affects the result")


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"the options have no entry '{key}'")
    return entries[key]


class SessionOptions:
    intra_op_num_threads = 0
    optimized_model_filepath = ""
    enable_profiling = False
    profile_file_prefix = "onnxruntime_profile_"

    enable_cpu_mem_arena = enable_mem_pattern = enable_mem_reuse = use_per_session_threads = True
    execution_mode = ExecutionMode.ORT_SEQUENTIAL
    execution_order = ExecutionOrder.DEFAULT
    graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads = 0
    log_severity_level = -1
    log_verbosity_level = 0
    logid = ""
    use_deterministic_compute = False

    def __init__(self) -> None:
        self._entries: dict[str, str] = {}
        self._initializers: dict[str, NDArray[Any]] = {}
        self._dims: dict[str, int] = {}
        self._has_providers = False

    def add_session_config_entry(self, key: str, value: str) -> None:
        if value not in _HARMLESS_VALUES.get(key, [value]):
            _refuse(f"{key}={value}")
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_initializer(self, name: str, value: OrtValue) -> None:
        self._initializers[name] = value.numpy()

    def add_external_initializers(self, names: Sequence[str], values: Sequence[OrtValue]) -> None:
        for name, value in zip(names, values, strict=True):
            self.add_initializer(name, value)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._dims[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """The dimension stays open, so that size runs too."""

    def add_provider(self, name: str, options: dict[str, str]) -> None:
        check_providers([name])
        self._has_providers = True

    def has_providers(self) -> bool:
        return self._has_providers

    def add_external_initializers_from_files_in_memory(self, *_: object) -> NoReturn:
        _refuse("add_external_initializers_from_files_in_memory")

    def register_custom_ops_library(self, path: str) -> NoReturn:
        _refuse("register_custom_ops_library")


class RunOptions:
    log_severity_level = -1
    log_verbosity_level = 0
    logid = ""
    only_execute_path_to_fetches = False

    def __init__(self) -> None:
        self._stop = _native.StopFlag()
        self._entries: dict[str, str] = {}

    @property
    def terminate(self) -> bool:
        """Setting it, from any thread, stops the runs that were given these options."""
        return self._stop.is_set

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._stop.is_set = bool(value)

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_active_adapter(self, adapter: object) -> NoReturn:
        _refuse("add_active_adapter")
