"""The failures a caller should expect. Each message names its cause and is fit to show to a user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class WordchainError(Exception):
    """The base of every expected failure."""


class InputError(WordchainError):
    """A file or an argument cannot be used as it is."""


class StoreError(WordchainError):
    """A store cannot be opened, read or written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}")
        self.path, self.cause = path, cause


class NewerFormat(StoreError):
    """A later release wrote the file."""

    def __init__(self, path: Path, version: int) -> None:
        super().__init__(path, f"its format is version {version}, newer than this release reads. Upgrade to use it")


class Problem(Exception):
    """A fault in a file and its fix, raised by code that need not know the file's name. It never quotes a message."""

    def __init__(self, fault: str, position: str | None = None) -> None:
        super().__init__(fault)
        self.fault, self.position = fault, position

    def at(self, position: str) -> "Problem":
        return Problem(self.fault, self.position or position)


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Turn any problem into an InputError that names the file."""
    try:
        yield
    except Problem as problem:
        where = f"{name}, {problem.position}" if problem.position else name
        raise InputError(f"{where}: {problem.fault}") from None
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror or error}).") from None
