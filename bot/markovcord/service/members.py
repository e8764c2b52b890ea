"""Opting out and in, erasing a member, and holding restored stores to what the settings say of both."""

import time
from math import inf
from pathlib import Path

from markovcord.folder import server_of
from markovcord.policy import is_barred, latest_sent
from markovcord.service.core import Service
from markovcord.service.erasure import SCRUB_SECONDS, Erasure, Outcome, as_seqs, erase, scrub
from markovcord.service.health import log
from markovcord.service.journal import ANY_CHANNEL
from markovcord.settings import Settings
from wordchain.message import Author, Message, author_named
from wordchain.storage.keys import Seqs
from wordchain.storage.store import Store


async def opt_out(service: Service, server: int, member: Author, at: float | None = None) -> Outcome:
    """`at` is when they asked, if that was not just now."""
    asked = at or time.time()

    def change(settings: Settings) -> None:
        settings.opted_out[str(member)] = max(asked, settings.opted_out.get(str(member), 0))
        settings.mimic.pop(str(member), None)

    return await erase(service, server, Erasure("member", str(member)), change)


async def opt_in(service: Service, server: int, member: Author, at: float | None = None) -> None:
    """What they said before this stays out, even if the history is read again."""
    asked = at or time.time()
    service.opt_ins[server, str(member)] = max(asked, service.opt_ins.get((server, str(member)), 0))

    def change(settings: Settings) -> None:
        if settings.opted_out.pop(str(member), None):
            settings.erased[str(member)] = max(asked, settings.erased.get(str(member), 0))

    await service.update(server, change)


# Channels are caught up one after another, so these two come in any order. The one that was typed last holds.


async def honour_missed_opt_out(service: Service, server: int, command: Message) -> None:
    """Act on an opt-out found in the history, unless it was heard at the time."""
    settings, member, typed = service.settings.get(server), str(command.author), latest_sent(command)
    if typed <= max(settings.opted_out.get(member, 0), settings.erased.get(member, 0)):
        return
    log.info("Member %s opted out of server %d while the bot was away.", member, server)
    service.journal.text_erased(server, ANY_CHANNEL)  # An export may have been made since it was typed.
    await opt_out(service, server, member, typed)
    if (opted_in := service.opt_ins.get((server, member), 0)) > service.settings.get(server).opted_out.get(member, inf):
        await opt_in(service, server, member, opted_in)


async def honour_missed_opt_in(service: Service, server: int, command: Message) -> None:
    member, typed = str(command.author), latest_sent(command)
    if typed > service.settings.get(server).opted_out.get(member, 0):
        await opt_in(service, server, member, typed)


async def erase_member(service: Service, server: int, member: Author) -> Outcome:
    """Erase what they have said so far, for good. What they say next is learned."""
    now = time.time()

    def change(settings: Settings) -> None:
        settings.erased[str(member)] = max(now, settings.erased.get(str(member), 0))

    return await erase(service, server, Erasure("member", str(member)), change)


async def unapplied(service: Service, path: Path) -> int:
    """How many messages the store holds of members who opted out or were erased. A restored backup may have some."""
    settings = service.settings.get(server_of(path))
    if not settings.opted_out and not settings.erased:
        return 0
    return await service.pool.use(path, lambda store: len(_barred_seqs(settings, store)))


async def apply_opt_outs(service: Service, path: Path) -> int:
    """Erase the messages that `unapplied` counts."""
    if not await unapplied(service, path):
        return 0
    settings = service.settings.get(server_of(path))
    count = await service.writer.write(path, lambda store: store.forget(_barred_seqs(settings, store)))
    log.info("Erased %d messages from %s, of members who had opted out or been erased.", count, path)
    await scrub(service, path, SCRUB_SECONDS)
    return count


def _barred_seqs(settings: Settings, store: Store) -> Seqs:
    barred_until = settings.barred_until()
    if not (members := store.authors_among(map(author_named, barred_until))):
        return as_seqs([])
    candidates = store.sent_by(members, before=max(barred_until.get(str(member), 0) for member in members))
    return as_seqs(seq for seq, message in candidates if is_barred(settings, message))
