"""Servers, roles, channels and messages, and the verbs that change them."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Mapping

from tests.loopback import payloads
from tests.loopback.gateway import Connection
from tests.loopback.payloads import BOT_ID, OWNER_ID, USER_ID, Json, Permission, overwrite


class History:
    """One channel's messages."""

    def __init__(self) -> None:
        self.by_id: dict[int, Json] = {}
        self._ids: list[int] = []

    def add(self, message: Json) -> int:
        self._ids.append(message_id := int(message["id"]))
        self.by_id[message_id] = message
        return message_id

    def remove(self, message_id: int) -> None:
        del self.by_id[message_id], self._ids[bisect_left(self._ids, message_id)]

    def page(self, query: Mapping[str, str]) -> list[Json]:
        """Newest first: the messages just after `after`, or just before `before`."""
        limit = min(int(query.get("limit", 50)), 100)
        if "after" in query:
            start = bisect_right(self._ids, int(query["after"]))
            ids = self._ids[start : start + limit]
        else:
            end = bisect_left(self._ids, int(query.get("before", 1 << 64)))
            ids = self._ids[max(0, end - limit) : end]
        return [self.by_id[message_id] for message_id in reversed(ids)]


class World:
    def __init__(self) -> None:
        self.port = 0
        self.connections: list[Connection] = []
        self.guilds: dict[int, Json] = {}
        self.outages: set[int] = set()
        self.channels: dict[int, Json] = {}  # Threads too.
        self.histories: dict[int, History] = {}
        self.blobs: dict[int, bytes] = {}
        self._roles: dict[tuple[int, int], list[int]] = {}  # By server and member.
        self._bot_permissions: dict[int, int] = {}
        self._last_id = 0

    def next_id(self) -> int:
        self._last_id = max(self._last_id + 1, (time.time_ns() // 1_000_000 - payloads.EPOCH_MS) << 22)
        return self._last_id

    def dispatch(self, event: str, data: Json) -> None:
        """Send any gateway event to the shard that owns its guild."""
        guild_id = int(data.get("guild_id") or data["id"])
        for connection in self.connections:
            if connection.owns(guild_id) and guild_id not in self.outages:
                connection.put(0, data, event)

    # Servers

    def add_guild(self, name: str = "guild", *, id: int | None = None, announce: bool = True) -> int:
        """With `announce=False`, furnish it and then `invite` the bot."""
        guild_id = id or self.next_id()
        self.guilds[guild_id] = {
            "id": str(guild_id),
            "name": name,
            "owner_id": str(OWNER_ID),
            "roles": [{"id": str(guild_id), "name": "@everyone", "permissions": str(payloads.EVERYONE)}],
            "member_count": 1,
            "channels": [],
            "threads": [],
        }
        if announce:
            self.invite(guild_id)
        return guild_id

    def invite(self, guild_id: int, guild: Json | None = None) -> None:
        """`guild` is what `remove_guild` returned, to invite the bot back."""
        self.guilds[guild_id] = guild or self.guilds[guild_id]
        self._change("GUILD_CREATE", self.guild_payload(guild_id))

    def remove_guild(self, guild_id: int) -> Json:
        self._change("GUILD_DELETE", {"id": str(guild_id)})
        return self.guilds.pop(guild_id)

    def begin_outage(self, guild_id: int) -> None:
        self.dispatch("GUILD_DELETE", {"id": str(guild_id), "unavailable": True})
        self.outages.add(guild_id)

    def end_outage(self, guild_id: int) -> None:
        self.outages.remove(guild_id)
        self.dispatch("GUILD_CREATE", self.guild_payload(guild_id) | {"unavailable": False})

    def guild_payload(self, guild_id: int) -> Json:
        guild = self.guilds[guild_id]
        return guild | {
            "members": [self.member(guild_id, BOT_ID) | {"user": payloads.user(BOT_ID)}],
            "threads": [thread for thread in guild["threads"] if not thread["thread_metadata"]["archived"]],
        }

    # Roles and permissions

    def add_role(self, guild_id: int, *members: int, permissions: int = 0) -> int:
        role = {"id": str(role_id := self.next_id()), "name": "role", "permissions": str(permissions), "position": 1}
        self.guilds[guild_id]["roles"].append(role)
        self._change("GUILD_ROLE_CREATE", {"guild_id": str(guild_id), "role": role})
        for member in members:
            self._roles.setdefault((guild_id, member), []).append(role_id)
            update = self.member(guild_id, member) | {"guild_id": str(guild_id), "user": payloads.user(member)}
            self._change("GUILD_MEMBER_UPDATE", update)
        return role_id

    def set_role(self, guild_id: int, role_id: int, permissions: int) -> None:
        (role,) = [role for role in self.guilds[guild_id]["roles"] if role["id"] == str(role_id)]
        role["permissions"] = str(permissions)
        self._change("GUILD_ROLE_UPDATE", {"guild_id": str(guild_id), "role": role})

    def member(self, guild_id: int, user_id: int) -> Json:
        return payloads.member(self._roles.get((guild_id, user_id), ()))

    def permissions(self, channel_id: int, user_id: int) -> int:
        channel = self.channels[channel_id]
        if "thread_metadata" in channel:
            channel = self.channels[int(channel["parent_id"])]
        guild_id = channel["guild_id"]
        roles = self.member(int(guild_id), user_id)["roles"]
        bits = 0
        for role in self.guilds[int(guild_id)]["roles"]:
            bits |= int(role["permissions"]) if role["id"] in (guild_id, *roles) else 0
        if user_id == OWNER_ID or bits & Permission.ADMINISTRATOR:
            return payloads.ALL_PERMISSIONS
        for targets in ([guild_id], roles, [str(user_id)]):
            applying = [each for each in channel["permission_overwrites"] if each["id"] in targets]
            for each in applying:
                bits &= ~int(each["deny"])
            for each in applying:
                bits |= int(each["allow"])
        return bits

    def bot_may(self, channel_id: int, permission: int) -> bool:
        if channel_id not in self._bot_permissions:
            is_in_guild = self.guild_of(channel_id) in self.guilds
            self._bot_permissions[channel_id] = self.permissions(channel_id, BOT_ID) if is_in_guild else 0
        return self._bot_permissions[channel_id] & int(permission) == permission

    # Channels

    def add_channel(self, guild_id: int, name: str = "general", *, private: bool = False, **fields) -> int:
        """A text channel; `fields` (say nsfw=True, or type=15 for a forum) override the payload."""
        overwrites = [overwrite(guild_id, deny=Permission.VIEW), overwrite(BOT_ID, allow=Permission.VIEW)]
        channel = {"name": name, "type": 0, "position": 0, "permission_overwrites": overwrites if private else []}
        return self._add_channel(guild_id, "channels", "CHANNEL_CREATE", channel | fields)

    def add_thread(self, parent_id: int, name: str = "thread", *, private: bool = False) -> int:
        thread = {
            "name": name,
            "type": 12 if private else 11,
            "parent_id": str(parent_id),
            "owner_id": str(USER_ID),
            "message_count": 0,
            "member_count": 1,
            "newly_created": True,
            "thread_metadata": {"archived": False, "auto_archive_duration": 1440, "archive_timestamp": payloads.now()},
        }
        thread_id = self._add_channel(self.guild_of(parent_id), "threads", "THREAD_CREATE", thread)
        if self.channels[parent_id]["type"] == 15:
            self.channels[parent_id]["last_message_id"] = str(thread_id)
        return thread_id

    def set_overwrites(self, channel_id: int, *overwrites: Json) -> None:
        self.update_channel(channel_id, permission_overwrites=list(overwrites))

    def update_channel(self, channel_id: int, **fields) -> None:
        self.channels[channel_id].update(fields)
        self._change("CHANNEL_UPDATE", self.channels[channel_id])

    def archive(self, thread_id: int) -> None:
        self.channels[thread_id]["thread_metadata"].update(archived=True, archive_timestamp=payloads.now())
        self.dispatch("THREAD_UPDATE", self.channels[thread_id])

    def delete_channel(self, channel_id: int) -> None:
        """Or a thread. A channel takes its threads with it, and no event says so."""
        channel = self.channels[channel_id]
        self.dispatch("THREAD_DELETE" if "thread_metadata" in channel else "CHANNEL_DELETE", channel)
        for each in [channel, *self.threads_of(channel_id)]:
            self.guilds[int(each["guild_id"])]["threads" if "thread_metadata" in each else "channels"].remove(each)
            del self.channels[int(each["id"])]

    def guild_of(self, channel_id: int) -> int:
        return int(self.channels[channel_id]["guild_id"])

    def threads_of(self, channel_id: int) -> list[Json]:
        threads = self.guilds[self.guild_of(channel_id)]["threads"]
        return [thread for thread in threads if thread["parent_id"] == str(channel_id)]

    # Messages

    def send(
        self,
        channel_id: int,
        content: str,
        *,
        author: int = USER_ID,
        files: Mapping[str, bytes] | None = None,
        reply_to: int | None = None,
        announce: bool = True,
        **fields,
    ) -> int:
        """Post as any user id. `announce=False` puts the message in the history only."""
        message = self.compose(channel_id, content, author, files or {}) | fields
        if reply_to:
            message["type"] = 19
            message["message_reference"] = {"message_id": str(reply_to), "channel_id": str(channel_id)}
            message["referenced_message"] = self.histories[channel_id].by_id[reply_to]
        self.channels[channel_id]["last_message_id"] = message["id"]
        message_id = self.histories[channel_id].add(message)
        if announce:
            self.announce(channel_id, message_id)
        return message_id

    def announce(self, channel_id: int, message_id: int, event: str = "MESSAGE_CREATE") -> None:
        """Send a message's event, late or once more."""
        message = self.histories[channel_id].by_id[message_id]
        member = self.member(self.guild_of(channel_id), int(message["author"]["id"]))
        self._in_channel(event, channel_id, message | {"member": member})

    def edit(self, channel_id: int, message_id: int, content: str | None = None, **fields) -> None:
        """Edit the text, or with only `fields` (embeds=, pinned=) mimic an unfurl or a pin."""
        message = self.histories[channel_id].by_id[message_id]
        if content is not None:
            message.update(content=content, edited_timestamp=payloads.now())
        message.update(fields)
        self.announce(channel_id, message_id, "MESSAGE_UPDATE")

    def delete(self, channel_id: int, *message_ids: int, announce: bool = True) -> None:
        for message_id in message_ids:
            self.histories[channel_id].remove(message_id)
        if announce and len(message_ids) == 1:
            self._in_channel("MESSAGE_DELETE", channel_id, {"id": str(message_ids[0])})
        elif announce:
            self._in_channel("MESSAGE_DELETE_BULK", channel_id, {"ids": [str(i) for i in message_ids]})

    def compose(self, channel_id: int, content: str, author: int, files: Mapping[str, bytes]) -> Json:
        attachments = [self.attachment(name, blob) for name, blob in files.items()]
        return payloads.message(self.next_id(), channel_id, content, author, attachments)

    def attachment(self, name: str, blob: bytes) -> Json:
        self.blobs[blob_id := self.next_id()] = blob
        url = f"http://127.0.0.1:{self.port}/cdn/{blob_id}/file"
        return {"id": str(blob_id), "filename": name, "size": len(blob), "url": url, "proxy_url": url}

    def _add_channel(self, guild_id: int, kind: str, event: str, channel: Json) -> int:
        channel = {"id": str(self.next_id()), "guild_id": str(guild_id)} | channel
        channel_id = int(channel["id"])
        self.channels[channel_id], self.histories[channel_id] = channel, History()
        self.guilds[guild_id][kind].append(channel)
        self.dispatch(event, channel)
        return channel_id

    def _change(self, event: str, data: Json) -> None:
        self._bot_permissions.clear()
        self.dispatch(event, data)

    def _in_channel(self, event: str, channel_id: int, data: Json) -> None:
        if self.bot_may(channel_id, Permission.VIEW):
            where = {"channel_id": str(channel_id), "guild_id": self.channels[channel_id]["guild_id"]}
            self.dispatch(event, data | where)
