"""The best splices among some drafts. Scores are the log-odds that a splice reads well, less its other faults."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordchain.generate.cuts import Flags, Numbers, equal_pairs, top
from wordchain.generate.drafts import Draft, splice
from wordchain.generate.goals import Goal
from wordchain.generate.halves import Stretches
from wordchain.generate.novelty import LONGEST_RUN
from wordchain.generate.scoring import Scorer, Scores
from wordchain.text.tokens import Phrase

_WORTH_CUTTING = LONGEST_RUN + 8  # Words. A half with a longer excerpt than this is not used.
_SCORED = 200  # Splices whose seams are scored, of those with the best two halves. Seeds raise it.


class Rated(NamedTuple):
    draft: Draft
    reads_well: float  # The log-odds.
    adjustment: float  # For its length, its sources and what the goal favours.

    @property
    def score(self) -> float:
        return self.reads_well + self.adjustment


class _Pairs(NamedTuple):
    """The numbers of heads and tails that can be spliced."""

    heads: Numbers
    tails: Numbers

    def take(self, which: Numbers | Flags) -> "_Pairs":
        return _Pairs(self.heads[which], self.tails[which])


class Candidates:
    def __init__(self, drafts: list[Draft], penalty: Callable[[Draft], float], goal: Goal, scorer: Scorer) -> None:
        """`penalty` is taken off a splice's score."""
        self._goal, self._scorer, self._penalty = goal, scorer, penalty
        self._stretches = Stretches(drafts, self._guess, goal, scorer)
        self._cuts, self._head, self._tail = self._stretches.cuts, self._stretches.heads(), self._stretches.tails()

    def pivots(self, noise: Callable[[int], Scores]) -> Iterator[Phrase]:
        """The tokens before each cut that has all the seeds on one side, from the cut that promises most."""
        cuts, goal = self._cuts, self._goal
        promise = np.full(len(cuts.numbers), -np.inf)
        for halves, shared in (self._head, goal.order), (self._tail, 0):
            # The nearest length at which neither this half nor its partner's would quote too much.
            own = halves.words - shared
            least = np.maximum(halves.longest_excerpt * 10 // 7 + 1, halves.words + 1)
            length = np.maximum(np.minimum(goal.length, np.maximum(own * 10 // 3, own + 3)), least)
            cost = goal.cost(length, goal.excess(length, np.maximum(halves.longest_excerpt, length - own)))
            is_fit = (cuts.position[halves.cut] >= goal.order) & (halves.needs_met == goal.needs)
            np.maximum.at(promise, halves.cut[is_fit], (halves.score - cost)[is_fit])
        best = top(promise + noise(len(promise)), _SCORED)
        best = best[np.isfinite(promise[best])]
        with_a_perfect_partner = self._scorer.seam_scores(cuts, best, best)
        for cut in best[np.argsort(-promise[best] - with_a_perfect_partner - noise(len(best)))].tolist():
            yield tuple(cuts.keys[cut + 1 - goal.order : cut + 1])

    def splices(self, *, finished: bool) -> Iterator[Rated]:
        """Those that meet the goal's needs, best first. Unfinished ones quote or break a limit."""
        head, tail, pairs, guesses = self._head, self._tail, self._pairs, self._stretches.guesses
        length = head.words[pairs.heads] + tail.words[pairs.tails]
        excess = self._goal.excess(length, np.maximum(head.longest_excerpt[pairs.heads], self._tail_excerpts(pairs)))
        wanted = (excess == 0) == finished
        pairs, cost = pairs.take(wanted), self._goal.cost(length[wanted], excess[wanted])
        halves = head.score[pairs.heads] + tail.score[pairs.tails]
        best = top(halves - cost, _SCORED * (1 + 2 * len(self._goal.seeds)))
        pairs, cost = pairs.take(best), cost[best]
        ones, others = head.cut[pairs.heads], tail.cut[pairs.tails]
        scores = halves[best] + self._scorer.seam_scores(self._cuts, ones, others)
        reads_well = scores - guesses[ones] - guesses[others]
        for at in np.argsort(cost - scores).tolist():
            ends = head.trim[pairs.heads[at]], ones[at], others[at], tail.trim[pairs.tails[at]]
            draft = self._splice(*ends, float(reads_well[at]))
            bonus = self._goal.bonus(draft) if self._goal.bonus else 0
            yield Rated(draft, float(reads_well[at]), bonus - self._penalty(draft) - float(cost[at]))

    def _guess(self, draft: Draft) -> float:
        """A splice's own bonus and penalty are known only once it is made. Until then, its drafts' stand in."""
        return (self._goal.bonus(draft) / 2 if self._goal.bonus else 0) - self._penalty(draft)

    def _splice(self, start: int, one: int, other: int, stop: int, score: float) -> Draft:
        cuts, stretch = self._cuts, self._stretches.stretch
        head, tail = stretch(start, cuts.end[one] - 1), stretch(cuts.start[other], stop)
        return splice(head, int(one - start), tail, int(cuts.position[other]), score)

    @cached_property
    def _pairs(self) -> _Pairs:
        """A seam between two seeds may share one token fewer than the order."""
        goal, every_seed, found = self._goal, (1 << len(self._goal.seeds)) - 1, []
        for needs in range(every_seed + 1):
            is_head, is_tail = self._head.needs_met == needs, (self._tail.needs_met | needs) == goal.needs
            found.append(self._matches(is_head, is_tail, may_share_less=0 < needs < every_seed))
        return _Pairs(*map(np.concatenate, zip(*found, strict=True)))

    def _matches(self, is_head: Flags, is_tail: Flags, may_share_less: bool) -> _Pairs:
        """The flagged heads and tails, of different drafts, that have the same tokens before the cut."""
        cuts, head, tail, size = self._cuts, self._head, self._tail, max(1, self._goal.order - may_share_less)
        heads = np.flatnonzero(is_head & (head.cut - head.trim >= size) & (head.longest_excerpt <= _WORTH_CUTTING))
        tails = np.flatnonzero(
            is_tail & (cuts.position[tail.cut] >= size) & (tail.longest_excerpt <= _WORTH_CUTTING) & (tail.words > 0)
        )
        pivots = cuts.pivots(size)
        left, right = equal_pairs(pivots[head.cut[heads]], pivots[tail.cut[tails]])
        pairs = _Pairs(heads[left], tails[right])
        ones, others = head.cut[pairs.heads], tail.cut[pairs.tails]
        # Where the two go on alike, the next pair of cuts gives the same splice.
        return pairs.take((cuts.hashes[ones + 1] != cuts.hashes[others + 1]) & (cuts.owner[ones] != cuts.owner[others]))

    def _tail_excerpts(self, pairs: _Pairs) -> Numbers:
        """The tails' longest excerpts, given how many tokens each really shares with its head."""
        cuts, order = self._cuts, self._goal.order
        ones, others = self._head.cut[pairs.heads], self._tail.cut[pairs.tails]
        first_of_pivot, before_pivot = cuts.hashes[cuts.back(order - 1)], cuts.hashes[cuts.back(order)]
        shares_less = first_of_pivot[ones] != first_of_pivot[others]
        shares_more = before_pivot[ones] == before_pivot[others]
        untrimmed = self._stretches.tail_excerpts.take(others + np.where(shares_less, 1, -1 * shares_more), mode="clip")
        excerpts: Numbers = untrimmed - cuts.tail_words[self._tail.trim[pairs.tails]]
        return excerpts
