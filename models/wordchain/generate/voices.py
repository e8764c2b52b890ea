"""A quick look at who talks in a chain and at what length, so that one loud voice cannot set the tone."""

from collections import Counter
from random import Random

from wordchain.chain import START, Chain, TokenisedMessage
from wordchain.message import Author

_VOICES = 6
_MAX_DRAWS = 80


def voice_of(line: TokenisedMessage) -> Author:
    """The author or, for text without one, the wording."""
    return line.message.text if line.message.author is None else line.message.author


class Voices:
    """A sample of messages, one for each of several voices."""

    def __init__(self, chain: Chain, rng: Random) -> None:
        heard: dict[Author, TokenisedMessage] = {}
        draws: Counter[Author] = Counter()
        others: list[TokenisedMessage] = []
        for _ in range(_MAX_DRAWS):
            if len(heard) >= _VOICES or (found := chain.draw(START, rng)) is None:
                break
            line = found[0]
            draws[voice_of(line)] += 1
            heard.setdefault(voice_of(line), line)
            others.append(line)
            if len(heard) < 3 and len({line.message.text for line in others}) >= _MAX_DRAWS // 2:
                break
        # Among very few speakers, a large share is normal.
        is_crowd = len(heard) >= 3
        self.lines = list(heard.values()) if is_crowd else list({line.message.text: line for line in others}.values())
        self.loud = {voice for voice, n in draws.items() if is_crowd and n > max(4, draws.total() / 2)}

    def is_loud(self, line: TokenisedMessage) -> bool:
        return bool(self.loud) and voice_of(line) in self.loud
