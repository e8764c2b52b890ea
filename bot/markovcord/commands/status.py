"""`status`: what the bot has learned here, and whatever stops it learning or speaking."""

from markovcord.commands.context import CommandContext
from markovcord.commands.declaration import command, hint
from markovcord.commands.wording import counted, duration, listed, time_left
from markovcord.folder import channel_of
from markovcord.service.query import holds_events, map_stores, settle

_MOST_PROBLEMS, _MOST_WITHHELD = 6, 3


@command("status", "What I have learned here, and any problems", is_personal=True, is_essential=True)
async def status(ctx: CommandContext) -> str:
    service, view = ctx.service, ctx.view
    await settle(service, ctx.server, ctx.here.id)
    here = service.folder.store(ctx.server, ctx.here.id)
    has_settings = service.readable_settings(ctx.server) is not None
    audible = view.audible() if has_settings else []
    paths = list(dict.fromkeys([here, *(service.folder.store(ctx.server, channel) for channel in audible)]))
    sizes = await map_stores(service, [path for path in paths if path.exists()], len)
    lines = [f"I have learned {counted(sizes.pop(here, 0), 'message')} in {view.channel_label(ctx.here.id)}."]
    if others := [size for size in sizes.values() if size]:
        lines.append(f"I can also draw on {sum(others):,} from {counted(len(others), 'other channel')}.")
    if has_settings:
        lines += [why_unlearned(ctx) or "Learning is on here.", *_choices(ctx), *withheld(ctx)]
    checked, total = view.recheck_progress(ctx.here.id) or (0, 0)
    if total:
        lines.append(f"I was away, and am rechecking the history here for deletes: {checked:,} of {total:,} so far.")
    problems = view.obstacles()
    if await holds_events(service, ctx.server, ctx.here.id):
        mend = hint(ctx, f"forget {view.channel_label(ctx.here.id)}")
        problems.append(f"I can't learn chat here: this channel's store holds events. An admin can say {mend}.")
    files = {path: f"The store of {ctx.source_label(channel_of(path))}" for path in paths[1:]}
    files[here] = f"The store of {view.channel_label(ctx.here.id)}"
    files[service.settings.path(ctx.server)] = "This server's settings file"
    for path, name in files.items():
        if cause := service.health.troubles.get(path):
            problems.append(f"{name} is in trouble: {cause}. Whoever runs the bot should run `markovcord check`.")
    return "\n".join([*lines, *(f"⚠️ {problem}" for problem in problems[:_MOST_PROBLEMS])])


def why_silent(ctx: CommandContext) -> str | None:
    """Why the bot does not speak here, if it does not."""
    settings = ctx.settings
    if seconds := settings.seconds_muted(ctx.here.location):
        return f"I am muted here for about {time_left(seconds)}."
    if settings.is_speaking(ctx.here.location):
        return None
    elsewhere = [each for each in ctx.view.readable() if each.is_public and settings.is_speaking(each.location)]
    return f"I don't speak here. Try {ctx.name_channels(elsewhere[:3])}." if elsewhere else "I don't speak here."


def why_unlearned(ctx: CommandContext) -> str | None:
    """Why the bot does not learn here, if it does not, and what would mend that."""
    view = ctx.view
    if ctx.is_private_thread:
        return "I never learn in private threads."
    if view.learns_in(ctx.here):
        return None
    if not ctx.settings.is_learning(ctx.here.location, is_public=True):
        return f"Learning is off here. An admin can say {hint(ctx, 'learn on')}."
    reason = f"Learning is off here, since not everyone can read this channel. An admin can say {hint(ctx, 'learn on')}"
    if (role := view.member_role()) and ctx.here in view.opened_by(role):
        return f"{reason}, or {hint(ctx, f'learn on {view.role_label(role)}')} for every channel that role can read."
    return f"{reason}."


def withheld(ctx: CommandContext) -> list[str]:
    """The learned channels that the audience rule keeps out of answers here, and who is in the way."""
    view = ctx.view
    lines: list[str] = []
    for id in ctx.service.folder.channels(ctx.server):
        channel = view.channels().get(id)
        if channel is None or not ctx.may_name(channel) or view.may_hear(id):
            continue
        if (roles := view.roles_in_the_way(id)) is None:
            continue
        if len(lines) == _MOST_WITHHELD:
            return [*lines, "The same goes for other channels."]
        who, label = listed([view.role_label(role) for role in roles], 3) or "someone", view.channel_label(id)
        if id == ctx.here.id:
            problem, mend = f"{who} can view this channel but not read its history", "learn on"
        else:
            problem, mend = f"{who} can view this channel but not read that one", f"share on {label}"
        lines.append(f"I can't use {label} here: {problem}. An admin can allow it with {hint(ctx, mend)}.")
    return lines


def _choices(ctx: CommandContext) -> list[str]:
    settings, location = ctx.settings, ctx.here.location
    lines: list[str] = []
    if silence := why_silent(ctx):
        lines.append(silence)
    elif chance := location.look_up(settings.chime, 0):
        gap = duration(ctx.service.policy.chime_gap(settings, location))
        lines.append(f"I chime in on {chance:g}% of messages, at most once in {gap}.")
    if (mix := location.look_up(settings.mix, "auto")) != "auto":
        lines.append(f"Mixing in other channels is {mix} here.")
    if ctx.view.is_shared(ctx.here):
        lines.append("An admin has shared this channel: its text may be used anywhere in the server.")
    elif ctx.view.hides_history(ctx.here.id) and ctx.view.may_hear(ctx.here.id):
        lines.append("An admin lets me use this channel's text here, though not everyone can read its history.")
    if ctx.here.id in settings.training:
        lines.append("I am reading this channel's history.")
    if str(ctx.member) in settings.opted_out:
        lines.append(f"You have opted out. {hint(ctx, 'optin')} undoes that.")
    if settings.erasures:
        lines.append("An erasure is not complete yet. I keep trying.")
    return lines
