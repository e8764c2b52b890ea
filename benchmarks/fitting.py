"""Fit the weights that score a splice.

    python -m benchmarks.fitting LOG fit                      # rewrites the weights from benchmarks/splices.txt
    python -m benchmarks.fitting LOG sample NAME CHANNEL...   # writes NAME.txt, for a judge to label in NAME.labels
    python -m benchmarks.fitting LOG add NAME                 # adds those labels to benchmarks/splices.txt

splices.txt is model-labelled, and holds no text: a splice is two lines of the log, each with three token positions.
Its log is gitter-casual.jsonl.gz (docs/replies.md). `sample` takes what the search finds with today's weights, so each
round of labels corrects the last. The judge's instructions are in benchmarks/judging.py.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.corpus import read_log
from benchmarks.judging import SOUND, read_labels, write_list
from wordchain import Message, Model
from wordchain.bulk.batching import batched
from wordchain.chain import Chain, TokenisedMessage
from wordchain.generate import scoring
from wordchain.generate.balance import unmatched
from wordchain.generate.candidates import Goal
from wordchain.generate.cuts import Cuts
from wordchain.generate.drafts import Draft, draft_of, is_mention, sentence_around
from wordchain.generate.sampling import random_sentences, seed_sentences
from wordchain.generate.scoring import Scorer
from wordchain.generate.splicing import Splicer
from wordchain.generate.walk import forms_of, text_of
from wordchain.generate.word_classes import CLASSES, CLASSIFIERS, is_function_word
from wordchain.storage.store import Store
from wordchain.text.cleaning import clean

SPLICES = Path(__file__).with_name("splices.txt")

_LEAST_SEEN = 8  # A rarer feature gets no weight.
_LEAST_WEIGHT = 0.015
_REGULARISATION = 0.015  # scikit-learn's C.


@contextmanager
def store_of(messages: list[Message]) -> Iterator[Store]:
    with TemporaryDirectory() as folder:
        with Model(path := Path(folder, "model.sqlite3")) as model:
            model.learn(messages)
        with closing(Store(path)) as store, store.reading():
            yield store


def sample(log: Path, name: Path, channels: list[str], count: int, size: int, seeds: list[int], noise: float) -> None:
    """Splices from `size` messages at a time. With `noise`, the search follows weights that are partly random."""
    records = enumerate(read_log(log), 1)
    messages = [Message(it["content"], it["author"], line) for line, it in records if it["channel"] in channels]
    rng, found = Random(name.name), {}
    parts = list(batched(messages, size))
    for number, part in enumerate(parts, 1):
        with store_of(part) as store:
            while len(found) < count * number / len(parts):
                found |= _some_splices(Chain([store]), rng.choice(seeds), noise, rng)
    texts = rng.sample(list(found), len(found))
    write_list(name.with_suffix(".txt"), texts)
    name.with_suffix(".splices").write_text("\n".join(found[text] for text in texts))


def _some_splices(chain: Chain, seed_count: int, noise: float, rng: Random) -> dict[str, str]:
    """Their texts, each with its line for splices.txt."""
    fitted = scoring.load_scorer(rng.choices(["english", "general"], [8, 1])[0])
    weights = np.random.default_rng(rng.getrandbits(32)).normal(fitted.weights, noise)
    splicer = Splicer(
        chain, Scorer(fitted.classify, weights), rng, lambda draft: sum(it.message.cut for it in draft.messages)
    )

    def is_usable(draft: Draft) -> bool:
        is_tidy = not unmatched(forms_of(draft.walk())) and not any(map(is_mention, draft.keys))
        return is_tidy and len(draft.excerpts) == 2

    def sources() -> list[Draft]:
        with_seeds = [draft for seed in seeds for draft in seed_sentences(chain, seed, 30, rng)]
        return with_seeds or random_sentences(chain, 6, rng)

    found = {}
    for _ in range(10):
        sentences = random_sentences(chain, 6, rng)
        words = [key for it in sentences for key in it.keys if key.isalpha() and not is_function_word(key)]
        seeds = [(word,) for word in rng.sample(words, min(len(words), seed_count))]
        goal = Goal(rng.choice([6, 7, 8, 8, 9, 10, 11, 12]), seeds=seeds, length_cost=2)
        if best := splicer.best(sources, goal, is_usable, rounds=1):
            found[text_of(forms_of(best.draft.walk()))] = " ".join(map(str, _sides(best.draft)))
    return found


def _sides(draft: Draft) -> Iterator[int]:
    """For the head's message and then the tail's: its line, and the positions of the start, the seam and the stop."""
    for excerpt in draft.excerpts:
        at = draft.seams[0].at + excerpt.offset
        start, stop = sentence_around(excerpt.message, at - 1, at - 1)
        if excerpt is draft.excerpts[0]:
            start = excerpt.offset
        else:
            stop = excerpt.stop + excerpt.offset
        yield from (excerpt.message.message.id, start, at, stop)


def add(log: Path, name: Path) -> None:
    splices, labels = name.with_suffix(".splices").read_text().splitlines(), read_labels(name.with_suffix(".labels"))
    with SPLICES.open("a") as file:
        file.writelines(f"{splices[number]} {label}\n" for number, label in labels.items())


def examples(log: Path) -> tuple[list[Draft], list[int], list[str]]:
    """The head's and the tail's sentence of each splice in turn, the seam's position in each, and the labels."""
    texts = [record["content"] for record in read_log(log)]
    sentences, seams, labels = [], [], []
    with store_of([]) as store:
        for *numbers, label in map(str.split, SPLICES.read_text().splitlines()):
            labels.append(label)
            for line, start, at, stop in batched(map(int, numbers), 4):
                message = TokenisedMessage(store, line, Message(clean(texts[line - 1])[0]))
                sentences.append(draft_of(message, start, stop))
                seams.append(min(at - start, len(sentences[-1].keys)))
    return sentences, seams, labels


