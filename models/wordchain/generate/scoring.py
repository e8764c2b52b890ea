"""A quick estimate of how well a splice reads: a logistic regression, whose score is the log-odds.

The score is a sum over the splice's start, tokens, seam and stop, so that thousands of splices share the work. A seam
holds when the shared tokens play the same part in both sentences, so its features pair something about the cut in the
one with something about the cut in the other. `benchmarks/fitting` fits the weights.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from wordchain.generate.cuts import CONTEXT, Cuts, Numbers
from wordchain.generate.drafts import Draft
from wordchain.generate.word_classes import CLASSES, Classifier
from wordchain.text.tokens import Phrase, is_word

Scores = NDArray[np.float64]

# The weights are fitted on English, so in an unknown language some caution is added to them.
_BLIND_TRIM_COST = 3.0  # What a mark sets off may not stand on its own.
_BLIND_SEAM_COST = 0.8
_FIRM_SEAM_BONUS = 1.2  # If each seam shares three tokens, or a mark. In Chinese, two tokens are often just one word.
_SHARE, _BLIND_SHARE = 0.2, 0.5  # The regression's part in a reranked splice's score.

_SEAM = [
    *((name, name) for name in CONTEXT),
    ("second last", "last"),
    ("third last", "second last"),
    ("last", "next"),
    ("first", "ending"),
    ("opener", "closer"),
    ("role before", "role after"),
    ("verbs before", "verbs after"),
    ("conditions", "breaks after"),
    ("words before", "words after"),
    ("shared", "last"),
    ("shared", "second last"),
]
_TRIM = [
    ("last", "next"),
    ("second last", "last"),
    ("third last", "second last"),
    ("next", "second next"),
    ("role before", "last"),
    ("role before", "next"),
    ("verbs before", "next"),
    ("opener", "next"),
    ("conditions", "next"),
    ("next", "role after"),
    ("next", "ending"),
]
FEATURES = [
    *(("seam", *pair) for pair in _SEAM),
    *(("start", *pair) for pair in _TRIM),
    *(("stop", *pair) for pair in _TRIM),
    ("token", "last", "next"),
]
"""Each has two values, and a table with a weight for every pair of them."""

_HEAD_ROWS, _TAIL_ROWS = np.array([[[*CONTEXT, "shared"].index(name) for name in pair] for pair in _SEAM]).T
_TRIM_ROWS = np.array([[CONTEXT.index(name) for name in pair] for pair in _TRIM]).T
_TABLE_STARTS = {
    part: np.array([[number] for number, feature in enumerate(FEATURES) if feature[0] == part]) * len(CLASSES) ** 2
    for part in ("seam", "start", "stop", "token")
}


def seam_features(cuts: Cuts, heads: Numbers, tails: Numbers) -> Numbers:
    """Indices into the flattened weights, in a row for each feature and a column for each seam."""
    shared, is_same = np.ones(len(heads), np.intp), np.ones(len(heads), bool)
    for distance in 1, 2, 3:
        earlier = cuts.hashes[cuts.back(distance)]
        is_same &= (earlier[heads] == earlier[tails]) & (earlier[heads] != 0)
        shared += is_same
    of_heads, of_tails = (np.concatenate([cuts.context.take(side, axis=1), [shared]]) for side in (heads, tails))
    features: Numbers = _TABLE_STARTS["seam"] + of_heads[_HEAD_ROWS] * len(CLASSES) + of_tails[_TAIL_ROWS]
    return features


def trim_features(cuts: Cuts) -> tuple[Numbers, Numbers]:
    """As `seam_features`, for starting at each cut and for stopping there."""
    first, second = cuts.context[_TRIM_ROWS]
    cells = first * len(CLASSES) + second
    return _TABLE_STARTS["start"] + cells, _TABLE_STARTS["stop"] + cells


def token_features(cuts: Cuts) -> Numbers:
    """For the token after each cut. They tell plain sentences from code, stumps and run-ons."""
    features: Numbers = _TABLE_STARTS["token"][0] + cuts.classes[:-1] * len(CLASSES) + cuts.classes[1:]
    return features


@dataclass(frozen=True)
class Scorer:
    classify: Classifier
    weights: Scores  # By feature, first value and second value.
    knows_grammar: bool  # Without classes for its words, a sentence can be trimmed only at a mark.

    def token_scores(self, cuts: Cuts) -> Scores:
        return np.concatenate([[0], self.weights.take(token_features(cuts))])

    def trim_scores(self, cuts: Cuts) -> tuple[Scores, Scores]:
        """For starting at each cut, and for stopping there."""
        starts, stops = (self.weights.take(features).sum(axis=0) for features in trim_features(cuts))
        if self.knows_grammar:
            return starts, stops
        return starts - _BLIND_TRIM_COST * (cuts.head_words > 0), stops - _BLIND_TRIM_COST * (cuts.tail_words > 0)

    def seam_scores(self, cuts: Cuts, heads: Numbers, tails: Numbers) -> Scores:
        scores: Scores = self.weights.take(seam_features(cuts, heads, tails)).sum(axis=0)
        return scores

    def final_score(self, draft: Draft, own: float, rerankers: float) -> float:
        """The regression's own score is the weaker estimate, but it errs in other ways."""
        if self.knows_grammar:
            return _SHARE * own + (1 - _SHARE) * rerankers
        pivots = [draft.keys[seam.at - seam.shared : seam.at] for seam in draft.seams]
        is_firm = all(len(pivot) >= 3 or not all(map(is_word, pivot)) for pivot in pivots)
        caution = _BLIND_SEAM_COST * len(pivots) - _FIRM_SEAM_BONUS * is_firm
        return _BLIND_SHARE * own + (1 - _BLIND_SHARE) * rerankers - caution

    def pivot_scores(self, pivots: list[Phrase]) -> Scores:
        """As much of a seam's score as the last two tokens before it decide."""
        first, last = (self.classify([pivot[at:][0] for pivot in pivots])[1] for at in (-2, -1))

        def seam(of_head: str, of_tail: str) -> Scores:
            table: Scores = self.weights[FEATURES.index(("seam", of_head, of_tail))]
            return table

        scores: Scores = seam("second last", "second last")[first, first] + seam("last", "last")[last, last]
        scores += seam("shared", "second last")[2, first] + seam("shared", "last")[2, last]
        scores += seam("second last", "last")[first, last] + self.weights[-1][first, last]
        return scores
