"""Who may hear what: the one rule that keeps a channel's text among those who can read it. Doubt means no."""

from collections import defaultdict
from functools import cache, cached_property, lru_cache, reduce
from operator import or_
from typing import NamedTuple

import discord
from discord import Permissions
from discord.abc import GuildChannel

from markovcord.settings import Access, Location, Settings

_VIEW = Permissions(view_channel=True).value
_ADMINISTRATOR = Permissions(administrator=True).value
_TO_READ = {"View Channel": _VIEW, "Read Message History": Permissions(read_message_history=True).value}
_TO_READ_VOICE = _TO_READ | {"Connect": Permissions(connect=True).value}
_RELEVANT = sum(_TO_READ_VOICE.values())
_SPOILER_CHANNEL = 1 << 21
_MOST_ROLES = 30  # Of each kind, to pair up when looking for a role to name.
_OBFUSCATED_NAME = "___hidden___"

Overwrite = tuple[int, int]  # Allowed, denied.
_NONE: Overwrite = (0, 0)


class Audience:
    """Everyone who can view a channel, as permissions stand now."""

    def __init__(self, here: GuildChannel, settings: Settings) -> None:
        self._here, self._settings = here, settings
        self._granted, self._shares = _granted(here.guild), Shares(here.guild, settings)
        self._access = self._access_to(here)

    def may_hear(self, source: GuildChannel) -> bool:
        """Whether the text of `source` may be used in front of them."""
        if not self.could_share(source):
            return False
        if source.id == self._here.id and location_of(source).look_up(self._settings.learning, False):
            return True  # `learn on` accepts that some who view a channel cannot read its history.
        return self._shares.holds(source) or not self._anyone_is_shut_out(source, self._access)

    def could_share(self, source: GuildChannel) -> bool:
        """Whether nothing stands in the way but who can read `source`."""
        # Discord replaces the overwrites of a channel that the bot cannot view, so its audience is unknown.
        if source.guild.id != self._here.guild.id or not is_visible(self._here) or not is_visible(source):
            return False
        if source.id == self._here.id:
            return True
        return (_is_age_restricted(self._here) or not _is_age_restricted(source)) and not _is_spoiler(source)

    def roles_shut_out(self, source: GuildChannel) -> list[int]:
        """The roles that can leave their holder able to view this channel and not to read `source`."""
        guild, here, there = source.guild, self._access, self._access_to(source)

        def is_shut_out(*roles: int) -> bool:
            can_view = _held(guild.id, here, roles) & _VIEW
            return bool(can_view and _reading_bits(source) & ~_held(guild.id, there, roles))

        if is_shut_out():
            return [guild.id]
        roles = [role for role in self._granted if role != guild.id]
        if alone := list(filter(is_shut_out, roles)):
            return alone
        # In a gated server it takes two: one role to get in, and one that is denied.
        denied = [role for role in roles if there.role_overwrites.get(role, _NONE)[1]]
        ways_in = [role for role in roles if _held(guild.id, here, (role,)) & _VIEW][:_MOST_ROLES]
        return [role for role in denied[:_MOST_ROLES] if any(is_shut_out(role, other) for other in ways_in)]

    def hides_history(self, channel: GuildChannel) -> bool:
        """Whether someone could view that channel and not read its history."""
        return is_visible(channel) and self._anyone_is_shut_out(channel, self._access_to(channel))

    def _access_to(self, channel: GuildChannel) -> Access:
        return Access(self._granted, *_overwrites(channel))

    def _anyone_is_shut_out(self, source: GuildChannel, viewers: Access) -> bool:
        effects = _effects(source.guild, viewers, self._access_to(source))
        return effects is not None and any(_may_lack(_VIEW, bit, *effects) for bit in _needed(source).values())


class Shares:
    """The channels that admins have shared, checked against permissions as they stand now."""

    def __init__(self, guild: discord.Guild, settings: Settings) -> None:
        self._guild, self._settings = guild, settings

    def holds(self, channel: GuildChannel) -> bool:
        """Whether it or its category was shared, and nobody can have lost a permission to read it since."""
        if (then := location_of(channel).look_up(self._settings.shared, None)) is None:
            return False
        if (now := self.access_to(channel)) == then or (effects := _effects(self._guild, then, now)) is None:
            return True
        return not any(_may_lack(bit, bit, *effects) for bit in _needed(channel).values())

    def has_lapsed(self, channel: GuildChannel) -> bool:
        return location_of(channel).look_up(self._settings.shared, None) is not None and not self.holds(channel)

    def access_to(self, channel: GuildChannel) -> Access:
        """A record of who can read the channel now."""
        return Access(self._granted, *_overwrites(channel))

    @cached_property
    def _granted(self) -> dict[int, int]:
        """Without the roles that add nothing to @everyone, to keep the record short."""
        granted = _granted(self._guild)
        to_everyone = granted.get(self._guild.id, _RELEVANT)
        return {self._guild.id: to_everyone} | {role: bits for role, bits in granted.items() if bits & ~to_everyone}