def feature_counts(language: str, sentences: list[Draft], seams: list[int]) -> list[Counter[str]]:
    """For each splice, its features as the weights' file spells them."""
    cuts = Cuts(sentences, CLASSIFIERS[language])
    heads, tails = (cuts.edges[:-1] + seams).reshape(-1, 2).T
    names, rows = np.array(CLASSES), []
    firsts, seconds = (names[values.T].tolist() for values in scoring.seam_features(cuts, heads, tails))
    for head, tail, first, second in zip(heads, tails, firsts, seconds, strict=True):
        classes = names[[*cuts.classes[cuts.start[head] : head + 1], *cuts.classes[tail + 1 : cuts.end[tail] + 1]]]
        tokens = [(scoring.FEATURES[-1], *pair) for pair in pairwise(classes.tolist())]
        row = Counter()
        for feature, one, other in [*zip(scoring.FEATURES, first, second, strict=False), *tokens]:
            row.update([f"{feature}\t{one}\t{other}", f"{feature}\t{one}\t*", f"{feature}\t*\t{other}"])
            row[f"{feature}\t=\t="] += one == other
        rows.append(+row)
    return rows


def fit(log: Path) -> None:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    sentences, seams, labels = examples(log)
    is_sound = [label == SOUND for label in labels]
    print(f"{len(labels):,} splices, {sum(is_sound) / len(labels):.0%} sound")
    for language in CLASSIFIERS:
        vectoriser = DictVectorizer()
        matrix = vectoriser.fit_transform(feature_counts(language, sentences, seams))
        is_common = (matrix > 0).sum(axis=0).A1 >= _LEAST_SEEN
        names, matrix = np.array(vectoriser.feature_names_)[is_common], matrix[:, is_common]
        regression = LogisticRegression(C=_REGULARISATION, max_iter=500)
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        auc = cross_val_score(regression, matrix, is_sound, cv=folds, scoring="roc_auc").mean()
        print(f"{language}: AUC {auc:.3f}")
        regression.fit(matrix, is_sound)
        weights = dict(zip(names, regression.coef_[0], strict=True))
        weights[f"{scoring.FEATURES[0]}\t*\t*"] = regression.intercept_[0]
        lines = [f"{name}\t{weight:.2f}\n" for name, weight in weights.items() if abs(weight) >= _LEAST_WEIGHT]
        (scoring.WEIGHTS / f"{language}.tsv").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.fitting", description=__doc__.splitlines()[0])
    parser.add_argument("log", type=Path)
    actions = parser.add_subparsers(required=True)
    fitting, sampling, adding = map(actions.add_parser, ["fit", "sample", "add"])
    for subparser, action in (fitting, fit), (sampling, sample), (adding, add):
        subparser.set_defaults(action=action)
    for subparser in sampling, adding:
        subparser.add_argument("name", type=Path)
    sampling.add_argument("channels", nargs="+")
    sampling.add_argument("--count", type=int, default=3000)
    sampling.add_argument("--size", type=int, default=40_000)
    sampling.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    sampling.add_argument("--noise", type=float, default=0.0)
    arguments = vars(parser.parse_args())
    arguments.pop("action")(**arguments)
