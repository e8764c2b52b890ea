"""The moderators' commands: silence the bot, block words, and erase what it has learned."""

import re
import time
from io import BytesIO
from typing import Annotated

from markovcord.commands.admin import by_location
from markovcord.commands.context import CommandContext, Permission, Refusal, Upload
from markovcord.commands.declaration import COMMANDS, command, hint, require
from markovcord.commands.generate import cite
from markovcord.commands.parameters import Duration, Flag, Link, Member, OneChannel, Selection, Text, Where
from markovcord.commands.view import MessageLink
from markovcord.commands.wording import code, counted, duration, time_left, unfinished
from markovcord.folder import channel_of
from markovcord.service.erasure import Erasure, erase, erase_sources
from markovcord.service.members import erase_member
from markovcord.settings import Location, Settings
from wordchain.message import Author
from wordchain.text.blocklist import check_entry, normalised

MAX_BLOCKED, MAX_BLOCKED_LENGTH = 1000, 100

_MOST_LISTED = 20  # More come as a file.
_MOST_LINKS = 8

Entries = Annotated[str, Text("Words, emoji or phrases, with commas between. * is a wildcard", "word, two words, pre*")]


def _mute_at(ctx: CommandContext, location: Location) -> str:
    seconds = ctx.settings.seconds_muted(location)
    return f"muted for about {time_left(seconds)}" if seconds else "off"


@command(
    "mute",
    "Silence me for a time",
    permission=Permission.MODERATE,
    example="30m",
    details="It lasts an hour unless you give a time, and I keep learning.",
    current=lambda ctx: by_location(ctx, lambda at: _mute_at(ctx, at)),
)
async def mute(
    ctx: CommandContext,
    length: Annotated[float, Duration("How long, such as 30m, 2h or 1d")] = 3600,
    *,
    where: Where,
) -> str:
    _require_moderator_of(ctx, where, "mute")
    until = time.time() + length
    await ctx.change(f"mute {length:g}s {where}", lambda settings: where.assign(settings.muted_until, until))
    return f"I will be quiet in {where.label} for {duration(length)}, or until {hint(ctx, 'unmute')}."


@command("unmute", "End the silence", permission=Permission.MODERATE, example="all")
async def unmute(ctx: CommandContext, where: Where) -> str:
    _require_moderator_of(ctx, where, "unmute")
    await ctx.change(f"unmute {where}", lambda settings: where.assign(settings.muted_until, 0.0))
    if any(ctx.settings.is_speaking(channel.location) for channel in where.channels):
        return f"I am not muted in {where.label} now."
    return f"I am not muted in {where.label} now, but I stay silent until an admin says {hint(ctx, 'speak on')}."


def _require_moderator_of(ctx: CommandContext, where: Selection, name: str) -> None:
    if where.is_all:
        require(ctx, Permission.MODERATE, f"{name} all")
    for channel in [*where.named, *where.channels] if where.named else []:
        require(ctx, Permission.MODERATE, name, channel.id)


@command(
    "block",
    "Never learn or say these",
    permission=Permission.MODERATE,
    details="Commas separate the entries, `*` is a wildcard, and disguised spellings are caught too. "
    "With no words, it sends you the list.",
    is_personal=True,
    current=lambda ctx: {f"{len(ctx.settings.blocked):,} on the list": []},
)
async def block(ctx: CommandContext, word: Entries = "") -> str | None:
    require(ctx, Permission.MODERATE, "block")
    if not word:
        await _send_blocked(ctx)
        return None
    entries = _entries(word)
    for entry in entries or [word]:
        if len(entry) > MAX_BLOCKED_LENGTH:
            raise Refusal(f"An entry may have {MAX_BLOCKED_LENGTH} characters. Put commas between several.")
        check_entry(entry)
    if len(_without(ctx.settings.blocked, entries)) + len(entries) > MAX_BLOCKED:
        raise Refusal(f"A server can block {MAX_BLOCKED:,} words. Unblock some first.")

    def change(settings: Settings) -> None:
        settings.blocked = _without(settings.blocked, entries) + entries

    await ctx.change(f"block {len(entries)}", change)
    if len(entries) == 1:
        return "Blocked. I won't learn or use any message with that in it."
    which = "both" if len(entries) == 2 else f"all {len(entries)}"
    return f"Blocked {which}. I won't learn or use any message with one of them in it."


@command("unblock", "Allow them again", permission=Permission.MODERATE, example="goose", is_personal=True)
async def unblock(ctx: CommandContext, word: Entries) -> str:
    require(ctx, Permission.MODERATE, "unblock")
    blocked = ctx.settings.blocked
    # An entry from before commas split them may hold one.
    entries = [word] if "," in word and word.casefold() in map(str.casefold, blocked) else _entries(word)
    if not (found := len(blocked) - len(_without(blocked, entries))):
        raise Refusal(f"This server has not blocked that. {hint(ctx, 'block')} sends you the list.")

    def change(settings: Settings) -> None:
        settings.blocked = _without(settings.blocked, entries)

    await ctx.change(f"unblock {found}", change)
    return "Unblocked." if found >= len(entries) else f"Unblocked {found} of those. The rest were not on the list."


