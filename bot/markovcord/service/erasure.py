"""Erasing a member, some messages, a thread, a channel, an import or a server.

An erasure is written into the server's settings before it starts and struck out when every file is clean, so one
that fails or is interrupted is finished later. Until then, answers leave out what it covers. The journal keeps a
record of it for good, so that `replay` can repeat it on a store that is restored from before.
"""

import asyncio
import re
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from markovcord.folder import channel_of, server_of
from markovcord.policy import is_barred
from markovcord.service.core import Service
from markovcord.service.erasure_records import import_key, mark_done, member_key, outstanding, row_key, store_key
from markovcord.service.health import log
from markovcord.service.journal import ANY_CHANNEL, Erased, ErasureRecord
from markovcord.settings import Change, Settings
from wordchain.errors import StoreError
from wordchain.message import Message, author_named
from wordchain.storage import import_log, maintenance
from wordchain.storage.keys import Seqs
from wordchain.storage.schema import reporting
from wordchain.storage.store import Store

if TYPE_CHECKING:
    from wordchain.generate.replies import Source

SCRUB_SECONDS = 10

_RECORDED_AS = {"channel": Erased.STORE, "import": Erased.IMPORT, "row": Erased.ROW, "member": Erased.MEMBER}
_CHANNEL, _NUMBERS = r"\d{0,19}", r"-?\d{1,19}(,-?\d{1,19})*"
_WELL_FORMED = re.compile(
    rf"channel {_CHANNEL} |(member|import) {_CHANNEL} .*|(message|row|thread) {_CHANNEL} {_NUMBERS}",
    re.ASCII | re.DOTALL,
)


class Outcome(NamedTuple):
    messages: int
    failures: list[StoreError]  # If there are any, the erasure is unfinished.


class Erasure(NamedTuple):
    kind: str  # member, message, row, thread, import or channel. A row is the seq of a message that has no id.
    target: str = ""  # Messages and rows may be several, with commas between.
    channel: str = ""  # Empty for every channel.

    def __str__(self) -> str:
        return f"{self.kind} {self.channel} {self.target}"

    @classmethod
    def parse(cls, text: str) -> "Erasure | None":
        """None if this release does not know what the text means."""
        if not _WELL_FORMED.fullmatch(text):
            return None
        kind, channel, target = text.split(" ", 2)
        return cls(kind, target, channel)

    @property
    def numbers(self) -> list[int]:
        return [int(number) for number in self.target.split(",")]

    def begin(self, settings: Settings) -> None:
        settings.mark("erasures", str(self), True)
        if self.kind == "channel":  # Training would bring it all back.
            settings.training = [id for id in settings.training if self.channel not in ("", str(id))]

    def covers(self, store: Store, message: Message) -> bool:
        if self.channel and int(self.channel) != channel_of(store.path):
            return False
        match self.kind:
            case "member":
                return message.author == author_named(self.target)
            case "message":
                return message.id in self.numbers
            case "row":
                return message in store.messages(self.numbers).values()
            case "thread":
                return message.thread in self.numbers
            case "import":  # Finding a message's import would take a scan, so the store's other imports wait too.
                return import_log.has_label(store, self.target) and (
                    message.id is None or store.is_imported(message.id)
                )
        return self.kind == "channel"

    def apply(self, store: Store) -> int:
        """Returns the number of messages erased. A channel is erased by deleting its files instead."""
        match self.kind:
            case "member":
                return store.forget_author(author_named(self.target))
            case "message":
                return store.delete(self.numbers)
            case "row":
                return store.forget(as_seqs(seq for seq, it in store.messages(self.numbers).items() if it.id is None))
            case "thread":
                return sum(store.forget(store.seqs_in_thread(thread), keep_ids=True) for thread in self.numbers)
            case "import":
                return import_log.undo(store, self.target)
        raise ValueError(self.kind)

    def keys_in(self, store: Store) -> set[int]:
        """For the journal: what it will take from the store."""
        match self.kind:
            case "member":
                return set(map(member_key, store.authors_among([author_named(self.target)])))
            case "row":
                return {row_key(seq, message) for seq, message in store.messages(self.numbers).items()}
            case "import":
                return {import_key(entry) for entry in import_log.imports(store) if entry.label == self.target}
        return {0}


