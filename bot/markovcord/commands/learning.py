"""The admins' commands on what the bot learns, and who may hear it."""

from typing import Annotated

from markovcord.commands.admin import by_channel
from markovcord.commands.context import CommandContext, Permission, Refusal
from markovcord.commands.declaration import command, hint, require
from markovcord.commands.parameters import Flag, OnOff, Role, Selection, Where, readable_channel
from markovcord.commands.view import Channel
from markovcord.commands.wording import counted, listed, on_off
from markovcord.settings import Settings


def _where_it_learns(ctx: CommandContext) -> dict[str, list[Channel]]:
    settings = ctx.settings
    exceptions: dict[str, list[Channel]] = {}
    roles = listed([ctx.view.role_label(role) for role in settings.public_roles])
    for channel in ctx.view.readable():
        if (is_on := ctx.view.learns_in(channel)) != (settings.learn_by_default and channel.is_public):
            exceptions.setdefault(on_off(is_on), []).append(channel)
    for channel in ctx.view.channels().values():
        if channel.is_category and channel.is_readable and str(channel.id) in settings.learning:
            exceptions.setdefault(f"{on_off(settings.learning[str(channel.id)])} in new channels", []).append(channel)
    usual = f"on wherever everyone{f' or {roles}' if roles else ''} can read" if settings.learn_by_default else "off"
    return {**exceptions, f"otherwise {usual}" if exceptions else usual: []}


@command(
    "learn",
    "Where I learn",
    permission=Permission.MANAGE,
    example="on",
    details="With a role, the channels that it can read count as public, now and later.",
    current=_where_it_learns,
)
async def learn(
    ctx: CommandContext,
    state: OnOff,
    where: Where,
    role: Annotated[int | None, Role("Or count what this role can read as public")] = None,
) -> str:
    if role is not None:
        if where.named != [ctx.here]:
            raise Refusal("Name either channels or a role.")
        return await _learn_by_role(ctx, state, role)
    view = ctx.view
    if state:
        _require_visible(ctx, where.named)
    chosen = set(_within_reach(where) if state else where.channels)
    wanted = {each: state if each in chosen else view.learns_in(each) for each in where.channels}
    without_history = [each for each in where.channels if state and each in chosen and view.hides_history(each.id)]

    def change(settings: Settings) -> None:
        if where.is_all:
            settings.learn_by_default = state
            settings.learning.clear()
        else:
            where.assign(settings.learning, state)
        for channel, is_on in wanted.items():
            # A public channel is left to the default, so that learning stops if it is made private.
            settings.learning.pop(str(channel.id), None)
            is_implied = settings.is_learning(channel.location, channel.is_public) == is_on
            if not is_implied or channel in without_history or (channel in where.named and not is_on):
                settings.learning[str(channel.id)] = is_on

    await ctx.change(f"learn {on_off(state)} {where}", change)
    await ctx.learning_changed([channel.id for channel in where.channels])
    if not state:
        return f"Learning is off in {where.label}. What I already know stays, until {hint(ctx, 'forget')}."
    lines = [f"Learning is on in {where.label}{' that you can read' if where.is_all else ''}."]
    if not all(channel.is_public for channel in chosen):
        lines.append("What is said in a restricted channel is used elsewhere only among those who can read it.")
    if without_history:
        which = ctx.name_discreetly(without_history, where.named)
        lines.append(f"⚠️ Some who can view {which} cannot read the history, and will now hear it in my answers there.")
    return "\n".join(lines)


async def _learn_by_role(ctx: CommandContext, is_on: bool, role: int) -> str:
    label = ctx.view.role_label(role)
    opened = ctx.view.opened_by(role) if is_on else []
    if not all(channel.is_readable for channel in opened):
        raise Refusal(f"You need to be able to read every channel that {label} can.")

    def change(settings: Settings) -> None:
        others = [other for other in settings.public_roles if other != role]
        settings.public_roles = [*others, role] if is_on else others

    await ctx.change(f"learn {on_off(is_on)} role {role}", change)
    await ctx.learning_changed([channel.id for channel in ctx.view.channels().values() if not channel.is_category])
    if not is_on:
        return f"{label} no longer makes a channel public. What I already know stays, until {hint(ctx, 'forget')}."
    answer = f"The channels that {label} can read now count as public, and so will later ones."
    if not ctx.settings.learn_by_default:
        return f"{answer} But learning is off by default here: {hint(ctx, 'learn on')} turns it on in a channel."
    if taken_in := [each for each in opened if ctx.settings.is_learning(each.location, is_public=True)]:
        return f"{answer} That takes in {ctx.name_channels(taken_in)}. {hint(ctx, 'train all')} reads their history."
    return answer


