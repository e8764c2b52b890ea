import threading
from itertools import compress, count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordchain.bulk.batching import pipelined
from wordchain.bulk.columns import Columns
from wordchain.message import Message


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.booleans()))
def test_columns_are_filtered_as_their_messages_are(conditions):
    messages = [Message(str(number), id=number) for number in range(len(conditions))]
    columns = Columns.of(messages)
    assert list(columns.where(conditions)) == list(compress(messages, conditions))
    assert list(columns) == messages


@pytest.mark.parametrize("size", range(7))
def test_a_pipeline_gives_every_result_in_order(size):
    assert list(pipelined(str, range(size))) == list(map(str, range(size)))


def test_a_single_batch_starts_no_thread():
    assert list(pipelined(lambda _: threading.current_thread(), [1])) == [threading.current_thread()]


def test_a_pipeline_takes_only_a_few_batches_ahead():
    batches = count()
    assert next(pipelined(str, batches)) == "0"
    assert next(batches) == 3


@pytest.mark.parametrize("side", ["function", "batches"])
def test_a_failure_on_either_side_is_raised_and_ends_the_thread(side):
    before = set(threading.enumerate())
    numbers = [3, 2, 1, 0, 4]
    with pytest.raises(ZeroDivisionError):
        list(pipelined(lambda n: 1 / n, numbers) if side == "function" else pipelined(str, (1 / n for n in numbers)))
    assert set(threading.enumerate()) <= before
