import threading


class Error(Exception):
    """Any failure that libinfer reports. `code` names the C++ status, as in "OUT_OF_RANGE"."""

    code = "UNKNOWN"


class InvalidArgumentError(Error, ValueError):
    """A damaged or foreign file, or a wrong type, shape or option."""

    code = "INVALID_ARGUMENT"


class NotFoundError(Error, LookupError):
    """No such file, input or output."""

    code = "NOT_FOUND"


class UnsupportedError(Error, NotImplementedError):
    """A valid model that uses what libinfer lacks."""

    code = "UNIMPLEMENTED"


class ResourceExhaustedError(Error, MemoryError):
    """A limit was passed, or memory ran out."""

    code = "RESOURCE_EXHAUSTED"


class CancelledError(Error):
    code = "CANCELLED"


class DeadlineExceededError(Error, TimeoutError):
    code = "DEADLINE_EXCEEDED"


_BY_CODE = {kind.code: kind for kind in Error.__subclasses__()}


_of_thread = threading.local()


def remember(raised: BaseException) -> None:
    """What a custom op raised. The library's error quotes it."""
    _of_thread.raised = raised


def error_for(code: str, message: str) -> BaseException:
    error = _BY_CODE.get(code, Error)(message)
    error.code = code
    raised: BaseException | None = vars(_of_thread).pop("raised", None)
    if raised is not None and repr(raised) in message:
        if not isinstance(raised, Exception):
            return raised  # It ends the program.
        error.__cause__ = raised
    return error
