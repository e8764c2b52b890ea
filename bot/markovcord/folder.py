"""The data folder: `<server id>/<channel id>.sqlite3` and `<server id>/settings.json`, for its owner's eyes only."""

import hashlib
from pathlib import Path

from wordchain.message import author_named
from wordchain.storage.schema import reporting

LOCAL = 0
"""The server id, and the channel id, of the model that the command line uses when none is named."""


def channel_id(name: int | str) -> int:
    """A number stands for itself. A name, as chat logs may give, always makes the same number."""
    number = author_named(name)
    if isinstance(number, int):
        return number
    return int.from_bytes(hashlib.sha256(number.lstrip("#").casefold().encode(errors="replace")).digest()[:6])


def channel_of(store: Path) -> int:
    return int(store.stem)


def server_of(store: Path) -> int:
    return int(store.parent.name)


class DataFolder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def server(self, server: int) -> Path:
        return self.root / str(server)

    def store(self, server: int, channel: int) -> Path:
        return self.root / f"{server}/{channel}.sqlite3"

    def servers(self) -> list[int]:
        return sorted(int(path.name) for path in self.root.glob("*") if path.name.isdecimal() and path.is_dir())

    def channels(self, server: int) -> list[int]:
        return sorted(channel_of(path) for path in self.server(server).glob("*.sqlite3") if path.stem.isdecimal())

    def stores(self, server: int) -> list[Path]:
        return [self.store(server, channel) for channel in self.channels(server)]

    def prepare(self, server: int | None = None) -> None:
        """Make the folders, closed to other users. A root that also holds other things keeps its permissions."""
        if server is not None and self.server(server).is_dir():
            return
        with reporting(self.root):
            self.root.mkdir(0o700, parents=True, exist_ok=True)
            if self.root.stat().st_mode & 0o077 and all(path.name.isdecimal() for path in self.root.iterdir()):
                self.root.chmod(0o700)
            if server is not None:
                self.server(server).mkdir(0o700, exist_ok=True)
