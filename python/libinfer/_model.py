import os
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _files, _hub, _native
from ._custom_op import CustomOp


class Limits(NamedTuple):
    """What a model may ask of the process. Lower them for files from strangers."""

    max_memory_bytes: int = 32 << 30
    max_nodes: int = 4_000_000
    max_rank: int = 16
    max_nesting: int = 64
    max_image_pixels: int = 1 << 27


@dataclass(frozen=True)
class Port:
    """What a model declares about an input or output.

    An open dimension is its name, or None. The shape is None where even the rank is unknown.
    Labels, if there are any, name the entries of the last axis. A quantised port has a scale and a
    zero point, and its integer q stands for (q - zero_point) * scale. The form is "tensor",
    "maps of integers" or "maps of strings" for a ZipMap, "sequence" or "part of sequence".
    """

    name: str
    type: str
    shape: tuple[int | str | None, ...] | None
    labels: tuple[str, ...] = field(default=(), repr=False)
    quantization: tuple[float, int] | None = field(default=None, repr=False)
    form: str = field(default="tensor", repr=False)

    @property
    def dtype(self) -> np.dtype[Any]:
        return _arrays.dtype_of(self.type)


class _MetadataTuple(NamedTuple):
    producer: str
    producer_version: str
    properties: dict[str, str]


class Metadata(_MetadataTuple):
    """What a file says about its model. The properties are ONNX's `metadata_props`.

    As with `os.stat_result`, what only ONNX has is not among the tuple's items.
    """

    description = domain = graph_name = graph_description = ""
    version = 0
    optional_inputs: tuple[Port, ...] = ()  # They have defaults, until `inputs` names them.

    @classmethod
    def _of(cls, native: _native.Model) -> Self:
        facts = native.metadata()
        made = cls(*facts[:3])
        made.description, made.domain, made.version, made.graph_name, made.graph_description = (
            facts[3:8]
        )
        made.optional_inputs = tuple(Port(*port) for port in facts[8])
        return made


class _Options(NamedTuple):
    inputs: list[str]
    outputs: list[str]
    constants: dict[str, NDArray[Any]]
    signature: str
    limits: Limits
    formats: Sequence[str] = ()
    custom_ops: Sequence[CustomOp] = ()
    ignore_dim_names: bool = False

    @classmethod
    def copied(
        cls,
        inputs: Sequence[str],
        outputs: Sequence[str],
        constants: Mapping[str, ArrayLike] | None,
        signature: str,
        limits: Limits | None,
        formats: Sequence[str],
        custom_ops: Sequence[CustomOp],
    ) -> Self:
        if any(isinstance(names, str) for names in (inputs, outputs, formats)):
            raise TypeError("`inputs`, `outputs` and `formats` are lists of names")
        arrays = {name: _arrays.copy_of(value, name) for name, value in (constants or {}).items()}
        return cls(
            list(inputs),
            list(outputs),
            arrays,
            signature,
            limits or Limits(),
            list(formats),
            list(custom_ops),
        )

    def native(self) -> _native.LoadOptions:
        constants = []
        for name, array in self.constants.items():
            element_type = _arrays.type_of(array, name)
            number = list(_arrays.TYPES).index(element_type)
            constants.append((name, number, _arrays.dense(array, element_type, name)))
        return _native.LoadOptions(
            self.inputs,
            self.outputs,
            constants,
            self.signature,
            self.limits,
            self.formats,
            # The garbage collector cannot see into the library, so the Python objects hold them.
            [weakref.proxy(op) for op in self.custom_ops],
            self.ignore_dim_names,
        )


class Model:
    """A network with its weights, from `load` or `from_bytes`.

    It is immutable and may be shared between threads. A pickle of it holds its files' contents.
    """

    def __init__(
        self, native: _native.Model, files: _files.Files, options: _Options | None
    ) -> None:
        if not isinstance(native, _native.Model):
            raise TypeError("a Model comes from Model.load or Model.from_bytes")
        self._native = native
        self._files = files
        self._path: Path | None = None  # Of the file that told the format.
        self._options = options
        self._custom_ops = {id(op): op for op in options.custom_ops} if options else {}
        self.inputs = tuple(Port(*port) for port in native.inputs())
        self.outputs = tuple(Port(*port) for port in native.outputs())
        self.variables = tuple(Port(*port) for port in native.variables())
        self.metadata = Metadata._of(native)
        self.weight_bytes = native.weight_bytes()

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        constants: Mapping[str, ArrayLike] | None = None,
        signature: str = "",
        limits: Limits | None = None,
        formats: Sequence[str] = (),
        custom_ops: Sequence[CustomOp] = (),
    ) -> Self:
        """Loads a file, a folder or "hf://owner/name/file".

        `inputs`, `outputs` and `constants` may name inner tensors.
        """
        options = _Options.copied(
            inputs, outputs, constants, signature, limits, formats, custom_ops
        )
        if isinstance(path, str) and path.startswith(_hub.PREFIX):
            path = _hub.download(path)
        native, paths = _native.Model.load(os.fsencode(Path(path)), options.native())
        files = [Path(os.fsdecode(read)) for read in paths]
        model = cls(native, _files.keep(files), options)
        model._path = files[0]
        return model

    @classmethod
    def from_bytes(
        cls,
        content: bytes | bytearray | memoryview,
        *,
        inputs: Sequence[str] = (),
        outputs: Sequence[str] = (),
        constants: Mapping[str, ArrayLike] | None = None,
        limits: Limits | None = None,
        formats: Sequence[str] = (),
        custom_ops: Sequence[CustomOp] = (),
    ) -> Self:
        """Loads a format that is a single file."""
        options = _Options.copied(inputs, outputs, constants, "", limits, formats, custom_ops)
        return cls._restore({"model": bytes(content)}, options)

    @classmethod
    def _restore(cls, files: dict[str, bytes], options: _Options) -> Self:
        if len(files) == 1:
            native = _native.Model.from_bytes(next(iter(files.values())), options.native())
        else:
            import tempfile  # It takes longer to import than a small model does to load.

            with tempfile.TemporaryDirectory(prefix="libinfer-") as folder:
                path = _files.lay_out(files, Path(folder))
                native, _ = _native.Model.load(os.fsencode(path), options.native())
        return cls(native, dict(files), options)

    def _again(self, inputs: Sequence[str], ignore_dim_names: bool = False) -> Self:
        """The same files, with these inputs."""
        restore, (contents, options) = self.__reduce__()
        constants = {name: x for name, x in options.constants.items() if name not in inputs}
        changed = options._replace(
            inputs=list(inputs), constants=constants, ignore_dim_names=ignore_dim_names
        )
        model: Self = restore(contents, changed)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        if self._options is None:
            raise TypeError("a Model from a GraphBuilder cannot be pickled; build it again")
        contents = {name: bytes(file) for name, file in self._files.items()}
        return self._restore, (contents, self._options)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self

    def __repr__(self) -> str:
        inputs, outputs = ([port.name for port in ports] for ports in (self.inputs, self.outputs))
        return f"<libinfer.Model from {inputs} to {outputs}>"
