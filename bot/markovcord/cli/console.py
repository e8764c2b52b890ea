"""Writing to the terminal. Users' text is never taken for control codes."""

import json
import sys
from collections.abc import Sequence

from markovcord.commands.wording import printable


def show(text: str) -> None:
    print(printable(text), flush=True)


def show_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False)
    print(text if text == printable(text) else json.dumps(value), flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def table(rows: Sequence[Sequence[str]], align: str) -> None:
    """`align` has < or > for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(f"{cell:{to}{width}}" for cell, to, width in zip(row, align, widths, strict=True)) for row in rows
    )
    show("\n".join(line.rstrip() for line in lines))
