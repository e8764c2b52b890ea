"""The library's front door: a model in one store, a mix of several, and everything that can be asked of them."""

import io
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from math import inf
from os import PathLike
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, Self
from weakref import finalize

from wordchain import asking, formats
from wordchain.analysis import authorship, prediction
from wordchain.analysis.prediction import Odds, Prediction
from wordchain.bulk.batching import batched, in_batches, in_shifts
from wordchain.bulk.cleaning import clean_all
from wordchain.bulk.columns import Columns
from wordchain.bulk.worker import Worker
from wordchain.chain import Chain
from wordchain.errors import InputError, StoreError
from wordchain.formats.text import sentences
from wordchain.generate import poems
from wordchain.generate.options import Options
from wordchain.generate.poems import POEM_LINES
from wordchain.generate.replies import Reply
from wordchain.generate.sampling import RecentSources
from wordchain.importing import Destination, ImportOptions, StagedImport
from wordchain.message import EVENT_SEPARATOR, Author, Message, author_named
from wordchain.saving import replacing
from wordchain.storage import maintenance
from wordchain.storage.schema import BUSY_SECONDS, reporting
from wordchain.storage.store import MAX_ID, Store
from wordchain.text.cleaning import MAX_LENGTH, command_test
from wordchain.text.tokens import EVENTS, TEXT, Tokeniser

if TYPE_CHECKING:
    from wordchain.analysis.evaluation import Evaluation
    from wordchain.pictures import Format

Words = str | Sequence[str]
"""Text, or a list of events."""

Order = Literal[1, 2]
SpeakingOrder = Literal[1, 2, 3]


class _Speaker(ABC):
    """What a model and a mix can both do."""

    def __init__(self, rng: Random | None) -> None:
        self.rng = rng or Random()
        self._recent = RecentSources()

    @abstractmethod
    def _shares(self) -> dict[Store, float]: ...

    def __len__(self) -> int:
        return sum(map(len, self._shares()))

    def say(
        self,
        words: Words = "",
        *,
        start: Words = "",
        min_words: int | None = None,
        max_words: int | None = None,
        max_chars: int | None = None,
        order: SpeakingOrder = 2,
        author: Author | None = None,
        raw: bool = False,
    ) -> Reply:
        """A new sentence with the words in it or, with `raw`, a plain walk. Empty if nothing new fits the limits."""
        options = self._options(order, start, min_words, max_words, max_chars)
        with self._chain(author) as chain:
            return asking.say(chain, _text(words), self.rng, options, raw=raw)

    def poem(
        self,
        words: Words = "",
        *,
        lines: int = POEM_LINES,
        start: Words = "",
        min_words: int | None = None,
        max_words: int | None = None,
        max_chars: int | None = None,
        order: SpeakingOrder = 2,
        author: Author | None = None,
    ) -> Reply:
        """A stanza. The limits hold for each line, and `start` for the first."""
        options = self._options(order, start, min_words, max_words, max_chars)
        with self._chain(author) as chain:
            return poems.poem(chain, _text(words), self.rng, options, lines=lines)

    def _options(
        self, order: int, start: Words, min_words: int | None, max_words: int | None, max_chars: int | None
    ) -> Options:
        return Options(
            order=order,
            start=_text(start),
            min_words=min_words,
            max_words=max_words,
            max_chars=max_chars,
            recent=self._recent,
        )

    @contextmanager
    def _chain(self, author: Author | None = None) -> Iterator[Chain]:
        shares = self._shares()
        with ExitStack() as transactions:
            for store in shares:
                transactions.enter_context(store.reading())
            stores = [store for store in shares if len(store)] or list(shares)[:1]
            if len({store.tokeniser for store in stores}) > 1:
                raise InputError("A model of text cannot be mixed with a model of events.")
            weights = {store.path: shares[store] for store in stores} if len(stores) > 1 else None
            yield Chain(stores, member=None if author is None else author_named(author), weights=weights)


