"""The chat log, split into training and held-out messages and stretched to any size."""

import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from random import Random
from string import ascii_letters
from typing import Any

Record = dict[str, Any]

_WORD = re.compile(r"[A-Za-z]{3,}")
_CYRILLIC_LETTERS = "абцдефгхийклмнопщрстувшжыз"
_CYRILLIC = str.maketrans(ascii_letters, _CYRILLIC_LETTERS + _CYRILLIC_LETTERS.upper())


def in_cyrillic(text: str) -> str:
    return text.translate(_CYRILLIC)


def _with_ids(number: int, record: Record) -> Record:
    author = 10**17 + zlib.crc32(str(record["author"]).encode())
    return {**record, "id": str(10**18 + (number << 30)), "author": str(author)}


VARIANTS: dict[str, Callable[[int, Record], Record]] = {
    "plain": lambda _, record: record,
    "ids": _with_ids,  # Discord's, for messages and authors.
    "cyrillic": lambda _, record: {**record, "content": in_cyrillic(record["content"])},
}


def read_log(path: Path) -> Iterator[Record]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


class Corpus:
    def __init__(self, path: Path, folder: Path) -> None:
        records = list(read_log(path))
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.held_out = records[19::20]
        self.training = [record for n, record in enumerate(records) if n % 20 != 19]
        self.words = Counter(word.lower() for record in self.training for word in _WORD.findall(record["content"]))

    def records(self, size: int) -> Iterator[Record]:
        """Past its end the log repeats, with rare words respelled each time so that the vocabulary keeps growing."""
        return islice((self._respelled(record, copy) for copy in count() for record in self.training), size)

    def file(self, size: int, variant: str = "plain") -> Path:
        path = self.folder / f"{variant}-{size}.jsonl"
        if not path.exists():
            with (partial := path.with_suffix(".partial")).open("w", encoding="utf-8") as file:
                for number, record in enumerate(self.records(size)):
                    file.write(json.dumps(VARIANTS[variant](number, record), ensure_ascii=False) + "\n")
            partial.rename(path)
        return path

    def commonest_words(self, number: int) -> list[str]:
        """Of any length, in the order of their counts."""
        counts = Counter(word for record in self.training[::10] for word in plain_words(record["content"]))
        return [word for word, _ in counts.most_common(number)]

    def blocked_words(self) -> list[str]:
        """A hundred words that the log has, a tenth of them with a wildcard."""
        words = [word for word, _ in self.words.most_common(6000)[3000:] if len(word) > 4][::20][:100]
        return words[:90] + [f"{word}*" for word in words[90:]]

    def most_prolific(self, size: int) -> str:
        return Counter(record["author"] for record in self.training[:size]).most_common(1)[0][0]

    def prompts(self, size: int, words: int, number: int) -> list[list[str]]:
        """Words drawn from held-out messages, all of which the first `size` training messages have."""
        known = {word for record in self.training[:size] for word in plain_words(record["content"])}
        choices = [[word for word in plain_words(record["content"]) if word in known] for record in self.held_out]
        rng = Random(words)
        return [rng.sample(some, words) for some in rng.choices([it for it in choices if len(it) >= words], k=number)]

    def _respelled(self, record: Record, copy: int) -> Record:
        if not copy:
            return record
        tag = chr(97 + copy % 26) + chr(97 + copy // 26)
        text = _WORD.sub(lambda word: word[0] + tag if self.words[word[0].lower()] <= 2 else word[0], record["content"])
        return {**record, "content": text}


def plain_words(text: str) -> list[str]:
    """The words that every engine would take for one word."""
    return list(dict.fromkeys(word.lower() for word in text.split() if word.isalpha()))
