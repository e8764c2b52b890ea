"""Work that reads whole stores: exports and evaluation. It runs beside the pool, a batch at a time."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from markovcord.folder import channel_of
from markovcord.service.core import Service
from wordchain.errors import InputError
from wordchain.formats import ExportChannel
from wordchain.storage.store import Store
from wordchain.text.blocklist import Blocklist
from wordchain.text.tokens import EVENTS

T = TypeVar("T")


async def with_texts(
    service: Service, server: int, names: dict[int, str | None], work: Callable[[list[ExportChannel]], T]
) -> T:
    """Run the work, in a thread, on the named channels that hold anything. Blocked messages are left out."""
    await service.writer.flush(server)
    blocklist = service.policy.blocklist(service.settings.get(server))
    channels = []
    for channel, name in names.items():
        path = service.folder.store(server, channel)
        if found := await service.pool.read([path], partial(_describe, name, blocklist)):
            channels.append(found)
    if not channels:
        raise InputError("Nothing has been learned there yet.")
    async with service.heavy_work:
        return await asyncio.to_thread(work, channels)


def _describe(name: str | None, blocklist: Blocklist, stores: list[Store]) -> ExportChannel | None:
    (store,) = stores
    texts = partial(_texts, store.path, blocklist)
    channel = ExportChannel(channel_of(store.path), name or store.metadata("name"), store.tokeniser is EVENTS, texts)
    return channel if len(store) else None


def _texts(path: Path, blocklist: Blocklist) -> Iterator[list[str]]:
    with closing(Store(path)) as store:
        yield from filter(None, map(blocklist.allowed, store.all_texts()))
