"""A closer look at the best few drafts: a small recurrent network reads each one both ways, and adds up its faults.

It sees word classes and some common words, and at each seam what the two messages went on with. Its score is the
log-odds that the draft reads well. `benchmarks/fitting` fits the weights by running this same code on JAX's arrays,
which is why the arithmetic takes the array library as `xp`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from wordchain.generate.cuts import Numbers
from wordchain.generate.drafts import Draft
from wordchain.generate.scoring import Scores
from wordchain.generate.word_classes import CLASSES
from wordchain.text.tokens import EDGE, Memo

Weights = Mapping[str, Any]

NOTHING = 0
"""The id that pads a short draft. Those of the classes follow, and then those of the words."""

SLOTS = 5
"""A token, the two before it in its message if it begins an excerpt, and the two after it if it ends one."""


class Vocabulary:
    def __init__(self, words: Sequence[str], class_of: Callable[[str], str]) -> None:
        class_ids = {name: number for number, name in enumerate(CLASSES, 1)}
        word_ids = {word: number for number, word in enumerate(words, 1 + len(CLASSES))}
        self.id_of = Memo[str, int](lambda key: word_ids.get(key) or class_ids[class_of(key)], 10_000).__getitem__

    def encode(self, drafts: Sequence[Draft]) -> Numbers:
        """Ids by position, draft and slot. Each draft has EDGE at both ends."""
        id_of = self.id_of
        ids = np.full((max(len(draft.keys) for draft in drafts) + 2, len(drafts), SLOTS), NOTHING)
        for number, draft in enumerate(drafts):
            ids[: len(draft.keys) + 2, number, 0] = list(map(id_of, (EDGE, *draft.keys, EDGE)))
            for start, stop, message, offset in draft.excerpts:
                keys, first, last = message.keys, start + offset, stop + offset - 1
                ids[start + 1, number, 1:3] = id_of(keys[first - 1]), id_of(keys[max(first - 2, 0)])
                ids[stop, number, 3:] = id_of(keys[last + 1]), id_of(keys[min(last + 2, len(keys) - 1)])
        return ids


class Reranker:
    def __init__(self, vocabulary: Vocabulary, weights: Weights) -> None:
        self._vocabulary, self._weights = vocabulary, weights

    def scores(self, drafts: Sequence[Draft]) -> Scores:
        if not drafts:
            return np.zeros(0)
        weights, ids = self._weights, self._vocabulary.encode(drafts)
        is_token = ids[:, :, :1] != NOTHING
        states = read_both_ways(weights, weights["embedding"][ids], is_token, np)
        scores: Scores = log_odds(weights, states, is_token, np)[:, 0].astype(np.float64)
        return scores


def read_both_ways(weights: Weights, vectors: Any, is_token: Any, xp: Any) -> Any:
    """The forward and the backward state at each token, side by side. The cell has one gate (an update gate RNN)."""
    tokens = vectors.reshape(*vectors.shape[:2], -1) @ weights["mix"]
    inputs = xp.stack([tokens, tokens[::-1]], axis=1) @ weights["input"] + weights["input_bias"]
    openings = xp.stack([is_token, is_token[::-1]], axis=1).astype(inputs.dtype) / 2
    size = weights["recurrent"].shape[1]
    state, states = xp.zeros_like(inputs[0, ..., :size]), []
    for step, opening in zip(inputs, openings, strict=True):
        both = xp.tanh(step + state @ weights["recurrent"])
        state = state + (both[..., :size] + 1) * opening * (both[..., size:] - state)
        states.append(state)
    stacked = xp.stack(states)
    return xp.concatenate([stacked[:, 0], stacked[::-1, 1]], axis=-1)


def log_odds(weights: Weights, states: Any, is_token: Any, xp: Any) -> Any:
    """For each draft: that it is sound, and that it is not broken."""
    hidden = xp.maximum(states @ weights["hidden"] + weights["hidden_bias"], 0)
    faults = xp.logaddexp(0, hidden @ weights["fault"] + weights["fault_bias"])
    return weights["faultless"] - (faults * is_token).sum(axis=0)
