"""What is wrong with a file, and where. No problem ever quotes a message."""

from collections.abc import Iterator
from contextlib import contextmanager

from wordchain.errors import InputError


class Problem(Exception):
    """A fault and its fix, raised by code that need not know the file's name."""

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
