"""Fit the weights that score a draft. It needs `pip install ".[fit]"`.

    python -m benchmarks.fitting LOG BOOK fit english              # or general; rewrites that file of weights
    python -m benchmarks.fitting LOG BOOK sample NAME CHANNEL...   # writes NAME.txt; a judge writes NAME.labels
    python -m benchmarks.fitting LOG BOOK add NAME...              # adds those labels to the examples

The examples are model-labelled, of gitter-casual.jsonl.gz and sherlock.txt (docs/replies.md). `sample` takes drafts
that replies or poems choose among with today's weights, so each round of labels corrects the last. The judge's
instructions are those of benchmarks/judging.py, with S split in two: P for plainly sound, and Q where a strict reader
might hesitate.
"""

import argparse
from contextlib import AbstractContextManager
from pathlib import Path
from random import Random
from unittest.mock import Mock, patch

import numpy as np

from benchmarks.fitting.examples import add_examples, read_channels, read_examples, row_of, store_of
from benchmarks.judging import read_labels, write_list
from wordchain.bulk.batching import batched
from wordchain.chain import Chain
from wordchain.generate.composer import Composer
from wordchain.generate.drafts import Draft, is_mention
from wordchain.generate.poems import poem
from wordchain.generate.replies import reply
from wordchain.generate.reranking import Reranker
from wordchain.generate.sampling import random_sentences
from wordchain.generate.splicing import WEIGHTS
from wordchain.generate.walk import forms_of, text_of, unmatched
from wordchain.generate.word_classes import CLASSIFIERS, is_function_word

_FROM_ONE_REPLY = 10


def sample(
    log: Path, book: Path, name: Path, channels: list[str], count: int, size: int, seeds: list[int], poems: bool
) -> None:
    """Drafts from `size` messages at a time."""
    messages = [it for channel, some in read_channels(log, book).items() if channel in channels for it in some]
    rng, found = Random(name.name), {}
    parts = list(batched(messages, size))
    for number, part in enumerate(parts, 1):
        with store_of(part) as store:
            while len(found) < count * number / len(parts):
                for draft, forms in _some_drafts(Chain([store]), rng.choice(seeds), poems, rng):
                    if not unmatched(forms) and not any(map(is_mention, draft.keys)):
                        found[text_of(forms)] = row_of(draft)
    texts = rng.sample(list(found), len(found))
    write_list(name.with_suffix(".txt"), texts)
    name.with_suffix(".rows").write_text("\n".join(found[text] for text in texts))


def _some_drafts(chain: Chain, seed_count: int, is_poem: bool, rng: Random) -> list[tuple[Draft, list[str]]]:
    """From each list that the reranker is given for one reply: its favourite and two others, with their forms."""
    keys = [key for sentence in random_sentences(chain, 6, rng) for key in sentence.keys]
    words = [key for key in keys if key.isalpha() and not is_function_word(key)]
    drafts = []
    with _calls_to(Reranker, "scores") as scored, _calls_to(Composer, "ranked") as ranked:
        (poem if is_poem else reply)(chain, " ".join(rng.sample(words, min(len(words), seed_count))), rng)
    for (reranker, some), _ in scored.call_args_list:
        drafts += [some[reranker.scores(some).argmax()], *rng.choices(some, k=2)] if some else []
    forms = {sentence.draft: sentence.forms for (_, some, _), _ in ranked.call_args_list for sentence in some}
    chosen = drafts if is_poem else rng.sample(drafts, min(len(drafts), _FROM_ONE_REPLY))
    return [(draft, forms.get(draft) or forms_of(draft.walk())) for draft in chosen]


def _calls_to(owner: type, method: str) -> AbstractContextManager[Mock]:
    return patch.object(owner, method, autospec=True, side_effect=getattr(owner, method))


def add(log: Path, book: Path, names: list[Path]) -> None:
    for name in names:
        rows, labels = name.with_suffix(".rows").read_text().splitlines(), read_labels(name.with_suffix(".labels"))
        add_examples([f"{label} {rows[number]}" for number, label in labels.items()])


def fit(log: Path, book: Path, language: str, epochs: int) -> None:
    from benchmarks.fitting.network import fit_network, known_words
    from benchmarks.fitting.regression import fit_regression

    examples, classify = read_examples(read_channels(log, book)), CLASSIFIERS[language]
    words = known_words(examples) if language == "english" else []
    weights = {"regression": fit_regression(examples, classify), **fit_network(examples, words, classify, epochs)}
    halved = {name: array.astype(np.float16) for name, array in weights.items()}
    np.savez_compressed(WEIGHTS / f"{language}.npz", words=np.array(words, str), **halved)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.fitting", description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path)
    parser.add_argument("book", type=Path)
    actions = parser.add_subparsers(required=True)
    fitting, sampling, adding = map(actions.add_parser, ["fit", "sample", "add"])
    for subparser, action in (fitting, fit), (sampling, sample), (adding, add):
        subparser.set_defaults(action=action)
    fitting.add_argument("language", choices=CLASSIFIERS)
    fitting.add_argument("--epochs", type=int, default=10, help="1 is enough for general")
    adding.add_argument("names", type=Path, nargs="+")
    sampling.add_argument("name", type=Path)
    sampling.add_argument("channels", nargs="+")
    sampling.add_argument("--count", type=int, default=3000)
    sampling.add_argument("--size", type=int, default=40_000)
    sampling.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 1, 1, 2, 2, 2])
    sampling.add_argument("--poems", action="store_true")
    arguments = vars(parser.parse_args())
    arguments.pop("action")(**arguments)
