"""What every reader takes and gives: a `Reading`, and batches of messages that each have one origin."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import repeat
from operator import itemgetter
from typing import Literal, NamedTuple, cast

from wordchain.message import Author, Message

BATCH_MESSAGES = 5_000
BATCH_CHARACTERS = 1_000_000
_WAITING_BATCHES = 16

Mode = Literal["lines", "prose", "events", "plain"]
"""How text is cut into messages. "plain" is "lines" without looking for any other format."""

WITHOUT_TEXT, FROM_BOTS, SYSTEM_MESSAGES = "without text", "from bots", "system messages"
DIRECT_MESSAGES, PRIVATE_THREADS, EMPTY_FILES = "direct messages", "in private threads", "empty files"


@dataclass
class Reading:
    """How to read, and what the readers notice besides messages."""

    mode: Mode = "lines"
    skipped: Counter[str] = field(default_factory=Counter)  # What was left out, by reason.
    names: dict[Author, list[str]] = field(default_factory=dict)  # Of the authors that a file gives by id.
    hints: set[str] = field(default_factory=set)  # Likely causes, to show if nothing is learned.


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
    # For an export only: the time of the latest erasure that it reflects, or 0.
    last_erasure: float | None = field(default=None, compare=False)


class Batch(NamedTuple):
    origin: Origin
    messages: list[Message]


def messages_from(*columns: Iterable[object]) -> list[Message]:
    """Messages from columns of their first fields, in half the time that calling Message takes."""
    defaults = [repeat(Message._field_defaults[name]) for name in Message._fields[len(columns) :]]
    rows = zip(*columns, *defaults, strict=False)
    return cast(list[Message], list(map(tuple.__new__, repeat(Message), rows)))


def regroup(pieces: Iterable[Batch]) -> Iterator[Batch]:
    """Turn pieces of any size into full batches, even when origins alternate. Each origin keeps its order."""
    waiting: dict[Origin, _PartialBatch] = {}
    messages = characters = 0
    for origin, piece in pieces:
        batch = waiting.get(origin) or waiting.setdefault(origin, _PartialBatch())
        messages, characters = messages - len(batch.messages), characters - batch.characters
        for full in batch.add(piece):
            yield Batch(origin, full)
        messages, characters = messages + len(batch.messages), characters + batch.characters
        if max(messages / BATCH_MESSAGES, characters / BATCH_CHARACTERS) > _WAITING_BATCHES:
            yield from _unfinished(waiting)
            waiting, messages, characters = {}, 0, 0
    yield from _unfinished(waiting)


class _PartialBatch:
    """A batch that is not yet full."""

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


def _unfinished(waiting: dict[Origin, _PartialBatch]) -> Iterator[Batch]:
    return (Batch(origin, batch.messages) for origin, batch in waiting.items() if batch.messages)
