"""Learning from files into a server's channels, under its opt-outs, erasures and blocklist."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import gettempdir

from markovcord.folder import channel_id
from markovcord.service.core import Service
from markovcord.service.erasure import Erasure, erase
from markovcord.service.exporting import last_erasure
from markovcord.service.heavy_work import Job
from markovcord.service.journal import ANY_CHANNEL
from markovcord.service.replay import replay_journal
from markovcord.settings import Settings
from wordchain import formats
from wordchain.bulk.columns import Columns
from wordchain.errors import InputError
from wordchain.formats import Origin
from wordchain.importing import Destination, ImportOptions, Report, StagedImport
from wordchain.storage import import_log
from wordchain.storage.schema import reporting
from wordchain.storage.store import Store

Route = Callable[[Origin], int | str]
"""The channel that an origin's text goes to or, as a string, the reason why it is skipped."""

_DELETED_CHANNEL = "from a channel that has been deleted"


async def import_file(
    service: Service, server: int, path: Path, route: Route, options: ImportOptions | None = None
) -> Report:
    """Learn a file, a zip or a folder. An InputError means that nothing of it was learned."""
    options = options or ImportOptions()
    progress = options.progress
    async with service.heavy_work.turn(server, is_large=not formats.is_small(path)) as job:

        def on_read(size: int) -> None:
            if size == 0:
                job.begin_table()
            job.pause()
            progress.read(size)

        def destination(origin: Origin) -> Destination | str:
            job.pause()
            return _destination(service, server, route, origin)

        options = replace(options, progress=progress._replace(read=on_read))
        with closing(StagedImport(path, options, service.policy.is_command)) as staged:
            await _in_thread(job, partial(staged.read, destination))
            job.end_table()
            if staged.channels:
                await _write(service, server, staged, job)
    return staged.report


async def imports(service: Service, server: int, channels: list[int]) -> list[import_log.Import]:
    """What has been imported into these channels, oldest first."""
    from markovcord.service.query import map_stores  # It loads the making of replies, which learning does not need.

    await replay_journal(service, server)
    paths = [service.folder.store(server, channel) for channel in channels]
    found = await map_stores(service, paths, import_log.imports)
    entries = sorted(entry for some in found.values() for entry in some)
    return list({entry.label: entry for entry in entries}.values())


async def _in_thread(job: Job, work: Callable[[], None]) -> None:
    with reporting(Path(gettempdir())):
        await job.in_thread(work)


def _destination(service: Service, server: int, route: Route, origin: Origin) -> Destination | str:
    if isinstance(channel := route(origin), str):
        return channel
    _refuse_if_stale(service, origin)
    source = ANY_CHANNEL if origin.channel is None else channel_id(origin.channel)
    if service.journal.is_channel_deleted(server, source):
        return _DELETED_CHANNEL
    return Destination(channel, None if source == channel else source)


def _refuse_if_stale(service: Service, origin: Origin) -> None:
    """An export has no authors or ids, so what was erased after it was made cannot be picked out of it."""
    if origin.last_erasure is None or not isinstance(origin.channel, int):
        return
    if last_erasure(service, origin.server or 0, [origin.channel]) > origin.last_erasure:
        raise InputError(
            "Since this export was made, a member has opted out or text has been erased, and it may still hold that "
            "text. Make a new export, or learn the history again."
        )


async def _write(service: Service, server: int, staged: StagedImport, job: Job) -> None:
    from filelock import AsyncFileLock

    def check_stores() -> None:
        for channel in staged.channels:
            if (path := service.folder.store(server, channel)).exists():
                with closing(Store(path)) as store, reporting(path):
                    staged.check(channel, store)

    def record_copies(settings: Settings) -> None:
        for channel, content in staged.channels.items():
            for source in map(str, content.copied_from):
                settings.copies[source] = sorted({channel, *settings.copies.get(source, ())})

    service.settings.get(server)  # Fail now if the opt-outs cannot be read.
    await replay_journal(service, server)
    service.folder.prepare(server)
    async with AsyncFileLock(service.folder.server(server) / "import.lock", mode=0o600):
        await service.writer.flush(server)
        await _in_thread(job, check_stores)
        if any(content.copied_from for content in staged.channels.values()):
            await service.update(server, record_copies)
        try:
            for channel in staged.channels:
                await _write_channel(service, server, channel, staged, job)
        except InputError:
            await _take_back(service, server, staged)
            raise


async def _take_back(service: Service, server: int, staged: StagedImport) -> None:
    """Only in the channels that this run wrote to: others may have the same file from before."""
    for channel, content in staged.channels.items():
        if content.batch is None:
            continue
        if service.journal.is_channel_deleted(server, channel):
            await erase(service, server, Erasure("channel", channel=str(channel)))
        else:
            await erase(service, server, Erasure("import", staged.report.label, str(channel)))


async def _write_channel(service: Service, server: int, channel: int, staged: StagedImport, job: Job) -> None:
    path, content, skipped = service.folder.store(server, channel), staged.channels[channel], staged.report.skipped

    def admit(messages: Columns) -> Columns:
        """Runs inside the transaction, so that no opt-out or delete can slip between the check and the write."""
        if any(messages.id):
            is_current = service.journal.still_current(server, channel, messages)
            messages = messages.keep(is_current, skipped, "deleted or edited since")
        return service.policy.admit(service.settings.get(server), messages, skipped, is_imported=True)

    def was_deleted(origin: Origin) -> bool:
        return isinstance(origin.channel, int) and service.journal.is_channel_deleted(server, origin.channel)

    for number, transaction in enumerate(staged.transactions(channel, admit)):
        await job.give_way()
        if service.journal.is_channel_deleted(server, channel) or any(map(was_deleted, content.origins)):
            raise InputError("A channel was deleted while its messages were being imported.")
        for origin in content.origins:
            _refuse_if_stale(service, origin)
        await service.writer.write(path, transaction, create=number == 0, bulk=True)
