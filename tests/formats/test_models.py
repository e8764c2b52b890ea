import json
import random
from pathlib import Path

import markovify
import pytest

from tests.formats.support import counts, load, refusal, write
from wordchain.formats import Kind, Origin, json_stream, sources
from wordchain.formats.tables import steps, vocabulary

B, E = "___BEGIN__", "___END__"
TEXTS = ['the cat said "hi" \\ 😀', "the cat sat on the mat", "ha ha ha ha ha ha", "a b a b a b a", "one", "one"]


def model(texts: list[str], state_size: int = 2, retain_original: bool = True) -> markovify.Text:
    runs = [text.split() for text in texts]
    return markovify.Text(None, state_size, parsed_sentences=runs, retain_original=retain_original)


def shapes(texts: list[str]) -> list[str]:
    whole = model(texts)
    return [whole.to_json(), whole.compile().to_json(), whole.chain.to_json(), model(texts, 2, False).to_json()]


@pytest.mark.parametrize("shape", range(4))
def test_the_four_shapes(tmp_path: Path, shape: int) -> None:
    path = write(tmp_path / "m.json", shapes(TEXTS)[shape])
    result = load(path)
    assert result.origins == [Origin(Kind.WALKS)]
    assert counts(result.texts) == counts(TEXTS)
    assert load(path) == result


@pytest.mark.parametrize("shape", range(4))
def test_tables_larger_than_every_buffer(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, shape: int) -> None:
    for module, name in (json_stream, "_SMALL"), (sources, "CHUNK"), (steps, "_RANGE"), (steps, "_IN_MEMORY"):
        monkeypatch.setattr(module, name, 101)
    monkeypatch.setattr(steps, "BLOCK", 300)
    monkeypatch.setattr(vocabulary, "_CACHED_CHARACTERS", 1_000)
    texts = [f"w{n} and then" for n in range(1_100)] + TEXTS
    assert counts(load(write(tmp_path / "m.json", shapes(texts)[shape])).texts) == counts(texts)


def test_loops_are_spliced_into_the_only_walk(tmp_path: Path) -> None:
    for seed in range(10):
        text = " ".join(random.Random(seed).choices("abcde", k=300))
        assert counts(load(write(tmp_path / "m.json", model([text]).to_json())).texts) == counts([text])


def test_walks_are_about_as_long_as_messages(tmp_path: Path) -> None:
    rng = random.Random(1)
    texts = [" ".join(rng.choices("abc", k=8)) for _ in range(2_000)]
    lengths = sorted(len(text.split()) for text in load(write(tmp_path / "m.json", model(texts).to_json())).texts)
    assert 5 <= lengths[1_000] <= 8
    assert lengths[-1] < 100


@pytest.mark.parametrize("size", [1, 3])
def test_other_state_sizes_need_their_sentences(tmp_path: Path, size: int) -> None:
    result = load(write(tmp_path / "m.json", model(TEXTS, size).to_json()))
    assert (result.origins, result.texts) == ([Origin(Kind.TEXT)], TEXTS)
    assert f"state size {size}" in refusal(write(tmp_path / "m.json", model(TEXTS, size, False).to_json()))


ONE_WALK = [[[B, B], {"a": 1}], [[B, "a"], {E: 1}]]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ([[[B, B], {"a": 2}], [[B, "a"], {E: 1}]], "do not add up"),
        ([[[B, B], {"a": 1}], [[B, "b"], {E: 1}]], "do not add up"),
        ([*ONE_WALK, [["x", "x"], {"x": 3}]], "do not add up"),
        ([*ONE_WALK, [["x", "x"], {"x": 10**8}]], "over 2,000,000 words"),
        ([[[B, B], {"a": 10**30}]], "more than 300,000,000"),
        ([[[B, B], {"a": 1.5}]], "state 1: counts must be whole"),
        ([[[B, B], {"a": -1}]], "state 1: counts must be whole"),
        ([*ONE_WALK, [["x", "y"], 3]], "state 3: this is not a state"),
        ([*ONE_WALK, [["x", 7], {"a": 1}]], "every word a string"),
    ],
)
def test_bad_tables(tmp_path: Path, table: object, expected: str) -> None:
    assert expected in refusal(write(tmp_path / "m.json", table))


def test_a_model_cut_anywhere_is_refused(tmp_path: Path) -> None:
    whole = model(TEXTS[:1]).to_json()
    for end in range(1, len(whole), 5):
        assert "line 1" in refusal(write(tmp_path / "m.json", whole[:end]))


@pytest.mark.parametrize(("word", "count"), [("a", 145_000_000), ("a" * 4000, 100_000)], ids=["count", "word"])
def test_a_tiny_model_that_would_expand_hugely(tmp_path, word, count):
    table = [[[B, B], {word: count}], [[B, word], {E: count}]]
    assert "would expand to more than 256 MiB" in refusal(write(tmp_path / "m.json", table))


@pytest.mark.parametrize("state_size", [2, 3])
def test_a_model_dumped_twice(tmp_path, state_size):
    path = write(tmp_path / "m.json", json.dumps(model(TEXTS, state_size).to_json()))
    assert counts(load(path).texts) == counts(TEXTS)


def test_parts_of_speech_are_taken_off(tmp_path):
    assert load(write(tmp_path / "m.json", model(["my::PRP$ soup::NN"]).to_json())).texts == ["my soup"]
    assert load(write(tmp_path / "m.json", model(["use std::FILE"]).to_json())).texts == ["use std::FILE"]
