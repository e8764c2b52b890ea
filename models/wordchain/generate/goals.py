"""What a search is for, and what it costs to miss that."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from wordchain.generate.cuts import Numbers
from wordchain.generate.drafts import Draft
from wordchain.generate.novelty import LONGEST_RUN, allowance
from wordchain.text.tokens import Phrase

_EXCESS_COST = 0.8  # For each word beyond what the rule on quoting or a limit allows.
_ALLOWANCES = np.array([allowance(length) for length in range(2 * LONGEST_RUN)])


@dataclass(frozen=True)
class Goal:
    """Lengths are in words."""

    length: int
    order: int = 2
    shortest: int = 1
    longest: float = inf
    seeds: Sequence[Phrase] = ()
    """It has them all. One that begins with EDGE is its start."""
    last_words: Collection[str] = ()
    """It ends on one of these, if there are any."""
    bonus: Callable[[Draft], float] | None = None
    length_cost: float = 0.9  # For each unit of log(length / wanted length).

    @property
    def needs(self) -> int:
        """A bit for each seed, and one for the ending."""
        return (1 << (len(self.seeds) + bool(self.last_words))) - 1

    def excess(self, length: Numbers, longest_excerpt: Numbers) -> Any:
        """By how many words each splice quotes too much or breaks a limit."""
        beyond_limits = np.maximum((self.shortest - length) / 2, length - self.longest)  # Growing is the easier.
        return np.maximum(longest_excerpt - _ALLOWANCES.take(length, mode="clip"), 0) + np.maximum(beyond_limits, 0)

    def cost(self, length: Numbers, excess: Any) -> Any:
        return self.length_cost * abs(np.log(np.maximum(length, 1) / self.length)) + _EXCESS_COST * excess
