from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from ._value import ElementType, OrtValue, array_at, check_device

if TYPE_CHECKING:
    from ._options import RunOptions
    from ._session import InferenceSession


class IOBinding:
    """Inputs that each run reads, and outputs that it writes."""

    def __init__(self, session: "InferenceSession") -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        self._outputs: dict[str, OrtValue | None] = {}  # None gets new memory in each run.
        self._results: list[OrtValue] = []

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any] | list[Any]) -> None:
        ports = self._session.get_inputs() + self._session.get_overridable_initializers()
        if all(port.name != name for port in ports):
            raise RuntimeError(f"the model has no input '{name}'")
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self.bind_cpu_input(name, ortvalue._content)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: ElementType,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        check_device(device_type)
        self.bind_cpu_input(name, array_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._outputs[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: ElementType | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        check_device(device_type)
        if buffer_ptr is None:
            self._outputs[name] = None
        elif element_type is None or shape is None:
            raise ValueError("an output with `buffer_ptr` needs `element_type` and `shape`")
        else:
            self._outputs[name] = OrtValue(array_at(buffer_ptr, element_type, shape))

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._outputs.clear()
        self._results = []

    def synchronize_inputs(self) -> None:
        """The memory is the CPU's, so there is nothing to wait for."""

    synchronize_outputs = synchronize_inputs

    def get_outputs(self) -> list[OrtValue]:
        return list(self._results) or [bound for bound in self._outputs.values() if bound]

    def copy_outputs_to_cpu(self) -> list[Any]:
        return [value._content.copy() for value in self.get_outputs()]

    def _run(self, options: "RunOptions | None") -> None:
        if not self._outputs:
            raise ValueError("no output is bound")
        results = self._session.run(list(self._outputs), self._inputs, options)
        self._results = []
        for (name, bound), result in zip(self._outputs.items(), results, strict=True):
            if bound is not None:
                memory = bound.numpy()
                if (memory.dtype, memory.shape) != (result.dtype, result.shape):
                    raise ValueError(
                        f"'{name}' is {result.dtype} {result.shape}, "
                        f"and was bound to {memory.dtype} {memory.shape}"
                    )
                memory[...] = result
            self._results.append(bound or OrtValue(result))
