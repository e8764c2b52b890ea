"""Fit the logistic regression of wordchain/generate/scoring.py, on the examples that have at most one seam."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.fitting.examples import Example, is_held_out
from wordchain.generate import scoring
from wordchain.generate.cuts import Cuts, ranges
from wordchain.generate.drafts import Draft, Excerpt, draft_of, sentence_around
from wordchain.generate.word_classes import CLASSES, Classifier

_SHAPE = len(scoring.FEATURES), len(CLASSES), len(CLASSES)
_LEAST_SEEN = 8  # A rarer term gets no weight.
_REGULARISATION = 0.02  # scikit-learn's C.


def fit_regression(examples: list[Example], classify: Classifier) -> np.ndarray:
    examples = [it for it in examples if _has_at_most_one_seam(it.draft)]
    counts, terms = _feature_counts([it.draft for it in examples], classify), _terms()
    terms = terms[:, ((counts @ terms) > 0).sum(axis=0) >= _LEAST_SEEN]
    matrix, is_sound = counts @ terms, np.array([it.is_sound for it in examples])
    held_out = np.array(list(map(is_held_out, examples)))
    regression = LogisticRegression(C=_REGULARISATION, max_iter=500).fit(matrix[~held_out], is_sound[~held_out])
    auc = roc_auc_score(is_sound[held_out], regression.decision_function(matrix[held_out]))
    print(f"Regression: AUC {auc:.3f} on {held_out.sum():,} of {len(examples):,}")
    weights = (terms @ regression.coef_[0]).reshape(_SHAPE)
    weights[[feature[0] for feature in scoring.FEATURES].index("start")] += regression.intercept_[0]
    return weights


def _has_at_most_one_seam(draft: Draft) -> bool:
    excerpts = draft.excerpts
    return len(excerpts) == 1 or (len(excerpts) == 2 and excerpts[1].start < excerpts[0].stop)


def _feature_counts(drafts: list[Draft], classify: Classifier) -> sparse.csr_array:
    """A row for each draft, and a column for each weight."""
    head_sentences, starts, head_stops = zip(*(_in_its_sentence(it.excerpts[0]) for it in drafts), strict=True)
    tail_sentences, _, stops = zip(*(_in_its_sentence(it.excerpts[-1]) for it in drafts), strict=True)
    cuts = Cuts(head_sentences + tail_sentences, classify)
    head_edges, tail_edges = cuts.edges[:-1].reshape(2, -1)
    starts, heads, stops = head_edges + starts, head_edges + head_stops, tail_edges + stops
    tails = stops - [len(it.keys) - it.excerpts[0].stop for it in drafts]

    every, spliced = np.arange(len(drafts)), np.flatnonzero(tails < stops)
    (start_features, stop_features), token_features = scoring.trim_features(cuts), scoring.token_features(cuts)
    found = [
        (every, start_features[:, starts]),
        (every, stop_features[:, stops]),
        (spliced, scoring.seam_features(cuts, heads[spliced], tails[spliced])),
        *((which, token_features[tokens]) for which, tokens in (ranges(starts, heads), ranges(tails, stops))),
    ]
    rows = np.concatenate([np.broadcast_to(which, features.shape).ravel() for which, features in found])
    columns = np.concatenate([features.ravel() for _, features in found])
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(drafts), np.prod(_SHAPE)))


def _in_its_sentence(excerpt: Excerpt) -> tuple[Draft, int, int]:
    """The sentence, and where the excerpt starts and stops in it."""
    start, stop = excerpt.start + excerpt.offset, excerpt.stop + excerpt.offset
    first, last = sentence_around(excerpt.message, start, stop - 1)
    return draft_of(excerpt.message, first, last), start - first, stop - first


def _terms() -> sparse.csc_array:
    """A weight is the sum of terms for its pair of values, for each value alone, and for the two being equal."""
    feature, first, second = np.indices(_SHAPE).reshape(3, -1)
    anything, size = np.full_like(first, len(CLASSES)), len(CLASSES) + 1
    pairs = [(first, second), (first, anything), (anything, second), (anything, anything)]
    columns = np.concatenate([(feature * size + one) * size + other for one, other in pairs])
    values = np.concatenate([np.ones(3 * len(first)), first == second])
    return sparse.csc_array((values, (np.tile(np.arange(len(first)), 4), columns)))
