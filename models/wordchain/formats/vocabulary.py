"""Numbers for the words of a count table, however many there are."""

from hashlib import blake2b

import numpy as np
import orjson
from numpy.typing import NDArray

from wordchain.formats import fields, markers
from wordchain.storage.spill import scratch_database

Numbers = NDArray[np.int64]
BEGIN, END = 0, 1
_CACHED_CHARACTERS = 600_000
_LOOKUP = 5_000


class Vocabulary(dict[str, int]):
    """Indexing gives a word's number, a 64-bit hash. The dictionary holds recent words; all of them are on disk."""

    def __init__(self) -> None:
        self._db = scratch_database()
        self._db.execute("CREATE TABLE words (number INTEGER PRIMARY KEY, word TEXT)")
        self._unsaved: list[tuple[int, str]] = []
        self._characters = 0
        self.longest = 1

    def __missing__(self, spelling: str) -> int:
        if not isinstance(spelling, str):
            raise TypeError
        if self._characters > _CACHED_CHARACTERS:
            self._save()
        if spelling in (markers.BEGIN, markers.END):
            number = BEGIN if spelling == markers.BEGIN else END
        else:
            word = markers.unescape(fields.encodable(spelling))
            number = int.from_bytes(blake2b(word.encode(), digest_size=8).digest(), signed=True)
            self._unsaved.append((number, word))
            self.longest = max(self.longest, len(word))
        self._characters += len(spelling) + 2
        self[spelling] = number
        return number

    def words(self, numbers: Numbers) -> list[str]:
        self._save()
        distinct, places = np.unique(numbers, return_inverse=True)
        query = "SELECT word FROM json_each(?) JOIN words ON number = value ORDER BY key"
        found: list[str] = []
        for at in range(0, len(distinct), _LOOKUP):
            wanted = _as_json(distinct[at : at + _LOOKUP])
            found += [word for (word,) in self._db.execute(query, (wanted,))]
        words: list[str] = np.array(found, object)[places].tolist()
        return words

    def length(self, numbers: Numbers) -> int:
        """The characters in these words, without loading them."""
        self._save()
        query = "SELECT total(length(word)) FROM json_each(?) JOIN words ON number = value"
        return int(self._db.execute(query, (_as_json(numbers),)).fetchone()[0])

    def close(self) -> None:
        self._db.close()

    def _save(self) -> None:
        self._db.executemany("INSERT OR IGNORE INTO words VALUES (?, ?)", self._unsaved)
        self._unsaved, self._characters = [], 0
        self.clear()


def _as_json(numbers: Numbers) -> str:
    return orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY).decode()
