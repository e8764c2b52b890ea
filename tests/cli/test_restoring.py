"""Every form of `forget` wins over a store that is restored beside the newer journal."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from tests.bot.harness import stored
from wordchain import Model

STORE, JOURNAL = Path("data/1/2.sqlite3"), Path("data/1/journal.bin")
RELEASES = Path(__file__).parents[1] / "stored"
HERE = "--server 1 --channel 2"
SECRET, OTHER, LATER = "we ban Quillon on friday", "the goose is back", "said long afterwards"


def restore(backup: str) -> None:
    shutil.copytree(backup, "data", dirs_exist_ok=True, ignore=shutil.ignore_patterns("journal*", "settings*"))


def is_on_disk(word: bytes) -> bool:
    return any(word in path.read_bytes() for path in Path("data").glob("*/*"))


@pytest.fixture
def backed_up(cli, write):
    """The secret is dated ahead, as a log in local time may be."""
    write("other.jsonl", {"content": OTHER, "author": "bob"})
    write("secret.jsonl", {"content": SECRET, "author": "ann", "id": 7, "timestamp": "2098-01-01T00:00:00Z"})
    write("later.jsonl", {"content": LATER, "author": "ann", "timestamp": "2099-01-01T00:00:00Z"})
    for line in (f"learn other.jsonl {HERE}", f"learn secret.jsonl {HERE}", "backup old"):
        assert cli(line).code == 0
    return cli


FORMS = {
    f"{HERE} --yes": [],
    "--server 1 --yes": [],
    f"{HERE} --import last": [OTHER],
    "--server 1 --import secret.jsonl": [OTHER],
    f"{HERE} --member ann": [OTHER],
    "--server 1 --member ann": [OTHER],
    f"{HERE} --message 7": [OTHER],
    "--server 1 --message 7": [OTHER],
}


@pytest.mark.parametrize("next_use", ["stats --server 1", "next ban --server 1", "check --repair"])
@pytest.mark.parametrize("form", FORMS)
def test_the_next_use_repeats_the_erasure(backed_up, form, next_use):
    assert backed_up(f"forget {form}").code == 0
    backed_up("next ban --server 1")  # Until the next use, `check` takes a message's record to be on its way.
    restore("old")
    assert "has missed 1 of" in backed_up("check").err and SECRET in stored(STORE.absolute())
    assert "Quillon" not in backed_up(next_use).out
    assert stored(STORE.absolute()) == FORMS[form] and not is_on_disk(b"Quillon") and backed_up("check").code == 0


@pytest.mark.parametrize("is_restored", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_what_is_learned_afterwards_stays(backed_up, form, is_restored):
    backed_up(f"forget {form}")
    if is_restored:
        restore("old")
    assert backed_up(f"learn later.jsonl {HERE}").code == 0 and backed_up("backup new").code == 0
    for backup in ("new", "old", "new"):
        restore(backup)
        backed_up("stats --server 1")
    assert stored(STORE.absolute()) == [*FORMS[form], LATER] and backed_up("check").code == 0


def test_a_member_whom_the_restored_store_lacked_keeps_their_later_messages(backed_up, write):
    write("cy.jsonl", {"content": LATER, "author": "cy"})
    backed_up(f"forget {HERE} --member cy")
    restore("old")
    backed_up(f"learn cy.jsonl {HERE}")
    assert backed_up(f"stats {HERE} --json").json["messages"] == 3


@pytest.mark.parametrize("form", ["--yes", "--member ann"])
def test_channel_0_of_the_local_model_is_one_channel_like_any_other(backed_up, form):
    for channel in (0, 5):
        backed_up(f"learn secret.jsonl --channel {channel}")
    assert backed_up(f"forget --channel 0 {form}").out == "Erased 1 message.\n"
    assert backed_up("stats --channel 5 --json").json["messages"] == 1


def test_a_file_that_is_imported_again_stays(backed_up):
    backed_up(f"forget {HERE} --import other.jsonl")
    restore("old")
    assert backed_up(f"learn other.jsonl {HERE} --json").json["learned"] == 1
    assert backed_up(f"stats {HERE} --json").json["messages"] == 2


def test_the_journal_keeps_no_hash_of_an_undone_import(backed_up):
    label = backed_up("stats --server 1 --json").json["imports"][-1]["id"]
    backed_up(f"forget {HERE} --import {label}")
    digest = bytes.fromhex(label)
    assert not any(map(is_on_disk, [label.encode(), digest, digest[::-1]]))


@pytest.mark.parametrize("release", ["version-1", "version-2"])
def test_a_store_from_an_earlier_release_is_erased_again(cli, release):
    shutil.copytree(old := RELEASES / release, "data")
    cli(f"forget {HERE} --yes")
    restore(old)
    assert STORE.exists() and cli("stats --server 1").code == 0 and not STORE.exists()


def test_an_earlier_releases_store_is_still_known_once_its_first_row_has_gone(cli):
    shutil.copytree(old := RELEASES / "version-1", "data")
    with closing(sqlite3.connect(STORE)) as db:
        (first,) = db.execute("SELECT id FROM messages WHERE text != '' ORDER BY seq").fetchone()
    assert cli(f"forget {HERE} --message {first}").out == "Erased 1 message.\n"
    cli(f"forget {HERE} --yes")
    restore(old)
    assert cli("stats --server 1").code == 0 and not STORE.exists()


@pytest.mark.parametrize("form", FORMS)
def test_a_clock_that_is_set_back_neither_loses_text_nor_brings_it_back(backed_up, form, monkeypatch):
    def set_back(years):
        monkeypatch.setattr(time, "time", lambda: now() - years * 365 * 86400)

    now = time.time
    set_back(1)
    backed_up(f"forget {form}")
    set_back(2)
    backed_up(f"learn later.jsonl {HERE}")
    assert backed_up("stats --server 1").code == 0 and stored(STORE.absolute()) == [*FORMS[form], LATER]
    restore("old")
    assert backed_up("stats --server 1").code == 0 and stored(STORE.absolute()) == FORMS[form]


@pytest.mark.parametrize("form", ["--yes", "--member ann"])
def test_no_journal_of_any_age_takes_what_was_learned_last(backed_up, write, form):
    journals = []
    for is_deleted in (False, False, True, False):
        if is_deleted:
            JOURNAL.unlink()
        backed_up(f"forget {HERE} {form}")
        write("new.jsonl", {"content": (text := f"round {len(journals)}"), "author": "ann"})
        backed_up(f"learn new.jsonl {HERE}")
        journals.append(JOURNAL.read_bytes())
    learned = stored(STORE.absolute())
    for journal in [*journals, b""]:
        JOURNAL.write_bytes(journal)
        assert backed_up("stats --server 1").code == backed_up("check").code == 0
        assert stored(STORE.absolute()) == learned and text in learned


@pytest.mark.parametrize("form", ["--yes", "--member 12"])
@pytest.mark.parametrize("maker", ["version-1", "version-2", "library", "command line"])
def test_another_store_that_is_copied_in_stays_whole(cli, write, maker, form):
    """It was made before the erasure. The erased one is from an earlier release too."""
    write("log.jsonl", {"content": OTHER, "author": 12})
    other = RELEASES / maker / "1/2.sqlite3"
    if maker == "library":
        with Model(other := Path("library.sqlite3")) as model:
            model.learn(OTHER, author=12)
    elif maker == "command line":
        cli("learn log.jsonl --server 9 --channel 2")
        other = Path("data/9/2.sqlite3")
    STORE.parent.mkdir(parents=True)
    shutil.copy(RELEASES / ("version-2" if maker == "version-1" else "version-1") / "1/2.sqlite3", STORE)
    assert cli(f"forget {HERE} {form}").out != "Erased 0 messages.\n"
    shutil.copy(other, STORE)
    before = stored(STORE.absolute())
    assert cli("stats --server 1").code == 0 and stored(STORE.absolute()) == before != []


def test_a_damaged_journal_holds_up_no_erasure(backed_up):
    JOURNAL.write_bytes(b"x" * 64)
    backed_up(f"forget {HERE} --member ann")
    assert stored(STORE.absolute()) == [OTHER]