# What is not to be said


def unfinished_erasures(settings: Settings) -> list[Erasure]:
    return list(filter(None, map(Erasure.parse, settings.erasures)))


def unknown_erasures(settings: Settings) -> list[str]:
    """Entries that mean nothing to this release, and so erase nothing."""
    return [text for text in settings.erasures if Erasure.parse(text) is None]


def hidden_test(service: Service, server: int) -> Callable[[Store, Message], bool]:
    """A test for stored messages that have been deleted, edited or opted out, and are not yet erased."""
    service.writer.recover(server)
    settings, pending = service.settings.get(server), service.journal.pending(server)
    erasures = unfinished_erasures(settings)

    def is_hidden(store: Store, message: Message) -> bool:
        if message.id in pending and message.edited < pending[message.id]:
            return True
        return is_barred(settings, message) or any(erasure.covers(store, message) for erasure in erasures)

    return is_hidden


def revision(service: Service, server: int) -> tuple[int, Settings]:
    """A value that changes whenever text is taken back in the server, by this process or another."""
    return service.journal.length(server), service.settings.get(server)


def may_hide_any(service: Service, server: int, stores: Iterable[Store]) -> bool:
    """Whether `hidden_test` could be true of a message in these stores. Counting is quicker without the test."""
    settings = service.settings.get(server)
    if service.journal.pending(server) or settings.erasures:
        return True
    members = [author_named(member) for member in settings.barred_until()]
    return bool(members) and any(store.authors_among(members) for store in stores)


def as_seqs(seqs: Iterable[int]) -> Seqs:
    return np.sort(np.fromiter(seqs, np.uint32))


# Messages, threads and channels


async def erase_messages(service: Service, server: int, channel: int, ids: Iterable[int]) -> Outcome:
    """For good, even if Discord still has them and even if they are not stored yet."""
    return await erase(service, server, Erasure("message", ",".join(map(str, ids)), str(channel)))


async def erase_sources(service: Service, sources: Collection["Source"]) -> Outcome:
    """Erase the messages behind a reply."""
    outcomes = []
    for path in dict.fromkeys(source.store for source in sources):
        server, channel = server_of(path), channel_of(path)
        if ids := [source.id for source in sources if source.store == path and source.id is not None]:
            outcomes.append(await erase_messages(service, server, channel, ids))
        if seqs := [str(source.seq) for source in sources if source.store == path and source.id is None]:
            outcomes.append(await erase(service, server, Erasure("row", ",".join(seqs), str(channel))))
    return Outcome(sum(it.messages for it in outcomes), [failure for it in outcomes for failure in it.failures])


async def erase_deleted(service: Service, server: int, channel: int, thread: int | None = None) -> None:
    """Erase a channel or a thread that is gone from Discord, and any imported copies of its messages."""
    gone = thread or channel
    service.writer.bar_channel(gone)
    service.journal.channel_deleted(server, channel, thread)
    settings = service.readable_settings(server)
    copies = settings.copies.get(str(channel), []) if settings else []
    erasures = [Erasure("thread", str(gone), str(holder)) for holder in copies]
    if channel in service.channels(server):
        erasures.append(
            Erasure("thread", str(thread), str(channel)) if thread else Erasure("channel", "", str(channel))
        )
    outcomes = await asyncio.gather(*(erase(service, server, erasure) for erasure in erasures))
    if count := sum(outcome.messages for outcome in outcomes):
        log.info("Erased %d messages in server %d, since channel or thread %d was deleted.", count, server, gone)


# Carrying it out


async def erase(service: Service, server: int, erasure: Erasure, *also: Change) -> Outcome:
    """Start an erasure, with any changes of settings that belong to it."""
    channel = int(erasure.channel or ANY_CHANNEL)
    service.writer.recover(server)  # Before the journal has this erasure's own records.
    if erasure.kind == "message":
        service.writer.bar_messages(erasure.numbers)
        service.journal.messages_erased(server, channel, erasure.numbers)
        if erasure.channel:
            service.writer.erase_copies(server, channel, erasure.numbers)
    elif erasure.kind == "row" or (erasure.kind == "member" and erasure.channel):
        service.journal.text_erased(server, channel)
    return await carry_out(service, server, erasure, *also)


