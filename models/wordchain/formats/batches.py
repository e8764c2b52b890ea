"""What reading gives: batches of messages, each from one place."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from operator import itemgetter
from typing import NamedTuple

from wordchain.message import Message

BATCH_MESSAGES = 5_000
BATCH_CHARACTERS = 1_000_000
_WAITING_BATCHES = 16


class Kind(Enum):
    CHAT = auto()  # A chat log.
    TEXT = auto()  # Lines or prose.
    WALKS = auto()  # Walks through a count table.
    EVENTS = auto()  # Exact events.


@dataclass(frozen=True)
class Origin:
    """Where messages came from, as far as the file says."""

    kind: Kind
    channel: int | str | None = None
    server: int | None = None
    name: str | None = None  # The channel's.


class Batch(NamedTuple):
    origin: Origin
    messages: list[Message]


def regroup(pieces: Iterable[Batch]) -> Iterator[Batch]:
    """Turn pieces of any size into full batches, even when origins alternate. Each origin keeps its order."""
    waiting: dict[Origin, _Filling] = {}
    messages = characters = 0
    for origin, piece in pieces:
        batch = waiting.get(origin) or waiting.setdefault(origin, _Filling())
        messages, characters = messages - len(batch.messages), characters - batch.characters
        for full in batch.add(piece):
            yield Batch(origin, full)
        messages, characters = messages + len(batch.messages), characters + batch.characters
        if max(messages / BATCH_MESSAGES, characters / BATCH_CHARACTERS) > _WAITING_BATCHES:
            yield from _unfinished(waiting)
            waiting, messages, characters = {}, 0, 0
    yield from _unfinished(waiting)


class _Filling:
    """A batch that still has room."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.characters = 0

    def add(self, piece: list[Message]) -> Iterator[list[Message]]:
        """Take the messages in, and give out the batches that they fill."""
        at = 0
        while taken := piece[at : at + min(BATCH_MESSAGES - len(self.messages), 250)]:
            at += len(taken)
            self.messages += taken
            self.characters += sum(map(len, map(itemgetter(0), taken)))
            if len(self.messages) == BATCH_MESSAGES or self.characters >= BATCH_CHARACTERS:
                yield self.messages
                self.messages, self.characters = [], 0


def _unfinished(waiting: dict[Origin, _Filling]) -> Iterator[Batch]:
    return (Batch(origin, batch.messages) for origin, batch in waiting.items() if batch.messages)
