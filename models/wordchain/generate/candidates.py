"""The best splices among some drafts. Scores are the log-odds that a splice reads well, less its other faults."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import numpy as np

from wordchain.generate.cuts import Cuts, Flags, Numbers, equal_pairs
from wordchain.generate.drafts import Draft, splice
from wordchain.generate.novelty import LONGEST_RUN, allowance
from wordchain.generate.scoring import Scorer, Scores
from wordchain.text.tokens import EDGE, Phrase

_EXCESS_COST = 0.8  # For each word beyond what the rule on quoting or a limit allows.
_WORTH_CUTTING = LONGEST_RUN + 8  # Words. A half with a longer excerpt than this is not used.
_SCORED = 170  # Splices whose seams are scored, of those with the best two halves. Seeds raise it.

_ALLOWANCES = np.array([allowance(length) for length in range(2 * LONGEST_RUN)])


@dataclass(frozen=True)
class Goal:
    """What to search for. Lengths are in words."""

    length: int
    order: int = 2
    shortest: int = 1
    longest: float = inf
    seeds: Sequence[Phrase] = ()
    """It has them all. One that begins with EDGE is its start."""
    ends_well: Callable[[Draft], bool] | None = None
    """It has the end of a draft that passes this."""
    bonus: Callable[[Draft], float] | None = None
    length_cost: float = 1.6  # For each unit of log(length / wanted length).

    @property
    def needs(self) -> int:
        """A bit for each seed, and one for the ending."""
        return (1 << (len(self.seeds) + (self.ends_well is not None))) - 1

    def excess(self, length: Numbers, longest_excerpt: Numbers) -> Any:
        """By how many words each splice quotes too much or breaks a limit."""
        beyond_limits = np.maximum((self.shortest - length) / 2, length - self.longest)  # Growing is the easier.
        return np.maximum(longest_excerpt - _ALLOWANCES.take(length, mode="clip"), 0) + np.maximum(beyond_limits, 0)

    def cost(self, length: Numbers, excess: Any) -> Any:
        return self.length_cost * abs(np.log(np.maximum(length, 1) / self.length)) + _EXCESS_COST * excess


class Rated(NamedTuple):
    score: float
    draft: Draft


class _Halves(NamedTuple):
    """Each cut's head, or each cut's tail."""

    score: Scores
    words: Numbers
    longest_excerpt: Numbers  # The most words that it has from one message, with those that a seam would share.
    needs_met: Numbers  # Bits of Goal.needs.


class _Pairs(NamedTuple):
    """Cuts that can be spliced: the head of one and the tail of another."""

    heads: Numbers
    tails: Numbers

    def take(self, which: Numbers | Flags) -> "_Pairs":
        return _Pairs(self.heads[which], self.tails[which])


class Candidates:
    def __init__(self, drafts: list[Draft], penalty: Callable[[Draft], float], goal: Goal, scorer: Scorer) -> None:
        """`penalty` is taken off a splice's score."""
        self._drafts, self._goal, self._scorer = drafts, goal, scorer
        self._cuts = cuts = Cuts(drafts, scorer.classify)
        self._penalty = penalty
        # A splice's own bonus and penalty are known only once it is made. Until then, its drafts' stand in.
        guesses = [goal.bonus(draft) / 2 - penalty(draft) if goal.bonus else -penalty(draft) for draft in drafts]
        self._guesses = np.array(guesses)[cuts.owner]
        token_scores = scorer.token_scores(cuts)
        head_excerpt, tail_excerpt = cuts.head_words.copy(), cuts.tail_words[cuts.back(goal.order)]
        for draft, start in zip(drafts, cuts.edges.tolist(), strict=False):
            if draft.seams:
                for seam in draft.seams:
                    token_scores[start + seam.at + 1] -= _further_seam_cost(seam.score)
                own_cuts = slice(start, start + len(draft.keys) + 1)
                head_excerpt[own_cuts], tail_excerpt[own_cuts] = _longest_excerpts(draft, goal.order)
        head_score, tail_score = cuts.sums(token_scores)
        head_needs, tail_needs = self._needs_met()
        self._head = _Halves(head_score + self._guesses, cuts.head_words, head_excerpt, head_needs)
        self._tail = _Halves(tail_score + self._guesses, cuts.tail_words, tail_excerpt, tail_needs)

    def pivots(self, noise: Callable[[int], Scores]) -> Iterator[Phrase]:
        """The tokens before each cut that has all the seeds on one side, from the cut that promises most."""
        cuts, goal = self._cuts, self._goal
        promise = np.full(len(cuts.numbers), -inf)
        for halves, shared in (self._head, goal.order), (self._tail, 0):
            # The nearest length at which neither this half nor its partner's would quote too much.
            own = halves.words - shared
            least = np.maximum(halves.longest_excerpt * 10 // 7 + 1, halves.words + 1)
            length = np.maximum(np.minimum(goal.length, np.maximum(own * 10 // 3, own + 3)), least)
            cost = goal.cost(length, goal.excess(length, np.maximum(halves.longest_excerpt, length - own)))
            is_fit = (cuts.position >= goal.order) & (halves.needs_met == goal.needs)
            promise = np.maximum(promise, np.where(is_fit, halves.score - cost, -inf))
        best = _top(promise + noise(len(promise)), _SCORED)
        best = best[np.isfinite(promise[best])]
        with_a_perfect_partner = self._scorer.seam_scores(cuts, best, best)
        for cut in best[np.argsort(-promise[best] - with_a_perfect_partner - noise(len(best)))]:
            draft, at = self._side(cut)
            yield draft.keys[at - goal.order : at]

    def splices(self, *, finished: bool) -> Iterator[Rated]:
        """Those that meet the goal's needs, best first. Unfinished ones quote or break a limit."""
        head, tail, pairs = self._head, self._tail, self._pairs
        length = head.words[pairs.heads] + tail.words[pairs.tails]
        excess = self._goal.excess(length, np.maximum(head.longest_excerpt[pairs.heads], self._tail_excerpts(pairs)))
        wanted = (excess == 0) == finished
        pairs, cost = pairs.take(wanted), self._goal.cost(length[wanted], excess[wanted])
        halves = head.score[pairs.heads] + tail.score[pairs.tails]
        best = _top(halves - cost, _SCORED * (1 + 2 * len(self._goal.seeds)))
        pairs, cost = pairs.take(best), cost[best]
        scores = halves[best] + self._scorer.seam_scores(self._cuts, *pairs)
        for at in np.argsort(cost - scores).tolist():
            one, other = pairs.heads[at], pairs.tails[at]
            score = float(scores[at] - self._guesses[one] - self._guesses[other])
            draft = splice(*self._side(one), *self._side(other), score)
            bonus = self._goal.bonus(draft) if self._goal.bonus else 0
            yield Rated(score + bonus - self._penalty(draft) - float(cost[at]), draft)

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
        cuts, size = self._cuts, max(1, self._goal.order - may_share_less)
        has_pivot = cuts.position >= size
        heads = np.flatnonzero(is_head & has_pivot & (self._head.longest_excerpt <= _WORTH_CUTTING))
        tails = np.flatnonzero(
            is_tail & has_pivot & (self._tail.longest_excerpt <= _WORTH_CUTTING) & (cuts.tail_words > 0)
        )
        pivots = cuts.pivots(size)
        left, right = equal_pairs(pivots[heads], pivots[tails])
        heads, tails = heads[left], tails[right]
        # Where the two go on alike, the next pair of cuts gives the same splice.
        differ = (cuts.hashes[heads + 1] != cuts.hashes[tails + 1]) & (cuts.owner[heads] != cuts.owner[tails])
        return _Pairs(heads[differ], tails[differ])

    def _tail_excerpts(self, pairs: _Pairs) -> Numbers:
        """The tails' longest excerpts, given how many tokens each really shares with its head."""
        cuts, order = self._cuts, self._goal.order
        first_of_pivot, before_pivot = cuts.hashes[cuts.back(order - 1)], cuts.hashes[cuts.back(order)]
        shares_less = first_of_pivot[pairs.heads] != first_of_pivot[pairs.tails]
        shares_more = before_pivot[pairs.heads] == before_pivot[pairs.tails]
        shift = np.where(shares_less, 1, -1 * shares_more)
        excerpts: Numbers = self._tail.longest_excerpt.take(pairs.tails + shift, mode="clip")
        return excerpts

    def _needs_met(self) -> tuple[Numbers, Numbers]:
        """By each head, and by each tail."""
        cuts, goal = self._cuts, self._goal
        heads, tails = np.zeros((2, len(cuts.numbers)), np.intp)
        for bit, seed in enumerate(goal.seeds):
            ends_in_head, ends_in_tail = cuts.sums(cuts.ends_of(seed))
            heads |= (ends_in_head > 0) << bit
            if seed[0] != EDGE:  # To start in the tail, it must end far enough into it.
                tails |= (ends_in_tail[np.minimum(cuts.numbers + len(seed) - 1, cuts.end - 1)] > 0) << bit
        if goal.ends_well:
            ends_well = np.array([goal.ends_well(draft) for draft in self._drafts])
            tails |= (ends_well[cuts.owner] & (cuts.tail_words > 0)) << len(goal.seeds)
        return heads, tails

    def _side(self, cut: int) -> tuple[Draft, int]:
        return self._drafts[self._cuts.owner[cut]], int(self._cuts.position[cut])


def _longest_excerpts(draft: Draft, order: int) -> tuple[Numbers, Numbers]:
    """For each of a splice's cuts: of the head, and of the tail with the pivot."""
    words = np.array(draft.words_before)
    starts, stops = words[np.array([excerpt[:2] for excerpt in draft.excerpts]).T, None]
    before_pivot = words[np.maximum(np.arange(len(words)) - order, 0)]
    return (np.minimum(words, stops) - starts).max(axis=0), (stops - np.maximum(before_pivot, starts)).max(axis=0)


def _further_seam_cost(score: float) -> float:
    """Roughly what a seam with this score takes off that of a splice that has another."""
    return 0.3 + 3 * float(np.logaddexp(0, -score))


def _top(scores: Scores, count: int) -> Numbers:
    """The indices of the highest scores, in no order."""
    return np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))
