"""Backups and checks, which are safe while the bot runs."""

import shutil
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from markovcord.folder import DataFolder, server_of
from markovcord.service import erasure, members, replay
from markovcord.service.core import Service
from markovcord.service.journal import ANY_CHANNEL
from markovcord.settings import write_settings
from wordchain.errors import InputError, StoreError
from wordchain.storage import maintenance
from wordchain.storage.schema import reporting


async def back_up(service: Service, target: Path) -> tuple[int, list[StoreError]]:
    """Copy the data folder to a new folder, which appears only when it is done. Returns the count and the failures."""
    if target.resolve().is_relative_to(service.folder.root.resolve()):
        raise InputError("A backup cannot go inside the data folder, where erased text must not linger.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} already exists. Name a new folder.")
    copied, failures = 0, []
    with reporting(target):
        target.absolute().parent.mkdir(parents=True, exist_ok=True)
        draft = DataFolder(Path(mkdtemp(".partial", target.name + ".", target.absolute().parent)))
        try:
            for server in service.folder.servers():
                draft.prepare(server)
                for path in [
                    *service.folder.stores(server),
                    service.settings.path(server),
                    service.journal.path(server),
                ]:
                    copy = draft.server(server) / path.name
                    try:
                        copied += await _copy(service, server, path, copy)
                    except StoreError as error:
                        copy.unlink(missing_ok=True)
                        failures.append(error)
            draft.root.replace(target)
        finally:
            shutil.rmtree(draft.root, ignore_errors=True)
    return copied, failures


class Finding(NamedTuple):
    path: Path
    problem: str
    is_repaired: bool = False


def check_records(service: Service, server: int) -> list[Finding]:
    """What is wrong with a server's settings and its journal."""
    try:
        settings = service.settings.get(server)
        service.journal.last_erased(server, ANY_CHANNEL)
    except StoreError as error:
        return [Finding(error.path, error.cause)]
    return [
        Finding(service.settings.path(server), f"the settings file is damaged: {entry!r} is no kind of erasure")
        for entry in erasure.unknown_erasures(settings)
    ]


async def check_store(service: Service, path: Path, *, repair: bool) -> list[Finding]:
    """What is wrong with a store. Repair rebuilds the index and the totals, and applies what it missed."""
    findings: list[Finding] = []
    if not path.exists():  # The repair of another has just erased it.
        return findings
    try:
        if problems := await service.pool.use(path, maintenance.problems):
            if repair:
                await service.pool.use(path, maintenance.rebuild)
            is_repaired = repair and not await service.pool.use(path, maintenance.problems)
            findings.append(Finding(path, "; ".join(problems), is_repaired))
        if service.readable_settings(server_of(path)) and (count := await members.unapplied(service, path)):
            if repair:
                await members.apply_opt_outs(service, path)
            problem = f"opt-outs are not applied: members who opted out or were erased wrote {count:,} of its messages"
            findings.append(Finding(path, problem, repair))
        if not check_records(service, server_of(path)):
            findings += await _check_against_journal(service, path, repair=repair)
    except StoreError as error:
        findings.append(Finding(path, error.cause))
    return findings


async def _check_against_journal(service: Service, path: Path, *, repair: bool) -> list[Finding]:
    """A record that is still on its way to the stores, in a running bot or after a crash, is no fault."""
    server = server_of(path)

    async def count_missed() -> int:
        erasures = await replay.erasures_missed_by(service, path, service.journal.erasures(server))
        return len(erasures) + len(await replay.missed_by(service, path, applied_only=True))

    if not (missed := await count_missed()):
        return []
    if repair:
        await replay.replay_journal(service, server)
        await service.writer.flush(server)
    problem = f"it has missed {missed:,} of the journal's deletes, edits and erasures"
    return [Finding(path, problem, repair and not await count_missed())]


async def _copy(service: Service, server: int, path: Path, target: Path) -> bool:
    """Returns whether it was a store."""
    if path.suffix == ".sqlite3":
        await service.pool.use(path, lambda store: maintenance.back_up(store, target))
        return True
    if path.exists() and path == service.journal.path(server):
        shutil.copy(path, target)
    elif path.exists():
        write_settings(target, service.settings.get(server))
    return False