async def carry_out(service: Service, server: int, erasure: Erasure, *also: Change) -> Outcome:
    service.erasing.append((server, erasure))
    try:
        return await _erase_everywhere(service, server, erasure, also)
    finally:
        service.erasing.remove((server, erasure))


async def _erase_everywhere(service: Service, server: int, erasure: Erasure, also: tuple[Change, ...]) -> Outcome:
    count, failures, unfinished = 0, [], []
    try:
        await service.update(server, *also, erasure.begin)
    except StoreError as error:
        failures.append(error)
    for channel in [int(erasure.channel)] if erasure.channel else service.channels(server):
        await service.writer.flush(server, channel)
        try:
            count += await _erase_in(service, service.folder.store(server, channel), erasure)
        except StoreError as error:
            failures.append(error)
            unfinished.append(erasure._replace(channel=str(channel)))

    def end(settings: Settings) -> None:
        """Only the stores that failed are tried again, so what the others learn meanwhile is safe."""
        settings.mark("erasures", str(erasure), False)
        for part in unfinished:
            part.begin(settings)

    if unfinished != [erasure]:
        with suppress(StoreError):  # It holds in memory, and is saved later.
            await service.update(server, end)
    return Outcome(count, failures)


async def scrub(service: Service, path: Path, seconds: float = 0) -> None:
    """Rid the store's files of forgotten text, waiting up to `seconds` for other programs to stop reading."""
    deadline = time.monotonic() + seconds
    service.writer.unscrubbed.discard(path)
    try:
        while path.exists() and not await service.pool.exclusive(path, maintenance.scrub):
            if time.monotonic() > deadline:
                raise StoreError(path, "another program is still reading the erased text")
            await asyncio.sleep(0.2)
    except BaseException:
        service.writer.unscrubbed.add(path)
        raise


async def compact(service: Service, path: Path) -> None:
    """Give back the space of forgotten messages, if there is enough of it and the store allows."""
    with suppress(StoreError):
        if await service.pool.use(path, maintenance.compact):
            await scrub(service, path)


async def _erase_in(service: Service, path: Path, erasure: Erasure) -> int:
    async with service.writer.paused(server_of(path), channel_of(path)):
        if erasure.kind == "channel":
            with suppress(StoreError):  # One that is too damaged to name is still removed.
                await _record(service, path, erasure)
            return await _remove(service, path)
        if not path.exists():
            return 0
        records = await _record(service, path, erasure)

        def apply(store: Store) -> int:
            mark_done(records, store)
            return erasure.apply(store)

        count = await service.writer.write(path, apply)
    await scrub(service, path, SCRUB_SECONDS)
    await compact(service, path)
    return count


async def _record(service: Service, path: Path, erasure: Erasure) -> list[ErasureRecord]:
    """Put the erasure in the journal, unless it only repeats what is there. Returns the records that it fulfils."""
    if (kind := _RECORDED_AS.get(erasure.kind)) is None:
        return []

    def look(store: Store) -> tuple[int, set[int], list[ErasureRecord]]:
        due = []
        with suppress(StoreError):  # A damaged journal must not hold up an erasure.
            due = [each for each in outstanding(service.journal.erasures(server_of(path)), store) if each.kind is kind]
        return store_key(store), erasure.keys_in(store), due

    store, keys, due = await service.pool.use(path, look)
    fulfilled = {member_key(erasure.target)} if kind is Erased.MEMBER else keys  # Even if they have nothing here.
    fresh = service.journal.erased(server_of(path), store, kind, keys - {each.key for each in due})
    return [each for each in due if each.key in fulfilled] + fresh


async def _remove(service: Service, path: Path) -> int:
    """Delete the store, even if it is too damaged to open."""

    def unlink() -> None:
        for suffix in ("-wal", "-shm", ""):
            path.with_name(path.name + suffix).unlink(missing_ok=True)

    service.writer.discard(server_of(path), channel_of(path))
    count = 0
    with suppress(StoreError):
        count = await service.pool.use(path, len)
    await service.pool.release(path)
    with service.health.watching(path), reporting(path):
        await asyncio.to_thread(unlink)
    return count
