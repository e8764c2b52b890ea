"""The heads and tails that some drafts offer to a splice, each with its share of the score.

A head runs from a *start* to a cut, and a tail from a cut to a *stop*. Those are the draft's own ends or, where a
sentence can do without its opening or its ending, a *trim* within it.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wordchain.generate.cuts import Cuts, Flags, Numbers, ranges, top
from wordchain.generate.drafts import Draft
from wordchain.generate.goals import Goal
from wordchain.generate.scoring import Scorer, Scores
from wordchain.text.tokens import EDGE, hash_of

_TRIMS, _TRIMS_WITH_SEEDS = 8, 200  # The best starts within the drafts, and as many stops.
_SEED_TRIM_BONUS = 1.5  # A sentence with a seed has few rivals, so a worse trim of it is still worth trying.


class Halves(NamedTuple):
    cut: Numbers
    trim: Numbers  # The cut at its other end.
    score: Scores
    words: Numbers
    longest_excerpt: Numbers  # The most words that it has from one message, with those that a seam would share.
    needs_met: Numbers  # Bits of Goal.needs.


class Stretches:
    """Some drafts, cut every way. A stretch of one is given by the cuts at its two ends."""

    def __init__(self, drafts: list[Draft], guess: Callable[[Draft], float], goal: Goal, scorer: Scorer) -> None:
        """`guess` is added to the score of every stretch of a draft."""
        self._drafts, self._goal, self._scorer = drafts, goal, scorer
        self.cuts = cuts = Cuts(drafts, scorer.classify)
        self.guesses: Scores = np.array(list(map(guess, drafts)))[cuts.owner]
        self._start_scores, self._stop_scores = scorer.trim_scores(cuts)
        self._seed_counts = [cuts.ends_of(seed).cumsum() for seed in goal.seeds]
        self._is_learned = np.array([not draft.seams for draft in drafts])[cuts.owner]
        token_scores = scorer.token_scores(cuts)
        self._head_excerpts, self.tail_excerpts = cuts.head_words.copy(), cuts.tail_words[cuts.back(goal.order)]
        for draft, start in zip(drafts, cuts.edges.tolist(), strict=False):
            if draft.seams:
                for seam in draft.seams:
                    token_scores[start + seam.at + 1] -= _further_seam_cost(seam.score)
                own = slice(start, start + len(draft.keys) + 1)
                self._head_excerpts[own], self.tail_excerpts[own] = _longest_excerpts(draft, goal.order)
        self._score_so_far = token_scores.cumsum()

    def heads(self) -> Halves:
        cuts, starts = self.cuts, self._starts()
        which, cut = ranges(starts + 1, cuts.end[starts])
        start = starts[which]
        score = self._score(start, cut) + self._start_scores[start]
        longest = self._head_excerpts[cut] - cuts.head_words[start]
        return Halves(cut, start, score, self._words(start, cut), longest, self._seeds_in(start, cut))

    def tails(self) -> Halves:
        cuts, stops = self.cuts, self._stops()
        which, cut = ranges(cuts.start[stops] + 1, stops)
        stop = stops[which]
        score = self._score(cut, stop) + self._stop_scores[stop]
        longest = self.tail_excerpts[cut] - cuts.tail_words[stop]
        needs_met = self._seeds_in(cut, stop) | self._ends_well(stop) << len(self._goal.seeds)
        return Halves(cut, stop, score, self._words(cut, stop), longest, needs_met)

    def excerpts(self, count: int) -> list[Draft]:
        """The best stretches that have all the seeds and no seam."""
        cuts, goal, starts, stops = self.cuts, self._goal, self._starts(), self._stops()
        first, last = np.nonzero((cuts.owner[starts, None] == cuts.owner[stops]) & (starts[:, None] < stops))
        start, stop = starts[first], stops[last]
        words = self._words(start, stop)
        is_fit = (self._seeds_in(start, stop) == goal.needs) & (goal.shortest <= words) & (words <= goal.longest)
        scores = self._start_scores[start] + self._score(start, stop) + self._stop_scores[stop] - goal.cost(words, 0)
        best = np.flatnonzero(is_fit)[np.argsort(-scores[is_fit])[:count]]
        return [self.stretch(*ends) for ends in zip(start[best], stop[best], strict=True)]

    def stretch(self, start: int, stop: int) -> Draft:
        cuts = self.cuts
        draft: Draft = self._drafts[cuts.owner[start]]
        return draft.trimmed(int(cuts.position[start]), int(cuts.position[stop]))

    def _starts(self) -> Numbers:
        cuts = self.cuts
        may_trim = cuts.is_word[1:] & (self._scorer.knows_grammar | cuts.is_break[:-1])
        return self._with_trims(cuts.start, self._start_scores, may_trim)

    def _stops(self) -> Numbers:
        cuts = self.cuts
        may_trim = cuts.is_word[:-1] & (self._scorer.knows_grammar | cuts.is_break[1:])
        return self._with_trims(cuts.end - 1, self._stop_scores, may_trim)

    def _with_trims(self, own_end: Numbers, scores: Scores, may_trim: Flags) -> Numbers:
        cuts = self.cuts
        trims = np.flatnonzero(may_trim & self._is_learned & (cuts.head_words > 0) & (cuts.tail_words > 0))
        has_seed = self._seeds_in(cuts.start[trims], cuts.end[trims] - 1) > 0
        best = top(scores[trims] + _SEED_TRIM_BONUS * has_seed, _TRIMS_WITH_SEEDS if self._goal.needs else _TRIMS)
        return np.concatenate([own_end[cuts.edges[:-1]], trims[best]])

    def _score(self, start: Numbers, stop: Numbers) -> Scores:
        scores: Scores = self._score_so_far[stop] - self._score_so_far[start] + self.guesses[start]
        return scores

    def _words(self, start: Numbers, stop: Numbers) -> Numbers:
        words: Numbers = self.cuts.head_words[stop] - self.cuts.head_words[start]
        return words

    def _seeds_in(self, start: Numbers, stop: Numbers) -> Numbers:
        """A bit for each seed that lies wholly within the stretch."""
        bits = np.zeros(len(start), np.intp)
        for bit, (seed, counts) in enumerate(zip(self._goal.seeds, self._seed_counts, strict=True)):
            too_early = np.minimum(start + len(seed) - 1 - (seed[0] == EDGE), stop)
            bits |= (counts[stop] > counts[too_early]) << bit
        return bits

    def _ends_well(self, stop: Numbers) -> Numbers:
        if not self._goal.last_words:
            return np.zeros(len(stop), np.intp)
        wanted = list(map(hash_of, self._goal.last_words))
        return np.isin(self.cuts.last_word[stop], wanted).astype(np.intp)


def _longest_excerpts(draft: Draft, order: int) -> tuple[Numbers, Numbers]:
    """For each of a splice's cuts: of the head, and of the tail with the pivot."""
    words = np.array(draft.words_before)
    starts, stops = words[np.array([excerpt[:2] for excerpt in draft.excerpts]).T, None]
    before_pivot = words[np.maximum(np.arange(len(words)) - order, 0)]
    return (np.minimum(words, stops) - starts).max(axis=0), (stops - np.maximum(before_pivot, starts)).max(axis=0)


def _further_seam_cost(score: float) -> float:
    """Roughly what a seam with this score takes off that of a splice that has another."""
    return 0.3 + 3 * float(np.logaddexp(0, -score))
