"""What a server's admins and members have chosen, kept in its `settings.json`."""

import json
import os
import time
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from markovcord.folder import DataFolder
from wordchain.errors import NewerFormat, StoreError
from wordchain.storage.schema import BUSY_SECONDS, reporting

T = TypeVar("T")

FORMAT_VERSION = 2
"""Version 2 added wildcards to `blocked`, and fields whose defaults keep the meaning of a version 1 file."""

ALL = "all"
"""In a per-channel setting, the key that stands for every channel."""

_CACHE_SECONDS = 0.01

Mix = Literal["auto", "on", "off"]


class Location(NamedTuple):
    """A channel, and the category that it takes its settings from when it has none of its own."""

    channel: int
    category: int | None = None

    def look_up(self, setting: Mapping[str, T], default: T) -> T:
        for key in (str(self.channel), str(self.category), ALL):
            if key in setting:
                return setting[key]
        return default


NEW_CHANNEL = Location(0)
"""One with no settings of its own, and no category."""


class Access(Struct, frozen=True):
    """The permission bits that decide who can read a channel, by role or member id."""

    granted: dict[int, int]  # By each role, throughout the server.
    role_overwrites: dict[int, tuple[int, int]]  # Allowed, denied.
    member_overwrites: dict[int, tuple[int, int]]


class Settings(Struct, forbid_unknown_fields=True):
    """As in JSON, ids that are keys are strings. A per-channel setting is keyed by channel, by category or by ALL."""

    # Chosen by admins and moderators.
    learn_by_default: bool = True  # In public channels.
    public_roles: list[int] = field(default_factory=list)  # What one of these can read counts as public.
    learning: dict[str, bool] = field(default_factory=dict)
    speaking: dict[str, bool] = field(default_factory=dict)
    muted_until: dict[str, float] = field(default_factory=dict)
    mix: dict[str, Mix] = field(default_factory=dict)
    shared: dict[str, Access | None] = field(default_factory=dict)  # Who could read it when it was shared.
    chime: dict[str, Annotated[float, Meta(ge=0, le=100)]] = field(default_factory=dict)  # Percent.
    chime_gap: dict[str, Annotated[float, Meta(ge=0)]] = field(default_factory=dict)  # Seconds.
    blocked: list[str] = field(default_factory=list)
    filter_slurs: bool = True
    prefix: Annotated[str, Meta(min_length=1)] | None = None

    # Chosen by members, or for them.
    mimic: dict[str, bool] = field(default_factory=dict)
    opted_out: dict[str, float] = field(default_factory=dict)  # Since when.
    erased: dict[str, float] = field(default_factory=dict)  # What a member sent before this is not learned again.

    # The bot's own records.
    copies: dict[str, list[int]] = field(default_factory=dict)  # Where else a channel's messages were imported.
    erasures: list[str] = field(default_factory=list)  # Begun and not finished.
    training: list[int] = field(default_factory=list)  # Channels whose history is still being read.
    progress_message: list[int] = field(default_factory=list)  # Its channel and its id.
    joined_as: int | None = None  # The bot user that has been in this server.
    removed_at: float | None = None

    def mark(self, name: Literal["erasures", "training"], item: str | int, is_listed: bool) -> None:
        """Put an item on one of the lists of unfinished work, or strike it out."""
        others = [other for other in getattr(self, name) if other != item]
        setattr(self, name, [*others, item] if is_listed else others)

    def barred_until(self) -> dict[str, float]:
        """By member, the time up to which nothing that they sent may be stored."""
        return self.erased | dict.fromkeys(self.opted_out, inf)

    def is_learning(self, location: Location, is_public: bool) -> bool:
        return location.look_up(self.learning, self.learn_by_default and is_public)

    def seconds_muted(self, location: Location) -> float:
        return max(0.0, location.look_up(self.muted_until, 0.0) - time.time())

    def is_speaking(self, location: Location) -> bool:
        return location.look_up(self.speaking, True) and not self.seconds_muted(location)


Change = Callable[[Settings], object]


class SettingsFiles:
    """Safe beside other processes: a change is made under a lock, and a read notices that the file has changed."""

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self.path = lru_cache(4096)(lambda server: folder.server(server) / "settings.json")
        self.unsaved: dict[int, list[Change]] = {}
        self._cached: dict[int, tuple[float, Settings]] = {}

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
        until, settings = self._cached.get(server, (0, _DEFAULTS))
        if until < (now := time.monotonic()):
            self._cached[server] = now + _CACHE_SECONDS, (settings := self.get(server))
        return settings

    def hold(self, server: int, *changes: Change) -> None:
        """Make changes hold in this process from now on, saved or not. Each may be applied more than once."""
        self.unsaved.setdefault(server, []).extend(changes)
        self._cached.pop(server, None)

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
        json.dump({"version": FORMAT_VERSION, **msgspec.to_builtins(settings)}, file, indent=1)
        file.flush()
        os.fsync(file.fileno())
    _patiently(lambda: draft.replace(path))


def _patiently(action: Callable[[], T]) -> T:
    """Windows refuses to replace a file while it is being read, and to read one while it is being replaced."""
    for _ in range(50 if os.name == "nt" else 0):
        try:
            return action()
        except PermissionError:
            time.sleep(0.01)
    return action()


class _Header(Struct):
    version: Annotated[int, Meta(ge=1)]


_DEFAULTS = Settings()


@lru_cache(4096)
def _load(path: Path, _stamp: object) -> Settings:
    try:
        values = json.loads(_patiently(lambda: path.read_text("utf-8-sig")))
        if (version := msgspec.convert(values, _Header).version) > FORMAT_VERSION:
            raise NewerFormat(path, version)
        del values["version"]
        settings = msgspec.convert(values, Settings, str_keys=True)
    except (ValueError, RecursionError) as error:
        raise StoreError(path, f"the settings file is damaged ({error}). Restore it from a backup") from None
    if version == 1:  # There, `*` separated words like any other punctuation.
        settings.blocked = [" ".join(entry.replace("*", " ").split()) for entry in settings.blocked]
    return settings
