"""Recognising a server whose channels are gated behind a role, so as to suggest `learn on @role`."""

import re

import discord
from discord.abc import GuildChannel

from markovcord.plugin.access import readable_by, role_can_read
from markovcord.settings import Settings

_STAFF_NAME = re.compile(r"\b(?:staff|mods?|moderators?|admins?|administrators?)\b", re.IGNORECASE)
_STAFF_PERMISSIONS = discord.Permissions.elevated().value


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
