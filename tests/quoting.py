"""The rule on quoting, checked the slow and obvious way, with none of the product's code."""

import re
from collections import defaultdict


def spaced_words(text):
    return tuple(text.lower().split())


def bare_words(text):
    """Blind to punctuation."""
    return tuple(filter(None, (re.sub(r"^\W+|\W+$", "", word) for word in text.lower().split())))


class Quoting:
    def __init__(self, messages, words_of=spaced_words):
        self.words_of = words_of
        self.messages = set(map(words_of, messages))
        self.holding = defaultdict(list)
        for words in self.messages:
            for run in set(runs(words, 4)):
                self.holding[run].append(words)

    def is_broken_by(self, reply):
        words = self.words_of(reply)
        allowed = max(3, min(12, len(words) * 7 // 10))
        return (
            words in self.messages
            or any(run in self.messages for size in range(7, len(words)) for run in runs(words, size))
            or any(run in runs(other, len(run)) for run in runs(words, allowed + 1) for other in self._suspects(run))
        )

    def _suspects(self, run):
        return min((self.holding.get(part, []) for part in runs(run, 4)), key=len)


def runs(words, size):
    return [words[at : at + size] for at in range(len(words) - size + 1)]
