"""Statements that move many rows at once.

Python gives up its lock around every step of a statement, and beside a busy event loop it waits to get it back.
So a write is a few long statements, never one for each row.
"""

import sqlite3
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any

import orjson

from wordchain.bulk.batching import batched

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""A condition whose parameter is a `listed` value."""

_SIZES = 1024, 64, 16, 4, 1  # Rows in a statement. A connection keeps each one that it has compiled, so there are few.
_ROWS_HELD = 64


def listed(values: Iterable[object]) -> str:
    return orjson.dumps(list(values)).decode()


def insert(db: sqlite3.Connection, into: str, rows: Iterable[Sequence[object]], on_conflict: str = "") -> None:
    for batch in batched(rows, _ROWS_HELD):
        _insert_values(db, into, [*chain(*batch)], len(batch[0]), [], on_conflict)


def insert_columns(db: sqlite3.Connection, table: str, columns: dict[str, list[Any]], varying: Collection[str]) -> None:
    """Binding is most of the cost, so a column with one value throughout is shared. The `varying` ones never are."""
    same = {name: it[0] for name, it in columns.items() if name not in varying and it.count(it[0]) == len(it)}
    own = {name: column for name, column in columns.items() if name not in same}
    values: list[object] = [None] * sum(map(len, own.values()))
    for at, column in enumerate(own.values()):
        values[at :: len(own)] = column
    _insert_values(db, f"{table} ({', '.join([*same, *own])})", values, len(own), list(same.values()))


def _insert_values(
    db: sqlite3.Connection, into: str, values: list[object], width: int, shared: list[object], on_conflict: str = ""
) -> None:
    """Each row is the `shared` values, which are bound only once, and then the next `width` of the others."""
    row = ",".join([*(f"?{n}" for n in range(1, len(shared) + 1)), *"?" * width])
    done = 0
    # The longest statement takes nearly a megabyte for as long as the connection lasts, so it must be needed twice.
    for size in _SIZES if len(values) >= 2 * _SIZES[0] * width else _SIZES[1:]:
        while (end := done + size * width) <= len(values):
            db.execute(
                f"INSERT INTO {into} VALUES ({'),('.join([row] * size)}) {on_conflict}", shared + values[done:end]
            )
            done = end
