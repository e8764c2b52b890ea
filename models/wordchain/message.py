"""What the model learns from."""

from typing import NamedTuple

Author = int | str

EVENT_SEPARATOR = "\x1f"
"""Joins the events of one sequence into a message's text, so that an event may hold spaces."""


class Message(NamedTuple):
    """One chat message, sentence or sequence of events."""

    text: str
    author: Author | None = None
    id: int | None = None
    sent: float | None = None  # Unix time, in seconds.
    thread: int | None = None
    edited: int = 0  # Unix time, in milliseconds. Of two versions, the later one wins.
    cut: bool = False  # Cleaning took something out, so the text may read like a stump.


def author_named(name: Author) -> Author:
    """Make "42" and 42 the same author."""
    text = str(name)
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 and int(text) < 1 << 63 else text
