"""Messages being sent, edited and deleted."""

import re
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Mapping

from tests.loopback import payloads
from tests.loopback.guilds import Guilds
from tests.loopback.payloads import USER_ID, Json, Permission

_REPLY = 19


class History:
    """One channel's messages."""

    def __init__(self) -> None:
        self.by_id: dict[int, Json] = {}
        self._ids: list[int] = []

    def add(self, message: Json) -> int:
        insort(self._ids, message_id := int(message["id"]))
        self.by_id[message_id] = message
        return message_id

    def remove(self, message_id: int) -> None:
        del self.by_id[message_id], self._ids[bisect_left(self._ids, message_id)]

    def get(self, message_id: int) -> Json:
        """A reply comes with the message that it answers, as that is now."""
        message = self.by_id[message_id]
        if message["type"] != _REPLY or "message_reference" not in message:
            return message
        return message | {"referenced_message": self.by_id.get(int(message["message_reference"]["message_id"]))}

    def page(self, query: Mapping[str, str], limit: int) -> list[Json]:
        """Newest first: the messages just after `after`, about `around`, or just before `before`."""
        if "after" in query:
            start = bisect_right(self._ids, int(query["after"]))
            end = start + limit
        elif "around" in query:
            start = bisect_left(self._ids, int(query["around"])) - limit // 2
            end = start + limit
        else:
            end = bisect_left(self._ids, int(query.get("before", 1 << 64)))
            start = end - limit
        return [self.get(message_id) for message_id in reversed(self._ids[max(0, start) : end])]


class Messages(Guilds):
    def __init__(self) -> None:
        super().__init__()
        self.port = 0
        self.histories: dict[int, History] = defaultdict(History)
        self.deleted: set[int] = set()
        self.blobs: dict[int, bytes] = {}

    def send(
        self,
        channel_id: int,
        content: str,
        *,
        author: int = USER_ID,
        files: Mapping[str, bytes] | None = None,
        reply_to: int | None = None,
        announce: bool = True,
        seconds_ago: float = 0,
        **fields,
    ) -> int:
        """Post as any user id. `announce=False` puts the message in the history only."""
        channel = self.channels[channel_id]
        if payloads.is_archived(channel) and not seconds_ago:
            self.unarchive(channel_id)
        message = self.compose(channel_id, content, author, files or {}, seconds_ago) | fields
        if reply_to:
            where = {"channel_id": str(channel_id), "guild_id": channel["guild_id"]}
            message |= {"type": _REPLY, "message_reference": {"type": 0, "message_id": str(reply_to)} | where}
        message_id = self.histories[channel_id].add(message)
        channel["last_message_id"] = str(max(message_id, int(channel.get("last_message_id") or 0)))
        if announce:
            self.announce(channel_id, message_id)
        return message_id

    def announce(self, channel_id: int, message_id: int, event: str = "MESSAGE_CREATE") -> None:
        """Send a message's event, late or once more."""
        message = self.histories[channel_id].get(message_id)
        member = self.member(self.guild_of(channel_id), int(message["author"]["id"]))
        self._in_channel(event, channel_id, message | {"member": member})

    def edit(
        self, channel_id: int, message_id: int, content: str | None = None, *, announce: bool = True, **fields
    ) -> None:
        """Edit the text, or with only `fields` (embeds=, pinned=) mimic an unfurl or a pin."""
        message = self.histories[channel_id].by_id[message_id]
        if content is not None:
            message.update(payloads.mentions(content), content=content, edited_timestamp=payloads.now())
        message.update(fields)
        if announce:
            self.announce(channel_id, message_id, "MESSAGE_UPDATE")

    def delete(self, channel_id: int, *message_ids: int, announce: bool = True) -> None:
        for message_id in message_ids:
            self.histories[channel_id].remove(message_id)
        self.deleted.update(message_ids)
        if announce and len(message_ids) == 1:
            self._in_channel("MESSAGE_DELETE", channel_id, {"id": str(message_ids[0])})
        elif announce:
            self._in_channel("MESSAGE_DELETE_BULK", channel_id, {"ids": [str(i) for i in message_ids]})

    def compose(
        self, channel_id: int, content: str, author: int, files: Mapping[str, bytes], seconds_ago: float = 0
    ) -> Json:
        attachments = [self.attachment(name, blob) for name, blob in files.items()]
        message_id = self.next_id() - (int(seconds_ago * 1000) << 22)
        return payloads.message(message_id, channel_id, content, author, attachments)

    def attachment(self, name: str, blob: bytes) -> Json:
        """Discord renames what is uploaded: spaces become underscores, and brackets are dropped."""
        self.blobs[blob_id := self.next_id()] = blob
        url = f"http://127.0.0.1:{self.port}/cdn/{blob_id}/file"
        name = re.sub(r"[][()]", "", name.replace(" ", "_"))
        return {"id": str(blob_id), "filename": name, "size": len(blob), "url": url, "proxy_url": url}

    def _in_channel(self, event: str, channel_id: int, data: Json) -> None:
        if self.bot_may(channel_id, Permission.VIEW):
            where = {"channel_id": str(channel_id), "guild_id": self.channels[channel_id]["guild_id"]}
            self.dispatch(event, data | where)
