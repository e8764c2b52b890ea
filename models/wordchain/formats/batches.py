"""What every reader takes and gives: a `Reading`, and batches of messages that each have one origin."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import accumulate
from typing import Literal, NamedTuple

from wordchain.bulk.columns import Columns
from wordchain.message import Author, Message

BATCH_MESSAGES = 5_000
BATCH_CHARACTERS = 400_000  # An import holds several batches, and indexing one takes a hundred times its size.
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
    """What a reader gives: a list if it makes its messages one by one, and columns if it makes many at once."""

    origin: Origin
    messages: list[Message] | Columns


def regroup(pieces: Iterable[Batch]) -> Iterator[tuple[Origin, Columns]]:
    """Turn pieces of any size into full batches, even when origins alternate. Each origin keeps its order."""
    waiting: dict[Origin, _PartialBatch] = {}
    messages = characters = 0
    for origin, piece in pieces:
        batch = waiting.get(origin) or waiting.setdefault(origin, _PartialBatch())
        messages, characters = messages - batch.size, characters - batch.characters
        batch.add(piece)
        while batch.size >= BATCH_MESSAGES or batch.characters >= BATCH_CHARACTERS:
            yield origin, batch.take()
        messages, characters = messages + batch.size, characters + batch.characters
        if max(messages / BATCH_MESSAGES, characters / BATCH_CHARACTERS) > _WAITING_BATCHES:
            yield from _unfinished(waiting)
            waiting, messages, characters = {}, 0, 0
    yield from _unfinished(waiting)


class _PartialBatch:
    """The messages of one origin that have not been given out yet."""

    def __init__(self) -> None:
        self.messages = Columns.of([])
        self.size = self.characters = 0

    def add(self, piece: Iterable[Message]) -> None:
        self.messages.extend(piece)
        added = self.messages.text[self.size :]
        self.size, self.characters = self.size + len(added), self.characters + sum(map(len, added))

    def take(self) -> Columns:
        """As many of the first messages as fill a batch."""
        size = BATCH_MESSAGES
        if self.characters >= BATCH_CHARACTERS:
            size = min(size, 1 + bisect_left(list(accumulate(map(len, self.messages.text))), BATCH_CHARACTERS))
        taken, self.messages = self.messages[:size], self.messages[size:]
        self.size, self.characters = len(self.messages), sum(map(len, self.messages.text))
        return taken


def _unfinished(waiting: dict[Origin, _PartialBatch]) -> Iterator[tuple[Origin, Columns]]:
    return ((origin, batch.messages) for origin, batch in waiting.items() if batch.size)
