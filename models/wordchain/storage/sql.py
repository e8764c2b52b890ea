"""Statements that move many rows at once.

Python gives up its lock around every step of a statement, and beside a busy event loop it waits to get it back.
So a write is a few long statements, never one for each row.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

import orjson

from wordchain.bulk.batching import batched

T = TypeVar("T")

IN_LIST = "IN (SELECT value FROM json_each(?))"
"""A condition whose parameter is a `listed` value."""

_SIZES = 64, 16, 4, 1  # Rows in a statement. A connection keeps each one that it has compiled, so there are few.


def listed(values: Iterable[object]) -> str:
    return orjson.dumps(list(values)).decode()


def insert(
    db: sqlite3.Connection,
    into: str,
    rows: Iterable[Sequence[object]],
    on_conflict: str = "",
    shared: Sequence[object] = (),
) -> None:
    """Every row begins with the `shared` values, which are bound only once."""
    for batch in chain.from_iterable(map(_in_standard_sizes, batched(rows, _SIZES[0]))):
        row = ",".join([*(f"?{n}" for n in range(1, len(shared) + 1)), *"?" * len(batch[0])])
        db.execute(
            f"INSERT INTO {into} VALUES ({'),('.join([row] * len(batch))}) {on_conflict}", [*chain(shared, *batch)]
        )


def _in_standard_sizes(rows: list[T]) -> Iterator[list[T]]:
    for size in _SIZES:
        while len(rows) >= size:
            yield rows[:size]
            rows = rows[size:]


def insert_columns(db: sqlite3.Connection, table: str, columns: dict[str, list[Any]], varying: Collection[str]) -> None:
    """Binding is most of the cost, so a column with one value throughout is shared. The `varying` ones never are."""
    same = {name: it[0] for name, it in columns.items() if name not in varying and it.count(it[0]) == len(it)}
    own = {name: values for name, values in columns.items() if name not in same}
    insert(db, f"{table} ({', '.join([*same, *own])})", zip(*own.values(), strict=True), shared=list(same.values()))
