"""The search for a good splice.

Each round cuts a few sentences where a seam looks promising, finds others that have the same tokens there, and scores
the splices. One that still quotes too much is cut again in a later round. The work is counted in rounds, never in time,
so the same random seed always gives the same result.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from heapq import heappop, heappush, nlargest
from itertools import count
from math import inf, log
from operator import itemgetter
from random import Random
from typing import NamedTuple

from wordchain.chain import Chain, TokenisedMessage
from wordchain.generate.drafts import Draft, draft_of, sentence_around, splice
from wordchain.generate.novelty import allowance
from wordchain.generate.scoring import Cut, Parse, Scorer, cut_at
from wordchain.text.tokens import Phrase, positions

CUTS, PARTNERS, KEPT = 4, 12, 5
"""In a round: the cuts that are tried, the sentences that are read for each, and the splices that are kept."""

ROUNDS = 10
_GOOD_ENOUGH, _BAR_DROP = 2.2, 0.12  # The score that ends the search, and how much less does after each round.
_JOINS = 120  # Pairs that are scored when two lists of sentences are joined.
_MOST_CHARACTERS = 400_000  # Read for one reply. Only very long messages come near it.

# What a fault takes off the score, which is in log-odds.
_EXCESS_COST = 0.7  # For each word beyond what the rule on quoting or a limit allows.
_EXTRA_SEAM_COST = 1.2
_NOISE = 0.5  # Added at random to a cut's promise, so that the same ones are not always tried.


@dataclass(frozen=True)
class Goal:
    """What to search for. Lengths are in words."""

    length: int
    order: int = 2
    shortest: int = 1
    longest: float = inf
    bonus: Callable[[Draft], float] = lambda draft: 0
    min_rounds: int = 1
    length_weight: float = 2.0  # What each unit of log(length / wanted length) costs.

    def cost(self, length: int, longest_excerpt: int) -> float:
        return self.length_weight * abs(log(max(1, length) / self.length)) + _EXCESS_COST * self.excess(
            length, longest_excerpt
        )

    def excess(self, length: int, longest_excerpt: int) -> float:
        return max(0, longest_excerpt - allowance(length)) + max(0, self.shortest - length, length - self.longest)


class Rated(NamedTuple):
    score: float
    draft: Draft


class _Side(NamedTuple):
    """The part of a draft that a splice would keep: its head, before a position, or its tail."""

    draft: Draft
    parse: Parse
    at: int
    is_head: bool
    score: float
    length: int
    longest_excerpt: int


class _Splice(NamedTuple):
    score: float
    head: _Side
    tail: _Side
    seam_score: float

    def draft(self) -> Draft:
        return splice(self.head.draft, self.head.at, self.tail.draft, self.tail.at, self.seam_score)


class Splicer:
    def __init__(self, chain: Chain, scorer: Scorer, rng: Random, penalty: Callable[[TokenisedMessage], float]) -> None:
        """`penalty` is what using a message takes off the score."""
        self._chain, self._scorer, self._rng, self._penalty = chain, scorer, rng, penalty
        self._tie_break = count()

    def best(
        self, sources: Callable[[], list[Draft]], goal: Goal, accept: Callable[[Draft], bool], rounds: int = ROUNDS
    ) -> Rated | None:
        """The best splice that is accepted. Each round takes more drafts from `sources`."""
        finished: list[tuple[float, int, Draft]] = []  # Both are heaps, with the best on top.
        cuts: list[tuple[float, int, _Side]] = []
        seen: set[Phrase] = set()

        def consider(drafts: list[Draft]) -> None:
            for draft in drafts:
                if draft.keys in seen:
                    continue
                seen.add(draft.keys)
                parse, longest = self._scorer.parse(draft.keys), draft.longest_excerpt(0, len(draft.keys))
                if draft.seams and not goal.excess(draft.length, longest):
                    score = self._score(draft, parse) + goal.bonus(draft) - goal.cost(draft.length, longest)
                    heappush(finished, (-score, next(self._tie_break), draft))
                    if draft.length + 5 > goal.length:
                        continue
                for promise, side in self._cuts(draft, parse, goal):
                    heappush(cuts, (-promise, next(self._tie_break), side))

        rounds += goal.shortest // 4
        for round in range(1, rounds + 1):
            consider(sources())
            splices = nlargest(KEPT, self._try_cuts(cuts, goal), key=itemgetter(0))
            consider([candidate.draft() for candidate in splices])
            is_last = round == rounds or self._chain.characters_read > _MOST_CHARACTERS
            if round < goal.min_rounds and not is_last:
                continue
            bar = -inf if is_last else _GOOD_ENOUGH - _BAR_DROP * (round - 1)
            while finished and -finished[0][0] >= bar:
                score, _, draft = heappop(finished)
                if accept(draft):
                    return Rated(-score, draft)
            if is_last:
                break
        return None

    def join(self, drafts: list[Draft], others: list[Draft], phrase: Phrase, goal: Goal) -> list[Draft]:
        """Drafts that keep both the seeds of one of `drafts` and the phrase, which `others` hold.

        One seam in a draft may share a token less than the order asks for, and second order at that is the least.
        """
        both = [_keeping(draft, phrase) for draft in drafts if positions(phrase, draft.keys)]
        pairs = [*self._pairs(drafts, others, goal), *self._pairs(others, drafts, goal)]
        promising = nlargest(_JOINS, pairs, key=itemgetter(0))
        cuts = {id(side): cut_at(side.parse, side.at) for _, *sides in promising for side in sides}
        splices = (self._splice(head, cuts[id(head)], tail, cuts[id(tail)], goal) for _, head, tail in promising)
        return both + [candidate.draft() for candidate in nlargest(2 * KEPT, splices, key=itemgetter(0))]

    def _score(self, draft: Draft, parse: Parse) -> float:
        seams = sum([seam.score for seam in draft.seams]) - _EXTRA_SEAM_COST * (len(draft.seams) - 1)
        return parse.score_before[-1] + seams - sum(map(self._penalty, draft.messages))

    def _side(self, draft: Draft, parse: Parse, at: int, is_head: bool, order: int) -> _Side:
        start, stop = (0, at) if is_head else (at, len(draft.keys))
        score = parse.score_before[at] if is_head else parse.score_before[-1] - parse.score_before[at]
        for seam in draft.seams:
            if start < seam.at < stop:
                score += seam.score - _EXTRA_SEAM_COST
        for excerpt in draft.excerpts:
            if excerpt.start < stop and excerpt.stop >= start:
                score -= self._penalty(excerpt.message)
        length = draft.words_before[stop] - draft.words_before[start]
        return _Side(draft, parse, at, is_head, score, length, draft.longest_excerpt(max(0, start - order), stop))

    def _sides(self, draft: Draft, parse: Parse, is_head: bool, order: int, most: int) -> Iterator[_Side]:
        """The heads or the tails that keep the seeds, from the shortest, up to about `most` words."""
        size, keep = len(draft.keys), draft.keep
        if is_head:
            places = range(order if keep is None else max(order, keep.stop), size + 1)
        else:
            places = range(size - 1 if keep is None else min(size, keep.start + order), order - 1, -1)
            if keep is not None and keep.start < 0:
                return
        for number, at in enumerate(places[: 2 * most]):
            side = self._side(draft, parse, at, is_head, order)
            if side.length > most and number > 3:
                return
            yield side

    def _cuts(self, draft: Draft, parse: Parse, goal: Goal) -> Iterator[tuple[float, _Side]]:
        """Each place to cut the draft, with how promising it is."""
        bonus, most = goal.bonus(draft), max(allowance(goal.length) + 1, goal.length - 3 if draft.seams else 0)
        for is_head in (True, False):
            for side in self._sides(draft, parse, is_head, goal.order, most):
                own = side.length - goal.order if is_head else side.length  # The words that no partner has.
                if own >= 1 or draft.keep is not None:
                    promise = side.score + self._scorer.pivot_score(parse, side.at) - _least_cost(side, own, goal)
                    yield promise + bonus + _NOISE * self._rng.random(), side

    def _try_cuts(self, cuts: list[tuple[float, int, _Side]], goal: Goal) -> Iterator[_Splice]:
        """Splice the most promising cuts with other sentences that have the same tokens there."""
        tried = read = 0
        while cuts and read < CUTS * PARTNERS and (tried := tried + 1) <= 3 * CUTS:
            side = heappop(cuts)[2]
            pivot = side.draft.keys[side.at - goal.order : side.at]
            if self._chain.frequency(pivot) > 1:
                steps = self._chain.sample(pivot, PARTNERS, self._rng)
                read += len(steps)
                yield from self._splices(side, steps, goal)

    def _splices(self, side: _Side, steps: list[tuple[TokenisedMessage, int]], goal: Goal) -> Iterator[_Splice]:
        fitting = []
        for message, first in steps:
            sentence = sentence_around(message, first, first + goal.order - 1)
            at = first + goal.order - sentence.start
            added = len(sentence) - at if side.is_head else at  # In tokens, which are quicker to count than words.
            if added <= 2 * allowance(goal.length) + 10 and message is not side.draft.excerpts[0].message:
                longest = max(side.longest_excerpt, added + goal.order if side.is_head else added)
                fitting.append((-goal.cost(side.length + added, longest), message, sentence, at))
        cut = cut_at(side.parse, side.at)
        for _, message, sentence, at in nlargest(PARTNERS // 2, fitting, key=itemgetter(0)):
            draft = draft_of(message, sentence)
            other = self._side(draft, self._scorer.parse(draft.keys), at, not side.is_head, goal.order)
            other_cut = cut_at(other.parse, at)
            if side.is_head:
                yield self._splice(side, cut, other, other_cut, goal)
            else:
                yield self._splice(other, other_cut, side, cut, goal)

    def _splice(self, head: _Side, head_cut: Cut, tail: _Side, tail_cut: Cut, goal: Goal) -> _Splice:
        seam_score = self._scorer.seam_score(head_cut, tail_cut)
        return _Splice(_joint_score(head, tail, goal) + seam_score, head, tail, seam_score)

    def _pairs(self, heads: list[Draft], tails: list[Draft], goal: Goal) -> Iterator[tuple[float, _Side, _Side]]:
        """Heads and tails that meet at the same tokens, with how promising each pair is."""
        order, most = max(1, goal.order - 1), allowance(goal.length) + 3
        by_pivot: dict[Phrase, list[_Side]] = defaultdict(list)
        for draft in tails:
            for tail in self._sides(draft, self._scorer.parse(draft.keys), False, order, most):
                by_pivot[draft.keys[tail.at - order : tail.at]].append(tail)
        for draft in heads:
            for head in self._sides(draft, self._scorer.parse(draft.keys), True, order, most):
                for tail in by_pivot.get(draft.keys[head.at - order : head.at], ())[:PARTNERS]:
                    shares_more = min(head.at, tail.at) > order and (
                        draft.keys[head.at - order - 1] == tail.draft.keys[tail.at - order - 1]
                    )
                    if shares_more or min(draft.order, tail.draft.order) >= goal.order:
                        promise = _joint_score(head, tail, goal) + self._scorer.pivot_score(head.parse, head.at)
                        yield promise + shares_more, head, tail


def _joint_score(head: _Side, tail: _Side, goal: Goal) -> float:
    cost = goal.cost(head.length + tail.length, max(head.longest_excerpt, tail.longest_excerpt))
    return head.score + tail.score - cost


def _least_cost(side: _Side, own: int, goal: Goal) -> float:
    """What a side would cost with a partner of just the right length."""
    shortest = side.longest_excerpt * 10 // 7 + 1  # At which the side stays within the rule on quoting.
    length = max(goal.length, shortest, side.length + 2)
    length = min(length, max(own * 10 // 3, own + 3, shortest))  # Beyond that, the partner would not.
    return goal.cost(length, max(side.longest_excerpt, length - own))


def _keeping(draft: Draft, phrase: Phrase) -> Draft:
    at = positions(phrase, draft.keys)[0]
    keep = draft.keep or range(at, at + len(phrase))
    return replace(draft, keep=range(min(keep.start, at), max(keep.stop, at + len(phrase))))
