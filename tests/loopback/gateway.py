"""The gateway. Resuming is always refused, so a bot that is cut off starts a new session."""

import asyncio
import json
import zlib
from typing import Any

from aiohttp import WSMsgType, web

from tests.loopback import payloads
from tests.loopback.payloads import BOT_ID, Json

_MESSAGE_CONTENT = 1 << 15


class Connection:
    """One websocket. Frames are encoded when queued, which keeps zlib-stream in order."""

    def __init__(self, ws: web.WebSocketResponse, compress: str | None) -> None:
        self.ws = ws
        self.shard: tuple[int, int] | None = None  # Set by IDENTIFY.
        self.sent = self.parsed = 0
        # discord.py also accepts plain text frames, so zstd-stream needs no encoder here.
        self._zlib = zlib.compressobj(1) if compress == "zlib-stream" else None
        self._frames: asyncio.Queue[str | bytes | int] = asyncio.Queue()

    def owns(self, guild_id: int) -> bool:
        return self.shard is not None and (guild_id >> 22) % self.shard[1] == self.shard[0]

    def put(self, op: int, data: Any = None, event: str | None = None) -> None:
        self.sent += event is not None
        text = json.dumps({"op": op, "d": data, "t": event, "s": self.sent if event else None})
        if z := self._zlib:
            self._frames.put_nowait(z.compress(text.encode()) + z.flush(zlib.Z_SYNC_FLUSH))
        else:
            self._frames.put_nowait(text)

    def ping(self) -> int:
        """The pong comes once the bot has parsed the events so far, whose number is returned."""
        self._frames.put_nowait(self.sent)
        return self.sent

    async def write_forever(self) -> None:
        while True:
            match await self._frames.get():
                case int(number):
                    await self.ws.ping(b"%d" % number)
                case str(text):
                    await self.ws.send_str(text)
                case frame:
                    await self.ws.send_bytes(frame)


async def serve_gateway(fake, request: web.Request) -> web.WebSocketResponse:
    ws = web.WebSocketResponse(compress=False, autoping=False)
    await ws.prepare(request)
    connection = Connection(ws, request.query.get("compress"))
    fake.connections.append(connection)
    writer = asyncio.create_task(connection.write_forever())
    connection.put(10, {"heartbeat_interval": 41250})
    try:
        async for frame in ws:
            if frame.type is WSMsgType.PONG:
                connection.parsed = int(frame.data)
            match frame.json() if frame.type is WSMsgType.TEXT else None:
                case {"op": 1}:
                    connection.put(11)
                case {"op": 2, "d": identify} if identify["intents"] & _MESSAGE_CONTENT and not fake.message_content:
                    await ws.close(code=4014)
                case {"op": 2, "d": identify}:
                    _start_session(fake, connection, identify)
                case {"op": 6}:
                    connection.put(9, False)
    finally:
        fake.connections.remove(connection)
        writer.cancel()
        await asyncio.gather(writer, return_exceptions=True)
    return ws


def _start_session(fake, connection: Connection, identify: Json) -> None:
    connection.shard = tuple(identify.get("shard", (0, 1)))
    fake.identified.append(identify)
    guilds = list(filter(connection.owns, fake.guilds))
    ready = {
        "v": 10,
        "user": payloads.user(BOT_ID),
        "application": payloads.application(fake.message_content),
        "guilds": [{"id": str(guild), "unavailable": True} for guild in guilds],
        "session_id": str(fake.next_id()),
        "resume_gateway_url": fake.gateway_url,
        "shard": connection.shard,
    }
    connection.put(0, ready, "READY")
    for guild in guilds:
        if guild not in fake.outages:
            connection.put(0, fake.guild_payload(guild) | {"unavailable": False}, "GUILD_CREATE")
