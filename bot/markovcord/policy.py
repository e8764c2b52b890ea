"""What may be learned and from whom, and what may be said, wherever it comes from."""

import re
import time
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from math import inf

import regex

from markovcord.config import Config
from markovcord.settings import Location, Settings
from wordchain.bulk.columns import Columns
from wordchain.message import Author, Message
from wordchain.text.blocklist import SLURS, Blocklist
from wordchain.text.cleaning import command_test

_blocklist = lru_cache(64)(Blocklist)
_IGNORED = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cc}\u2800]")
_LAYOUT = re.compile(r"^(?:[\s>\\]|(?:#+|-#?)\s)+")
_DISCORD_EPOCH = 1_420_070_400_000  # In milliseconds.
_FARTHEST_ZONE = 14 * 3600  # Seconds ahead of UTC.


def time_of(discord_id: int) -> float:
    """The Unix time that a Discord id holds."""
    return ((discord_id >> 22) + _DISCORD_EPOCH) / 1000


def is_barred(settings: Settings, message: Message) -> bool:
    """Whether a stored message is one that its author's opt-out or erasure covers."""
    member = str(message.author)
    return member in settings.opted_out or (
        member in settings.erased and latest_sent(message) <= settings.erased[member]
    )


def latest_sent(message: Message) -> float:
    """A store keeps whole seconds. A Discord id has the fraction, and otherwise the end of the second is taken."""
    second = int(message.sent or 0)
    by_id = time_of(message.id or 0)
    return by_id if int(by_id) == second else second + 1


def _earliest_sent(id: int | None, sent: float | None) -> float:
    """A file's time may be a local one that was read as UTC. Only a Discord id can settle that."""
    if sent is None:
        return 0
    return time_of(id) if id and abs(time_of(id) - sent) <= _FARTHEST_ZONE + 60 else sent - _FARTHEST_ZONE


class Policy:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.is_command = command_test(config.prefix, config.other_prefixes)

    def starts_like_a_command(self, text: str, more_prefixes: Iterable[str] = ()) -> bool:
        """Whether a bot might obey the text. Stricter than `is_command`, which must not lose real chat."""
        prefixes = tuple(filter(None, (self._config.prefix, *self._config.other_prefixes, *more_prefixes)))
        shown = _IGNORED.sub("", unicodedata.normalize("NFKC", text))
        for start in {shown, shown.lstrip(" >"), _LAYOUT.sub("", shown)}:
            after_prefix = (start[len(prefix) :] for prefix in prefixes if start.startswith(prefix))
            if start.startswith("<@") or self.is_command(start) or any(rest[:1].isalpha() for rest in after_prefix):
                return True
        return False

    def blocklist(self, settings: Settings, *, with_slurs: bool = False) -> Blocklist:
        return _blocklist((*self._config.blocklist, *settings.blocked, *(SLURS if with_slurs else ())))

    def censored(self, text: str) -> str:
        """With any slur blanked out. Sentences never hold one, but an answer may repeat what a member typed."""
        slurs = _blocklist(SLURS)
        if not slurs.blocks(text):
            return text
        return re.sub(r"[^\s`]+", lambda word: "▒▒▒" if slurs.blocks(word[0]) else word[0], text)

    def chime_gap(self, settings: Settings, location: Location) -> float:
        """The least time between two chimes in a channel, in seconds."""
        chosen = location.look_up(settings.chime_gap, None)
        if chosen is None:
            return self._config.chime_cooldown_seconds
        return max(chosen, self._config.min_chime_cooldown_seconds)

    def oldest_kept(self) -> float:
        days = self._config.retention_days
        return time.time() - days * 86400 if days else -inf

    def may_imitate(self, settings: Settings, member: Author) -> bool:
        """Whether others may imitate the member, and see them named."""
        imitation = self._config.imitation
        if imitation == "nobody" or str(member) in settings.opted_out:
            return False
        return settings.mimic.get(str(member), imitation == "everyone")

    def admit(
        self, settings: Settings, messages: Columns, skipped: Counter[str], *, is_imported: bool = False
    ) -> Columns:
        """The messages that may be stored. One with a blocked word keeps only its id, so that an edit can mend it."""
        if barred := settings.barred_until():
            times = map(_earliest_sent, messages.id, messages.sent) if is_imported else messages.sent
            said = zip(map(str, messages.author), times, strict=True)
            # A message with no date may be one of those that were erased.
            is_welcome = [author not in barred or (sent or 0) > barred[author] for author, sent in said]
            messages = messages.keep(is_welcome, skipped, "from members who opted out or were erased")
        if self._config.retention_days:
            oldest = self.oldest_kept()
            is_recent = [not sent or sent >= oldest for sent in messages.sent]
            messages = messages.keep(is_recent, skipped, "older than the retention period")
        for at in self.blocklist(settings).blocked(messages.text):
            skipped["with blocked words"] += 1
            messages.text[at] = ""
        return messages
