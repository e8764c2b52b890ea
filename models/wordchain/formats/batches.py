"""What every reader takes and gives: a `Reading`, and batches of messages that each have one origin."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, NamedTuple

from wordchain.bulk.columns import Columns
from wordchain.message import Author, Message

# Where a file has several origins, these four decide the order of its messages and so the digest by which a store
# knows it again. They must not change.
BATCH_MESSAGES = 5_000
BATCH_CHARACTERS = 1_000_000
_STEP = 250  # Messages that are added to a batch between two looks at its size.
_WAITING_BATCHES = 16

_GIVEN_CHARACTERS = 400_000  # An import holds several batches, and indexing one takes a hundred times its size.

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
    """Turn pieces of any size into large batches, even when origins alternate. Each origin keeps its order."""
    return ((origin, part) for origin, batch in _full_batches(pieces) for part in _split(batch))


def _full_batches(pieces: Iterable[Batch]) -> Iterator[tuple[Origin, Columns]]:
    waiting: dict[Origin, _PartialBatch] = {}
    messages = characters = 0
    for origin, piece in pieces:
        batch = waiting.get(origin) or waiting.setdefault(origin, _PartialBatch())
        messages, characters = messages - batch.size, characters - batch.characters
        for full in batch.add(piece):
            yield origin, full
        messages, characters = messages + batch.size, characters + batch.characters
        if max(messages / BATCH_MESSAGES, characters / BATCH_CHARACTERS) > _WAITING_BATCHES:
            yield from _unfinished(waiting)
            waiting, messages, characters = {}, 0, 0
    yield from _unfinished(waiting)


class _PartialBatch:
    """A batch that is not yet full."""

    def __init__(self) -> None:
        self.messages, self.size, self.characters = Columns.of([]), 0, 0

    def add(self, piece: list[Message] | Columns) -> Iterator[Columns]:
        """Take the messages in, and give out the batches that they fill."""
        at = 0
        while taken := piece[at : at + min(BATCH_MESSAGES - self.size, _STEP)]:
            self.messages.extend(taken)
            self.characters += sum(map(len, self.messages.text[self.size :]))
            at, self.size = at + len(taken), self.size + len(taken)
            if self.size == BATCH_MESSAGES or self.characters >= BATCH_CHARACTERS:
                yield self.messages
                self.messages, self.size, self.characters = Columns.of([]), 0, 0


def _unfinished(waiting: dict[Origin, _PartialBatch]) -> Iterator[tuple[Origin, Columns]]:
    return ((origin, batch.messages) for origin, batch in waiting.items() if batch.size)


def _split(batch: Columns) -> Iterator[Columns]:
    """In halves, until each is small enough."""
    if len(batch) == 1 or sum(map(len, batch.text)) <= _GIVEN_CHARACTERS:
        yield batch
    else:
        yield from _split(batch[: len(batch) // 2])
        yield from _split(batch[len(batch) // 2 :])
