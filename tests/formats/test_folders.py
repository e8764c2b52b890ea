import gc
import gzip
import json
import zipfile
from collections.abc import Callable
from pathlib import Path

import psutil
import pytest

from tests.formats.support import load, refusal, write, write_folder, write_zip
from wordchain.errors import InputError
from wordchain.formats import Kind, Origin, Reading, inputs, limits, read
from wordchain.message import Message

SECRET = [{"ID": 3, "Timestamp": "2024-01-01 12:00:00", "Contents": "secret"}]
PACKAGE = {
    "README.txt": "Not a message.",
    "Account/user.json": {"id": "42"},
    "Messages/index.json": {"20": "general"},
    "Messages/c20/channel.json": {"id": "20", "type": "GUILD_TEXT", "name": "general", "guild": {"id": "10"}},
    "Messages/c20/messages.json": [{"ID": 1, "Timestamp": "2024-01-01 12:00:00", "Contents": "new"}],
    "Messages/c21/channel.json": {"id": "21", "type": 11, "guild": {"id": "10"}},
    "Messages/c21/messages.csv": "ID,Timestamp,Contents,Attachments\n2,2024-01-01 12:00:00.5+00:00,old,\n",
    "Messages/c22/channel.json": {"id": "22", "type": "DM"},
    "Messages/c22/messages.json": SECRET,
    "Messages/c23/channel.json": {"id": "23", "type": 3},
    "Messages/c23/messages.json": SECRET,
    "Messages/c24/channel.json": {"id": "24", "type": 12, "guild": {"id": "10"}},
    "Messages/c24/messages.json": SECRET,
}
PLAIN = {
    "b.txt": "two",
    "a/z.txt.gz": gzip.compress(b"one"),
    "c.png": b"\x89PNG",
    ".hidden/d.txt": "no",
    ".e.txt": "no",
}


@pytest.mark.parametrize("pack", [write_folder, write_zip])
@pytest.mark.parametrize("prefix", ["", "package/"])
def test_data_package(tmp_path: Path, pack: Callable[..., Path], prefix: str) -> None:
    result = load(pack(tmp_path / "p", {prefix + name: content for name, content in PACKAGE.items()}))
    assert result.batches == [
        (Origin(Kind.CHAT, 20, 10, "general"), [Message("new", 42, 1, 1_704_110_400)]),
        (Origin(Kind.CHAT, 21, 10), [Message("old", 42, 2, 1_704_110_400)]),
    ]
    assert result.skipped == {"direct messages": 2, "in private threads": 1}


@pytest.mark.parametrize("part", ["Messages", "Messages/c22", "Messages/c22/messages.json"])
def test_no_part_of_a_package_gives_up_direct_messages(tmp_path: Path, part: str) -> None:
    path = write_folder(tmp_path, PACKAGE) / part
    assert inputs(path) == [path]
    assert "secret" not in load(path).texts


@pytest.mark.parametrize("pack", [write_folder, write_zip])
def test_plain_files_together(tmp_path: Path, pack: Callable[..., Path]) -> None:
    result = load(pack(tmp_path / "p", PLAIN))
    assert (result.texts, result.skipped) == (["one", "two"], {"files of other kinds": 1})


def test_inputs(tmp_path: Path) -> None:
    write_folder(write_folder(tmp_path, PLAIN) / "package", PACKAGE)
    assert inputs(tmp_path) == [tmp_path / "a/z.txt.gz", tmp_path / "b.txt", tmp_path / "package"]
    assert inputs(tmp_path / "c.png") == [tmp_path / "c.png"]


def test_progress_adds_up_to_the_size_on_disk(tmp_path: Path) -> None:
    text = "\n".join(map(str, range(200_000))).encode()
    zipped, gzipped = write_zip(tmp_path / "a.zip", {"a.txt": text}), write(tmp_path / "a.gz", gzip.compress(text))
    for path in write(tmp_path / "a.txt", text), zipped, gzipped:
        steps: list[int] = []
        list(read(path, Reading(), progress=steps.append))
        assert sum(steps) == path.stat().st_size
        assert len(steps) > 2


