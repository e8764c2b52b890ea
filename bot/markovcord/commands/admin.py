"""The commands that need Manage Server: where it learns, what it may say, and erasure."""

from io import BytesIO

from markovcord.commands.context import CommandContext, Refusal, Upload
from markovcord.commands.wording import code, unfinished
from markovcord.service.erasure import Erasure, erase, erase_member
from markovcord.settings import Settings
from wordchain.text.blocklist import pieces

MAX_BLOCKED, MAX_BLOCKED_LENGTH = 1000, 100

_MOST_LISTED = 20  # More come as a file.


def named_channels(place: CommandContext, word: str) -> list[int]:
    """The channel that an argument names, by default this one, or all. The member must be able to read them."""
    readable = place.readable()
    if word.lower() == "all":
        return list(readable)
    channel = place.find_channel(word) if word else place.channel
    if channel is None:
        raise Refusal(f"{code(word)} is not a channel. Type # and pick one.")
    if channel != place.channel and channel not in readable:
        raise Refusal(f"You need View Channel and Read Message History in {place.channel_label(channel)} for that.")
    return [channel]


async def learn(place: CommandContext, rest: str) -> str:
    choice, _, where = rest.partition(" ")
    if choice.lower() not in ("on", "off"):
        raise Refusal(f"Say `{place.prefix}chain learn on` or `off`, and then a channel or `all` if you like.")
    is_on, is_all = choice.lower() == "on", where.lower() == "all"
    channels = named_channels(place, where)
    is_open = {channel: place.is_open(channel) for channel in channels}

    def change(settings: Settings) -> None:
        if is_all:
            settings.learn_by_default, settings.learning = is_on, settings.learning if is_on else {}
        for channel in channels:
            settings.learning.pop(str(channel), None)
            if settings.learns_in(channel, is_open[channel]) != is_on or not (is_on or is_all):
                settings.learning[str(channel)] = is_on

    await place.service.update(place.server, change)
    await place.learning_changed(place.service.channels(place.server) if is_all else channels)
    name = "every channel" + " that you can read" * is_on if is_all else place.channel_label(channels[0])
    if not is_on:
        return f"Learning is off in {name}. What I already know stays, until `{place.prefix}chain forget`."
    kept = "" if all(is_open.values()) else " What is said in a restricted channel only reaches those who can read it."
    return f"Learning is on in {name}.{kept}"


async def train(place: CommandContext, where: str) -> str | None:
    if where.lower() == "stop":
        if await place.stop_training():
            return f"Stopped. `{place.prefix}chain train` carries on from there."
        return "I am not reading any history."
    channels = list(filter(place.learns_in, named_channels(place, where)))
    if not channels:
        raise Refusal(f"Learning is off there. Turn it on with `{place.prefix}chain learn on` first.")
    await place.train(channels)
    return None


async def chime(place: CommandContext, amount: str) -> str:
    try:
        chance = 0 if amount.lower() == "off" else float(amount.removesuffix("%").replace(",", "."))
    except ValueError:
        chance = -1
    if not 0 <= chance <= 100:
        raise Refusal(f"Give a percentage from 0 to 100, as in `{place.prefix}chain chime 0.5`.")
    await place.service.update(place.server, lambda settings: settings.chime.update({str(place.channel): chance}))
    if not chance:
        return "Here I will only speak when asked."
    seconds = place.service.config.chime_cooldown_seconds
    return f"I will chime in on {chance:g}% of the messages I learn here, at most once in {seconds:g} seconds."


async def block(place: CommandContext, word: str) -> str | None:
    blocked = place.settings.blocked
    if not word:
        await _list_blocked(place, blocked)
        return None
    if not pieces(word) or len(word) > MAX_BLOCKED_LENGTH:
        raise Refusal(f"Give a word, an emoji or a phrase of at most {MAX_BLOCKED_LENGTH} characters.")
    if len(blocked) >= MAX_BLOCKED:
        raise Refusal(f"A server can block {MAX_BLOCKED:,} words. Unblock one first.")
    await place.service.update(place.server, lambda settings: _set_blocked(settings, word, True))
    return "Blocked. I won't learn or use any message with that in it."


async def _list_blocked(place: CommandContext, blocked: list[str]) -> None:
    if len(blocked) <= _MOST_LISTED:
        await place.send_privately("Blocked in this server: " + (", ".join(map(code, blocked)) or "nothing."))
    else:
        listing = Upload("blocked.txt", BytesIO("\n".join(blocked).encode(errors="replace")))
        await place.send_privately(f"This server blocks {len(blocked):,} words and phrases.", listing)


async def unblock(place: CommandContext, word: str) -> str:
    if pieces(word) not in map(pieces, place.settings.blocked):
        raise Refusal(f"This server has not blocked that. `{place.prefix}chain block` sends you the list.")
    await place.service.update(place.server, lambda settings: _set_blocked(settings, word, False))
    return "Unblocked."


def _set_blocked(settings: Settings, word: str, is_blocked: bool) -> None:
    settings.blocked = [entry for entry in settings.blocked if pieces(entry) != pieces(word)] + [word] * is_blocked


async def forget(place: CommandContext, target: str) -> None:
    service, server = place.service, place.server
    member, channel = place.find_member(target), place.find_channel(target)
    if member is not None:
        name = f"from {place.member_label(member)} in this server"
    elif channel is not None:
        name = f"in {place.channel_label(channel)} and its threads"
    elif target.lower() == "server":
        name = "in this server"
    else:
        raise Refusal(f"Name what to forget: `{place.prefix}chain forget @member`, `#channel` or `server`.")

    async def action() -> str:
        if member is not None:
            outcome = await erase_member(service, server, member)
        else:
            outcome = await erase(service, server, Erasure("channel", channel=str(channel or "")))
        return unfinished(outcome) or f"Erased everything I had learned {name}."

    await place.confirm(f"Erase everything I have learned {name}? This cannot be undone.", action)
