import zipfile
from pathlib import Path

import markovify

from tests.sample import CHAT
from wordchain.storage import index

LOG = [
    {"content": "the soup is cold", "author": 11, "id": 101, "channel": 1},
    {"content": "the soup is loud", "author": "12", "id": "102", "channel": 2},
    {"content": "!rank", "author": 11, "id": 103, "channel": 1},
    {"content": "https://example.com", "author": 11, "id": 104, "channel": 1},
]


def size(cli, where=""):
    return cli(f"stats --json {where}").json["messages"]


def table(path):
    with zipfile.ZipFile(path) as archive:
        (name,) = set(archive.namelist()) - {"manifest.json"}
        return markovify.Text.from_json(archive.read(name)).chain.model


def test_it_says_what_was_learned_and_skipped(cli, write):
    write("log.jsonl", *LOG)
    out = cli("learn log.jsonl").out
    assert "learned 2 messages" in out
    assert "Skipped 1 bot commands" in out
    assert "no author" not in out
    write("notes.txt", "nobody said this")
    assert "no author" in cli("learn notes.txt").out


def test_nothing_is_counted_twice(cli, write):
    write("notes.txt", "one", "one", "two")
    Path("saved.txt").write_bytes(b"\xef\xbb\xbfone\r\none\r\n\r\ntwo\r\n")
    write("log.jsonl", *LOG[:1])
    write("longer.jsonl", *LOG)
    cli("learn notes.txt notes.txt saved.txt log.jsonl longer.jsonl")
    assert size(cli) == 5


def test_a_bad_file_is_named_with_its_place_and_changes_nothing(cli, write):
    write("log.jsonl", *[{"content": f"line {n}"} for n in range(30_000)], '{"content": "cut sho')
    code, _, err = cli("learn log.jsonl")
    assert code == 1
    assert "log.jsonl" in err
    assert "line 30,001" in err
    assert not Path("data").exists()


def test_an_import_can_be_undone_and_done_again(chatty, write):
    write("log.jsonl", *LOG)
    chatty("learn log.jsonl")
    assert chatty("forget --import last").out == "Erased 2 messages.\n"
    assert size(chatty) == len(CHAT)
    assert chatty("learn log.jsonl --json").json["learned"] == 2


def test_a_servers_log_stays_in_its_channels_unless_one_is_named(cli, write):
    write("log.jsonl", *LOG)
    cli("learn log.jsonl --server 9")
    assert [size(cli, f"--server 9 --channel {channel}") for channel in (1, 2)] == [1, 1]
    cli("learn log.jsonl --server 8 --channel 5")
    assert [path.name for path in Path("data/8").glob("*.sqlite3")] == ["5.sqlite3"]
    write("notes.txt", "where does this go")
    assert "--channel" in cli("learn notes.txt --server 9").err


def test_channels_may_be_names(cli, write):
    write("log.jsonl", {"content": "meow meow", "channel": "cats"}, {"content": "woof woof", "channel": "../dogs"})
    cli("learn log.jsonl --by-channel")
    assert cli("say --raw --channel cats").out == "meow meow\n"
    assert cli("who woof --json").json["channels"][0]["name"] == "../dogs"


def test_forgetting_reaches_imports_and_an_opt_out_outlasts_them(cli, write):
    write("log.jsonl", *LOG)
    cli("learn log.jsonl --server 9")
    assert cli("forget --server 9 --member 11 --optout").out == "Erased 1 message.\n"
    assert b"cold" not in b"".join(path.read_bytes() for path in Path("data/9").iterdir())
    assert cli("forget --server 9 --message 102").out == "Erased 1 message.\n"
    write("again.jsonl", *LOG, {"content": "something new", "author": 11, "channel": 1})
    cli("learn again.jsonl --server 9")
    assert size(cli, "--server 9") == 0


def test_export_erase_import_gives_the_same_counts(chatty):
    chatty("export -o before.zip")
    assert chatty("forget --yes").code == 0
    assert size(chatty) == 0
    chatty("learn before.zip")
    chatty("export -o after.zip")
    assert size(chatty) == len(CHAT)
    assert table("after.zip") == table("before.zip")


def test_prose_and_folders(cli, write):
    Path("book").mkdir()
    write("book/one.txt", "It was late. The goose", "had not come home.")
    write("book/two.txt", "Nobody slept.")
    cli("learn book --prose")
    assert size(cli) == 3
    assert cli("next the goose --json").json["next"][0]["word"] == "had"


def test_a_file_that_takes_several_transactions_is_counted_exactly(cli, write, monkeypatch):
    monkeypatch.setattr(index, "_HELD", 10_000)
    write("log.jsonl", *({"content": f"line {n} of many", "id": 1 + n % 11_000} for n in range(16_000)))
    report = cli("learn log.jsonl --json").json
    assert (report["learned"], report["skipped"]) == (11_000, {"already learned": 5000})
    assert cli("check").code == 0
