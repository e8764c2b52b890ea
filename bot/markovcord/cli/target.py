"""The model that `--server` and `--channel` name."""

from dataclasses import dataclass

from markovcord.folder import LOCAL, channel_id
from markovcord.service.core import Service
from markovcord.service.query import Scope
from wordchain.errors import InputError
from wordchain.message import author_named


@dataclass(frozen=True)
class Target:
    service: Service
    named_server: int | None
    named_channel: str | None

    @property
    def server(self) -> int:
        return LOCAL if self.named_server is None else self.named_server

    @property
    def channel(self) -> int | None:
        return None if self.named_channel is None else channel_id(self.named_channel)

    def channels(self) -> list[int]:
        """Those of them that have a store."""
        return [id for id in self.service.folder.channels(self.server) if self.channel in (None, id)]

    def existing(self) -> list[int]:
        if channels := self.channels():
            return channels
        where = "" if self.server == LOCAL else f" for server {self.server}"
        if self.channel is not None:
            where += f" in channel {self.named_channel}"
        servers = [str(server) for server in self.service.folder.servers() if server not in (LOCAL, self.server)]
        hint = f"Try --server {' or '.join(servers[:3])}" if servers else "Start with `markovcord learn FILE`"
        raise InputError(f"Nothing has been learned{where} in {self.service.folder.root}. {hint}.")

    def scope(self, member: str | None = None) -> Scope:
        channels = self.existing()
        return Scope(self.server, None, lambda: channels, None if member is None else author_named(member))
