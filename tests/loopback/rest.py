"""The REST API."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from tests.loopback import payloads
from tests.loopback.interactions import Interaction
from tests.loopback.payloads import BOT_ID, EPHEMERAL, MAX_CONTENT, TOKEN, Json, Permission

_ANSWER, _DEFER, _UPDATE = 4, 5, 7


@dataclass(frozen=True)
class Post:
    """A message that the bot sent or edited."""

    channel_id: int  # A direct message's channel has its recipient's id.
    payload: Json  # As sent, so allowed_mentions, flags and embeds can be inspected.
    files: dict[str, bytes]
    id: int
    only_for: int | None = None  # Who alone sees an ephemeral or a direct message.
    is_edit: bool = False

    @property
    def content(self) -> str:
        return self.payload.get("content") or ""


def json_response(data: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    # discord.py parses a body only if the content type is exactly this, with no charset.
    return web.Response(body=json.dumps(data).encode(), status=status, headers=headers, content_type="application/json")


def error(status: int, code: int, message: str) -> web.Response:
    return json_response({"code": code, "message": message}, status)


class _Refused(Exception):
    """Carries the arguments of `error`."""


class Rest:
    def __init__(self, fake) -> None:
        self._fake = fake
        self._only_for: dict[int, int | None] = {}

    async def serve_file(self, request: web.Request) -> web.Response:
        blob = self._fake.blobs.get(int(request.match_info["id"]))
        return web.Response(status=404) if blob is None else web.Response(body=blob)

    async def serve(self, request: web.Request) -> web.Response:
        fake = self._fake
        line = f"{request.method} {request.path_qs.removeprefix('/api/v10')}"
        fake.requests.append(line)
        path = [int(part) if part.isdecimal() else part for part in request.match_info["path"].split("/")]
        if path[0] not in ("interactions", "webhooks") and request.headers.get("Authorization") != f"Bot {TOKEN}":
            return error(401, 0, "401: Unauthorized")
        if fake.rate_limit_next:
            fake.rate_limit_next -= 1
            # Without a Via header discord.py takes a 429 for a Cloudflare ban and gives up.
            return json_response({"retry_after": 0.1, "global": False}, 429, {"Via": "1.1 fake"})
        try:
            response = json_response(self._route([request.method, *path], request.query, *await _read_body(request)))
        except _Refused as refusal:
            response = error(*refusal.args)
        if response.status in (400, 501):
            fake.unhandled.append(line)
        return response if fake.intercept is None else await fake.intercept(line, response)

    def _route(self, route: list, query: Mapping[str, str], body: Any, files: dict[str, bytes]) -> Any:
        fake = self._fake
        match route:
            case ["GET", "users", "@me"]:
                return payloads.user(BOT_ID)
            case ["GET", "oauth2", "applications", "@me"]:
                return payloads.application(fake.message_content)
            case ["GET", "gateway", "bot"]:
                limit = {"total": 1000, "remaining": 1000, "reset_after": 0, "max_concurrency": 1}
                return {"url": fake.gateway_url, "shards": fake.shards, "session_start_limit": limit}
            case ["PUT", "applications", *_, "commands"]:
                common = {"application_id": str(BOT_ID), "description": ""}
                fake.commands = [{"id": str(fake.next_id())} | common | command for command in body]
                return fake.commands
            case ["GET", "applications", *_, "commands"]:
                return fake.commands
            case ["POST", "users", "@me", "channels"]:
                recipient = int(body["recipient_id"])
                fake.direct_channels.add(recipient)
                return {"id": str(recipient), "type": 1, "recipients": [payloads.user(recipient)]}
            case ["POST", "channels", recipient, "messages"] if recipient in fake.direct_channels:
                if recipient in fake.closed_dms:
                    raise _Refused(403, 50007, "Cannot send messages to this user")
                return self._post(recipient, body, files, only_for=recipient)
            case ["PATCH", "channels", _, "messages", message]:
                return self._edit(message, body)
            case [method, "channels", channel, *rest]:
                return self._channel(channel, [method, *rest], query, body, files)
            case ["POST", "interactions", number, token, "callback"]:
                return {"interaction": {"id": str(number), "type": 2}} | self._callback(token, body, files)
            case ["POST", "webhooks", _, token]:
                return self._follow_up(self._acknowledged(token), body, files)
            case ["PATCH", "webhooks", _, token, "messages", message]:
                original = self._acknowledged(token).message_id
                return self._edit(original if message == "@original" else message, body)
        raise _Refused(501, 0, "The stand-in has no such route")

    def _channel(self, channel: int, route: list, query: Mapping[str, str], body: Any, files: dict[str, bytes]) -> Any:
        fake = self._fake
        if channel not in fake.channels:
            raise _Refused(404, 10003, "Unknown Channel")
        self._require(channel, Permission.VIEW)
        match route:
            case ["GET"]:
                return fake.channels[channel]
            case ["GET", "messages"]:
                page = fake.histories[channel].page(query) if fake.bot_may(channel, Permission.HISTORY) else []
                return page if fake.message_content else [message | {"content": ""} for message in page]
            case ["GET", "messages", message]:
                self._require(channel, Permission.HISTORY)
                if message not in fake.histories[channel].by_id:
                    raise _Refused(404, 10008, "Unknown Message")
                return fake.histories[channel].by_id[message]
            case ["GET", "threads", "archived", "public"]:
                self._require(channel, Permission.HISTORY)
                return _archived(fake.threads_of(channel), query)
            case ["POST", "typing"]:
                return {}
            case ["POST", "messages"]:
                in_thread = "thread_metadata" in fake.channels[channel]
                self._require(channel, Permission.SEND_IN_THREADS if in_thread else Permission.SEND)
                self._require(channel, Permission.ATTACH if files else 0)
                return self._post(channel, body, files)
        raise _Refused(501, 0, "The stand-in has no such route")

    def _require(self, channel: int, permission: int) -> None:
        if not self._fake.bot_may(channel, permission):
            raise _Refused(403, 50013, "Missing Permissions")

    def _callback(self, token: str, body: Json, files: dict[str, bytes]) -> Json:
        interaction = self._fake.interactions[token]
        if interaction.fate == "late" or interaction.is_acknowledged:
            raise _Refused(404, 10062, "Unknown interaction")
        interaction.is_acknowledged, data = True, body.get("data") or {}
        if body["type"] == _DEFER:
            interaction.deferred_flags = data.get("flags", 0)
        elif body["type"] == _ANSWER:
            return {"resource": {"type": _ANSWER, "message": self._follow_up(interaction, data, files)}}
        elif body["type"] == _UPDATE:
            return {"resource": {"type": _UPDATE, "message": self._edit(interaction.message_id, data)}}
        return {}

    def _acknowledged(self, token: str) -> Interaction:
        interaction = self._fake.interactions[token]
        if interaction.fate or not interaction.is_acknowledged:
            raise _Refused(401, 50027, "Invalid Webhook Token")
        return interaction

    def _follow_up(self, interaction: Interaction, body: Json, files: dict[str, bytes]) -> Json:
        flags = body.get("flags", 0) if interaction.deferred_flags is None else interaction.deferred_flags
        message = self._post(interaction.channel_id, body, files, interaction.user_id if flags & EPHEMERAL else None)
        interaction.deferred_flags, interaction.message_id = None, interaction.message_id or int(message["id"])
        return message

    def _post(self, channel: int, body: Json, files: dict[str, bytes], only_for: int | None = None) -> Json:
        fake, content = self._fake, _content(body)
        if any(len(blob) > fake.max_upload for blob in files.values()):
            raise _Refused(413, 40005, "Request entity too large")
        if not (content.strip() or files or body.get("embeds") or body.get("components")):
            raise _Refused(400, 50006, "Cannot send an empty message")
        fields = {"components": body.get("components", []), "flags": body.get("flags", 0)}
        if only_for:
            message = fake.compose(channel, content, BOT_ID, files) | fields
        else:
            message = fake.histories[channel].by_id[fake.send(channel, content, author=BOT_ID, files=files, **fields)]
        message_id = int(message["id"])
        fake.bot_messages[message_id], self._only_for[message_id] = message, only_for
        fake.record(Post(channel, body, files, message_id, only_for))
        return message

    def _edit(self, message_id: int, body: Json) -> Json:
        if (message := self._fake.bot_messages.get(message_id)) is None:
            raise _Refused(404, 10008, "Unknown Message")
        _content(body)
        message.update({name: body[name] for name in ("content", "components", "flags") if name in body})
        self._fake.record(Post(int(message["channel_id"]), body, {}, message_id, self._only_for[message_id], True))
        return message


def _content(body: Json) -> str:
    if len(content := body.get("content") or "") > MAX_CONTENT:
        raise _Refused(400, 50035, "Invalid Form Body")
    return content


def _archived(threads: list[Json], query: Mapping[str, str]) -> Json:
    """Public ones, the latest to be archived first."""

    def when(thread: Json) -> str:
        return thread["thread_metadata"]["archive_timestamp"]

    found = [thread for thread in threads if thread["thread_metadata"]["archived"] and thread["type"] != 12]
    found = sorted((thread for thread in found if when(thread) < query.get("before", "9")), key=when, reverse=True)
    limit = int(query.get("limit", 50))
    return {"threads": found[:limit], "members": [], "has_more": len(found) > limit}


async def _read_body(request: web.Request) -> tuple[Any, dict[str, bytes]]:
    if request.content_type != "multipart/form-data":
        return await request.json() if request.can_read_body else None, {}
    form = await request.post()
    files = {}
    for part in form.values():
        if isinstance(part, web.FileField):
            with part.file:
                files[part.filename] = part.file.read()
    return json.loads(str(form["payload_json"])), files
