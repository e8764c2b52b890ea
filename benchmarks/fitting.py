"""Fit the weights that score a splice.

    python -m benchmarks.fitting LOG fit                      # rewrites the weights from benchmarks/splices.tsv
    python -m benchmarks.fitting LOG sample NAME CHANNEL...   # writes NAME.txt, for a judge to label in NAME.labels
    python -m benchmarks.fitting LOG add NAME                 # adds those labels to benchmarks/splices.tsv

splices.tsv is model-labelled, and holds no text: a splice is two lines of the log, each with a token's position.
Its log is gitter-casual.jsonl.gz (docs/replies.md). `sample` takes what the search finds with today's weights, so each
round of labels corrects the last. The judge's instructions are in benchmarks/judging.py.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.corpus import read_log
from benchmarks.judging import SOUND, read_labels, write_list
from wordchain import Message, Model
from wordchain.chain import Chain, TokenisedMessage
from wordchain.generate import scoring
from wordchain.generate.balance import unmatched
from wordchain.generate.drafts import Draft, is_mention, sentence_around
from wordchain.generate.sampling import random_sentences, sentences_with
from wordchain.generate.scoring import Feature, Scorer
from wordchain.generate.splicing import Goal, Splicer
from wordchain.generate.walk import forms_of, text_of
from wordchain.storage.store import Store
from wordchain.text.cleaning import clean

SPLICES = Path(__file__).with_name("splices.tsv")

_LEAST_SEEN = 5  # A rarer feature gets no weight.
_LEAST_WEIGHT = 0.01
_REGULARISATION = 0.05  # scikit-learn's C.


@contextmanager
def store_of(messages: list[Message]) -> Iterator[Store]:
    with TemporaryDirectory() as folder:
        with Model(path := Path(folder, "model.sqlite3")) as model:
            model.learn(messages)
        with closing(Store(path)) as store, store.reading():
            yield store


def sample(log: Path, name: Path, channels: list[str], size: int, noise: float) -> None:
    """Splices with no seed, one and two. With `noise`, the search follows weights that are partly random."""
    records = enumerate(read_log(log), 1)
    messages = [Message(it["content"], it["author"], line) for line, it in records if it["channel"] in channels]
    rng, found = Random(name.name), {}
    with store_of(messages) as store:
        while len(found) < size:
            for draft in _some_splices(Chain([store]), noise, rng):
                sides = [f"{it.message.message.id}\t{draft.seams[0].at + it.offset}" for it in draft.excerpts]
                found[text_of(forms_of(draft.walk()))] = "\t".join(sides)
    write_list(name.with_suffix(".txt"), list(found))
    name.with_suffix(".splices").write_text("\n".join(found.values()))


def _some_splices(chain: Chain, noise: float, rng: Random) -> Iterator[Draft]:
    fitted = scoring.load_scorer(rng.choices(["english", "general"], [5, 1])[0])
    weights = {feature: rng.gauss(weight, noise) for feature, weight in fitted.weights.items()}
    splicer = Splicer(chain, Scorer(fitted.class_of, weights), rng, lambda message: 2.0 * message.message.cut)

    def is_usable(draft: Draft) -> bool:
        is_tidy = not unmatched(forms_of(draft.walk())) and not any(map(is_mention, draft.keys))
        return is_tidy and len(draft.excerpts) == 2

    def sources() -> list[Draft]:
        if not seeds:
            return random_sentences(chain, 4, rng)
        drafts = sentences_with(chain, seeds[0], 8, rng)
        return splicer.join(drafts, sentences_with(chain, seeds[1], 8, rng), seeds[1], goal) if seeds[1:] else drafts

    for _ in range(20):
        words = [key for draft in random_sentences(chain, 4, rng) for key in draft.keys if key.isalpha() and key[3:]]
        seeds = [(word,) for word in rng.sample(words, min(len(words), rng.choice([0, 1, 1, 2])))]
        goal = Goal(rng.choice([5, 6, 7, 8, 9, 10, 11, 12, 14, 16]))
        if best := splicer.best(sources, goal, is_usable, rounds=1):
            yield best.draft


def add(log: Path, name: Path) -> None:
    splices, labels = name.with_suffix(".splices").read_text().splitlines(), read_labels(name.with_suffix(".labels"))
    with SPLICES.open("a") as file:
        file.writelines(f"{splices[number]}\t{label}\n" for number, label in labels.items())


def examples(log: Path) -> Iterator[tuple[list[tuple[tuple[str, ...], int]], str]]:
    """Each splice's two sentences, with the position of the seam in them, and its label."""
    texts = [record["content"] for record in read_log(log)]
    with store_of([]) as store:
        for *numbers, label in map(str.split, SPLICES.read_text().splitlines()):
            sides = []
            for line, at in zip(map(int, numbers[::2]), map(int, numbers[1::2]), strict=True):
                message = TokenisedMessage(store, line, Message(clean(texts[line - 1])[0]))
                sentence = sentence_around(message, at - 1, at - 1)
                sides.append((message.keys[sentence.start : sentence.stop], at - sentence.start))
            yield sides, label


def features_of(language: str, sides: list[tuple[tuple[str, ...], int]]) -> Counter[Feature]:
    scorer = Scorer(scoring.CLASSIFIERS[language], {})
    head, tail = (scoring.cut_at(scorer.parse(keys), at) for keys, at in sides)
    classes = head.parse.classes[: head.at] + tail.parse.classes[tail.at :]
    return Counter([*scoring.token_features(classes), *scoring.seam_features(head, tail)])


def fit(log: Path) -> None:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    splices, labels = zip(*examples(log), strict=True)
    is_sound = [label == SOUND for label in labels]
    print(f"{len(labels):,} splices, {sum(is_sound) / len(labels):.0%} sound")
    for language in scoring.CLASSIFIERS:
        rows = [features_of(language, sides) for sides in splices]
        seen = Counter(feature for row in rows for feature in row)
        common = ({"\t".join(it): n for it, n in row.items() if seen[it] >= _LEAST_SEEN} for row in rows)
        vectoriser, regression = DictVectorizer(), LogisticRegression(C=_REGULARISATION, max_iter=500)
        matrix = vectoriser.fit_transform(common)
        print(f"{language}: AUC {cross_val_score(regression, matrix, is_sound, scoring='roc_auc').mean():.3f}")
        regression.fit(matrix, is_sound)
        lines = []
        for name, weight in zip(vectoriser.feature_names_, regression.coef_[0], strict=True):
            if name.startswith("shared\t"):  # Every seam has exactly one of these, so they carry the intercept.
                weight += regression.intercept_[0]
            if abs(weight) >= _LEAST_WEIGHT:
                lines.append(f"{name}\t{weight:.2f}\n")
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
    sampling.add_argument("--size", type=int, default=1500)
    sampling.add_argument("--noise", type=float, default=0.0)
    arguments = vars(parser.parse_args())
    arguments.pop("action")(**arguments)
