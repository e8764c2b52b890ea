"""Reads a file, a zip or a folder. Data packages and exports are read whole, and other files one by one."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

from wordchain.bulk.columns import Columns
from wordchain.errors import Problem, naming_file
from wordchain.formats import limits
from wordchain.formats.batches import EMPTY_FILES, Batch, Origin, Reading, regroup
from wordchain.formats.logs import data_package
from wordchain.formats.sources import SUFFIXES, Source, ignore_progress, unzipped
from wordchain.formats.tables import manifest

Files = dict[PurePath, Source]
Progress = Callable[[int], None]

_SMALL = 2 << 20  # Bytes.
_TELEGRAM_FOLDERS = ("files", "chats")
_WHATSAPP_ATTACHMENT = re.compile(r"[A-Z]{3}-\d{8}-WA\d{4}")


def read(
    path: Path, reading: Reading, name: str = "", progress: Progress = ignore_progress
) -> Iterator[tuple[Origin, Columns]]:
    """The messages in a file, zip or folder.

    `progress` is told of each further run of bytes read from disk. A fault raises InputError, which can come after
    some batches, and which calls the path by `name` or else by its last part.
    """
    name = name or path.name or str(path)
    with naming_file(name):
        if path.is_dir():
            files = _files_under(path, name, progress)
            pieces = _read_files(files, reading)
        elif path.name in data_package.LOGS and path.with_name(data_package.CHANNEL).is_file():
            channel = Source.on_disk(path.with_name(data_package.CHANNEL), data_package.CHANNEL, ignore_progress)
            files = {PurePath(path.name): Source.on_disk(path, name, progress), PurePath(channel.label): channel}
            pieces = data_package.read_package(files, reading)
        else:
            files = {path: Source.on_disk(path, name, progress)}
            pieces = _read_file(files[path], reading)
        try:
            yield from regroup(pieces)
        finally:
            for source in files.values():
                source.close()
        for source in files.values():
            source.meter.finish()


def inputs(path: Path, reading: Reading | None = None) -> list[Path]:
    """What to import separately: a folder's files, except that a data package or an unzipped export stays whole."""
    with naming_file(str(path)):
        if not path.is_dir():
            return [path]
        if re.search(r"\.(json|csv|html|txt)_Files$", path.name):  # As `learn exports/*` gives it.
            raise Problem("this folder holds the files that people attached, not their chat. It was left out.")
        bundles, singles = _group(_files_under(path, str(path), ignore_progress), reading or Reading())
    return sorted(path / inside for inside in [*bundles, *singles])


def is_small(path: Path) -> bool:
    """Whether importing it is sure to take little time and memory. A compressed file or a table may expand."""
    if not path.is_file() or path.stat().st_size > _SMALL:
        return False
    with naming_file(path.name), path.open("rb") as file:
        content = file.read()
    may_expand = content.startswith((b"PK", b"\x1f\x8b")) or b"___BEGIN__" in content
    return not may_expand


def _read_file(source: Source, reading: Reading) -> Iterator[Batch]:
    from wordchain.formats import detection  # Its readers' patterns are slow to compile, and most runs need none.

    with naming_file(source.label):
        if source.packed_size is None and source.is_zip():
            with unzipped(source) as files:
                visible = {path: file for path, file in files.items() if not any(map(_is_hidden, path.parts))}
                yield from _read_files(visible, reading)
        elif source.is_empty():
            reading.skipped[EMPTY_FILES] += 1
        else:
            for batch in detection.reader_for(source, reading.mode)(source, reading):
                source.meter.expand(limits.OVERHEAD * len(batch.messages))
                yield batch


def _read_files(files: Files, reading: Reading) -> Iterator[Batch]:
    bundles, singles = _group(files, reading)
    for bundle in bundles.values():
        if data_package.package_roots(bundle):
            yield from data_package.read_package(bundle, reading)
        else:
            yield from manifest.read_export(bundle)
    for source in singles.values():
        yield from _read_file(source, reading)


def _group(files: Files, reading: Reading) -> tuple[dict[PurePath, Files], Files]:
    """The data packages and exports, each with its files by their paths inside it, and the other files to read."""
    attachments = {path for path in files if _is_attachment(path, files)}
    if attachments:
        reading.skipped["attachments"] += len(attachments)
    files = {path: files[path] for path in sorted(files.keys() - attachments)}
    packages, exports = data_package.package_roots(files), manifest.export_roots(files)
    bundles: dict[PurePath, Files] = defaultdict(dict)
    singles: Files = {}
    for path, source in files.items():
        root = next((folder for folder in path.parents if folder in packages), None)
        if root is None and path.parent in exports and manifest.belongs(path):
            root = path.parent
        if root is not None:
            bundles[root][path.relative_to(root)] = source
        elif _is_readable(source, reading):
            singles[path] = source
        else:
            reading.skipped["files of other kinds"] += 1
    if not bundles and not singles:
        raise Problem(f"it holds nothing to learn from. {_why_nothing(files, bool(attachments))}")
    return bundles, singles


def _why_nothing(files: Files, has_attachments: bool) -> str:
    if not files:
        return "It has only attachments." if has_attachments else "It is empty, or has only hidden files."
    if {"[Content_Types].xml", "mimetype"} & {path.name for path in files}:
        return "It is a document, a spreadsheet or an e-book: save it as text or CSV."
    advice = f"Files must end in {', '.join(sorted(SUFFIXES))}."
    if any(not source.suffix for source in files.values()):
        advice += " Rename those that have no suffix, or give `markovcord learn` the files themselves."
    return advice


def _files_under(folder: Path, name: str, progress: Progress) -> Files:
    def fail(error: OSError) -> None:
        raise error

    files: Files = {}
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [child for child in folders if not _is_hidden(child)]
        for path in (Path(parent, child) for child in names if not _is_hidden(child)):
            if path.is_file():
                inside = path.relative_to(folder)
                files[inside] = Source.on_disk(path, (name / inside).as_posix(), progress)
    return files


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _is_attachment(path: PurePath, files: Files) -> bool:
    """Whether it is a file that someone posted, which an exporter has saved beside the chat."""
    for folder in path.parents:
        if folder.name.endswith("_Files"):  # DiscordChatExporter
            return True
        if folder.name in _TELEGRAM_FOLDERS and folder.with_name("result.json") in files:
            return True
    is_from_iphone = re.match(r"\d{8}-", path.name) and path.with_name("_chat.txt") in files
    return bool(is_from_iphone or _WHATSAPP_ATTACHMENT.match(path.name))


def _is_readable(source: Source, reading: Reading) -> bool:
    if source.suffix == ".zip":
        return source.packed_size is None
    return source.suffix in SUFFIXES or (reading.mode == "plain" and not source.suffix)
