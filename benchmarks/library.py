"""Each of markovify's calls beside our form of it, as docs/library.md pairs them."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from random import Random, seed
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.corpus import Corpus, read_log
from benchmarks.measure import table

LARGEST = 1_000_000  # markovify needs gigabytes beyond this.
BOOK_CHARACTERS = 600_000
_REPEATS, _SECONDS_EACH = 200, 3

Timings = dict[str, tuple[float, float | None]]
"""By task, the seconds and, for a sentence, the share of tries that gave one."""


def report(corpus: Corpus, sizes: list[int]) -> None:
    for size in [size for size in sizes if size <= LARGEST]:
        ours, theirs = (_in_own_process(engine, corpus.file(size)) for engine in ("ours", "markovify"))
        rows = [
            (task, _shown(*ours[task]), _shown(*theirs[task]), f"{theirs[task][0] / ours[task][0]:,.2f}×")
            for task in ours
        ]
        title = f"The library at {size:,} messages, ms (share of tries that gave a sentence)"
        table(title, ["", "ours", "markovify", "speed"], rows)


def _in_own_process(engine: str, log: Path) -> Timings:
    command = [sys.executable, "-m", "benchmarks.library", engine, str(log)]
    timings: Timings = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return timings


def _shown(seconds: float, share: float | None) -> str:
    return f"{seconds * 1000:,.1f}" if share is None else f"{seconds * 1000:,.1f} ({share:.0%})"


class _Stopwatch:
    def __init__(self) -> None:
        self.timings: Timings = {}

    def once(self, task: str, work: Callable[[], object]):
        began = time.perf_counter()
        result = work()
        self.timings[task] = time.perf_counter() - began, None
        return result

    def sentences(self, task: str, say: Callable[[], object]) -> None:
        """The median of as many tries as there is time for."""
        tries: list[tuple[float, bool]] = []
        deadline = time.perf_counter() + _SECONDS_EACH
        while len(tries) < 5 or (len(tries) < _REPEATS and time.perf_counter() < deadline):
            began, has_said = time.perf_counter(), bool(say())
            tries.append((time.perf_counter() - began, has_said))
        self.timings[task] = median(seconds for seconds, _ in tries), sum(said for _, said in tries) / len(tries)


def _ours(watch: _Stopwatch, log: Path, book: str, folder: Path) -> None:
    from wordchain import Model, mix

    chat, prose = Model(rng=Random(0)), Model()
    watch.once("Learn a book", lambda: prose.learn(book, prose=True))
    watch.once("Learn a log file", lambda: chat.learn_file(log))
    watch.sentences("A sentence", chat.say)
    watch.sentences("At most 60 characters", lambda: chat.say(max_chars=60))
    watch.sentences("5 to 12 words", lambda: chat.say(min_words=5, max_words=12))
    watch.sentences("With a start", lambda: chat.say(start="i think"))
    saved = watch.once("Save as JSON", chat.to_markovify)
    watch.once("Save to a file", lambda: chat.export(folder / "model.zip"))
    (folder / "model.json").write_text(saved, "utf-8")
    watch.once("Load that JSON", lambda: Model().learn_file(folder / "model.json"))
    blend = watch.once("Blend two models", lambda: mix([chat, prose], [2, 1]))
    watch.sentences("A sentence from the blend", blend.say)
    watch.once("Prepare for third order", lambda: chat.say(order=3))
    watch.sentences("A sentence at third order", lambda: chat.say(order=3))


def _markovify(watch: _Stopwatch, log: Path, book: str, folder: Path) -> None:
    import markovify

    def learn(state_size: int = 2) -> markovify.Text:
        text = "\n".join(record["content"] for record in read_log(log))
        return markovify.NewlineText(text, state_size=state_size, well_formed=False)

    seed(0)
    watch.once("Learn a book", lambda: markovify.Text(book, well_formed=False))
    prose, chat = markovify.NewlineText(book, well_formed=False), watch.once("Learn a log file", learn)
    watch.sentences("A sentence", chat.make_sentence)
    watch.sentences("At most 60 characters", lambda: chat.make_short_sentence(60))
    watch.sentences("5 to 12 words", lambda: chat.make_sentence(min_words=5, max_words=12))
    watch.sentences("With a start", lambda: chat.make_sentence_with_start("i think"))
    saved = watch.once("Save as JSON", chat.to_json)
    watch.once("Save to a file", lambda: (folder / "model.json").write_text(chat.to_json()))
    watch.once("Load that JSON", lambda: bool(markovify.NewlineText.from_json(saved)))
    blend = watch.once("Blend two models", lambda: markovify.combine([chat, prose], [2, 1]))
    watch.sentences("A sentence from the blend", blend.make_sentence)
    watch.sentences("A sentence at third order", watch.once("Prepare for third order", lambda: learn(3)).make_sentence)


def _book(log: Path) -> str:
    """The log's first messages as capitalised sentences, ten to a paragraph."""
    pieces, size = [], 0
    for number, record in enumerate(read_log(log), 1):
        pieces.append(record["content"].capitalize().rstrip(".") + (". " if number % 10 else ".\n\n"))
        if (size := size + len(pieces[-1])) > BOOK_CHARACTERS:
            break
    return "".join(pieces)


if __name__ == "__main__":
    engine, log = sys.argv[1], Path(sys.argv[2])
    watch = _Stopwatch()
    with TemporaryDirectory() as folder:
        {"ours": _ours, "markovify": _markovify}[engine](watch, log, _book(log), Path(folder))
    print(json.dumps(watch.timings))
