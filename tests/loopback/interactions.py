"""Slash commands and buttons, as members use them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tests.loopback import payloads
from tests.loopback.payloads import BOT_ID, USER_ID, Json
from tests.loopback.world import World

Fate = Literal["late", "expired", "revoked"] | None
"""Acknowledged too late; over fifteen minutes old once acknowledged; or refused then, with no sign of its age."""

_USER, _CHANNEL, _ATTACHMENT = 6, 7, 11


@dataclass
class Interaction:
    channel_id: int
    user_id: int
    fate: Fate = None
    message_id: int | None = None  # Its original response, or the message whose button was pressed.
    is_acknowledged: bool = False
    deferred_flags: int | None = None  # The next follow-up takes these, whatever it asks for.


class InteractiveWorld(World):
    def __init__(self) -> None:
        super().__init__()
        self.commands: list[Json] = []  # The latest command sync.
        self.interactions: dict[str, Interaction] = {}  # By token.
        self.bot_messages: dict[int, Json] = {}  # Ephemeral and direct ones too.

    def slash(self, channel_id: int, command: str, /, *, author: int = USER_ID, fate: Fate = None, **options) -> None:
        """Run a synced command such as "chain next". Give a user or a channel as its id, a file as (name, bytes)."""
        root, *path = command.split()
        spec = top = _named(self.commands, root)
        data = node = {"id": top["id"], "name": root, "type": 1, "resolved": {}}
        for name in path:
            spec = _named(spec["options"], name)
            node["options"] = [{"name": name, "type": spec["type"]}]
            node = node["options"][0]
        node["options"] = [
            self._option(_named(spec["options"], name), value, data["resolved"]) for name, value in options.items()
        ]
        self._interact(Interaction(channel_id, author, fate), {"type": 2, "data": data})

    def press(self, message_id: int, label: str, *, author: int = USER_ID) -> None:
        message = self.bot_messages[message_id]
        (button,) = [each for row in message["components"] for each in row["components"] if each["label"] == label]
        data = {"component_type": 2, "custom_id": button["custom_id"]}
        interaction = Interaction(int(message["channel_id"]), author, message_id=message_id)
        self._interact(interaction, {"type": 3, "data": data, "message": message})

    def _option(self, spec: Json, value, resolved: Json) -> Json:
        if spec["type"] == _ATTACHMENT:
            kind, entity = "attachments", self.attachment(*value)
        elif spec["type"] == _CHANNEL:
            kind, entity = "channels", self.channels[value] | {"permissions": "0"}
        elif spec["type"] == _USER:
            kind, entity = "users", payloads.user(value)
        else:
            return {"name": spec["name"], "type": spec["type"], "value": value}
        resolved.setdefault(kind, {})[entity["id"]] = entity
        return {"name": spec["name"], "type": spec["type"], "value": entity["id"]}

    def _interact(self, interaction: Interaction, fields: Json) -> None:
        channel_id, user_id = interaction.channel_id, interaction.user_id
        self.interactions[token := f"token{(number := self.next_id())}"] = interaction
        member = self.member(self.guild_of(channel_id), user_id)
        payload = {
            "id": str(number - (interaction.fate == "expired") * (16 * 60_000 << 22)),
            "application_id": str(BOT_ID),
            "version": 1,
            "token": token,
            "guild_id": str(self.guild_of(channel_id)),
            "channel_id": str(channel_id),
            "channel": self.channels[channel_id],
            "member": member
            | {"user": payloads.user(user_id), "permissions": str(self.permissions(channel_id, user_id))},
            "app_permissions": str(self.permissions(channel_id, BOT_ID)),
            "attachment_size_limit": payloads.MAX_UPLOAD,
            "context": 0,
        }
        self.dispatch("INTERACTION_CREATE", payload | fields)


def _named(items: Iterable[Json], name: str) -> Json:
    return {item["name"]: item for item in items}[name]
