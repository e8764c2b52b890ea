import io
import json
import random
import zipfile
from pathlib import Path

import markovify
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.support import counts, load, refusal, write, write_zip
from wordchain.bulk.batching import batched
from wordchain.formats import (
    ExportChannel,
    Kind,
    Origin,
    TooManyParts,
    inputs,
    markovify_json,
    write_export,
    write_export_parts,
)
from wordchain.formats.tables import count_table, packed_words
from wordchain.message import EVENT_SEPARATOR

WORDS = st.sampled_from(["a", "b", "___BEGIN__", "___END__", "\\___END__", '","', "\\", "😀", "\x00", "字"])
RUNS = st.lists(st.lists(WORDS, min_size=1, max_size=12), max_size=12)


def channel(texts: list[str], number: int = 20, events: bool = False) -> ExportChannel:
    return ExportChannel(number, f"c{number}", events, lambda: iter([texts[:3], texts[3:]]))


def exported(*channels: ExportChannel) -> bytes:
    target = io.BytesIO()
    write_export(target, 10, channels)
    return target.getvalue()


def chatter(size: int) -> list[str]:
    rng = random.Random(size)
    return [" ".join(f"w{int(rng.paretovariate(0.4))}" for _ in range(rng.randint(1, 9))) for _ in range(size)]


def in_parts(channels: list[ExportChannel], part_bytes: int, max_parts: int) -> list[bytes]:
    parts: list[io.BytesIO] = []

    def open_part() -> io.BytesIO:
        parts.append(io.BytesIO())
        return parts[-1]

    write_export_parts(open_part, 10, channels, part_bytes=part_bytes, max_parts=max_parts)
    return [part.getvalue() for part in parts]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(RUNS, st.booleans())
def test_counts_survive(tmp_path_factory: pytest.TempPathFactory, runs: list[list[str]], events: bool) -> None:
    separator = EVENT_SEPARATOR if events else " "
    texts = [separator.join(run) for run in runs]
    result = load(write(tmp_path_factory.getbasetemp() / "e.zip", exported(channel(texts, events=events))))
    assert counts(result.texts, separator) == counts(texts, separator)


def test_layout(tmp_path: Path) -> None:
    channels = channel(["a  b", "a\nc", " "]), channel(["go left\x1fstop"], 21, events=True), channel([], 22)
    assert write_export(io.BytesIO(), 10, channels) == 3
    path = write(tmp_path / "e.zip", exported(*channels))
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path / "out")
    assert json.loads((tmp_path / "out/manifest.json").read_text()) == {
        "format_version": 1,
        "server": "10",
        "messages": 3,
        "channels": [
            {"id": "20", "name": "c20", "kind": "text", "messages": 2},
            {"id": "21", "name": "c21", "kind": "events", "messages": 1},
        ],
    }
    loaded = markovify.Text.from_json((tmp_path / "out/20.json").read_text())
    assert loaded.chain.model == markovify.Chain([["a", "b"], ["a", "c"]], 2).model
    result = load(path)
    assert result.origins == [Origin(Kind.WALKS, 20, 10, "c20"), Origin(Kind.EVENTS, 21, 10, "c21")]
    assert sorted(result.texts) == ["a b", "a c", "go left\x1fstop"]
    assert inputs(tmp_path / "out") == [tmp_path / "out"]
    assert load(tmp_path / "out") == result


def test_the_order_of_messages_leaves_no_trace() -> None:
    texts = chatter(200)
    assert exported(channel(texts)) == exported(channel(texts[::-1]))


def varied(rng: random.Random) -> list[str]:
    """Words that differ only in their length, in a late byte, or in the order of their eight-byte pieces."""
    pieces = ["a", "\0", "é", "字", '"', "\\", "12345678", "abcdefgh", "x" * 300]
    words = ["".join(rng.choices(pieces, k=rng.randint(1, 4))) for _ in range(rng.choice([2, 20, 2_000]))]
    spaces = [" ", " ", "  ", "\n", "\t "]
    return [rng.choice(spaces).join(rng.choices(words, k=rng.randint(1, 9))) for _ in range(rng.randint(1, 300))]


@pytest.mark.parametrize("seed", range(12))
def test_merged_runs_give_the_same_table_as_one_run(monkeypatch: pytest.MonkeyPatch, seed: int) -> None:
    rng = random.Random(seed)
    texts = varied(rng) + chatter(rng.choice([0, 600]))
    whole = markovify_json(channel(texts))
    table = json.loads(whole, object_pairs_hook=list)[2][1]  # As lists, so that nothing can be there twice.
    expected = markovify.Chain([text.split() for text in texts], 2).model
    assert sorted((tuple(state), sorted(after)) for state, after in table) == sorted(
        (state, sorted(after.items())) for state, after in expected.items()
    )
    limits = {
        "_CHUNK_WORDS": 900,
        "_CHUNK_BYTES": 9_000,
        "_BLOCK_STEPS": 70,
        "_BLOCKS_IN_A_RUN": 9,
        "_MERGED_AT_ONCE": 4,
    }
    for name, most in limits.items():
        monkeypatch.setattr(count_table, name, rng.randint(most // 4, most))
    monkeypatch.setattr(packed_words, "_COPIED_AT_ONCE", 200)
    rng.shuffle(texts)
    assert markovify_json(ExportChannel(20, None, False, lambda: batched(texts, rng.randint(5, 40)))) == whole


def test_an_error_in_reading_the_texts_ends_the_export() -> None:
    def texts():
        yield chatter(10)
        yield chatter(20)
        raise OSError("unreadable")

    with pytest.raises(OSError, match="unreadable"):
        exported(ExportChannel(20, None, False, texts))


def test_parts_import_alone_and_add_up(tmp_path: Path) -> None:
    texts = {20: chatter(1_100), 21: chatter(400)}
    parts = in_parts([channel(texts[number], number) for number in texts], 12_000, 10)
    assert len(parts) > 2
    assert max(map(len, parts)) <= 12_000
    batches = [batch for part in parts for batch in load(write(tmp_path / "e.zip", part)).batches]
    for number in texts:
        restored = [message.text for origin, messages in batches if origin.channel == number for message in messages]
        assert counts(restored) == counts(texts[number])


@pytest.mark.parametrize("texts", [[], chatter(300), chatter(20) * 200], ids=["empty", "varied", "repetitive"])
def test_one_part_if_it_fits(texts: list[str]) -> None:
    whole = exported(channel(texts))
    assert in_parts([channel(texts)], len(whole), 1) == [whole]


@pytest.mark.parametrize(("part_bytes", "max_parts"), [(5_000, 2), (100, 1_000)])
def test_too_many_parts_is_known_early(part_bytes: int, max_parts: int) -> None:
    with pytest.raises(TooManyParts):
        write_export_parts(pytest.fail, 10, [channel(chatter(3_000))], part_bytes=part_bytes, max_parts=max_parts)


def test_bad_manifests(tmp_path: Path) -> None:
    newer = write_zip(tmp_path / "e.zip", {"manifest.json": {"format_version": 2}})
    assert "format version 2" in refusal(newer)
    manifest = {"format_version": 1, "channels": [{"id": "20", "kind": "text"}]}
    assert "20.json is missing" in refusal(write_zip(tmp_path / "e.zip", {"manifest.json": manifest}))
