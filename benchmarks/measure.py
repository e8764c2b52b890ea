"""Running and timing processes, and printing tables."""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

from benchmarks.corpus import Corpus


class Run(NamedTuple):
    seconds: float
    megabytes: float  # The sum of the peaks of the process and its children.
    output: str


def peak_megabytes(pid: int) -> float:
    """Linux only. A child's rusage will not do: it starts from its parent's size."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    return 0


def _with_children(pid: int) -> list[int]:
    found = [pid]
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            found += map(int, (thread / "children").read_text().split())
    return found


def run(*arguments: object) -> Run:
    with TemporaryFile() as output:
        began, peaks = time.perf_counter(), Counter[int]()
        with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stdout=output) as process:
            for tick in takewhile(lambda _: process.poll() is None, count()):
                if tick % 4 == 0:  # Looking takes time from a run that uses both cores.
                    peaks |= {pid: peak_megabytes(pid) for pid in _with_children(process.pid)}
                time.sleep(0.005)
        seconds = time.perf_counter() - began
        if process.returncode:
            raise RuntimeError(f"{arguments} failed")
        output.seek(0)
        return Run(seconds, peaks.total(), output.read().decode())


def cli(data: Path, *arguments: object) -> Run:
    return run("markovcord", "--data-dir", data, *arguments)


def warm(store: Path) -> None:
    """Let the disk settle, and bring the file into the system's cache, where the peers' models are too."""
    os.sync()
    with store.open("rb") as file:
        while file.read(1 << 20):
            pass


def data_folder(corpus: Corpus, size: int, variant: str = "plain") -> Path:
    """A data folder whose local model has learned that many messages. It is shared, so change only a copy."""
    if not (data := corpus.folder / f"data-{variant}-{size}").exists():
        with scratch(corpus) as unfinished:
            cli(unfinished / "data", "learn", corpus.file(size, variant))
            (unfinished / "data").rename(data)
    return data


def store_path(corpus: Corpus, size: int, variant: str = "plain") -> Path:
    return data_folder(corpus, size, variant) / "0/0.sqlite3"


@contextmanager
def scratch(corpus: Corpus) -> Iterator[Path]:
    with TemporaryDirectory(dir=corpus.folder) as folder:
        yield Path(folder)


def model_path(corpus: Corpus, engine: str, size: int) -> Path:
    return corpus.folder / f"{engine}-{size}"


def worker(corpus: Corpus, engine: str, size: int, action: str, argument: Path) -> Run:
    return run("benchmarks.worker", engine, model_path(corpus, engine, size), action, argument)


def replies(corpus: Corpus, engine: str, size: int, prompts: dict[str, list[list[str]]]) -> tuple[Run, Any]:
    if not model_path(corpus, engine, size).exists():
        worker(corpus, engine, size, "learn", corpus.file(size))
    warm(model_path(corpus, engine, size))
    (file := corpus.folder / "prompts.json").write_text(json.dumps(prompts))
    result = worker(corpus, engine, size, "say", file)
    return result, json.loads(result.output)


def spread(seconds: Iterable[float]) -> str:
    """The median in milliseconds and, given enough samples, the slowest 1% in brackets."""
    ordered = sorted(seconds)
    slowest = f" ({ordered[len(ordered) * 99 // 100] * 1000:,.1f})" if len(ordered) >= 200 else ""
    return f"{median(ordered) * 1000:,.2f}{slowest}"


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
