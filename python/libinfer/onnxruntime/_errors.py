"""ONNX Runtime's exceptions, and which of them stand for each of libinfer's."""

from .. import _errors as ours

__all__ = [
    "EPFail",
    "EngineError",
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelLoaded",
    "NoModel",
    "NoSuchFile",
    "NotFound",
    "NotImplemented",
    "RuntimeException",
]


class _Status(Exception):
    status = "1 : FAIL"

    @classmethod
    def saying(cls, message: object) -> Exception:
        return cls(f"[ONNXRuntimeError] : {cls.status} : {message}")


class Fail(_Status):
    pass


class InvalidArgument(_Status):
    status = "2 : INVALID_ARGUMENT"


class NoSuchFile(_Status):
    status = "3 : NO_SUCHFILE"


class InvalidProtobuf(_Status):
    status = "7 : INVALID_PROTOBUF"


class NotImplemented(_Status):
    status = "9 : NOT_IMPLEMENTED"


class InvalidGraph(_Status):
    pass


class RuntimeException(_Status):
    pass


class NoModel(_Status):
    pass


class EngineError(_Status):
    pass


class ModelLoaded(_Status):
    pass


class EPFail(_Status):
    pass


class NotFound(_Status):
    pass


# ONNX Runtime's choice among these follows the place in its code that noticed the fault. Ours is
# each that it may raise, so that a program's `except` holds.
class DamagedModel(InvalidProtobuf, InvalidGraph, InvalidArgument, Fail):
    pass


class UnsupportedModel(NotImplemented, InvalidGraph, Fail):
    pass


class InvalidValues(InvalidArgument, RuntimeException, Fail):
    pass


def from_loading(error: ours.Error) -> Exception:
    kinds: dict[type, type[_Status]] = {
        ours.NotFoundError: NoSuchFile,
        ours.InvalidArgumentError: DamagedModel,
        ours.UnsupportedError: UnsupportedModel,
    }
    return kinds.get(type(error), Fail).saying(error)


def from_running(error: ours.Error) -> Exception:
    if isinstance(error, ours.CancelledError):
        return Fail.saying("the run was stopped, since RunOptions.terminate is set")
    if isinstance(error, ours.UnsupportedError):
        return UnsupportedModel.saying(error)
    return (Fail if isinstance(error, MemoryError) else InvalidValues).saying(error)
