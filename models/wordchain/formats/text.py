"""Plain text, as lines, prose or events."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Literal, cast

from wordchain.formats.batches import Batch, Kind, Origin
from wordchain.formats.prose import sentences
from wordchain.formats.sources import Source
from wordchain.message import EVENT_SEPARATOR, Message

Mode = Literal["lines", "prose", "events"]


def messages_from(*columns: Iterable[object]) -> list[Message]:
    """Messages from columns of their first fields, in half the time that calling Message takes."""
    defaults = [repeat(Message._field_defaults[field]) for field in Message._fields[len(columns) :]]
    rows = zip(*columns, *defaults, strict=False)
    return cast(list[Message], list(map(tuple.__new__, repeat(Message), rows)))


def read_text(source: Source, mode: Mode) -> Iterator[Batch]:
    blocks = (lines for _, lines in source.line_blocks())
    texts: Iterable[Iterable[str]]
    if mode == "prose":
        texts = sentences(blocks)
    elif mode == "events":
        texts = (map(EVENT_SEPARATOR.join, map(str.split, lines)) for lines in blocks)
    else:
        texts = (map(str.strip, lines) for lines in blocks)
    origin = Origin(Kind.EVENTS if mode == "events" else Kind.TEXT)
    return (Batch(origin, messages_from(filter(None, block))) for block in texts)