def location_of(channel: GuildChannel) -> Location:
    return Location(channel.id, channel.category_id)


def learns_in(settings: Settings, channel: GuildChannel) -> bool:
    return settings.is_learning(location_of(channel), is_public(settings, channel))


def is_public(settings: Settings, channel: GuildChannel) -> bool:
    """Whether @everyone, or a role that the admins count as everyone, can read it with its history."""
    return any(role_can_read(role, channel) for role in (channel.guild.id, *settings.public_roles))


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
        granted = (role.guild.default_role.permissions.value | role.permissions.value) & _RELEVANT
        own = {channel.id: _can_read(channel, granted, role.id) for channel in overwritten[role.id]}
        return (without_overwrites(granted) - own.keys()) | {id for id, is_readable in own.items() if is_readable}

    return {role: of(role) for role in roles}


def _can_read(channel: GuildChannel, granted: int, role: int | None) -> bool:
    everyone = channel.guild.id
    own = {each.id: (each.allow, each.deny) for each in channel._overwrites if each.id in (everyone, role)}
    return not _reading_bits(channel) & ~_resolve(granted, own.get(everyone, _NONE), own.get(role or 0, _NONE))


def is_visible(channel: GuildChannel) -> bool:
    """Whether the bot can view it, and so has its true overwrites and hears its deletes."""
    return channel.name != _OBFUSCATED_NAME and channel.permissions_for(channel.guild.me).view_channel


def lacking(channel: GuildChannel, member: discord.Member) -> list[str]:
    """The permissions that the member still needs to read the channel's history."""
    held = channel.permissions_for(member).value
    return [name for name, bit in _needed(channel).items() if not held & bit]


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
) -> tuple[_Effect, frozenset[_Effect], frozenset[_Effect]] | None:
    """Those of @everyone, of the other roles and of single members. None if everyone is an administrator."""
    if guild.default_role.permissions.administrator:
        return None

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


def _held(everyone: int, access: Access, roles: tuple[int, ...]) -> int:
    """The permissions of a member with exactly these roles."""
    granted, allowed, denied = access.granted.get(everyone, 0), 0, 0
    for role in roles:
        allow, deny = access.role_overwrites.get(role, _NONE)
        granted, allowed, denied = granted | access.granted[role], allowed | allow, denied | deny
    return _resolve(granted, access.role_overwrites.get(everyone, _NONE), (allowed, denied))


def _resolve(granted: int, *overwrites: Overwrite) -> int:
    return reduce(lambda bits, overwrite: bits & ~overwrite[1] | overwrite[0], overwrites, granted)


def _granted(guild: discord.Guild) -> dict[int, int]:
    """By role, for those whose holders a channel can shut out."""
    return {role.id: role.permissions.value & _RELEVANT for role in guild.roles if not _is_exempt(role)}


def _overwrites(channel: GuildChannel) -> tuple[dict[int, Overwrite], dict[int, Overwrite]]:
    """Those of roles, and those of members. The public `overwrites` would stall the event loop in a large server."""
    roles, members = {}, {}
    for each in channel._overwrites:
        bits = each.allow & _RELEVANT, each.deny & _RELEVANT
        if (role := channel.guild.get_role(each.id)) is None:
            members[each.id] = bits
        elif not _is_exempt(role):
            roles[each.id] = bits
    return roles, members


def _is_exempt(role: discord.Role) -> bool:
    """Administrators read everything, and nobody but the bot can hold the bot's own role."""
    return role.permissions.administrator or (role.tags is not None and role.tags.bot_id == role.guild.me.id)


def _needed(channel: GuildChannel) -> dict[str, int]:
    return _TO_READ_VOICE if isinstance(channel, discord.VoiceChannel | discord.StageChannel) else _TO_READ


def _reading_bits(channel: GuildChannel) -> int:
    return sum(_needed(channel).values())


def _is_age_restricted(channel: GuildChannel) -> bool:
    return bool(getattr(channel, "nsfw", False))


def _is_spoiler(channel: GuildChannel) -> bool:
    """discord.py keeps the flags of forums only."""
    return isinstance(channel, discord.ForumChannel) and bool(channel.flags.value & _SPOILER_CHANNEL)
