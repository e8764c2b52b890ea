"""`guess`: whose voice is this made-up sentence in?"""

from collections import Counter
from dataclasses import replace

from markovcord.commands.context import CommandContext, Refusal
from markovcord.commands.declaration import command, hint
from markovcord.commands.generate import as_posted, guard_sentence, options_for, remember
from markovcord.commands.wording import SMALL, listed
from markovcord.service.query import ask, ask_confirmed
from wordchain.analysis.authorship import who
from wordchain.chain import Chain
from wordchain.generate.replies import Reply, reply
from wordchain.message import Author
from wordchain.storage.store import NO_AUTHOR

GAME_SECONDS = 30.0

_CHOICES = 4
_REGULARS = 12  # Players are drawn from this many of the most active, whose voices people know.
_LEAST_MESSAGES = 20  # Fewer make no voice.
_LEAST_WORDS = 6
_SENTENCES = 5  # To choose the most typical from.


@command("guess", "A game: whose voice is this?", details="Everyone has half a minute to pick a name.")
async def guess(ctx: CommandContext) -> None:
    if ctx.channel_or_thread in ctx.state.games:
        raise Refusal("A game is already on here.")
    ctx.state.games[ctx.channel_or_thread] = True
    is_running = False
    try:
        is_running = await _start(ctx)
    finally:
        if not is_running:
            ctx.state.games.pop(ctx.channel_or_thread, None)


async def _start(ctx: CommandContext) -> bool:
    """Returns whether the question was posted."""
    names = await _choose_players(ctx)
    players = list(names)
    secret, sentence = await _choose_sentence(ctx, players)
    question = f"🎭 Who does this sound like? I made it up: nobody said it.\n> {as_posted(sentence)}"

    def result(picks: dict[Author, int]) -> str:
        ctx.state.games.pop(ctx.channel_or_thread, None)
        if not ctx.service.policy.may_imitate(ctx.settings, secret):
            return "That game is off: one of its players has withdrawn."
        guard_sentence(ctx, sentence, secret)
        winners = [ctx.view.member_label(member) for member, pick in picks.items() if players[pick] == secret]
        score = f"{listed(winners, 20)} got it ({len(winners)} of {len(picks)})." if winners else "Nobody got it."
        return "\n".join(
            [
                f"🎭 That was in the voice of {ctx.view.member_label(secret)}, who never said it:",
                f"> {as_posted(sentence)}",
                score if picks else "Nobody guessed.",
                f"{SMALL}{hint(ctx, 'guess')} plays again.",
            ]
        )

    guard_sentence(ctx, sentence, secret)
    message = await ctx.vote(question, list(names.values()), GAME_SECONDS, result)
    remember(ctx, message, sentence)
    return message is not None


async def _choose_players(ctx: CommandContext) -> dict[Author, str]:
    """Up to four members who allow imitation and have said enough, with their names."""
    settings, rng = ctx.settings, ctx.service.rng

    def eligible(chain: Chain) -> list[Author]:
        messages: Counter[Author] = Counter()
        for store in chain.stores:
            messages.update({author: count for author, count, _ in store.authors() if author != NO_AUTHOR})
        willing = [author for author in messages if ctx.service.policy.may_imitate(settings, author)]
        regulars = sorted(willing, key=messages.__getitem__, reverse=True)[:_REGULARS]
        return [author for author in regulars if messages[author] >= _LEAST_MESSAGES]

    candidates = await ask(ctx.service, ctx.view.scope(), "", eligible)
    names: dict[Author, str] = {}
    for member in rng.sample(candidates, min(len(candidates), 2 * _CHOICES)):
        if len(names) < _CHOICES and (name := await ctx.view.member_name(member)):
            names[member] = "(name hidden)" if ctx.view.blocklist.blocks(name) else name
    if len(names) < 2:
        raise Refusal(_too_few(ctx))
    return names


def _too_few(ctx: CommandContext) -> str:
    need = f"The game needs two players who have each said {_LEAST_MESSAGES} things that I can use here."
    match ctx.service.config.imitation:
        case "nobody":
            return "Whoever runs this bot has closed imitation, so there is no game."
        case "consent":
            return f"{need} To join, say {hint(ctx, 'mimic on')}."
    return need


async def _choose_sentence(ctx: CommandContext, players: list[Author]) -> tuple[Author, Reply]:
    """A secret player, and a new sentence that `who` takes for theirs."""
    for secret in ctx.service.rng.sample(players, 2):
        if sentence := await _typical_sentence(ctx, secret, players):
            return secret, sentence
    raise Refusal("I could not make a sentence that sounds like any one player. Keep chatting, and try again.")


async def _typical_sentence(ctx: CommandContext, secret: Author, players: list[Author]) -> Reply | None:
    options = replace(options_for(ctx.state, ctx.view), min_words=_LEAST_WORDS)

    def most_typical(voice: Chain) -> Reply:
        everyone = Chain(voice.stores, voice.blocklist)
        best, best_chance = Reply(None), 0.5
        for _ in range(_SENTENCES):
            if sentence := reply(voice, "", ctx.service.rng, options):
                verdict = who(everyone, str(sentence), order=1, may_name=players.__contains__, bounded=True)
                if (chance := dict(verdict.members).get(secret, 0)) > best_chance:
                    best, best_chance = sentence, chance
        return best

    scope = replace(ctx.view.scope(), member=secret)
    return await ask_confirmed(ctx.service, scope, "", most_typical, ctx.view.confirm_sources)
