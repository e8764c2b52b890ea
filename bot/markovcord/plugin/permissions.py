"""Who may hear what: the one rule that keeps a channel's text among those who can read it."""

from functools import lru_cache, reduce
from operator import or_
from typing import NamedTuple

import discord
from discord import Permissions
from discord.abc import GuildChannel

_VIEW = Permissions(view_channel=True).value
_ADMINISTRATOR = Permissions(administrator=True).value
_TO_READ = {"View Channel": _VIEW, "Read Message History": Permissions(read_message_history=True).value}
_TO_READ_VOICE = _TO_READ | {"Connect": Permissions(connect=True).value}
_RELEVANT = sum(_TO_READ_VOICE.values())
_SPOILER_CHANNEL = 1 << 21

Overwrite = tuple[int, int]  # Allowed, denied.
_NONE: Overwrite = (0, 0)


class _Effect(NamedTuple):
    """All that a member's roles, or their own overwrites, do to two channels. A further role can only add bits."""

    granted: int = 0
    allowed_here: int = 0
    denied_here: int = 0
    allowed_there: int = 0
    denied_there: int = 0

    def only(self, here: int, there: int) -> "_Effect":
        return _Effect(
            *(bits & mask for bits, mask in zip(self, (here | there, here, here, there, there), strict=True))
        )


class Audience:
    """Everyone who can view a channel, as permissions stand now."""

    def __init__(self, here: GuildChannel) -> None:
        self._here, self._overwrites = here, _overwrites(here)
        self._roles = {role.id: role.permissions for role in here.guild.roles}
        self._grants = {id: role.value & _RELEVANT for id, role in self._roles.items() if not role.administrator}

    def may_hear(self, source: GuildChannel) -> bool:
        """Whether they can all read `source`, with its history."""
        if source.id == self._here.id:
            return True
        return (
            source.guild.id == self._here.guild.id
            and source.permissions_for(source.guild.me).view_channel
            and (_is_age_restricted(self._here) or not _is_age_restricted(source))
            and not _is_spoiler(source)
            and not self._anyone_is_shut_out(source)
        )

    def _anyone_is_shut_out(self, source: GuildChannel) -> bool:
        guild, near, far = source.guild, self._overwrites, _overwrites(source)
        if guild.id not in self._grants:  # Everyone is an administrator.
            return False

        def effect(id: int) -> _Effect:
            return _Effect(self._grants.get(id, 0), *near.get(id, _NONE), *far.get(id, _NONE))

        named = near.keys() | far.keys()
        roles = {effect(id) for id in (named & self._grants.keys()) - {guild.id}}
        roles.update(map(_Effect, {granted for id, granted in self._grants.items() if id not in named}))
        members = frozenset(map(effect, named - self._roles.keys() - {guild.me.id, guild.owner_id}))
        return any(_may_lack(bit, effect(guild.id), frozenset(roles), members) for bit in _needed(source).values())


def lacking(channel: GuildChannel, member: discord.Member) -> list[str]:
    """The permissions that the member still needs to read the channel's history."""
    held = channel.permissions_for(member).value
    return [name for name, bit in _needed(channel).items() if not held & bit]


def is_open(channel: GuildChannel) -> bool:
    """Whether @everyone can view it. That is asked for every message, and `permissions_for` is slow."""
    everyone = channel.guild.default_role
    held = granted = everyone.permissions.value
    for each in channel._overwrites:
        if each.id == everyone.id:
            held = _resolve(granted, (each.allow, each.deny))
    return bool(held & _VIEW or granted & _ADMINISTRATOR)


@lru_cache(1024)
def _may_lack(bit: int, everyone: _Effect, roles: frozenset[_Effect], members: frozenset[_Effect]) -> bool:
    """Whether someone could view here and lack a permission there.

    Members are not known, so this tries every combination of roles, with each member's overwrites and with none.
    """
    combinations = {_Effect(everyone.granted)}
    for role in {role.only(_VIEW, bit) for role in roles}:
        combinations |= {_Effect(*map(or_, held, role)) for held in combinations}
    return any(
        _resolve(held.granted, everyone[1:3], held[1:3], own[1:3]) & _VIEW
        and not _resolve(held.granted, everyone[3:5], held[3:5], own[3:5]) & bit
        for own in {_Effect(), *(member.only(_VIEW, bit) for member in members)}
        for held in combinations
    )


def _resolve(granted: int, *overwrites: Overwrite) -> int:
    return reduce(lambda bits, overwrite: bits & ~overwrite[1] | overwrite[0], overwrites, granted)


def _overwrites(channel: GuildChannel) -> dict[int, Overwrite]:
    # The public `overwrites` is so slow that a large server would stall the event loop.
    return {each.id: (each.allow & _RELEVANT, each.deny & _RELEVANT) for each in channel._overwrites}


def _needed(channel: GuildChannel) -> dict[str, int]:
    return _TO_READ_VOICE if isinstance(channel, discord.VoiceChannel | discord.StageChannel) else _TO_READ


def _is_age_restricted(channel: GuildChannel) -> bool:
    return bool(getattr(channel, "nsfw", False))


def _is_spoiler(channel: GuildChannel) -> bool:
    """discord.py keeps the flags of forums only."""
    return isinstance(channel, discord.ForumChannel) and bool(channel.flags.value & _SPOILER_CHANNEL)