class Model(_Speaker):
    """A Markov chain in one SQLite file or, without a path, in a scratch file. `rng` makes it repeatable."""

    def __init__(self, path: str | PathLike[str] | None = None, *, rng: Random | None = None) -> None:
        super().__init__(rng)
        resources = ExitStack()
        self._release = finalize(self, resources.close)
        path = Path(resources.enter_context(TemporaryDirectory()), "model.sqlite3") if path is None else Path(path)
        self._store = Store(path, create=True)
        resources.callback(self._store.close)

    def _shares(self) -> dict[Store, float]:
        return {self._store: 1}

    def close(self) -> None:
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Learning and forgetting

    def learn(
        self, items: str | Message | Iterable[Words | Message], *, author: Author | None = None, prose: bool = False
    ) -> int:
        """Learn all of the items or none, and return how many.

        Each is a text, a Message or a list of events. With `prose`, texts of any length are cut into sentences.
        """

        def prepared(batch: list[Any]) -> Columns:
            tokeniser, messages = _as_columns(batch, author)
            self._store.expect(tokeniser)
            return messages

        if isinstance(items, str | Message):
            items = [items]
        elif isinstance(items, bytes) or not isinstance(items, Iterable):
            raise InputError(f"learn takes a text or several, not {type(items).__name__}. For a file, use learn_file.")
        if prose:
            items = (sentence for block in sentences(batched(_lines(items), 1000)) for sentence in block)
        learned = 0
        with closing(Worker()) as worker, self._store.writing():
            for parts in in_shifts(map(prepared, in_batches(items, _length))):
                learned += self._store.learn(parts, merge_limit=0, worker=worker)
            maintenance.merge_runs(self._store)
        return learned

    def learn_file(
        self,
        path: str | PathLike[str],
        *,
        prose: bool = False,
        events: bool = False,
        plain: bool = False,
        authors: Author | Collection[Author] = (),
        skip_authors: Author | Collection[Author] = (),
    ) -> int:
        """Learn all of a file, zip or folder as `markovcord learn` would, or none of it. Returns how many were new."""
        mode = ImportOptions.mode_from(prose=prose, events=events, plain=plain)
        options = ImportOptions(mode, _several(authors), _several(skip_authors))
        with closing(StagedImport(Path(path), options, command_test())) as staged:
            staged.read(lambda origin: Destination())
            with self._store.writing():
                for channel in staged.channels:
                    staged.check(channel, self._store)
                    for transaction in staged.transactions(channel):
                        transaction(self._store)
        if staged.report.has_failed:
            raise InputError(" ".join([f"{path}: nothing was learned.", *staged.report.notes()]))
        return staged.report.learned

    def forget(self, *, author: Author | None = None, ids: Iterable[int] = ()) -> int:
        """Forget an author's messages, and those with these ids, and wipe them from the disk. Returns how many."""
        with self._store.writing():
            count = self._store.delete(ids)
            if author is not None:
                count += self._store.forget_author(author_named(author))
        maintenance.compact(self._store)
        deadline = time.monotonic() + BUSY_SECONDS
        while not maintenance.scrub(self._store):
            if time.monotonic() > deadline:
                cause = "another program is still reading the erased text. When it has finished, call forget() again"
                raise StoreError(self._store.path, cause)
        return count

    # Saving

    def export(self, path: str | PathLike[str]) -> int:
        """Write the counts as a zip that `learn_file` and `markovcord learn` read. Returns the number of messages."""
        with reporting(Path(path)), replacing(Path(path)) as file:
            return formats.write_export(file, 0, [self._as_channel()])

    def to_markovify(self) -> str:
        """The second-order counts, as the JSON that `markovify.Text.from_json` loads."""
        return formats.markovify_json(self._as_channel())

    def _as_channel(self) -> formats.ExportChannel:
        with self._store.reading():
            if not len(self._store):
                raise InputError("The model has learned nothing yet.")
            is_events = self._store.tokeniser is EVENTS
            return formats.ExportChannel(0, self._store.metadata("name"), is_events, self._store.all_texts)

    # Questions

    def next(self, words: Words = "", *, order: Order = 2) -> Prediction:
        """What follows and what precedes the words, likeliest first."""
        with self._chain() as chain:
            return prediction.predict(chain, _text(words), order=_counting_order(order))

    def odds(self, words: Words, *, order: Order = 2) -> Odds:
        """The chance that a plain walk says exactly this."""
        with self._chain() as chain:
            return prediction.odds(chain, _text(words), order=_counting_order(order))

    def who(self, words: Words, *, order: Order = 2) -> list[tuple[Author, float]]:
        """Authors and the probability that each said it, likeliest first."""
        with self._chain() as chain:
            return authorship.who(chain, _text(words), order=_counting_order(order)).members

    def graph(self, words: Words = "", *, order: Order = 1, matrix: bool = False, format: "Format" = "png") -> bytes:
        """A picture of the chain around the words."""
        with self._chain() as chain:
            return asking.draw(chain, _text(words), order=_counting_order(order), matrix=matrix, format=format)

    def evaluate(self, test: Iterable[Words] | None = None) -> "Evaluation":
        """How well each order predicts the test items, or else a tenth of the model that is held out."""
        batches = None if test is None else in_batches(it if isinstance(it, str) else _events(it) for it in test)
        return asking.evaluate(self._store.all_texts(), batches, self._store.tokeniser, self.rng)


