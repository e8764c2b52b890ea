"""What a server's admins and members have chosen, kept in its `settings.json`."""

import json
import os
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

from markovcord.folder import DataFolder
from wordchain.errors import NewerFormat, StoreError
from wordchain.storage.schema import BUSY_SECONDS, reporting

FORMAT_VERSION = 1

_GLANCE_SECONDS = 0.01


@dataclass
class Settings:
    """As in JSON, ids that are keys are strings."""

    learn_by_default: bool = True  # In channels that @everyone can view.
    learning: dict[str, bool] = field(default_factory=dict)  # Channels that differ from the default.
    chime: dict[str, float] = field(default_factory=dict)  # Percent, by channel.
    blocked: list[str] = field(default_factory=list)
    mimic: dict[str, bool] = field(default_factory=dict)
    opted_out: dict[str, float] = field(default_factory=dict)  # Since when.
    erased: dict[str, float] = field(default_factory=dict)  # What a member sent before this is not learned again.
    copies: dict[str, list[int]] = field(default_factory=dict)  # Where else a channel's messages were imported.
    erasures: list[str] = field(default_factory=list)  # Begun and not finished.
    training: list[int] = field(default_factory=list)  # Channels whose history is still being read.
    progress_message: list[int] = field(default_factory=list)  # Its channel and its id.
    joined_as: int | None = None  # The bot user that has been in this server.
    removed_at: float | None = None

    def mark(self, name: Literal["erasures", "training"], item: str | int, is_listed: bool) -> None:
        """Put an item on one of the lists of unfinished work, or strike it out."""
        setattr(self, name, [other for other in getattr(self, name) if other != item] + [item] * is_listed)

    def learns_in(self, channel: int, is_open: bool) -> bool:
        return self.learning.get(str(channel), self.learn_by_default and is_open)


Change = Callable[[Settings], object]


class SettingsFiles:
    """Safe beside other processes: a change is made under a lock, and a read notices that the file has changed."""

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self.path = lru_cache(4096)(lambda server: folder.server(server) / "settings.json")
        self.unsaved: dict[int, list[Change]] = {}
        self._glances: dict[int, tuple[float, Settings]] = {}

    def get(self, server: int) -> Settings:
        """Not to be changed in place. A damaged file raises, since nobody could tell who has opted out."""
        # Taken first: a save in another thread lets go of its changes only once the file has them.
        path, changes = self.path(server), tuple(self.unsaved.get(server, ()))
        try:
            stat = path.stat()
            settings = _load(path, (stat.st_ino, stat.st_mtime_ns, stat.st_size))
        except (FileNotFoundError, NotADirectoryError):
            settings = _DEFAULTS
        except OSError as error:
            raise StoreError(path, str(error.strerror)) from None
        if changes:
            settings = deepcopy(settings)
            for change in changes:
                change(settings)
        return settings

    def get_cached(self, server: int) -> Settings:
        """As `get`, but cheap enough for every message: another process's change may take a moment to show."""
        until, settings = self._glances.get(server, (0, _DEFAULTS))
        if until < (now := time.monotonic()):
            self._glances[server] = now + _GLANCE_SECONDS, (settings := self.get(server))
        return settings

    def hold(self, server: int, *changes: Change) -> None:
        """Make changes hold in this process from now on, saved or not. Each may be applied more than once."""
        self.unsaved.setdefault(server, []).extend(changes)
        self._glances.pop(server, None)

    def save(self, server: int) -> None:
        from filelock import FileLock

        path = self.path(server)
        self._folder.prepare(server)
        with reporting(path), FileLock(path.with_suffix(".lock"), BUSY_SECONDS, mode=0o600):
            waiting = self.unsaved.get(server, [])
            saved = len(waiting)
            write_settings(path, self.get(server))
            del waiting[:saved]


def write_settings(path: Path, settings: Settings) -> None:
    """All or nothing, even across a crash."""
    draft = path.with_suffix(".new")
    draft.touch(0o600)
    with draft.open("w", encoding="utf-8") as file:
        json.dump({"version": FORMAT_VERSION, **asdict(settings)}, file, indent=1)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


_DEFAULTS = Settings()


@lru_cache(4096)
def _load(path: Path, _stamp: object) -> Settings:
    try:
        values = json.loads(path.read_text("utf-8-sig"))
        if (version := values.pop("version")) > FORMAT_VERSION:
            raise NewerFormat(path, version)
        settings = Settings(**values)
        if any(
            default is not None and type(vars(settings)[name]) is not type(default)
            for name, default in vars(_DEFAULTS).items()
        ):
            raise TypeError
    except (ValueError, KeyError, TypeError, AttributeError):
        raise StoreError(path, "the settings file is damaged. Restore it from a backup") from None
    return settings
