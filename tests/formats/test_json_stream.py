import json
from collections.abc import Iterator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordchain.errors import Problem
from wordchain.formats.json_stream import JsonStream

TEXT = st.text('a"\\u\n😀é')
VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)


def chunked(text: str, size: int) -> Iterator[str]:
    return (text[at : at + size] for at in range(0, len(text), size))


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(VALUES, max_size=4), TEXT, st.integers(1, 9))
def test_chunk_boundaries_change_nothing(values: list[object], text: str, size: int) -> None:
    assert list(JsonStream(chunked(json.dumps(values, indent=1), size)).values()) == values
    assert "".join(JsonStream(chunked(json.dumps(text), size)).string()) == text


def test_large_values_are_skipped() -> None:
    stream = JsonStream(chunked(json.dumps({"big": {"a": ["x" * 600_000, 1]}, "wanted": 2}), 10_000))
    assert [stream.value() for _ in stream.member("wanted")] == [2]


@pytest.mark.parametrize(
    ("text", "fault", "position"),
    [
        ('[\n1,\n {"a" 2}]', "malformed", "line 3, column 7"),
        ('[\n"abc', "cut short", "line 2, column 5"),
        ("[" * 900_000, "nested too deeply", "line 1, column 2"),
        ('["' + "a" * 4_100_000 + '"]', "longer than 4,000,000", "line 1, column 2"),
    ],
    ids=range(4),
)
def test_faults_are_placed(text: str, fault: str, position: str) -> None:
    with pytest.raises(Problem, match=fault) as caught:
        list(JsonStream(chunked(text, len(text) // 50 + 1)).values())
    assert caught.value.position == position
