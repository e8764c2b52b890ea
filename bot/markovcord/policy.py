"""What may be learned and from whom, wherever it comes from."""

import re
import time
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from markovcord.config import Config
from markovcord.settings import Settings
from wordchain.blocklist import Blocklist
from wordchain.message import Author, Message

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
        return time.time() - days * 86400 if days else float("-inf")

    def may_imitate(self, settings: Settings, asker: Author, member: Author) -> bool:
        imitation = self._config.imitation
        return asker == member or (imitation != "nobody" and settings.mimic.get(str(member), imitation == "everyone"))

    def admit(self, settings: Settings, messages: Iterable[Message], skipped: Counter[str]) -> list[Message]:
        """The messages that may be stored. One with a blocked word keeps only its id, so that an edit can mend it."""
        blocklist, oldest = self.blocklist(settings), self.oldest_kept()
        if not (blocklist or settings.opted_out or settings.erased or self._config.retention_days):
            return list(messages)
        admitted = []
        for message in messages:
            author, sent = str(message.author), message.sent or time.time()
            if author in settings.opted_out or sent <= settings.erased.get(author, float("-inf")):
                skipped["from members who opted out or were erased"] += 1
            elif sent < oldest:
                skipped["older than the retention period"] += 1
            elif blocklist.blocks(message.text):
                skipped["with blocked words"] += 1
                admitted.append(message._replace(text=""))
            else:
                admitted.append(message)
        return admitted
