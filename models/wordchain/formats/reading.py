"""Reads a file, a zip or a folder, as a set of units: data packages, exports and single files."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

from wordchain.formats import data_package, detection, manifest
from wordchain.formats.batches import Batch, regroup
from wordchain.formats.problems import Problem, blaming
from wordchain.formats.sources import Source, ignore_progress, unzipped
from wordchain.formats.text import Mode

Files = dict[PurePath, Source]
Progress = Callable[[int], None]


def read(
    path: Path, *, mode: Mode = "lines", skipped: Counter[str], progress: Progress = ignore_progress
) -> Iterator[Batch]:
    """The messages in a file, zip or folder.

    `skipped` counts what is left out, by reason, and `progress` is told of each further run of bytes read from disk.
    A fault raises InputError, which can come after some batches.
    """
    with blaming(path.name or str(path)):
        if path.is_dir():
            files = _files_under(path, progress)
            pieces = _read_files(files, mode, skipped)
        elif path.name in data_package.LOGS and path.with_name(data_package.CHANNEL).is_file():
            source = Source.on_disk(path, path.name, progress)
            channel = Source.on_disk(path.with_name(data_package.CHANNEL), data_package.CHANNEL, ignore_progress)
            files = {PurePath(source.label): source, PurePath(channel.label): channel}
            pieces = data_package.read_package(files, skipped)
        else:
            files = {path: Source.on_disk(path, path.name, progress)}
            pieces = _read_one(files[path], mode, skipped)
        yield from regroup(pieces)
        for source in files.values():
            source.meter.finish()


def inputs(path: Path) -> list[Path]:
    """What to import separately: a folder's files, except that a data package or an unzipped export stays whole."""
    with blaming(path.name or str(path)):
        if not path.is_dir():
            return [path]
        bundles, singles = _units(_files_under(path, ignore_progress))
    return sorted(path / unit for unit in [*bundles, *(name for name in singles if _is_readable(singles[name]))])


def _read_one(source: Source, mode: Mode, skipped: Counter[str]) -> Iterator[Batch]:
    with blaming(source.label):
        if source.packed_size is None and source.is_zip():
            with unzipped(source) as files:
                visible = {path: file for path, file in files.items() if not any(map(_is_hidden, path.parts))}
                yield from _read_files(visible, mode, skipped)
        else:
            yield from detection.read_file(source, mode, skipped)


def _read_files(files: Files, mode: Mode, skipped: Counter[str]) -> Iterator[Batch]:
    bundles, singles = _units(files)
    readable = list(filter(_is_readable, singles.values()))
    if not bundles and not readable:
        raise Problem(f"it holds nothing to learn from. Files must end in {', '.join(sorted(detection.SUFFIXES))}.")
    if others := len(singles) - len(readable):
        skipped["files of other kinds"] += others
    for bundle in bundles.values():
        if data_package.package_roots(bundle):
            yield from data_package.read_package(bundle, skipped)
        else:
            yield from manifest.read_export(bundle)
    for source in readable:
        yield from _read_one(source, mode, skipped)


def _units(files: Files) -> tuple[dict[PurePath, Files], Files]:
    """The data packages and exports, each with its files by their paths inside it, and the files outside them."""
    packages, exports = data_package.package_roots(files), manifest.export_roots(files)
    bundles: dict[PurePath, Files] = defaultdict(dict)
    singles: Files = {}
    for path in sorted(files):
        root = next((folder for folder in path.parents if folder in packages), None)
        if root is None and path.parent in exports and manifest.belongs(path):
            root = path.parent
        if root is None:
            singles[path] = files[path]
        else:
            bundles[root][path.relative_to(root)] = files[path]
    return bundles, singles


def _files_under(folder: Path, progress: Progress) -> Files:
    def fail(error: OSError) -> None:
        raise error

    files: Files = {}
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not _is_hidden(name)]
        for path in (Path(parent, name) for name in names if not _is_hidden(name)):
            if path.is_file():
                inside = path.relative_to(folder)
                files[inside] = Source.on_disk(path, str(folder.name / inside), progress)
    return files


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _is_readable(source: Source) -> bool:
    return source.suffix in detection.SUFFIXES or (source.suffix == ".zip" and source.packed_size is None)
