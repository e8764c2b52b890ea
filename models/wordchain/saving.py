"""Writing a file whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO, cast

from wordchain.errors import InputError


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
            file.close()  # Windows cannot delete an open file.
            Path(file.name).unlink(missing_ok=True)
