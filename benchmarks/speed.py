"""Learning and replying, side by side with the peers."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator

from benchmarks.corpus import VARIANTS, Corpus
from benchmarks.measure import Run, cli, data_folder, model_path, replies, run, scratch, spread, table, warm

LARGEST = {"ours": float("inf"), "markovify": 1_000_000, "cobe": 200_000}
_GROWN = 2000
_SEEDS = ["no seed", "one seed", "two seeds"]
_PROMPTS = {"ours": (1000, 500, 500), "markovify": (1000, 100, 20), "cobe": (10, 10, 20)}


def learning(corpus: Corpus, sizes: list[int]) -> None:
    header = ["", "s", "markovify, s", "times as fast", "MB", "markovify, MB", "disk, MB"]
    for size in sizes:
        table(f"Learning {size:,} messages", header, _learning_rows(corpus, size))


def _learning_rows(corpus: Corpus, size: int) -> Iterator[list[str]]:
    tries = range(3 if size <= 200_000 else 1)
    has_peer = size <= LARGEST["markovify"]
    for variant in VARIANTS if has_peer else ["plain"]:
        ours, disk = min(_learn_file(corpus, size, variant) for _ in tries)
        peer = min(_work(corpus, "markovify", "build", size, variant) for _ in tries) if has_peer else None
        memory = [f"{ours.megabytes:,.0f}", f"{peer.megabytes:,.0f}" if peer else "", f"{disk / 1e6:,.1f}"]
        yield [f"A file, {variant}, whole process", *_compared(ours.seconds, peer and peer.seconds), *memory]
    if has_peer:
        seconds = [
            min(json.loads(_work(corpus, engine, "learn", size, "plain").output) for _ in tries)
            for engine in ("ours", "markovify")
        ]
        yield ["A list, in the library", *_compared(*seconds), "", "", ""]


def _compared(ours: float, peer: float | None) -> list[str]:
    return [f"{ours:.2f}", f"{peer:.2f}", f"{peer / ours:.1f}"] if peer else [f"{ours:.2f}", "", ""]


def _learn_file(corpus: Corpus, size: int, variant: str) -> tuple[Run, int]:
    """The run, and the size of the store."""
    log = corpus.file(size, variant)
    warm(log)
    with scratch(corpus) as data:
        return cli(data, "learn", log), (data / "0/0.sqlite3").stat().st_size


def _work(corpus: Corpus, engine: str, action: str, size: int, variant: str) -> Run:
    with scratch(corpus) as folder:
        return run("benchmarks.worker", engine, folder / "model", action, corpus.file(size, variant))


def replying(corpus: Corpus, sizes: list[int]) -> None:
    for size in sizes:
        engines = [engine for engine, largest in LARGEST.items() if size <= largest]
        cells: dict[str, dict[str, str]] = defaultdict(dict)
        for engine in engines:
            for row, value in _reply_cells(corpus, engine, size).items():
                cells[row][engine] = value
        rows = ([row, *(values.get(engine, "") for engine in engines)] for row, values in cells.items())
        table(f"Replying from {size:,} messages", ["", *engines], rows)


def _reply_cells(corpus: Corpus, engine: str, size: int) -> dict[str, str]:
    prompts = {name: corpus.prompts(size, words, _PROMPTS[engine][words]) for words, name in enumerate(_SEEDS)}
    if engine == "ours":
        prompts["commonest words"] = [[word] for word in corpus.commonest_words(10)] * 20
        shutil.copy(data_folder(corpus, size) / "0/0.sqlite3", model_path(corpus, engine, size))
    process, found = replies(corpus, engine, size, prompts)
    cells = {f"{name.capitalize()}, ms": spread(seconds for seconds, _ in timed) for name, timed in found.items()}
    cells["Memory, MB"] = f"{process.megabytes:,.0f}"
    cells["First reply, cold process, s"] = f"{replies(corpus, engine, size, {'first': [[]]})[0].seconds:.2f}"
    if engine == "ours":
        run("benchmarks.worker", engine, model_path(corpus, engine, size), "grow", corpus.file(_GROWN))
        for name, timed in replies(corpus, engine, size, {name: prompts[name][:200] for name in _SEEDS})[1].items():
            cells[f"After learning {_GROWN:,} more one by one, {name}, ms"] = spread(seconds for seconds, _ in timed)
        model_path(corpus, engine, size).unlink()
    return cells
