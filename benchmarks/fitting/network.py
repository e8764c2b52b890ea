"""Fit the network of wordchain/generate/reranking.py, from random weights."""

from collections import Counter, defaultdict

import jax
import jax.numpy as jnp
import numpy as np
import optax
from sklearn.metrics import roc_auc_score

from benchmarks.fitting.examples import Example, is_held_out
from benchmarks.judging import BROKEN, SOUND
from wordchain.bulk.batching import batched
from wordchain.generate.reranking import NOTHING, SLOTS, Vocabulary, Weights, log_odds, read_both_ways
from wordchain.generate.word_classes import CLASSES, ENGLISH_WORDS, Classifier

_EMBEDDING, _STATE, _HIDDEN = 32, 64, 64
_LEAST_SEEN = 30  # A rarer word is known by its class alone.
_LENGTHS = 8, 10, 12, 15, 19, 26  # Drafts are padded to one of these. Longer ones are left out.
_BATCH = 128
_LEARNING_RATE, _WEIGHT_DECAY, _DROPOUT = 5e-3, 0.05, 0.1
_GUESSING = 0.15  # The share of the loss for guessing each token's class from those before it, and from those after.

Batch = tuple[np.ndarray, np.ndarray]
"""Ids, and for each draft whether it is sound and whether it is not broken."""


def known_words(examples: list[Example]) -> list[str]:
    """The listed English words that the examples say enough about."""
    counts = Counter(key for it in examples for key in it.draft.keys)
    return [word for word in ENGLISH_WORDS if counts[word] >= _LEAST_SEEN]


def fit_network(examples: list[Example], words: list[str], classify: Classifier, epochs: int) -> Weights:
    vocabulary, rng = Vocabulary(words, classify.class_of), np.random.default_rng(0)
    classes = jnp.array([*range(1 + len(CLASSES)), *(1 + CLASSES.index(classify.class_of(word)) for word in words)])
    fitted = _encoded([it for it in examples if not is_held_out(it)], vocabulary)
    held_out = _encoded(list(filter(is_held_out, examples)), vocabulary)
    schedule = optax.cosine_onecycle_schedule(epochs * len(_batches(fitted, rng)), _LEARNING_RATE, pct_start=0.1)
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(schedule, weight_decay=_WEIGHT_DECAY))
    weights = _random_weights(len(classes), rng)

    def embedding(weights: Weights) -> jax.Array:
        """A word's vector is that of its class, and its own difference from that."""
        return (weights["class"][classes] + weights["word"]).at[NOTHING].set(0)

    def loss(weights: Weights, ids: jax.Array, labels: jax.Array, key: jax.Array) -> jax.Array:
        is_token, (for_words, for_vectors) = ids[:, :, :1] != NOTHING, jax.random.split(key)
        ids = jnp.where(jax.random.bernoulli(for_words, _DROPOUT, ids.shape), classes[ids], ids)
        kept = jax.random.bernoulli(for_vectors, 1 - _DROPOUT, (*ids.shape[:2], 1, _EMBEDDING)) / (1 - _DROPOUT)
        states = read_both_ways(weights, embedding(weights)[ids] * kept, is_token, jnp)
        judging = optax.sigmoid_binary_cross_entropy(log_odds(weights, states, is_token, jnp), labels)
        around = jnp.concatenate([states[:-2, :, :_STATE], states[2:, :, _STATE:]], axis=-1)
        guessing = optax.softmax_cross_entropy_with_integer_labels(around @ weights["guess"], classes[ids[1:-1, :, 0]])
        return (judging @ jnp.array([1, 0.5])).mean() + _GUESSING * guessing.mean(where=is_token[2:, :, 0])

    @jax.jit
    def step(weights: Weights, state: optax.OptState, batch: Batch, seed: int) -> tuple[Weights, optax.OptState]:
        changes, state = optimiser.update(jax.grad(loss)(weights, *batch, jax.random.key(seed)), state, weights)
        return optax.apply_updates(weights, changes), state

    state = optimiser.init(weights)
    for _ in range(epochs):
        for batch in _batches(fitted, rng):
            weights, state = step(weights, state, batch, rng.integers(2**31))
    weights = weights | {"embedding": embedding(weights)}
    weights = {name: np.array(array) for name, array in weights.items() if name not in ("class", "word", "guess")}
    _report(weights, held_out)
    return weights


def _encoded(examples: list[Example], vocabulary: Vocabulary) -> list[Batch]:
    """All the examples of each length."""
    groups = defaultdict(list)
    for example in examples:
        if lengths := [length for length in _LENGTHS if len(example.draft.keys) + 2 <= length]:
            groups[lengths[0]].append(example)
    encoded = []
    for length, group in groups.items():
        ids = vocabulary.encode([it.draft for it in group])
        labels = np.array([[it.label == SOUND, it.label != BROKEN] for it in group], np.float32)
        encoded.append((np.pad(ids, [(0, length - len(ids)), (0, 0), (0, 0)], constant_values=NOTHING), labels))
    return encoded


def _batches(groups: list[Batch], rng: np.random.Generator) -> list[Batch]:
    batches = [
        (ids[:, some], labels[some])
        for ids, labels in groups
        for some in map(list, batched(rng.permutation(len(labels)), _BATCH))
        if len(some) == _BATCH
    ]
    return [batches[at] for at in rng.permutation(len(batches))]


def _random_weights(ids: int, rng: np.random.Generator) -> Weights:
    def matrix(*shape: int) -> np.ndarray:
        return rng.normal(0, shape[-2] ** -0.5, shape)

    weights = {
        "class": rng.normal(0, 0.7, (1 + len(CLASSES), _EMBEDDING)),
        "word": np.zeros((ids, _EMBEDDING)),
        "mix": matrix(SLOTS * _EMBEDDING, _STATE),
        "input": matrix(2, _STATE, 2 * _STATE),
        "input_bias": np.zeros((2, 1, 2 * _STATE)),
        "recurrent": matrix(2, _STATE, 2 * _STATE) / 2,
        "hidden": matrix(2 * _STATE, _HIDDEN),
        "hidden_bias": np.zeros(_HIDDEN),
        "fault": matrix(_HIDDEN, 2),
        "fault_bias": np.full(2, -1.5),
        "faultless": np.array([3.0, 5.0]),
        "guess": matrix(2 * _STATE, 1 + len(CLASSES)),
    }
    return {name: jnp.array(array, jnp.float32) for name, array in weights.items()}


def _report(weights: Weights, held_out: list[Batch]) -> None:
    scores, is_sound = [], []
    for ids, labels in held_out:
        is_token = ids[:, :, :1] != NOTHING
        states = read_both_ways(weights, weights["embedding"][ids], is_token, np)
        scores += log_odds(weights, states, is_token, np)[:, 0].tolist()
        is_sound += labels[:, 0].tolist()
    print(f"Network: AUC {roc_auc_score(is_sound, scores):.3f} on {len(scores):,}")
