"""Put a question to the right channels: the one it is asked in, and others when that one is small or lacks a word."""

import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from markovcord.service.core import Service
from markovcord.service.erasure import hidden_test, may_hide_any
from markovcord.service.replay import replay_journal
from markovcord.settings import Mix
from wordchain.bulk.batching import batched
from wordchain.chain import Chain
from wordchain.errors import StoreError
from wordchain.generate.prompts import read_prompt
from wordchain.generate.replies import Reply, Source
from wordchain.message import Author, Message
from wordchain.storage.store import Store
from wordchain.text.tokens import TEXT, Phrase

T = TypeVar("T")

PLENTY = 2000
"""With this many messages, a channel draws on others only for words that it lacks."""
MAX_CHANNELS = 64
"""The most that one answer draws on."""

_MIXED_CHANNELS = 8  # A small channel draws on this many of the largest, or on more if it takes more to reach PLENTY.
_LEAST_SHARE = 0.02  # Of the draws, for channels that are only there for a missing word.
_FLUSH_SECONDS = 0.3
_RETRY_SECONDS = 1.0  # A reply that was turned down sooner than this is made again, from everything.


@dataclass(frozen=True)
class Scope:
    """Whose text an answer may use. Without a channel of its own, it uses all the others at once."""

    server: int
    channel: int | None
    others: Callable[[], Sequence[int]] = tuple
    member: Author | None = None
    mix: Mix = "auto"
    hides_slurs: bool = False
    confirmed_only: bool = False  # Leave out what may have been deleted or edited during a gap.


class Fallback(Reply):
    """A reply from confirmed text alone, which for that reason lacks some of the words that were asked for."""


class _Probe(NamedTuple):
    size: int
    known: set[Phrase]


async def ask(service: Service, scope: Scope, words: str, question: Callable[[Chain], T]) -> T:
    """The question's answer. A false one from the scope's own channel alone is asked again more widely."""
    await replay_journal(service, scope.server)
    await settle(service, scope.server, scope.channel)
    chain_of = _chain_maker(service, scope)

    def try_alone(stores: list[Store]) -> tuple[T | None, int, list[Phrase]]:
        chain = chain_of(stores, None)
        size, missing = chain.size(), [term.keys for term in read_prompt(chain, words).unknown]
        if scope.mix == "auto" and size >= PLENTY and not missing:
            return question(chain), 0, []
        return None, size, missing

    own = [] if scope.channel is None else _existing(service, scope.server, [scope.channel])
    if scope.mix == "off":
        return await _read_own(service, own, lambda stores: question(chain_of(stores, None)))
    answer, size, missing = await _read_own(service, own, try_alone)
    if answer:
        return answer

    await settle(service, scope.server)
    others = [path for path in _existing(service, scope.server, scope.others()) if path not in own]
    takes_all, weights = scope.channel is None or scope.mix == "on", None
    if not missing and scope.member is None and len(others) > MAX_CHANNELS:  # No need to open every store.
        others = sorted(others, key=_file_size, reverse=True)[:MAX_CHANNELS]
    if not takes_all or len(others) >= MAX_CHANNELS:
        probes = await map_stores(service, others, lambda store: _probe(chain_of([store], None), missing))
        others = _choose(probes, missing, MAX_CHANNELS if takes_all else _MIXED_CHANNELS if size < PLENTY else 0)
        if others and size and not takes_all and scope.member is None:
            weights = _weights(own[0], size, {path: probes[path].size for path in others})
    return await _together(service, [*own, *others][:MAX_CHANNELS], lambda stores: question(chain_of(stores, weights)))


async def ask_confirmed(
    service: Service,
    scope: Scope,
    words: str,
    question: Callable[[Chain], Reply],
    confirm: Callable[[Sequence[Source]], Awaitable[bool]],
) -> Reply | None:
    """As `ask`, for a reply that `confirm` must pass. None if there is text, but too little has been confirmed."""
    began = time.monotonic()
    for _ in range(2):
        reply = await ask(service, scope, words, question)
        if await confirm(reply.sources):
            return reply
        if time.monotonic() > began + _RETRY_SECONDS:
            break
    fallback = await ask(service, replace(scope, confirmed_only=True), words, question)
    if fallback and await confirm(fallback.sources):
        fallback = replace(fallback, unknown=reply.unknown)  # A word that is merely unconfirmed is not new.
        return fallback if set(fallback.used) >= set(reply.used) else Fallback(**vars(fallback))
    return None


