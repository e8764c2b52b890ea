"""How the journal names an erasure that has no message ids, and which of those records a store has missed.

A record names the very store that it was made for, so it reaches that store's backups and nothing else: no store that
is made later or elsewhere, whatever the clock says and whichever journal is in place. No name is made from a message's
text, which would let a guess at that text be tested.
"""

from collections.abc import Iterable
from hashlib import sha256

from markovcord.folder import channel_of
from markovcord.service.journal import Erased, ErasureRecord
from wordchain.message import Author, Message, author_named
from wordchain.storage.import_log import Import
from wordchain.storage.store import Store

_SEQ_SHIFT = 31


def store_key(store: Store) -> int:
    """A copy that is put in another channel counts as another store."""
    return -1 - _hashed(f"{channel_of(store.path)} {store.identity()}")


def row_key(seq: int, message: Message) -> int:
    """A seq can be used again, so the message's date goes with it."""
    return seq << _SEQ_SHIFT | int(message.sent or 0) % (1 << _SEQ_SHIFT)


def seq_of(row_key: int) -> int:
    return row_key >> _SEQ_SHIFT


def import_key(entry: Import) -> int:
    """Its time, since its label is a hash of its text."""
    return int(entry.at * 1e6)


def member_key(member: Author) -> int:
    """An id is its own key."""
    author = author_named(member)
    return author if isinstance(author, int) else _hashed(author)


def outstanding(records: Iterable[ErasureRecord], store: Store) -> list[ErasureRecord]:
    """Those that were made for this store, less the erasures of members that it has had."""
    key = store_key(store)
    its_own = (record for record in records if record.store == key)
    return [record for record in its_own if record.kind is not Erased.MEMBER or not store.metadata(_done_key(record))]


def mark_done(records: Iterable[ErasureRecord], store: Store) -> None:
    """The other kinds can be repeated without harm, but a member goes on speaking."""
    for record in records:
        if record.kind is Erased.MEMBER:
            store.set_metadata(_done_key(record), 1)


def _done_key(record: ErasureRecord) -> str:
    return f"erased {record.key} {record.time}"


def _hashed(name: str) -> int:
    return int.from_bytes(sha256(name.encode(errors="replace")).digest()[:7])
