"""Put a question to the right channels: the one it is asked in, and others only when that is not enough."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from markovcord.service.core import Service
from markovcord.settings import Mix
from wordchain.bulk.batching import batched
from wordchain.chain import Chain
from wordchain.errors import StoreError
from wordchain.generate.prompts import read_prompt
from wordchain.message import Author
from wordchain.storage.store import Store
from wordchain.text.blocklist import Blocklist
from wordchain.text.tokens import Phrase

T = TypeVar("T")

ENOUGH = 200
"""With fewer messages than this, a channel draws on others."""
PLENTY = 2000
"""It then takes in channels until it has this many."""
MAX_CHANNELS = 64
"""The most that one answer draws on."""


@dataclass(frozen=True)
class Scope:
    """Whose text an answer may use. Without a home, it uses all the other channels at once."""

    server: int
    home: int | None
    others: Callable[[], Sequence[int]] = tuple
    member: Author | None = None
    mix: Mix = "auto"
    hides_slurs: bool = False
    confirmed_only: bool = False


class _Probe(NamedTuple):
    size: int
    known: set[Phrase]


async def ask(service: Service, scope: Scope, words: str, question: Callable[[Chain], T]) -> T:
    """The question's answer. A false one from the home channel alone is asked again more widely."""
    blocklist = service.policy.blocklist(service.settings.get(scope.server))
    await service.writer.freshen(scope.server, scope.home)

    def chain_of(stores: Sequence[Store]) -> Chain:
        return Chain(stores, blocklist, scope.member)

    def at_home(stores: list[Store]) -> tuple[T | None, int, list[Phrase]]:
        chain = chain_of(stores)
        size, missing = chain.size(), [term.keys for term in read_prompt(chain, words).unknown]
        if size >= ENOUGH and not missing:
            return question(chain), 0, []
        return None, size, missing

    home = [] if scope.home is None else _existing(service, scope.server, [scope.home])
    try:
        answer, size, missing = await service.pool.read(home, at_home)
    except StoreError as error:
        service.health.report(home[0], error)
        raise
    if answer:
        return answer
    await service.writer.freshen(scope.server)
    others = [path for path in _existing(service, scope.server, scope.others()) if path not in home]
    if scope.home is not None or len(others) > MAX_CHANNELS:
        probes = await map_stores(service, others, lambda store: _probe(store, blocklist, scope.member, missing))
        others = _choose(probes, missing, float("inf") if scope.home is None else PLENTY - size if size < ENOUGH else 0)
    return await _together(service, [*home, *others][:MAX_CHANNELS], lambda stores: question(chain_of(stores)))


async def map_stores(service: Service, paths: Sequence[Path], look: Callable[[Store], T]) -> dict[Path, T]:
    """Look at each store. One that cannot be read is reported and left out."""
    found: dict[Path, T] = {}
    for group in batched(paths, 16):
        try:
            found |= await service.pool.read(group, lambda stores: {store.path: look(store) for store in stores})
        except StoreError as error:
            if len(group) == 1:
                service.health.report(group[0], error)
            else:
                for path in group:
                    found |= await map_stores(service, [path], look)
    return found


async def _together(service: Service, paths: list[Path], work: Callable[[list[Store]], T]) -> T:
    try:
        return await service.pool.read(paths, work)
    except StoreError:
        sound = await map_stores(service, paths, lambda store: work([store]))
        if not sound:
            raise
        return await service.pool.read(list(sound), work)


def _existing(service: Service, server: int, channels: Sequence[int]) -> list[Path]:
    return [path for channel in channels if (path := service.folder.store(server, channel)).exists()]


def _probe(store: Store, blocklist: Blocklist, member: Author | None, phrases: list[Phrase]) -> _Probe:
    chain = Chain([store], blocklist, member)
    return _Probe(chain.size(), set(filter(chain.knows, phrases)))


def _choose(probes: dict[Path, _Probe], missing: list[Phrase], wanted: float) -> list[Path]:
    """The two largest channels that know each missing word, then the largest until `wanted` messages are found."""
    by_size = sorted((path for path, probe in probes.items() if probe.size), key=lambda path: -probes[path].size)
    chosen = dict.fromkeys(path for word in missing for path in [p for p in by_size if word in probes[p].known][:2])
    for path in by_size:
        if sum(probes[path].size for path in chosen) >= wanted or len(chosen) >= MAX_CHANNELS:
            break
        chosen[path] = None
    return list(chosen)
