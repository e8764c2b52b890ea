"""Taking values a batch at a time, and working on one batch while the next is made."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

HANDFUL = 250
"""Messages that take little memory, however long they are."""

_CHARACTERS = 250_000  # Working on text in bulk takes about twenty times its size.
_AHEAD = 2  # Batches that may wait for the second thread.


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


def pipelined(function: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
    """`map`, with the function running in a second thread while this one makes the next batches and uses the results.

    That pays where both sides make long calls to NumPy or SQLite, which release the GIL. The calls are made one at
    a time and in order. A single batch starts no thread.
    """
    rest = iter(batches)
    if len(first := list(islice(rest, 2))) < 2:
        yield from map(function, first)
        return
    pending: deque[Future[R]] = deque()
    with ThreadPoolExecutor(1, "pipeline") as thread:
        for batch in chain(first, rest):
            pending.append(thread.submit(function, batch))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
