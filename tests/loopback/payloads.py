"""Discord's constants, and the JSON of its simpler objects."""

from datetime import UTC, datetime
from enum import IntFlag
from typing import Any

Json = dict[str, Any]

TOKEN = "fake-token"
BOT_ID, OWNER_ID, USER_ID = (100_000_000_000_000_000 + n for n in (1, 2, 3))
MAX_CONTENT = 2000
MAX_UPLOAD = 10 * 1024 * 1024
EPOCH_MS = 1_420_070_400_000
LONG_AGO = "2020-01-01T00:00:00+00:00"
EPHEMERAL = 1 << 6


class Permission(IntFlag):
    ADMINISTRATOR = 1 << 3
    MANAGE_SERVER = 1 << 5
    VIEW = 1 << 10
    SEND = 1 << 11
    ATTACH = 1 << 15
    HISTORY = 1 << 16
    CONNECT = 1 << 20
    SEND_IN_THREADS = 1 << 38


# View, react, send, embed, attach, read history, connect, use commands, send in threads.
EVERYONE = sum(1 << bit for bit in (10, 6, 11, 14, 15, 16, 20, 31, 38))
ALL_PERMISSIONS = (1 << 53) - 1


def now() -> str:
    return datetime.now(UTC).isoformat()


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
        "timestamp": now(),
        "edited_timestamp": None,
        "attachments": attachments,
        "embeds": [],
        "components": [],
        "mentions": [],
        "mention_roles": [],
        "mention_everyone": False,
        "pinned": False,
        "tts": False,
        "flags": 0,
    }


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
