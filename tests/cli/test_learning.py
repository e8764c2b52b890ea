import shutil
import zipfile
from pathlib import Path

import markovify
import pytest

from tests.formats.support import write_folder
from tests.sample import CHAT, TEXTS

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
    assert "Skipped 1 bot command." in out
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
    monkeypatch.setattr("wordchain.storage.store._HELD", 10_000)
    write("log.jsonl", *({"content": f"line {n} of many", "id": 1 + n % 11_000} for n in range(16_000)))
    report = cli("learn log.jsonl --json").json
    assert (report["learned"], report["skipped"]) == (11_000, {"already learned": 5000})
    assert cli("check").code == 0


def test_a_folder_gets_one_summary_and_the_paths_that_failed(cli):
    files = {"a/1.csv": "Content\nthe ferry is late\n", "b/1.csv": "", "c/1.csv": "a,b\n1,2\n", "d/1.txt": "soup"}
    write_folder(Path("logs"), files)
    code, out, err = cli("learn logs")
    assert code == 1
    assert out.startswith("logs: learned 2 messages from 2 of 4 files, and 1 could not be read.\n")
    assert "Skipped 1 empty file." in out
    assert err.startswith(f"markovcord: {Path('logs/c/1.csv')}, line 1: no column") and err.count("\n") == 1
    Path("logs/c/1.csv").unlink()
    assert cli("learn logs").code == 0


BLANK = {"guild": {"id": "1"}, "channel": {"id": "2"}, "messages": [{"content": "", "author": {"id": "3"}}]}


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({}, "It is empty"),
        ({"2024-03-04": "the ferry is late"}, "no suffix"),
        ({"a.txt": " \n"}, "empty file"),
        ({"a.json": BLANK}, "Message Content intent"),
        ({"a.json": []}, "no messages"),
        ({"a.txt": "https://example.com"}, "nothing but links"),
        ({"a.txt": "word " * 1000}, "prose"),
    ],
)
def test_learning_nothing_fails_and_says_why(cli, files, why):
    Path("logs").mkdir()
    write_folder(Path("logs"), files)
    for line in ("learn logs", "learn logs --json"):
        code, _, err = cli(line)
        assert code == 1 and why in err


def test_an_ambiguous_import_name_is_refused(cli):
    write_folder(Path("logs"), {"a/1.txt": "the ferry is late", "b/1.txt": "the soup is cold"})
    cli("learn logs")
    code, _, err = cli("forget --import 1.txt")
    assert code == 1 and "logs/a/1.txt" in err and "logs/b/1.txt" in err
    assert size(cli) == 2
    assert cli("forget --import a/1.txt").code == 0
    assert cli("say --raw").out == "the soup is cold\n"
    cli("learn logs")
    assert cli("forget --import logs/").out == "Erased 2 messages.\n"


def test_a_bridge_is_pointed_out_and_can_be_left_out(cli, write):
    people = [{"content": f"line {n}", "author": {"id": 100 + n % 16, "name": f"u{n % 16}"}} for n in range(80)]
    relayed = [{"content": f"[telegram] {n}", "author": {"id": 7, "name": "Relay Bot"}} for n in range(20)]
    write("log.jsonl", *people, *relayed)
    assert "--skip-author 'Relay Bot'" in cli("learn log.jsonl --channel all").out
    out = cli("learn log.jsonl --channel people --skip-author", "relay bot").out
    assert "learned 80 messages" in out and "--skip-author" not in out
    assert cli("learn log.jsonl --channel two --author U1 --author 102 --json").json["learned"] == 10
    code, _, err = cli("learn log.jsonl --channel none --author u99")
    assert code == 1 and "No author is called u99" in err


def test_a_log_that_has_grown_adds_only_its_new_lines(cli, write):
    lines = ["[09:15] <odile> lol", "[09:16] <tobiah> the ferry is late"]
    write("irc.log", *lines)
    cli("learn irc.log")
    write("irc.log", *lines, "[09:17] <odile> lol")
    report = cli("learn irc.log --json").json
    assert (report["learned"], report["skipped"]) == (1, {"already imported": 2})
    write("irc.log", "[10:17] <tobiah> the ferry is late", "[10:18] <odile> another day")
    assert cli("learn irc.log --json").json["learned"] == 2


OLD_EXPORT = ["AuthorID;Author;Date;Content;", '"9";"odile#0001";"04-Mar-19 09:15 AM";"the ferry is late again";']


