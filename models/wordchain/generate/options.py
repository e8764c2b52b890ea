"""What a caller may ask of a reply."""

from collections.abc import Callable
from dataclasses import dataclass

from wordchain.errors import InputError
from wordchain.generate.sampling import RecentSources
from wordchain.message import Author

MAX_CHARACTERS = 1200

_MOST_MIN_WORDS = 150


@dataclass(frozen=True)
class Options:
    order: int = 2
    start: str = ""
    """The words to begin with."""
    min_words: int | None = None
    max_words: int | None = None
    max_chars: int | None = None
    is_conversation: bool = False
    """The prompt is a chat message to answer, and never a list of seeds."""
    accept: Callable[[str], bool] = lambda text: True
    """A last check of each finished text."""
    may_mention: Callable[[Author], bool] = lambda member: True
    """Whether a member whom the prompt names may be named in the reply. Nobody else ever is."""
    recent: RecentSources | None = None

    def __post_init__(self) -> None:
        if self.order not in (1, 2, 3):
            raise InputError(f"The order is 1, 2 or 3, not {self.order}.")
        for name in "min_words", "max_words", "max_chars":
            if (limit := getattr(self, name)) is not None and (not isinstance(limit, int) or limit < 1):
                raise InputError(f"{name} is a whole number from 1 up, not {limit!r}.")
        if self.min_words and self.min_words > (self.max_words or self.min_words):
            raise InputError(f"min_words is {self.min_words}, which is more than max_words.")
        if self.min_words and self.min_words > _MOST_MIN_WORDS:
            raise InputError(f"min_words can be at most {_MOST_MIN_WORDS}.")

    @property
    def character_limit(self) -> int:
        return min(self.max_chars or MAX_CHARACTERS, MAX_CHARACTERS)
