"""Learning and replying, side by side with the peers, through the library and the command line."""

import json
import shutil
from collections import defaultdict

from benchmarks.corpus import Corpus
from benchmarks.measure import Run, cli, model_path, replies, run, spread, table, warm, worker

LARGEST = {"ours": float("inf"), "markovify": 1_000_000, "cobe": 200_000}
_GROWN = 2000
_SEEDS = ["no seed", "one seed", "two seeds"]
_PROMPTS = {"ours": (1000, 1000, 1000), "markovify": (400, 100, 40), "cobe": (40, 40, 40)}


def report(corpus: Corpus, sizes: list[int]) -> None:
    for size in sizes:
        engines = [engine for engine, largest in LARGEST.items() if size <= largest]
        cells: dict[str, dict[str, str]] = defaultdict(dict)
        for engine in engines:
            for row, value in (_learning(corpus, engine, size) | _replying(corpus, engine, size)).items():
                cells[row][engine] = value
        rows = ([row, *(values.get(engine, "") for engine in engines)] for row, values in cells.items())
        table(f"{size:,} messages", ["", *engines], rows)


def _learning(corpus: Corpus, engine: str, size: int) -> dict[str, str]:
    log, path, data = corpus.file(size), model_path(corpus, engine, size), corpus.folder / f"data-{size}"

    def whole_process() -> Run:
        if engine == "ours":
            shutil.rmtree(data, ignore_errors=True)
            return cli(data, "learn", log)
        return run("benchmarks.worker", engine, corpus.folder / "unsaved", "build", log)

    def library() -> float:
        path.unlink(missing_ok=True)
        return float(json.loads(worker(corpus, engine, size, "learn", log).output))

    times = 3 if size <= 200_000 and engine != "cobe" else 1
    cells = {}
    if engine != "cobe":
        best = min(whole_process() for _ in range(times))
        cells = {
            "Learn a file, whole process, s": f"{best.seconds:.2f}",
            "Memory learning, MB": f"{best.megabytes:,.0f}",
        }
    cells["Learn a list, library, s"] = f"{min(library() for _ in range(times)):.2f}"
    stored = data / "0/0.sqlite3" if engine == "ours" else path  # Ours with its authors and times.
    return cells | {"Disk, MB": f"{stored.stat().st_size / 1e6:,.1f}"}


def _replying(corpus: Corpus, engine: str, size: int) -> dict[str, str]:
    prompts = {name: corpus.prompts(size, words, _PROMPTS[engine][words]) for words, name in enumerate(_SEEDS)}
    if engine == "ours":
        prompts["commonest words"] = [[word] for word, _ in corpus.words.most_common(10)] * 100
    process, found = replies(corpus, engine, size, prompts)
    if engine == "cobe":
        found |= replies(corpus, "cobe-first", size, {"one seed, first candidate only": prompts["one seed"]})[1]
    cells = {f"Reply, {name}, ms": spread(seconds for seconds, _ in timed) for name, timed in found.items()}
    cells["Memory replying, MB"] = f"{process.megabytes:,.0f}"
    if engine == "ours":
        data = corpus.folder / f"data-{size}"
        warm(data / "0/0.sqlite3")
        cold, many = cli(data, "say"), cli(data, "say", "--count", 1001)
        cells["Each further reply, command line, mean ms"] = f"{many.seconds - cold.seconds:.2f}"
        worker(corpus, engine, size, "grow", corpus.file(_GROWN))
        for name, timed in replies(corpus, engine, size, {name: prompts[name] for name in _SEEDS})[1].items():
            cells[f"After learning {_GROWN:,} more one by one, {name}, ms"] = spread(seconds for seconds, _ in timed)
    else:
        cold, _ = replies(corpus, engine, size, {"first": [[]]})
    return cells | {"First reply, cold process, s": f"{cold.seconds:.2f}"}
