"""Taking in a channel's history a page at a time, and bringing the store into line with it."""

from pathlib import Path
from typing import NamedTuple

from markovcord.service import bookmark
from markovcord.service.changes import Changes
from markovcord.service.core import Service
from wordchain.message import Message
from wordchain.storage.store import Store

DONE = 0
"""The cursor of a channel or thread that has been read to its beginning."""

_MAX_ID = (1 << 63) - 1


class Page(NamedTuple):
    """Consecutive messages of one channel or thread."""

    thread: int | None
    ids: list[int]  # Of all of them, bots' too.
    chat: list[Message]  # Those to learn.
    commands: list[Message]  # Members' messages that are not to be learned, with their text left out.
    whole: range = range(0)  # The ids among which it is known to leave none out.


async def fill_in(service: Service, path: Path, page: Page) -> None:
    """Learn what would have been learned from the page, had the bot been there."""
    await service.writer.write(
        path, lambda store: service.writer.apply(store, _changes(store, page, bookmark.followed(store, page.chat)))
    )


async def reconcile(service: Service, path: Path, page: Page) -> None:
    """Apply the edits and deletes that the page shows, and learn nothing new."""
    await service.writer.write(path, lambda store: service.writer.apply(store, _changes(store, page, [])))


async def train_on(service: Service, path: Path, page: Page, cursor: int) -> int:
    """Learn the page, and keep the place of the next. Returns how many messages were new."""

    def apply(store: Store) -> int:
        store.set_metadata(_cursor_name(page.thread), cursor)
        return service.writer.apply(store, _changes(store, page, page.chat))

    return await service.writer.write(path, apply)


async def cursor(service: Service, path: Path, thread: int | None) -> int | None:
    """The oldest id that an unfinished pass has reached, or None if it has not begun."""
    found: int | None = await service.pool.use(path, lambda store: store.metadata(_cursor_name(thread)))
    return found


async def end_pass(service: Service, path: Path) -> None:
    def end(store: Store) -> None:
        store.db.execute("DELETE FROM notes WHERE name LIKE 'train %'")
        store.index.add([])  # Does the merging that the rush of pages put off.

    await service.writer.write(path, end)


async def newest_ids(service: Service, path: Path, thread: int | None, before: int | None, most: int) -> list[int]:
    """Of the stored messages, newest first."""
    return await service.pool.use(path, lambda store: _stored_ids(store, thread, range(before or _MAX_ID), most))


async def stored_threads(service: Service, path: Path) -> set[int]:
    """The threads that messages were learned from, imports aside."""
    query = "SELECT DISTINCT thread FROM messages WHERE thread IS NOT NULL AND batch IS NULL"
    return await service.pool.use(path, lambda store: {thread for (thread,) in store.db.execute(query)})


def _cursor_name(thread: int | None) -> str:
    return f"train {thread or 'channel'}"


def _changes(store: Store, page: Page, new: list[Message]) -> Changes:
    gone = set(_stored_ids(store, page.thread, page.whole)) - set(page.ids)
    return Changes(new=new, reread=page.chat + page.commands, deleted=list(gone))


def _stored_ids(store: Store, thread: int | None, ids: range, most: int = -1) -> list[int]:
    query = """SELECT id FROM messages WHERE id >= ? AND id < ? AND thread IS ? AND text IS NOT NULL
               ORDER BY id DESC LIMIT ?"""
    return [id for (id,) in store.db.execute(query, (ids.start, ids.stop, thread, most))]