@command("train", "Learn from the history", permission=Permission.MANAGE, example="all", is_personal=True)
async def train(
    ctx: CommandContext, stop: Annotated[bool, Flag("Stop reading the history", "stop")] = False, *, where: Where
) -> str | None:
    if stop:
        ctx.record("train stop")
        if await ctx.stop_training():
            return f"Stopped. {hint(ctx, 'train')} carries on from there."
        return "I am not reading any history."
    _require_visible(ctx, where.named)
    chosen = _within_reach(where)
    channels = [each.id for each in chosen if ctx.view.learns_in(each)]
    skipped = _skipped(ctx, [each for each in chosen if each.id not in channels], where.named)
    if hidden := [each for each in where.channels if not each.is_visible]:
        skipped.append(f"I skipped {counted(len(hidden), 'channel')} where I lack View Channel.")
    if not channels:
        raise Refusal("\n".join(skipped) or "There is no channel there that you can read.")
    await ctx.train(channels)
    ctx.record(f"train {where}")
    started = ["I have started reading the history."] if ctx.is_interaction else []
    return "\n".join([*started, *skipped])


def _within_reach(where: Selection) -> list[Channel]:
    """Of the channels under a category or `all`, only those that the member can read and the bot can view."""
    return [each for each in where.channels if each in where.named or (each.is_readable and each.is_visible)]


def _require_visible(ctx: CommandContext, channels: list[Channel]) -> None:
    if hidden := [each for each in channels if not (each.is_visible or each.is_category)]:
        raise Refusal(f"I need View Channel and Read Message History in {ctx.name_channels(hidden)}.")


def _skipped(ctx: CommandContext, channels: list[Channel], named: list[Channel]) -> list[str]:
    """Why the channels are not trained, and the command that mends it."""
    restricted = [each for each in channels if ctx.settings.is_learning(each.location, is_public=True)]
    role, lines = ctx.view.member_role(), []
    if role and (gated := [each for each in ctx.view.opened_by(role) if each in restricted]):
        label = ctx.view.role_label(role)
        lines.append(
            f"⚠️ Learning is off in {ctx.name_discreetly(gated, named)}, which @everyone cannot read. "
            f"If all members have {label}, say {hint(ctx, f'learn on {label}')} and train again."
        )
        channels = [each for each in channels if each not in gated]
    if channels:
        is_named = len(channels) == 1 and (ctx.may_name(channels[0]) or channels[0] in named)
        mend = hint(ctx, f"learn on {ctx.view.channel_label(channels[0].id) if is_named else '#channel'}")
        lines.append(f"Learning is off in {ctx.name_discreetly(channels, named)}. If that is wrong, say {mend}.")
    return lines


@command(
    "share",
    "Let a channel's text be used anywhere in the server",
    permission=Permission.MANAGE,
    example="on #general",
    details="Age-restricted text still stays in age-restricted channels. Restricting the channel further ends it.",
    is_personal=True,
    slash="settings share",
    current=lambda ctx: by_channel(ctx, lambda channel: on_off(ctx.view.is_shared(channel)), usual="off"),
)
async def share(ctx: CommandContext, state: OnOff, where: Where) -> str | None:
    if not state:
        await ctx.change(f"share off {where}", lambda settings: where.assign(settings.shared, None))
        return f"The text of {where.label} is used only among those who can read it."
    categories = [each for each in where.named or ctx.view.channels().values() if each.is_category]
    chosen = [each for each in [*where.channels, *categories] if each.is_readable and each.is_visible]
    channels = [each for each in chosen if not each.is_category]
    if not chosen or any(each not in chosen for each in where.named):
        raise Refusal("To share a channel, you must be able to read its history, and I must be able to view it.")
    # Who can read each is recorded now, so that the admin agrees to what they were shown.
    shares = {str(each.id): ctx.view.access_to(each.id) for each in chosen}

    async def agree(ctx: CommandContext) -> str:
        require(ctx, Permission.MANAGE, "share")
        for channel in chosen:
            readable_channel(ctx, channel.id)

        def change(settings: Settings) -> None:
            for channel in where.channels:  # The others must not follow their category.
                settings.shared.setdefault(str(channel.id), None)
            settings.shared.update(shares)

        await ctx.change(f"share on {where}", change)
        return (
            f"Shared {_label(where)}. That ends with {hint(ctx, 'share off')}, or if a channel is restricted further."
        )

    lines = [f"Share {_label(where)}? Everyone in the server could then hear its text, old and new, from me."]
    if restricted := [each for each in channels if not each.is_public]:
        names = ctx.name_discreetly(restricted, where.named)
        lines.append(f"⚠️ That includes members who cannot read {names}.")
    if categories:
        lines.append("It covers later channels too, if they are no more restricted than their category is today.")
    await ctx.confirm("\n".join(lines), "Share", agree)
    return None


def _label(where: Selection) -> str:
    return "every channel that you can read" if where.is_all else where.label
