"""What users stored with a released version opens, whole."""

import shutil
from pathlib import Path

import pytest

from markovcord.folder import DataFolder
from markovcord.settings import SettingsFiles
from tests.bot.harness import stored as texts_in


@pytest.fixture
def stored(cli):
    shutil.copytree(Path(__file__).parents[1] / "stored/version-1", "data")
    return cli


def test_the_stores_are_whole(stored):
    assert stored("check").out == "Checked 2 stores: all sound.\n"
    assert [channel["messages"] for channel in stored("stats --server 1 --json").json["channels"]] == [51, 1]
    for word, following in [("zeugma", "was"), ("ラーメン", "を"), ("can't", "find"), ("imported", "line")]:
        assert following in stored(f"next {word} --server 1 --channel 2").out
    assert stored("say --raw --server 1 --channel 4").out == "/home /Cart /pay\n"


def test_they_can_still_learn_and_forget(stored, write):
    write("log.jsonl", *({"content": "hi", "id": id, "author": by} for id, by in [(1003, 12), (1, 11), (2, 12)]))
    assert stored("learn log.jsonl --server 1 --channel 2 --json").json["learned"] == 1  # Not deleted or opted out.
    assert stored("forget --server 1 --import notes.txt").out == "Erased 1 message.\n"
    assert stored("forget --server 1 --message 1061").out == "Erased 1 message.\n"
    assert stored("check").code == 0


def test_the_settings_are_whole(stored):
    settings = SettingsFiles(DataFolder(Path("data"))).get(1)
    assert (settings.blocked, list(settings.opted_out), settings.mimic) == (["pizza"], ["11"], {"12": True})
    assert (settings.chime, settings.learning, settings.joined_as) == ({"2": 0.5}, {"3": False}, 9)


def test_a_file_that_was_imported_is_still_known(stored, write):
    write("notes.txt", "an imported line about a kayak")
    assert stored("learn notes.txt --server 1 --channel 2 --json").json["skipped"] == {"already imported": 1}
    lines = {"content": "see  www.example.de", "id": 5, "author": "name", "ts": 9, "channel": 7}, {"content": "!rank"}
    write("log.jsonl", *lines, {"content": "né", "id": 6, "author": 4})
    assert stored("learn log.jsonl --json").json["import"] == "03551a54"  # As format version 1 was released.


@pytest.fixture
def version_2(cli):
    shutil.copytree(Path(__file__).parents[1] / "stored/version-2", "data")
    return cli


def test_a_version_2_folder_is_whole(version_2):
    assert "all sound" in version_2("check").out
    for words, following in [("zeugma was", "lovely"), ("kumquat was", "edited"), ("loquat", "in")]:
        assert following in version_2(f"next {words} --server 1 --channel 2").out
    settings = SettingsFiles(DataFolder(Path("data"))).get(1)
    assert (settings.public_roles, settings.speaking, settings.mix) == ([20], {"all": False, "2": True}, {"2": "off"})
    assert (settings.prefix, settings.filter_slurs, list(settings.opted_out)) == ("?", False, ["11"])
    assert settings.shared["2"].role_overwrites == {20: (0, 1024)}


def test_its_journal_still_counts(version_2, write):
    assert "pending" not in version_2("next medlar is --server 1 --channel 2").out
    write("log.jsonl", *({"content": "hi", "id": id, "author": 12} for id in (1032, 1033, 1034, 2000, 2001)))
    assert version_2("learn log.jsonl --server 1 --channel 3 --json").json["learned"] == 1


def test_a_version_3_folder_loses_just_what_its_journal_names(cli):
    shutil.copytree(Path(__file__).parents[1] / "stored/version-3", "data")
    assert cli("stats --server 1").code == cli("check").code == 0
    assert {int(path.stem): texts_in(path.absolute()) for path in Path("data/1").glob("*.sqlite3")} == {
        2: ["the zeugma was lovely"],
        4: ["learned after its channel was erased"],
        5: ["said after her erasure"],
    }


def test_settings_of_the_wrong_type_stop_a_reply_with_one_line(stored, write):
    write("data/1/settings.json", {"version": 1, "blocked": [1]})
    code, _, err = stored("say --server 1 --channel 2")
    assert code == 1 and "the settings file is damaged" in err and err.count("\n") == 1
