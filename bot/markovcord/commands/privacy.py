"""What any member may ask about the bot, and decide about their own messages."""

from markovcord.commands.context import CommandContext, Refusal
from markovcord.commands.wording import counted, unfinished
from markovcord.service import erasure
from markovcord.service.query import map_stores


def notice(prefix: str) -> str:
    """What the bot says on joining a server."""
    return (
        f"Hello! I make up sentences from what is said here: try `{prefix}markov`. To do that I store the text and "
        "author of new messages in the channels that everyone can view. Deleting a message makes me forget it. "
        f"`{prefix}chain optout` erases all of yours and stops me learning from you, and `{prefix}chain privacy` "
        "has the details."
    )


async def privacy(place: CommandContext, _: str) -> str:
    chain, days = f"{place.prefix}chain", place.service.config.retention_days
    return "\n".join(
        [
            "What I store: the text, author, id and time of messages in the channels where I learn. Links, invites, "
            "e-mail addresses, things that look like secrets, spoilers and code blocks are dropped first. "
            "Private threads and direct messages are never learned.",
            "Who hears it: only people who can read the channel it came from, and never another server. "
            "Admins can export word counts for the channels they can read. Whoever runs this bot can read its files.",
            f"How long: {f'for {days:g} days, or ' if days else ''}until you delete the message; an edit replaces it. "
            "If I am removed from this server, everything goes after seven days.",
            f"How to get out: `{chain} optout` erases everything of yours here and stops me learning from you. "
            "Imported text that names no author can only be erased by an admin.",
        ]
    )


async def status(place: CommandContext, _: str) -> str:
    service = place.service
    await service.writer.freshen(place.server, place.channel)
    here = service.folder.store(place.server, place.channel)
    paths = [service.folder.store(place.server, channel) for channel in place.audible()]
    sizes = await map_stores(service, paths, len)
    lines = [f"I have learned {counted(sizes.pop(here, 0), 'message')} in {place.channel_label(place.channel)}."]
    if others := [size for size in sizes.values() if size]:
        lines.append(f"I can also draw on {sum(others):,} from {counted(len(others), 'other channel')}.")
    if service.readable_settings(place.server):
        lines += _choices(place)
    problems = place.obstacles()
    files = {path: f"The store of {place.channel_label(int(path.stem))}" for path in (here, *paths)}
    for path, name in (files | {service.settings.path(place.server): "This server's settings file"}).items():
        if cause := service.health.troubles.get(path):
            problems.append(f"{name} is in trouble: {cause}. Whoever runs the bot should run `markovcord check`.")
    return "\n".join([*lines, *(f"⚠️ {problem}" for problem in problems[:6])])


def _choices(place: CommandContext) -> list[str]:
    settings, chain = place.settings, f"{place.prefix}chain"
    if place.is_private_thread:
        lines = ["I never learn in private threads."]
    elif place.learns_in(place.channel):
        lines = ["Learning is on here."]
    else:
        is_default = str(place.channel) not in settings.learning and settings.learn_by_default
        reason = ", since not everyone can view this channel" * is_default
        lines = [f"Learning is off here{reason}. An admin can say `{chain} learn on`."]
    if chance := settings.chime.get(str(place.channel)):
        lines.append(f"I chime in on {chance:g}% of messages.")
    if place.channel in settings.training:
        lines.append("I am reading this channel's history.")
    if str(place.member) in settings.opted_out:
        lines.append(f"You have opted out. `{chain} optin` undoes that.")
    if settings.erasures:
        lines.append("An erasure is not complete yet. I keep trying.")
    return lines


async def opt_out(place: CommandContext, _: str) -> str:
    outcome = await erasure.opt_out(place.service, place.server, place.member)
    result = unfinished(outcome) or "Everything I had learned from you is erased."
    return f"I won't learn from you in this server until you say `{place.prefix}chain optin`. {result}"


async def opt_in(place: CommandContext, _: str) -> str:
    await erasure.opt_in(place.service, place.server, place.member)
    return "I will learn from what you say from now on."


async def mimic(place: CommandContext, choice: str) -> str:
    if choice.lower() not in ("on", "off"):
        raise Refusal(f"Say `{place.prefix}chain mimic on` or `{place.prefix}chain mimic off`.")
    is_on = choice.lower() == "on"
    await place.service.update(place.server, lambda settings: settings.mimic.update({str(place.member): is_on}))
    if not is_on or place.service.config.imitation == "nobody":
        return "Only you can imitate you." + " Whoever runs this bot has closed imitation for all." * is_on
    return f"Others can now imitate you, and see you in `{place.prefix}chain who`."
