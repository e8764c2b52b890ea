"""What has happened in a channel, and applying it to the channel's store."""

from collections import Counter
from dataclasses import dataclass, field, replace

from markovcord.folder import server_of
from markovcord.policy import Policy
from markovcord.service import bookmark
from markovcord.service.corrections import Corrections
from markovcord.settings import SettingsFiles
from wordchain.bulk.batching import in_batches, in_shifts
from wordchain.bulk.columns import Columns
from wordchain.errors import StoreError
from wordchain.message import Message
from wordchain.storage.store import Store
from wordchain.text.cleaning import clean_all
from wordchain.text.tokens import TEXT


@dataclass(slots=True)
class Changes:
    """Applied in this order, whatever order they came in."""

    new: list[Message] = field(default_factory=list)
    edited: list[Message] = field(default_factory=list)
    reread: list[Message] = field(default_factory=list)  # As the history has them, edited or not.
    deleted: list[int] = field(default_factory=list)
    seen: list[tuple[int, int]] = field(default_factory=list)  # Each gateway session, and its newest message id.

    @property
    def alter_text(self) -> bool:
        return bool(self.new or self.edited or self.reread or self.deleted)

    def __bool__(self) -> bool:
        return self.alter_text or bool(self.seen)

    def prepend(self, earlier: "Changes") -> None:
        for name in self.__slots__:
            getattr(self, name)[:0] = getattr(earlier, name)


def apply(settings: SettingsFiles, policy: Policy, corrections: Corrections, store: Store, changes: Changes) -> int:
    """Runs inside the transaction, so that no opt-out or delete can slip between the check and the write.

    Returns how many messages were new.
    """

    def admitted(raw: list[Message]) -> Columns:
        messages = Columns.of(raw)
        messages.text, messages.cut = clean_all(messages.text)
        try:
            return policy.admit(settings.get(server_of(store.path)), messages, Counter())
        except StoreError:  # Nobody can tell who has opted out. Learn no text, but do not hold up the deletes.
            return replace(messages, text=[""] * len(messages))

    learned = 0
    if changes.new:
        store.expect(TEXT)
        for parts in in_shifts(in_batches(corrections.applied_to(changes.new), lambda message: len(message.text))):
            learned += store.learn(map(admitted, parts))
    if changes.edited:  # A pin is announced as an edit too, but with the time of the last real one.
        store.revise(admitted(changes.edited))
    if changes.reread:
        store.revise(admitted(changes.reread), may_mend=True)
    if changes.deleted:
        store.delete(changes.deleted)
    for session, message_id in changes.seen:
        bookmark.advance(store, session, message_id)
    return learned
