"""Export and import, as chat commands."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from markovcord.commands.context import CommandContext, Permission, Refusal, TooLarge, Upload
from markovcord.commands.declaration import command, hint
from markovcord.commands.parameters import File, Flag, OneChannel, readable_channel
from markovcord.commands.wording import code, counted, unfinished
from markovcord.folder import channel_of
from markovcord.service.erasure import Erasure, erase
from markovcord.service.exporting import export_in_parts
from markovcord.service.importing import import_file, imports
from markovcord.service.query import map_stores
from wordchain.errors import InputError
from wordchain.formats import Origin, TooManyParts

MAX_PARTS = 10

_ENVELOPE = 64 * 1024  # Left for the rest of the request.


@command("export", "Send you the server's model", permission=Permission.MANAGE, is_personal=True)
async def export(ctx: CommandContext) -> None:
    names, warnings = await _exportable(ctx)
    try:
        try:
            await _export(ctx, names, warnings, ctx.upload_limit - _ENVELOPE)
        except TooLarge:
            await _export(ctx, names, warnings, ctx.upload_limit // 4)
    except (TooManyParts, TooLarge):
        raise Refusal(
            f"This model is too large to send in {MAX_PARTS} files. Whoever runs the bot can run "
            f"`markovcord export --server {ctx.server} -o model.zip`."
        ) from None


async def _exportable(ctx: CommandContext) -> tuple[dict[int, str | None], list[str]]:
    """The channels to export, and a warning for those that are left out. Refuses while one is being rechecked."""
    service, view, names = ctx.service, ctx.view, _stores(ctx)
    paths = [service.folder.store(ctx.server, id) for id in names]
    is_confirmed = await map_stores(
        service, paths, lambda it: not view.has_gaps or service.confirmations.is_complete(it)
    )
    unconfirmed = [channel_of(path) for path, is_it in is_confirmed.items() if not is_it]
    if rechecks := list(filter(None, map(view.recheck_progress, unconfirmed))):
        checked, total = map(sum, zip(*rechecks, strict=True))
        progress = f": {checked:,} of {total:,} so far" if total else ""
        raise Refusal(
            f"I was away, and am rechecking the history for deletes{progress}. "
            "Export again when that is done, so that the file holds no deleted text."
        )
    left_out = {
        "I can't read my files on them": [channel_of(path) for path in paths if path not in is_confirmed],
        "I can't read their history to check it for deletes": unconfirmed,
    }
    left_out = {reason: channels for reason, channels in left_out.items() if channels}
    names = {id: name for id, name in names.items() if not any(id in channels for channels in left_out.values())}

    def warnings(name: Callable[[list[int]], str]) -> list[str]:
        return [f"⚠️ Left out, since {reason}: {name(channels)}" for reason, channels in left_out.items()]

    if left_out and not names:  # Unlike the export, this is not sent privately.
        raise Refusal("\n".join(["There is nothing that I can export.", *warnings(partial(_name, ctx))]))
    return names, warnings(lambda channels: " ".join(map(view.channel_label, channels)))


def _name(ctx: CommandContext, ids: list[int], asked_for: int | None = None) -> str:
    channels = [channel for channel in ctx.view.channels().values() if channel.id in ids]
    return ctx.name_discreetly(channels, [channel for channel in channels if channel.id == asked_for])


def _stores(ctx: CommandContext) -> dict[int, str | None]:
    """The names of the channels that have a store, that the member can read and that the bot can still see."""
    stored = set(ctx.service.folder.channels(ctx.server))
    return {each.id: each.name for each in ctx.view.readable() if each.id in stored and each.is_visible}


async def _export(ctx: CommandContext, names: dict[int, str | None], warnings: list[str], part_bytes: int) -> None:
    async with export_in_parts(ctx.service, ctx.server, names, part_bytes=part_bytes, max_parts=MAX_PARTS) as export:
        ctx.record(f"export {len(names)} channels")
        summary = (
            f"The word counts of {counted(export.messages, 'message')}, from the channels that you can read. "
            f"They can give messages away, so keep them private."
        )
        text = "\n".join([summary, *warnings])

        async def guard() -> None:
            export.check()

        ctx.guard = guard
        for number, part in enumerate(export.parts, 1):
            suffix = f"-part-{number}-of-{len(export.parts)}" if len(export.parts) > 1 else ""
            await ctx.send_privately(text if number == 1 else "", Upload(f"markovcord-{ctx.server}{suffix}.zip", part))


@command(
    "import",
    "Learn an attached file",
    permission=Permission.MANAGE,
    example="#general",
    details="Text stays in the channel that its file names, unless you name another. `undo` takes back the latest.",
    is_personal=True,
)
async def import_(
    ctx: CommandContext,
    channel: Annotated[int | None, OneChannel("Put everything in this channel")] = None,
    undo: Annotated[bool, Flag("Take back the latest import", "undo")] = False,
    file: Annotated[object, File("A chat log, a text or a model")] = None,
) -> str:
    if undo:
        return await _undo(ctx)
    if channel is not None and readable_channel(ctx, channel).is_category:
        raise Refusal("Name a channel to put it in, not a category.")
    readable = {each.id for each in ctx.view.readable()}

    def route(origin: Origin) -> int | str:
        """Text stays in the channel that it came from, unless the admin names another."""
        own = ctx.here.id if origin.channel is None and not ctx.is_private_thread else origin.channel
        if channel is None and not (isinstance(own, int) and own in readable):
            return f"from elsewhere. To learn them, name a destination: {hint(ctx, 'import #channel')}"
        return channel or int(own or 0)

    async with ctx.download(file) as path:
        try:
            report = await import_file(ctx.service, ctx.server, path, route)
        except InputError as error:
            problem = str(error).replace(str(path), path.name).replace("`", "ˋ")
            raise Refusal(f"I could not import that, and nothing has changed: `{problem[:600]}`") from None
    ctx.record(f"import {report.learned} messages into {' '.join(map(str, report.channels)) or 'no channel'}")
    where = _name(ctx, report.channels, asked_for=channel)
    lines = [
        f"Learned {counted(report.learned, 'message')}{' into ' + where if where else ''}.",
        *report.notes(),
    ]
    if report.learned:
        lines.append(f"{hint(ctx, 'import undo')} takes it back.")
    return "\n".join(lines)


async def _undo(ctx: CommandContext) -> str:
    if not (found := await imports(ctx.service, ctx.server, list(_stores(ctx)))):
        raise Refusal("There is no import to undo.")
    ctx.record("import undo")
    outcome = await erase(ctx.service, ctx.server, Erasure("import", found[-1].label))
    return unfinished(outcome) or f"Undid the import of {code(found[-1].name)}."
