"""The file format, and opening a file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wordchain.errors import NewerFormat, StoreError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"wdch")
BUSY_SECONDS = 5

_TABLES = """
CREATE TABLE notes (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE messages (
    seq INTEGER PRIMARY KEY,
    batch INTEGER,          -- The import that brought it.
    text TEXT,              -- Empty if nothing in it could be learned; NULL once forgotten.
    author, id INTEGER, sent INTEGER, thread INTEGER, edited INTEGER, cut INTEGER
);
CREATE UNIQUE INDEX messages_by_id ON messages (id) WHERE id IS NOT NULL;
CREATE TABLE authors (author PRIMARY KEY, messages INTEGER, tokens INTEGER) WITHOUT ROWID;
CREATE TABLE runs (id INTEGER PRIMARY KEY, size INTEGER);
CREATE TABLE pages (id INTEGER PRIMARY KEY, run INTEGER, last INTEGER, heads BLOB, tails BLOB, seqs BLOB);
CREATE INDEX pages_by_key ON pages (run, last);
CREATE TABLE imports (
    batch INTEGER PRIMARY KEY, digest TEXT UNIQUE, label TEXT, name TEXT, at REAL, done INTEGER
)
"""

THREAD_INDEX = """CREATE INDEX IF NOT EXISTS messages_by_thread ON messages (thread, id)
                  WHERE thread IS NOT NULL AND batch IS NULL"""
"""Optional, and so no part of the format: SQLite keeps it up to date under any release."""


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Turn SQLite's and the system's failures into one that names the file."""
    try:
        yield
    except sqlite3.Error as error:
        # A complaint about undecodable text goes on to quote it.
        raise StoreError(path, str(error).partition(" with text")[0]) from None
    except OSError as error:
        raise StoreError(path, error.strerror or str(error)) from error


def connect(path: Path, create: bool) -> sqlite3.Connection:
    if create and not path.exists():
        path.touch(0o600)
    uri = f"{path.absolute().as_uri()}?mode=rw"
    db = sqlite3.connect(
        uri, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, cached_statements=24, uri=True
    )
    try:
        is_new = _is_new(db, path)
        db.executescript(
            "PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL;"
            "PRAGMA cache_size = -64; PRAGMA journal_size_limit = 4194304"
        )
        if is_new:
            _create(db, path)
    except BaseException:
        db.close()
        raise
    return db


def _is_new(db: sqlite3.Connection, path: Path) -> bool:
    """Refuse any file that is not ours to touch."""
    # The tables come first: once another process has made them, it has set the other two as well.
    queries = "SELECT count(*) FROM sqlite_master", "PRAGMA application_id", "PRAGMA user_version"
    tables, application, version = (db.execute(query).fetchone()[0] for query in queries)
    if version > FORMAT_VERSION:
        raise NewerFormat(path, version)
    if tables and application != APPLICATION_ID:
        raise StoreError(path, "this database belongs to another program")
    return not tables


def _create(db: sqlite3.Connection, path: Path) -> None:
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("BEGIN IMMEDIATE")
    if _is_new(db, path):  # Another process may have got there first.
        for statement in _TABLES.split(";\n"):
            db.execute(statement)
        db.execute("INSERT INTO notes VALUES ('identity', hex(randomblob(16)))")
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    db.execute("COMMIT")