class Mix(_Speaker):
    """Several models speaking as one. Nothing is copied, so it follows what they learn and forget."""

    def __init__(self, parts: Sequence[tuple[_Speaker, float]], rng: Random | None) -> None:
        super().__init__(rng)
        self._parts = parts

    def _shares(self) -> dict[Store, float]:
        total = sum(weight for _, weight in self._parts)
        stores: dict[Path, Store] = {}  # A file counts once, however many times it has been opened.
        shares: dict[Store, float] = {}
        for part, weight in self._parts:
            for opened, share in part._shares().items():
                store = stores.setdefault(opened.path, opened)
                shares[store] = shares.get(store, 0) + share * weight / total
        return shares


def mix(models: Iterable[Model | Mix], weights: Iterable[float] | None = None, *, rng: Random | None = None) -> Mix:
    """Blend models. A weight is a model's share of the say, whatever its size, and by default they are equal."""
    models = list(models)
    weights = [1] * len(models) if weights is None else list(weights)
    if not models or not all(isinstance(model, Model | Mix) for model in models):
        raise InputError("mix takes a list of one or more models.")
    if len(weights) != len(models):
        raise InputError(f"There are {len(models)} models and {len(weights)} weights. Give one weight for each.")
    if not all(isinstance(weight, int | float) and 0 <= weight < inf for weight in weights) or not any(weights):
        raise InputError("Weights are numbers from 0 up, and at least one must be above 0.")
    parts = [(model, weight) for model, weight in zip(models, weights, strict=True) if weight]
    return Mix(parts, rng or models[0].rng)


def _counting_order(order: int) -> int:
    if order not in (1, 2):
        raise InputError(f"The order is 1 or 2, not {order}.")
    return order


def _several(authors: Author | Collection[Author]) -> Collection[Author]:
    return [authors] if isinstance(authors, int | str) else authors


def _lines(texts: Iterable[object]) -> Iterator[str]:
    """A text that ends in a line break, as a file's lines do, runs on into the next. Any other ends its paragraph."""
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f"Prose is made of strings, not of {type(text).__name__}.")
        yield from io.StringIO(text, newline=None)
        if not text.endswith(("\n", "\r")):
            yield ""


def _length(item: Any) -> int:
    try:
        return len(item.text if isinstance(item, Message) else item)
    except TypeError:
        raise InputError("An item to learn is a string, a Message of a string, or a list of events.") from None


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
            _check_fields(messages)
        if (longest := max(map(len, messages.text))) > MAX_LENGTH:
            raise InputError(f"A text has {longest:,} characters, over the {MAX_LENGTH:,} allowed. Use prose=True.")
        messages.text, messages.cut = clean_all(messages.text)
    names = {name: None if name is None else author_named(name) for name in set(messages.author)}
    messages.author = list(map(names.__getitem__, messages.author))
    return tokeniser, messages


def _check_fields(messages: Columns) -> None:
    if not all(isinstance(text, str) for text in messages.text):
        raise InputError("A message's text is a string.")
    if not all(id is None or (isinstance(id, int) and abs(id) <= MAX_ID) for id in messages.id):
        raise InputError("A message's id is a whole number below 2**63.")
    if not all(sent is None or (isinstance(sent, int | float) and abs(sent) <= MAX_ID) for sent in messages.sent):
        raise InputError("A message's time is a number of seconds since 1970.")


def _events(events: Sequence[str]) -> str:
    if isinstance(events, dict) or not isinstance(events, Iterable):
        raise InputError(f"Expected a string or a list of events, not {type(events).__name__}.")
    if not all(isinstance(event, str) and event and EVENT_SEPARATOR not in event for event in events):
        raise InputError("An event is a string that is not empty and has no U+001F in it.")
    return EVENT_SEPARATOR.join(events)


def _text(words: Words) -> str:
    if isinstance(words, str):
        return words
    return _events(words) + EVENT_SEPARATOR
