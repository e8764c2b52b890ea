"""A store: the messages are the truth, and the index follows them in the same transaction."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from itertools import chain, compress, count
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import orjson

from wordchain.bulk.batching import HANDFUL, batched, gathered
from wordchain.bulk.columns import Columns
from wordchain.errors import InputError
from wordchain.message import Author, Message
from wordchain.storage import schema
from wordchain.storage.index import LIVE_MERGE, Index
from wordchain.storage.keys import Entries, Seqs, entries_of
from wordchain.storage.postings import Postings
from wordchain.storage.sql import IN_LIST, insert, insert_columns, listed
from wordchain.text.tokens import EVENTS, TEXT, Tokeniser

T = TypeVar("T")

NO_AUTHOR = ""
_STRETCH = 250_000  # Of seqs, to be listed at once.
_ADD_TO_AUTHOR = "ON CONFLICT DO UPDATE SET messages = messages + excluded.messages, tokens = tokens + excluded.tokens"


class Store:
    """One channel's file. Texts arrive already cleaned. Use it inside `reading()` or `writing()`."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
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

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN IMMEDIATE")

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

    def _add_to_metadata(self, name: str, amount: int) -> None:
        self.db.execute(
            "INSERT INTO notes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = value + ?2", (name, amount)
        )

    # Reading

    def __len__(self) -> int:
        return self.metadata("messages") or 0

    def authors(self) -> list[tuple[Author, int, int]]:
        """Each author with their numbers of messages and tokens."""
        return self.db.execute("SELECT author, messages, tokens FROM authors").fetchall()

    def message(self, seq: int) -> Message | None:
        query = "SELECT text, author, id, sent, thread, edited, cut FROM messages WHERE seq = ? AND text != ''"
        row = self.db.execute(query, (seq,)).fetchone()
        return Message(*row) if row else None

    def texts(self, span: Postings) -> Iterator[list[str]]:
        """Each message of the span, once."""
        is_wanted = np.zeros(self.last_seq() + 1 if span.size else 0, bool)
        for seqs in filter(len, span.blocks()):
            is_wanted.put(seqs, True, mode="clip")
        stretches = (at + np.flatnonzero(is_wanted[at : at + _STRETCH]) for at in range(0, len(is_wanted), _STRETCH))
        handfuls = batched(chain.from_iterable(stretch.data for stretch in stretches), HANDFUL)
        return gathered(self._handful(f"seq {IN_LIST}", listed(seqs))[0] for seqs in handfuls)

    def all_texts(self) -> Iterator[list[str]]:
        """Needs no transaction, so a slow reader does not hold up erasure."""

        def handfuls(done: int | None, last: int) -> Iterator[list[str]]:
            while done is not None:
                texts, done = self._handful("seq > ? AND seq <= ?", done, last)
                yield texts

        with schema.reporting(self.path):
            yield from gathered(handfuls(0, self.last_seq()))

    def _handful(self, condition: str, *parameters: object) -> tuple[list[str], int | None]:
        """The first texts that meet the condition, and the seq of the last of them."""
        rows = f"SELECT seq, text FROM messages WHERE {condition} AND text != '' ORDER BY seq LIMIT {HANDFUL}"
        texts, last = self.db.execute(f"SELECT json_group_array(text), max(seq) FROM ({rows})", parameters).fetchone()
        return orjson.loads(texts), last

    def select(self, condition: str, *parameters: object) -> Seqs:
        """The seqs of the messages that meet an SQL condition, in order."""
        query = f"SELECT seq FROM messages WHERE text IS NOT NULL AND ({condition})"
        return np.sort(np.fromiter((seq for (seq,) in self.db.execute(query, parameters)), np.uint32))

    def _column(self, query: str, *parameters: object) -> list[Any]:
        return [value for (value,) in self.db.execute(query, parameters).fetchall()]

    def last_seq(self) -> int:
        last: int = self._column("SELECT coalesce(max(seq), 0) FROM messages")[0]
        return last

    # Learning

    def expect(self, tokeniser: Tokeniser) -> None:
        """Make sure that this is a store of text, or of events. An empty one can become either."""
        if self.tokeniser is not tokeniser:
            if len(self):
                raise InputError(
                    f"This model holds {self.tokeniser.name}. Learn {tokeniser.name} into another channel."
                )
            self.set_metadata("tokeniser", tokeniser.name)
            self.tokeniser = tokeniser

    def learn(self, parts: Iterable[Columns], *, batch: int | None = None, merge_limit: int = LIVE_MERGE) -> int:
        """Add the messages whose ids are new or missing. Returns how many of them had any text.

        It stops after the part that fills a run of the index, so very many parts must be given `in_shifts`.
        """
        before = len(self)
        self.index.add(filter(None, (self._insert(part, batch) for part in parts)), merge_limit)
        return len(self) - before

    def _insert(self, messages: Columns, batch: int | None) -> Entries | None:
        if not (fresh := self._unseen(messages)):
            return None
        first, now = self.last_seq() + 1, int(time.time())  # SQLite numbers the rows on from the last.
        columns = dict(vars(fresh), batch=[batch] * len(fresh), cut=list(bytes(fresh.cut)))
        columns["sent"] = [int(sent) if sent else now for sent in fresh.sent]
        insert_columns(self.db, "messages", columns, varying=("text", "sent", "cut"))
        seqs, said = list(compress(count(first), fresh.text)), fresh.where(fresh.text)
        return self.tally(seqs, said.text, said.author, +1) if said else None

    def revise(self, messages: Columns, *, may_mend: bool = False) -> None:
        """Replace stored messages with later versions. With `may_mend`, another text of the same age will do too."""
        versions = sorted(map(Message._make, messages.rows()), key=lambda message: message.edited)
        latest = {message.id: message for message in versions}
        query = f"SELECT id, seq, text, edited FROM messages WHERE id {IN_LIST} AND text IS NOT NULL"
        stale = {
            seq: new
            for id, seq, text, edited in self.db.execute(query, (listed(filter(None, latest)),)).fetchall()
            if (new := latest[id]).edited > edited or (may_mend and new.edited == edited and new.text not in ("", text))
        }
        if stale:
            self.forget(np.array(sorted(stale), np.uint32))
            self.learn([Columns.of(list(stale.values()))])

    def _unseen(self, messages: Columns) -> Columns:
        if not (ids := set(messages.id) - {None}):
            return messages
        seen: set[int | None] = set(self._column(f"SELECT id FROM messages WHERE id {IN_LIST}", listed(ids)))
        if not seen and len(ids) == len(messages):
            return messages
        is_fresh = []
        for id in messages.id:
            is_fresh.append(id is None or id not in seen)
            seen.add(id)
        return messages.where(is_fresh)

    def tally(self, seqs: Sequence[int], texts: Sequence[str], authors: Sequence[Author | None], sign: int) -> Entries:
        """Add these messages to the totals, or take them away. Returns their index entries."""
        entries, sizes = entries_of(texts, seqs, self.tokeniser)
        numbers = dict(zip(dict.fromkeys(authors), count()))
        whose = np.fromiter(map(numbers.__getitem__, authors), np.intp, len(authors))
        messages, tokens = [(sign * np.bincount(whose, weights)).astype(int).tolist() for weights in (None, sizes)]
        names = [NO_AUTHOR if author is None else author for author in numbers]
        insert(self.db, "authors", zip(names, messages, tokens, strict=True), _ADD_TO_AUTHOR)
        self._add_to_metadata("messages", sign * len(seqs))
        return entries

    # Forgetting

    def delete(self, ids: Iterable[int]) -> int:
        """Forget messages for good: their ids are kept, so that a replay or an old log cannot bring them back."""
        return self.forget(self.select(f"id {IN_LIST}", listed(ids)), keep_ids=True)

    def forget_author(self, author: Author) -> int:
        return self.forget(self.select("author = ?", author))

    def forget(self, seqs: Seqs, *, keep_ids: bool = False) -> int:
        """Make the model what it would be without these messages. Returns how many had any text."""
        if not len(seqs):
            return 0
        before = len(self)
        are_few = len(seqs) < before // 2000
        handfuls = (self._blank(listed(some), keep_ids) for some in batched(map(int, seqs), HANDFUL))
        for rows in gathered(handfuls, lambda row: len(row[1])):
            numbers, texts, authors = zip(*rows, strict=True)
            entries = self.tally(numbers, texts, authors, -1)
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
        A row that only shrinks moves nothing. `upkeep.compact` reclaims the space.
        """
        query = f"SELECT seq, text, author FROM messages WHERE seq {IN_LIST} AND text != ''"
        rows = self.db.execute(query, (seqs,)).fetchall()
        self.db.execute(
            f"""UPDATE messages SET (batch, text, author, sent, thread, edited, cut, id) =
                (NULL, NULL, NULL, NULL, NULL, NULL, NULL, CASE WHEN ? THEN id END) WHERE seq {IN_LIST}""",
            (keep_ids, seqs),
        )
        return rows
