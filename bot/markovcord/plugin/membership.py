"""Joining and leaving servers."""

import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

import discord

from markovcord.commands.privacy import notice
from markovcord.plugin.output import sending
from markovcord.plugin.tasks import DISCORD_ERRORS
from markovcord.service import bookmark
from markovcord.service.core import Service
from markovcord.settings import Settings
from wordchain.errors import StoreError

_NEWLY = timedelta(days=7)  # An invitation accepted while the bot was offline still gets the notice.


async def arrive(service: Service, guild: discord.Guild, prefix: str, *, was_invited: bool) -> None:
    """Note that the bot is in the server, which calls off any erasure of it, and greet a new one."""
    before = service.settings.get(guild.id)
    if before.joined_as == guild.me.id and before.removed_at is None:
        return

    def change(settings: Settings) -> None:
        settings.joined_as, settings.removed_at = guild.me.id, None

    with suppress(StoreError):  # It holds in memory, and is saved later.
        await service.update(guild.id, change)
    joined_at = guild.me.joined_at
    if was_invited or (joined_at and discord.utils.utcnow() - joined_at < _NEWLY):
        await _greet(guild, prefix)


async def leave(service: Service, server: int) -> None:
    """Start the seven days. Nothing said while the bot is away is fetched if it comes back."""
    now = time.time()

    def change(settings: Settings) -> None:
        settings.removed_at, settings.training = settings.removed_at or now, []

    await service.update(server, change)
    await service.writer.flush(server)
    for path in service.folder.stores(server):
        with suppress(StoreError):
            await service.writer.write(path, bookmark.drop)


async def find_removals(service: Service, bot: discord.Client, servers: Iterable[int]) -> None:
    """Notice servers that removed the bot while it was offline. Discord still lists one that is merely down."""
    for server in servers:
        with suppress(StoreError):
            settings = service.settings.get(server)
            was_here = bot.user is not None and settings.joined_as == bot.user.id and settings.removed_at is None
            if was_here and bot.get_guild(server) is None:
                await leave(service, server)


async def _greet(guild: discord.Guild, prefix: str) -> None:
    rooms = filter(None, [guild.system_channel, *guild.text_channels])
    usable = [room for room in rooms if room.permissions_for(guild.me).send_messages]
    if usable:
        with suppress(*DISCORD_ERRORS):
            room = max(usable, key=lambda room: room.permissions_for(guild.default_role).view_channel)
            await room.send(**sending(notice(prefix)))
