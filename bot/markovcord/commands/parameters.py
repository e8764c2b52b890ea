"""The kinds of parameter that a command can declare. Each reads itself from typed words and describes itself."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated, Any, ClassVar, TypeVar

from markovcord.commands.context import CommandContext, Refusal
from markovcord.commands.view import Channel, ServerView
from markovcord.settings import ALL

T = TypeVar("T")

_UNITS = {"seconds": 1, "secs": 1, "minutes": 60, "mins": 60, "hours": 3600, "hrs": 3600}
_UNITS |= {"days": 86400, "weeks": 7 * 86400}
_AMOUNT = re.compile(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+) ?", re.ASCII)
_LONGEST_DURATION = 366 * 86400


@dataclass(frozen=True)
class Parameter(ABC):
    description: str
    usage: str = ""  # How the help shows it, if it does.
    keyword: str = ""  # A word that is typed before it.
    advice: str = ""  # What to say if it is missing or wrong.

    most_words: ClassVar[int] = 1
    is_repeated: ClassVar[bool] = False

    @abstractmethod
    def read(self, view: ServerView, text: str) -> Any:
        """The value that the text spells, or None."""

    def take(self, view: ServerView, words: list[str]) -> tuple[Any, int] | None:
        """Its value, if the words start with one, and how many of them it uses."""
        start = 1 if self.keyword else 0
        if self.keyword and words[0].lower() != self.keyword:
            return None
        for end in range(min(len(words), start + self.most_words), start, -1):
            if (value := self.read(view, " ".join(words[start:end]))) is not None:
                return value, end
        if self.keyword:
            raise Refusal(self.advice)
        return None

    def resolve(self, ctx: CommandContext, given: list[Any]) -> Any:
        """What the handler gets, or None for its default."""
        return given[0] if given else None


@dataclass(frozen=True)
class Text(Parameter):
    """Whatever the other parameters leave."""

    usage: str = "words"
    advice: str = "Give me some text."

    def read(self, view: ServerView, text: str) -> str | None:
        return text.strip() or None


@dataclass(frozen=True)
class Choice(Parameter):
    choices: tuple[str, ...] | tuple[int, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "usage", "|".join(map(str, self.choices)))

    def read(self, view: ServerView, text: str) -> Any:
        return next((choice for choice in self.choices if str(choice) == text.lower()), None)


@dataclass(frozen=True)
class Switch(Choice):
    choices: tuple[str, ...] = ("on", "off")

    def read(self, view: ServerView, text: str) -> bool | None:
        return {"on": True, "off": False}.get(text.lower())


class Flag(Parameter):
    """True if its `usage` is typed."""

    def read(self, view: ServerView, text: str) -> bool | None:
        return text.lower() == self.usage or None


@dataclass(frozen=True)
class Percent(Parameter):
    usage: str = "percent"
    advice: str = "Give a percentage from 0 to 100."
    most_words = 2

    def read(self, view: ServerView, text: str) -> float | None:
        try:
            number = 0.0 if text.lower() == "off" else float(text.removesuffix("%").replace(",", "."))
        except ValueError:
            return None
        return number if 0 <= number <= 100 else None


@dataclass(frozen=True)
class Duration(Parameter):
    """In seconds."""

    usage: str = "30m|2h|1d"
    advice: str = "Give a time of up to a year, such as `30s`, `10m`, `2h` or `1d`."
    most_words = 4

    def read(self, view: ServerView, text: str) -> float | None:
        if _AMOUNT.sub("", text.lower()):
            return None
        seconds = 0.0
        for number, unit in _AMOUNT.findall(text.lower()):
            if not (sizes := [size for name, size in _UNITS.items() if name.startswith(unit)]):
                return None
            seconds += float(number) * sizes[0]
        return seconds if 0 < seconds <= _LONGEST_DURATION else None


@dataclass(frozen=True)
class Member(Parameter):
    usage: str = "@member"

    def read(self, view: ServerView, text: str) -> Any:
        return view.find_member(text)


@dataclass(frozen=True)
class Role(Parameter):
    usage: str = "@role"

    def read(self, view: ServerView, text: str) -> int | None:
        return view.find_role(text)


@dataclass(frozen=True)
class Link(Parameter):
    usage: str = "link"
    advice: str = "Give a link to a message in this server, from Copy Message Link."

    def read(self, view: ServerView, text: str) -> Any:
        return view.find_message(text)


@dataclass(frozen=True)
class File(Parameter):
    """An attachment or, in the terminal, a path. `CommandContext.download` fetches it."""

    def read(self, view: ServerView, text: str) -> str:
        return text

    def take(self, view: ServerView, words: list[str]) -> tuple[str, int]:
        """A path may hold spaces, and a channel may follow it."""
        path = list(takewhile(lambda word: view.find_channel(word) is None, words)) or words
        return " ".join(path), len(path)

    def resolve(self, ctx: CommandContext, given: list[Any]) -> Any:
        return given[0] if given else ctx.attached()


@dataclass(frozen=True)
class OneChannel(Parameter):
    usage: str = "#channel"

    def read(self, view: ServerView, text: str) -> Any:
        return view.find_channel(text)


@dataclass(frozen=True)
class Selection:
    """The channels that a command applies to."""

    named: list[Channel]  # Channels and categories. Empty for all.
    channels: list[Channel]  # Every channel that this covers today.
    label: str

    @property
    def is_all(self) -> bool:
        return not self.named

    def __str__(self) -> str:
        return " ".join(str(channel.id) for channel in self.named) or ALL

    def assign(self, setting: dict[str, T], value: T) -> None:
        """Set a per-channel setting, in place of whatever the channels under a category or under `all` had."""
        if self.is_all:
            setting.clear()
        for channel in self.channels:
            setting.pop(str(channel.id), None)
        setting.update(dict.fromkeys([str(channel.id) for channel in self.named] or [ALL], value))


@dataclass(frozen=True)
class Channels(OneChannel):
    """Channels, categories or `all`, as a Selection. With none, the channel that the command was given in."""

    most_words = 6  # Discord offers no mention for a category, so its name will do.
    is_repeated = True

    def read(self, view: ServerView, text: str) -> Any:
        if text.lower() == ALL:
            return ALL
        categories = [each for each in view.channels().values() if each.is_category and each.is_readable]
        name = text.removeprefix("#").casefold()
        return next((each.id for each in categories if each.name.casefold() == name), view.find_channel(text))

    def resolve(self, ctx: CommandContext, given: list[Any]) -> Selection:
        channels = [channel for channel in ctx.view.channels().values() if not channel.is_category]
        if ALL in given:
            return Selection([], channels, "every channel")
        named = [readable_channel(ctx, id) for id in dict.fromkeys(given)] or [ctx.here]
        label = ctx.name_channels(named)
        if not given and ctx.channel_or_thread != ctx.here.id:
            label += " (this thread's parent, with all its threads)"
        ids = {channel.id for channel in named}
        return Selection(named, [each for each in channels if each.id in ids or each.category in ids], label)


def readable_channel(ctx: CommandContext, id: int) -> Channel:
    channel = ctx.view.channels().get(id)
    if channel and (channel.is_readable or channel.id == ctx.here.id):
        return channel
    label = ctx.view.channel_label(id)
    if channel and not channel.is_visible:  # Then Discord does not say who else can read it, either.
        raise Refusal(f"I need View Channel in {label} for that.")
    raise Refusal(f"You need View Channel and Read Message History in {label} for that.")


OnOff = Annotated[bool, Switch("On or off")]
Where = Annotated[Selection, Channels("Which channel or category, if not this one")]
Words = Annotated[str, Text("Words to build it around")]
Order = Annotated[
    int, Choice("How many words of context to use", keyword="--order", advice="The order is 1 or 2.", choices=(1, 2))
]
