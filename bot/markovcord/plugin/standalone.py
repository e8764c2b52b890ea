"""markovcord as a bot of its own."""

import asyncio
import signal
import sys
from typing import Any, cast

import aiohttp
import discord
from discord.ext import commands

from markovcord import heartbeat
from markovcord.config import Config
from markovcord.exits import Exit, Failure
from markovcord.folder import DataFolder
from markovcord.plugin.cog import Markovcord
from markovcord.service.health import log, log_failure

PORTAL = "https://discord.com/developers/applications"

_PERMISSIONS = discord.Permissions(
    view_channel=True, send_messages=True, send_messages_in_threads=True, read_message_history=True, attach_files=True
)
_BAD_TOKEN = f"Discord refused the token. Reset it under Bot at {PORTAL}, and set DISCORD_TOKEN to the new one."
_NO_INTENT = f"The Message Content intent is off. Turn it on under Bot, Privileged Gateway Intents, at {PORTAL}."


class Bot(commands.AutoShardedBot):
    def __init__(self, config: Config, shards: list[int] | None, shard_count: int | None) -> None:
        sharding: dict[str, Any] = {"shard_ids": shards, "shard_count": shard_count}
        super().__init__(
            self._prefix_for,
            intents=discord.Intents(guilds=True, guild_messages=True, message_content=True),
            allowed_mentions=discord.AllowedMentions.none(),
            activity=discord.CustomActivity(f"{config.prefix}help or /{config.tools_name} help"),
            help_command=None,
            case_insensitive=True,
            max_messages=None,
            **sharding,
        )
        self._config, self._cog = config, Markovcord(cast(commands.Bot, self), config, is_standalone=True)

    def _prefix_for(self, _: object, message: discord.Message) -> str:
        settings = self._cog.service.readable_settings(message.guild.id) if message.guild else None
        return settings.prefix if settings and settings.prefix else self._config.prefix

    def state(self) -> str:
        """For `markovcord health`."""
        if not self.is_ready() or any(shard.is_closed() for shard in self.shards.values()):
            return "not connected to Discord"
        if not self._cog.service.health.is_writing():
            return "unable to write to its data folder"
        return heartbeat.HEALTHY

    async def setup_hook(self) -> None:
        await self.add_cog(self._cog)
        print(f"Invite the bot: {invite_link(self)}", flush=True)
        if 0 in (self.shard_ids or [0]):
            try:
                await self.tree.sync()
            except discord.HTTPException as error:
                log.warning("Could not update the slash commands: %s", error)

    async def on_ready(self) -> None:
        log.info("Ready as %s in %d servers, with data in %s.", self.user, len(self.guilds), self._config.data_dir)

    async def on_command_error(self, _: commands.Context[Any], error: commands.CommandError, /) -> None:
        if not isinstance(error, commands.CommandNotFound):
            log_failure("run a command", error.__cause__ or error)


def invite_link(client: discord.Client) -> str:
    return discord.utils.oauth_url(client.application_id or 0, permissions=_PERMISSIONS)


async def serve(config: Config, token: str, shards: list[int] | None, shard_count: int | None) -> None:
    """Run until a signal asks it to stop, then write what is waiting and close."""
    DataFolder(config.data_dir).prepare()
    async with Bot(config, shards, shard_count) as bot:
        running = asyncio.create_task(bot.start(token))
        beating = asyncio.create_task(heartbeat.keep_beating(config.data_dir, bot.state))
        _cancel_on_signals(running)
        await asyncio.wait([running])
        beating.cancel()
        await asyncio.wait([beating])
        if not running.cancelled() and (error := running.exception()):
            raise _explained(error)


def _cancel_on_signals(task: asyncio.Task[None]) -> None:
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":  # Its event loop has no signal handlers.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
    else:
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, task.cancel)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As it is under nohup.
            loop.add_signal_handler(signal.SIGHUP, task.cancel)


async def examine(token: str) -> str:
    """Check the token and the intent without connecting to the gateway. Returns the invite link."""
    async with discord.Client(intents=discord.Intents.none()) as client:
        try:
            await client.login(token)
        except Exception as error:
            raise _explained(error) from None
        flags = client.application.flags if client.application else client.application_flags
        if not (flags.gateway_message_content or flags.gateway_message_content_limited):
            raise Failure(Exit.NO_INTENT, _NO_INTENT)
        return invite_link(client)


def _explained(error: BaseException) -> BaseException:
    code = error.code if isinstance(error, discord.ConnectionClosed) else None
    if isinstance(error, discord.LoginFailure) or code == 4004:
        return Failure(Exit.BAD_TOKEN, _BAD_TOKEN)
    if isinstance(error, discord.PrivilegedIntentsRequired):
        return Failure(Exit.NO_INTENT, _NO_INTENT)
    if code in (4010, 4011):
        return Failure(Exit.USAGE, "Discord refused the shards. Raise --shard-count, or leave it out.")
    if isinstance(error, aiohttp.ClientError | OSError | discord.DiscordException):
        return Failure(Exit.FAILED, f"Could not reach Discord: {error}")
    return error
