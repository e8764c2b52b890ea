"""Grow a walk into a sentence of about a wanted length.

A plain walk changes message at every step it can, and reads like it. This one stays with a message for a few
words, then crosses to another that shares its last one or two tokens. Each crossing is a *seam*.
"""

from random import Random

from wordchain.chain import Chain, Step, TokenisedMessage
from wordchain.generate.novelty import LONGEST_RUN
from wordchain.generate.scoring import roughness
from wordchain.generate.voices import Voices
from wordchain.generate.walk import BACKWARDS, FORWARDS, Walk, has_ended, hop, keys_of, state_of
from wordchain.text.tokens import Phrase, is_word

_CHOICES = 3  # Occurrences to choose among at a seam.
_NEAR_ENOUGH = 7  # A choice that misses by no more than this many tokens, or their worth, is taken at once.
_COMMON = 200  # A state that occurs this often is sure to fork.
_OVERRUN = 30  # Tokens past the wanted length at which a walk is given up.


class Grower:
    def __init__(self, chain: Chain, voices: Voices, order: int, rng: Random, *, is_eager: bool) -> None:
        """An eager one crosses at every chance. It reads worse, but finds more of what is new in a small chain."""
        self._is_eager = is_eager
        self._chain, self._voices, self._order, self._rng = chain, voices, order, rng

    def complete(self, walk: Walk, want: int) -> Walk | None:
        """Extend the walk to a start and an end, with about `want` tokens in all."""
        first = self._rng.choice((FORWARDS, BACKWARDS))
        if walk[0][1] == 0:
            return self._extend(walk, FORWARDS, want, want)
        share = len(walk) + int(self._rng.random() * max(0, want - len(walk)))
        half = self._extend(walk, first, share, want, is_last=False)
        return half and self._extend(half, -first, want, want)

    def _extend(self, walk: Walk, direction: int, goal: int, want: int, is_last: bool = True) -> Walk | None:
        """Grow one end until it stops, aiming for `goal` steps."""
        outward = walk[::direction]
        line, at = outward[-1]
        state = state_of(outward, direction, self._order)
        if at - (len(state) - 1) * (direction == FORWARDS) not in line.find(state):
            if (step := hop(self._chain, state, direction, self._rng)) is None:
                return None
            line, at = step
        used = {line for line, _ in walk}
        run = sum(1 for other, _ in outward if other is line)
        stride = self._stride(want)
        while not has_ended(outward):
            is_quoting = run > LONGEST_RUN and sum(map(is_word, keys_of(outward[-run:]))) > LONGEST_RUN
            if is_quoting or len(outward) > want + _OVERRUN:
                return None
            left = _left(line, at, direction)
            length = len(outward) + left
            limit = min(LONGEST_RUN, 0.7 * (length if is_last else want))
            can_finish = run + left <= limit and abs(length - goal) <= 2 + goal // 3
            if not can_finish and (run >= stride or left <= 1) and len(outward) >= self._order + (outward[0][1] == 0):
                state = state_of(outward, direction, self._order)
                if step := self._cross(state, (line, at), direction, goal - len(outward), used):
                    (line, at), run, stride = step, self._order, self._stride(want)
                    used.add(line)
            at, run = at + direction, run + 1
            outward.append((line, at))
        return outward[::direction]

    def _stride(self, want: int) -> int:
        """How many tokens to take from a message before looking for a seam."""
        if self._is_eager:
            return 0
        longest = min(LONGEST_RUN - 3, want * 0.6)
        return max(self._order + 1, round(longest * (0.45 + 0.55 * self._rng.random())))

    def _cross(
        self, state: Phrase, here: Step, direction: int, wanted: int, used: set[TokenisedMessage]
    ) -> Step | None:
        """Another message that goes on differently from this state, with about `wanted` tokens to go."""
        best, least, avoid = None, float("inf"), here[0].keys[here[1] + direction]
        if not self._forks(state, avoid, direction):
            return None
        for _ in range(_CHOICES * (1 + 2 * len(self._voices.loud))):
            step = hop(self._chain, state, direction, self._rng)
            if step and step[0] not in used and step[0].keys[step[1] + direction] != avoid:
                if (miss := self._miss(here, step, direction, wanted)) <= _NEAR_ENOUGH:
                    return step
                if miss < least:
                    best, least = step, miss
        return best

    def _miss(self, here: Step, there: Step, direction: int, wanted: int) -> float:
        """How many tokens off the wanted length a crossing ends, with its other faults priced in tokens."""
        line, at = there
        flaws = roughness(*(here, (line, at + direction))[::direction]) + line.message.cut
        return abs(_left(line, at, direction) - wanted) + 8 * flaws + 50 * self._voices.is_loud(line)

    def _forks(self, state: Phrase, onward: str, direction: int) -> bool:
        """Whether any message goes on from the state in another way. The index tells without reading them."""
        frequency = self._chain.frequency
        path = (*state, onward) if direction == FORWARDS else (onward, *state)
        return frequency(state) > _COMMON or (frequency(state) > 1 and frequency(state) > frequency(path))


def _left(line: TokenisedMessage, at: int, direction: int) -> int:
    """Tokens between a place and the line's edge."""
    return len(line.keys) - 2 - at if direction == FORWARDS else at - 1
