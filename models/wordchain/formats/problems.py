"""What is wrong with a file, and where. No problem ever quotes a message."""

from collections.abc import Iterator
from contextlib import contextmanager

from wordchain.errors import InputError


class Problem(Exception):
    """A fault and its fix, raised by code that need not know the file's name."""

    def __init__(self, fault: str, place: str | None = None) -> None:
        super().__init__(fault)
        self.fault, self.place = fault, place

    def at(self, place: str) -> "Problem":
        return Problem(self.fault, self.place or place)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn any problem into an InputError that names the file."""
    try:
        yield
    except Problem as problem:
        where = f"{name}, {problem.place}" if problem.place else name
        raise InputError(f"{where}: {problem.fault}") from None
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror or error}).") from None
