"""Taking in a channel's history a page at a time, and bringing the store into line with it."""

from dataclasses import dataclass
from pathlib import Path

from markovcord.service.core import Service
from markovcord.service.writer import Changes
from wordchain.message import Message
from wordchain.storage.store import Store

DONE = 0
"""The cursor of a channel or thread that has been read to its beginning."""

_MAX_ID = (1 << 63) - 1


@dataclass(frozen=True)
class Page:
    """Consecutive messages of one channel or thread."""

    thread: int | None
    ids: list[int]  # Of all of them, bots' too.
    chat: list[Message]  # Those to learn.
    commands: list[Message]  # Members' messages that are not to be learned, with their text left out.


async def take(
    service: Service, path: Path, page: Page, *, learn: bool, whole: range = range(0), cursor: int | None = None
) -> int:
    """Apply a page. `whole` is the range of ids that it proves complete. Returns how many messages were new."""

    def apply(store: Store) -> int:
        gone = set(_stored_ids(store, page.thread, whole)) - set(page.ids)
        if cursor is not None:
            store.set_note(_cursor_name(page.thread), cursor)
        return service.writer.apply(store, Changes(page.chat if learn else [], page.chat + page.commands, list(gone)))

    return await service.writer.write(path, apply)


async def cursor(service: Service, path: Path, thread: int | None) -> int | None:
    """The oldest id that an unfinished pass has reached, or None if it has not begun."""
    found: int | None = await service.pool.use(path, lambda store: store.note(_cursor_name(thread)))
    return found


async def end_pass(service: Service, path: Path) -> None:
    await service.writer.write(
        path, lambda store: store.db.execute("DELETE FROM notes WHERE name LIKE 'train %'").close()
    )


async def stored_ids(service: Service, path: Path, thread: int | None, low: int, high: int | None) -> list[int]:
    return await service.pool.use(path, lambda store: _stored_ids(store, thread, range(low, high or _MAX_ID)))


async def stored_threads(service: Service, path: Path) -> set[int]:
    """The threads that messages were learned from, imports aside."""
    query = "SELECT DISTINCT thread FROM messages WHERE thread IS NOT NULL AND batch IS NULL"
    return await service.pool.use(path, lambda store: {thread for (thread,) in store.db.execute(query)})


def _cursor_name(thread: int | None) -> str:
    return f"train {thread or 'channel'}"


def _stored_ids(store: Store, thread: int | None, ids: range) -> list[int]:
    query = "SELECT id FROM messages WHERE id >= ? AND id < ? AND thread IS ? AND text IS NOT NULL"
    return [id for (id,) in store.db.execute(query, (ids.start, ids.stop, thread))]
