"""A store: the messages are the truth, and the index follows them in the same transaction."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from hashlib import sha256
from itertools import chain, compress, count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import orjson
from numpy.typing import NDArray

from wordchain.bulk.batching import HANDFUL, batched, gathered
from wordchain.bulk.columns import Columns
from wordchain.bulk.worker import NO_WORKER, Worker
from wordchain.errors import InputError
from wordchain.message import Author, Message
from wordchain.storage import schema
from wordchain.storage.index import LIVE_MERGE, Index
from wordchain.storage.keys import Entries, Indexed, Seqs, entries_of, sorted_entries_of
from wordchain.storage.postings import Postings
from wordchain.storage.sql import IN_LIST, insert, insert_columns, listed
from wordchain.storage.write_lock import write_lock
from wordchain.text.tokens import EVENTS, TEXT, Tokeniser

T = TypeVar("T")

NO_AUTHOR = ""
MAX_ID = (1 << 63) - 1

_STRETCH = 250_000  # Of seqs, to be listed at once.
_HELD = 4_000_000  # Index entries that are held before they are written: 48 MB.
_MESSAGE = "text, author, id, sent, thread, edited, cut"
_STUB = "id, thread, edited, batch IS NOT NULL"
_ADD_TO_AUTHOR = """ON CONFLICT (author) DO UPDATE
                    SET messages = messages + excluded.messages, tokens = tokens + excluded.tokens"""


class Stub(NamedTuple):
    """What it takes to compare a stored message with its original."""

    id: int
    thread: int | None
    edited: int
    is_imported: bool


class Rows(NamedTuple):
    """What the index and the totals are made from: some stored messages that have text."""

    seqs: Sequence[int]
    texts: Sequence[str]
    authors: Sequence[Author | None]


class Store:
    """One channel's file. Texts arrive already cleaned. Use it inside `reading()` or `writing()`."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        self.times_forgotten = 0  # Through this connection. When it rises, the write-ahead log needs scrubbing.
        self._remembered: tuple[object, Any] = None, None
        with schema.reporting(path):
            self.db = schema.connect(path, create)

    def close(self) -> None:
        self.db.close()

    # Transactions

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with schema.reporting(self.path), self.db:
            self.db.execute(begin)
            vars(self).pop("tokeniser", None)
            try:
                yield
            finally:
                vars(self).pop("index", None)

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN")

    @contextmanager
    def writing(self) -> Iterator[None]:
        with schema.reporting(self.path), write_lock(self.path), self._transaction("BEGIN IMMEDIATE"):
            yield

    @cached_property
    def index(self) -> Index:
        return Index(self.db)

    @cached_property
    def tokeniser(self) -> Tokeniser:
        return EVENTS if self.metadata("tokeniser") == EVENTS.name else TEXT

    def remembered(self, key: object, compute: Callable[[], T]) -> T:
        """The result of a slow reading, kept until the store changes or another is asked for."""
        stamp = key, self.db.total_changes, self._column("PRAGMA data_version")
        if self._remembered[0] != stamp:
            self._remembered = stamp, compute()
        return cast(T, self._remembered[1])

    # Small facts kept beside the messages

    def metadata(self, name: str) -> Any:
        row = self.db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_metadata(self, name: str, value: int | str | None) -> None:
        if value is None:
            self.db.execute("DELETE FROM notes WHERE name = ?", (name,))
        else:
            self.db.execute("REPLACE INTO notes VALUES (?, ?)", (name, value))

    def clear_metadata(self, prefix: str) -> None:
        self.db.execute("DELETE FROM notes WHERE instr(name, ?) = 1", (prefix,))

    def identity(self) -> str:
        """What a store shares with its backups, and with no other store.

        One made by release 0.2 or earlier goes by its first row, less the text. `forget` notes that before it changes.
        """
        query = """SELECT seq, id, author, sent, at FROM messages LEFT JOIN imports USING (batch)
                   WHERE text IS NOT NULL ORDER BY seq LIMIT 1"""
        return self.metadata("identity") or sha256(orjson.dumps(self._rows(query))).hexdigest()[:32]

    def _add_to_metadata(self, name: str, amount: int) -> None:
        query = "INSERT INTO notes VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = value + ?2"
        self.db.execute(query, (name, amount))

    # Reading

    def __len__(self) -> int:
        return self.metadata("messages") or 0

    def authors(self) -> list[tuple[Author, int, int]]:
        """Each author with their numbers of messages and tokens."""
        return self.db.execute("SELECT author, messages, tokens FROM authors").fetchall()

    def authors_among(self, authors: Iterable[Author]) -> list[Author]:
        """Those of them who have messages here."""
        return self._column(f"SELECT author FROM authors WHERE author {IN_LIST}", listed(authors))

    def message(self, seq: int) -> Message | None:
        row = self.db.execute(f"SELECT {_MESSAGE} FROM messages WHERE seq = ? AND text != ''", (seq,)).fetchone()
        return Message(*row) if row else None

    def messages(self, seqs: Iterable[int]) -> dict[int, Message]:
        """Those of the messages that have text, by seq."""
        rows = f"json_group_array(json_array(seq, {_MESSAGE}))"  # One step of the statement, not one for each row.
        (found,) = self._column(f"SELECT {rows} FROM messages WHERE seq {IN_LIST} AND text != ''", listed(seqs))
        return {seq: Message(*fields) for seq, *fields in orjson.loads(found)}

    def authorship(self, authors: Iterable[Author]) -> Iterable[tuple[int, Author]]:
        """The seq and the author of each of their messages. It reads the whole table."""
        return self.db.execute(f"SELECT seq, author FROM messages WHERE author {IN_LIST}", (listed(authors),))

    def texts(self, postings: Postings) -> Iterator[list[str]]:
        """Each message that the postings name, once."""
        is_wanted = np.zeros(self.last_seq() + 1 if postings.size else 0, bool)
        for seqs in filter(len, postings.blocks()):
            is_wanted.put(seqs, True, mode="clip")
        stretches = (at + np.flatnonzero(is_wanted[at : at + _STRETCH]) for at in range(0, len(is_wanted), _STRETCH))
        handfuls = batched(chain.from_iterable(stretch.data for stretch in stretches), HANDFUL)
        return gathered(self._handful(f"seq {IN_LIST}", listed(seqs))[0] for seqs in handfuls)

    def all_texts(self, newest_id: int = MAX_ID) -> Iterator[list[str]]:
        """Less those with a later id. Needs no transaction, so a slow reader does not hold up erasure."""

        def handfuls(done: int | None, last: int) -> Iterator[list[str]]:
            while done is not None:
                texts, done = self._handful("seq > ? AND seq <= ? AND ifnull(id, 0) <= ?", done, last, newest_id)
                yield texts

        with schema.reporting(self.path):
            yield from gathered(handfuls(0, self.last_seq()))

    def _handful(self, condition: str, *parameters: object) -> tuple[list[str], int | None]:
        """The first texts that meet the condition, and the seq of the last of them."""
        rows = f"SELECT seq, text FROM messages WHERE {condition} AND text != '' ORDER BY seq LIMIT {HANDFUL}"
        texts, last = self.db.execute(f"SELECT json_group_array(text), max(seq) FROM ({rows})", parameters).fetchone()
        return orjson.loads(texts), last

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        return self.db.execute(query, parameters).fetchall()

    # Finding messages. Seqs come in order.

    def seqs_by(self, author: Author, *, among_last: int | None = None) -> Seqs:
        """Authors have no index, so `among_last` limits how many rows are searched."""
        return self._select("author = ? AND seq > ?", author, 0 if among_last is None else self.last_seq() - among_last)

    def seqs_in_thread(self, thread: int) -> Seqs:
        return self._select("thread = ?", thread)

    def seqs_in_batch(self, batch: int) -> Seqs:
        return self._select("batch = ?", batch)

    def seqs_before(self, sent: float) -> Seqs:
        return self._select("sent < ?", sent)

    def sent_by(self, authors: Iterable[Author], before: float) -> Iterator[tuple[int, Message]]:
        """The seq and the message of all that they sent before a time."""
        query = f"SELECT seq, {_MESSAGE} FROM messages WHERE author {IN_LIST} AND sent < ?"
        return ((seq, Message(*fields)) for seq, *fields in self.db.execute(query, (listed(authors), before)))

    def stubs(self, ids: Iterable[int]) -> list[Stub]:
        """Of those that are stored."""
        return self._stubs(f"id {IN_LIST}", listed(ids))

    def stubs_before(self, id: int, limit: int) -> list[Stub]:
        """Of the channel and its threads together, newest first."""
        return self._stubs("id > 0 AND id < ?", id, limit=limit)

    def live_stubs_before(self, id: int, limit: int) -> list[Stub]:
        """As `stubs_before`, of the messages that have text and were not imported."""
        return self._stubs("id > 0 AND id < ? AND batch IS NULL AND text != ''", id, limit=limit)

    def is_imported(self, id: int) -> bool:
        return any(stub.is_imported for stub in self.stubs([id]))

    def ids_in(self, thread: int | None, ids: range, limit: int = -1) -> list[int]:
        """Of one thread, or of the channel itself, newest first. Imported messages are left out."""
        where = "thread IS ?" if thread is None else "thread = ?"  # Only the second can use `messages_by_thread`.
        condition = f"{where} AND batch IS NULL AND id >= ? AND id < ?"
        return [stub.id for stub in self._stubs(condition, thread, ids.start, ids.stop, limit=limit)]

    def threads(self) -> set[int]:
        """Those that messages were learned from, imports aside."""
        return set(self._column("SELECT DISTINCT thread FROM messages WHERE thread IS NOT NULL AND batch IS NULL"))

    def threads_among(self, threads: Iterable[int]) -> list[int]:
        """Those of them that have messages here, imported or not. It reads the whole table."""
        return self._column(f"SELECT DISTINCT thread FROM messages WHERE thread {IN_LIST}", listed(threads))

    def index_threads(self) -> None:
        """Speed up `ids_in` and `threads`. Only a store that follows a live channel needs this."""
        self.db.execute(schema.THREAD_INDEX)

    def _stubs(self, condition: str, *parameters: object, limit: int = -1) -> list[Stub]:
        query = f"SELECT {_STUB} FROM messages WHERE {condition} AND text IS NOT NULL ORDER BY id DESC LIMIT ?"
        return list(map(Stub._make, self._rows(query, *parameters, limit)))

    def _select(self, condition: str, *parameters: object) -> Seqs:
        query = f"SELECT seq FROM messages WHERE text IS NOT NULL AND ({condition})"
        return np.sort(np.fromiter((seq for (seq,) in self.db.execute(query, parameters)), np.uint32))

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self.db.execute(query, parameters).fetchall()]

    def newest_id(self) -> int:
        newest: int = self._column("SELECT coalesce(max(id), 0) FROM messages WHERE id IS NOT NULL")[0]
        return newest

    def last_seq(self) -> int:
        last: int = self._column("SELECT coalesce(max(seq), 0) FROM messages")[0]
        return last

    # Learning

    def takes(self, tokeniser: Tokeniser) -> bool:
        return self.tokeniser is tokeniser or not len(self)

    def expect(self, tokeniser: Tokeniser) -> None:
        """Make sure that this is a store of text, or of events. An empty one can become either."""
        if self.tokeniser is not tokeniser:
            if len(self):
                raise InputError(
                    f"This model holds {self.tokeniser.name}. Learn {tokeniser.name} into another channel."
                )
            self.set_metadata("tokeniser", tokeniser.name)
            self.tokeniser = tokeniser

    def learn(
        self,
        parts: Iterable[Columns],
        *,
        batch: int | None = None,
        merge_limit: int = LIVE_MERGE,
        worker: Worker = NO_WORKER,
    ) -> int:
        """Add the messages whose ids are new or missing. Returns how many of them had any text.

        It stops after the part that fills a segment of the index, so very many parts must be given `in_shifts`.
        """
        before = len(self)
        self.index_rows(filter(None, (self._insert(part, batch) for part in parts)), merge_limit, worker)
        return len(self) - before

    def _insert(self, messages: Columns, batch: int | None) -> Rows | None:
        if not (fresh := self._unseen(messages)):
            return None
        first, now = self.last_seq() + 1, int(time.time())  # SQLite numbers the rows on from the last.
        columns = dict(vars(fresh), batch=[batch] * len(fresh), cut=list(bytes(fresh.cut)))
        columns["sent"] = [int(sent) if sent else now for sent in fresh.sent]
        insert_columns(self.db, "messages", columns, varying=("text", "sent", "cut"))
        seqs, said = list(compress(count(first), fresh.text)), fresh.where(fresh.text)
        return Rows(seqs, said.text, said.author) if said else None

    def index_rows(self, batches: Iterable[Rows], merge_limit: int, worker: Worker = NO_WORKER) -> None:
        """Add rows to the index and the totals. It takes no more batches once it holds all that memory allows."""
        new: list[Entries] = []
        authors: list[Author | None] = []
        sizes: list[NDArray[np.intp]] = []

        def until_full() -> Iterator[Rows]:
            for rows in batches:
                yield rows
                if sum(len(entries.keys) for entries in new) >= _HELD:
                    return

        def indexing(rows: Rows) -> partial[Indexed]:
            return partial(sorted_entries_of, rows.texts, rows.seqs, self.tokeniser)

        for rows, (entries, its_sizes) in worker.map(indexing, until_full()):
            new.append(entries)
            authors += rows.authors
            sizes.append(its_sizes)
        if new:
            self._tally(authors, np.concatenate(sizes), +1)
        self.index.add(new, merge_limit)

    def revise(self, messages: Columns, *, may_mend: bool = False) -> None:
        """Replace stored messages with later versions. With `may_mend`, another text of the same age will do too.

        An imported message stays part of its import.
        """
        versions = sorted(messages, key=lambda message: message.edited)
        latest = {message.id: message for message in versions}
        query = f"SELECT id, seq, text, edited, batch, thread FROM messages WHERE id {IN_LIST} AND text IS NOT NULL"
        stale = []
        replacements: dict[int | None, list[Message]] = {}  # By batch.
        for id, seq, text, edited, batch, thread in self._rows(query, listed(filter(None, latest))):
            new = latest[id]
            if new.edited > edited or (may_mend and new.edited == edited and new.text not in ("", text)):
                stale.append(seq)
                replacements.setdefault(batch, []).append(new._replace(thread=thread))
        self.forget(np.array(sorted(stale), np.uint32))
        for batch, revised in replacements.items():
            self.learn([Columns.of(revised)], batch=batch)

    def _unseen(self, messages: Columns) -> Columns:
        """The messages whose ids are neither stored nor earlier among them."""
        if not (ids := {id for id in messages.id if id is not None}):
            return messages
        seen = self._stored_among(ids)
        if not seen and len(ids) == len(messages):
            return messages
        is_fresh = []
        for id in messages.id:
            is_fresh.append(id is None or id not in seen)
            seen.add(id)
        return messages.where(is_fresh)

    def _stored_among(self, ids: set[int]) -> set[int | None]:
        """History comes in order, so one look at the range of the ids usually shows that all are new."""
        if not self._column("SELECT 1 FROM messages WHERE id BETWEEN ? AND ? LIMIT 1", min(ids), max(ids)):
            return set()
        return set(self._column(f"SELECT id FROM messages WHERE id {IN_LIST}", listed(ids)))

    def _tally(self, authors: Sequence[Author | None], sizes: NDArray[np.intp], sign: int) -> None:
        """Add messages to the totals or take them away, given the author and the number of tokens of each."""
        numbers = dict(zip(dict.fromkeys(authors), count()))
        whose = np.fromiter(map(numbers.__getitem__, authors), np.intp, len(authors))
        messages, tokens = [(sign * np.bincount(whose, weights)).astype(int).tolist() for weights in (None, sizes)]
        names = [NO_AUTHOR if author is None else author for author in numbers]
        insert(self.db, "authors", zip(names, messages, tokens, strict=True), _ADD_TO_AUTHOR)
        self._add_to_metadata("messages", sign * len(authors))

    # Forgetting

    def delete(self, ids: Iterable[int], *, for_good: bool = True) -> int:
        """Forget messages. `for_good` keeps their ids, so that a replay or an old log cannot bring them back."""
        return self.forget(self._select(f"id {IN_LIST}", listed(ids)), keep_ids=for_good)

    def forget_author(self, author: Author) -> int:
        return self.forget(self.seqs_by(author))

    def forget(self, seqs: Seqs, *, keep_ids: bool = False) -> int:
        """Make the model what it would be without these messages. Returns how many had any text."""
        if not len(seqs):
            return 0
        self.set_metadata("identity", self.identity())
        before, self.times_forgotten = len(self), self.times_forgotten + 1
        are_few = len(seqs) < before // 2000
        handfuls = (self._blank(listed(some), keep_ids) for some in batched(map(int, seqs), HANDFUL))
        for rows in gathered(handfuls, lambda row: len(row[1])):
            numbers, texts, authors = zip(*rows, strict=True)
            entries, sizes = entries_of(texts, numbers, self.tokeniser)
            self._tally(authors, sizes, -1)
            if are_few:
                self.index.remove(entries)
        if not are_few:
            self.index.rewrite(without=seqs)
        self.db.execute("DELETE FROM authors WHERE messages = 0")
        self._add_to_metadata("forgotten", len(seqs))
        return before - len(self)

    def _blank(self, seqs: str, keep_ids: bool) -> list[tuple[int, str, Author | None]]:
        """Empty the `listed` rows, and return what they had to learn.

        Deleting rows would make SQLite move their neighbours, and it does not wipe the places they leave.
        A row that only shrinks moves nothing. `maintenance.compact` reclaims the space.
        """
        query = f"SELECT seq, text, author FROM messages WHERE seq {IN_LIST} AND text != ''"
        rows = self.db.execute(query, (seqs,)).fetchall()
        self.db.execute(
            f"""UPDATE messages SET (batch, text, author, sent, thread, edited, cut, id) =
                (NULL, NULL, NULL, NULL, NULL, NULL, NULL, CASE WHEN ? THEN id END) WHERE seq {IN_LIST}""",
            (keep_ids, seqs),
        )
        return rows
