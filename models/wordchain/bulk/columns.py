"""Many messages, held a field at a time. That is several times quicker to work on than a tuple for each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress, count, pairwise, starmap
from operator import iadd, not_
from typing import Any, Self, TypeVar

from msgspec import msgpack

from wordchain.message import Author, Message

K = TypeVar("K")


@dataclass
class Columns:
    """A list for each field of `Message`."""

    text: list[str]
    author: list[Author | None]
    id: list[int | None]
    sent: list[float | None]
    thread: list[int | None]
    edited: list[int]
    cut: list[bool]

    @classmethod
    def of(cls, messages: Sequence[tuple[Any, ...]]) -> Self:
        return cls(*map(list, zip(*messages, strict=True))) if messages else cls.of_texts([])

    @classmethod
    def of_texts(cls, texts: list[str], author: Author | None = None) -> Self:
        others: Sequence[Any] = Message("", author)[1:]
        return cls(texts, *([value] * len(texts) for value in others))

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        return cls(**msgpack.decode(data))

    def packed(self) -> bytes:
        """As MessagePack, which takes a quarter of pickle's time."""
        return msgpack.encode(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Columns.unpacked, (self.packed(),)

    def __len__(self) -> int:
        return len(self.text)

    def __iter__(self) -> Iterator[Message]:
        return starmap(Message, self.rows())

    def __getitem__(self, which: slice) -> "Columns":
        return Columns(*(column[which] for column in vars(self).values()))

    def extend(self, messages: Iterable[Message]) -> None:
        more = vars(messages).values() if isinstance(messages, Columns) else zip(*messages, strict=True)
        for column, values in zip(vars(self).values(), more, strict=False):
            column += values

    def rows(self) -> Iterator[tuple[Any, ...]]:
        return zip(*vars(self).values(), strict=True)

    def where(self, conditions: Sequence[object]) -> "Columns":
        """The messages whose condition is true."""
        if all(conditions):
            return self
        dropped = compress(count(), map(not_, conditions))  # Usually few, so the rest are copied a stretch at a time.
        kept = [slice(after + 1, before) for after, before in pairwise([-1, *dropped, len(self)])]
        return Columns(*(reduce(iadd, map(column.__getitem__, kept)) for column in vars(self).values()))

    def grouped(self, keys: Iterable[K]) -> dict[K, "Columns"]:
        """The messages by their keys, of which each has one."""
        rows = defaultdict(list)
        for key, row in zip(keys, self.rows(), strict=True):
            rows[key].append(row)
        return {key: Columns.of(some) for key, some in rows.items()}

    def keep(self, conditions: Sequence[object], skipped: Counter[str], reason: str) -> "Columns":
        """As `where`, and the others are counted as skipped for that reason."""
        kept = self.where(conditions)
        skipped[reason] += len(self) - len(kept)
        return kept
