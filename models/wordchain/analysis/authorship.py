"""Whose chain, and which channel's, is likeliest to have said a text.

Each candidate's counts are smoothed towards the order below, and their words towards everybody's (Dirichlet
priors). The prior chance of a candidate is their share of the messages.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordchain.analysis.prediction import MAX_STEPS, keys_typed
from wordchain.chain import START, Chain
from wordchain.message import Author
from wordchain.storage.sql import IN_LIST, listed
from wordchain.storage.store import NO_AUTHOR, Store
from wordchain.text.tokens import EDGE, Phrase

MAX_MEMBERS = 250
"""Only this many of the most active members are candidates."""

_PRIOR_WORDS, _PRIOR_STEPS = 2000, (60, 30)  # In tokens: for single words, then for each order.

Counts = NDArray[np.float64]


@dataclass(frozen=True)
class Guess:
    """Candidates and their probabilities, likeliest first. Empty if none of the words is known."""

    members: list[tuple[Author, float]]
    stores: list[tuple[Path, float]]


def who(chain: Chain, text: str, *, order: int = 2, may_name: Callable[[Author], bool] = lambda member: True) -> Guess:
    keys = (EDGE, *keys_typed(chain, text)[:MAX_STEPS], EDGE)
    if not any(chain.knows((key,)) for key in keys[1:-1]):
        return Guess([], [])
    messages: Counter[Author] = Counter()
    tokens: Counter[Author] = Counter()
    store_sizes = []
    for store in chain.stores:
        authors = store.authors()
        store_sizes.append(sum(n + size for _, n, size in authors))
        for author, n, size in authors:
            if author != NO_AUTHOR and may_name(author):
                messages[author] += n
                tokens[author] += n + size
    members = tuple(author for author, _ in messages.most_common(MAX_MEMBERS))
    owners = [_owners(store, members) for store in chain.stores]

    @cache
    def counts(phrase: Phrase) -> Counts:
        """For each member, then for each store."""
        by_member, by_store = np.zeros(len(members) + 1), np.zeros(len(owners))
        for store, seqs in chain.occurrences(phrase):
            by_member += np.bincount(owners[store][seqs], minlength=len(by_member))
            by_store[store] += len(seqs)
        return np.concatenate([by_member[1:], by_store])

    sizes = np.array([tokens[member] for member in members] + store_sizes, float)
    scores = _log_likelihoods(keys, order, counts, sizes, slice(len(members), None))
    return Guess(
        [(members[n], p) for n, p in _ranking(scores[: len(members)])],
        [(chain.stores[n].path, p) for n, p in _ranking(scores[len(members) :])],
    )


def _log_likelihoods(
    keys: Phrase, order: int, counts: Callable[[Phrase], Counts], sizes: Counts, all_: slice
) -> Counts:
    """`all_` picks out the candidates that together are everybody."""
    with np.errstate(divide="ignore"):
        scores: Counts = np.log(counts(START))
    for at in range(1, len(keys)):
        word = counts(keys[at : at + 1])
        if not word.any():
            continue
        chance = (word + _PRIOR_WORDS * word[all_].sum() / sizes[all_].sum()) / (sizes + _PRIOR_WORDS)
        for length, prior in enumerate(_PRIOR_STEPS[: min(order, at)], 1):
            chance = (counts(keys[at - length : at + 1]) + prior * chance) / (counts(keys[at - length : at]) + prior)
        scores += np.log(chance)
    return scores


def _ranking(scores: Counts) -> list[tuple[int, float]]:
    possible = np.flatnonzero(np.isfinite(scores))
    if not len(possible):
        return []
    weights = np.exp(scores - scores.max())
    return sorted(((int(n), float(weights[n] / weights.sum())) for n in possible), key=lambda pair: -pair[1])


def _owners(store: Store, members: tuple[Author, ...]) -> NDArray[np.uint8]:
    """For each seq, the member's place in the list counting from 1, or 0."""

    def read() -> NDArray[np.uint8]:
        places = {member: place for place, member in enumerate(members, 1)}
        owners = bytearray(store.last_seq() + 1)
        if members:
            for seq, author in store.db.execute(
                f"SELECT seq, author FROM messages WHERE author {IN_LIST}", (listed(members),)
            ):
                owners[seq] = places[author]
        return np.frombuffer(owners, np.uint8)

    return store.remembered(members, read)
