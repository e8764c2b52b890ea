"""How well a chain of each order predicts text it has not seen, and how much it copies the text it has."""

import heapq
import random
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wordchain.analysis.smoothing import StepCounts, Tokens, Vocabulary
from wordchain.bulk.hashing import Encoder
from wordchain.errors import InputError
from wordchain.text.tokens import TEXT, Tokeniser

Packed = bytes
"""A message's token numbers and the 0 that ends it. Duplicates are equal."""

_TOKEN_BYTES = 4


class Limit(NamedTuple):
    """The most text to hold in memory. Tokens include one end for each message."""

    messages: int
    tokens: int


TRAINING_LIMIT = Limit(messages=200_000, tokens=2_000_000)
TEST_LIMIT = Limit(messages=20_000, tokens=200_000)


@dataclass(frozen=True)
class OrderResult:
    order: int
    perplexity: float  # Smoothed, for each token and message end.
    accuracy_at_1: float  # How often the next token was the state's commonest follower.
    accuracy_at_5: float
    copy_rate: float  # The chance that a plain walk is exactly a training message.


@dataclass(frozen=True)
class Evaluation:
    training_messages: int
    test_messages: int
    duplicates: int  # Messages left out so that none is in both sets.
    unsampled: int  # Messages left out at random, because there were more than the limits allow.
    vocabulary: int
    unknown_share: float  # Of the test tokens. Perplexity takes them all for one token, so many make it look low.
    orders: list[OrderResult]


class _Sets(NamedTuple):
    training: list[Packed]
    test: list[Packed]
    duplicates: int


def evaluate(
    training: Iterable[list[str]],
    test: Iterable[list[str]] | None = None,
    *,
    tokeniser: Tokeniser = TEXT,
    test_share: float = 0.1,
    rng: random.Random,
) -> Evaluation:
    """Score both orders on batches of message texts. Without `test`, hold out `test_share` of the training text."""
    if not 0 < test_share < 1:
        raise InputError(f"The test share must be above 0 and below 1, not {test_share}.")
    messages, unsampled = _sample(training, tokeniser, TRAINING_LIMIT, rng)
    if test is None:
        sets = _split(messages, test_share, rng)
    else:
        test_messages, test_unsampled = _sample(test, tokeniser, TEST_LIMIT, rng)
        sets = _separate(messages, test_messages)
        unsampled += test_unsampled

    training_text, test_text = _join(sets.training), _join(sets.test)
    vocabulary = Vocabulary(training_text)
    size, unknown_share = len(vocabulary), vocabulary.unknown_share(test_text)
    probabilities = vocabulary.probabilities(test_text)
    del vocabulary  # One set of counts at a time, to save memory.
    results = []
    for order in (1, 2):
        counts = StepCounts(training_text, order)
        probabilities = counts.smoothed(test_text, lower=probabilities)
        perplexity = float(np.exp(-np.log(probabilities).mean()))
        at_1, at_5 = _accuracies(counts, test_text, guesses=(1, 5))
        results.append(OrderResult(order, perplexity, at_1, at_5, _copy_rate(counts, sets.training)))
        del counts
    return Evaluation(len(sets.training), len(sets.test), sets.duplicates, unsampled, size, unknown_share, results)


def _sample(
    batches: Iterable[list[str]], tokeniser: Tokeniser, limit: Limit, rng: random.Random
) -> tuple[list[Packed], int]:
    """A uniform sample within the limit, and how many messages it lacks. The highest random tickets stay."""
    encoder = Encoder(tokeniser, _number)
    kept: list[tuple[float, Packed]] = []
    losing_ticket, size, seen = -1.0, 0, 0
    for batch in batches:
        texts = [text for text in batch if text.strip(tokeniser.separator)]
        seen += len(texts)
        drawn = [(ticket, text) for text in texts if (ticket := rng.random()) > losing_ticket]
        for (ticket, _), message in zip(drawn, _cut(encoder.encode(text for _, text in drawn)), strict=True):
            heapq.heappush(kept, (ticket, message))
            size += len(message)
        while len(kept) > limit.messages or size > limit.tokens * _TOKEN_BYTES:
            losing_ticket, message = heapq.heappop(kept)
            size -= len(message)
    return [message for _, message in kept], seen - len(kept)


def _number(key: str) -> int:
    """A hash, since a table of every key would grow with the corpus."""
    return zlib.crc32(key.encode(errors="surrogatepass")) or 1


def _cut(text: Tokens) -> list[Packed]:
    edges = np.flatnonzero(text == 0).tolist()
    return [text[before + 1 : end + 1].tobytes() for before, end in pairwise(edges)]


def _join(messages: list[Packed]) -> Tokens:
    text = bytearray(_TOKEN_BYTES)
    for message in messages:
        text += message
    return np.frombuffer(text, np.uint32)


def _split(messages: list[Packed], test_share: float, rng: random.Random) -> _Sets:
    """Hold out a share of the different messages, and leave out their other copies."""
    different = list(dict.fromkeys(messages))
    if len(different) < 2:
        raise InputError("Evaluation needs at least 2 different messages: one to learn from and one to test on.")
    wanted = round(len(different) * test_share)
    test = rng.sample(different, min(max(wanted, 1), len(different) - 1))
    training = _without(messages, test)
    return _Sets(training, test, len(messages) - len(training) - len(test))


def _separate(training: list[Packed], test: list[Packed]) -> _Sets:
    """Leave out the test messages that are training messages too."""
    if not training:
        raise InputError("Evaluation needs at least 1 message to learn from.")
    unseen = _without(test, training)
    if not unseen:
        raise InputError("Evaluation needs at least 1 test message that is not in the training text.")
    return _Sets(training, unseen, len(test) - len(unseen))


def _without(messages: list[Packed], others: list[Packed]) -> list[Packed]:
    unwanted = set(others)
    return [message for message in messages if message not in unwanted]


def _accuracies(counts: StepCounts, test: Tokens, guesses: tuple[int, ...]) -> list[float]:
    """The share of steps that each number of guesses gets right. Tied followers share the guesses left to them."""
    commoner, tied = counts.ranks(test)
    return [float(np.mean(np.clip(limit - commoner, 0, tied) / np.maximum(tied, 1))) for limit in guesses]


def _copy_rate(counts: StepCounts, training: list[Packed], batch: int = 1000) -> float:
    """The sum, over the different messages, of the chance that a walk takes just that message's steps."""
    different = sorted(set(training))
    rate = 0.0
    for first in range(0, len(different), batch):
        text = _join(different[first : first + batch])
        rate += np.multiply.reduceat(counts.ratios(text), np.flatnonzero(text[:-1] == 0)).sum()
    return min(float(rate), 1.0)
