"""An import in two halves.

The file is read to its end into scratch space before any store is touched, so a bad one changes nothing. It is then
written in short transactions, so a running bot is never locked out for long.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from operator import not_
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from wordchain import formats
from wordchain.bulk.batching import in_shifts
from wordchain.bulk.cleaning import clean_all
from wordchain.bulk.columns import Columns
from wordchain.bulk.worker import Worker
from wordchain.errors import InputError
from wordchain.formats import Kind, Mode, Origin
from wordchain.importing import overlap
from wordchain.importing.report import ALREADY_IMPORTED, ALREADY_LEARNED, Report
from wordchain.message import Author
from wordchain.storage import import_log, maintenance
from wordchain.storage.spill import SpillFile
from wordchain.storage.store import Store
from wordchain.text.cleaning import MAX_LENGTH
from wordchain.text.tokens import EVENTS, TEXT, Tokeniser, fold

_NOTHING_LEFT = "empty, or nothing but links, code or spoilers"


class Progress(NamedTuple):
    read: Callable[[int], None] = lambda size: None  # Bytes.
    staged: Callable[[int], None] = lambda total: None  # Messages.
    written: Callable[[int], None] = lambda count: None


@dataclass(frozen=True)
class ImportOptions:
    mode: Mode = "lines"
    authors: Collection[Author] = ()  # If there are any, only these are learned. Each is an id or a name.
    skip_authors: Collection[Author] = ()
    name: str = ""  # What to call the file in errors and in the list of imports, if not by the last part of its path.
    progress: Progress = field(default_factory=Progress)

    @staticmethod
    def mode_from(*, prose: bool = False, events: bool = False, plain: bool = False) -> Mode:
        flags: dict[Mode, bool] = {"prose": prose, "events": events, "plain": plain}
        chosen = [mode for mode, is_set in flags.items() if is_set]
        if len(chosen) > 1:
            raise InputError(f"Choose {chosen[0]} or {chosen[1]}, not both.")
        return chosen[0] if chosen else "lines"


class Destination(NamedTuple):
    """The channel whose store some messages go to."""

    channel: int = 0
    copied_from: int | None = None  # The channel that they belong to, if it is another. It becomes their thread.


class _Routed(NamedTuple):
    origin: Origin
    destination: Destination
    messages: Columns


class _Part(NamedTuple):
    """A batch that is ready to be staged."""

    packed: bytes  # Its columns.
    digested: bytes  # What it adds to the digest of the import.
    authors: Counter[Author | None]  # Its messages, by author.
    has_ids: bool


def _preparing(batch: _Routed) -> partial[_Part]:
    return partial(_prepare, batch.messages, batch.origin.kind, batch.destination.copied_from)


def _prepare(messages: Columns, kind: Kind, copied_from: int | None) -> _Part:
    """Clean the messages, and keep those that have anything left. It may run in the worker."""
    if kind is not Kind.EVENTS:
        texts, cuts = clean_all(messages.text)
        messages = replace(messages, text=texts, cut=cuts)
    messages = messages.where(messages.text)
    has_ids = any(messages.id)
    if has_ids and copied_from is not None:
        ids_and_threads = zip(messages.id, messages.thread, strict=True)
        messages = replace(messages, thread=[thread or (copied_from if id else None) for id, thread in ids_and_threads])
    return _Part(messages.packed(), _digested(messages), Counter(messages.author), has_ids)


@dataclass
class ChannelImport:
    """What one channel is to get."""

    tokeniser: Tokeniser
    name: str | None = None
    size: int = 0
    origins: set[Origin] = field(default_factory=set)
    copied_from: set[int] = field(default_factory=set)  # Other channels whose message ids are in it.
    has_ids: bool = False
    digest: Any = field(default_factory=hashlib.sha256)
    earlier: overlap.EarlierVersion | None = None
    batch: int | None = None  # Its number in the store's import log, once writing has begun.

    def add(self, origin: Origin, destination: Destination, part: _Part) -> None:
        if destination.copied_from is None:
            self.name = origin.name or (origin.channel if isinstance(origin.channel, str) else None)
        elif part.has_ids:
            self.copied_from.add(destination.copied_from)
        self.origins.add(origin)
        self.has_ids |= part.has_ids
        self.size += part.authors.total()
        self.digest.update(part.digested)


def _digested(messages: Columns) -> bytes:
    """Stores remember an import by its digest, so this must not change. It has never held the times of edits."""
    rows = replace(messages, edited=[0] * len(messages)).rows()
    return orjson.dumps(list(rows))[1:-1] + b","


class StagedImport:
    """Call `read`. Then, for each of the `channels`, call `check` on its store and run its `transactions`."""

    def __init__(self, path: Path, options: ImportOptions, is_command: Callable[[str], object]) -> None:
        self._path, self._options, self._is_command = path, options, is_command
        self._name = (options.name or path.absolute().name).encode(errors="replace").decode()
        self._spill = SpillFile[bytes]()
        self._worker = Worker()
        self.channels: dict[int, ChannelImport] = {}
        self.report = Report(options.mode)

    def close(self) -> None:
        self._worker.close()
        self._spill.close()

    def read(self, route: Callable[[Origin], Destination | str]) -> None:
        """`route` says where an origin's messages go or, as a string, why they are skipped."""
        for (origin, destination, messages), part in self._worker.map(_preparing, self._wanted(route)):
            self.report.skipped[_NOTHING_LEFT] += len(messages) - part.authors.total()
            if part.authors:
                self._stage(origin, destination, part)
        if self.channels:
            digests = sorted(staged.digest.digest() for staged in self.channels.values())
            self.report.label = hashlib.sha256(b"".join(digests)).hexdigest()[:8]
        self._options.progress.staged(sum(staged.size for staged in self.channels.values()))

    def check(self, channel: int, store: Store) -> None:
        """Compare the file with what the store holds, and raise if it must not be learned. Needs no transaction."""
        staged = self.channels[channel]
        if not len(store) or import_log.has_begun(store, staged.digest.hexdigest()):
            return
        store.expect(staged.tokeniser)
        if self._repeats_an_export(channel, store):
            raise InputError(
                f"{self._name}: this is an export of text that the channel still holds, which would count twice. "
                "Erase the channel first, or import it into another."
            )
        if staged.tokeniser is EVENTS or staged.has_ids:
            return
        undated = hashlib.sha256()  # The digest from a release that could not read this file's dates.
        for messages in self._staged(channel):
            undated.update(_digested(replace(messages, sent=[None] * len(messages))))
        if import_log.has_begun(store, undated.hexdigest()):
            staged.digest = undated
        else:
            staged.earlier = overlap.EarlierVersion.find(store, self._name, partial(self._staged, channel))

    def transactions(
        self, channel: int, admit: Callable[[Columns], Columns] = lambda messages: messages
    ) -> Iterator[Callable[[Store], None]]:
        """Run each on the channel's store before taking the next. `admit` has the last word, inside the transaction."""
        staged, report, progress = self.channels[channel], self.report, self._options.progress
        learned_before = report.learned

        def begin(store: Store) -> None:
            store.expect(staged.tokeniser)
            store.set_metadata("name", store.metadata("name") or staged.name)
            staged.batch = import_log.begin(store, staged.digest.hexdigest(), report.label, self._name)

        def admitted(messages: Columns) -> Columns:
            progress.written(len(messages))
            if staged.earlier:
                is_new = [not is_known for is_known in staged.earlier.match(messages)]
                messages = messages.keep(is_new, report.skipped, ALREADY_IMPORTED)
            messages = admit(messages)
            messages = messages.where(messages.text)
            report.skipped[ALREADY_LEARNED] += len(messages)  # Until the store says otherwise.
            return messages

        def learn(batch: int, parts: Iterator[Columns], store: Store) -> None:
            if not import_log.is_under_way(store, batch):
                raise InputError(f"{self._name}: the import was undone, or its channel erased, before it had finished.")
            learned = store.learn(map(admitted, parts), batch=batch, merge_limit=0, worker=self._worker)
            report.learned += learned
            report.skipped[ALREADY_LEARNED] -= learned

        def finish(batch: int, store: Store) -> None:
            if report.learned == learned_before:
                import_log.drop(store, batch)
            else:
                maintenance.merge_runs(store)
                import_log.finish(store, batch)
                report.channels.append(channel)

        yield begin
        if staged.batch is None:
            report.skipped[ALREADY_IMPORTED] += staged.size
            progress.written(staged.size)
            return
        for parts in in_shifts(self._staged(channel)):
            yield partial(learn, staged.batch, parts)
        yield partial(finish, staged.batch)

    def _wanted(self, route: Callable[[Origin], Destination | str]) -> Iterator[_Routed]:
        """The file's messages that have somewhere to go and are not left out."""
        for origin, messages in formats.read(self._path, self.report, self._name, self._options.progress.read):
            if isinstance(destination := route(origin), str):
                self.report.skipped[destination] += len(messages)
            else:
                yield _Routed(origin, destination, self._learnable(origin.kind, messages))

    def _stage(self, origin: Origin, destination: Destination, part: _Part) -> None:
        tokeniser = EVENTS if origin.kind is Kind.EVENTS else TEXT
        staged = self.channels.setdefault(destination.channel, ChannelImport(tokeniser))
        if staged.tokeniser is not tokeniser:
            raise InputError(f"{self._name}: it holds both text and events, which need a channel each.")
        staged.add(origin, destination, part)
        self.report.authors.update(part.authors)
        self._spill.add(destination.channel, part.packed)

    def _staged(self, channel: int) -> Iterator[Columns]:
        return map(Columns.unpacked, self._spill.read(channel))

    def _learnable(self, kind: Kind, messages: Columns) -> Columns:
        """Those that are not too long, by an author who was left out, or commands."""
        skipped = self.report.skipped
        if kind in (Kind.CHAT, Kind.TEXT) and max(map(len, messages.text)) > MAX_LENGTH:
            fits = [len(text) <= MAX_LENGTH for text in messages.text]
            messages = messages.keep(fits, skipped, f"longer than {MAX_LENGTH:,} characters")
            self.report.hints.add("To cut long paragraphs into sentences, learn them as prose.")
        if self._options.authors or self._options.skip_authors:
            is_wanted = {author: self._is_wanted(author) for author in set(messages.author)}
            messages = messages.keep([is_wanted[it] for it in messages.author], skipped, "by authors who were left out")
        if kind is Kind.CHAT:
            is_chat = list(map(not_, map(self._is_command, messages.text)))
            messages = messages.keep(is_chat, skipped, "bot commands")
        return messages

    def _is_wanted(self, author: Author | None) -> bool:
        """An author goes by their id and by each name that the file gives them, with or without `#1234`."""
        names = [] if author is None else [str(author), *self.report.names.get(author, ())]
        spellings = {fold(spelling) for name in names for spelling in (name, name.partition("#")[0])}

        def is_among(authors: Collection[Author]) -> bool:
            matches = {name for name in authors if fold(str(name).strip().removeprefix("@")) in spellings}
            self.report.matched_authors |= matches
            return bool(matches)

        is_chosen = is_among(self._options.authors) or not self._options.authors
        return not is_among(self._options.skip_authors) and is_chosen

    def _repeats_an_export(self, channel: int, store: Store) -> bool:
        staged = self.channels[channel]
        exports = [origin for origin in staged.origins if origin.last_erasure is not None]
        if staged.tokeniser is EVENTS:  # Sequences of events repeat each other anyway, so others' are no sign.
            exports = [origin for origin in exports if origin.channel == channel]

        def texts() -> Iterator[list[str]]:
            return (messages.text for messages in self._staged(channel))

        return bool(exports) and overlap.share_much(store.all_texts, texts, staged.tokeniser.separator)
