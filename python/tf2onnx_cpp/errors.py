"""An exception for each exit code of the command."""

from __future__ import annotations

from tf2onnx_cpp.records import Report


class ConversionWarning(UserWarning):
    """What the command prints as a warning."""


class Error(Exception):
    """The base class. Raised as itself, it means a bug in the converter.

    `report` is None from `inspect`, and where the converter was not reached or was killed.
    """

    exit_code = 1

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


class UsageError(Error, ValueError):
    exit_code = 2


class InvalidInputError(Error):
    exit_code = 3


class UnsupportedError(Error):
    exit_code = 4


class MismatchError(Error):
    exit_code = 5


class WriteError(Error):
    exit_code = 6


def error_for(exit_code: int, message: str, report: Report | None = None) -> Error:
    kinds = (UsageError, InvalidInputError, UnsupportedError, MismatchError, WriteError)
    return next((kind for kind in kinds if kind.exit_code == exit_code), Error)(message, report)
