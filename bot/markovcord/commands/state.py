"""The little that chat commands remember between messages. All of it is bounded, and none of it reaches the disk."""

import time
from collections.abc import Awaitable, Callable, Hashable
from math import inf
from typing import TYPE_CHECKING, NamedTuple

from cachetools import LRUCache, TTLCache

from markovcord.service.core import Service
from wordchain.generate.replies import Source
from wordchain.generate.sampling import RecentSources

if TYPE_CHECKING:
    from markovcord.commands.context import CommandContext

BURST = 10
BUTTON_SECONDS = 15 * 60

_LONGEST_GAME = 120


class Cooldown:
    """Allows a burst, and then one every `interval` seconds."""

    def __init__(self, burst: int, interval: float) -> None:
        self._burst, self._interval = burst, interval
        self._rested_at: LRUCache[Hashable, float] = LRUCache(10_000)

    def spend(self, key: Hashable) -> bool:
        """Use one up, if there is one."""
        now, rested_at = time.monotonic(), self._rested_at.get(key, -inf)
        if is_ready := rested_at - now <= (self._burst - 1) * self._interval:
            self._rested_at[key] = max(rested_at, now) + self._interval
        return is_ready


class Offer(NamedTuple):
    """What a message's buttons do."""

    prefix: str  # Of the command that made them.
    was_slash: bool  # That command was a slash command, or came from the Apps menu.
    on_press: Callable[["CommandContext", int], Awaitable[None]]  # Given who pressed, and which button.


class ChatState:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.is_standalone = False
        rate = service.config.commands_per_minute
        self.commands = Cooldown(BURST, 60 / rate if rate else 0)
        self.warnings = Cooldown(1, 30)
        self.opt_outs = Cooldown(1, 30)
        self.chimed_at: LRUCache[int, float] = LRUCache(10_000)  # By channel.
        # By channel or thread, and then by reply, with None for its latest.
        self.sources: LRUCache[tuple[int, int | None], list[Source]] = LRUCache(4000)
        self.recent: LRUCache[int, RecentSources] = LRUCache(1000)  # By channel.
        self.offers: TTLCache[str, Offer] = TTLCache(4000, BUTTON_SECONDS)
        self.games: TTLCache[int, bool] = TTLCache(4000, _LONGEST_GAME)  # By channel or thread, while one is on.
