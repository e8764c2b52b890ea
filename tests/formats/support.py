"""Writes small files and reads them back."""

import json
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import pytest

from wordchain.errors import InputError
from wordchain.formats import Batch, Mode, Origin, Reading, read
from wordchain.message import Message


class Result(NamedTuple):
    batches: list[Batch]
    skipped: Counter[str]

    @property
    def messages(self) -> list[Message]:
        return [message for batch in self.batches for message in batch.messages]

    @property
    def texts(self) -> list[str]:
        return [message.text for message in self.messages]

    @property
    def origins(self) -> list[Origin]:
        return [batch.origin for batch in self.batches]


def as_bytes(content: object) -> bytes:
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content)).encode()


def write(path: Path, content: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(content))
    return path


def write_folder(path: Path, files: Mapping[str, object]) -> Path:
    for name, content in files.items():
        write(path / name, content)
    return path


def write_zip(path: Path, files: Mapping[str, object]) -> Path:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return path


def load(path: Path, mode: Mode = "lines") -> Result:
    reading = Reading(mode)
    return Result([Batch(origin, list(messages)) for origin, messages in read(path, reading)], reading.skipped)


def refusal(path: Path) -> str:
    with pytest.raises(InputError) as caught:
        load(path)
    return str(caught.value)


def counts(texts: Iterable[str], separator: str | None = None) -> Counter[tuple[str | None, ...]]:
    """Second-order counts, worked out the plain way."""
    runs = ([None, None, *text.split(separator), None] for text in texts)
    return Counter(tuple(run[at : at + 3]) for run in runs for at in range(len(run) - 2))
