"""How likely a splice is to read as one sentence: a logistic regression, whose score is the log-odds.

A splice holds together when the shared tokens play the same part in both sentences. So most features pair something
about the cut in the one with something about the cut in the other. `benchmarks/fitting.py` fits the weights.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordchain.generate.cuts import CONTEXT, Cuts, Numbers
from wordchain.generate.word_classes import CLASSES, CLASSIFIERS, Classifier
from wordchain.text.tokens import Phrase

Scores = NDArray[np.float64]

WEIGHTS = Path(__file__).with_name("weights")

_COMPARISONS = "shared before", "shared after"  # How many tokens the two sentences have in common around the seam.
_PAIRS = [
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
    ("shared before", "last"),
    ("shared before", "second last"),
    ("shared before", "shared after"),
]
FEATURES = [*(f"{of_head} / {of_tail}" for of_head, of_tail in _PAIRS), "token / next token"]
"""Each has two values, and a weight for every pair of them. All but the last describe a seam."""

_HEAD_ROWS, _TAIL_ROWS = np.array([[[*CONTEXT, *_COMPARISONS].index(name) for name in pair] for pair in _PAIRS]).T
_TABLE_STARTS = np.arange(len(_PAIRS))[:, None] * len(CLASSES) ** 2


def seam_features(cuts: Cuts, heads: Numbers, tails: Numbers) -> tuple[Numbers, Numbers]:
    """The two values of each feature, in a row for each feature and a column for each seam."""
    hashes, is_same = cuts.hashes, np.ones(len(heads), bool)
    before = np.ones(len(heads), np.intp)
    for distance in 1, 2, 3:
        earlier = hashes[cuts.back(distance)]
        is_same &= (earlier[heads] == earlier[tails]) & (earlier[heads] != 0)
        before += is_same
    comparisons = [before, hashes[heads + 1] == hashes[tails + 1]]
    of_heads, of_tails = (np.concatenate([cuts.context.take(side, axis=1), comparisons]) for side in (heads, tails))
    return of_heads[_HEAD_ROWS], of_tails[_TAIL_ROWS]


@dataclass(frozen=True)
class Scorer:
    classify: Classifier
    weights: Scores  # By feature, first value and second value.

    @cached_property
    def _tables(self) -> dict[str, Scores]:
        return dict(zip(FEATURES, self.weights, strict=True))

    def token_scores(self, cuts: Cuts) -> Scores:
        """For each token after the one before. They tell plain sentences from code, stumps and run-ons."""
        scores = np.zeros(len(cuts.classes))
        scores[1:] = self.weights[-1][cuts.classes[:-1], cuts.classes[1:]]
        return scores

    def pivot_scores(self, pivots: list[Phrase]) -> Scores:
        """As much of a seam's score as the last two tokens before it decide."""
        first, last = (self.classify([pivot[at:][0] for pivot in pivots])[1] for at in (-2, -1))
        tables = self._tables
        scores: Scores = tables["second last / second last"][first, first] + tables["last / last"][last, last]
        scores += tables["shared before / second last"][2, first] + tables["shared before / last"][2, last]
        scores += tables["second last / last"][first, last] + tables["token / next token"][first, last]
        return scores

    def seam_scores(self, cuts: Cuts, heads: Numbers, tails: Numbers) -> Scores:
        first, second = seam_features(cuts, heads, tails)
        scores: Scores = self.weights.take(_TABLE_STARTS + first * len(CLASSES) + second).sum(axis=0)
        return scores


@cache
def load_scorer(language: str) -> Scorer:
    """A line has a feature, two values and a weight. `*` stands for any value, and `=` twice for any equal two."""
    weights = np.zeros((len(FEATURES), len(CLASSES), len(CLASSES)))
    tables = dict(zip(FEATURES, weights, strict=True))
    values: dict[str, int | slice | Numbers] = {name: number for number, name in enumerate(CLASSES)}
    values |= {"*": slice(None), "=": np.arange(len(CLASSES))}
    for line in (WEIGHTS / f"{language}.tsv").read_text("utf-8").splitlines():
        feature, first, second, weight = line.split("\t")
        tables[feature][values[first], values[second]] += float(weight)
    return Scorer(CLASSIFIERS[language], weights)
