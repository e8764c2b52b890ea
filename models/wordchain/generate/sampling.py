"""Drawing the sentences that replies are made from."""

from collections import Counter, deque
from collections.abc import Iterable
from random import Random

from wordchain.chain import START, Chain, Step, TokenisedMessage
from wordchain.generate.drafts import Draft, draft_of, sentence_around
from wordchain.generate.word_classes import is_english
from wordchain.message import Author
from wordchain.text.tokens import Phrase

_AUTHORS, _MOST_DRAWS = 6, 80
_RECENT_SOURCES = 180


def sentences_with(chain: Chain, phrase: Phrase, size: int, rng: Random) -> list[Draft]:
    """Up to `size` random sentences that hold the phrase."""
    return [
        draft_of(message, *sentence_around(message, at, at + len(phrase) - 1))
        for message, at in _occurrences(chain, phrase, size, rng)
    ]


def sentences_starting(chain: Chain, phrase: Phrase, size: int, rng: Random) -> list[Draft]:
    """Sentences from the phrase on. Some of them began a message, if any did."""
    opening = [(message, 1) for message, _ in chain.sample((*START, *phrase), size, rng)]
    return [
        draft_of(message, at, sentence_around(message, at, at + len(phrase) - 1)[1])
        for message, at in opening + _occurrences(chain, phrase, size, rng)
    ]


def random_sentences(chain: Chain, size: int, rng: Random) -> list[Draft]:
    return [_random_sentence(message, rng) for message, _ in _occurrences(chain, START, size, rng)]


def _occurrences(chain: Chain, phrase: Phrase, size: int, rng: Random) -> list[Step]:
    """At least one, if the chain knows the phrase."""
    return chain.sample(phrase, size, rng) or list(filter(None, [chain.draw(phrase, rng)]))


def _random_sentence(message: TokenisedMessage, rng: Random) -> Draft:
    last = len(message.keys) - 2
    sentences = [sentence_around(message, last, last)]
    while (start := sentences[-1][0]) > 3:  # Before that there is at most a name or a greeting.
        sentences.append(sentence_around(message, start - 1, start - 1))
    return draft_of(message, *rng.choice(sentences))


def _speaker(message: TokenisedMessage) -> Author:
    """The author or, for text that has none, its wording."""
    return message.message.text if message.message.author is None else message.message.author


class AuthorSample:
    """A sentence from each of a few authors. It shows how the channel talks, and whether someone is flooding it."""

    def __init__(self, chain: Chain, rng: Random) -> None:
        drawn = [message for message, _ in _occurrences(chain, START, _AUTHORS + 2, rng)]
        if len(set(map(_speaker, drawn))) < _AUTHORS - 1:
            drawn = [message for message, _ in _occurrences(chain, START, _MOST_DRAWS, rng)]
        counts = Counter(map(_speaker, drawn))
        self._flooders: set[Author] = set()
        if len(counts) >= 3:  # One or two people talking are no flood.
            self._flooders = {speaker for speaker, count in counts.items() if count > max(4, len(drawn) / 2)}
            drawn = list({_speaker(message): message for message in drawn}.values())
        self.sentences = [_random_sentence(message, rng) for message in drawn[:_AUTHORS]]
        self.is_english = is_english(key for message in drawn for key in message.keys[:30])

    def is_flood(self, message: TokenisedMessage) -> bool:
        return bool(self._flooders) and _speaker(message) in self._flooders


class RecentSources:
    """A channel's latest replies and their sources, as hashes, so that it does not keep hearing the same ones."""

    def __init__(self) -> None:
        self._hashes: deque[int] = deque(maxlen=_RECENT_SOURCES)

    def add(self, keys: Phrase, messages: Iterable[TokenisedMessage]) -> None:
        self._hashes.extend([hash(keys), *(hash(message.keys) for message in messages)])

    def counts(self) -> Counter[int]:
        """How often each was used, by the hash of its keys."""
        return Counter(self._hashes.copy())
