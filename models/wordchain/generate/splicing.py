"""The search for a good splice.

Each round picks promising cuts in the sentences that hold the seeds. The tokens just before a cut are its *pivot*. It
reads *partners*, other sentences with those pivots, scores the splices among them all, and reranks the best few. One
that still quotes too much is spliced again in a later round. Work is counted in rounds, never in time, so that a random
seed repeats.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from wordchain.chain import Chain
from wordchain.generate.candidates import Candidates, Rated
from wordchain.generate.drafts import Draft
from wordchain.generate.goals import Goal
from wordchain.generate.reranking import Reranker, Vocabulary
from wordchain.generate.sampling import sentences_with
from wordchain.generate.scoring import Scorer, Scores
from wordchain.generate.word_classes import CLASSIFIERS
from wordchain.text.tokens import Phrase

WEIGHTS = Path(__file__).with_name("weights")

ROUNDS = 8
MOST_WORK = 52_000
"""After this much, as `Chain.work` counts it, each search gets one round."""

_GOOD_ENOUGH = 0.6, 1.6, 1.4  # The score that ends a search with no seed or rhyme, with one, and with more.
_IMPATIENCE = 0.15  # What each round takes off that score.
_MOST_DRAFTS = 300
_ONE_SEAM = 18  # Words. A longer reply is likely to need several seams.
_MOST_PIVOTS = 14  # In one round.
_PARTNERS_FOR_A_PIVOT = 12
_RERANKED, _RERANKED_FOR_EACH_SEED = 4, 8  # Finished splices, from one round. BLAS is quickest on fours.
_UNFINISHED = 6  # Splices that quote too much, kept to be spliced again.
_NOISE = 0.3  # Added at random to a cut's promise, so that the same cuts are not always tried.


class Language(NamedTuple):
    """The fitted weights. There is one set for English, and one for any other language."""

    scorer: Scorer
    reranker: Reranker


@cache
def load_language(name: str) -> Language:
    with np.load(WEIGHTS / f"{name}.npz") as file:
        weights = dict(file)
    classify, words, regression = CLASSIFIERS[name], weights.pop("words").tolist(), weights.pop("regression")
    return Language(
        Scorer(classify, regression.astype(np.float32), knows_grammar=name == "english"),
        Reranker(Vocabulary(words, classify.class_of), {key: it.astype(np.float32) for key, it in weights.items()}),
    )


class Splicer:
    def __init__(
        self,
        chain: Chain,
        language: Language,
        rng: Random,
        penalty: Callable[[Draft], float],
        most_work: int,
    ) -> None:
        """`penalty` is what a draft's choice of messages takes off a score."""
        self._chain, self._rng, self._penalty = chain, rng, penalty
        self._scorer, self._reranker = language
        self._most_work = chain.work + most_work

    @property
    def is_spent(self) -> bool:
        return self._chain.work > self._most_work

    def best(
        self, sources: Callable[[], list[Draft]], goal: Goal, accept: Callable[[Draft], bool], rounds: int = ROUNDS
    ) -> Rated | None:
        """The best splice that is accepted. Each round takes more sentences from `sources`."""
        drafts: dict[Phrase, Draft] = {}  # What there is to build on.
        finished: list[Rated] = []
        seen: set[Phrase] = set()
        exhausted: set[Phrase] = set()
        needs = goal.needs.bit_count()
        bar, reranked = _GOOD_ENOUGH[min(needs, 2)], _RERANKED + _RERANKED_FOR_EACH_SEED * needs
        rounds += goal.shortest // 4  # A long reply grows by a few words a round.
        for number in range(1, rounds + 1):
            if len(drafts) < _MOST_DRAFTS and number <= ROUNDS:
                drafts |= {draft.keys: draft for draft in sources()}
            if not drafts:
                return None
            partners = self._partners(drafts, goal, exhausted)
            candidates = self._candidates(partners | drafts, goal)
            found = self._new(candidates.splices(finished=True), goal, seen, reranked)
            finished += self._reranked([it for it in found if not it.draft.quotes_too_much()])

            is_last = number == rounds or self.is_spent
            finished.sort(key=lambda rated: rated.score)
            while finished and (is_last or finished[-1].score >= bar):
                if accept((best := finished.pop()).draft):
                    return best
            if is_last:
                break
            bar -= _IMPATIENCE
            too_short = [it.draft for it in found if it.draft.length + 6 < goal.length]
            unfinished = [it.draft for it in self._new(candidates.splices(finished=False), goal, seen, _UNFINISHED)]
            drafts |= {draft.keys: draft for draft in too_short + unfinished}
        return None

    def _reranked(self, splices: list[Rated]) -> list[Rated]:
        scores = self._reranker.scores([it.draft for it in splices]).tolist()
        return [
            it._replace(reads_well=self._scorer.final_score(it.draft, it.reads_well, score))
            for it, score in zip(splices, scores, strict=True)
        ]

    def _candidates(self, drafts: dict[Phrase, Draft], goal: Goal) -> Candidates:
        self._chain.work += sum(map(len, drafts))
        return Candidates(list(drafts.values()), self._penalty, goal, self._scorer)

    def _partners(self, drafts: dict[Phrase, Draft], goal: Goal, exhausted: set[Phrase]) -> dict[Phrase, Draft]:
        """Other sentences with the most promising pivots. A pivot is `exhausted` once another would serve better."""
        if goal.needs or goal.length > _ONE_SEAM:
            seeded = {keys: it for keys, it in drafts.items() if all(seed[-1] in keys for seed in goal.seeds)}
            pivots = self._candidates(seeded, goal).pivots(self._noise) if seeded else iter(())
            wanted = 40
        else:  # Any two partners can be spliced, so only the pivot matters, and one is often enough.
            pivots = self._good_pivots(drafts, goal.order)
            wanted = 8
        partners: list[Draft] = []
        tried: set[Phrase] = set()
        for pivot in pivots:
            if pivot in tried or pivot in exhausted:
                continue
            tried.add(pivot)
            if (frequency := self._chain.frequency(pivot)) <= _PARTNERS_FOR_A_PIVOT or not goal.needs:
                exhausted.add(pivot)
            if frequency > 1:
                partners += sentences_with(self._chain, pivot, _PARTNERS_FOR_A_PIVOT, self._rng)
            if len(partners) >= wanted or len(tried) == _MOST_PIVOTS:
                break
        return {draft.keys: draft for draft in partners}

    def _good_pivots(self, sentences: Iterable[Phrase], order: int) -> Iterator[Phrase]:
        pivots = [keys[at - order : at] for keys in sentences for at in range(order + 1, len(keys) - 1)]
        scores = self._scorer.pivot_scores(pivots) + self._noise(len(pivots))
        return (pivots[at] for at in np.argsort(-scores))

    def _new(self, splices: Iterator[Rated], goal: Goal, seen: set[Phrase], count: int) -> list[Rated]:
        """The first few that have not been seen, and that share enough tokens at their seams."""
        found = []
        for rated in islice(splices, 3 * count):
            draft = rated.draft
            short_seams = sum(seam.shared < goal.order for seam in draft.seams)
            if draft.keys in seen or short_seams > 1 or len(draft.messages) == 1:
                continue
            seen.add(draft.keys)
            found.append(rated)
            if len(found) == count:
                break
        return found

    def _noise(self, size: int) -> Scores:
        return np.frombuffer(self._rng.randbytes(size), np.uint8).astype(np.float64) * (_NOISE / 255)
