"""Who may hear what: the one rule that keeps a channel's text among those who can read it."""

from functools import reduce
from operator import or_
from typing import NamedTuple

import discord
from discord import Permissions
from discord.abc import GuildChannel

_VIEW = Permissions(view_channel=True).value
_READ = Permissions(view_channel=True, read_message_history=True).value
_CONNECT = Permissions(connect=True).value
_RELEVANT = _READ | _CONNECT
_SPOILER_CHANNEL = 1 << 21

Overwrite = tuple[int, int]  # Allowed, denied.
_NONE: Overwrite = (0, 0)


class _Roles(NamedTuple):
    """All that a set of roles does to the two channels. A further role can only add bits."""

    granted: int = 0
    allowed_here: int = 0
    denied_here: int = 0
    allowed_there: int = 0
    denied_there: int = 0


def may_hear(source: GuildChannel, here: GuildChannel) -> bool:
    """Whether everyone who can view `here` can read `source`, with its history, as permissions stand now."""
    if source.id == here.id:
        return True
    return (
        source.guild.id == here.guild.id
        and source.permissions_for(source.guild.me).view_channel
        and (_is_age_restricted(here) or not _is_age_restricted(source))
        and not _is_spoiler(source)
        and not _anyone_is_shut_out(source, here)
    )


def can_read(channel: GuildChannel, member: discord.Member) -> bool:
    return channel.permissions_for(member).value & _needed(channel) == _needed(channel)


def is_open(channel: GuildChannel) -> bool:
    return channel.permissions_for(channel.guild.default_role).view_channel


def _anyone_is_shut_out(source: GuildChannel, here: GuildChannel) -> bool:
    """Members are not known, so try every combination of roles, with every member overwrite and with none."""
    guild, needed = here.guild, _needed(source)
    if guild.default_role.permissions.administrator:
        return False
    near, far = _overwrites(here), _overwrites(source)
    combinations = {_Roles(guild.default_role.permissions.value & _RELEVANT)}
    effects = {
        _Roles(role.permissions.value & _RELEVANT, *near.get(role.id, _NONE), *far.get(role.id, _NONE))
        for role in guild.roles
        if not (role.is_default() or role.permissions.administrator)
    }
    for effect in effects:
        combinations |= {_Roles(*map(or_, roles, effect)) for roles in combinations}
    members = {id for id in {*near, *far} if not guild.get_role(id)} - {guild.me.id, guild.owner_id}
    personal = {(_NONE, _NONE), *((near.get(id, _NONE), far.get(id, _NONE)) for id in members)}
    return any(
        _resolve(roles.granted, near.get(guild.id, _NONE), roles[1:3], own_here) & _VIEW
        and _resolve(roles.granted, far.get(guild.id, _NONE), roles[3:5], own_there) & needed != needed
        for roles in combinations
        for own_here, own_there in personal
    )


def _resolve(granted: int, *overwrites: Overwrite) -> int:
    return reduce(lambda bits, overwrite: bits & ~overwrite[1] | overwrite[0], overwrites, granted)


def _overwrites(channel: GuildChannel) -> dict[int, Overwrite]:
    pairs = {target.id: overwrite.pair() for target, overwrite in channel.overwrites.items()}
    return {id: (allow.value & _RELEVANT, deny.value & _RELEVANT) for id, (allow, deny) in pairs.items()}


def _needed(channel: GuildChannel) -> int:
    return _READ | _CONNECT if isinstance(channel, discord.VoiceChannel | discord.StageChannel) else _READ


def _is_age_restricted(channel: GuildChannel) -> bool:
    return bool(getattr(channel, "nsfw", False))


def _is_spoiler(channel: GuildChannel) -> bool:
    return bool(getattr(channel, "_flags", 0) & _SPOILER_CHANNEL)
