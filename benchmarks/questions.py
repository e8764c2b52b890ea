"""The CPU time of `next`, `odds`, `graph` and `who` as chat asks them, with a hundred blocked words and the slurs."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.corpus import Corpus, in_cyrillic
from benchmarks.measure import scratch, store_path, table, warm
from wordchain import InputError, Model
from wordchain.analysis.authorship import who
from wordchain.analysis.prediction import odds, predict
from wordchain.analysis.surroundings import surroundings
from wordchain.chain import Chain
from wordchain.storage.store import Store
from wordchain.text.blocklist import SLURS, Blocklist

Question = Callable[[Chain, str, int], object]

_QUESTIONS: dict[str, Question] = {
    "next": lambda chain, text, order: predict(chain, text, order=order, top=6, discreet=True, bounded=True),
    "odds": lambda chain, text, order: odds(chain, text, order=order, discreet=True, bounded=True),
    "graph": lambda chain, text, order: surroundings(chain, text, order=order, discreet=True, bounded=True),
    "who": lambda chain, text, order: who(chain, text, order=order, bounded=True),
}
_LARGEST_CYRILLIC = 1_000_000
_MANY_CHANNELS = 64


def report(corpus: Corpus, sizes: list[int]) -> None:
    title = "Questions in chat: median ms of CPU, and the slowest"
    table(title, ["", *_QUESTIONS], _rows(corpus, sizes))


def spam(corpus: Corpus) -> tuple[list[str], list[str]]:
    """Messages that are built to make questions slow, and the prompts that go with them."""
    characters = [chr(0x4E00 + n) for n in range(200)]
    unspaced = ["".join(islice(cycle(characters), n, n + 1990)) for n in range(100)]
    pasted = " ".join(corpus.commonest_words(150))
    return [*["," * 2000] * 20, *unspaced, *[pasted] * 10_000], [",,", "".join(characters), pasted]


def _rows(corpus: Corpus, sizes: list[int]) -> Iterator[list[str]]:
    words, blocked = corpus.commonest_words(200), corpus.blocked_words()
    single, several = words[:10], [" ".join(words[n : n + 5]) for n in range(0, 50, 5)]
    everyday = {"next": ["", ",", *single], "odds": several, "graph": ["", *single, several[0]], "who": several}
    longest = dict.fromkeys(_QUESTIONS, (" ".join(words), " ".join(reversed(words))))
    for size in sizes:
        paths = [store_path(corpus, size)]
        yield [f"{size:,} messages, the commonest words", *_timed(paths, blocked, everyday)]
        yield [f"{size:,} messages, 200 common words at once", *_timed(paths, blocked, longest)]
        if size <= _LARGEST_CYRILLIC:
            prompts = {name: list(map(in_cyrillic, texts)) for name, texts in everyday.items()}
            cells = _timed([store_path(corpus, size, "cyrillic")], list(map(in_cyrillic, blocked)), prompts)
            yield [f"{size:,} messages in Cyrillic, the commonest words", *cells]
    with scratch(corpus) as folder:
        paths = [folder / f"{n}.sqlite3" for n in range(_MANY_CHANNELS)]
        for n, path in enumerate(paths):
            with Model(path) as model:
                model.learn(record["content"] for record in corpus.training[n::_MANY_CHANNELS])
        yield [f"{_MANY_CHANNELS} channels at once, the commonest words", *_timed(paths, blocked, everyday)]
        yield [f"{_MANY_CHANNELS} channels at once, 200 common words", *_timed(paths, blocked, longest)]
        messages, prompts = spam(corpus)
        with Model(spammed := shutil.copy(paths[0], folder / "spam.sqlite3")) as model:
            model.learn(messages)
        yield ["Spam that is built to be slow", *_timed([spammed], blocked, dict.fromkeys(_QUESTIONS, prompts))]


def _timed(paths: list[Path], blocked: list[str], prompts: dict[str, list[str]]) -> Iterator[str]:
    """Each prompt is asked once at each order. A refusal counts as an answer."""
    blocklist = Blocklist([*blocked, *SLURS])
    for path in paths:
        warm(path)
    for name, question in _QUESTIONS.items():
        seconds = [_seconds(paths, blocklist, question, text, order) for text in prompts[name] for order in (1, 2)]
        yield f"{median(seconds) * 1000:.0f} ({max(seconds) * 1000:.0f})"


def _seconds(paths: list[Path], blocklist: Blocklist, question: Question, text: str, order: int) -> float:
    with ExitStack() as stack:
        stores = [stack.enter_context(closing(Store(path))) for path in paths]
        for store in stores:
            stack.enter_context(store.reading())
        began = time.thread_time()
        with suppress(InputError):
            question(Chain(stores, blocklist), text, order)
        return time.thread_time() - began
