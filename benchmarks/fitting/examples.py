"""The labelled drafts. Their file holds no text: a draft is a few excerpts from the lines of public texts.

A row has a label, then the draft's excerpts. `602:1:5:0` is tokens 1 to 4 of line 602, of which the first 0 are also
the end of the excerpt before. Anything else in a row is a token that links two sentences.
"""

import gzip
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.corpus import read_log
from wordchain import Message, Model
from wordchain.chain import TokenisedMessage
from wordchain.formats.text import sentences
from wordchain.generate.drafts import Draft, Excerpt
from wordchain.storage.store import Store
from wordchain.text.cleaning import clean

EXAMPLES = Path(__file__).with_name("examples.txt.gz")

GRADES = {
    "P": (1.0, 1.0, 1.0),
    "S": (0.6, 1.0, 1.0),  # From a judge who was not asked to tell P from Q.
    "Q": (0.0, 1.0, 1.0),
    "N": (0.0, 0.0, 1.0),
    "B": (0.0, 0.0, 0.0),
}
"""For each label: whether the draft is plainly sound, whether it is sound, and whether it is not broken."""


class Example(NamedTuple):
    draft: Draft
    label: str

    @property
    def is_sound(self) -> bool:
        return bool(GRADES[self.label][1])


@contextmanager
def store_of(messages: list[Message]) -> Iterator[Store]:
    with TemporaryDirectory() as folder:
        with Model(path := Path(folder, "model.sqlite3")) as model:
            model.learn(messages)
        with closing(Store(path)) as store, store.reading():
            yield store


def row_of(draft: Draft) -> str:
    """Without its label. The id of each of its messages must be that message's line."""
    fields, written = [], 0
    for start, stop, message, offset in draft.excerpts:
        fields += draft.keys[written:start]
        fields.append(f"{message.message.id}:{start + offset}:{stop + offset}:{max(0, written - start)}")
        written = stop
    return " ".join(fields)


def add_examples(rows: list[str]) -> None:
    old = gzip.decompress(EXAMPLES.read_bytes()).decode().splitlines() if EXAMPLES.exists() else []
    EXAMPLES.write_bytes(gzip.compress("".join(f"{row}\n" for row in sorted({*old, *rows})).encode(), mtime=0))


def read_channels(log: Path, book: Path) -> dict[str, list[Message]]:
    """The log's channels, and the first half of the book as the channel "book". Ids number the lines of both."""
    prose = [text for block in sentences([book.read_text("utf-8").splitlines()]) for text in block]
    records = [
        *read_log(log),
        *({"channel": "book", "content": text, "author": None} for text in prose[: len(prose) // 2]),
    ]
    channels = defaultdict(list)
    for line, record in enumerate(records, 1):
        channels[record["channel"]].append(Message(record["content"], record["author"], line))
    return channels


def read_examples(channels: dict[str, list[Message]]) -> list[Example]:
    texts = {message.id: message.text for messages in channels.values() for message in messages}
    with store_of([]) as store:

        @cache
        def message_at(line: int) -> TokenisedMessage:
            return TokenisedMessage(store, line, Message(clean(texts[line])[0]))

        def draft_of(fields: list[str]) -> Draft:
            keys, excerpts = (), []
            for field in fields:
                if not field[0].isdigit():
                    keys += (field,)
                    continue
                line, start, stop, shared = map(int, field.split(":"))
                message, at = message_at(line), len(keys) - shared
                keys = keys[:at] + message.keys[start:stop]
                excerpts.append(Excerpt(at, len(keys), message, start - at))
            return Draft(keys, excerpts, [])

        rows = map(str.split, gzip.decompress(EXAMPLES.read_bytes()).decode().splitlines())
        return [Example(draft_of(fields), label) for label, *fields in rows]


def is_held_out(example: Example) -> bool:
    """A fortieth, by stretches of the log, so that few of their sentences are fitted on."""
    return example.draft.excerpts[0].message.seq // 200 % 40 == 0
