"""The admins' commands on where and how the bot speaks, and the page that shows every setting."""

from collections import defaultdict
from collections.abc import Callable
from io import BytesIO
from typing import Annotated

from markovcord.commands.context import CommandContext, Permission, Refusal, Upload
from markovcord.commands.declaration import COMMANDS, command, hint
from markovcord.commands.parameters import Choice, Duration, OnOff, Percent, Text, Where
from markovcord.commands.view import Channel
from markovcord.commands.wording import code, duration, listed, on_off
from markovcord.settings import NEW_CHANNEL, Location, Mix, Settings

MAX_PREFIX = 10

_PAGE_LENGTH = 1900
_MIX_MEANINGS = {
    "auto": "draw on other channels while there is little to go on, and less as that grows",
    "on": "always draw on the other channels that may be heard there",
    "off": "use nothing from other channels",
}


@command(
    "settings", "Every setting of the server", permission=Permission.MANAGE, is_personal=True, slash="settings show"
)
async def show_settings(ctx: CommandContext) -> str | None:
    sections = [
        (f"{hint(ctx, f'{each.name} {each.usage}')} {each.summary}", each.current(ctx))
        for each in COMMANDS.values()
        if each.current
    ]

    def page(name: Callable[[Channel], str], most: int) -> str:
        lines = []
        for heading, values in sections:
            lines.append(heading)
            for value, channels in values.items():
                where = listed(list(map(name, channels)), most) if channels else ""
                lines.append(f"- {value}: {where}" if where else f"- {value}")
        return "\n".join(lines)

    mentioned = [channel for _, values in sections for channels in values.values() for channel in channels]
    text, upload = page(lambda channel: ctx.view.channel_label(channel.id), len(mentioned)), None
    if len(text) > _PAGE_LENGTH:
        whole = page(lambda channel: f"#{channel.name}", len(mentioned))
        upload = Upload("settings.txt", BytesIO(whole.encode(errors="replace")))
        text = page(lambda channel: ctx.view.channel_label(channel.id), 1)
    if upload is None and all(map(ctx.may_name, mentioned)):
        return text
    await ctx.send_privately(text, upload)
    return None


def by_channel(ctx: CommandContext, value_in: Callable[[Channel], str], usual: str) -> dict[str, list[Channel]]:
    """A per-channel setting for the settings page. A channel is listed only if it differs from its category."""
    readable = [channel for channel in ctx.view.channels().values() if channel.is_readable]
    inherited = {channel.id: value_in(channel) for channel in readable if channel.is_category}
    groups: dict[str, list[Channel]] = defaultdict(list)
    for channel in readable:
        if (value := value_in(channel)) != inherited.get(channel.category or 0, usual):
            groups[value].append(channel)
    return {**groups, f"{usual} {'elsewhere' if groups else 'everywhere'}": []}


def by_location(ctx: CommandContext, value_at: Callable[[Location], str]) -> dict[str, list[Channel]]:
    return by_channel(ctx, lambda channel: value_at(channel.location), usual=value_at(NEW_CHANNEL))


@command(
    "speak",
    "Where I answer",
    permission=Permission.MANAGE,
    example="off all",
    details="Where it is off I keep learning, and only the privacy, status, moderation and admin commands work.",
    slash="settings speak",
    current=lambda ctx: by_location(ctx, lambda at: on_off(at.look_up(ctx.settings.speaking, True))),
)
async def speak(ctx: CommandContext, state: OnOff, where: Where) -> str:
    await ctx.change(f"speak {on_off(state)} {where}", lambda settings: where.assign(settings.speaking, state))
    if not state:
        if where.is_all:
            return f"I won't answer anywhere, but I keep learning. Say {hint(ctx, 'speak on')} where I may speak."
        return f"I won't answer in {where.label}. That does not change what I learn."
    if any(ctx.settings.seconds_muted(channel.location) for channel in where.channels):
        return f"I will answer in {where.label}, once the mute ends. {hint(ctx, 'unmute')} ends it now."
    return f"I will answer in {where.label}."


