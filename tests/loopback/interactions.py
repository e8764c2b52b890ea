"""Slash commands, the Apps menu, buttons and selects, as members use them."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from tests.loopback import payloads
from tests.loopback.messages import Messages
from tests.loopback.payloads import BOT_ID, LOADING, USER_ID, Json

Fate = Literal["late", "expired", "revoked"] | None
"""Acknowledged too late; over fifteen minutes old once acknowledged; or refused then, with no sign of its age."""

_COMMAND, _COMPONENT = 2, 3  # Types of interaction.
_SLASH, _MESSAGE_MENU = 1, 3  # Types of command.
_USER, _CHANNEL, _ROLE, _MENTIONABLE, _ATTACHMENT = 6, 7, 8, 9, 11  # Types of option.


@dataclass
class Interaction:
    channel_id: int
    user_id: int
    fate: Fate = None
    message_id: int | None = None  # Its original response, or the message whose button was pressed.
    is_acknowledged: bool = False
    began: float = field(default_factory=time.monotonic)


class Interactions(Messages):
    def __init__(self) -> None:
        super().__init__()
        self.commands: list[Json] = []  # The latest command sync.
        self.interactions: dict[str, Interaction] = {}  # By token.
        self.bot_messages: dict[int, Json] = {}  # Ephemeral, direct and deleted ones too.

    def slash(self, channel_id: int, command: str, /, *, author: int = USER_ID, fate: Fate = None, **options) -> None:
        """Run a synced command such as "chain next". Give a user, role or channel by id, a file as (name, bytes)."""
        root, *path = command.split()
        spec = top = self._synced(root, _SLASH)
        data = node = {"id": top["id"], "name": root, "type": _SLASH, "resolved": {}}
        for name in path:
            spec = _named(spec["options"], name)
            node["options"] = [{"name": name, "type": spec["type"]}]
            node = node["options"][0]
        required = {option["name"] for option in spec.get("options", []) if option.get("required")}
        assert required <= options.keys(), f"Discord would ask for {required - options.keys()}"
        interaction = Interaction(channel_id, author, fate)
        node["options"] = [
            self._option(interaction, _named(spec["options"], name), value, data["resolved"])
            for name, value in options.items()
        ]
        self._interact(interaction, {"type": _COMMAND, "data": data})

    def apps_menu(self, channel_id: int, message_id: int, name: str, *, author: int = USER_ID, fate: Fate = None):
        """Run a synced command from a message's Apps menu."""
        resolved = {"messages": {str(message_id): self.histories[channel_id].get(message_id)}}
        data = {"id": self._synced(name, _MESSAGE_MENU)["id"], "name": name, "type": _MESSAGE_MENU}
        data |= {"target_id": str(message_id), "resolved": resolved}
        self._interact(Interaction(channel_id, author, fate), {"type": _COMMAND, "data": data})

    def components(self, message_id: int) -> list[Json]:
        """The buttons and selects that one of the bot's messages has now."""
        return [each for row in self.bot_messages[message_id]["components"] for each in row["components"]]

    def press(self, message_id: int, label: str, *, author: int = USER_ID, fate: Fate = None) -> None:
        """Press the button that has this label, or this emoji."""
        (button,) = [each for each in self.components(message_id) if label in _captions(each)]
        self._use(message_id, button, {}, author, fate)

    def choose(self, message_id: int, *labels: str, author: int = USER_ID, fate: Fate = None) -> None:
        """Pick from the message's select."""
        (select,) = [each for each in self.components(message_id) if "options" in each]
        values = {option["label"]: option["value"] for option in select["options"]}
        self._use(message_id, select, {"values": [values[label] for label in labels]}, author, fate)

    def unanswered(self) -> list[Interaction]:
        """Those for which Discord shows "did not respond", or "thinking" for ever, through no fault of its own."""

        def is_thinking(message_id: int | None) -> bool:
            is_shown = message_id is not None and message_id not in self.deleted
            return is_shown and bool(self.bot_messages[message_id]["flags"] & LOADING)

        sound = [each for each in self.interactions.values() if not each.fate]
        return [each for each in sound if not each.is_acknowledged or is_thinking(each.message_id)]

    def _synced(self, name: str, kind: int) -> Json:
        return _named((command for command in self.commands if command["type"] == kind), name)

    def _use(self, message_id: int, component: Json, data: Json, author: int, fate: Fate) -> None:
        assert not component.get("disabled"), "Discord does not let a member use a disabled component"
        message = self.bot_messages[message_id]
        data = data | {"component_type": component["type"], "custom_id": component["custom_id"]}
        interaction = Interaction(int(message["channel_id"]), author, fate, message_id)
        self._interact(interaction, {"type": _COMPONENT, "data": data, "message": message})

    def _option(self, interaction: Interaction, spec: Json, value, resolved: Json) -> Json:
        guild_id, kind = self.guild_of(interaction.channel_id), spec["type"]

        def resolve(group: str, entity: Json) -> str:
            resolved.setdefault(group, {})[entity["id"]] = entity
            return entity["id"]

        if kind == _MENTIONABLE:
            roles = self._all_guilds[guild_id]["roles"]
            kind = _ROLE if any(role["id"] == str(value) for role in roles) else _USER
        if kind == _ATTACHMENT:
            value = resolve("attachments", self.attachment(*value))
        elif kind == _CHANNEL:
            offered = spec.get("channel_types")
            assert not offered or self.channels[value]["type"] in offered, "Discord would not offer that channel"
            value = resolve("channels", self._partial_channel(value, interaction.user_id))
        elif kind == _ROLE:
            value = resolve("roles", self.role(guild_id, value))
        elif kind == _USER:
            resolved.setdefault("members", {})[str(value)] = self.member(guild_id, value)
            value = resolve("users", payloads.user(value))
        elif choices := spec.get("choices"):
            assert value in [choice["value"] for choice in choices], f"Discord would not offer {value!r}"
        return {"name": spec["name"], "type": spec["type"], "value": value}

    def _partial_channel(self, channel_id: int, user_id: int) -> Json:
        """An interaction's channels come with the member's permissions in place of their overwrites."""
        channel = self.channels[channel_id] | {"permissions": str(self.permissions(channel_id, user_id))}
        channel.pop("permission_overwrites", None)
        return channel

    def _interact(self, interaction: Interaction, fields: Json) -> None:
        channel_id, user_id = interaction.channel_id, interaction.user_id
        guild_id, number = self.guild_of(channel_id), self.next_id()
        self.interactions[token := f"token{number}"] = interaction
        if interaction.fate == "expired":
            number -= 16 * 60_000 << 22
        member = {"user": payloads.user(user_id), "permissions": str(self.permissions(channel_id, user_id))}
        payload = {
            "id": str(number),
            "application_id": str(BOT_ID),
            "version": 1,
            "token": token,
            "guild_id": str(guild_id),
            "channel_id": str(channel_id),
            "channel": self._partial_channel(channel_id, user_id),
            "member": self.member(guild_id, user_id) | member,
            "app_permissions": str(self.permissions(channel_id, BOT_ID)),
            "attachment_size_limit": payloads.MAX_UPLOAD,
            "context": 0,
        }
        for session in self.sessions.values():  # Even from a server that has the commands but not the bot.
            if session.owns(guild_id):
                session.dispatch("INTERACTION_CREATE", payload | fields)


def _named(items: Iterable[Json], name: str) -> Json:
    return {item["name"]: item for item in items}[name]


def _captions(button: Json) -> tuple[str | None, str | None]:
    return button.get("label"), (button.get("emoji") or {}).get("name")
