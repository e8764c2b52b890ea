"""Taking in a channel's history a page at a time, and comparing it with the store."""

from pathlib import Path
from typing import NamedTuple

from markovcord.folder import channel_of, server_of
from markovcord.service import gaps
from markovcord.service.core import Service
from wordchain.bulk.columns import Columns
from wordchain.errors import StoreError
from wordchain.message import Message
from wordchain.storage.store import MAX_ID, Store
from wordchain.text.tokens import TEXT

DONE = 0
"""The cursor of a channel or thread that has been read to its beginning."""

_CURSOR = "train "  # Starts the name of each training cursor in a store's metadata.


class Page(NamedTuple):
    """Consecutive messages of one channel or thread."""

    thread: int | None
    ids: list[int]  # Of all of them, bots' too.
    chat: list[Message]  # Those to learn.
    commands: list[Message]  # Members' messages that are not to be learned, with their text left out.
    opt_outs: list[Message]  # Those of the commands that are `chain optout`.
    opt_ins: list[Message]


async def flush(service: Service, path: Path) -> None:
    """Commit what is waiting, or raise. A message that is still queued cannot be compared with Discord."""
    if not await service.writer.flush(server_of(path), channel_of(path)):
        raise StoreError(path, service.health.troubles.get(path, "it takes no writes"))


async def apply_edits(service: Service, path: Path, page: Page, *, learns_text: bool) -> None:
    """Pass on the edits that the page shows and the store lacks, as if they had been heard live."""
    versions = {message.id: message for message in page.chat + page.commands if message.edited}
    if not versions:
        return
    for stub in await service.pool.use(path, lambda store: store.stubs(filter(None, versions))):
        if (message := versions[stub.id]).edited > stub.edited:
            service.writer.edit(
                server_of(path), channel_of(path), message if learns_text else message._replace(text="")
            )


async def missing_from(service: Service, path: Path, page: Page, ids: range, limit: int = -1) -> list[int]:
    """The stored messages in a range of ids that the page lacks, newest first. Imported ones do not count."""
    stored = await service.pool.use(path, lambda store: store.ids_in(page.thread, ids, limit))
    return sorted(set(stored).difference(page.ids), reverse=True)


async def fill_in(service: Service, path: Path, page: Page) -> None:
    """Learn what would have been learned from the page, had the bot been there."""
    chat = service.writer.up_to_date(channel_of(path), page.chat)

    def learn(store: Store) -> None:
        if store.takes(TEXT):
            store.expect(TEXT)
            store.learn([_admitted(service, store, gaps.sent_while_learning(store, chat))])

    await service.writer.write(path, learn)


async def begin_training(service: Service, path: Path) -> None:
    def begin(store: Store) -> None:
        store.expect(TEXT)
        store.index_threads()

    await service.writer.write(path, begin, create=True)


async def training_cursor(service: Service, path: Path, thread: int | None) -> tuple[int | None, int]:
    """The oldest id that an unfinished pass has reached, if it has begun, and the newest id that is stored."""

    def read(store: Store) -> tuple[int | None, int]:
        return store.metadata(_cursor_name(thread)), max(store.ids_in(thread, range(MAX_ID), 1), default=0)

    return await service.pool.use(path, read)


async def train_on(service: Service, path: Path, page: Page, cursor: int) -> int:
    """Learn the page, and save the cursor for the next. Returns how many messages were new."""
    chat = service.writer.up_to_date(channel_of(path), page.chat)

    def learn(store: Store) -> int:
        store.set_metadata(_cursor_name(page.thread), cursor)
        if not chat:
            return 0
        messages = _admitted(service, store, chat)
        learned = store.learn([messages])
        if learned < len(messages):  # One that is stored may have been blank, for a word that is no longer blocked.
            store.revise(messages, may_mend=True)
        return learned

    return await service.writer.write(path, learn)


async def end_training(service: Service, path: Path) -> None:
    def end(store: Store) -> None:
        store.clear_metadata(_CURSOR)
        store.index.add([])  # Does the merging that the rush of pages put off.

    await flush(service, path)
    await service.writer.write(path, end)


def _admitted(service: Service, store: Store, raw: list[Message]) -> Columns:
    """A delete or an edit may have been heard since the page was fetched."""
    messages, path = service.writer.admit(store, raw), store.path
    return messages.where(service.journal.still_current(server_of(path), channel_of(path), messages, just_fetched=True))


def _cursor_name(thread: int | None) -> str:
    return f"{_CURSOR}{thread or 'channel'}"
