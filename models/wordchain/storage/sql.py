"""Statements that move many rows at once.

Python gives up its lock around every step of a statement, and beside a busy event loop it waits to get it back.
So a write is a few long statements, never one for each row.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

import orjson

T = TypeVar("T")

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""A condition whose parameter is a `listed` value."""


def listed(values: Iterable[int | str]) -> str:
    return orjson.dumps(list(values)).decode()


def batched(values: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def insert(db: sqlite3.Connection, into: str, rows: Iterable[Sequence[object]], on_conflict: str = "") -> None:
    for batch in batched(rows, 200):
        row = f"({','.join('?' * len(batch[0]))})"
        db.execute(f"INSERT INTO {into} VALUES {','.join([row] * len(batch))} {on_conflict}", [*chain(*batch)])


def insert_columns(db: sqlite3.Connection, table: str, columns: dict[str, Sequence[object]]) -> None:
    """Leaves out the columns that are all None, which is by far the slowest value to bind."""
    used = {name: values for name, values in columns.items() if values.count(None) < len(values)}
    insert(db, f"{table} ({', '.join(used)})", zip(*used.values(), strict=True))
