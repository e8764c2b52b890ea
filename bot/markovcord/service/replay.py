"""Holding a server's stores to its journal, once in each process, since they may have come from an older backup."""

import asyncio
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from markovcord.folder import channel_of, server_of
from markovcord.service import erasure
from markovcord.service.core import Service
from markovcord.service.erasure import Erasure, carry_out
from markovcord.service.erasure_records import import_key, member_key, outstanding, row_key, seq_of
from markovcord.service.health import log
from markovcord.service.journal import CHANNEL_DELETED, MISSING, Erased, ErasureRecord, Retraction, sources_of
from wordchain.errors import StoreError
from wordchain.storage import import_log
from wordchain.storage.store import Store


async def replay_journal(service: Service, server: int) -> None:
    """Hide and erase whatever the journal has and a store has missed. A store that fails is tried on the next call."""
    if service.unreplayed.get(server) == set():
        return
    async with service.replaying[server]:
        channels = service.unreplayed.setdefault(server, set(service.folder.channels(server)))
        unchecked = await replay_erasures(service, server, channels)
        for channel in channels - unchecked:
            with _reporting(service):
                await _redo(service, server, channel, await missed_by(service, service.folder.store(server, channel)))
                channels.remove(channel)


@contextmanager
def _reporting(service: Service) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        if error.path.exists():  # Or its channel has just been erased.
            service.health.report(error.path, error)


# Erasures that name no message id


async def replay_erasures(service: Service, server: int, channels: Collection[int]) -> set[int]:
    """Repeat those that the stores have missed. Returns the channels that could not be checked.

    Call it before they learn anything, or the erasure of a whole store or of a member would take that too.
    """
    unchecked = set(channels)
    with _reporting(service):
        records = await asyncio.to_thread(service.journal.erasures, server)
        for channel in channels:
            with _reporting(service):
                for missed in await erasures_missed_by(service, service.folder.store(server, channel), records):
                    log.info("Repeating an erasure (%s) that the store of channel %d had missed.", missed.kind, channel)
                    await carry_out(service, server, missed)
                unchecked.remove(channel)
    return unchecked


async def erasures_missed_by(service: Service, path: Path, records: list[ErasureRecord]) -> list[Erasure]:
    """One that is still unfinished does not count."""
    if not records or not path.exists():
        return []
    unfinished = erasure.unfinished_erasures(service.settings.get(server_of(path)))
    missed = await service.pool.read([path], lambda stores: _missed_erasures(records, stores[0]))
    return [each for each in missed if each not in unfinished and each._replace(channel="") not in unfinished]


def _missed_erasures(records: list[ErasureRecord], store: Store) -> list[Erasure]:
    channel = str(channel_of(store.path))
    keys: dict[Erased, set[int]] = {kind: set() for kind in Erased}
    for record in outstanding(records, store):
        keys[record.kind].add(record.key)
    if keys[Erased.STORE]:
        return [Erasure("channel", channel=channel)]
    undone = [entry for entry in import_log.imports(store) if import_key(entry) in keys[Erased.IMPORT]]
    missed = [Erasure("import", entry.label, channel) for entry in undone]
    if keys[Erased.MEMBER]:  # Even one who has no messages here, so that what they say later is safe.
        authors = {member_key(author): author for author, _, _ in store.authors()}
        missed += [Erasure("member", str(authors.get(key, key)), channel) for key in keys[Erased.MEMBER]]
    rows = store.messages(map(seq_of, keys[Erased.ROW]))
    if seqs := [seq for seq, it in rows.items() if it.id is None and row_key(seq, it) in keys[Erased.ROW]]:
        missed.append(Erasure("row", ",".join(map(str, seqs)), channel))
    return missed


# Deletes and edits


async def missed_by(service: Service, path: Path, *, applied_only: bool = False) -> list[Retraction]:
    """The journal's records of deletes and edits whose old text is still in the store."""
    server, channel = server_of(path), channel_of(path)
    sources = sources_of(service.settings.get(server).copies, channel)
    batches = service.journal.retractions(server, sources, applied_only=applied_only)
    missed = []
    while path.exists() and (batch := await asyncio.to_thread(next, batches, None)):
        missed += await service.pool.read([path], partial(_missed, batch))
    return missed


def _missed(retractions: list[Retraction], stores: list[Store]) -> list[Retraction]:
    (store,) = stores
    stubs = {stub.id: stub for stub in store.stubs(each.id for each in retractions)}
    deleted = [each.id for each in retractions if each.version == CHANNEL_DELETED]
    still_held = {channel_of(store.path), *store.threads_among(deleted)} if deleted else set()

    def is_missed(retraction: Retraction) -> bool:
        if retraction.version == CHANNEL_DELETED:
            return retraction.id in still_held
        if (stub := stubs.get(retraction.id)) is None:
            return False
        if retraction.version == MISSING:  # The history may have shown it again since.
            return bool(stub.is_imported)
        return stub.edited < retraction.version - 1  # `Writer.redo` dates its blanks one millisecond early.

    return list(filter(is_missed, retractions))


async def _redo(service: Service, server: int, channel: int, missed: Collection[Retraction]) -> None:
    if not missed:
        return
    log.info("Applying %d deletes and edits that the store of channel %d had missed.", len(missed), channel)
    service.writer.redo(server, channel, [each for each in missed if each.version != CHANNEL_DELETED])
    deleted = {each.id for each in missed if each.version == CHANNEL_DELETED}
    if channel in deleted:
        await carry_out(service, server, Erasure("channel", channel=str(channel)))
    elif deleted:
        await carry_out(service, server, Erasure("thread", ",".join(map(str, deleted)), str(channel)))
