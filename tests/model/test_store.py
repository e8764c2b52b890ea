import re
import sqlite3
import sys
from collections import Counter
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from tests.quoting import runs
from tests.sample import CHAT, TEXTS
from wordchain import InputError, Message, Model, StoreError
from wordchain.analysis.counting import neighbours
from wordchain.bulk.columns import Columns
from wordchain.chain import Chain
from wordchain.storage import maintenance, schema, write_lock
from wordchain.storage.keys import Entries
from wordchain.storage.store import Store
from wordchain.text.tokens import TEXT, hash_of

WORDS = ["a", "b", "c", ","]
texts = st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)
ids, authors = st.integers(1, 12), st.sampled_from([1, 2, "name"])
messages = st.tuples(texts, authors, ids).map(lambda fields: Message(*fields))


class StoreAgainstCounting(RuleBasedStateMachine):
    """Whatever happens to it, a store counts as a plain list of the surviving messages would."""

    def __init__(self):
        super().__init__()
        self.folder = TemporaryDirectory()
        self.store = Store(Path(self.folder.name, "store.sqlite3"), create=True)
        self.messages, self.deleted, self.clock = {}, set(), 0

    def teardown(self):
        self.store.close()
        self.folder.cleanup()

    @rule(batch=st.lists(messages, max_size=4), merge_limit=st.sampled_from([0, 10**6]))
    def learn(self, batch, merge_limit):
        with self.store.writing():
            self.store.learn([Columns.of(batch)], merge_limit=merge_limit)
        for message in batch:
            if message.id not in self.deleted:
                self.messages.setdefault(message.id, message)

    @rule(id=ids, text=texts, is_stale=st.booleans())
    def edit(self, id, text, is_stale):
        self.clock += 1
        edited = self.messages.get(id, Message("", 1, id))._replace(text=text, edited=-1 if is_stale else self.clock)
        with self.store.writing():
            self.store.revise(Columns.of([edited]))
        if id in self.messages and not is_stale:
            self.messages[id] = edited

    @rule(gone=st.sets(ids, max_size=3))
    def delete(self, gone):
        with self.store.writing():
            self.store.delete(gone)
        self.deleted |= {id for id in gone if self.messages.pop(id, None)}

    @rule(author=authors)
    def forget_author(self, author):
        with self.store.writing():
            self.store.forget_author(author)
        self.messages = {id: message for id, message in self.messages.items() if message.author != author}

    @rule()
    def reopen(self):
        self.store.close()
        self.store = Store(self.store.path)

    @invariant()
    def counts_agree(self):
        lines = [("", *message.text.split(), "") for message in self.messages.values() if message.text]
        expected = Counter(run for line in lines for size in (2, 3) for run in runs(line, size))
        with self.store.reading():
            chain = Chain([self.store])
            states = [(a,) for a in ["", *WORDS]] + [(a, b) for a in ["", *WORDS] for b in WORDS]
            found = {(*state, key): n for state in states for key, n in neighbours(chain, state).after.items()}
            assert found == expected
            assert len(self.store) == len(lines)
        assert maintenance.problems(self.store) == []


TestStoreAgainstCounting = StoreAgainstCounting.TestCase
TestStoreAgainstCounting.settings = settings(max_examples=25, stateful_step_count=20, derandomize=True, deadline=None)


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "store.sqlite3", create=True)) as store:
        yield store


def test_a_large_index_stays_exact_through_merges_and_single_deletes(store):
    rng, kept = Random(2), {}
    for size in [9000, 9000, 3, 2500, 400, 40, 1]:
        batch = [
            Message(rng.choice(["the end", *TEXTS[:3], rng.choice(TEXTS)]), 1, len(kept) + n + 1) for n in range(size)
        ]
        kept |= {message.id: message.text for message in batch}
        with store.writing():
            store.learn([Columns.of(batch)])
    for id in rng.sample(sorted(kept), 40):
        with store.writing():
            assert store.delete([id]) == 1
        del kept[id]
    assert maintenance.problems(store) == []
    pairs = Counter(pair for text in kept.values() for pair in pairwise(("", *TEXT.keys(text), "")))
    with store.reading():
        chain = Chain([store])
        for pair in [("the", "end"), ("", "the"), ("end", ""), *rng.sample(sorted(pairs), 200)]:
            assert sum(len(seqs) for seqs in chain.postings(pair)[0].blocks()) == pairs[pair]


@pytest.mark.parametrize("size", [0, 5, 3000])
@pytest.mark.parametrize("bits", [3, 63])
def test_entries_are_sorted_by_key_and_keep_their_order_within_one(size, bits):
    keys = np.random.default_rng(size).integers(1 << bits, size=size, dtype=np.uint64)
    found = Entries(keys, np.arange(size, dtype=np.uint32)).sorted()
    assert list(zip(*found, strict=True)) == sorted(zip(keys, range(size), strict=True))


def test_words_with_the_same_hash_stay_apart(model):
    assert hash_of("zotunidu") == hash_of("zolinizu")
    model.learn(["zotunidu one", *["zolinizu two"] * 3000])
    assert [(option.word, option.count) for option in model.next("zotunidu").next] == [("one", 1)]
    assert model.say("zotunidu", raw=True).text == "zotunidu one"


