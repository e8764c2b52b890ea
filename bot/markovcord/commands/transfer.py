"""Export and import, as chat commands."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import BinaryIO

from markovcord.commands.admin import named_channels
from markovcord.commands.context import CommandContext, Refusal, TooLarge, Upload
from markovcord.commands.wording import ANONYMOUS, code, counted, skips, unfinished
from markovcord.folder import channel_of
from markovcord.service.erasure import Erasure, erase
from markovcord.service.exporting import with_texts
from markovcord.service.importing import import_file, imports
from markovcord.service.query import map_stores
from wordchain.errors import InputError
from wordchain.formats import ExportChannel, Origin, TooManyParts, write_export_parts
from wordchain.storage.schema import reporting

MAX_PARTS = 10

_ENVELOPE = 64 * 1024  # Left for the rest of the request.


async def export(place: CommandContext, _: str) -> None:
    names, note = _stores(place), ""
    sound = await map_stores(place.service, [place.service.folder.store(place.server, id) for id in names], len)
    if faulty := names.keys() - set(map(channel_of, sound)):
        names = {id: name for id, name in names.items() if id not in faulty}
        note = f"\n⚠️ Left out, since I can't read my files on them: {' '.join(map(place.channel_label, faulty))}"
    try:
        try:
            await _export(place, names, note, place.upload_limit - _ENVELOPE)
        except TooLarge:
            await _export(place, names, note, place.upload_limit // 4)
    except (TooManyParts, TooLarge):
        raise Refusal(
            f"This model is too large to send in {MAX_PARTS} files. Whoever runs the bot can run "
            f"`markovcord export --server {place.server} -o model.zip`."
        ) from None


def _stores(place: CommandContext) -> dict[int, str | None]:
    """The names of the channels that have a store, that the member can read and that the bot can still see."""
    stored = set(place.service.folder.channels(place.server))
    return {channel: name for channel, name in place.readable().items() if channel in stored and place.sees(channel)}


async def _export(place: CommandContext, names: dict[int, str | None], note: str, part_bytes: int) -> None:
    with reporting(Path(gettempdir())), ExitStack() as stack:
        parts: list[BinaryIO] = []

        def open_part() -> BinaryIO:
            parts.append(stack.enter_context(TemporaryFile()))
            return parts[-1]

        def write(channels: list[ExportChannel]) -> int:
            return write_export_parts(open_part, place.server, channels, part_bytes=part_bytes, max_parts=MAX_PARTS)

        count = await with_texts(place.service, place.server, names, write)
        text = (
            f"The word counts of {counted(count, 'message')}, from the channels that you can read. "
            f"They can give messages away, so keep them private.{note}"
        )
        for number, part in enumerate(parts, 1):
            part.seek(0)
            suffix = f"-part-{number}-of-{len(parts)}" if len(parts) > 1 else ""
            await place.send_privately(text * (number == 1), Upload(f"markovcord-{place.server}{suffix}.zip", part))


async def import_(place: CommandContext, rest: str) -> str:
    if rest.lower() == "undo":
        return await _undo(place)
    words = rest.split()
    is_named = bool(words) and place.find_channel(words[-1]) is not None
    named = named_channels(place, words.pop())[0] if is_named else None
    readable = place.readable()

    def route(origin: Origin) -> int | str:
        """Text stays in the channel that it came from, unless the admin names another."""
        own = place.channel if origin.channel is None and not place.is_private_thread else origin.channel
        if named is None and not (isinstance(own, int) and own in readable):
            return f"from elsewhere. To learn them, name a destination: `{place.prefix}chain import #channel`"
        return named or int(own or 0)

    async with place.attachment(" ".join(words)) as path, place.service.heavy_work:
        try:
            report = await import_file(place.service, place.server, path, route)
        except InputError as error:
            problem = str(error).replace(str(path), path.name).replace("`", "ˋ")
            raise Refusal(f"I could not import that, and nothing has changed: `{problem[:600]}`") from None
    where = ", ".join(map(place.channel_label, report.channels[:10]))
    lines = [
        f"Learned {counted(report.learned, 'message')}{' into ' + where if where else ''}.",
        *skips(report.skipped),
    ]
    if report.learned:
        lines += [*[ANONYMOUS] * report.is_anonymous, f"`{place.prefix}chain import undo` takes it back."]
    return "\n".join(lines)


async def _undo(place: CommandContext) -> str:
    if not (found := await imports(place.service, place.server, list(_stores(place)))):
        raise Refusal("There is no import to undo.")
    outcome = await erase(place.service, place.server, Erasure("import", found[-1].label))
    return unfinished(outcome) or f"Undid the import of {code(found[-1].name)}."
