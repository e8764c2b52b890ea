"""What the cog's commands and listeners share, and the chores that run while it is loaded."""

from discord.ext import commands

from markovcord.commands.state import ChatState
from markovcord.config import Config
from markovcord.plugin.catch_up import Follower
from markovcord.plugin.history import HistoryClient
from markovcord.plugin.membership import Membership
from markovcord.plugin.recheck import Rechecker
from markovcord.plugin.tasks import Tasks
from markovcord.plugin.training import Trainer
from markovcord.service.core import Service
from markovcord.service.housekeeping import Housekeeping

CHORE_SECONDS = 5.0
EXPIRY_SECONDS = 3600
LAST_ANSWERS_SECONDS = 3.0
"""How long stopping waits for the commands that are under way."""


class Components:
    def __init__(self, bot: commands.Bot, config: Config) -> None:
        self.bot, self.service, self.tasks = bot, Service(config), Tasks()
        self.answers = Tasks()
        self.state = ChatState(self.service)
        self.membership = Membership(bot, self.service)
        client = HistoryClient(bot)
        self.rechecker = Rechecker(client, self.service, self.membership, self.tasks)
        self.follower = Follower(client, self.service, self.membership, self.rechecker)
        self.trainer = Trainer(client, self.service, self.follower, self.tasks)
        self.housekeeping = Housekeeping(self.service, self._is_ours)

    def prefix_in(self, server: int) -> str:
        """The one to name when the bot has not been given a command. A host's may depend on the message."""
        if self.state.is_standalone:
            return self.service.settings.get(server).prefix or self.service.config.prefix
        return prefix if isinstance(prefix := self.bot.command_prefix, str) else "/"

    async def start(self) -> None:
        self.service.folder.prepare()
        await self.housekeeping.after_start()
        repeat, housekeeping = self.tasks.repeat, self.housekeeping
        repeat("scrub the logs", CHORE_SECONDS, housekeeping.scrub_logs)
        repeat("finish the erasures", CHORE_SECONDS, lambda: housekeeping.finish_erasures(self._may_be_in))
        repeat("check for restored stores", CHORE_SECONDS, housekeeping.check_restored_stores)
        repeat("apply the retention period", EXPIRY_SECONDS, housekeeping.expire)
        repeat("finish catching up", CHORE_SECONDS, self.follower.at_leisure)
        repeat("save how far it has heard", CHORE_SECONDS, self.follower.save)
        repeat("recheck the history", CHORE_SECONDS, self.rechecker.run)

    async def stop(self) -> None:
        async with self.service:
            await self.answers.wind_up(LAST_ANSWERS_SECONDS)
            await self.tasks.cancel()
            await self.follower.save()

    def _may_be_in(self, server: int) -> bool:
        return not self.bot.is_ready() or self.membership.guild(server) is not None

    def _is_ours(self, server: int) -> bool:
        shards = getattr(self.bot, "shard_ids", None) or [self.bot.shard_id]
        return shards == [None] or (server >> 22) % (self.bot.shard_count or 1) in shards
