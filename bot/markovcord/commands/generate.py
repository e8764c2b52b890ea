"""The commands that make sentences, and the bot's part in a conversation."""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf
from random import Random
from typing import Annotated

from markovcord.commands.context import Action, CommandContext, Refusal, Withdrawn
from markovcord.commands.declaration import COMMANDS, MARKOV, command, hint
from markovcord.commands.parameters import Member, OneChannel, Words
from markovcord.commands.state import ChatState
from markovcord.commands.status import why_unlearned, withheld
from markovcord.commands.view import ServerView
from markovcord.commands.wording import SMALL, code, counted, listed
from markovcord.folder import channel_of
from markovcord.service.query import Fallback, Scope, ask, ask_confirmed, map_stores
from markovcord.settings import Location, Settings
from wordchain.chain import Chain
from wordchain.generate.options import Options
from wordchain.generate.poems import POEM_LINES, poem
from wordchain.generate.replies import Reply, Source, reply
from wordchain.generate.sampling import RecentSources
from wordchain.message import Author
from wordchain.storage.store import Store

UNCONFIRMED = "I was away, and am still checking which of the messages I know were deleted. Try again shortly."

_LAYOUT = re.compile(r"^(?=(?:>+|#+|-#?) )", re.MULTILINE)
_MOST_SOURCES = 8
_VOICES = "Put a @member or a #channel before the words to use their voice."

Maker = Callable[[Chain, str, Random, Options], Reply]
Voice = Annotated[Author | None, Member("Whose voice to use", usage="")]
From = Annotated[int | None, OneChannel("Or which channel's", usage="")]


@command(
    MARKOV,
    "A new sentence with your words in it",
    details=f"End the words with `...` to start with them. As a reply, it answers that message. {_VOICES}",
    menu="Markov reply",
)
async def markov(ctx: CommandContext, words: Words = "", member: Voice = None, channel: From = None) -> None:
    cue = ctx.cue.text if ctx.cue and not words else ""

    async def say(ctx: CommandContext) -> None:
        scope = _voice(ctx, member, channel)
        answer = await compose(ctx.state, ctx.view, scope, cue or words, is_conversation=bool(cue))
        notes = [] if cue else _small_print(ctx, answer)
        if (name := words.lower()) in COMMANDS and name != MARKOV:
            notes.append(f"For the tool, say {hint(ctx, name)}.")
        await _post(ctx, scope, answer, say, notes, _start_of(words))

    await say(ctx)


@command("poem", "A short poem that rhymes", details=_VOICES)
async def write_poem(ctx: CommandContext, words: Words = "", member: Voice = None, channel: From = None) -> None:
    seeds = words or (ctx.cue.text.rstrip(". …") if ctx.cue else "")

    async def say(ctx: CommandContext) -> None:
        scope = _voice(ctx, member, channel)
        stanza = await compose(ctx.state, ctx.view, scope, seeds, make=poem)
        notes = _small_print(ctx, stanza) if words else []
        if len(str(stanza).splitlines()) < POEM_LINES:
            notes.append("That is all the new lines I can make so far.")
        await _post(ctx, scope, stanza, say, notes, _start_of(words))

    await say(ctx)


async def converse(ctx: CommandContext, text: str) -> None:
    """Answer a message that was addressed to the bot."""
    scope = ctx.view.scope()
    answer = await compose(ctx.state, ctx.view, scope, text, is_conversation=True)
    await _post(ctx, scope, answer, partial(converse, text=text))


def may_chime(state: ChatState, settings: Settings, location: Location, member: Author) -> bool:
    """Roll the dice for a member's message."""
    chance = location.look_up(settings.chime, 0)
    if not chance or str(member) in settings.opted_out or not settings.is_speaking(location):
        return False
    now, gap = time.monotonic(), state.service.policy.chime_gap(settings, location)
    if now - state.chimed_at.get(location.channel, -inf) < gap or state.service.rng.random() * 100 >= chance:
        return False
    state.chimed_at[location.channel] = now
    return True


async def chime(ctx: CommandContext, text: str) -> None:
    """Join in unasked, but only with something to say on the subject."""
    scope = ctx.view.scope()
    answer = await compose(ctx.state, ctx.view, scope, text, is_conversation=True)
    if answer and answer.used:
        with suppress(Withdrawn):
            await _post(ctx, scope, answer, partial(converse, text=text))


@command("sources", "The messages behind my last reply", details="As a reply to one of mine, those behind that one.")
async def sources(ctx: CommandContext) -> str:
    if ctx.channel_or_thread in ctx.state.games:
        return "Not until the game is over."
    recent = ctx.state.sources.get((ctx.channel_or_thread, ctx.cue.link.id if ctx.cue else None))
    if not recent:
        return f"I have no recent reply here to trace. Try {hint(ctx, MARKOV)} first."
    if not (citations := await cite(ctx, recent)):
        return "The messages behind that reply are no longer available."
    among = ", among them" if len(citations) > _MOST_SOURCES else ""
    return "\n".join([f"That was made from {counted(len(citations), 'message')}{among}:", *citations[:_MOST_SOURCES]])


async def cite(ctx: CommandContext, sources: Sequence[Source]) -> list[str]:
    """A line for each source that is still stored and may be heard here."""
    lines = []
    for source in sources:
        channel = channel_of(source.store)
        if ctx.view.may_hear(channel) and source.store.exists():
            found = await map_stores(ctx.service, [source.store], partial(Store.message, seq=source.seq))
            message = found.get(source.store)
            if message and message.id == source.id and not ctx.view.blocklist.blocks(message.text):
                link = "A message in a shared channel" if ctx.is_secret(channel) else ctx.view.cite(channel, message)
                lines.append(link or "An imported message, which has no link")
    return lines


