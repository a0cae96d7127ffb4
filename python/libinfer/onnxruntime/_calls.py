"""Any call of `run`: with lists, strings, sequences, maps, options or mistakes."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from .. import _native
from .._errors import Error, InvalidArgumentError
from .._model import Model
from .._options import session_options
from .._session import Session
from . import _errors, _ports
from ._environment import next_seed
from ._options import RunOptions, SessionOptions


class _Variant(NamedTuple):
    """How a call departs from what the file declares. Each way needs a load of its own."""

    overridden: tuple[str, ...] = ()
    ignore_dim_names: bool = False


class Calls:
    def __init__(self, model: Model, options: SessionOptions) -> None:
        self.model = model
        self.inputs = {port.name: port for port in _ports.declared(model.inputs)}
        self.outputs = {port.name: port for port in _ports.declared(model.outputs)}
        self.optional = {port.name: port for port in model.metadata.optional_inputs}
        self.is_profiling = options.enable_profiling
        self._threads = max(options.intra_op_num_threads, 0)
        self.native_options = session_options(threads=self._threads, seed=next_seed())
        self._positions = {port.name: index for index, port in enumerate(model.outputs)}
        self._variants: dict[_Variant, tuple[Model, _native.ConcurrentSession]] = {}
        self._last: tuple[Model, dict[str, Any]] | None = None

    def run(
        self,
        session: _native.ConcurrentSession,
        names: Iterable[str] | None,
        feed: Mapping[str, Any],
        options: RunOptions | None,
    ) -> list[Any]:
        if isinstance(names, str):
            raise TypeError("`output_names` is a list of names, or None")
        names = list(() if names is None else names) or list(self.outputs)
        if missing := [name for name in self.inputs if name not in feed]:
            raise ValueError(
                f"Required inputs ({missing}) are missing from input feed ({list(feed)})."
            )
        feed = {name: x for name, x in feed.items() if x is not None or name in self.inputs}
        inputs = self.inputs | self.optional
        for kind, asked, known in ("input", feed, inputs), ("output", names, self.outputs):
            if unknown := [name for name in asked if name not in known]:
                raise _errors.InvalidArgument.saying(
                    f"Invalid {kind} name: {unknown[0]}; the model has {list(known)}"
                )
        outputs = [self.outputs[name] for name in names]
        positions = [
            self._positions[name] for port in outputs for name in _ports.tensor_names(port)
        ]
        try:
            tensors: dict[str, Any] = {}
            for name, value in feed.items():
                parts = _ports.to_tensors(inputs[name], value)
                tensors.update(zip(_ports.tensor_names(inputs[name]), parts, strict=True))
            stop = options._stop if options else None
            results = iter(self._compute(session, tensors, positions, stop))
        except Error as error:
            raise _errors.from_running(error) from None
        return [
            _ports.from_tensors(port, *islice(results, len(_ports.tensor_names(port))))
            for port in outputs
        ]

    def _compute(
        self,
        usual: _native.ConcurrentSession,
        tensors: dict[str, Any],
        outputs: list[int],
        stop: _native.StopFlag | None,
    ) -> list[Any]:
        def compute_in(variant: _Variant) -> list[Any]:
            model, session = (self.model, usual) if variant == _Variant() else self._load(variant)
            # A model that is cut drops the inputs that it does not read.
            read = {port.name: tensors[port.name] for port in model.inputs}
            if self.is_profiling:
                self._last = model, read
            return session._run_ports(read, outputs, stop)

        variant = _Variant(tuple(name for name in self.optional if name in tensors))
        loose = variant._replace(ignore_dim_names=True)
        if loose not in self._variants:
            try:
                return compute_in(variant)
            except InvalidArgumentError:
                # ONNX Runtime takes the names of dimensions for comments.
                if not _ports.named_dims_disagree(self.model.inputs, tensors):
                    raise
        return compute_in(loose)

    def _load(self, variant: _Variant) -> tuple[Model, _native.ConcurrentSession]:
        if variant not in self._variants:
            model = self.model._again(*variant)
            session = _native.ConcurrentSession(model._native, self.native_options, {}, {})
            self._variants[variant] = model, session
        return self._variants[variant]

    def trace_of_last(self) -> str:
        if not self._last:
            return "[]"
        session = Session(self._last[0], threads=self._threads)
        session.feed(self._last[1])
        return session.profile().trace_json
