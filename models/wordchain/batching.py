"""Taking values a batch at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")


def batched(values: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def in_shifts(values: Iterable[T]) -> Iterator[Iterator[T]]:
    """The rest of the values, again and again until none are left: for a reader that stops when it is full."""
    rest = iter(values)
    for first in rest:
        yield chain([first], rest)
