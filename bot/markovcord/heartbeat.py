"""How a running bot tells `markovcord health` how it is, through two small files in the data folder.

It holds a lock on `heartbeat-<id>.lock`, which the system releases if it dies, and keeps its state in
`heartbeat-<id>.txt`, which goes stale if it hangs.
"""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

HEALTHY = "connected and writing"

_LOOK_SECONDS = 0.5
_REWRITE_SECONDS = 15  # While the state stays the same.
_STALE_SECONDS = 60


async def keep_beating(folder: Path, state: Callable[[], str]) -> None:
    """Until cancelled. A disk that takes no writes never stops the bot: its heartbeat just goes missing."""
    path = folder / f"heartbeat-{secrets.token_hex(4)}.txt"
    lock, written, due = _lock_of(path), None, 0.0
    with suppress(OSError):
        for left_by_a_crash in filter(_is_dead, _heartbeats(folder)):
            _remove(left_by_a_crash)
    try:
        while True:
            if (current := state()) != written or time.monotonic() >= due:
                written = current if _write(path, lock, current) else None
                due = time.monotonic() + _REWRITE_SECONDS
            await asyncio.sleep(_LOOK_SECONDS)
    finally:
        lock.release(force=True)
        _remove(path)


def states(folder: Path) -> list[str]:
    """The state of each bot process that is running on the folder."""
    found = []
    for path in _heartbeats(folder):
        with suppress(FileNotFoundError):  # It has just stopped.
            if not _is_dead(path):
                age = time.time() - path.stat().st_mtime
                found.append(path.read_text("utf-8") if age < _STALE_SECONDS else f"silent for {age:.0f} seconds")
    return found


def _heartbeats(folder: Path) -> list[Path]:
    return sorted(folder.glob("heartbeat-*.txt"))


def _lock_of(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"), timeout=0, mode=0o600)


def _is_dead(path: Path) -> bool:
    try:
        with _lock_of(path):
            return True
    except Timeout:
        return False


def _write(path: Path, lock: FileLock, state: str) -> bool:
    try:
        if not lock.is_locked:
            lock.acquire()
        draft = path.with_suffix(".new")
        draft.touch(0o600)
        draft.write_text(state, "utf-8")
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            path.unlink()
        return False
    return True


def _remove(path: Path) -> None:
    for suffix in (".txt", ".new", ".lock"):
        with suppress(OSError):
            path.with_suffix(suffix).unlink()
