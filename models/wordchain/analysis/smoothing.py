"""A chain's counts as arrays, and the Witten-Bell probabilities that follow from them.

Text comes as `Encoder` gives it: messages in a row, with one 0 before, between and after them. Every number but
the first is a *step* to predict, so a message's end is predicted as its tokens are.
"""

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.uint32]
Codes = NDArray[np.uint64]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]


def _states(text: Tokens, order: int) -> Codes:
    """The state that each step leaves. No state reaches back into the message before."""
    states = text[:-1].astype(np.uint64)
    if order == 2:
        states <<= 32
        states[1:] |= text[:-2] * (text[1:-1] != 0)
    return states


class Tally:
    """How often each code occurs. Rows are in the order of the codes, and a last row of 0 stands for all others."""

    def __init__(self, codes: Codes) -> None:
        """Sorts `codes` in place, as `np.unique` would need twice the memory."""
        codes.sort()
        bounds = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1], True]).astype(np.int32)
        self.codes = codes[bounds[:-1]]
        self.counts = np.diff(bounds, append=bounds[-1])

    def rows(self, codes: Codes) -> Integers:
        rows = self.codes.searchsorted(codes)
        rows[self.codes.take(rows, mode="clip") != codes] = len(self.codes)
        return rows


class Vocabulary:
    """The tokens of a text. All unknown tokens are one more, as frequent as the tokens seen once put together."""

    def __init__(self, text: Tokens) -> None:
        self._tokens = Tally(text[1:].astype(np.uint64))
        counts = self._tokens.counts
        counts[-1] = max(1, np.count_nonzero(counts == 1))

    def __len__(self) -> int:
        return len(self._tokens.codes) - 1  # The end is no token.

    def unknown_share(self, text: Tokens) -> float:
        rows = self._tokens.rows(text[text != 0].astype(np.uint64))
        return float(np.mean(rows == len(self._tokens.codes)))

    def probabilities(self, text: Tokens) -> Floats:
        """Each step's probability, whatever came before it."""
        counts = self._tokens.counts
        shares: Floats = counts[self._tokens.rows(text[1:].astype(np.uint64))] / counts.sum()
        return shares


class StepCounts:
    """What follows each state of a text, at first or second order. Each method answers for every step of a text."""

    def __init__(self, text: Tokens, order: int) -> None:
        self._order = order
        self._states = Tally(_states(text, order))
        self._steps = Tally(_step_codes(self._state_rows(text), text))

    def ratios(self, text: Tokens) -> Floats:
        """The plain count ratio."""
        states = self._state_rows(text)
        return self._counts(states, text) / np.maximum(self._states.counts[states], 1)

    def smoothed(self, text: Tokens, lower: Floats) -> Floats:
        """The count ratio mixed with the order below, which weighs more the more varied a state's followers are."""
        states = self._state_rows(text)
        first, after = self._followers(states)
        variety = np.maximum(after - first, 1)
        mixed: Floats = (self._counts(states, text) + variety * lower) / (self._states.counts[states] + variety)
        return mixed

    def ranks(self, text: Tokens) -> tuple[Integers, Integers]:
        """How many of the state's followers are commoner than the step, and how many are as common (0 if unseen)."""
        states = self._state_rows(text)
        ranking = self._steps.codes & np.uint64(0xFFFFFFFF << 32)
        ranking |= self._steps.counts[:-1].view(np.uint32)
        ranking.sort()
        own = states.view(np.uint64) << 32 | self._counts(states, text).view(np.uint32)
        first_tied, after_tied = ranking.searchsorted(own), ranking.searchsorted(own, "right")
        return self._followers(states)[1] - after_tied, after_tied - first_tied

    def _state_rows(self, text: Tokens) -> Integers:
        return self._states.rows(_states(text, self._order))

    def _counts(self, states: Integers, text: Tokens) -> NDArray[np.int32]:
        return self._steps.counts[self._steps.rows(_step_codes(states, text))]

    def _followers(self, states: Integers) -> tuple[Integers, Integers]:
        """The range of rows that each state's steps take up."""
        rows = states.view(np.uint64)
        return self._steps.codes.searchsorted(rows << 32), self._steps.codes.searchsorted(rows + 1 << 32)


def _step_codes(states: Integers, text: Tokens) -> Codes:
    """The state's row in the high half and the next token in the low half, so a state's steps sort together."""
    codes = states.view(np.uint64) << np.uint64(32)
    codes |= text[1:]
    return codes
