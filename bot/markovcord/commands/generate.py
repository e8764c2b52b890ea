"""The commands that make sentences."""

import re
from dataclasses import replace

from markovcord.commands.context import CommandContext, Refusal
from markovcord.commands.state import ChatState
from markovcord.commands.wording import SMALL, code, counted
from markovcord.folder import channel_of
from markovcord.service.query import Scope, ask, map_stores
from markovcord.settings import Settings
from wordchain.chain import Chain
from wordchain.generate.replies import POEM_LINES, Reply, poem, reply
from wordchain.message import Author

_LAYOUT = re.compile(r"^(?=(?:>+|#+|-#?) )", re.MULTILINE)
_MOST_SOURCES = 8


async def markov(place: CommandContext, words: str, pointer: str = "") -> None:
    scope, words = _voice(place, words)
    answer = await ask(place.service, scope, words, lambda chain: reply(chain, words, place.service.rng))
    await _say(place, scope, answer, [*_unknown(answer), pointer])


async def converse(place: CommandContext, text: str) -> None:
    """Answer a message that was addressed to the bot."""
    scope = place.scope()
    await _say(place, scope, await _about(place, scope, text, seeds=2))


def may_chime(state: ChatState, settings: Settings, channel: int, member: Author) -> bool:
    """Roll the dice for a message that has just been learned."""
    chance = settings.chime.get(str(channel))
    if not chance or str(member) in settings.opted_out:
        return False
    return state.service.rng.random() * 100 < chance and state.chimes.spend(channel)


async def chime(place: CommandContext, text: str) -> None:
    """Join in unasked, but only with something to say on the subject."""
    answer = await _about(place, place.scope(), text, seeds=1)
    if answer.used:
        await _say(place, place.scope(), answer)


async def write_poem(place: CommandContext, words: str) -> None:
    scope, words = _voice(place, words)
    stanza = await ask(place.service, scope, words, lambda chain: poem(chain, words, place.service.rng))
    is_short = str(stanza).count("\n") + 1 < POEM_LINES
    await _say(place, scope, stanza, [*_unknown(stanza), "That is all the new lines I can make so far." * is_short])


async def sources(place: CommandContext, _: str) -> str:
    known = place.state.sources
    recent = known.get((place.room, place.replying_to), []) if place.replying_to else known.get(place.room, [])
    if not recent:
        return f"I have no recent reply here to trace. Try `{place.prefix}markov` first."
    blocklist = place.service.policy.blocklist(place.settings)
    lines = []
    for source in recent:
        channel = channel_of(source.store)
        if place.may_hear(channel) and source.store.exists():
            found = await map_stores(place.service, [source.store], lambda store, seq=source.seq: store.message(seq))  # type: ignore[misc]
            message = found.get(source.store)
            if message and message.id == source.id and not blocklist.blocks(message.text):
                lines.append(place.cite(channel, message) or "An imported message, which has no link")
    if not lines:
        return "The messages behind that reply are no longer available."
    heading = f"That was made from {counted(len(lines), 'message')}{', among them' * (len(lines) > _MOST_SOURCES)}:"
    return "\n".join([heading, *lines[:_MOST_SOURCES]])


async def _about(place: CommandContext, scope: Scope, text: str, seeds: int) -> Reply:
    return await ask(place.service, scope, text, lambda chain: reply(chain, text, place.service.rng, most_seeds=seeds))


def _voice(place: CommandContext, words: str) -> tuple[Scope, str]:
    """Take a member or a channel, or both, off the front of the words."""
    scope, parts = place.scope(), words.split()
    for _ in range(min(2, len(parts))):
        if scope.member is None and (member := place.find_member(parts[0])) is not None:
            if not place.service.policy.may_imitate(place.settings, place.member, member):
                if place.service.config.imitation == "nobody":
                    raise Refusal("On this bot, members can only imitate themselves.")
                raise Refusal(f"I only imitate someone else after they have said `{place.prefix}chain mimic on`.")
            scope = replace(scope, member=member)
        elif (channel := place.find_channel(parts[0])) is not None:
            if not place.may_hear(channel):
                raise Refusal("I can't use that channel here: not everyone who can read this one can read it.")
            scope = replace(scope, home=channel, others=tuple)
        else:
            break
        del parts[0]
    return scope, " ".join(parts)


def _unknown(answer: Reply) -> list[str]:
    shown = ", ".join(map(code, answer.unknown[:4])) + " and more" * (len(answer.unknown) > 4)
    return [f"New to me: {shown}"] if answer.unknown else []


async def _say(place: CommandContext, scope: Scope, answer: Reply, notes: list[str] | None = None) -> None:
    if answer.text is None:
        await place.send(await _too_little(place, scope))
        return
    lines = [_LAYOUT.sub(r"\\", answer.text), *(SMALL + note for note in notes or [] if note)]
    if scope.member is not None:
        lines.insert(0, f"🎭 Imitating {place.member_label(scope.member)}, who never said this:")
    sent = await place.send("\n".join(lines))
    place.state.sources.put(place.room, answer.sources)
    place.state.sources.put((place.room, sent), answer.sources)


async def _too_little(place: CommandContext, scope: Scope) -> str:
    size = await ask(place.service, scope, "", Chain.size)
    learned = f"I have learned {'only ' + counted(size, 'message') if size else 'nothing'}"
    if scope.member is not None:
        return f"{learned} from them that I can use here: too little to imitate them without quoting."
    if not place.learns_in(place.channel):
        return f"{learned} that I can use here, and learning is off. An admin can say `{place.prefix}chain learn on`."
    return (
        f"{learned} that I can use here, which is too little to say anything new. Keep chatting, "
        f"or have an admin run `{place.prefix}chain train` so that I read the history."
    )