def test_faults_name_the_file(tmp_path: Path) -> None:
    assert refusal(tmp_path / "gone.txt").startswith("gone.txt: cannot be read (")  # The system words the cause.
    assert refusal(write_zip(tmp_path / "a.zip", {"in/b.jsonl": "{"})).startswith("a.zip/in/b.jsonl, line 1: ")
    assert "cut short" in refusal(write(tmp_path / "b.zip", (tmp_path / "a.zip").read_bytes()[:-30]))
    assert "nothing to learn" in refusal(write_zip(tmp_path / "c.zip", {"word/document.xml": "<a/>"}))
    assert "not a chat log or a model" in refusal(write(tmp_path / "d.json", {"port": 80}))


def test_limits_on_unpacking(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(limits, "unpacked", lambda packed: 1 << 20)
    text = (b"a" * 999 + b"\n") * 1_100
    assert "more than 1 MiB" in refusal(write_zip(tmp_path / "a.zip", {"a.txt": text}))
    assert "more than 1 MiB" in refusal(write(tmp_path / "a.gz", gzip.compress(text)))
    monkeypatch.setattr(limits, "ZIP_DIRECTORY", 1_000)
    assert "too many files" in refusal(write_zip(tmp_path / "b.zip", {f"{n}.txt": "a" for n in range(50)}))


@pytest.mark.parametrize("pack", [write_folder, write_zip])
def test_an_exporters_attachments_are_not_chat(tmp_path, pack):
    files = {"general.csv": "Content\nhi\n", "general.csv_Files/notes.txt": "secret", "empty.csv": ""}
    result = load(pack(tmp_path / "p", files))
    assert (result.texts, result.skipped) == (["hi"], {"attachments": 1, "empty files": 1})


def test_attachments_are_left_out_even_when_a_wildcard_names_them(tmp_path):
    with pytest.raises(InputError, match="attached"):
        inputs(write_folder(tmp_path / "general.csv_Files", {"notes.txt": "secret"}))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_zip_with_one_name_twice(tmp_path):
    with zipfile.ZipFile(write_zip(tmp_path / "a.zip", PACKAGE), "a") as archive:
        archive.writestr("Messages/c22/messages.json", json.dumps(SECRET))
        archive.writestr("Messages/c20/messages.json", '[{"Contents": "newer"}]')
    assert load(tmp_path / "a.zip").texts == ["new", "newer", "old"]
    with zipfile.ZipFile(write_zip(tmp_path / "b.zip", {"a.txt": "one"}), "a") as archive:
        archive.writestr("a.txt", "two")
    assert load(tmp_path / "b.zip").texts == ["one", "two"]


@pytest.mark.parametrize("pack", [write_folder, write_zip])
def test_a_package_without_messages(tmp_path, pack):
    files = {name: content for name, content in PACKAGE.items() if not name.startswith("Messages")}
    assert "package has no messages" in refusal(pack(tmp_path / "p", files))


def test_very_many_tiny_messages_count_as_expansion(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "unpacked", lambda packed: 1 << 20)
    assert "would expand" in refusal(write(tmp_path / "a.gz", gzip.compress(b"a\n" * 100_000)))


def test_a_file_is_closed_once_it_has_been_read_or_refused(tmp_path: Path) -> None:
    log = '{"guild": {"id": "1"}, "channel": {"id": "2"}, "messages": [{"id": "3", "content": "honk"}]}'
    gc.disable()
    try:
        load(write(tmp_path / "whole.json", log))
        with pytest.raises(InputError) as held:  # Its traceback keeps the readers alive.
            load(write(tmp_path / "broken.json", log.replace('"honk"', "honk") + " " * 2_000_000))
        assert held and not [file for file in psutil.Process().open_files() if file.path.endswith(".json")]
    finally:
        gc.enable()