async def settle(service: Service, server: int, channel: int | None = None) -> None:
    """Give the latest messages a moment to be committed, so that an answer takes them in."""
    await service.writer.flush(server, channel, timeout=_FLUSH_SECONDS)


async def holds_events(service: Service, server: int, channel: int) -> bool:
    """Whether the channel's store holds sequences of events, and so takes no chat."""
    found = await map_stores(service, _existing(service, server, [channel]), lambda store: not store.takes(TEXT))
    return any(found.values())


async def map_stores(service: Service, paths: Sequence[Path], look: Callable[[Store], T]) -> dict[Path, T]:
    """Look at each store. One that cannot be read is reported and left out."""
    found: dict[Path, T] = {}
    for group in batched(paths, 16):
        try:
            found |= await service.pool.read(group, lambda stores: {store.path: look(store) for store in stores})
        except StoreError as error:
            if len(group) == 1:
                _report(service, group[0], error)
            else:
                for path in group:
                    found |= await map_stores(service, [path], look)
    return found


def _chain_maker(service: Service, scope: Scope) -> Callable[[Sequence[Store], dict[Path, float] | None], Chain]:
    blocklist = service.policy.blocklist(service.settings.get(scope.server), with_slurs=scope.hides_slurs)
    is_withdrawn = hidden_test(service, scope.server)

    def is_hidden(store: Store, message: Message) -> bool:
        if is_withdrawn(store, message):
            return True
        return scope.confirmed_only and service.confirmations.needs_confirming(store, message)

    def chain_of(stores: Sequence[Store], weights: dict[Path, float] | None) -> Chain:
        has_unconfirmed = scope.confirmed_only and not all(map(service.confirmations.is_complete, stores))
        hides = has_unconfirmed or may_hide_any(service, scope.server, stores)
        return Chain(stores, blocklist, scope.member, is_hidden=is_hidden if hides else None, weights=weights)

    return chain_of


async def _read_own(service: Service, own: list[Path], work: Callable[[list[Store]], T]) -> T:
    try:
        return await service.pool.read(own, work)
    except StoreError as error:
        _report(service, own[0], error)
        raise


def _report(service: Service, path: Path, error: StoreError) -> None:
    if path.exists():  # Or its channel was erased as the question began, which is no trouble.
        service.health.report(path, error)


async def _together(service: Service, paths: list[Path], work: Callable[[list[Store]], T]) -> T:
    """Run the work on all the stores or, failing that, on those that can be read."""
    try:
        return await service.pool.read(paths, work)
    except StoreError:
        sound = await map_stores(service, paths, lambda store: work([store]))
        if not sound:
            raise
        return await service.pool.read(list(sound), work)


def _existing(service: Service, server: int, channels: Sequence[int]) -> list[Path]:
    return [path for channel in channels if (path := service.folder.store(server, channel)).exists()]


def _file_size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0


def _probe(chain: Chain, phrases: list[Phrase]) -> _Probe:
    return _Probe(chain.size(), set(filter(chain.knows, phrases)))


def _choose(probes: dict[Path, _Probe], missing: list[Phrase], wanted: int) -> list[Path]:
    """The two largest channels that know each missing word, and the `wanted` largest of all."""
    by_size = sorted((path for path, probe in probes.items() if probe.size), key=lambda path: -probes[path].size)
    chosen = dict.fromkeys(path for word in missing for path in [p for p in by_size if word in probes[p].known][:2])
    for path in by_size if wanted else ():
        has_enough = len(chosen) >= wanted and sum(probes[each].size for each in chosen) >= PLENTY
        if has_enough or len(chosen) >= MAX_CHANNELS:
            break
        chosen[path] = None
    return list(chosen)


def _weights(own: Path, size: int, others: dict[Path, int]) -> dict[Path, float]:
    """The others' share falls evenly as the channel grows, and is never more than their share of the messages."""
    total = sum(others.values())
    share = min(max(1 - size / PLENTY, _LEAST_SHARE), total / (total + size))
    return {own: 1 - share} | {path: share * each / total for path, each in others.items()}
