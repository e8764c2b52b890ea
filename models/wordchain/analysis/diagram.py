"""The part of a chain that a picture shows."""

from dataclasses import dataclass
from typing import NamedTuple

from wordchain.text.tokens import Phrase

START: Phrase = ("", "")
END: Phrase = ("",)


class Arrow(NamedTuple):
    """A step between two states. A state is START, END, or the last one or two tokens said."""

    source: Phrase
    target: Phrase
    count: int  # type: ignore[assignment]
    probability: float


@dataclass(frozen=True)
class Diagram:
    arrows: list[Arrow]
    focus: list[Phrase]  # The states that were asked about.
    complete: bool  # Every arrow that leaves these states is here.
