"""Join two walks: search on from the end of one and back from the start of the other until they share a state."""

from collections import Counter
from collections.abc import Sequence
from heapq import heappop, heappush
from random import Random
from typing import NamedTuple

from wordchain.chain import Chain, TokenisedMessage
from wordchain.generate.walk import BACKWARDS, FORWARDS, Walk, hop, state_of
from wordchain.text.tokens import EDGE, Phrase

_REACH = 6  # Tokens read from each message.
_SEAM_COST = 2.5  # In tokens.
_REVISIT_COST = 0.6  # Makes the search leave a state that it has drawn from many times.
_DRAWS = 2


class _Trail(NamedTuple):
    """How a state was reached: `length` tokens along a line, after the parent's trail."""

    cost: float
    parent: "_Trail | None"
    line: TokenisedMessage
    start: int
    length: int


class _Front:
    """The states that can be reached from one end of a walk."""

    def __init__(self, chain: Chain, walk: Walk, direction: int, order: int) -> None:
        self._chain, self._direction, self._order = chain, direction, order
        self._outward = walk[::direction]
        root = state_of(self._outward, direction, order)
        self.reached = {root: _Trail(0, None, *self._outward[-1], 0)}
        self.queue: list[tuple[float, Phrase]] = [(0, root)]
        self._draws: Counter[Phrase] = Counter()

    def advance(self, rng: Random) -> list[Phrase]:
        """Read on from the most promising state, in some other messages. Returns the new states."""
        priority, state = heappop(self.queue)
        trail, frequency = self.reached[state], self._chain.frequency(state)
        if frequency == 1 and trail.parent and trail.length < _REACH:
            return []
        self._draws[state] += _DRAWS
        if self._draws[state] < 2 * frequency - 1:
            heappush(self.queue, (priority + _REVISIT_COST, state))
        steps = filter(None, (hop(self._chain, state, self._direction, rng) for _ in range(min(_DRAWS, frequency))))
        return [new for line, at in steps for new in self._read(trail, line, at)]

    def _read(self, parent: _Trail, line: TokenisedMessage, start: int) -> list[Phrase]:
        found = []
        for length in range(1, _REACH + 1):
            at = start + length * self._direction
            if line.keys[at] == EDGE:
                break
            low = at - self._order + 1 if self._direction == FORWARDS else at
            state = line.keys[low : low + self._order]
            if state not in self.reached:
                cost = parent.cost + _SEAM_COST + length + 3 * line.message.cut
                self.reached[state] = _Trail(cost, parent, line, start, length)
                # Short words are common ones, and common states are where two searches meet.
                heappush(self.queue, (cost / 2 + sum(map(len, state)) / 3, state))
                found.append(state)
        return found

    def walk_to(self, state: Phrase) -> Walk:
        steps: Walk = []
        trail = self.reached[state]
        while trail.parent is not None:
            steps[:0] = [(trail.line, trail.start + n * self._direction) for n in range(1, trail.length + 1)]
            trail = trail.parent
        return (self._outward + steps)[:: self._direction]


def bridge(chain: Chain, left: Walk, right: Walk, order: int, effort: int, rng: Random) -> Walk | None:
    """One walk that begins with `left` and ends with `right`, found within `effort` advances."""
    ahead, behind = _Front(chain, left, FORWARDS, order), _Front(chain, right, BACKWARDS, order)
    for _ in range(effort):
        live = [front for front in (ahead, behind) if front.queue]
        if not live or any(len(front.reached) == 1 and not front.queue for front in (ahead, behind)):
            break
        front = min(live, key=lambda front: len(front.reached))
        meetings = [state for state in front.advance(rng) if state in ahead.reached and state in behind.reached]
        if meetings:
            state = min(meetings, key=lambda state: ahead.reached[state].cost + behind.reached[state].cost)
            return ahead.walk_to(state) + behind.walk_to(state)[order:]
    return None


def join(chain: Chain, walks: Sequence[Walk], order: int, effort: int, rng: Random) -> Walk | None:
    """One walk through them all, in the given order where the chain allows."""
    joined = walks[0]
    for walk in walks[1:]:
        longer = bridge(chain, joined, walk, order, effort, rng) or bridge(chain, walk, joined, order, effort, rng)
        if longer is None:
            return None
        joined = longer
    return joined
