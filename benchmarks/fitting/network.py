"""Fit the network of wordchain/generate/reranking.py, from random weights."""

from collections import Counter, defaultdict

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, dropout, embedding, softplus

from benchmarks.fitting.examples import GRADES, Example, is_held_out
from wordchain.chain import triples
from wordchain.generate.reranking import NOTHING, SLOTS, Reranker, Vocabulary
from wordchain.generate.word_classes import CLASSES, ENGLISH_WORDS, Classifier, shape_of

_EMBEDDING, _TOKEN, _STATE, _HIDDEN = 32, 96, 112, 96
_LEAST_LISTED, _LEAST_UNLISTED = 8, 30  # A word with fewer different pairs of neighbours is known by its class alone.
_LONGEST = 30  # Tokens. Longer drafts are left out.
_BATCH = 256
_LEARNING_RATE, _WEIGHT_DECAY, _DROPOUT, _WORD_DROPOUT = 5e-3, 0.1, 0.05, 0.1
_GRADE_WEIGHTS = torch.tensor([1, 1, 0.5])
_GUESSING = 0.15  # The share of the loss for guessing each token's class from those before it, and from those after.

Batch = tuple[torch.Tensor, torch.Tensor]
"""The ids of drafts of one length, and their GRADES."""


class _Network(nn.Module):
    def __init__(self, classes: list[int]) -> None:
        """`classes` has the id of the class of each id."""
        super().__init__()
        self.classes = torch.tensor(classes)
        self.of_class = nn.Parameter(0.7 * torch.randn(1 + len(CLASSES), _EMBEDDING))
        self.of_word = nn.Parameter(torch.zeros(len(classes), _EMBEDDING))
        self.mix = nn.Linear(SLOTS * _EMBEDDING, _TOKEN, bias=False)
        self.lstm = nn.LSTM(_TOKEN, _STATE, bidirectional=True)
        self.hidden, self.fault = nn.Linear(3 * _STATE, _HIDDEN), nn.Linear(_HIDDEN, len(_GRADE_WEIGHTS))
        self.faultless = nn.Parameter(torch.tensor([2.0, 3.0, 5.0]))
        self.guess = nn.Linear(2 * _STATE, 1 + len(CLASSES))
        nn.init.constant_(self.fault.bias, -1.5)

    def vectors(self) -> torch.Tensor:
        """A word's vector is that of its class, and its own difference from that."""
        return (self.of_class[self.classes] + self.of_word) * (self.classes != NOTHING)[:, None]

    def loss(self, ids: torch.Tensor, grades: torch.Tensor) -> torch.Tensor:
        ids = torch.where(torch.rand(ids.shape) < _WORD_DROPOUT, self.classes[ids], ids)
        kept = dropout(torch.ones(*ids.shape[:2], 1, _EMBEDDING), _DROPOUT)
        vectors = embedding(ids, self.vectors(), NOTHING) * kept
        with torch.autocast("cpu"):
            forward, backward = self.lstm(self.mix(vectors.flatten(2)))[0].chunk(2, dim=-1)
            faults = self.fault(self.hidden(torch.cat([forward, backward, forward * backward], dim=-1)).relu())
            guesses = self.guess(torch.cat([forward[:-2], backward[2:]], dim=-1))
        log_odds = self.faultless - softplus(faults.float()).sum(dim=0)
        judging = binary_cross_entropy_with_logits(log_odds, grades, _GRADE_WEIGHTS, reduction="sum") / len(grades)
        guessing = cross_entropy(guesses.flatten(0, 1).float(), self.classes[ids[1:-1, :, 0]].flatten())
        return (judging + _GUESSING * guessing) * len(grades) / _BATCH

    def weights(self) -> dict[str, np.ndarray]:
        """As the Reranker takes them. Its score is the mean of the first two grades' log-odds."""

        def both_ways(name: str) -> torch.Tensor:
            """By gate and direction."""
            both = torch.stack([getattr(self.lstm, f"{name}_l0"), getattr(self.lstm, f"{name}_l0_reverse")])
            input_gate, forget_gate, content, output_gate = both.chunk(4, dim=1)
            return torch.stack([content, input_gate / 2, forget_gate / 2, output_gate / 2])

        weights = {
            "embedding": self.vectors(),
            "mix": self.mix.weight.T,
            "cell": torch.cat([both_ways("weight_ih"), both_ways("weight_hh")], dim=-1).mT,
            "cell_bias": (both_ways("bias_ih") + both_ways("bias_hh")).unsqueeze(-2),
            "hidden": self.hidden.weight.T.unflatten(0, (3, -1)),
            "hidden_bias": self.hidden.bias,
            "fault": self.fault.weight[:2].T,
            "fault_bias": self.fault.bias[:2],
            "faultless": self.faultless[:2].mean(),
        }
        return {name: it.detach().contiguous().numpy() for name, it in weights.items()}


def known_words(examples: list[Example]) -> list[str]:
    """The English words that the examples say enough about."""
    counts = Counter(word for _, word, _ in {triple for it in examples for triple in triples(it.draft.keys)})
    listed = [word for word in ENGLISH_WORDS if counts[word] >= _LEAST_LISTED]
    common = {word for word, count in counts.items() if count >= _LEAST_UNLISTED and shape_of(word) != "code"}
    return listed + sorted(common.difference(ENGLISH_WORDS))


def fit_network(examples: list[Example], words: list[str], classify: Classifier, epochs: int) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    vocabulary = Vocabulary(words, classify.class_of)
    network = _Network([*range(1 + len(CLASSES)), *(1 + CLASSES.index(classify.class_of(word)) for word in words)])
    groups = _by_length([it for it in examples if not is_held_out(it)], vocabulary)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    steps = epochs * len(_batches(groups))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, steps, pct_start=0.1)
    for _ in range(epochs):
        for ids, grades in _batches(groups):
            optimiser.zero_grad()
            network.loss(ids, grades).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            schedule.step()
    weights = network.weights()
    _report(Reranker(vocabulary, weights), list(filter(is_held_out, examples)))
    return weights


def _by_length(examples: list[Example], vocabulary: Vocabulary) -> list[Batch]:
    groups = defaultdict(list)
    for example in examples:
        groups[len(example.draft.keys)].append(example)
    return [
        (torch.tensor(vocabulary.encode([it.draft for it in group])), torch.tensor([GRADES[it.label] for it in group]))
        for length, group in groups.items()
        if length <= _LONGEST
    ]


def _batches(groups: list[Batch]) -> list[Batch]:
    batches = [
        (ids[:, some], grades[some]) for ids, grades in groups for some in torch.randperm(len(grades)).split(_BATCH)
    ]
    return [batches[at] for at in torch.randperm(len(batches))]


def _report(reranker: Reranker, held_out: list[Example]) -> None:
    scores = reranker.scores([it.draft for it in held_out])
    print(f"Network: AUC {roc_auc_score([it.is_sound for it in held_out], scores):.3f} on {len(scores):,}")
