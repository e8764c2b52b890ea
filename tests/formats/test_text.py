import gzip
from pathlib import Path

import pytest

from tests.formats.support import load, refusal, write
from wordchain.formats import Kind, Origin
from wordchain.message import Message


@pytest.mark.parametrize("content", [b"one two\n\n three \n", b"\xef\xbb\xbfone two\r\nthree", b"one two\rthree\r"])
def test_a_message_a_line(tmp_path: Path, content: bytes) -> None:
    for path in write(tmp_path / "a.txt", content), write(tmp_path / "a.txt.gz", gzip.compress(content)):
        assert load(path).batches == [(Origin(Kind.TEXT), [Message("one two"), Message("three")])]


def test_events_are_kept_exactly(tmp_path: Path) -> None:
    result = load(write(tmp_path / "a.txt", "Sun  rain,\tSUN\n\nfog\n"), "events")
    assert (result.origins, result.texts) == ([Origin(Kind.EVENTS)], ["Sun\x1frain,\x1fSUN", "fog"])


@pytest.mark.parametrize("first", ["[12:00] hello", '{"port": 80}', "[1, 2]", "message", "content, mostly"])
def test_text_that_resembles_another_format(tmp_path: Path, first: str) -> None:
    assert load(write(tmp_path / "a.txt", f"{first}\nmore")).texts == [first, "more"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It was\nlate. We left.\n\nA title\n\nThe end", ["It was late.", "We left.", "A title", "The end"]),
        (
            "Ask Mr.\nGrey or J. K. Grey, e.g. Now. So am I. Go.",
            ["Ask Mr. Grey or J. K. Grey, e.g. Now.", "So am I.", "Go."],
        ),
        ('"Stop!" she said. "Why?" Nobody knew.', ['"Stop!" she said.', '"Why?"', "Nobody knew."]),
        ("See fig. 3 for 2.5 more. No. Wait... what?", ["See fig. 3 for 2.5 more.", "No.", "Wait... what?"]),
        ("'Mr. Grey is in.' It is ANN'S. Go.", ["'Mr. Grey is in.'", "It is ANN'S.", "Go."]),
        ("it is late. we saw mr. grey . nobody paid! ok", ["it is late.", "we saw mr. grey .", "nobody paid!", "ok"]),
        ("wait... what, e.g. this? Sold at 5 lb. a day", ["wait... what, e.g. this?", "Sold at 5 lb. a day"]),
        ("Bring:\n- soup\n- a goose\n  or two\n• bread", ["Bring:", "soup", "a goose or two", "bread"]),
        ("It was late\n- very late.", ["It was late - very late."]),
        ("II. The Storm", ["II. The Storm"]),
        (
            "雨が降\nった。「本当？」と聞いた。“好。”走吧！",
            ["雨が降った。", "「本当？」と聞いた。", "“好。”", "走吧！"],
        ),
    ],
)
def test_prose(tmp_path: Path, text: str, expected: list[str]) -> None:
    assert load(write(tmp_path / "a.txt", text), "prose").texts == expected


@pytest.mark.parametrize("line", ["and on, and on\n", "word\n", "字字字字\n", "A short one.\n"])
def test_endless_paragraphs_are_split_and_nothing_is_lost(tmp_path: Path, line: str) -> None:
    texts = load(write(tmp_path / "a.txt", line * 15_000), "prose").texts
    assert max(map(len, texts)) <= 4_000
    assert "".join("".join(texts).split()) == "".join(line.split()) * 15_000


def test_batches_are_bounded(tmp_path: Path) -> None:
    short, long = write(tmp_path / "a.txt", "a\n" * 12_000), write(tmp_path / "b.txt", ("a" * 9_999 + "\n") * 250)
    assert [len(batch.messages) for batch in load(short).batches] == [5_000, 5_000, 2_000]
    assert max(len(batch.messages) for batch in load(long).batches) < 110


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("fine\ncafé\n".encode("cp1252"), "a.txt, line 2: this is not UTF-8"),
        ("hello".encode("utf-16"), "a.txt, line 1: this is not UTF-8"),
        ("hello".encode("utf-16-le"), "a.txt, line 1: this is not UTF-8"),
        (b"fine\n" + b"a" * 1_000_001, "a.txt, line 2: a line is longer than 1,000,000"),
        (gzip.compress(b"hello\n" * 100)[:-9], "a.txt, near line 1: the compressed data is cut short"),
        (b"<!DOCTYPE html>\n<html>", "Export the chat as JSON"),
    ],
    ids=["cp1252", "utf-16", "no byte-order mark", "long line", "cut gzip", "html"],
)
def test_refusals(tmp_path: Path, content: bytes, expected: str) -> None:
    assert expected in refusal(write(tmp_path / "a.txt", content))


@pytest.mark.parametrize("mode", ["lines", "prose"])
def test_only_the_book_is_read_from_project_gutenberg(tmp_path, mode):
    mark = "*** {} OF THE PROJECT GUTENBERG EBOOK THE FERRY ***\n"
    book = "A licence.\n\n" + mark.format("START") + "It was late.\n" * 6000 + mark.format("END") + "\nDonate.\n"
    assert load(write(tmp_path / "a.txt", book), mode).texts == ["It was late."] * 6000
