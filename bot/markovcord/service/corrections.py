"""The latest deletes and edits, remembered in case they overtook the messages that they correct."""

from markovcord.service.recent import Recent
from wordchain.message import Message

_MESSAGES, _ROOMS = 5000, 1000


class Corrections:
    def __init__(self) -> None:
        self._messages: Recent[Message | None] = Recent(_MESSAGES)  # None if deleted.
        self._rooms: Recent[bool] = Recent(_ROOMS)

    def edit(self, message: Message) -> bool:
        """Returns whether this is the last word on the message."""
        known = self._messages.get(message.id, message)
        if is_latest := known is not None and known.edited <= message.edited:
            self._messages.put(message.id, message)
        return is_latest

    def delete(self, message_id: int) -> None:
        self._messages.put(message_id, None)

    def delete_room(self, room: int) -> None:
        """A channel or a thread."""
        self._rooms.put(room, True)

    def is_deleted(self, room: int | None) -> bool:
        return self._rooms.get(room, False)

    def applied_to(self, messages: list[Message]) -> list[Message]:
        """The messages that are still there, as they are now."""
        return list(filter(None, map(self._latest, messages)))

    def _latest(self, message: Message) -> Message | None:
        known = self._messages.get(message.id, message)
        if known is None or self.is_deleted(message.thread):
            return None
        return known if known.edited > message.edited else message