@pytest.mark.parametrize("date", ["04-Mar-19 09:15 AM", "04/03/2019 09:15"])
def test_an_erased_member_stays_out_of_a_later_export(cli, write, date):
    rows = [row.replace("04-Mar-19 09:15 AM", date) for row in OLD_EXPORT]
    write("old.csv", *rows)
    cli("learn old.csv")
    cli("forget --member 9")
    write("later.csv", *rows, f'"10";"tobiah#0002";"{date}";"the soup is cold";')
    assert cli("learn later.csv --json").json["learned"] == 1


def test_an_import_whose_dates_went_unread_is_still_known(cli, write):
    write("old.csv", *(row.replace("04-Mar-19 09:15 AM", "unread") for row in OLD_EXPORT))
    cli("learn old.csv")
    write("renamed.csv", *OLD_EXPORT)
    assert cli("learn renamed.csv --json").json["skipped"] == {"already imported": 1}


def test_the_digest_of_release_0_1_is_kept(cli, write):
    write("log.jsonl", *LOG)
    assert cli("learn log.jsonl --json").json["import"] == "8919e818"


def test_the_digest_of_a_large_log_with_several_channels_is_kept(cli, write):
    blank = [{"content": " ", "channel": "b"}] * 3000
    long = [{"content": f"{n} " + "word " * (n % 7 * 20), "channel": "abac"[n // 300 % 4]} for n in range(14_000)]
    write("log.jsonl", *blank, *long, *({"content": f"line {n}", "channel": "ab"[n % 2]} for n in range(12_000)))
    assert cli("learn log.jsonl --json").json["import"] == "fac680b8"


@pytest.mark.parametrize("erasure", ["--member 11 --optout", "--member 11", "--message 101", "--member 11 --channel 1"])
def test_an_export_from_before_an_erasure_is_refused(cli, write, erasure):
    write("log.jsonl", *LOG)
    cli("learn log.jsonl --server 9")
    cli("export --server 9 -o before.zip")
    cli(f"forget --server 9 {erasure}")
    cli("export --server 9 -o after.zip")
    cli("forget --server 9 --yes")
    for destination in ("--server 9", "--server 8 --channel 3"):
        code, _, err = cli(f"learn before.zip {destination}")
        assert code == 1 and "Since this export was made" in err
    assert cli("learn after.zip --server 9 --json").json["learned"] == 1


@pytest.mark.parametrize("held", [range(300), range(900), range(30), range(150, 450)], ids=str)
def test_an_export_of_text_that_the_channel_holds_is_refused(cli, write, held):
    write("some.txt", *TEXTS[:300])
    write("held.txt", *(TEXTS[n] for n in held))
    write("other.txt", *TEXTS[300:])
    for name in ("some", "held", "other"):
        cli(f"learn {name}.txt --channel {name}")
    cli("export --channel some -o some.zip")
    code, _, err = cli("learn some.zip --channel held")
    assert code == 1 and "still holds" in err
    assert size(cli, "--channel held") == len(held)
    assert cli("learn some.zip --channel other --json").json["learned"] == 300


def test_check_finds_opt_outs_that_a_restored_store_has_missed(cli, write):
    write("log.jsonl", *LOG)
    cli("learn log.jsonl")
    cli("backup old")
    cli("forget --member 11 --optout")
    shutil.copy("old/0/0.sqlite3", "data/0")
    code, _, err = cli("check")
    assert code == 1 and "opt-outs are not applied" in err
    assert "repaired" in cli("check --repair").out
    assert (cli("check").code, size(cli)) == (0, 1)
    shutil.copy("old/0/0.sqlite3", "data/0")
    assert cli("export -o model.zip").out.startswith("Exported 1 message")


def test_check_finds_a_delete_that_a_restored_store_has_missed(cli, write):
    write("log.jsonl", *LOG)
    cli("learn log.jsonl")
    cli("backup old")
    cli("forget --message 101")
    cli("export -o model.zip")  # The next use of the server marks the record as applied.
    expected = size(cli)
    shutil.copy("old/0/0.sqlite3", "data/0")
    code, _, err = cli("check")
    assert code == 1 and "missed 1 of the journal's deletes" in err
    assert "repaired" in cli("check --repair").out
    assert (cli("check").code, size(cli)) == (0, expected)


@pytest.mark.parametrize("damage", [{"blocked": [1]}, {"erasures": ["role  42"]}])
def test_check_names_damaged_settings(chatty, write, damage):
    write("data/0/settings.json", {"version": 1, **damage})
    code, _, err = chatty("check")
    assert code == 1 and "settings.json: the settings file is damaged" in err


def test_a_backup_remembers_what_was_deleted(cli, write):
    write("log.jsonl", *LOG)
    cli("learn log.jsonl")
    cli("forget --message 101")
    cli("backup copy")
    assert cli("learn log.jsonl --data-dir copy --channel 5 --json").json["learned"] == 1
