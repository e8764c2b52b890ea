"""Discord's constants, and the JSON of its simpler objects."""

import re
from datetime import UTC, datetime
from enum import IntEnum, IntFlag
from typing import Any

Json = dict[str, Any]

TOKEN = "fake-token"
BOT_ID, OWNER_ID, USER_ID = (100_000_000_000_000_000 + n for n in (1, 2, 3))
MAX_CONTENT = 2000
MAX_UPLOAD = 10 * 1024 * 1024
EPOCH_MS = 1_420_070_400_000
LONG_AGO = "2020-01-01T00:00:00+00:00"
SUPPRESS_EMBEDS, EPHEMERAL, LOADING = 1 << 2, 1 << 6, 1 << 7  # Flags of a message.
OBFUSCATED = 1 << 17  # A flag of a channel.


class ChannelType(IntEnum):
    TEXT = 0
    VOICE = 2
    CATEGORY = 4
    PUBLIC_THREAD = 11
    PRIVATE_THREAD = 12
    STAGE = 13
    FORUM = 15


class Permission(IntFlag):
    ADMINISTRATOR = 1 << 3
    MANAGE_SERVER = 1 << 5
    VIEW = 1 << 10
    SEND = 1 << 11
    MANAGE_MESSAGES = 1 << 13
    ATTACH = 1 << 15
    HISTORY = 1 << 16
    CONNECT = 1 << 20
    MANAGE_THREADS = 1 << 34
    SEND_IN_THREADS = 1 << 38


# View, react, send, embed, attach, read history, connect, use commands, send in threads.
EVERYONE = sum(1 << bit for bit in (10, 6, 11, 14, 15, 16, 20, 31, 38))
INVITED = Permission.VIEW | Permission.SEND | Permission.SEND_IN_THREADS | Permission.HISTORY | Permission.ATTACH
ALL_PERMISSIONS = (1 << 53) - 1


def now() -> str:
    return datetime.now(UTC).isoformat()


def sent_at(snowflake: int) -> datetime:
    return datetime.fromtimestamp(((snowflake >> 22) + EPOCH_MS) / 1000, UTC)


def overwrite(target: int, *, allow: int = 0, deny: int = 0, member: bool = False) -> Json:
    return {"id": str(target), "type": int(member or target == BOT_ID), "allow": str(allow), "deny": str(deny)}


def user(user_id: int) -> Json:
    name = f"user{user_id % 10_000}"
    return {"id": str(user_id), "username": name, "discriminator": "0", "avatar": None, "bot": user_id == BOT_ID}


def member(roles=()) -> Json:
    return {"roles": [str(role) for role in roles], "joined_at": LONG_AGO, "flags": 0, "deaf": False, "mute": False}


def message(message_id: int, channel_id: int, content: str, author: int, attachments: list[Json]) -> Json:
    return {
        "id": str(message_id),
        "channel_id": str(channel_id),
        "type": 0,
        "author": user(author),
        "content": content,
        "timestamp": sent_at(message_id).isoformat(),
        "edited_timestamp": None,
        "attachments": attachments,
        "embeds": [],
        "components": [],
        **mentions(content),
        "mention_everyone": False,
        "pinned": False,
        "tts": False,
        "flags": 0,
    }


def mentions(content: str) -> Json:
    users = [user(int(user_id)) for user_id in re.findall(r"<@!?(\d{1,19})>", content)]
    return {"mentions": users, "mention_roles": re.findall(r"<@&(\d{1,19})>", content)}


def obfuscated(channel: Json) -> Json:
    """What the gateway says of a channel that the bot may not view."""
    kept = {name: channel[name] for name in ("id", "guild_id", "type", "position", "parent_id")}
    closed = [overwrite(int(channel["guild_id"]), deny=Permission.VIEW)]
    voice = {"bitrate": 0, "user_limit": 0} if is_voice(channel) else {}
    return kept | voice | {"name": "___hidden___", "flags": OBFUSCATED, "permission_overwrites": closed}


def is_thread(channel: Json) -> bool:
    return "thread_metadata" in channel


def is_archived(channel: Json) -> bool:
    return is_thread(channel) and channel["thread_metadata"]["archived"]


def is_voice(channel: Json) -> bool:
    return channel["type"] in (ChannelType.VOICE, ChannelType.STAGE)


def application(has_message_content: bool) -> Json:
    return {
        "id": str(BOT_ID),
        "name": "bot",
        "description": "",
        "icon": None,
        "bot_public": False,
        "bot_require_code_grant": False,
        "verify_key": "",
        "owner": user(OWNER_ID),
        "flags": has_message_content << 19,
    }
