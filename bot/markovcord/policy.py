"""What may be learned and from whom, wherever it comes from."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import inf

from markovcord.config import Config
from markovcord.settings import Settings
from wordchain.bulk.columns import Columns
from wordchain.message import Author
from wordchain.text.blocklist import Blocklist

_blocklist = lru_cache(32)(Blocklist)


class Policy:
    def __init__(self, config: Config) -> None:
        self._config = config
        prefixes = "|".join(re.escape(prefix) for prefix in config.other_prefixes if prefix) or "(?!)"
        ours = re.escape(config.prefix)
        # "?rank", ";;play", "t!profile" and "!8ball" are commands. "...and", "/etc/fstab" and "$5" are not.
        self.is_command = re.compile(
            rf"{ours}(?i:markov|chain)\b|(?:(?:{prefixes})|!!|;;|[a-zA-Z]{{1,2}}!)(?:[^\W\d_][\w-]+|8ball)(?:\s|$)"
        ).match

    def blocklist(self, settings: Settings) -> Blocklist:
        return _blocklist((*self._config.blocklist, *settings.blocked))

    def oldest_kept(self) -> float:
        days = self._config.retention_days
        return time.time() - days * 86400 if days else -inf

    def may_imitate(self, settings: Settings, asker: Author, member: Author) -> bool:
        imitation = self._config.imitation
        return asker == member or (imitation != "nobody" and settings.mimic.get(str(member), imitation == "everyone"))

    def admit(self, settings: Settings, messages: Columns, skipped: Counter[str]) -> Columns:
        """The messages that may be stored. One with a blocked word keeps only its id, so that an edit can mend it."""
        if settings.opted_out or settings.erased:
            barred = settings.erased | dict.fromkeys(settings.opted_out, inf)  # Until when, by member.
            said = zip(map(str, messages.author), messages.sent, strict=True)
            # A message with no date may be one of those that were erased.
            is_welcome = [author not in barred or (sent or 0) > barred[author] for author, sent in said]
            messages = sifted(messages, is_welcome, skipped, "from members who opted out or were erased")
        if self._config.retention_days:
            oldest = self.oldest_kept()
            is_recent = [not sent or sent >= oldest for sent in messages.sent]
            messages = sifted(messages, is_recent, skipped, "older than the retention period")
        for at in self.blocklist(settings).blocked(messages.text):
            skipped["with blocked words"] += 1
            messages.text[at] = ""
        return messages


def sifted(messages: Columns, conditions: Sequence[object], skipped: Counter[str], reason: str) -> Columns:
    """The messages whose condition is true. The others are counted as skipped."""
    kept = messages.where(conditions)
    skipped[reason] += len(messages) - len(kept)
    return kept
