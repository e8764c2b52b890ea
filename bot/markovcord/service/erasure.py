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
from hashlib import sha256
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from markovcord.folder import channel_of, server_of
from markovcord.policy import time_of
from markovcord.service.core import Service
from markovcord.service.health import log
from markovcord.service.journal import ANY_CHANNEL, EVERY_CHANNEL, Erased
from markovcord.settings import Change, Settings
from wordchain.errors import StoreError
from wordchain.generate.replies import Source
from wordchain.message import Author, Message, author_named
from wordchain.storage import import_log, maintenance
from wordchain.storage.keys import Seqs
from wordchain.storage.schema import reporting
from wordchain.storage.store import Store

SEQ_SHIFT = 31
"""A `row_key` has the seq above these bits."""

_SCRUB_SECONDS = 10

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
                store.set_metadata(_erased_at(member_key(self.target)), str(time.time()))
                return store.forget_author(author_named(self.target))
            case "message":
                return store.delete(self.numbers)
            case "row":
                return store.forget(_as_seqs(seq for seq, it in store.messages(self.numbers).items() if it.id is None))
            case "thread":
                return sum(store.forget(store.seqs_in_thread(thread), keep_ids=True) for thread in self.numbers)
            case "import":
                return import_log.undo(store, self.target)
        raise ValueError(self.kind)

    def keys_in(self, store: Store) -> list[int]:
        """For the journal: the rows or the imports that it will take from the store."""
        if self.kind == "row":
            return [row_key(seq, message) for seq, message in store.messages(self.numbers).items()]
        return [import_key(entry) for entry in import_log.imports(store) if entry.label == self.target]


# The journal's keys


def row_key(seq: int, message: Message) -> int:
    """A seq can be used again, so the time goes with it."""
    return seq << SEQ_SHIFT | int(message.sent or 0) % (1 << SEQ_SHIFT)


def import_key(entry: import_log.Import) -> int:
    """Its time. Its label is a hash of its text, which would let a guess at that text be tested."""
    return int(entry.at * 1e6)


def member_key(member: Author) -> int:
    """An id is its own key."""
    author = author_named(member)
    return author if isinstance(author, int) else int.from_bytes(sha256(author.encode(errors="replace")).digest()[:7])


def member_erased_at(store: Store, key: int) -> float:
    """When the member was last erased from this store, or 0."""
    return float(store.metadata(_erased_at(key)) or 0)


def _erased_at(key: int) -> str:
    return f"erased {key}"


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
        return _is_barred(settings, message) or any(erasure.covers(store, message) for erasure in erasures)

    return is_hidden


def revision(service: Service, server: int) -> object:
    """A value that changes whenever text is taken back in the server, by this process or another."""
    return service.journal.size(server), service.settings.get(server)


def may_hide_any(service: Service, server: int, stores: Iterable[Store]) -> bool:
    """Whether `hidden_test` could be true of a message in these stores. Counting is quicker without the test."""
    settings = service.settings.get(server)
    if service.journal.pending(server) or settings.erasures:
        return True
    members = [author_named(member) for member in settings.barred_until()]
    return bool(members) and any(store.authors_among(members) for store in stores)


# Members


async def opt_out(service: Service, server: int, member: Author, at: float | None = None) -> Outcome:
    """`at` is when they asked, if that was not just now."""
    asked = at or time.time()

    def change(settings: Settings) -> None:
        settings.opted_out[str(member)] = max(asked, settings.opted_out.get(str(member), 0))
        settings.mimic.pop(str(member), None)

    return await erase(service, server, Erasure("member", str(member)), change)


async def opt_in(service: Service, server: int, member: Author, at: float | None = None) -> None:
    """What they said before this stays out, even if the history is read again."""
    asked = at or time.time()
    service.opt_ins[server, str(member)] = max(asked, service.opt_ins.get((server, str(member)), 0))

    def change(settings: Settings) -> None:
        if settings.opted_out.pop(str(member), None):
            settings.erased[str(member)] = max(asked, settings.erased.get(str(member), 0))

    await service.update(server, change)


# Channels are caught up one after another, so these two come in any order. The one that was typed last holds.


