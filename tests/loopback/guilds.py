"""Servers, roles, channels and threads, and the verbs that change them."""

import time

from tests.loopback import payloads
from tests.loopback.gateway import Session
from tests.loopback.payloads import (
    BOT_ID,
    OWNER_ID,
    USER_ID,
    ChannelType,
    Json,
    Permission,
    is_archived,
    is_thread,
    overwrite,
)


class Guilds:
    def __init__(self) -> None:
        self.sessions: dict[str, Session] = {}
        self.guilds: dict[int, Json] = {}  # Those that the bot is in.
        self.outages: set[int] = set()
        self.channels: dict[int, Json] = {}  # Threads too.
        self._all_guilds: dict[int, Json] = {}
        self._roles: dict[tuple[int, int], list[int]] = {}  # By server and member.
        self._bot_permissions: dict[int, int] = {}
        self._hidden: set[int] = set()  # The channels that the bot gets obfuscated.
        self._last_id = 0

    def next_id(self) -> int:
        self._last_id = max(self._last_id + 1, (time.time_ns() // 1_000_000 - payloads.EPOCH_MS) << 22)
        return self._last_id

    def dispatch(self, event: str, data: Json) -> None:
        """Send any gateway event to the shard that owns its guild."""
        guild_id = int(data.get("guild_id") or data["id"])
        if guild_id in self.guilds and guild_id not in self.outages:
            for session in self.sessions.values():
                if session.owns(guild_id):
                    session.dispatch(event, data)

    # Servers

    def add_guild(self, name: str = "guild", *, id: int | None = None, announce: bool = True) -> int:
        """With `announce=False`, furnish it and then `invite` the bot."""
        guild_id, bot_role = id or self.next_id(), self.next_id()
        managed = {"managed": True, "tags": {"bot_id": str(BOT_ID)}}
        self.guilds[guild_id] = self._all_guilds[guild_id] = {
            "id": str(guild_id),
            "name": name,
            "owner_id": str(OWNER_ID),
            "roles": [
                _role(guild_id, "@everyone", payloads.EVERYONE) | {"position": 0},
                _role(bot_role, payloads.user(BOT_ID)["username"], payloads.INVITED) | managed,
            ],
            "member_count": 1,
            "channels": [],
            "threads": [],
        }
        self._roles[guild_id, BOT_ID] = [bot_role]
        if announce:
            self.invite(guild_id)
        return guild_id

    def invite(self, guild_id: int, guild: Json | None = None) -> None:
        self.guilds[guild_id] = guild or self._all_guilds[guild_id]
        self._bot_permissions.clear()
        self.dispatch("GUILD_CREATE", self.guild_payload(guild_id))

    def remove_guild(self, guild_id: int) -> Json:
        """Kick the bot. Life in the server goes on, and it can be invited back."""
        self.dispatch("GUILD_DELETE", {"id": str(guild_id)})
        self._bot_permissions.clear()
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
            "channels": [self._as_the_bot_sees(channel) for channel in guild["channels"]],
            "threads": self.active_threads(guild_id),
        }

    # Roles and permissions

    def add_role(self, guild_id: int, *members: int, permissions: int = 0, name: str = "role") -> int:
        role = _role(role_id := self.next_id(), name, permissions)
        self._all_guilds[guild_id]["roles"].append(role)
        self.dispatch("GUILD_ROLE_CREATE", {"guild_id": str(guild_id), "role": role})
        for member in members:
            self.give_role(guild_id, role_id, member)
        return role_id

    def set_role(self, guild_id: int, role_id: int, permissions: int) -> None:
        """@everyone has the server's id."""
        role = self.role(guild_id, role_id)
        role["permissions"] = str(permissions)
        self.dispatch("GUILD_ROLE_UPDATE", {"guild_id": str(guild_id), "role": role})
        self._permissions_changed(guild_id)

    def delete_role(self, guild_id: int, role_id: int) -> None:
        for (guild, member), roles in self._roles.items():
            if guild == guild_id and role_id in roles:
                self.take_role(guild_id, role_id, member)
        self._all_guilds[guild_id]["roles"].remove(self.role(guild_id, role_id))
        self.dispatch("GUILD_ROLE_DELETE", {"guild_id": str(guild_id), "role_id": str(role_id)})
        for channel in self._all_guilds[guild_id]["channels"]:
            others = [each for each in channel["permission_overwrites"] if each["id"] != str(role_id)]
            if others != channel["permission_overwrites"]:
                self.set_overwrites(int(channel["id"]), *others)

    def give_role(self, guild_id: int, role_id: int, member: int) -> None:
        self._roles.setdefault((guild_id, member), []).append(role_id)
        self._member_changed(guild_id, member)

    def take_role(self, guild_id: int, role_id: int, member: int) -> None:
        self._roles[guild_id, member].remove(role_id)
        self._member_changed(guild_id, member)

    def role(self, guild_id: int, role_id: int) -> Json:
        (role,) = [role for role in self._all_guilds[guild_id]["roles"] if role["id"] == str(role_id)]
        return role

    def bot_role(self, guild_id: int) -> int:
        """The managed role that the invite made, which has the bot's name."""
        return self._roles[guild_id, BOT_ID][0]

    def member(self, guild_id: int, user_id: int) -> Json:
        return payloads.member(self._roles.get((guild_id, user_id), ()))

    def permissions(self, channel_id: int, user_id: int, roles: list[int] | None = None) -> int:
        """A member's, or what they would be with other roles."""
        channel, guild_id = self.channels[self.parent_of(channel_id)], self.guild_of(channel_id)
        held = [str(role) for role in (self._roles.get((guild_id, user_id), ()) if roles is None else roles)]
        bits = 0
        for role in self._all_guilds[guild_id]["roles"]:
            if role["id"] in (str(guild_id), *held):
                bits |= int(role["permissions"])
        if user_id == OWNER_ID or bits & Permission.ADMINISTRATOR:
            return payloads.ALL_PERMISSIONS
        for targets in ([str(guild_id)], held, [str(user_id)]):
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

    def _member_changed(self, guild_id: int, member: int) -> None:
        if member == BOT_ID:  # Without the members intent, a bot hears only of its own roles.
            update = self.member(guild_id, member) | {"guild_id": str(guild_id), "user": payloads.user(member)}
            self.dispatch("GUILD_MEMBER_UPDATE", update)
            self._permissions_changed(guild_id)

    def _permissions_changed(self, guild_id: int, updated: int | None = None) -> None:
        """Send each channel that the bot has gained or lost, and the updated one in any case."""
        self._bot_permissions.clear()
        for channel in self._all_guilds[guild_id]["channels"]:
            channel_id = int(channel["id"])
            was_hidden, is_hidden = channel_id in self._hidden, self._review_visibility(channel_id)
            if is_hidden != was_hidden or channel_id == updated:
                self.dispatch("CHANNEL_UPDATE", self._as_the_bot_sees(channel))
            if was_hidden and not is_hidden:
                threads = [thread for thread in self.threads_of(channel_id) if not is_archived(thread)]
                synced = {"guild_id": str(guild_id), "channel_ids": [channel["id"]], "threads": threads, "members": []}
                self.dispatch("THREAD_LIST_SYNC", synced)

    def _review_visibility(self, channel_id: int) -> bool:
        """Returns whether it is now hidden from the bot."""
        if self.permissions(channel_id, BOT_ID) & Permission.VIEW:
            self._hidden.discard(channel_id)
        else:
            self._hidden.add(channel_id)
        return channel_id in self._hidden

    def _as_the_bot_sees(self, channel: Json) -> Json:
        return payloads.obfuscated(channel) if int(channel["id"]) in self._hidden else channel

    # Channels

    def add_channel(
        self, guild_id: int, name: str = "general", *, private: bool = False, category: int | None = None, **fields
    ) -> int:
        """A text channel; `fields`, say nsfw=True or type=ChannelType.FORUM, override the payload.

        The bot can view a private one. One in a category starts with the category's overwrites.
        """
        overwrites = list(self.channels[category]["permission_overwrites"]) if category else []
        if private:
            overwrites = [overwrite(guild_id, deny=Permission.VIEW), overwrite(BOT_ID, allow=Permission.VIEW)]
        channel = {"name": name, "type": ChannelType.TEXT, "position": 0, "permission_overwrites": overwrites}
        channel |= {"parent_id": str(category) if category else None} | fields
        if payloads.is_voice(channel):
            channel = {"bitrate": 64_000, "user_limit": 0} | channel
        channel_id = self._register(guild_id, "channels", channel)
        self._review_visibility(channel_id)
        self.dispatch("CHANNEL_CREATE", self._as_the_bot_sees(channel))
        return channel_id

    def add_category(self, guild_id: int, name: str = "category", **fields) -> int:
        return self.add_channel(guild_id, name, type=ChannelType.CATEGORY, **fields)

    def set_overwrites(self, channel_id: int, *overwrites: Json) -> None:
        self.update_channel(channel_id, permission_overwrites=list(overwrites))

    def hide(self, channel_id: int) -> None:
        """Deny the bot View Channel, and leave everyone else's permissions as they are."""
        self.set_overwrites(channel_id, *self._others_overwrites(channel_id), overwrite(BOT_ID, deny=Permission.VIEW))

    def reveal(self, channel_id: int) -> None:
        self.set_overwrites(channel_id, *self._others_overwrites(channel_id), overwrite(BOT_ID, allow=Permission.VIEW))

    def update_channel(self, channel_id: int, **fields) -> None:
        self.channels[channel_id].update(fields)
        self._permissions_changed(self.guild_of(channel_id), updated=channel_id)

    def delete_channel(self, channel_id: int) -> None:
        """Or a thread. A channel takes its threads with it, and no event says so."""
        channel, guild = self.channels[channel_id], self._all_guilds[self.guild_of(channel_id)]
        if is_thread(channel):
            self._thread_event("THREAD_DELETE", channel_id)
        else:
            self.dispatch("CHANNEL_DELETE", self._as_the_bot_sees(channel))
        for each in [channel, *self.threads_of(channel_id)]:
            guild["threads" if is_thread(each) else "channels"].remove(each)
            del self.channels[int(each["id"])]
        for child in guild["channels"]:
            if child["parent_id"] == str(channel_id):
                self.update_channel(int(child["id"]), parent_id=None)

    def guild_of(self, channel_id: int) -> int:
        return int(self.channels[channel_id]["guild_id"])

    def parent_of(self, channel_id: int) -> int:
        """A thread's channel, or the channel itself."""
        channel = self.channels[channel_id]
        return int(channel["parent_id"]) if is_thread(channel) else channel_id

    def _others_overwrites(self, channel_id: int) -> list[Json]:
        return [each for each in self.channels[channel_id]["permission_overwrites"] if each["id"] != str(BOT_ID)]

    def _register(self, guild_id: int, kind: str, channel: Json) -> int:
        channel.setdefault("id", str(self.next_id()))
        channel["guild_id"] = str(guild_id)
        self.channels[int(channel["id"])] = channel
        self._all_guilds[guild_id][kind].append(channel)
        return int(channel["id"])

    # Threads

    def add_thread(self, parent_id: int, name: str = "thread", *, private: bool = False) -> int:
        """The bot counts as invited to a private one."""
        thread = {
            "name": name,
            "type": ChannelType.PRIVATE_THREAD if private else ChannelType.PUBLIC_THREAD,
            "parent_id": str(parent_id),
            "owner_id": str(USER_ID),
            "message_count": 0,
            "member_count": 1,
            "thread_metadata": {
                "archived": False,
                "locked": False,
                "auto_archive_duration": 1440,
                "archive_timestamp": payloads.now(),
            },
        }
        thread_id = self._register(self.guild_of(parent_id), "threads", thread)
        self._thread_event("THREAD_CREATE", thread_id, newly_created=True)
        if self.channels[parent_id]["type"] == ChannelType.FORUM:
            self.channels[parent_id]["last_message_id"] = str(thread_id)
        return thread_id

    def archive(self, thread_id: int) -> None:
        """A new message unarchives it."""
        self._update_thread(thread_id, archived=True, archive_timestamp=payloads.now())

    def unarchive(self, thread_id: int) -> None:
        self._update_thread(thread_id, archived=False, archive_timestamp=payloads.now())

    def lock(self, thread_id: int) -> None:
        self._update_thread(thread_id, locked=True)

    def threads_of(self, channel_id: int) -> list[Json]:
        threads = self._all_guilds[self.guild_of(channel_id)]["threads"]
        return [thread for thread in threads if thread["parent_id"] == str(channel_id)]

    def active_threads(self, guild_id: int) -> list[Json]:
        """Those that the bot can see."""
        threads = self._all_guilds[guild_id]["threads"]
        return [each for each in threads if not is_archived(each) and int(each["parent_id"]) not in self._hidden]

    def _update_thread(self, thread_id: int, **metadata) -> None:
        self.channels[thread_id]["thread_metadata"].update(metadata)
        self._thread_event("THREAD_UPDATE", thread_id)

    def _thread_event(self, event: str, thread_id: int, **fields) -> None:
        if self.bot_may(thread_id, Permission.VIEW):
            self.dispatch(event, self.channels[thread_id] | fields)


def _role(role_id: int, name: str, permissions: int) -> Json:
    return {"id": str(role_id), "name": name, "permissions": str(int(permissions)), "position": 1}
