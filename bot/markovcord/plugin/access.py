"""Discord's permission arithmetic, for members whom the bot cannot list: who could view or read a channel."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache, reduce
from operator import or_
from typing import NamedTuple

import discord
from discord import Permissions
from discord.abc import GuildChannel

from markovcord.settings import Access

VIEW = Permissions(view_channel=True).value
_ADMINISTRATOR = Permissions(administrator=True).value
_TO_READ = {"View Channel": VIEW, "Read Message History": Permissions(read_message_history=True).value}
_TO_READ_VOICE = _TO_READ | {"Connect": Permissions(connect=True).value}
RELEVANT = sum(_TO_READ_VOICE.values())

Overwrite = tuple[int, int]  # Allowed, denied.
_NONE: Overwrite = (0, 0)


def could_lack(guild: discord.Guild, here: Access, there: Access, bits: Iterable[tuple[int, int]]) -> bool:
    """Whether anyone could hold the first permission of some pair here, and lack the second there."""
    if guild.default_role.permissions.administrator:
        return False
    effects = _effects(guild, here, there)
    return any(_may_lack(bit_here, bit_there, *effects) for bit_here, bit_there in bits)


def role_can_read(role_id: int, channel: GuildChannel) -> bool:
    """For a member with no other role. This is asked for every message, and `permissions_for` is slow."""
    guild = channel.guild
    if (role := guild.get_role(role_id)) is None:
        return False
    granted = guild.default_role.permissions.value | role.permissions.value
    if granted & _ADMINISTRATOR:
        return role_id == guild.id  # A role that has become an administrator's must not make every channel public.
    return _can_read(channel, granted, role_id)


def readable_by(roles: list[discord.Role], channels: list[GuildChannel]) -> dict[discord.Role, set[int]]:
    """As `role_can_read`, for hundreds of each. Roles differ only in what they grant and where they are overwritten."""
    overwritten: dict[int, list[GuildChannel]] = defaultdict(list)
    for channel in channels:
        for each in channel._overwrites:
            overwritten[each.id].append(channel)

    @cache
    def without_overwrites(granted: int) -> set[int]:
        return {channel.id for channel in channels if _can_read(channel, granted, None)}

    def of(role: discord.Role) -> set[int]:
        granted = (role.guild.default_role.permissions.value | role.permissions.value) & RELEVANT
        own = {channel.id: _can_read(channel, granted, role.id) for channel in overwritten[role.id]}
        return (without_overwrites(granted) - own.keys()) | {id for id, is_readable in own.items() if is_readable}

    return {role: of(role) for role in roles}


def _can_read(channel: GuildChannel, granted: int, role: int | None) -> bool:
    everyone = channel.guild.id
    own = {each.id: (each.allow, each.deny) for each in channel._overwrites if each.id in (everyone, role)}
    return not reading_bits(channel) & ~_resolve(granted, own.get(everyone, _NONE), own.get(role or 0, _NONE))


def held_with(everyone: int, access: Access, roles: tuple[int, ...]) -> int:
    """The permissions of a member with exactly these roles."""
    granted, allowed, denied = access.granted.get(everyone, 0), 0, 0
    for role in roles:
        allow, deny = access.role_overwrites.get(role, _NONE)
        granted, allowed, denied = granted | access.granted[role], allowed | allow, denied | deny
    return _resolve(granted, access.role_overwrites.get(everyone, _NONE), (allowed, denied))


def granted_by_role(guild: discord.Guild) -> dict[int, int]:
    """By role, for those whose holders a channel can shut out."""
    return {role.id: role.permissions.value & RELEVANT for role in guild.roles if not _is_exempt(role)}


def overwrites_of(channel: GuildChannel) -> tuple[dict[int, Overwrite], dict[int, Overwrite]]:
    """Those of roles, and those of members. The public `overwrites` would stall the event loop in a large server."""
    roles, members = {}, {}
    for each in channel._overwrites:
        bits = each.allow & RELEVANT, each.deny & RELEVANT
        if each.is_member():
            members[each.id] = bits
        elif (role := channel.guild.get_role(each.id)) and not _is_exempt(role):
            roles[each.id] = bits
    return roles, members


def needed_to_read(channel: GuildChannel) -> dict[str, int]:
    return _TO_READ_VOICE if isinstance(channel, discord.VoiceChannel | discord.StageChannel) else _TO_READ


def reading_bits(channel: GuildChannel) -> int:
    return sum(needed_to_read(channel).values())


class _Effect(NamedTuple):
    """All that a member's roles, or their own overwrites, do to two channels. A further role can only add bits."""

    granted_here: int = 0
    allowed_here: int = 0
    denied_here: int = 0
    granted_there: int = 0
    allowed_there: int = 0
    denied_there: int = 0

    def only(self, here: int, there: int) -> "_Effect":
        return _Effect(*(bits & here for bits in self[:3]), *(bits & there for bits in self[3:]))


def _effects(
    guild: discord.Guild, here: Access, there: Access
) -> tuple[_Effect, frozenset[_Effect], frozenset[_Effect]]:
    """Those of @everyone, of the other roles and of single members."""

    def of_role(role: int) -> _Effect:
        return _Effect(
            here.granted.get(role, 0),
            *here.role_overwrites.get(role, _NONE),
            there.granted.get(role, 0),
            *there.role_overwrites.get(role, _NONE),
        )

    def of_member(member: int) -> _Effect:
        return _Effect(0, *here.member_overwrites.get(member, _NONE), 0, *there.member_overwrites.get(member, _NONE))

    overwritten = here.role_overwrites.keys() | there.role_overwrites.keys()
    plain = {(bits, there.granted.get(role, 0)) for role, bits in here.granted.items() if role not in overwritten}
    roles = {of_role(role) for role in overwritten - {guild.id}}
    roles.update(_Effect(granted_here=bits_here, granted_there=bits_there) for bits_here, bits_there in plain)
    members = (here.member_overwrites.keys() | there.member_overwrites.keys()) - {guild.me.id, guild.owner_id}
    return of_role(guild.id), frozenset(roles), frozenset(map(of_member, members))


@lru_cache(1024)
def _may_lack(
    bit_here: int, bit_there: int, everyone: _Effect, roles: frozenset[_Effect], members: frozenset[_Effect]
) -> bool:
    """Whether someone could hold one permission here and lack the other there.

    Members are not known, so this tries every combination of roles, with each member's overwrites and with none.
    """
    combinations = {_Effect(granted_here=everyone.granted_here, granted_there=everyone.granted_there)}
    for role in {role.only(bit_here, bit_there) for role in roles}:
        combinations |= {_Effect(*map(or_, held, role)) for held in combinations}
    return any(
        _resolve(held.granted_here, everyone[1:3], held[1:3], own[1:3]) & bit_here
        and not _resolve(held.granted_there, everyone[4:6], held[4:6], own[4:6]) & bit_there
        for own in {_Effect(), *(member.only(bit_here, bit_there) for member in members)}
        for held in combinations
    )


def _resolve(granted: int, *overwrites: Overwrite) -> int:
    return reduce(lambda bits, overwrite: bits & ~overwrite[1] | overwrite[0], overwrites, granted)


def _is_exempt(role: discord.Role) -> bool:
    """Administrators read everything, and nobody but the bot can hold the bot's own role."""
    return role.permissions.administrator or (role.tags is not None and role.tags.bot_id == role.guild.me.id)
