"""Turns a file on disk or in a zip, gzipped or not, into a stream of text."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath
from typing import IO
from weakref import WeakSet

import numpy as np

from wordchain.errors import Problem, naming_file
from wordchain.formats import limits

TEXT_SUFFIXES = {".txt", ".text", ".md", ".log", ".weechatlog"}
CSV_SUFFIXES = {".csv", ".tsv"}
JSON_LINES_SUFFIXES = {".jsonl", ".ndjson"}
JSON_SUFFIXES = {".json", *JSON_LINES_SUFFIXES}
SUFFIXES = TEXT_SUFFIXES | CSV_SUFFIXES | JSON_SUFFIXES

CHUNK = 1 << 16
_DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, NotImplementedError)
_DAMAGED = "the compressed data is cut short or damaged. Download or pack it again."
_NOT_TEXT = "this is not UTF-8 text. If it is text in another encoding, save it as UTF-8."
_CONTROLS = re.compile(rb"[\0-\x08\x0e-\x1a]+")
_BINARY_FORMATS = {
    rb"SQLite format 3\0": "this is a SQLite database. Export its messages as CSV or JSON Lines, and import that.",
    rb"%PDF-\d": "this is a PDF. Save its text as a .txt file.",
    rb"\xd0\xcf\x11\xe0": "this is a Word or Excel document. Save it as text or CSV.",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP": "this is a picture. Only text can be learned.",
    rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd|PK\x03\x04|.{257}ustar[\0 ]": (
        "this is an archive that cannot be opened here. Unpack it yourself and import the folder."
    ),
    rb"\x80[\x02-\x05]": "this is a Python pickle. If it holds a markovify model, save that with to_json().",
}


def ignore_progress(_: int) -> None:
    pass


class Meter:
    """Reports how much of one file on disk has been read, and limits what it expands to."""

    def __init__(self, size: int, progress: Callable[[int], None]) -> None:
        self._unreported, self._progress = size, progress
        self._limit = self._remaining = limits.unpacked(size)

    def advance(self, size: int) -> None:
        if size := min(size, self._unreported):
            self._unreported -= size
            self._progress(size)

    def tick(self) -> None:
        """Report 0 bytes, which says that a count table is being worked on in memory. The caller may pause there."""
        self._progress(0)

    def finish(self) -> None:
        self.advance(self._unreported)

    def expand(self, size: int, advice: str = "Unpack it yourself and import the result.") -> None:
        self._remaining -= size
        if self._remaining < 0:
            limit = f"{self._limit >> 20:,} MiB"
            raise Problem(f"it would expand to more than {limit}, the limit for a file of its size. {advice}")


@dataclass(frozen=True)
class Source:
    """One file, which can be read any number of times."""

    label: str  # For errors.
    path: PurePath
    open: Callable[[], IO[bytes]]
    meter: Meter
    size: int
    packed_size: int | None = None  # Inside a zip.
    _opened: WeakSet[IO[bytes]] = field(default_factory=WeakSet, compare=False)

    @classmethod
    def on_disk(cls, path: Path, label: str, progress: Callable[[int], None]) -> "Source":
        with naming_file(label):
            size = path.stat().st_size
            if not path.is_file():
                raise Problem("this is a pipe or a device. Save its content to a file first.")
        return cls(label, path, lambda: path.open("rb"), Meter(size, progress), size)

    @property
    def suffix(self) -> str:
        """The suffix in lower case, looking past `.gz`."""
        return PurePath(self.path.name.lower().removesuffix(".gz")).suffix

    def close(self) -> None:
        """End the readings that were left unfinished. Windows cannot delete a file while one holds it open."""
        for file in list(self._opened):
            file.close()

    def is_zip(self) -> bool:
        with self.open() as file:
            return file.read(4) in (b"PK\3\4", b"PK\5\6") or self.path.suffix.lower() == ".zip"

    def is_empty(self) -> bool:
        with closing(self.text(metered=False)) as chunks:
            return not any(map(str.strip, chunks))

    def head(self) -> str:
        """The first stretch of the text."""
        with closing(self.text(metered=False)) as chunks:
            return next(chunks, "")

    def text(self, *, metered: bool = True) -> Generator[str, None, None]:
        """The text in chunks, with every line break as a line feed and no NULs. Meter only one reading."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True)
        line = 1
        try:
            for number, data in enumerate(self._bytes(self.meter if metered else Meter(self.size, ignore_progress))):
                if number == 0:
                    _refuse_binary(data)
                chunk = decoder.decode(data.replace(b"\0", b""), final=not data)
                line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))  # Quicker than `count`.
                if chunk:
                    yield chunk
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise Problem(_NOT_TEXT, f"line {line:,}") from None
        except _DAMAGE:
            raise Problem(_DAMAGED, f"near line {line:,}") from None

    def lines(self, *, metered: bool = True) -> Iterator[str]:
        for _, lines in self.line_blocks(metered=metered):
            yield from lines

    def line_blocks(self, *, metered: bool = True) -> Iterator[tuple[int, list[str]]]:
        """The lines, many at a time, each block with the number of its first line."""
        number, rest = 1, ""
        for chunk in self.text(metered=metered):
            lines = (rest + chunk).split("\n")
            if len(lines[0]) > limits.LINE:
                raise Problem(f"a line is longer than {limits.LINE:,} characters. Break it up.", f"line {number:,}")
            rest = lines.pop()
            if lines:
                yield number, lines
                number += len(lines)
        if rest:
            yield number, [rest]

    def _bytes(self, meter: Meter) -> Iterator[bytes]:
        """The content in chunks, of which the last is empty."""
        with self.open() as file:
            self._opened.add(file)
            gzipped = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            content = gzip.GzipFile(fileobj=file, mode="rb") if gzipped else file
            share = 1 if self.packed_size is None else self.packed_size / max(self.size, 1)
            done = 0
            while data := content.read(CHUNK):
                position = int(file.tell() * share)
                meter.advance(position - done)
                done = position
                if gzipped:
                    meter.expand(len(data))
                yield data
        yield b""