@command(
    "mix",
    "Whether I draw on other channels",
    permission=Permission.MANAGE,
    example="on",
    details=" ".join(f"With `{name}`, answers {meaning}." for name, meaning in _MIX_MEANINGS.items()),
    slash="settings mix",
    current=lambda ctx: by_location(ctx, lambda at: at.look_up(ctx.settings.mix, "auto")),
)
async def mix(
    ctx: CommandContext,
    state: Annotated[Mix, Choice("Auto, on or off", choices=tuple(_MIX_MEANINGS))],
    where: Where,
) -> str:
    await ctx.change(f"mix {state} {where}", lambda settings: where.assign(settings.mix, state))
    return f"Answers in {where.label} will {_MIX_MEANINGS[state]}."


def _chime_at(ctx: CommandContext, location: Location) -> str:
    chance, gap = location.look_up(ctx.settings.chime, 0), ctx.service.policy.chime_gap(ctx.settings, location)
    return f"{chance:g}%, at most once in {duration(gap)}" if chance else "off"


@command(
    "chime",
    "How often I join in unasked",
    permission=Permission.MANAGE,
    example="2 every 5m",
    details="The chance is for each message, and `every` is the least time between two chimes.",
    current=lambda ctx: by_location(ctx, lambda at: _chime_at(ctx, at)),
)
async def chime(
    ctx: CommandContext,
    percent: Annotated[float, Percent("The chance for each message, from 0 to 100")],
    where: Where,
    every: Annotated[float | None, Duration("The least time between two, such as 5m", "30s", "every")] = None,
) -> str:
    least = ctx.service.config.min_chime_cooldown_seconds
    if every is not None and every < least:
        raise Refusal(f"Whoever runs this bot allows a chime at most once in {duration(least)}.")

    def change(settings: Settings) -> None:
        where.assign(settings.chime, percent)
        if every is not None:
            where.assign(settings.chime_gap, every)

    await ctx.change(f"chime {percent:g}% {where}{f' every {every:g}s' if every else ''}", change)
    if not percent:
        return f"In {where.label} I will only speak when asked."
    gap = ctx.service.policy.chime_gap(ctx.settings, NEW_CHANNEL if where.is_all else where.named[0].location)
    answer = f"I will chime in on {percent:g}% of the messages in {where.label}, at most once in {duration(gap)}."
    if not any(ctx.settings.is_speaking(channel.location) for channel in where.channels):
        return f"{answer} For now I am silent there: see {hint(ctx, 'speak on')} and {hint(ctx, 'unmute')}."
    return answer


@command(
    "filter",
    "Keep slurs out of what I say",
    permission=Permission.MANAGE,
    example="on",
    details="The list is built in, and is of slurs, not of swearing. It hides text and erases nothing.",
    slash="settings filter",
    current=lambda ctx: {on_off(ctx.settings.filter_slurs): []},
)
async def filter_slurs(ctx: CommandContext, state: OnOff) -> str:
    await ctx.change(f"filter {on_off(state)}", lambda settings: setattr(settings, "filter_slurs", state))
    if state:
        return "I will keep the built-in list of slurs out of everything that I say."
    return f"The built-in list of slurs is off. Whatever is on {hint(ctx, 'block')} stays blocked."


def _prefix(ctx: CommandContext) -> dict[str, list[Channel]]:
    return {code(ctx.settings.prefix or ctx.service.config.prefix) if ctx.state.is_standalone else "the host's": []}


@command(
    "prefix",
    "What my commands start with",
    permission=Permission.MANAGE,
    example="?",
    details="`reset` goes back to the usual one.",
    slash="settings prefix",
    current=_prefix,
)
async def prefix(ctx: CommandContext, text: Annotated[str, Text("The new prefix, or reset", "text")]) -> str:
    if not ctx.state.is_standalone:
        raise Refusal("Here I am a part of another bot, and I use its prefix.")
    is_plain = text.isprintable() and not set(text) & set(" `<@")
    if len(text) > MAX_PREFIX or not is_plain or text.startswith("/"):
        raise Refusal(f"A prefix is up to {MAX_PREFIX} characters, with no spaces, ˋ, < or @, and no / to start with.")
    chosen = None if text.lower() == "reset" else text
    await ctx.change("prefix", lambda settings: setattr(settings, "prefix", chosen))
    new = chosen or ctx.service.config.prefix
    return f"My commands now start with `{new}`, as in `{new}markov`. The slash commands stay as they are."
