"""The chat log, split into training and held-out messages and stretched to any size."""

import gzip
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from random import Random
from typing import Any

Record = dict[str, Any]

_WORD = re.compile(r"[A-Za-z]{3,}")


def read_log(path: Path) -> Iterator[Record]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        yield from map(json.loads, file)


class Corpus:
    def __init__(self, path: Path, folder: Path) -> None:
        records = list(read_log(path))
        self.folder = folder
        self.held_out = records[19::20]
        self.training = [record for n, record in enumerate(records) if n % 20 != 19]
        self.words = Counter(word.lower() for record in self.training for word in _WORD.findall(record["content"]))

    def records(self, size: int) -> Iterator[Record]:
        """Past its end the log repeats, with rare words respelled each time so that the vocabulary keeps growing."""
        return islice((self._respelled(record, copy) for copy in count() for record in self.training), size)

    def file(self, size: int) -> Path:
        path = self.folder / f"{size}.jsonl"
        if not path.exists():
            with path.open("w", encoding="utf-8") as file:
                file.writelines(json.dumps(record) + "\n" for record in self.records(size))
        return path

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
        text = _WORD.sub(lambda word: word[0] + tag * (self.words[word[0].lower()] <= 2), record["content"])
        return {**record, "content": text}


def plain_words(text: str) -> list[str]:
    """The words that every engine would take for one word."""
    return list(dict.fromkeys(word.lower() for word in text.split() if word.isalpha()))
