"""Plain walks follow the counts. Each test compares seeded samples with plain counting, by chi-squared."""

from collections import Counter
from contextlib import ExitStack, closing
from math import sqrt
from random import Random

import pytest

from tests.quoting import runs
from wordchain import Message
from wordchain.bulk.columns import Columns
from wordchain.chain import Chain
from wordchain.generate.replies import raw_reply
from wordchain.storage.store import Store

rng = Random(4)
LINES = [" ".join(rng.choices("abcd", [8, 4, 2, 1], k=rng.randint(1, 6))) for _ in range(3000)]


def grams(texts, order):
    return Counter(run for text in texts for run in runs(("<",) * order + (*text.split(), ">"), order + 1))


def assert_follows(walks, lines, order):
    expected, seen = grams(lines, order), grams(walks, order)
    assert seen.keys() <= expected.keys()
    visits, totals = Counter(), Counter()
    for gram, count in expected.items():
        totals[gram[:-1]] += count
        visits[gram[:-1]] += seen[gram]
    wanted = {gram: visits[gram[:-1]] * count / totals[gram[:-1]] for gram, count in expected.items()}
    statistic = sum((seen[gram] - mean) ** 2 / mean for gram, mean in wanted.items() if mean)
    freedom = len(expected) - len(totals)
    assert statistic < freedom + 4 * sqrt(2 * freedom)


@pytest.mark.parametrize("order", [1, 2])
def test_forwards(model, order):
    model.learn(LINES)
    assert_follows([model.say(raw=True, order=order).text for _ in range(2500)], LINES, order)


def test_backwards_from_a_seed_at_the_end(model):
    lines = [line + " z" for line in LINES]
    model.learn(lines)
    walks = [model.say("z", raw=True).text for _ in range(2500)]
    assert_follows([walk[::-1] for walk in walks], [line[::-1] for line in lines], 2)


def test_the_check_tells_the_orders_apart(model):
    lines = ["a x a", "b x b"] * 50
    model.learn(lines)
    with pytest.raises(AssertionError):
        assert_follows([model.say(raw=True, order=1).text for _ in range(100)], lines, 2)


def test_several_stores_with_gaps_count_as_one(tmp_path):
    parts = [LINES * 2, ["d d c"] * 1500]
    with ExitStack() as stack:
        stores = [stack.enter_context(closing(Store(tmp_path / f"{n}.sqlite3", create=True))) for n in range(2)]
        for store, lines in zip(stores, parts, strict=True):
            with store.writing():
                store.learn([Columns.of([Message(line, id=id) for id, line in enumerate([*["a d"] * 60, *lines], 1)])])
                for id in range(1, 61):
                    store.delete([id])
            stack.enter_context(store.reading())
        chain, rng = Chain(stores), Random(5)
        assert_follows([raw_reply(chain, "", rng).text for _ in range(3000)], parts[0] + parts[1], 2)
