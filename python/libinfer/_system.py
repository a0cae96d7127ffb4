from typing import NamedTuple

from . import _native


class SystemInfo(NamedTuple):
    version: str
    cpu_budget: float  # A quota may make it a fraction.
    cpu_budget_source: str
    threads: int  # What `threads=0` stands for.
    instruction_set: str
    backends: tuple[str, ...]


def system_info() -> SystemInfo:
    """How this build of libinfer sees this process."""
    return SystemInfo(*_native.system_facts())
