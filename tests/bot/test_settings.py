"""`settings.json`, and what the policy admits."""

import json
from collections import Counter

import pytest

from markovcord.config import Config
from markovcord.folder import DataFolder
from markovcord.policy import Policy
from markovcord.settings import Access, Location, Settings, SettingsFiles, write_settings
from wordchain.bulk.columns import Columns
from wordchain.errors import NewerFormat, StoreError
from wordchain.message import Message


@pytest.fixture
def files(tmp_path):
    (tmp_path / "1").mkdir()
    return SettingsFiles(DataFolder(tmp_path))


def load(files, **values):
    files.path(1).write_text(json.dumps({"version": 2} | values))
    return files.get(1)


@pytest.mark.parametrize(
    "damage",
    [{"blocked": [1]}, {"opted_out": {"5": "now"}}, {"chime": {"2": 500}}, {"mix": {"2": "up"}}, {"blokced": []}],
    ids=str,
)
def test_damage_is_named(files, damage):
    with pytest.raises(StoreError, match=rf"damaged \(.*{next(iter(damage))}"):
        load(files, **damage)


def test_a_later_version_is_refused_whatever_it_holds(files):
    with pytest.raises(NewerFormat):
        load(files, version=3, blocked=5)


def test_what_is_written_is_read_back(files):
    shared = {"2": Access({1: 1024}, {7: (0, 1024)}, {8: (1024, 0)}), "3": None}
    settings = Settings(shared=shared, blocked=["lone \ud83e", "pre*"], prefix="?", mix={"all": "on"})
    write_settings(files.path(1), settings)
    assert files.get(1) == settings


def test_a_file_saved_by_a_windows_editor(files):
    files.path(1).write_text('{\n"version": 2,\n"blocked": ["café"]\n}\n', "utf-8-sig", newline="\r\n")
    assert files.get(1).blocked == ["café"]


def test_a_version_1_file_keeps_its_meaning(files):
    settings = load(files, version=1, blocked=["a*", "f*ck", "apple, wallet"], learning={"2": False})
    blocklist = Policy(Config()).blocklist(settings)
    assert [blocklist.blocks(text) for text in ("f*ck", "flock", "an apple", "apple wallet")] == [1, 0, 0, 1]
    assert [settings.is_learning(Location(id, 9), is_public=True) for id in (2, 3)] == [False, True]
    assert settings.is_speaking(Location(2, 9))


def test_an_erased_members_undated_messages_are_skipped():
    rows = [Message("undated", 5), Message("before", 5, sent=99), Message("after", 5, sent=101), Message("other", 6)]
    admitted = Policy(Config()).admit(Settings(erased={"5": 100}), Columns.of(rows), Counter())
    assert list(admitted.text) == ["after", "other"]