def test_forgotten_text_is_in_no_file(model, tmp_path):
    rng = Random(3)
    model.learn(Message(f"marker{n}x {rng.choice(TEXTS) * rng.choice([1, 1, 15])}", id=n) for n in range(1, 2001))
    order = rng.sample(range(1, 2001), 1900)
    for done in range(100, 2000, 100):
        model.forget(ids=order[done - 100 : done])
        content = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        found = {
            int(part.partition(b"x")[0])
            for part in content.split(b"marker")[1:]
            if part[:1].isdigit() and b"x" in part[:5]
        }
        assert found.isdisjoint(order[:done])
        assert len(found) >= (2000 - done) * 0.99  # A few straddle two pages.


def test_space_is_given_back(model, tmp_path):
    model.learn(CHAT * 5, author=None)
    size = sum(path.stat().st_size for path in tmp_path.iterdir())
    for author in {message.author for message in CHAT}:
        model.forget(author=author)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < size / 4


@pytest.mark.parametrize(
    ("sql", "complaint"), [("PRAGMA user_version = 99", "newer"), ("CREATE TABLE theirs (x)", "another program")]
)
def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path, sql, complaint):
    path = tmp_path / "other.sqlite3"
    with closing(sqlite3.connect(path)) as db:
        db.execute(sql)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=complaint):
        Model(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


def test_a_store_is_private_and_in_wal_mode(store):
    assert store.db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    if sys.platform != "win32":  # It has no permission bits.
        assert store.path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    "damage",
    ["DELETE FROM pages WHERE id = 2", "UPDATE pages SET seqs = x'00'", "DELETE FROM runs", "DELETE FROM authors"],
)
def test_a_damaged_index_is_found_and_rebuilt(store, damage):
    with store.writing():
        store.learn([Columns.of(CHAT)])
        store.db.execute(damage)
    assert maintenance.problems(store)
    maintenance.rebuild(store)
    assert maintenance.problems(store) == []
    assert len(store) == len(CHAT)


def test_learning_is_all_or_nothing(model):
    with pytest.raises(InputError, match="4,000"):
        model.learn(["fine", "x" * 4001])
    model.learn("some text")
    with pytest.raises(InputError, match="holds text"):
        model.learn([["an", "event"]])
    assert len(model) == 1


def test_more_than_the_index_holds_at_once_is_learned_whole_or_not_at_all(tmp_path, monkeypatch):
    monkeypatch.setattr("wordchain.storage.store._HELD", 50_000)
    texts = [*TEXTS, *["the end"] * 500] * 25
    with Model(tmp_path / "model.sqlite3") as model:
        with pytest.raises(InputError):
            model.learn([*texts, "x" * 4001])
        assert len(model) == 0
        assert model.learn(texts) == len(texts)
        assert model.next("the end").next[0].count >= 500 * 25
    with closing(Store(tmp_path / "model.sqlite3")) as store:
        assert maintenance.problems(store) == []
        maintenance.rebuild(store)
        assert (maintenance.problems(store), len(store)) == ([], len(texts))


def test_a_search_finds_each_occurrence_once(store):
    with store.writing():
        store.learn([Columns.of([Message(f"a b c d {n % 3} e" if n % 2 else "b c d 1") for n in range(6000)])])
    with store.reading():
        for phrase, count in [("b c", 6000), ("a", 3000), ("a b c d 1", 1000), ("a b c d 1 f", 0)]:
            seqs = [found.seq for found in Chain([store]).messages_with(tuple(phrase.split()), Random(0))]
            assert len(seqs) == len(set(seqs)) == count


def test_a_checkpoint_never_runs_beside_another_connections_write(store, monkeypatch):
    monkeypatch.setattr(write_lock, "IS_NEEDED", True)
    monkeypatch.setattr(schema, "BUSY_SECONDS", 0)
    statements = []
    with closing(Store(store.path)) as other:
        other.db.set_trace_callback(statements.append)
        with store.writing():
            store.learn([Columns.of(CHAT[:10])])
            with pytest.raises(StoreError, match=None if sys.platform == "win32" else "locked"):  # Wine sets no errno.
                maintenance.scrub(other)
        assert not statements
        assert maintenance.scrub(other)


def test_no_statement_needs_more_than_sqlite_3_34():
    source = "".join(path.read_text("utf-8") for path in Path(schema.__file__).parent.glob("*.py"))
    assert "ON CONFLICT (" in source
    later = r"ON CONFLICT\s+DO|RETURNING|MATERIALIZED|DROP COLUMN|\) STRICT|->>|unixepoch|(RIGHT|FULL) (OUTER )?JOIN"
    assert not re.findall(later, source)


def test_an_edit_leaves_a_message_in_its_import_and_its_thread(store):
    with store.writing():
        store.learn([Columns.of([Message("as exported", 1, id=5, thread=9)])], batch=3)
        store.revise(Columns.of([Message("as edited", 1, id=5, edited=1)]))
    (message,) = store.messages(map(int, store.seqs_in_batch(3))).values()
    assert (message.text, message.thread) == ("as edited", 9)


def test_a_threads_messages_are_found_without_reading_the_channels(store):
    with store.writing():
        store.learn([Columns.of([Message("a b", 1, id=n, thread=None if n % 2000 else 7) for n in range(1, 8001)])])
        store.index_threads()
    steps = []
    store.db.set_progress_handler(lambda: steps.append(1), 100)
    assert store.ids_in(7, range(8000)) == [6000, 4000, 2000] and store.threads() == {7}
    assert len(steps) < 5