def _refuse_binary(start: bytes) -> None:
    for signature, fault in _BINARY_FORMATS.items():
        if re.match(signature, start, re.DOTALL):
            raise Problem(fault)
    # A stray NUL is dropped, but UTF-16 and most binary files are full of control bytes.
    if b"\0" in start and len(_CONTROLS.findall(start)) > len(start) / 5:
        raise Problem(_NOT_TEXT, "line 1")


class _ZipOnDisk(io.FileIO):
    """Refuses a huge list of files before `zipfile`, which reads the list in one call, can load it."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > limits.ZIP_DIRECTORY:
            raise Problem("the zip holds too many files. Unpack it yourself and import the folder.")
        return super().read(size)


@contextmanager
def unzipped(archive: Source) -> Iterator[dict[PurePath, Source]]:
    """The files in a zip on disk, by their paths in it. A path that comes again is given a number."""
    with ExitStack() as stack:
        try:
            opened = stack.enter_context(zipfile.ZipFile(stack.enter_context(_ZipOnDisk(archive.path))))
        except (*_DAMAGE, UnicodeDecodeError):
            raise Problem(_DAMAGED, f"byte {archive.size:,}") from None
        archive.meter.expand(sum(entry.file_size for entry in opened.infolist()))
        files: dict[PurePath, Source] = {}
        for number, entry in enumerate(opened.infolist(), 1):
            if entry.filename and not entry.is_dir():
                path = PurePath(entry.filename.replace("\\", "/").lstrip("/"))
                label, opener = f"{archive.label}/{path.as_posix()}", partial(_open_entry, opened, entry)
                key = path.parent / f"{path.name} ({number})" if path in files else path
                files[key] = Source(label, path, opener, archive.meter, entry.file_size, entry.compress_size)
        yield files


def _open_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    # `zipfile` unpacks the other methods without a bound on memory.
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Problem("the zip has a password or an unusual compression. Unpack it yourself and import the folder.")
    return archive.open(entry)
