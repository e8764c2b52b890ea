"""Taking values a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")

HANDFUL = 250
"""Messages that take little memory, however long they are."""

_CHARACTERS = 250_000  # Working on text in bulk takes about twenty times its size.


def batched(values: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def gathered(handfuls: Iterable[list[T]], length: Callable[[Any], int] = len) -> Iterator[list[T]]:
    """Join handfuls of messages into batches that are worth working on in bulk."""
    batch: list[T] = []
    characters = 0
    for handful in handfuls:
        batch += handful
        if (characters := characters + len(handful) + sum(map(length, handful))) >= _CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def in_batches(messages: Iterable[T], length: Callable[[Any], int] = len) -> Iterator[list[T]]:
    return gathered(batched(messages, HANDFUL), length)


def in_shifts(values: Iterable[T]) -> Iterator[Iterator[T]]:
    """The rest of the values, again and again until none are left: for a reader that stops when it is full."""
    rest = iter(values)
    for first in rest:
        yield chain([first], rest)
