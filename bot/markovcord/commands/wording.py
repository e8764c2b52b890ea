"""Small pieces of presentation, shared by the chat commands and the command line."""

import re
from collections.abc import Sequence
from math import ceil

from markovcord.service.erasure import Outcome

SMALL = "-# "
"""Starts a line of small print."""

_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """With nothing that a terminal would obey."""
    return _CONTROL.sub("\ufffd", text)


def code(text: str) -> str:
    """Somebody's text as a short code span, where markdown, links and mentions do nothing."""
    shown = " ".join(text.replace("`", "ˋ").split())
    return f"`{shown[:39] + '…' if len(shown) > 40 else shown or ' '}`"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 12, conjunction: str = "and") -> str:
    """As in "a, b and c", or "a, b and 5 more"."""
    shown = list(names) if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def duration(seconds: float) -> str:
    """Rounded, in the largest unit that gives a whole number or at least two."""
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= 2 * size or round(seconds) == size:
            return counted(round(seconds / size), unit)
    return counted(round(seconds), "second")


def time_left(seconds: float) -> str:
    """Rounded up to the minute, so that a mute of two hours has two hours left when it has just begun."""
    return duration(60 * ceil(seconds / 60))


def percent(share: float) -> str:
    return f"{100 * share:.3g}%" if share == 0 or share >= 1e-4 else "<0.01%"


def one_in(log10: float) -> str:
    return (
        f"1 in {10**-log10:,.{1 if log10 > -1 else 0}f}".removesuffix(".0") if log10 > -15 else f"1 in 10^{-log10:.0f}"
    )


def unfinished(outcome: Outcome) -> str:
    """What to say of an erasure that partly failed, or nothing. Chat gets no count, which would span channels."""
    causes = "; ".join(dict.fromkeys(failure.cause for failure in outcome.failures))
    return f"The erasure is not complete ({causes}). The bot will keep trying until it is." if causes else ""


def on_off(is_on: bool) -> str:
    return "on" if is_on else "off"
