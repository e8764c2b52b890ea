"""The search for a good splice.

Each round picks promising cuts in the sentences that hold the seeds, reads other sentences that have the same tokens
there, and scores every splice among them all. One that still quotes too much is spliced again in a later round. The
work is counted in rounds, never in time, so the same random seed always gives the same result.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf
from random import Random
from typing import Any, NamedTuple

import numpy as np

from wordchain.chain import Chain, TokenisedMessage
from wordchain.generate.cuts import Cuts, Flags, Numbers
from wordchain.generate.drafts import Draft, splice
from wordchain.generate.novelty import LONGEST_RUN, allowance
from wordchain.generate.sampling import sentences_with
from wordchain.generate.scoring import Scorer, Scores
from wordchain.text.tokens import EDGE, Phrase

ROUNDS = 10

_GOOD_ENOUGH, _BAR_DROP = 1.9, 0.08  # The score that ends the search, and how much less does after each round.
_MOST_WORK = 500_000  # See Chain.work.
_MOST_SOURCES = 150

# In one round:
_MATCHES = 40  # Tails that are tried with one head.
_SCORED = 250  # Splices whose seams are scored, of those with the best two halves.
_FINISHED, _UNFINISHED = 4, 3  # Splices that are kept.

# What a fault takes off a score, which is in log-odds.
_EXCESS_COST = 0.8  # For each word beyond what the rule on quoting or a limit allows.
_EXTRA_SEAM_COST = 1.5
_NOISE = 0.5  # Added at random to a cut's promise, so that the same cuts are not always tried.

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
    min_rounds: int = 1
    length_cost: float = 1.6  # For each unit of log(length / wanted length).

    def cost(self, length: Any, excess: Any) -> Any:
        return self.length_cost * abs(np.log(np.maximum(length, 1) / self.length)) + _EXCESS_COST * excess

    def excess(self, length: Any, longest_excerpt: Any) -> Any:
        """By how many words a splice quotes too much or breaks a limit. These two take numbers or arrays."""
        beyond_limits = np.maximum(self.shortest - length, length - self.longest)
        return np.maximum(longest_excerpt - _ALLOWANCES.take(length, mode="clip"), 0) + np.maximum(beyond_limits, 0)


class Rated(NamedTuple):
    score: float
    draft: Draft


class _Halves(NamedTuple):
    """Each cut's head, or each cut's tail."""

    score: Scores
    words: Numbers
    longest_excerpt: Numbers  # The most words that it has from one message, with those that the seam would share.
    needs_met: Numbers  # A bit for each of the goal's seeds, and one for its ending.
    is_usable: Flags


class Splicer:
    def __init__(self, chain: Chain, scorer: Scorer, rng: Random, penalty: Callable[[TokenisedMessage], float]) -> None:
        """`penalty` is what using a message takes off a score."""
        self._chain, self._scorer, self._rng, self._penalty = chain, scorer, rng, penalty

    def best(
        self, sources: Callable[[], list[Draft]], goal: Goal, accept: Callable[[Draft], bool], rounds: int = ROUNDS
    ) -> Rated | None:
        """The best splice that is accepted. Each round takes more sentences from `sources`."""
        drafts: dict[Phrase, Draft] = {}  # What there is to build on.
        finished: list[tuple[float, int, Draft]] = []  # A heap, with the best on top.
        seen: set[Phrase] = set()
        tried: set[Phrase] = set()
        tie_break = count()
        rounds += goal.shortest // 4
        for number in range(1, rounds + 1):
            if len(drafts) < _MOST_SOURCES:
                drafts |= {draft.keys: draft for draft in sources()}
            if not drafts:
                return None
            partners = {draft.keys: draft for draft in self._partners(list(drafts.values()), goal, tried)}
            pool = list((partners | drafts).values())
            for score, draft, is_finished in self._splices(pool, goal, seen, with_unfinished=number > 1):
                if is_finished:
                    heappush(finished, (-score, next(tie_break), draft))
                if not is_finished or draft.length + 6 < goal.length:
                    drafts[draft.keys] = draft
            is_last = number == rounds or self._chain.work > _MOST_WORK
            bar = -inf if is_last else inf if number < goal.min_rounds else _GOOD_ENOUGH - _BAR_DROP * (number - 1)
            while finished and -finished[0][0] >= bar:
                score, _, draft = heappop(finished)
                if accept(draft):
                    return Rated(-score, draft)
            if is_last:
                break
        return None

    def _partners(self, drafts: list[Draft], goal: Goal, tried: set[Phrase]) -> list[Draft]:
        """Sentences that have the same tokens as the drafts have at their most promising cuts."""
        # With no seed any two partners can be spliced, so it pays to read many for a few cuts.
        wanted, each = (64, 12) if goal.seeds or goal.ends_well else (44, 22)
        partners: list[Draft] = []
        lookups = wanted // 3
        for pivot in self._promising_pivots(drafts, goal):
            if pivot in tried:
                continue
            if self._chain.frequency(pivot) < 4 * each:  # Of a common one, another sample may do better.
                tried.add(pivot)
            if self._chain.frequency(pivot) > 1:
                partners += sentences_with(self._chain, pivot, each, self._rng)
            if len(partners) >= wanted - each // 2 or (lookups := lookups - 1) == 0:
                break
        return partners

    def _promising_pivots(self, drafts: list[Draft], goal: Goal) -> Iterator[Phrase]:
        """The tokens before each cut that has a half with all the seeds, best first."""
        cuts = Cuts(drafts, self._scorer.class_of)
        noise = np.array([self._rng.random() for _ in drafts])[cuts.owner] + (cuts.hashes[:-1] * self._rng.random()) % 1
        seam_scores = self._scorer.seam_scores(cuts, cuts.numbers, cuts.numbers)  # As with a perfect partner.
        promise = np.full(len(cuts.numbers), -inf)
        for halves, shared in zip(self._halves(cuts, goal), (goal.order, 0), strict=True):
            own = halves.words - shared
            # The nearest length at which neither this half nor its partner's would quote too much.
            least = np.maximum(halves.longest_excerpt * 10 // 7 + 1, halves.words + 1)
            length = np.maximum(np.minimum(goal.length, np.maximum(own * 10 // 3, own + 3)), least)
            excess = goal.excess(length, np.maximum(halves.longest_excerpt, length - own))
            is_fit = halves.is_usable & (halves.needs_met == _all_needs(goal)) & (cuts.position >= goal.order)
            promise = np.maximum(promise, np.where(is_fit, halves.score - goal.cost(length, excess), -inf))
        promise += seam_scores + _NOISE * noise
        seen = set()
        for cut in (-promise).argsort()[: np.isfinite(promise).sum()].tolist():
            at = cuts.position[cut]
            if (pivot := drafts[cuts.owner[cut]].keys[at - goal.order : at]) not in seen:
                seen.add(pivot)
                yield pivot

    def _splices(
        self, drafts: list[Draft], goal: Goal, seen: set[Phrase], *, with_unfinished: bool
    ) -> Iterator[tuple[float, Draft, bool]]:
        """The best few that are not among those seen, each with its score and whether it keeps every rule."""
        cuts = Cuts(drafts, self._scorer.class_of)
        head, tail = self._halves(cuts, goal)
        heads, tails = _matching_cuts(cuts, head, tail, goal)
        length = head.words[heads] + tail.words[tails]
        before_pivot = cuts.hashes[cuts.back(goal.order)]
        tail_excerpt = tail.longest_excerpt[tails - (before_pivot[heads] == before_pivot[tails])]
        excess = goal.excess(length, np.maximum(head.longest_excerpt[heads], tail_excerpt))
        scores = head.score[heads] + tail.score[tails] - goal.cost(length, excess)
        for is_finished, keep in [(True, _FINISHED), (False, _UNFINISHED)][: 1 + with_unfinished]:
            chosen = ((excess == 0) == is_finished).nonzero()[0]
            if len(chosen) > _SCORED:
                chosen = chosen[(-scores[chosen]).argpartition(_SCORED)[:_SCORED]]
            seam_scores = self._scorer.seam_scores(cuts, heads[chosen], tails[chosen])
            totals = scores[chosen] + seam_scores
            for rank in (-totals).argsort()[: 12 * keep].tolist():
                sides = [
                    (drafts[cuts.owner[cut]], int(cuts.position[cut]))
                    for cut in (heads[chosen[rank]], tails[chosen[rank]])
                ]
                draft = splice(*sides[0], *sides[1], float(seam_scores[rank]))
                if draft.keys in seen or sum(seam.shared < goal.order for seam in draft.seams) > 1:
                    continue
                seen.add(draft.keys)
                if is_finished and draft.longest_excerpt() > allowance(draft.length):
                    continue  # The two sentences share more than the tokens that they were matched on.
                score = float(totals[rank])
                if goal.bonus:  # So far it has had the average of the two sentences' own.
                    score += goal.bonus(draft) - sum(goal.bonus(side) for side, _ in sides) / 2
                yield score, draft, is_finished
                if (keep := keep - 1) == 0:
                    break

    def _halves(self, cuts: Cuts, goal: Goal) -> tuple[_Halves, _Halves]:
        """The heads and the tails."""
        token_scores, pivot_start = self._scorer.token_scores(cuts), cuts.back(goal.order)
        head_excerpt, tail_excerpt = cuts.head_words.copy(), cuts.tail_words[pivot_start]
        adjustments = []
        for draft, start in zip(cuts.drafts, cuts.edges.tolist(), strict=False):
            penalty = sum([self._penalty(excerpt.message) for excerpt in draft.excerpts])
            adjustments.append(goal.bonus(draft) / 2 - penalty if goal.bonus else -penalty)
            for seam in draft.seams:
                token_scores[start + seam.at + 1] += min(seam.score - _EXTRA_SEAM_COST, 0)
            for at in range(len(draft.keys) + 1) if draft.seams else ():
                head_excerpt[start + at] = draft.longest_excerpt(0, at)
                tail_excerpt[start + at] = draft.longest_excerpt(max(0, at - goal.order))
        adjustment = np.array(adjustments)[cuts.owner]
        head_score, tail_score = cuts.sums(token_scores)
        head_needs, tail_needs = _needs_met(cuts, goal)
        most = max(goal.length, LONGEST_RUN) + 8
        return (
            _Halves(head_score + adjustment, cuts.head_words, head_excerpt, head_needs, head_excerpt <= most),
            _Halves(tail_score + adjustment, cuts.tail_words, tail_excerpt, tail_needs, tail_excerpt <= most),
        )


def _all_needs(goal: Goal) -> int:
    return (1 << len(goal.seeds) + (goal.ends_well is not None)) - 1


def _needs_met(cuts: Cuts, goal: Goal) -> tuple[Numbers, Numbers]:
    """By each head, and by each tail together with the tokens that it would share."""
    heads, tails = np.zeros((2, len(cuts.numbers)), np.intp)
    for bit, seed in enumerate(goal.seeds):
        in_head, in_tail = cuts.sums(cuts.ends_of(seed))
        heads |= (in_head > 0) << bit
        if seed[0] != EDGE:
            # The seed must end after this cut, if it is to start within the pivot or later.
            cut = (cuts.numbers + len(seed) - 1 - goal.order).clip(cuts.start, cuts.end - 1)
            tails |= (in_tail[cut] > 0) << bit
    if goal.ends_well:
        ends_well = np.array([goal.ends_well(draft) for draft in cuts.drafts])
        tails |= (ends_well[cuts.owner] & (cuts.tail_words[cuts.back(goal.order)] > 0)) << len(goal.seeds)
    return heads, tails


def _matching_cuts(cuts: Cuts, head: _Halves, tail: _Halves, goal: Goal) -> tuple[Numbers, Numbers]:
    """Pairs of a head and another draft's tail that share a pivot and together meet the goal's needs.

    A seam between two seeds may share one token fewer than the order.
    """
    every, pairs = _all_needs(goal), []
    every_seed = (1 << len(goal.seeds)) - 1
    for needs in range(every_seed + 1):
        is_between_seeds = 0 < needs < every_seed
        size = max(1, goal.order - is_between_seeds)
        is_inside, is_head = cuts.position >= size, head.is_usable & (head.needs_met == needs)
        is_tail = tail.is_usable & (tail.needs_met | needs == every)
        if size < goal.order:  # What it would share with a full pivot does not count.
            is_tail &= tail.needs_met[np.minimum(cuts.numbers + 1, cuts.end - 1)] | needs == every
        heads, tails = (is_head & is_inside).nonzero()[0], (is_tail & is_inside).nonzero()[0]
        pivots = cuts.pivots(size)
        left, right = _equal_pairs(pivots[heads], pivots[tails])
        pairs.append((heads[left], tails[right]))
    heads, tails = map(np.concatenate, zip(*pairs, strict=True))
    # Where the two go on alike, the next pair of cuts gives the same splice.
    differ = (cuts.hashes[heads + 1] != cuts.hashes[tails + 1]) & (cuts.owner[heads] != cuts.owner[tails])
    return heads[differ], tails[differ]


def _equal_pairs(left: Numbers, right: Numbers) -> tuple[Numbers, Numbers]:
    """The indices of equal values, with a limited number of matches for each on the left."""
    order = right.argsort(kind="stable")
    ordered = right[order]
    first = ordered.searchsorted(left)
    counts = np.minimum(ordered.searchsorted(left, "right") - first, _MATCHES)
    lefts = np.arange(len(left)).repeat(counts)
    return lefts, order[np.arange(len(lefts)) + (first - counts.cumsum() + counts)[lefts]]
