"""A closer look at the best few drafts: a small LSTM network reads each one both ways, and adds up its faults.

It sees word classes and some common words, and at each seam what the two messages went on with. Its score is the
mean of two log-odds: that the draft is sound, and that it is plainly so. `benchmarks/fitting` fits the weights.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from wordchain.bulk.batching import batched
from wordchain.generate.cuts import Numbers
from wordchain.generate.drafts import Draft
from wordchain.generate.scoring import Scores
from wordchain.generate.word_classes import CLASSES
from wordchain.text.tokens import EDGE, Memo

Vectors = NDArray[np.float32]

NOTHING = 0
"""The id of an empty slot. Those of the classes follow, and then those of the words."""

_BATCH = 20  # Drafts. With more, NumPy would share each product among threads, which is slower on a busy machine.

_LEFT_OUT = 3
SLOTS = 1 + 2 * _LEFT_OUT
"""A token, those before it in its message if it begins an excerpt, and those after it if it ends one."""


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
                before = message.keys[max(0, start + offset - _LEFT_OUT) : start + offset]
                after = message.keys[stop + offset : stop + offset + _LEFT_OUT]
                ids[start + 1, number, 1 : 1 + len(before)] = list(map(id_of, reversed(before)))
                ids[stop, number, 1 + _LEFT_OUT : 1 + _LEFT_OUT + len(after)] = list(map(id_of, after))
        return ids


class Reranker:
    def __init__(self, vocabulary: Vocabulary, weights: Mapping[str, Vectors]) -> None:
        self._vocabulary, self._weights = vocabulary, weights

    def scores(self, drafts: Sequence[Draft]) -> Scores:
        scores = np.zeros(len(drafts))
        by_length = sorted(range(len(drafts)), key=lambda at: len(drafts[at].keys))  # So that little is padded.
        for some in batched(by_length, _BATCH):
            scores[some] = self._scores([drafts[at] for at in some])
        return scores

    def _scores(self, drafts: Sequence[Draft]) -> Vectors:
        weights, ids = self._weights, self._vocabulary.encode(drafts)
        is_token = ids[:, :, 0] != NOTHING
        tokens = weights["embedding"].take(ids, axis=0).reshape(*is_token.shape, -1) @ weights["mix"]
        forward, backward = self._read_both_ways(tokens, is_token.sum(axis=0))
        states = np.stack([forward, backward, forward * backward], axis=1)
        hidden = np.maximum((states @ weights["hidden"]).sum(axis=1) + weights["hidden_bias"], 0)
        faults = np.logaddexp(0, hidden @ weights["fault"] + weights["fault_bias"]).mean(axis=-1)
        scores: Vectors = weights["faultless"] - (faults * is_token).sum(axis=0)
        return scores

    def _read_both_ways(self, tokens: Vectors, lengths: Numbers) -> tuple[Vectors, Vectors]:
        """The forward and the backward state at each token. The two directions take each step together."""
        cell, bias = self._weights["cell"], self._weights["cell_bias"]
        mirrored = lengths - 1 - np.arange(len(tokens))[:, None], np.arange(len(lengths))  # Padding stays last.
        states = np.empty((len(tokens), 2, len(lengths), cell.shape[-1]), np.float32)
        state = memory = np.zeros_like(states[0])
        for at, inputs in enumerate(np.stack([tokens, tokens[mirrored]], axis=1)):
            outputs = np.tanh(np.concatenate([inputs, state], axis=-1) @ cell + bias)
            input_gate, forget_gate, output_gate = outputs[1:] / 2 + 0.5  # With halved weights, that is a sigmoid.
            memory = input_gate * outputs[0] + forget_gate * memory
            state = states[at] = output_gate * np.tanh(memory)
        return states[:, 0], states[:, 1][mirrored]
