import dataclasses
import json
import random
from collections import Counter, defaultdict
from statistics import fmean

import numpy as np
import pytest
from nltk.lm import WittenBellInterpolated  # type: ignore[import-untyped]

from wordchain.analysis import evaluation
from wordchain.analysis.evaluation import Evaluation, Limit, evaluate
from wordchain.analysis.smoothing import StepCounts, Vocabulary
from wordchain.errors import InputError
from wordchain.message import EVENT_SEPARATOR
from wordchain.text.tokens import EVENTS

Step = tuple[tuple[str, ...], str]


def chatter(seed: int, messages: int, words: int) -> list[str]:
    rng = random.Random(seed)
    vocabulary, weights = [f"w{n}" for n in range(words)], [1 / (n + 1) ** 1.5 for n in range(words)]
    return [" ".join(rng.choices(vocabulary, weights, k=rng.randint(1, 6))) for _ in range(messages)]


TRAINING = chatter(1, 150, 40)
TEST = [text for text in chatter(2, 80, 60) if text not in TRAINING]


def run(training: list[str], test: list[str] | None = None, share: float = 0.1, seed: int = 0) -> Evaluation:
    batches = (training[first : first + 32] for first in range(0, len(training), 32))
    return evaluate(batches, None if test is None else iter([test]), test_share=share, rng=random.Random(seed))


def steps(texts: list[str], order: int) -> list[Step]:
    padded = (["^"] * order + text.split() + ["$"] for text in texts)
    return [(tuple(words[at - order : at]), words[at]) for words in padded for at in range(order, len(words))]


def followers(texts: list[str], order: int) -> defaultdict[tuple[str, ...], Counter[str]]:
    counts: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for state, word in steps(texts, order):
        counts[state][word] += 1
    return counts


@pytest.mark.parametrize("order", [1, 2])
def test_perplexity_is_nltks(order: int) -> None:
    words = Counter(word for _, word in steps(TRAINING, 0))
    ngrams = [(*state, word) for length in range(order + 1) for state, word in steps(TRAINING, length)]
    unknown = [("<UNK>",)] * list(words.values()).count(1)
    model = WittenBellInterpolated(order + 1)
    model.fit([ngrams + unknown], vocabulary_text=["^", *words])

    result = run(TRAINING, TEST)

    expected = model.perplexity([(*state, word) for state, word in steps(TEST, order)])
    assert result.orders[order - 1].perplexity == pytest.approx(expected)
    assert result.vocabulary == len(words) - 1
    assert 0 < result.unknown_share == fmean(word not in words for word in " ".join(TEST).split())


@pytest.mark.parametrize("before", [[], [1], [1, 2], [2, 1], [4, 4], [9], [9, 1], [1, 9]])
@pytest.mark.parametrize("text", [[0, 1, 2, 3, 0, 1, 2, 1, 0, 4, 2, 0], [0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 0]])
def test_every_distribution_sums_to_one(text: list[int], before: list[int]) -> None:
    training = np.array(text, np.uint32)
    totals = np.zeros(3)
    for token in (0, 1, 2, 3, 4, 9):  # The end, the known tokens and an unknown one.
        test = np.array([0, *before, token], np.uint32)
        plain = Vocabulary(training).probabilities(test)
        first = StepCounts(training, 1).smoothed(test, plain)
        second = StepCounts(training, 2).smoothed(test, first)
        assert second[-1] > 0
        totals += plain[-1], first[-1], second[-1]
    assert totals == pytest.approx([1, 1, 1])


@pytest.mark.parametrize("order", [1, 2])
def test_accuracy_is_that_of_plain_counting(order: int) -> None:
    counts = followers(TRAINING, order)

    def credit(step: Step, guesses: int) -> float:
        state, word = step
        ranked = sorted(counts[state].values(), reverse=True)
        return fmean([place < guesses for place, count in enumerate(ranked) if count == counts[state][word]] or [0])

    result = run(TRAINING, TEST).orders[order - 1]
    assert result.accuracy_at_1 == pytest.approx(fmean(credit(step, 1) for step in steps(TEST, order)))
    assert result.accuracy_at_5 == pytest.approx(fmean(credit(step, 5) for step in steps(TEST, order)))


