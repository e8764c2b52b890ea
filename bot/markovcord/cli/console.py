"""Writing to the terminal and to files. Users' text is never taken for control codes."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO, cast

from markovcord.commands.wording import printable
from wordchain.errors import InputError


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


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A private file that takes the path's place only once it is complete."""
    if not path.absolute().parent.is_dir() or path.is_dir() or (path.exists() and not path.is_file()):
        raise InputError(f"Cannot write {path}: name a file in a folder that exists.")
    with NamedTemporaryFile(dir=path.absolute().parent, prefix=f".{path.name}.", delete=False) as file:
        try:
            yield cast(BinaryIO, file)
            file.close()
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)
