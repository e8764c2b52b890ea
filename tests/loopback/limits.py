"""Rate limits: the headers on every answer, and the 429s."""

import asyncio
import math
import time
from dataclasses import dataclass, field
from typing import NamedTuple


class Limit(NamedTuple):
    requests: int
    seconds: float


class Throttled(NamedTuple):
    retry_after: float
    is_global: bool = False


@dataclass
class HeldPost:
    """A 429 for the next message that the bot sends or edits. It is not delivered until the test releases it."""

    is_global: bool = False
    is_waiting: asyncio.Event = field(default_factory=asyncio.Event)
    is_released: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class _Window:
    ends: float = -math.inf
    used: int = 0

    def take(self, limit: Limit) -> bool:
        if (now := time.monotonic()) >= self.ends:
            self.ends, self.used = now + limit.seconds, 0
        self.used += 1
        return self.used <= limit.requests

    @property
    def seconds_left(self) -> float:
        return max(0.001, self.ends - time.monotonic())


class RateLimits:
    """The limits start out of reach, since a test asks in a second what members would in an hour."""

    def __init__(self) -> None:
        self.per_route = Limit(10_000, 1)  # For each route and channel.
        self.overall = Limit(10_000, 1)
        self.refused: list[Throttled] = []
        self._routes: dict[tuple[str, object], _Window] = {}
        self._overall = _Window()
        self._blocked_until = -math.inf

    def like_discord(self) -> None:
        """The overall limit is documented. The routes' is not, and this one has been reported."""
        self.per_route, self.overall = Limit(5, 5), Limit(50, 1)

    def block_all(self, seconds: float) -> None:
        """Answer with the global 429 for a while."""
        self._blocked_until = time.monotonic() + seconds

    def admit(self, route: list) -> Throttled | dict[str, str]:
        """A refusal, or the headers for the answer."""
        bucket = "-".join(part for part in route if isinstance(part, str))
        major = next((part for part in route if isinstance(part, int)), None)
        window = self._routes.setdefault((bucket, major), _Window())
        if (wait := self._blocked_until - time.monotonic()) > 0:
            refusal = Throttled(wait, is_global=True)
        elif not self._overall.take(self.overall):
            refusal = Throttled(self._overall.seconds_left, is_global=True)
        elif not window.take(self.per_route):
            refusal = Throttled(window.seconds_left)
        else:
            return {
                "X-RateLimit-Bucket": bucket,
                "X-RateLimit-Limit": str(self.per_route.requests),
                "X-RateLimit-Remaining": str(self.per_route.requests - window.used),
                "X-RateLimit-Reset": f"{time.time() + window.seconds_left:.3f}",
                "X-RateLimit-Reset-After": f"{window.seconds_left + 0.001:.3f}",
            }
        self.refused.append(refusal)
        return refusal