async def compose(
    state: ChatState, view: ServerView, scope: Scope, words: str, *, is_conversation: bool = False, make: Maker = reply
) -> Reply | None:
    """Text that may be said in the view's channel. None if its sources could not be confirmed with Discord yet."""
    start = "" if is_conversation else _start_of(words)
    options = replace(options_for(state, view), start=start, is_conversation=is_conversation)

    def question(chain: Chain) -> Reply:
        return make(chain, "" if start else words, state.service.rng, options)

    return await ask_confirmed(state.service, scope, start or words, question, view.confirm_sources)


def options_for(state: ChatState, view: ServerView) -> Options:
    """What every sentence in the view's channel must keep to."""
    settings, blocklist, policy = view.settings, view.blocklist, state.service.policy
    prefixes = [*view.command_prefixes, settings.prefix or ""]
    return Options(
        accept=lambda text: not blocklist.blocks(text) and not policy.starts_like_a_command(text, prefixes),
        may_mention=lambda member: str(member) not in settings.opted_out,
        recent=state.recent.setdefault(view.here.id, RecentSources()),
    )


def _start_of(words: str) -> str:
    """The words to begin with, if they end in an ellipsis."""
    return words.rstrip(". …") if words.endswith(("...", "…")) else ""


def as_posted(answer: Reply) -> str:
    """With nothing that Discord would lay out as a heading, a quote or small print."""
    return _LAYOUT.sub(r"\\", str(answer))


def guard_sentence(ctx: CommandContext, answer: Reply, voice: Author | None) -> None:
    """Have it sent only if its sources stand, no word of it has been blocked, and the voice may still be used."""

    async def guard() -> None:
        stands = await ctx.view.confirm_sources(answer.sources)
        if not (stands and _may_use_voice(ctx, voice)) or any(map(ctx.view.blocklist.blocks, str(answer).splitlines())):
            raise Withdrawn

    ctx.guard = guard


def remember(ctx: CommandContext, message: int | None, answer: Reply) -> None:
    """Keep a posted answer's sources, for `sources` and `forget`."""
    for key in (message, None):
        ctx.state.sources[ctx.channel_or_thread, key] = answer.sources


def _may_use_voice(ctx: CommandContext, member: Author | None) -> bool:
    return member is None or member == ctx.member or ctx.service.policy.may_imitate(ctx.settings, member)


def _voice(ctx: CommandContext, member: Author | None, channel: int | None) -> Scope:
    scope = replace(ctx.view.scope(), member=member)
    if not _may_use_voice(ctx, member):
        if ctx.service.config.imitation == "nobody":
            raise Refusal("On this bot, members can only imitate themselves.")
        raise Refusal(f"I only imitate someone else after they have said {hint(ctx, 'mimic on')}.")
    if channel is None:
        return scope
    if not ctx.view.may_hear(channel):
        raise Refusal("I can't use that channel here: not everyone who can read this one can read it.")
    return replace(scope, channel=channel, others=tuple)


def _small_print(ctx: CommandContext, answer: Reply | None) -> list[str]:
    if answer is None:
        return []
    notes = [f"I took {code(typed)} for {code(known)}" for typed, known in list(answer.corrected.items())[:3]]
    if unknown := [code(word) for word in answer.unknown if not ctx.view.blocklist.blocks(word)]:
        notes.append(f"New to me: {listed(unknown, 4)}")
    if isinstance(answer, Fallback):
        notes.append("I was away, so some of your words must wait until I have rechecked the history for deletes.")
    return notes


async def _post(
    ctx: CommandContext, scope: Scope, answer: Reply | None, again: Action, notes: Sequence[str] = (), start: str = ""
) -> None:
    if answer is None:
        raise Refusal(UNCONFIRMED)
    if not answer:
        raise Refusal(await _too_little(ctx, scope, start))
    lines = [as_posted(answer), *(SMALL + note for note in notes)]
    if scope.member is not None:
        lines.insert(0, f"🎭 Imitating {ctx.view.member_label(scope.member)}, who never said this:")
    guard_sentence(ctx, answer, scope.member)
    remember(ctx, await ctx.send_sentence("\n".join(lines), again), answer)


async def _too_little(ctx: CommandContext, scope: Scope, start: str) -> str:
    """Why there is no sentence, and what would help."""
    if not ctx.here.is_visible:
        return "I need the View Channel permission here, or I can't tell who would hear me."
    size = await ask(ctx.service, scope, "", Chain.size)
    if start and size:
        return "I can't make a new sentence that starts like that. Try fewer or commoner words, or drop the dots."
    learned = f"I have learned {'only ' + counted(size, 'message') if size else 'nothing'}"
    if scope.member is not None:
        return f"{learned} from them that I can use here: too little to imitate them without quoting."
    lines = [f"{learned} that I can use here{', which is too little to say anything new' if size else ''}."]
    if scope.mix == "off":
        lines.append(f"I draw on no other channel here. An admin can change that with {hint(ctx, 'mix auto')}.")
    elif in_the_way := withheld(ctx):
        return "\n".join([*lines, *in_the_way])
    advice = f"Keep chatting, or have an admin run {hint(ctx, 'train all')} so that I read the history."
    return " ".join([*lines, why_unlearned(ctx) or advice])
