"""One lock, among all threads and processes, for a store's writes and checkpoints together.

SQLite lets a checkpoint on one connection run beside a write on another, and before 3.51.3 that could corrupt the
file (its "WAL-reset bug"). The lock is taken on the write-ahead log. That needs no further file, and closing a
descriptor of the database itself would release SQLite's own locks.
"""

import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wordchain.errors import StoreError
from wordchain.storage import schema

IS_NEEDED = sqlite3.sqlite_version_info < (3, 51, 3)

_POLL_SECONDS = 0.002

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        os.lseek(descriptor, 1 << 40, os.SEEK_SET)  # A locked byte cannot be written, so it lies far past the end.
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def write_lock(store: Path) -> Iterator[None]:
    """The store must be open. This waits as long as SQLite would."""
    try:
        descriptor = os.open(f"{store}-wal", os.O_RDONLY) if IS_NEEDED else None
    except FileNotFoundError:  # With no log, there are no checkpoints.
        descriptor = None
    if descriptor is None:
        yield
        return
    try:
        deadline = time.monotonic() + schema.BUSY_SECONDS
        while not _try_lock(descriptor):
            if time.monotonic() >= deadline:
                raise StoreError(store, "database is locked")
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)  # Which releases the lock.


def _try_lock(descriptor: int) -> bool:
    try:
        _lock(descriptor)
    except (BlockingIOError, PermissionError):
        return False
    return True
