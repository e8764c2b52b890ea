"""Tells a command for a bot from chat."""

import re
from collections.abc import Callable, Iterable

COMMON_PREFIXES = tuple("!?$./+-%&=;>~")


def command_test(prefix: str = "!", other_prefixes: Iterable[str] = COMMON_PREFIXES) -> Callable[[str], object]:
    """A test by which "?rank", ";;play", "t!profile" and "!8ball" are commands, and "/etc/fstab" and "$5" are not."""
    others = "|".join(re.escape(other) for other in other_prefixes if other) or "(?!)"
    return re.compile(
        rf"{re.escape(prefix)}(?i:markov|chain)\b"
        rf"|(?:(?:{others})|!!|;;|[a-zA-Z]{{1,2}}!)(?:[^\W\d_][\w-]+|8ball)(?:\s|$)"
    ).match
