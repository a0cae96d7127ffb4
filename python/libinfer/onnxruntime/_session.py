import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from .. import _native
from .._errors import Error, NotFoundError
from .._model import Model
from . import _errors, _ports
from ._binding import IOBinding
from ._calls import Calls
from ._environment import PROVIDER, Providers, check_providers
from ._options import RunOptions, SessionOptions
from ._ports import ModelMetadata, NodeArg
from ._value import OrtValue


def _load(source: str | bytes | os.PathLike[str], initializers: dict[str, Any]) -> Model:
    try:
        if isinstance(source, bytes):
            return Model.from_bytes(source, constants=initializers)
        return Model.load(source, constants=initializers)
    except NotFoundError as error:
        # One set of options may serve several models.
        known = {
            name: x for name, x in initializers.items() if f"no tensor '{name}'" not in str(error)
        }
        if len(known) == len(initializers):
            raise
    return _load(source, known)


def _save(model: Model, options: SessionOptions) -> None:
    """Programs load that file next. libinfer optimises at load, so it is the model as it came."""
    path = Path(options.optimized_model_filepath)
    first, *others = model._files.values()
    if others or options._initializers or path.suffix == ".ort":
        raise _errors.NotImplemented.saying(
            "optimized_model_filepath writes only an ONNX model that came as one file"
        )
    path.write_bytes(bytes(first))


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
        check_providers(providers)
        options = sess_options or SessionOptions()
        try:
            model = _load(path_or_bytes, options._initializers)
            self.__calls = calls = Calls(model, options)
            quick = {} if calls.is_profiling else _ports.unconverted(model.inputs)
            super().__init__(
                model._native, calls.native_options, quick, _ports.unconverted(model.outputs)
            )
        except Error as error:
            raise _errors.from_loading(error) from None
        if options.optimized_model_filepath:
            _save(model, options)

        # Programs read these, private as they are.
        self._sess_options = options
        self._model_bytes = path_or_bytes if isinstance(path_or_bytes, bytes) else None
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._model_meta = ModelMetadata(model.metadata)
        self._providers = [PROVIDER]
        self._inputs_meta, self._outputs_meta, self._overridable_initializers = (
            [NodeArg.of(port, options._dims) for port in ports.values()]
            for ports in (calls.inputs, calls.outputs, calls.optional)
        )

    def _run_unusual(
        self, names: Sequence[str] | None, feed: Mapping[str, Any], options: RunOptions | None
    ) -> list[Any]:
        return self.__calls.run(self, names, feed, options)

    def __copy__(self) -> Self:
        return self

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
        if not self.__calls.is_profiling:
            return ""
        self.__calls.is_profiling = False
        path = f"{self._sess_options.profile_file_prefix}_{time.strftime('%Y-%m-%d_%H-%M-%S')}.json"
        Path(path).write_text(self.__calls.trace_of_last())
        return path

    def get_inputs(self) -> list[NodeArg]:
        return self._inputs_meta

    def get_outputs(self) -> list[NodeArg]:
        return self._outputs_meta

    def get_overridable_initializers(self) -> list[NodeArg]:
        return self._overridable_initializers

    def get_modelmeta(self) -> ModelMetadata:
        return self._model_meta

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return self._providers

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[dict[Any, Any]] | None = None,
    ) -> None:
        check_providers(providers)

    def disable_fallback(self) -> None:
        """There is one provider, so there is none to fall back on."""

    enable_fallback = disable_fallback
