"""The little that chat commands remember between messages. All of it is bounded, and none of it is text."""

import time
from collections.abc import Hashable

from markovcord.service.core import Service
from markovcord.service.recent import Recent
from wordchain.generate.replies import Source

BURST = 10


class Cooldown:
    """Allows a burst, and then one every `interval` seconds."""

    def __init__(self, burst: int, interval: float) -> None:
        self._burst, self._interval = burst, interval
        self._rested_at: Recent[float] = Recent(10_000)

    def is_ready(self, key: Hashable) -> bool:
        return self._rested_at.get(key, float("-inf")) - time.monotonic() <= (self._burst - 1) * self._interval

    def spend(self, key: Hashable) -> bool:
        """Use one up, if there is one."""
        if is_ready := self.is_ready(key):
            self._rested_at.put(key, max(self._rested_at.get(key, float("-inf")), time.monotonic()) + self._interval)
        return is_ready


class ChatState:
    def __init__(self, service: Service) -> None:
        self.service = service
        rate = service.config.commands_per_minute
        self.commands = Cooldown(BURST, 60 / rate if rate else 0)
        self.warnings = Cooldown(1, 30)
        self.opt_outs = Cooldown(1, 30)
        self.chimes = Cooldown(1, service.config.chime_cooldown_seconds)
        self.sources: Recent[list[Source]] = Recent(2000)  # By room, and by room and reply.
