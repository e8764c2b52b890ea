"""Backups and checks, which are safe while the bot runs."""

import shutil
from pathlib import Path
from tempfile import mkdtemp

from markovcord.folder import DataFolder
from markovcord.service.core import Service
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
                for path in [*service.folder.stores(server), service.settings.path(server)]:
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


async def check(service: Service, path: Path, *, repair: bool) -> tuple[list[str], bool]:
    """What is wrong with a store, and whether it has been put right. Repair changes only the index and the totals."""
    try:
        problems = await service.pool.use(path, maintenance.problems)
        if problems and repair:
            await service.pool.use(path, maintenance.rebuild)
            return problems, not await service.pool.use(path, maintenance.problems)
    except StoreError as error:
        return [error.cause], False
    return problems, False


async def _copy(service: Service, server: int, path: Path, target: Path) -> bool:
    """Returns whether it was a store."""
    if path.suffix == ".sqlite3":
        await service.pool.use(path, lambda store: maintenance.back_up(store, target))
        return True
    if path.exists():
        write_settings(target, service.settings.get(server))
    return False