async def honour_missed_opt_out(service: Service, server: int, command: Message) -> None:
    """Act on an opt-out found in the history, unless it was heard at the time."""
    settings, member, typed = service.settings.get(server), str(command.author), _sent(command)
    if typed <= max(settings.opted_out.get(member, 0), settings.erased.get(member, 0)):
        return
    log.info("Member %s opted out of server %d while the bot was away.", member, server)
    service.journal.text_erased(server, ANY_CHANNEL)  # An export may have been made since it was typed.
    await opt_out(service, server, member, typed)
    if (opted_in := service.opt_ins.get((server, member), 0)) > service.settings.get(server).opted_out.get(member, inf):
        await opt_in(service, server, member, opted_in)


async def honour_missed_opt_in(service: Service, server: int, command: Message) -> None:
    member, typed = str(command.author), _sent(command)
    if typed > service.settings.get(server).opted_out.get(member, 0):
        await opt_in(service, server, member, typed)


async def erase_member(service: Service, server: int, member: Author) -> Outcome:
    """Erase what they have said so far, for good. What they say next is learned."""
    now = time.time()
    # The time alone would not tell a restored store what to lose, since an import's dates may lie ahead.
    service.journal.erased(server, EVERY_CHANNEL, Erased.MEMBER, [member_key(member)])
    return await erase(service, server, Erasure("member", str(member)), lambda s: s.erased.update({str(member): now}))


async def unapplied(service: Service, path: Path) -> int:
    """How many messages the store holds of members who opted out or were erased. A restored backup may have some."""
    settings = service.settings.get(server_of(path))
    if not settings.opted_out and not settings.erased:
        return 0
    return await service.pool.use(path, lambda store: len(_barred_seqs(settings, store)))


async def apply_opt_outs(service: Service, path: Path) -> int:
    """Erase the messages that `unapplied` counts."""
    if not await unapplied(service, path):
        return 0
    settings = service.settings.get(server_of(path))
    count = await service.writer.write(path, lambda store: store.forget(_barred_seqs(settings, store)))
    log.info("Erased %d messages from %s, of members who had opted out or been erased.", count, path)
    await scrub(service, path, _SCRUB_SECONDS)
    return count


def _barred_seqs(settings: Settings, store: Store) -> Seqs:
    barred_until = settings.barred_until()
    if not (members := store.authors_among(map(author_named, barred_until))):
        return _as_seqs([])
    candidates = store.sent_by(members, before=max(barred_until.get(str(member), 0) for member in members))
    return _as_seqs(seq for seq, message in candidates if _is_barred(settings, message))


def _is_barred(settings: Settings, message: Message) -> bool:
    member = str(message.author)
    return member in settings.opted_out or (member in settings.erased and _sent(message) <= settings.erased[member])


def _sent(message: Message) -> float:
    """A store keeps whole seconds. A Discord id has the fraction, and otherwise the end of the second is taken."""
    second = int(message.sent or 0)
    by_id = time_of(message.id or 0)
    return by_id if int(by_id) == second else second + 1


def _as_seqs(seqs: Iterable[int]) -> Seqs:
    return np.sort(np.fromiter(seqs, np.uint32))


# Messages, threads and channels


async def erase_messages(service: Service, server: int, channel: int, ids: Iterable[int]) -> Outcome:
    """For good, even if Discord still has them and even if they are not stored yet."""
    return await erase(service, server, Erasure("message", ",".join(map(str, ids)), str(channel)))


async def erase_sources(service: Service, sources: Collection[Source]) -> Outcome:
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
    elif erasure.kind == "row":
        service.journal.text_erased(server, channel)
    elif erasure.kind == "member" and erasure.channel:
        service.journal.text_erased(server, channel)
        service.journal.erased(server, channel, Erased.MEMBER, [member_key(erasure.target)])
    elif erasure.kind == "channel":
        service.journal.erased(server, int(erasure.channel or EVERY_CHANNEL), Erased.STORE)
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
            return await _remove(service, path)
        if not path.exists():
            return 0
        if erasure.kind in ("row", "import") and (keys := await service.pool.use(path, erasure.keys_in)):
            service.journal.erased(server_of(path), channel_of(path), Erased[erasure.kind.upper()], keys)
        count = await service.writer.write(path, erasure.apply)
    await scrub(service, path, _SCRUB_SECONDS)
    await compact(service, path)
    return count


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
