"""Who may hear what: the one rule that keeps a channel's text among those who can read it. Doubt means no."""

import re
from functools import cached_property

import discord
from discord.abc import GuildChannel

from markovcord.plugin.access import (
    RELEVANT,
    VIEW,
    could_lack,
    granted_by_role,
    held_with,
    needed_to_read,
    overwrites_of,
    readable_by,
    reading_bits,
    role_can_read,
)
from markovcord.settings import Access, Location, Settings

_SPOILER_CHANNEL = 1 << 21
_MOST_ROLES = 30  # Of each kind, to pair up when looking for a role to name.
_OBFUSCATED_NAME = "___hidden___"
_STAFF_NAME = re.compile(r"\b(?:staff|mods?|moderators?|admins?|administrators?)\b", re.IGNORECASE)
_STAFF_PERMISSIONS = discord.Permissions.elevated().value


class Audience:
    """Everyone who can view a channel, as permissions stand now."""

    def __init__(self, here: GuildChannel, settings: Settings) -> None:
        self._here, self._settings = here, settings
        self._granted, self._shares = granted_by_role(here.guild), Shares(here.guild, settings)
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
            can_view = held_with(guild.id, here, roles) & VIEW
            return bool(can_view and reading_bits(source) & ~held_with(guild.id, there, roles))

        if is_shut_out():
            return [guild.id]
        roles = [role for role in self._granted if role != guild.id]
        if alone := list(filter(is_shut_out, roles)):
            return alone
        # In a gated server it takes two: one role to get in, and one that is denied.
        denied = [role for role, (_, deny) in there.role_overwrites.items() if deny and role != guild.id]
        ways_in = [role for role in roles if held_with(guild.id, here, (role,)) & VIEW][:_MOST_ROLES]
        return [role for role in denied[:_MOST_ROLES] if any(is_shut_out(role, other) for other in ways_in)]

    def hides_history(self, channel: GuildChannel) -> bool:
        """Whether someone could view that channel and not read its history."""
        return is_visible(channel) and self._anyone_is_shut_out(channel, self._access_to(channel))

    def _access_to(self, channel: GuildChannel) -> Access:
        return Access(self._granted, *overwrites_of(channel))

    def _anyone_is_shut_out(self, source: GuildChannel, viewers: Access) -> bool:
        pairs = [(VIEW, bit) for bit in needed_to_read(source).values()]
        return could_lack(source.guild, viewers, self._access_to(source), pairs)


class Shares:
    """The channels that admins have shared, checked against permissions as they stand now."""

    def __init__(self, guild: discord.Guild, settings: Settings) -> None:
        self._guild, self._settings = guild, settings

    def holds(self, channel: GuildChannel) -> bool:
        """Whether it or its category was shared, and nobody can have lost a permission to read it since."""
        if (then := location_of(channel).look_up(self._settings.shared, None)) is None:
            return False
        now, pairs = self.access_to(channel), [(bit, bit) for bit in needed_to_read(channel).values()]
        return now == then or not could_lack(self._guild, then, now, pairs)

    def has_lapsed(self, channel: GuildChannel) -> bool:
        return location_of(channel).look_up(self._settings.shared, None) is not None and not self.holds(channel)

    def access_to(self, channel: GuildChannel) -> Access:
        """A record of who can read the channel now."""
        return Access(self._granted, *overwrites_of(channel))

    @cached_property
    def _granted(self) -> dict[int, int]:
        """Without the roles that add nothing to @everyone, to keep the record short."""
        granted = granted_by_role(self._guild)
        to_everyone = granted.get(self._guild.id, RELEVANT)
        return {self._guild.id: to_everyone} | {role: bits for role, bits in granted.items() if bits & ~to_everyone}


def location_of(channel: GuildChannel) -> Location:
    return Location(channel.id, channel.category_id)


def learns_in(settings: Settings, channel: GuildChannel) -> bool:
    return settings.is_learning(location_of(channel), is_public(settings, channel))


def is_public(settings: Settings, channel: GuildChannel) -> bool:
    """Whether @everyone, or a role that the admins count as everyone, can read it with its history."""
    return any(role_can_read(role, channel) for role in (channel.guild.id, *settings.public_roles))


def is_visible(channel: GuildChannel) -> bool:
    """Whether the bot can view it, and so has its true overwrites and hears its deletes."""
    return channel.name != _OBFUSCATED_NAME and channel.permissions_for(channel.guild.me).view_channel


def lacking(channel: GuildChannel, member: discord.Member) -> list[str]:
    """The permissions that the member still needs to read the channel's history."""
    held = channel.permissions_for(member).value
    return [name for name, bit in needed_to_read(channel).items() if not held & bit]


def _is_age_restricted(channel: GuildChannel) -> bool:
    return bool(getattr(channel, "nsfw", False))


def _is_spoiler(channel: GuildChannel) -> bool:
    """discord.py keeps the flags of forums only."""
    return isinstance(channel, discord.ForumChannel) and bool(channel.flags.value & _SPOILER_CHANNEL)


# Recognising a server whose channels are gated behind a role, so as to suggest `learn on @role`


def gated_channels(guild: discord.Guild) -> list[GuildChannel]:
    """Those that @everyone cannot read."""
    channels = [channel for channel in guild.channels if not isinstance(channel, discord.CategoryChannel)]
    return [channel for channel in channels if not role_can_read(guild.id, channel)]


def member_role(settings: Settings, guild: discord.Guild) -> discord.Role | None:
    """A guess, since members are not listed: a role without powers that opens as many channels as are public."""
    if settings.public_roles:
        return None
    gated = gated_channels(guild)
    public = len(guild.channels) - len(guild.categories) - len(gated)
    opened = readable_by(list(filter(_may_be_for_everyone, guild.roles)), gated)
    opened = {role: channels for role, channels in opened.items() if len(channels) >= max(public, 1)}

    def is_trusted_further(channels: set[int]) -> bool:
        """As staff are, who read all that members do and some more."""
        return any(other < channels and 2 * len(other) >= len(channels) for other in opened.values())

    least = [role for role, channels in opened.items() if not is_trusted_further(channels)]
    return max(least, key=lambda role: len(opened[role]), default=None)


def _may_be_for_everyone(role: discord.Role) -> bool:
    powers = role.permissions.value & _STAFF_PERMISSIONS & ~role.guild.default_role.permissions.value
    return not (role.is_default() or role.managed or powers or _STAFF_NAME.search(role.name))
