"""Whether replies use the seeds and are new, and how well `who` guesses. Prompts come from held-out messages."""

from collections import Counter
from collections.abc import Callable, Iterator
from random import Random

from benchmarks.corpus import Corpus
from benchmarks.measure import replies, table
from tests.quoting import Quoting, bare_words, runs, spaced_words
from wordchain import Message, Model
from wordchain.text.cleaning import clean
from wordchain.text.tokens import TEXT

_ENGINES = {"ours": 1000, "markovify": 100, "cobe": 100}  # Prompts of each kind.


def report(corpus: Corpus, sizes: list[int]) -> None:
    size = min(200_000, len(corpus.training))
    texts = [record["content"] for record in corpus.training[:size]]
    texts += [clean(text)[0] for text in texts]  # Each engine is judged against the text as it stored it.
    triples = {triple for text in texts for triple in runs(TEXT.keys(text), 3)}
    rules = [Quoting(texts, spaced_words), Quoting(texts, bare_words)]

    def is_one_walk(text: str) -> bool:
        return triples.issuperset(runs(TEXT.keys(text), 3))

    columns = []
    for engine, number in _ENGINES.items():
        by_seeds = _answers(corpus, engine, size, range(4), number)
        said = [text for answers in by_seeds for _, text in answers if text]
        small = [answer for answers in _answers(corpus, engine, 200, range(2), number // 5) for answer in answers]
        small_rule = Quoting(texts[:200])
        columns.append(
            [
                _share(by_seeds[1], _has_all),
                _share(by_seeds[2], lambda words, text: _has_all(words, text) and is_one_walk(text)),
                _share(by_seeds[3], _has_all),
                *(f"{sum(map(rule.is_broken_by, said)):,} in {len(said):,}" for rule in rules),
                _share(
                    small, lambda words, text, rule=small_rule: _has_all(words, text) and not rule.is_broken_by(text)
                ),
            ]
        )
    names = [
        "One known word is in the reply",
        "Two known words, in one second-order walk",
        "Three known words, all in the reply",
        "Replies that break the rule on quoting",
        "The same, ignoring punctuation and emoticons",
        "With 200 messages, a new sentence (with the seed, if given)",
    ]
    table(f"Replies, {size:,} messages", ["", *_ENGINES], zip(names, *columns, strict=True))
    table("Authorship, ten most active authors", ["", "Right"], _authorship(corpus))


def _answers(corpus: Corpus, engine: str, size: int, seeds: range, number: int) -> list[list[tuple[list[str], str]]]:
    prompts = {str(words): corpus.prompts(size, words, number) for words in seeds}
    _, found = replies(corpus, engine, size, prompts)
    return [[(words, text) for words, (_, text) in zip(prompts[name], found[name], strict=True)] for name in prompts]


def _has_all(words: list[str], text: str) -> bool:
    return set(words) <= set(TEXT.keys(text))


def _share(answers: list[tuple[list[str], str]], is_good: Callable[[list[str], str], bool]) -> str:
    return f"{sum(bool(text) and is_good(words, text) for words, text in answers) / len(answers):.1%}"


def _authorship(corpus: Corpus) -> Iterator[tuple[str, str]]:
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    everything = corpus.training + corpus.held_out
    authors = dict(Counter(record["author"] for record in everything).most_common(10))
    theirs = [(record["content"], str(record["author"])) for record in everything if record["author"] in authors]
    Random(0).shuffle(theirs)
    test, training = theirs[: len(theirs) // 5], theirs[len(theirs) // 5 :]
    texts, truth = zip(*test, strict=True)
    with Model() as model:
        model.learn(Message(*pair) for pair in training)
        ours = [str(guess[0][0]) if (guess := model.who(text)) else None for text in texts]
    bayes = make_pipeline(CountVectorizer(), MultinomialNB()).fit(*zip(*training, strict=True)).predict(texts)
    majority = [Counter(author for _, author in training).most_common(1)[0][0]] * len(test)
    for name, guesses in {"ours": ours, "scikit-learn's multinomial naive Bayes": bayes, "majority": majority}.items():
        yield name, f"{sum(map(str.__eq__, truth, map(str, guesses))) / len(test):.1%} of {len(test):,}"
