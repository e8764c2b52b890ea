"""The gateway: websockets, and the sessions that outlive them."""

import asyncio
import json
import zlib
from collections import deque
from typing import Any

from aiohttp import WSMsgType, web

from tests.loopback import payloads
from tests.loopback.payloads import BOT_ID, Json

_DISPATCH, _INVALID_SESSION, _HELLO, _HEARTBEAT_ACK = 0, 9, 10, 11
_HEARTBEAT, _IDENTIFY, _PRESENCE, _RESUME = 1, 2, 3, 6
_MESSAGE_CONTENT = 1 << 15
_EVENTS_KEPT = 10_000


def _frame(op: int, data: Any = None, event: str | None = None, sequence: int | None = None) -> str:
    return json.dumps({"op": op, "d": data, "t": event, "s": sequence})


class Connection:
    """One websocket. Frames are encoded when queued, which keeps zlib-stream in order."""

    def __init__(self, ws: web.WebSocketResponse, compress: str | None) -> None:
        self.ws = ws
        self.session: Session | None = None
        self.sent = self.parsed = 0
        # discord.py also accepts plain text frames, so zstd-stream needs no encoder here.
        self._zlib = zlib.compressobj(1) if compress == "zlib-stream" else None
        self._frames: asyncio.Queue[str | bytes | int] = asyncio.Queue()

    def put(self, frame: str) -> None:
        self.sent += 1
        if z := self._zlib:
            self._frames.put_nowait(z.compress(frame.encode()) + z.flush(zlib.Z_SYNC_FLUSH))
        else:
            self._frames.put_nowait(frame)

    def ping(self) -> int:
        """The pong comes once the bot has parsed the frames so far, whose number is returned."""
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


class Session:
    """One shard's numbered events. The latest are kept, to be replayed by RESUME."""

    def __init__(self, session_id: str, shard: tuple[int, int]) -> None:
        self.id, self.shard = session_id, shard
        self.connection: Connection | None = None
        self._sequence = 0
        self._latest: deque[str] = deque(maxlen=_EVENTS_KEPT)

    def owns(self, guild_id: int) -> bool:
        return (guild_id >> 22) % self.shard[1] == self.shard[0]

    def dispatch(self, event: str, data: Json) -> None:
        self._sequence += 1
        self._latest.append(frame := _frame(_DISPATCH, data, event, self._sequence))
        if self.connection:
            self.connection.put(frame)

    def attach(self, connection: Connection) -> None:
        self.connection, connection.session = connection, self

    def detach(self) -> None:
        if self.connection:
            self.connection.session = None
        self.connection = None

    def resume(self, connection: Connection, last_seen: int) -> bool:
        if (missed := self._sequence - last_seen) > len(self._latest):
            return False
        self.attach(connection)
        for frame in list(self._latest)[len(self._latest) - missed :]:
            connection.put(frame)
        self.dispatch("RESUMED", {})
        return True


async def serve_gateway(fake, request: web.Request) -> web.WebSocketResponse:
    await fake.gateway_is_up.wait()
    ws = web.WebSocketResponse(compress=False, autoping=False)
    await ws.prepare(request)
    connection = Connection(ws, request.query.get("compress"))
    fake.connections.append(connection)
    writer = asyncio.create_task(connection.write_forever())
    connection.put(_frame(_HELLO, {"heartbeat_interval": 41250}))
    try:
        async for frame in ws:
            if frame.type is WSMsgType.PONG:
                connection.parsed = int(frame.data)
            elif frame.type is WSMsgType.TEXT:
                message = frame.json()
                await _receive(fake, connection, message["op"], message["d"])
    finally:
        fake.connections.remove(connection)
        if session := connection.session:  # The bot closed it, or died.
            session.detach()
            fake.sessions.pop(session.id, None)
        writer.cancel()
        await asyncio.gather(writer, return_exceptions=True)
    return ws


async def _receive(fake, connection: Connection, op: int, data: Any) -> None:
    if op == _HEARTBEAT:
        # discord.py notes the time only after it has sent a heartbeat, and takes an earlier answer for a late one.
        asyncio.get_running_loop().call_later(0.05, connection.put, _frame(_HEARTBEAT_ACK))
    elif op == _IDENTIFY and data["intents"] & _MESSAGE_CONTENT and not fake.message_content:
        await connection.ws.close(code=4014)
    elif op == _IDENTIFY:
        _start_session(fake, connection, data)
    elif op == _PRESENCE:
        fake.presence = data
    elif op == _RESUME:
        session = fake.sessions.get(data["session_id"])
        if session and session.resume(connection, data["seq"]):
            fake.resumed += 1
        else:
            connection.put(_frame(_INVALID_SESSION, False))


def _start_session(fake, connection: Connection, identify: Json) -> None:
    session = Session(str(fake.next_id()), tuple(identify.get("shard", (0, 1))))
    session.attach(connection)
    fake.sessions[session.id] = session
    fake.identified.append(identify)
    fake.presence = identify.get("presence")
    guilds = list(filter(session.owns, fake.guilds))
    ready = {
        "v": 10,
        "user": payloads.user(BOT_ID),
        "application": payloads.application(fake.message_content),
        "guilds": [{"id": str(guild), "unavailable": True} for guild in guilds],
        "session_id": session.id,
        "resume_gateway_url": fake.gateway_url,
        "shard": session.shard,
    }
    session.dispatch("READY", ready)
    for guild in guilds:
        if guild not in fake.outages:
            session.dispatch("GUILD_CREATE", fake.guild_payload(guild) | {"unavailable": False})
