"""What an import did, and what to tell the user about it."""

import re
from collections import Counter
from dataclasses import dataclass, field

from wordchain.formats import Reading
from wordchain.message import Author

ALREADY_LEARNED, ALREADY_IMPORTED = "already learned", "already imported"

_ANONYMOUS = "Some of it names no author, so it cannot be erased member by member, only all together."
_PLURAL = re.compile(r"\b(attachment|command|file|message)s\b")
_OUTSIZE_SHARE = 0.15
_TOO_FEW_TO_JUDGE = 20


@dataclass
class Report(Reading):
    label: str = ""  # Names the import, to undo it.
    learned: int = 0
    channels: list[int] = field(default_factory=list)
    authors: Counter[Author | None] = field(default_factory=Counter)  # Messages in the file, by author.
    matched_authors: set[Author] = field(default_factory=set)  # Those that were asked for or against, and found.

    @property
    def is_anonymous(self) -> bool:
        return None in self.authors

    @property
    def has_failed(self) -> bool:
        """Whether nothing of the file is in the model, from now or from before."""
        return not (self.learned or self.skipped[ALREADY_LEARNED] or self.skipped[ALREADY_IMPORTED])

    def add(self, other: "Report") -> None:
        """Count another file in."""
        self.learned += other.learned
        self.channels = list(dict.fromkeys([*self.channels, *other.channels]))
        self.skipped.update(other.skipped)
        self.authors.update(other.authors)
        self.matched_authors |= other.matched_authors
        self.names |= other.names
        self.hints |= other.hints

    def notes(self) -> list[str]:
        """Sentences on what was left out and why. None of them quotes the file."""
        notes = [_skipped(number, reason) for reason, number in (+self.skipped).most_common()]
        if self.has_failed:
            return [*notes, *sorted(self.hints)] or ["It holds no messages."]
        if self.learned and self.is_anonymous:
            notes.append(_ANONYMOUS)
        return notes

    def outsize_author(self) -> tuple[Author, float] | None:
        """An author who wrote far more than the others, as a bridge or a bot does, and their share."""
        counts = {author: count for author, count in self.authors.items() if author is not None}
        total = sum(counts.values())
        if len(counts) < 3 or total < _TOO_FEW_TO_JUDGE:
            return None
        author = max(counts, key=counts.__getitem__)
        usual = (total - counts[author]) / (len(counts) - 1)
        share = counts[author] / total
        return (author, share) if share >= _OUTSIZE_SHARE and counts[author] >= 2 * usual else None


def _skipped(number: int, reason: str) -> str:
    """A reason either names what was skipped, in the plural, or says why, as "from bots" does."""
    if number == 1 and not reason.startswith("from "):
        reason = _PLURAL.sub(r"\1", reason)
    return f"Skipped {number:,} {reason}."
