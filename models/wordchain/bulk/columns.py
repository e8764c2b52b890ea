"""Many messages, held a field at a time. That is several times quicker to work on than a tuple for each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

from wordchain.message import Author, Message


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
    def of(cls, messages: Sequence[Message]) -> Self:
        return cls(*map(list, zip(*messages, strict=True))) if messages else cls.of_texts([], None)

    @classmethod
    def of_texts(cls, texts: list[str], author: Author | None) -> Self:
        others: Sequence[Any] = Message("", author)[1:]
        return cls(texts, *([value] * len(texts) for value in others))

    def __len__(self) -> int:
        return len(self.text)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        return zip(*vars(self).values(), strict=True)

    def where(self, conditions: Sequence[object]) -> "Columns":
        """The messages whose condition is true."""
        if all(conditions):
            return self
        return Columns(*(list(compress(column, conditions)) for column in vars(self).values()))

    def keep(self, conditions: Sequence[object], skipped: Counter[str], reason: str) -> "Columns":
        """As `where`, and the others are counted as skipped for that reason."""
        kept = self.where(conditions)
        skipped[reason] += len(self) - len(kept)
        return kept
