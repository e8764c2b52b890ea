"""What the cog's commands and listeners share."""

from discord.ext import commands

from markovcord.commands.state import ChatState
from markovcord.config import Config
from markovcord.plugin.catch_up import Follower
from markovcord.plugin.tasks import Tasks
from markovcord.plugin.training import Trainer
from markovcord.service.core import Service
from markovcord.service.housekeeping import Housekeeping


class Components:
    def __init__(self, bot: commands.Bot, config: Config) -> None:
        self.bot, self.service, self.tasks = bot, Service(config), Tasks()
        self.state = ChatState(self.service)
        self.follower = Follower(bot, self.service)
        self.trainer = Trainer(bot, self.service, self.follower, self.tasks)
        self.housekeeping = Housekeeping(self.service, self._is_ours)

    @property
    def prefix(self) -> str:
        """The one to name when the bot has not been given a command."""
        return prefix if isinstance(prefix := self.bot.command_prefix, str) else "/"

    def _is_ours(self, server: int) -> bool:
        shards = getattr(self.bot, "shard_ids", None) or [self.bot.shard_id]
        return shards == [None] or (server >> 22) % (self.bot.shard_count or 1) in shards
