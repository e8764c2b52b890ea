"""Whose chain, and which channel's, is likeliest to have said a text.

Each candidate's counts are smoothed towards the order below, and their words towards everybody's (Dirichlet
priors). The prior chance of a candidate is their share of the messages.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordchain.analysis.prediction import MAX_STEPS, keys_typed
from wordchain.analysis.sampling import OutOfTime, Sampler
from wordchain.bulk.batching import HANDFUL, batched
from wordchain.chain import START, Chain
from wordchain.message import Author
from wordchain.storage.store import NO_AUTHOR, Store
from wordchain.text.tokens import EDGE, Phrase

MAX_MEMBERS = 250
"""Only this many of the most active members are candidates."""

_PRIOR_WORDS, _PRIOR_STEPS = 2000, (60, 30)  # In tokens: for single words, then for each order.
_SAMPLE = 4000  # Entries, for all of a bounded question's phrases together.
_MOST_SAMPLED_TOKENS = 50
_PRIOR_HITS = 2  # The weight of "they say it as often as anyone", against a candidate's hits in a sample.
_OTHER, _HIDDEN = MAX_MEMBERS, MAX_MEMBERS + 1  # The authors of messages that are no candidate's.

PerCandidate = NDArray[np.float64]
"""A number for each member, then for each store."""


@dataclass(frozen=True)
class Guess:
    """Candidates and their probabilities, likeliest first. Empty if none of the words is known."""

    members: list[tuple[Author, float]]
    stores: list[tuple[Path, float]]
    estimated: bool = False


def who(
    chain: Chain,
    text: str,
    *,
    order: int = 2,
    may_name: Callable[[Author], bool] = lambda member: True,
    bounded: bool = False,
) -> Guess:
    """If `bounded`, it goes by the start of a long text, and by a sample of those who used a common phrase."""
    typed = keys_typed(chain, text)[:MAX_STEPS]
    keys = (EDGE, *typed[: _MOST_SAMPLED_TOKENS if bounded else None], EDGE)
    sampler = Sampler(chain, bounded)
    candidates = _Candidates(chain, may_name)
    sample_size = _SAMPLE // (len(keys) * (order + 1))
    counts = cache(candidates.sampled_counts(sampler, sample_size) if bounded else candidates.exact_counts())
    if not any(counts((key,)).any() for key in keys[1:-1]):
        return Guess([], [])

    with np.errstate(divide="ignore"):
        scores = np.log(candidates.messages if bounded else counts(START))
    is_whole = False
    with suppress(OutOfTime):  # The words so far decide.
        for at in range(1, len(keys)):
            scores += _log_chance(keys[max(0, at - order) : at + 1], counts, candidates)
        is_whole = len(keys) - 2 == len(typed)
    member_scores, store_scores = np.split(scores, [len(candidates.members)])
    return Guess(
        [(candidates.members[number], chance) for number, chance in _ranking(member_scores)],
        [(chain.stores[number].path, chance) for number, chance in _ranking(store_scores)],
        sampler.has_estimated or not is_whole,
    )


class _Candidates:
    def __init__(self, chain: Chain, may_name: Callable[[Author], bool]) -> None:
        self._chain = chain
        messages, tokens = Counter[Author](), Counter[Author]()
        store_tokens = []
        for store in chain.stores:
            authors = store.authors()
            store_tokens.append(sum([its_messages + its_tokens for _, its_messages, its_tokens in authors]))
            for author, its_messages, its_tokens in authors:
                if author != NO_AUTHOR and may_name(author):
                    messages[author] += its_messages
                    tokens[author] += its_messages + its_tokens
        self.members = [author for author, _ in messages.most_common(MAX_MEMBERS)]
        self._numbers: dict[Author | None, int] = {member: number for number, member in enumerate(self.members)}
        self.messages: PerCandidate = np.array([*map(messages.get, self.members), *map(len, chain.stores)], float)
        self.tokens: PerCandidate = np.array([*map(tokens.get, self.members), *store_tokens], float)
        """With one for the end of each message."""

    def total(self, numbers: PerCandidate) -> float:
        """The stores together are everybody."""
        return float(numbers[len(self.members) :].sum())

    def exact_counts(self) -> Callable[[Phrase], PerCandidate]:
        authors_by_store = list(map(self._author_numbers, self._chain.stores))

        def counts(phrase: Phrase) -> PerCandidate:
            by_author = np.zeros((len(authors_by_store), _HIDDEN + 1))
            for row, authors, postings in zip(by_author, authors_by_store, self._chain.postings(phrase), strict=True):
                for seqs in postings.blocks():
                    row += np.bincount(authors[seqs], minlength=len(row))
            return np.concatenate([by_author.sum(axis=0)[: len(self.members)], by_author[:, :_HIDDEN].sum(axis=1)])

        return counts

    def sampled_counts(self, sampler: Sampler, size: int) -> Callable[[Phrase], PerCandidate]:
        def counts(phrase: Phrase) -> PerCandidate:
            if phrase == START and self.total(self.messages) > size:
                return self.messages
            hits, rate = sampler.sample(phrase, size)
            seen = [0] * len(self.tokens)
            for store_number, message, entries in hits:
                seen[len(self.members) + store_number] += entries
                if (number := self._numbers.get(message.author)) is not None:
                    seen[number] += entries
            return self._scaled_up(np.array(seen, float), rate)

        return counts

    def _scaled_up(self, seen: PerCandidate, rate: float) -> PerCandidate:
        """Add the occurrences outside the sample. A candidate with few hits gets about their share of all the text."""
        if rate == 1:
            return seen
        expected = self.total(seen) * self.tokens / self.total(self.tokens)
        return seen + (1 / rate - 1) * expected * (seen + _PRIOR_HITS) / (expected + _PRIOR_HITS)

    def _author_numbers(self, store: Store) -> NDArray[np.uint8]:
        """For each seq, its author's index among the members, or _OTHER, or _HIDDEN."""
        chain = self._chain

        def read() -> NDArray[np.uint8]:
            numbers = bytearray([_OTHER]) * (store.last_seq() + 1)
            for seq, author in store.authorship(self.members) if self.members else ():
                numbers[seq] = self._numbers[author]
            return np.frombuffer(numbers, np.uint8)

        numbers = store.remembered(tuple(self.members), read)
        if chain.blocklist or chain.is_hidden:
            numbers = numbers.copy()
            numbers[list(_hidden_seqs(chain, store))] = _HIDDEN
        return numbers