def _entries(text: str) -> list[str]:
    """Split at commas and line breaks, each once."""
    entries = [" ".join(part.split()) for part in re.split(r"[,，、\n]", text)]
    return list({normalised(entry): entry for entry in entries if entry}.values())


def _without(blocked: list[str], entries: list[str]) -> list[str]:
    unwanted = set(map(normalised, entries))
    return [entry for entry in blocked if normalised(entry) not in unwanted]


async def _send_blocked(ctx: CommandContext) -> None:
    blocked = ctx.settings.blocked
    if len(blocked) <= _MOST_LISTED:
        await ctx.send_privately("Blocked in this server: " + (", ".join(map(code, blocked)) or "nothing."))
    else:
        listing = Upload("blocked.txt", BytesIO("\n".join(blocked).encode(errors="replace")))
        await ctx.send_privately(f"This server blocks {len(blocked):,} words and phrases.", listing)


@command(
    "forget",
    "Erase what I learned",
    permission=Permission.MODERATE,
    example="@member",
    details="Name what to forget: reply to a message, or give its link. If it is one of mine, I delete it and offer "
    "to erase its sources. With Manage Server, name a @member, a #channel or `server`.",
    is_personal=True,
)
async def forget(
    ctx: CommandContext,
    message: Annotated[MessageLink | None, Link("A link to the message")] = None,
    member: Annotated[Author | None, Member("Everything from this member")] = None,
    channel: Annotated[int | None, OneChannel("Everything in this channel")] = None,
    server: Annotated[bool, Flag("Everything in the server", "server")] = False,
) -> str | None:
    targets = [target for target in (message, member, channel, server or None) if target is not None]
    if len(targets) > 1:
        raise Refusal("Name one thing to forget at a time.")
    if targets and message is None:
        await _forget_much(ctx, member, channel)
        return None
    if link := message or (ctx.cue and ctx.cue.link):
        return await _forget_message(ctx, link)
    raise Refusal(COMMANDS["forget"].details)


async def _forget_message(ctx: CommandContext, link: MessageLink) -> str | None:
    channel = ctx.view.parent_of(link.channel_or_thread)  # Not known for an archived thread.
    require(ctx, Permission.MODERATE, "forget", channel)
    if await ctx.retract(link):
        ctx.record(f"delete reply {link.id}")
        return await _offer_sources(ctx, link)
    ctx.record(f"forget message {link.id}")
    outcome = await erase(ctx.service, ctx.server, Erasure("message", str(link.id), str(channel or "")))
    return unfinished(outcome) or "I have forgotten that message, and won't learn it again."


async def _offer_sources(ctx: CommandContext, reply: MessageLink) -> str | None:
    known = ctx.state.sources.get((reply.channel_or_thread, reply.id), [])
    sources = [source for source in known if ctx.has(Permission.MODERATE, channel_of(source.store))]
    if not sources:
        return f"I have deleted that reply, but can't trace its sources. {hint(ctx, 'block')} keeps a word out."

    async def agree(ctx: CommandContext) -> str:
        for source in sources:
            require(ctx, Permission.MODERATE, "forget", channel_of(source.store))
        ctx.record(f"forget the {len(sources)} sources of reply {reply.id}")
        outcome = await erase_sources(ctx.service, sources)
        return unfinished(outcome) or f"Erased {counted(len(sources), 'message')} from what I know."

    question = f"I have deleted that reply. Shall I also forget the {counted(len(sources), 'message')} behind it?"
    await ctx.confirm("\n".join([question, *(await cite(ctx, sources))[:_MOST_LINKS]]), "Erase", agree)
    return None


async def _forget_much(ctx: CommandContext, member: Author | None, channel: int | None) -> None:
    """A member's messages, a channel's or, with neither, the server's."""
    require(ctx, Permission.MANAGE, "forget")
    channels = [channel]
    if member is not None:
        name, event = f"from {ctx.view.member_label(member)} in this server", f"member {member}"
    elif channel is not None:
        name, event = f"in {ctx.view.channel_label(channel)} and its threads", f"channel {channel}"
        channels += [each.id for each in ctx.view.channels().values() if each.category == channel]
    else:
        name, event = "in this server", "server"

    async def agree(ctx: CommandContext) -> str:
        require(ctx, Permission.MANAGE, "forget")
        ctx.record(f"forget {event}")
        if member is not None:
            outcomes = [await erase_member(ctx.service, ctx.server, member)]
        else:
            erasures = [Erasure("channel", channel=str(each or "")) for each in channels]
            outcomes = [await erase(ctx.service, ctx.server, each) for each in erasures]
        return next(filter(None, map(unfinished, outcomes)), f"Erased everything I had learned {name}.")

    await ctx.confirm(f"Erase everything I have learned {name}? This cannot be undone.", "Erase", agree)
