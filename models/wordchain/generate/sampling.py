"""Drawing the sentences that replies are made from."""

from collections import Counter, deque
from collections.abc import Iterable
from random import Random

from wordchain.chain import START, Chain, TokenisedMessage
from wordchain.generate.drafts import Draft, draft_of, sentence_around
from wordchain.generate.word_classes import is_english
from wordchain.message import Author
from wordchain.text.tokens import Phrase

_AUTHORS, _MOST_DRAWS = 6, 80
_RECENT_SOURCES = 120


def sentences_with(chain: Chain, phrase: Phrase, size: int, rng: Random) -> list[Draft]:
    """Up to `size` random sentences that hold the phrase, each marked to keep it."""
    steps = chain.sample(phrase, size, rng) or filter(None, [chain.draw(phrase, rng)])
    return [
        draft_of(message, sentence_around(message, at, at + len(phrase) - 1), range(at, at + len(phrase)))
        for message, at in steps
    ]


def sentences_starting(chain: Chain, phrase: Phrase, size: int, rng: Random) -> list[Draft]:
    """Sentences from the phrase on, each marked to keep its start. Some of them began a message, if any did."""
    opening = [(message, 1) for message, _ in chain.sample((*START, *phrase), size, rng)]
    steps = opening + chain.sample(phrase, size, rng) or filter(None, [chain.draw(phrase, rng)])
    return [
        draft_of(
            message, range(at, sentence_around(message, at, at + len(phrase) - 1).stop), range(at - 1, at + len(phrase))
        )
        for message, at in steps
    ]


def random_sentences(chain: Chain, size: int, rng: Random) -> list[Draft]:
    return [_random_sentence(message, rng) for message, _ in chain.sample(START, size, rng)]


def _random_sentence(message: TokenisedMessage, rng: Random) -> Draft:
    last = sentence_around(message, *[len(message.keys) - 2] * 2)
    if last.start <= 1:
        return draft_of(message, last)
    sentences = [last]
    while sentences[-1].start > 3:  # Before that there is at most a name or a greeting.
        sentences.append(sentence_around(message, *[sentences[-1].start - 1] * 2))
    return draft_of(message, rng.choice(sentences))


def _speaker(message: TokenisedMessage) -> Author:
    """The author or, for text that has none, its wording."""
    return message.message.text if message.message.author is None else message.message.author


class AuthorSample:
    """A sentence from each of a few authors. It shows how the channel talks, and whether someone is flooding it."""

    def __init__(self, chain: Chain, rng: Random) -> None:
        drawn: list[TokenisedMessage] = []
        counts: Counter[Author] = Counter()
        while len(counts) < _AUTHORS and len(drawn) < _MOST_DRAWS and (step := chain.draw(START, rng)):
            drawn.append(step[0])
            counts[_speaker(step[0])] += 1
            if len(drawn) == _MOST_DRAWS // 2 and len(counts) < 3 and len(set(drawn)) == len(drawn):
                break  # It is one or two people talking, which is no flood.
        self._flooders: set[Author] = set()
        if len(counts) >= 3:
            self._flooders = {speaker for speaker, count in counts.items() if count > max(4, len(drawn) / 2)}
            drawn = list({_speaker(message): message for message in drawn}.values())
        self.sentences = [_random_sentence(message, rng) for message in list(dict.fromkeys(drawn))[:_AUTHORS]]
        self.is_english = is_english(key for message in drawn for key in message.keys[:30])

    def is_flood(self, message: TokenisedMessage) -> bool:
        return bool(self._flooders) and _speaker(message) in self._flooders


class RecentSources:
    """The messages behind a channel's latest replies, so that it does not keep hearing them. It holds no text."""

    def __init__(self) -> None:
        self._hashes: deque[int] = deque(maxlen=_RECENT_SOURCES)

    def add(self, messages: Iterable[TokenisedMessage]) -> None:
        self._hashes.extend(list(map(source_hash, messages)))

    def counts(self) -> Counter[int]:
        """How often each was used, by its `source_hash`."""
        return Counter(self._hashes.copy())


def source_hash(message: TokenisedMessage) -> int:
    return hash((message.store.path, message.seq))
