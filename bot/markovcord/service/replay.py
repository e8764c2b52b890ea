"""Holding a server's stores to its journal, once in each process, since they may have come from an older backup."""

import asyncio
from collections.abc import Collection
from functools import partial
from pathlib import Path

from markovcord.folder import channel_of, server_of
from markovcord.service.core import Service
from markovcord.service.erasure import Erasure, erase
from markovcord.service.health import log
from markovcord.service.journal import ANY_CHANNEL, CHANNEL_DELETED, MISSING, Retraction
from wordchain.errors import StoreError
from wordchain.storage.store import Store


async def replay_journal(service: Service, server: int) -> None:
    """Hide and erase whatever the journal has and a store has missed. A store that fails is tried on the next call."""
    if service.unreplayed.get(server) == set():
        return
    async with service.replaying[server]:
        channels = service.unreplayed.setdefault(server, set(service.folder.channels(server)))
        for channel in list(channels):
            try:
                await _redo(service, server, channel, await missed_by(service, service.folder.store(server, channel)))
                channels.remove(channel)
            except StoreError as error:
                if error.path.exists():  # Or its channel has just been erased.
                    service.health.report(error.path, error)


async def missed_by(service: Service, path: Path, *, applied_only: bool = False) -> list[Retraction]:
    """The journal's records of deletes and edits whose old text is still in the store."""
    server, channel = server_of(path), channel_of(path)
    copies = service.settings.get(server).copies
    sources = {channel, ANY_CHANNEL, *(int(source) for source, holders in copies.items() if channel in holders)}
    holds_any = channel in copies.get(str(ANY_CHANNEL), ())
    batches = service.journal.retractions(server, None if holds_any else sources, applied_only=applied_only)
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
        await erase(service, server, Erasure("channel", channel=str(channel)))
    elif deleted:
        await erase(service, server, Erasure("thread", ",".join(map(str, deleted)), str(channel)))