@pytest.mark.parametrize("order", [1, 2])
def test_copy_rate_is_that_of_real_walks(order: int) -> None:
    counts, rng = followers(TRAINING, order), random.Random(0)

    def walk() -> str:
        words = ["^"] * order
        while words[-1] != "$":
            words.append(rng.choice(list(counts[tuple(words[-order:])].elements())))
        return " ".join(words[order:-1])

    copied = fmean(walk() in TRAINING for _ in range(4000))
    assert run(TRAINING, TEST).orders[order - 1].copy_rate == pytest.approx(copied, abs=0.025)


def test_to_be_or_not_to_be() -> None:
    first, second = run(["to be or not to be"], ["to be"]).orders
    assert (first.order, first.copy_rate, second.order, second.copy_rate) == (1, 0.25, 2, 0.25)
    assert (first.accuracy_at_1, first.accuracy_at_5) == pytest.approx((2.5 / 3, 1))


def test_second_order_copies_a_small_text_more() -> None:
    first, second = run(["a cat sat here", "the cat ran away"], ["a dog"]).orders
    assert (first.copy_rate, second.copy_rate) == (0.5, 1)


def test_a_split_keeps_duplicates_from_crossing() -> None:
    result = run([f"{word}{n}" for n in range(50) for word in ("word", "WORD", " Word")], share=0.2)
    assert (result.training_messages, result.test_messages, result.duplicates, result.unsampled) == (120, 10, 20, 0)
    assert (result.vocabulary, result.unknown_share) == (40, 1)


def test_a_test_set_loses_what_the_training_text_has() -> None:
    result = run(["Hello, you", "bye", "", "  "], ["hello , YOU", "bye", "hello"])
    assert (result.training_messages, result.test_messages, result.duplicates, result.unsampled) == (2, 1, 2, 0)


@pytest.mark.parametrize("share", [0.001, 0.999])
def test_two_different_messages_are_enough(share: float) -> None:
    result = run(["one", "two"], share=share)
    assert (result.training_messages, result.test_messages) == (1, 1)


def test_events_are_kept_exactly() -> None:
    visits = [EVENT_SEPARATOR.join(events) for events in (["/a b", "/cart"], ["/A b", "/cart"])]
    result = evaluate([visits], [["/cart"]], tokeniser=EVENTS, rng=random.Random(0))
    assert (result.vocabulary, result.unknown_share) == (3, 0)


@pytest.mark.parametrize("limit", [Limit(messages=200, tokens=10_000), Limit(messages=10_000, tokens=400)])
def test_a_large_corpus_is_sampled_evenly(limit: Limit, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(evaluation, "TRAINING_LIMIT", limit)
    texts = [f"w{n}" for n in range(1000)]
    for half in (texts[:500], texts[500:]):
        result = run(texts, half)
        assert (result.training_messages, result.unsampled) == (200, 800)
        assert result.duplicates == pytest.approx(100, abs=20)


def test_the_result_is_json_and_follows_the_seed() -> None:
    first, again, other = (json.dumps(dataclasses.asdict(run(TRAINING, seed=s)), allow_nan=False) for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("training", "test", "share", "need"),
    [
        ([], None, 0.1, "2 different messages"),
        (["same", "SAME", " "], None, 0.1, "2 different messages"),
        ([], ["hello"], 0.1, "1 message to learn from"),
        (["hello"], [], 0.1, "1 test message"),
        (["hello"], ["Hello"], 0.1, "not in the training text"),
        (TRAINING, None, 1, "below 1"),
        (TRAINING, None, 0, "above 0"),
    ],
)
def test_errors_say_what_is_needed(training: list[str], test: list[str] | None, share: float, need: str) -> None:
    with pytest.raises(InputError, match=need):
        run(training, test, share)