def _hidden_seqs(chain: Chain, store: Store) -> Iterable[int]:
    for seqs in batched(range(1, store.last_seq() + 1), HANDFUL):
        yield from (seq for seq, message in store.messages(seqs).items() if not chain.shows(store, message))


def _log_chance(step: Phrase, counts: Callable[[Phrase], PerCandidate], candidates: _Candidates) -> PerCandidate:
    """Of the step's last token, after the others. A token that nobody has used says nothing."""
    word = counts(step[-1:])
    if not word.any():
        return np.zeros(len(word))
    everybodys = candidates.total(word) / candidates.total(candidates.tokens)
    chance = (word + _PRIOR_WORDS * everybodys) / (candidates.tokens + _PRIOR_WORDS)
    for length, prior in zip(range(2, len(step) + 1), _PRIOR_STEPS, strict=False):
        chance = (counts(step[-length:]) + prior * chance) / (counts(step[-length:-1]) + prior)
    return np.log(chance)


def _ranking(scores: PerCandidate) -> list[tuple[int, float]]:
    possible = np.flatnonzero(np.isfinite(scores))
    if not len(possible):
        return []
    weights = np.exp(scores - scores.max())
    return sorted(((int(n), float(weights[n] / weights.sum())) for n in possible), key=lambda pair: -pair[1])
