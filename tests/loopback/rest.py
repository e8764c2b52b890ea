"""The REST API."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from tests.loopback import payloads, validation
from tests.loopback.interactions import Interaction
from tests.loopback.limits import Throttled
from tests.loopback.payloads import BOT_ID, EPHEMERAL, LOADING, SUPPRESS_EMBEDS, TOKEN, ChannelType, Json, Permission

_ANSWER, _DEFER, _DEFER_UPDATE, _UPDATE = 4, 5, 6, 7  # Ways to acknowledge an interaction.
_OLD_EDITS_ALLOWED = 3

Files = dict[str, bytes]


@dataclass(frozen=True)
class Post:
    """A message that the bot sent or edited. The edit that ends "thinking" counts as sending."""

    channel_id: int  # A direct message's channel has its recipient's id.
    payload: Json  # As sent, so allowed_mentions, flags and embeds can be inspected.
    files: Files
    id: int
    only_for: int | None = None  # Who alone sees an ephemeral or a direct message.
    is_edit: bool = False
    reply_to: int | None = None

    @property
    def content(self) -> str:
        return self.payload.get("content") or ""


def json_response(data: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    # discord.py parses a body only if the content type is exactly this, with no charset. Without a Via header it takes
    # a 429 for a Cloudflare ban, and gives up.
    headers = {"Via": "1.1 fake", **(headers or {})}
    return web.Response(body=json.dumps(data).encode(), status=status, headers=headers, content_type="application/json")


def error(status: int, code: int, message: str) -> web.Response:
    retry = {"retry_after": 0.05, "global": False} if status == 429 else {}
    return json_response({"code": code, "message": message} | retry, status)


class _Refused(Exception):
    """Carries the arguments of `error`."""


class _Malformed(_Refused):
    """A request that no correct bot would make."""


def _validate(faults: Iterable[str]) -> None:
    if found := list(faults):
        raise _Malformed(400, 50035, f"Invalid Form Body: {'; '.join(found)}")


class Rest:
    def __init__(self, fake) -> None:
        self._fake = fake
        self._only_for: dict[int, int | None] = {}
        self._old_edits: Counter[int] = Counter()

    async def serve_file(self, request: web.Request) -> web.StreamResponse:
        if (blob := self._fake.blobs.get(int(request.match_info["id"]))) is None:
            return web.Response(status=404)
        response = web.StreamResponse()
        response.content_length, tenth = len(blob), len(blob) // 10 + 1
        await response.prepare(request)
        with suppress(ConnectionError):  # The bot may give up.
            for start in range(0, len(blob), tenth):
                await asyncio.sleep(self._fake.download_seconds / 10)
                await response.write(blob[start : start + tenth])
        return response

    async def serve(self, request: web.Request) -> web.Response:
        fake = self._fake
        line = f"{request.method} {request.path_qs.removeprefix('/api/v10')}"
        fake.requests.append(line)
        fake.request_times.append(time.monotonic())
        path = [int(part) if part.isdecimal() else part for part in request.match_info["path"].split("/")]
        route, headers = [request.method, *path], {}
        is_interaction = path[0] in ("interactions", "webhooks")  # These need no token, and have no global limit.
        if not is_interaction and request.headers.get("Authorization") != f"Bot {TOKEN}":
            return error(401, 0, "401: Unauthorized")
        if fake.rate_limit_next:
            fake.rate_limit_next -= 1
            return error(429, 0, "You are being rate limited.")
        if (held := fake.held_post) and request.method in ("POST", "PATCH") and "messages" in path:
            fake.held_post = None
            await request.read()
            held.is_waiting.set()
            await held.is_released.wait()
            return json_response({"retry_after": 0.01, "global": held.is_global}, 429)
        if not is_interaction and isinstance(headers := fake.limits.admit(route), Throttled):
            return json_response({"retry_after": headers.retry_after, "global": headers.is_global}, 429)
        try:
            body, files = await _read_body(request)
            self._fail_on_purpose(line)
            answer = self._route(route, request.query, body, files)
            response = web.Response(status=204) if answer is None else json_response(answer)
        except ConnectionError:  # The bot was killed as it asked.
            return web.Response(status=400)
        except _Refused as refusal:
            response = error(*refusal.args)
            if isinstance(refusal, _Malformed):
                fake.unhandled.append(f"{line}: {refusal.args[-1]}")
        response.headers.update(headers)
        if fake.latency:
            await asyncio.sleep(fake.latency)  # The world moves on while the answer travels.
        return response if fake.intercept is None else await fake.intercept(line, response)

    def _fail_on_purpose(self, line: str) -> None:
        for request, status in self._fake.failures.items():
            if request in line:
                raise _Refused(status, 0, "The stand-in was told to fail")

    def _route(self, route: list, query: Mapping[str, str], body: Any, files: Files) -> Any:
        fake = self._fake
        match route:
            case ["GET", "users", "@me"]:
                return payloads.user(BOT_ID)
            case ["GET", "users", "@me", "guilds"]:
                later = sorted(guild for guild in fake.guilds if guild > int(query.get("after", 0)))
                return [{"id": str(guild), "name": fake.guilds[guild]["name"]} for guild in later[:200]]
            case ["GET", "users", user]:
                return payloads.user(user)
            case ["GET", "oauth2", "applications", "@me"]:
                return payloads.application(fake.message_content)
            case ["GET", "gateway", "bot"]:
                limit = {"total": 1000, "remaining": 1000, "reset_after": 0, "max_concurrency": 1}
                return {"url": fake.gateway_url, "shards": fake.shards, "session_start_limit": limit}
            case ["PUT", "applications", *_, "commands"]:
                return self._sync(body)
            case ["GET", "applications", *_, "commands"]:
                return fake.commands
            case ["GET", "guilds", guild, *rest]:
                return self._guild(guild, rest)
            case ["POST", "users", "@me", "channels"]:
                recipient = int(body["recipient_id"])
                fake.direct_channels.add(recipient)
                return {"id": str(recipient), "type": 1, "recipients": [payloads.user(recipient)]}
            case ["POST", "channels", recipient, "messages"] if recipient in fake.direct_channels:
                if recipient in fake.closed_dms:
                    raise _Refused(403, 50007, "Cannot send messages to this user")
                return self._post(recipient, body, files, only_for=recipient)
            case ["PATCH", "channels", recipient, "messages", message] if recipient in fake.direct_channels:
                return self._edit(message, body, files)
            case [method, "channels", channel, *rest]:
                return self._channel(channel, [method, *rest], query, body, files)
            case ["POST", "interactions", number, token, "callback"]:
                return self._callback(number, fake.interactions[token], body, files)
            case [method, "webhooks", _, token, *rest]:
                return self._webhook(fake.interactions[token], [method, *rest], body, files)
        raise _Malformed(501, 0, "The stand-in has no such route")

    def _sync(self, commands: list[Json]) -> list[Json]:
        fake = self._fake
        _validate(validation.faults_of_sync(commands))
        fake.deprecated += [f"/{each['name']} declares no contexts" for each in commands if not each.get("contexts")]
        common = {"application_id": str(BOT_ID), "description": ""}
        fake.commands = [{"id": str(fake.next_id())} | common | command for command in commands]
        return fake.commands

    def _guild(self, guild: int, route: list) -> Any:
        fake = self._fake
        if guild not in fake.guilds:
            raise _Refused(404, 10004, "Unknown Guild")
        match route:
            case []:
                return {name: fake.guilds[guild][name] for name in ("id", "name", "owner_id", "roles")}
            case ["channels"]:
                channels = fake.guilds[guild]["channels"]
                return [channel for channel in channels if fake.bot_may(int(channel["id"]), Permission.VIEW)]
            case ["threads", "active"]:
                return {"threads": fake.active_threads(guild), "members": []}
            case ["members", user]:
                if user in fake.former_members:
                    raise _Refused(404, 10007, "Unknown Member")
                return fake.member(guild, user) | {"user": payloads.user(user)}
        raise _Malformed(501, 0, "The stand-in has no such route")

    # Channels

    def _channel(self, channel: int, route: list, query: Mapping[str, str], body: Any, files: Files) -> Any:
        fake = self._fake
        if channel not in fake.channels:
            raise _Refused(404, 10003, "Unknown Channel")
        needed = Permission.VIEW
        if route != ["GET"] and payloads.is_voice(fake.channels[channel]):
            needed |= Permission.CONNECT
        if not fake.bot_may(channel, needed):
            raise _Refused(403, 50001, "Missing Access")
        match route:
            case ["GET"]:
                return fake.channels[channel]
            case ["GET", "messages"]:
                return self._history(channel, query)
            case ["GET", "messages", message]:
                self._require(channel, Permission.HISTORY)
                return self._message(channel, message)
            case ["GET", "threads", "archived", "public"]:
                self._require(channel, Permission.HISTORY)
                return _archived(fake.threads_of(channel), query)
            case ["GET", "threads", "archived", "private"]:
                self._require(channel, Permission.HISTORY | Permission.MANAGE_THREADS)
                return _archived(fake.threads_of(channel), query, private=True)
            case ["GET", "users", "@me", "threads", "archived", "private"]:
                self._require(channel, Permission.HISTORY)
                return _archived(fake.threads_of(channel), query, private=True, by_id=True)
            case ["POST", "typing"]:
                return None
            case ["POST", "messages"]:
                self._require_right_to_post(channel, files)
                return self._post(channel, body, files, reply_to=self._replied_to(channel, body))
            case ["PATCH", "messages", message]:
                self._message(channel, message)
                self._require_right_to_edit(channel, message)
                return self._edit(message, body, files)
            case ["DELETE", "messages", message]:
                if self._message(channel, message)["author"]["id"] != str(BOT_ID):
                    self._require(channel, Permission.MANAGE_MESSAGES)
                return fake.delete(channel, message)
        raise _Malformed(501, 0, "The stand-in has no such route")

    def _history(self, channel: int, query: Mapping[str, str]) -> list[Json]:
        fake, limit = self._fake, int(query.get("limit", 50))
        if not 1 <= limit <= 100 or len(query.keys() & {"before", "after", "around"}) > 1:
            _validate(["a page has 1 to 100 messages, and one of before, after and around"])
        if not fake.bot_may(channel, Permission.HISTORY):
            return []
        page = fake.histories[channel].page(query, min(limit, next(fake.page_sizes, limit)))
        return page if fake.message_content else [message | {"content": ""} for message in page]

    def _message(self, channel: int, message: int) -> Json:
        if message not in self._fake.histories[channel].by_id:
            raise _Refused(404, 10008, "Unknown Message")
        return self._fake.histories[channel].get(message)

    def _require(self, channel: int, permission: int) -> None:
        if not self._fake.bot_may(channel, permission):
            raise _Refused(403, 50013, "Missing Permissions")

    def _require_right_to_post(self, channel: int, files: Files) -> None:
        thread = self._fake.channels[channel].get("thread_metadata")
        self._require(channel, Permission.SEND_IN_THREADS if thread else Permission.SEND)
        if files:
            self._require(channel, Permission.ATTACH)
        if thread and thread["locked"] and not self._fake.bot_may(channel, Permission.MANAGE_THREADS):
            raise _Refused(403, 160005, "Thread is locked")

    def _require_right_to_edit(self, channel: int, message: int) -> None:
        if message not in self._fake.bot_messages:
            raise _Malformed(403, 50005, "Cannot edit a message authored by another user")
        if payloads.is_archived(self._fake.channels[channel]):
            raise _Refused(400, 50083, "Thread is archived")
        if time.time() - payloads.sent_at(message).timestamp() > self._fake.old_message_seconds:
            self._old_edits[message] += 1
            if self._old_edits[message] > _OLD_EDITS_ALLOWED:
                raise _Refused(429, 30046, "Maximum number of edits to messages older than 1 hour reached")

    def _replied_to(self, channel: int, body: Json) -> int | None:
        if not (reference := body.get("message_reference")):
            return None
        if not self._fake.bot_may(channel, Permission.HISTORY):
            raise _Refused(403, 160002, "Cannot reply without permission to read message history")
        if (message := int(reference["message_id"])) in self._fake.histories[channel].by_id:
            return message
        if reference.get("fail_if_not_exists", True):
            raise _Refused(400, 50035, "Invalid Form Body: message_reference: Unknown message")
        return None

    # Interactions

    def _callback(self, number: int, interaction: Interaction, body: Json, files: Files) -> Json:
        if interaction.is_acknowledged:
            raise _Malformed(400, 40060, "Interaction has already been acknowledged")
        if interaction.fate == "late" or time.monotonic() - interaction.began > self._fake.acknowledge_seconds:
            raise _Refused(404, 10062, "Unknown interaction")
        kind, data = body["type"], body.get("data") or {}
        resource = {"type": kind}
        if kind == _DEFER:
            flags = data.get("flags", 0) & EPHEMERAL | LOADING
            only_for = interaction.user_id if flags & EPHEMERAL else None
            interaction.message_id = self._create(interaction.channel_id, {"flags": flags}, {}, only_for)
        elif kind == _ANSWER:
            resource["message"] = self._respond(interaction, data, files)
            interaction.message_id = int(resource["message"]["id"])
        elif kind == _UPDATE:
            resource["message"] = self._edit(interaction.message_id, data, files)
        elif kind != _DEFER_UPDATE:
            raise _Malformed(501, 0, "The stand-in has no such response")
        interaction.is_acknowledged = True
        flags = self._fake.bot_messages[interaction.message_id]["flags"]
        outcome = {
            "id": str(number),
            "type": 2,
            "response_message_id": str(interaction.message_id),
            "response_message_loading": bool(flags & LOADING),
            "response_message_ephemeral": bool(flags & EPHEMERAL),
        }
        return {"interaction": outcome, "resource": resource}

    def _webhook(self, interaction: Interaction, route: list, body: Json, files: Files) -> Any:
        fake = self._fake
        if not interaction.is_acknowledged:
            raise _Refused(404, 10015, "Unknown Webhook")
        if interaction.fate:
            raise _Refused(401, 50027, "Invalid Webhook Token")
        original = interaction.message_id
        match [original if part == "@original" else part for part in route]:
            case ["POST"] if fake.bot_messages[original]["flags"] & LOADING and original not in fake.deleted:
                fake.deprecated.append("a follow-up straight after a defer")
                return self._edit(original, body, files)
            case ["POST"]:
                return self._respond(interaction, body, files)
            case ["GET", "messages", message]:
                return self._own_message(message)
            case ["PATCH", "messages", message]:
                return self._edit(message, body, files)
            case ["DELETE", "messages", message]:
                channel = int(self._own_message(message)["channel_id"])
                return fake.deleted.add(message) if self._only_for[message] else fake.delete(channel, message)
        raise _Malformed(501, 0, "The stand-in has no such route")

    def _respond(self, interaction: Interaction, body: Json, files: Files) -> Json:
        only_for = interaction.user_id if body.get("flags", 0) & EPHEMERAL else None
        return self._post(interaction.channel_id, body, files, only_for)

    # The bot's messages

    def _post(
        self, channel: int, body: Json, files: Files, only_for: int | None = None, reply_to: int | None = None
    ) -> Json:
        self._check(body, files, is_new=True, is_public=not only_for)
        message_id = self._create(channel, body, files, only_for, reply_to)
        self._fake.record(Post(channel, body, files, message_id, only_for, reply_to=reply_to))
        return self._fake.bot_messages[message_id]

    def _create(self, channel: int, body: Json, files: Files, only_for: int | None, reply_to: int | None = None) -> int:
        fake, content = self._fake, body.get("content") or ""
        fields = {"components": body.get("components", []), "flags": body.get("flags", 0)}
        if channel not in fake.channels and channel not in fake.direct_channels:
            raise _Refused(404, 10003, "Unknown Channel")
        if only_for:
            message = fake.compose(channel, content, BOT_ID, files) | fields
        else:
            sent = fake.send(channel, content, author=BOT_ID, files=files, reply_to=reply_to, **fields)
            message = fake.histories[channel].by_id[sent]
        message_id = int(message["id"])
        fake.bot_messages[message_id], self._only_for[message_id] = message, only_for
        return message_id

    def _edit(self, message_id: int, body: Json, files: Files) -> Json:
        fake, message, only_for = self._fake, self._own_message(message_id), self._only_for[message_id]
        channel, was_thinking = int(message["channel_id"]), bool(message["flags"] & LOADING)
        self._check(body, files, is_new=was_thinking, is_public=not only_for)
        if "content" in body:
            message["content"] = body["content"] or ""
        if "components" in body:
            message["components"] = body["components"] or []
        if files:
            message["attachments"] = [fake.attachment(name, blob) for name, blob in files.items()]
        # An edit can change no flag but this one.
        message["flags"] = message["flags"] & EPHEMERAL | body.get("flags", message["flags"]) & SUPPRESS_EMBEDS
        if not only_for:
            fake.edit(channel, message_id, None if was_thinking else message["content"])
        fake.record(Post(channel, body, files, message_id, only_for, is_edit=not was_thinking))
        return message

    def _own_message(self, message_id: int) -> Json:
        fake = self._fake
        message = fake.bot_messages.get(message_id)
        if message is None or message_id in fake.deleted:
            raise _Refused(404, 10008, "Unknown Message")
        if int(message["channel_id"]) not in fake.channels and int(message["channel_id"]) not in fake.direct_channels:
            raise _Refused(404, 10003, "Unknown Channel")
        return message

    def _check(self, body: Json, files: Files, *, is_new: bool, is_public: bool) -> None:
        content = body.get("content") or ""
        _validate(validation.faults_of_message(body))
        if any(len(blob) > self._fake.max_upload for blob in files.values()):
            raise _Refused(413, 40005, "Request entity too large")
        if is_new and not (content.strip() or files or body.get("embeds") or body.get("components")):
            raise _Malformed(400, 50006, "Cannot send an empty message")
        if is_public and any(word in content.lower() for word in self._fake.automod):
            raise _Refused(400, 200000, "Message was blocked by automatic moderation")


def _archived(threads: list[Json], query: Mapping[str, str], *, private: bool = False, by_id: bool = False) -> Json:
    """The latest to be archived first, or the latest to be made."""

    def when(thread: Json) -> str:
        return thread["id"] if by_id else thread["thread_metadata"]["archive_timestamp"]

    found = [each for each in threads if (each["type"] == ChannelType.PRIVATE_THREAD) == private]
    found = [each for each in found if payloads.is_archived(each) and when(each) < query.get("before", "9")]
    found.sort(key=when, reverse=True)
    limit = int(query.get("limit", 50))
    return {"threads": found[:limit], "members": [], "has_more": len(found) > limit}


async def _read_body(request: web.Request) -> tuple[Any, Files]:
    if request.content_type != "multipart/form-data":
        return await request.json() if request.can_read_body else None, {}
    form = await request.post()
    files = {}
    for part in form.values():
        if isinstance(part, web.FileField):
            with part.file:
                files[part.filename] = part.file.read()
    return json.loads(str(form["payload_json"])), files
