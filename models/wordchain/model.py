"""The library's front door: one store, and everything that can be asked of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, Self
from weakref import finalize

from wordchain.analysis import authorship, prediction
from wordchain.analysis.prediction import Odds, Prediction
from wordchain.analysis.surroundings import surroundings
from wordchain.bulk.batching import in_batches, in_shifts
from wordchain.bulk.columns import Columns
from wordchain.chain import Chain
from wordchain.errors import InputError
from wordchain.generate import replies
from wordchain.generate.replies import POEM_LINES, Reply
from wordchain.message import EVENT_SEPARATOR, Author, Message, author_named
from wordchain.storage import maintenance
from wordchain.storage.store import Store
from wordchain.text.cleaning import MAX_LENGTH, clean, clean_all
from wordchain.text.tokens import EVENTS, TEXT, Tokeniser

if TYPE_CHECKING:
    from wordchain.analysis.evaluation import Evaluation
    from wordchain.pictures import Format

Words = str | Sequence[str]
"""Text, or a list of events."""

Order = Literal[1, 2]


class Model:
    """A Markov chain in one SQLite file or, without a path, in a scratch file. `rng` makes it repeatable."""

    def __init__(self, path: str | PathLike[str] | None = None, *, rng: Random | None = None) -> None:
        resources = ExitStack()
        self._release = finalize(self, resources.close)
        path = Path(resources.enter_context(TemporaryDirectory()), "model.sqlite3") if path is None else Path(path)
        self._store = Store(path, create=True)
        resources.callback(self._store.close)
        self.rng = rng or Random()

    def close(self) -> None:
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._store)

    def learn(self, items: str | Iterable[Words | Message], *, author: Author | None = None) -> int:
        """Learn all of the items or none. Each is a text, a Message or a list of events. Returns how many."""

        def prepared(batch: list[Words | Message]) -> Columns:
            tokeniser, messages = _as_columns(batch, author)
            self._store.expect(tokeniser)
            return messages

        learned = 0
        with self._store.writing():
            for parts in in_shifts(map(prepared, in_batches([items] if isinstance(items, str) else items, _length))):
                learned += self._store.learn(parts, merge_limit=0)
            maintenance.merge_runs(self._store)
        return learned

    def forget(self, *, author: Author | None = None, ids: Iterable[int] = ()) -> int:
        """Forget an author's messages, and those with these ids, exactly. Returns how many."""
        with self._store.writing():
            count = self._store.delete(ids) + (0 if author is None else self._store.forget_author(author_named(author)))
        maintenance.compact(self._store)
        maintenance.scrub(self._store)
        return count

    def say(self, words: Words = "", *, order: Order = 2, author: Author | None = None, raw: bool = False) -> Reply:
        """A new sentence with the words in it or, with `raw`, a plain Monte Carlo walk."""
        with self._chain(order, author) as chain:
            return (replies.raw_reply if raw else replies.reply)(chain, _text(words), self.rng, order=order)

    def poem(self, words: Words = "", *, lines: int = POEM_LINES, order: Order = 2) -> Reply:
        with self._chain(order) as chain:
            return replies.poem(chain, _text(words), self.rng, lines=lines, order=order)

    def next(self, words: Words = "", *, order: Order = 2) -> Prediction:
        """What follows and what precedes the words, likeliest first."""
        with self._chain(order) as chain:
            return prediction.predict(chain, _text(words), order=order)

    def odds(self, words: Words, *, order: Order = 2) -> Odds:
        """The chance that a plain walk says exactly this."""
        with self._chain(order) as chain:
            return prediction.odds(chain, _text(words), order=order)

    def who(self, words: Words, *, order: Order = 2) -> list[tuple[Author, float]]:
        """Authors and the probability that each said it, likeliest first."""
        with self._chain(order) as chain:
            return authorship.who(chain, _text(words), order=order).members

    def graph(self, words: Words = "", *, order: Order = 1, matrix: bool = False, format: "Format" = "png") -> bytes:
        """A picture of the chain around the words."""
        from wordchain.pictures import draw_graph, draw_matrix

        with self._chain(order) as chain:
            diagram = surroundings(chain, _text(words), order=order)
        if not diagram.arrows:
            raise InputError("There is nothing to draw: the model has not learned those words.")
        return (draw_matrix if matrix else draw_graph)(diagram, format)

    def evaluate(self, test: Iterable[Words] | None = None) -> "Evaluation":
        """How well each order predicts the test items, or else a tenth of the model that is held out."""
        from wordchain.analysis.evaluation import evaluate

        texts = (clean(item)[0] if isinstance(item, str) else _events(item) for item in test or ())
        batches = None if test is None else in_batches(texts)
        return evaluate(self._store.all_texts(), batches, tokeniser=self._store.tokeniser, rng=self.rng)

    @contextmanager
    def _chain(self, order: int, author: Author | None = None) -> Iterator[Chain]:
        if order not in (1, 2):
            raise InputError(f"The order is 1 or 2, not {order}.")
        with self._store.reading():
            yield Chain([self._store], member=None if author is None else author_named(author))


def _length(item: Words | Message) -> int:
    return len(item.text if isinstance(item, Message) else item)


def _as_columns(items: list[Any], author: Author | None) -> tuple[Tokeniser, Columns]:
    """The items as a store takes them."""
    kinds = set(map(type, items))
    tokeniser, *others = {TEXT if issubclass(kind, str | Message) else EVENTS for kind in kinds}
    if others:
        raise InputError("A model learns either texts or lists of events, not both.")
    if tokeniser is EVENTS:
        messages = Columns.of_texts(list(map(_events, items)), author)
    else:
        if kinds == {str}:
            messages = Columns.of_texts(items, author)
        else:
            messages = Columns.of([item if isinstance(item, Message) else Message(item, author) for item in items])
        if (longest := max(map(len, messages.text))) > MAX_LENGTH:
            raise InputError(f"A text has {longest:,} characters. Split it into pieces of at most {MAX_LENGTH:,}.")
        messages.text, messages.cut = clean_all(messages.text)
    names = {name: None if name is None else author_named(name) for name in set(messages.author)}
    messages.author = list(map(names.__getitem__, messages.author))
    return tokeniser, messages


def _events(events: Sequence[str]) -> str:
    if not all(isinstance(event, str) and event and EVENT_SEPARATOR not in event for event in events):
        raise InputError("An event is a string that is not empty and has no U+001F in it.")
    return EVENT_SEPARATOR.join(events)


def _text(words: Words) -> str:
    return words if isinstance(words, str) else _events(words) + EVENT_SEPARATOR
