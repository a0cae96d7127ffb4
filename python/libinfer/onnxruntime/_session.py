import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from .. import _native
from .._errors import Error, InvalidArgumentError
from .._model import Model
from .._options import session_options
from .._session import Session
from . import _errors, _ports
from ._binding import IOBinding
from ._environment import PROVIDER, Providers, check_providers, next_seed
from ._options import RunOptions, SessionOptions
from ._ports import ModelMetadata, NodeArg
from ._value import OrtValue


class _Variant(NamedTuple):
    """How a call departs from what the file declares. Each way needs a load of its own."""

    overridden: tuple[str, ...] = ()
    ignore_dim_names: bool = False


class InferenceSession(_native.ConcurrentSession):
    """`run` comes from the native class. Calls from several threads run in parallel."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
        **_: object,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"a model is a path or bytes, not {type(path_or_bytes).__name__}")
        check_providers(providers, provider_options)
        # Programs read these three, private as they are.
        self._sess_options = options = sess_options or SessionOptions()
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)

        self._threads = max(options.intra_op_num_threads, 0)
        self._native_options = session_options(threads=self._threads, seed=next_seed())
        self._is_profiling = options.enable_profiling
        self._last_call: tuple[Model, dict[str, Any]] | None = None
        try:
            self._model = model = (
                Model.from_bytes(path_or_bytes, constants=options._initializers)
                if isinstance(path_or_bytes, bytes)
                else Model.load(path_or_bytes, constants=options._initializers)
            )
            quick = {} if self._is_profiling else _ports.unconverted(model.inputs)
            super().__init__(
                model._native, self._native_options, quick, _ports.unconverted(model.outputs)
            )
        except Error as error:
            raise _errors.from_loading(error) from None
        self._inputs = {port.name: port for port in _ports.declared(model.inputs)}
        self._outputs = {port.name: port for port in _ports.declared(model.outputs)}
        self._optional = {port.name: port for port in model.metadata.optional_inputs}
        self._positions = {port.name: index for index, port in enumerate(model.outputs)}
        self._variants: dict[_Variant, tuple[Model, _native.ConcurrentSession]] = {}
        self._inputs_meta, self._outputs_meta, self._overridable_initializers = (
            [NodeArg.of(port, options._dims) for port in ports.values()]
            for ports in (self._inputs, self._outputs, self._optional)
        )
        if options.optimized_model_filepath:
            self._save(Path(options.optimized_model_filepath))

    def _save(self, path: Path) -> None:
        """Programs load that file next. libinfer optimises at load, so it is the model as it came."""
        first, *others = self._model._files.values()
        if others or self._sess_options._initializers:
            raise _errors.NotImplemented.saying(
                "optimized_model_filepath needs a model of one file"
            )
        path.write_bytes(bytes(first))

    def _run(
        self, names: Sequence[str] | None, feed: Mapping[str, Any], options: RunOptions | None
    ) -> list[Any]:
        if missing := [name for name in self._inputs if name not in feed]:
            raise ValueError(
                f"Required inputs ({missing}) are missing from input feed ({list(feed)})."
            )
        if isinstance(names, str):
            raise TypeError("`output_names` is a list of names, or None")
        inputs = self._inputs | self._optional
        for kind, asked, known in ("input", feed, inputs), ("output", names or (), self._outputs):
            if unknown := [name for name in asked if name not in known]:
                raise _errors.InvalidArgument.saying(
                    f"Invalid {kind} name: {unknown[0]}; the model has {list(known)}"
                )
        outputs = [self._outputs[name] for name in names or self._outputs]
        positions = [
            self._positions[name] for port in outputs for name in _ports.tensor_names(port)
        ]
        try:
            tensors: dict[str, Any] = {}
            for name, value in feed.items():
                parts = _ports.to_tensors(inputs[name], value)
                tensors.update(zip(_ports.tensor_names(inputs[name]), parts, strict=True))
            results = iter(self._compute(tensors, positions, options and options._stop))
        except Error as error:
            raise _errors.from_running(error) from None
        return [
            _ports.from_tensors(port, *islice(results, len(_ports.tensor_names(port))))
            for port in outputs
        ]

    def _compute(
        self, tensors: dict[str, Any], outputs: list[int], stop: _native.StopFlag | None
    ) -> list[Any]:
        variant = _Variant(tuple(name for name in self._optional if name in tensors))
        loose = variant._replace(ignore_dim_names=True)
        if loose not in self._variants:
            try:
                return self._compute_in(variant, tensors, outputs, stop)
            except InvalidArgumentError:
                # ONNX Runtime takes the names of dimensions for comments.
                if not _ports.named_dims_disagree(self._model.inputs, tensors):
                    raise
        return self._compute_in(loose, tensors, outputs, stop)

    def _compute_in(
        self,
        variant: _Variant,
        tensors: dict[str, Any],
        outputs: list[int],
        stop: _native.StopFlag | None,
    ) -> list[Any]:
        if variant != _Variant() and variant not in self._variants:
            again = self._model._again(variant.overridden, variant.ignore_dim_names)
            native = _native.ConcurrentSession(again._native, self._native_options, {}, {})
            self._variants[variant] = again, native
        model, session = self._variants.get(variant, (self._model, self))
        # A model that is cut drops the inputs that it does not read.
        tensors = {port.name: tensors[port.name] for port in model.inputs}
        if self._is_profiling:
            self._last_call = model, tensors
        return session._run_ports(tensors, outputs, stop)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(y) for y in self.run(output_names, input_dict_ort_values, run_options)]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """The callback gets the outputs, `user_data` and a message, which is empty for success."""

        def run_and_report() -> None:
            try:
                results, message = self.run(output_names, input_feed, run_options), ""
            except Exception as error:
                results, message = [], str(error)
            callback(results, user_data, message)

        threading.Thread(target=run_and_report).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        try:
            iobinding._run(run_options)
        except (ValueError, _errors.InvalidArgument, _errors.Fail) as error:
            raise RuntimeError(f"Error in execution: {error}") from None

    def end_profiling(self) -> str:
        """Writes a trace of the steps of the last run, for Perfetto, and gives its path."""
        if not self._is_profiling:
            return ""
        self._is_profiling = False
        trace = "[]"
        if self._last_call:
            session = Session(self._last_call[0], threads=self._threads)
            session.feed(self._last_call[1])
            trace = session.profile().trace_json
        path = f"{self._sess_options.profile_file_prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}.json"
        Path(path).write_text(trace)
        return path

    def get_inputs(self) -> list[NodeArg]:
        return self._inputs_meta

    def get_outputs(self) -> list[NodeArg]:
        return self._outputs_meta

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._overridable_initializers

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(self._model.metadata)

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        check_providers(providers, provider_options)

    def disable_fallback(self) -> None:
        """There is one provider, so there is none to fall back on."""

    enable_fallback = disable_fallback
