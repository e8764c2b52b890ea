"""Commands that look after the data folder. All are safe while the bot runs."""

import sys
import time
from pathlib import Path
from typing import Any

import click

from markovcord.cli import options
from markovcord.cli.console import show, show_json, table, warn
from markovcord.cli.options import Target
from markovcord.commands.wording import counted, unfinished
from markovcord.exits import Exit
from markovcord.folder import channel_of
from markovcord.service import erasure, maintenance, members
from markovcord.service.core import Service
from markovcord.service.erasure import Erasure, Outcome
from markovcord.service.exporting import export_to
from markovcord.service.importing import imports
from markovcord.service.query import map_stores
from markovcord.service.replay import replay_journal
from wordchain.errors import InputError, StoreError
from wordchain.message import Author, author_named
from wordchain.saving import replacing
from wordchain.storage.import_log import Import
from wordchain.storage.store import NO_AUTHOR, Store


@options.as_json
async def stats(target: Target, as_json: bool) -> None:
    """Show what a model holds."""
    service, speakers = target.service, set[Author]()

    def describe(store: Store) -> dict[str, Any]:
        authors = store.authors()
        speakers.update(author for author, _, _ in authors if author != NO_AUTHOR)
        return {
            "id": str(channel_of(store.path)),
            "name": store.metadata("name"),
            "messages": len(store),
            "tokens": sum(tokens for _, _, tokens in authors),
            "bytes": store.path.stat().st_size,
        }

    await replay_journal(service, target.server)
    found = await map_stores(service, [service.folder.store(target.server, id) for id in target.channels()], describe)
    channels = list(found.values())
    totals = {name: sum(channel[name] for channel in channels) for name in ("messages", "tokens", "bytes")}
    imported = await imports(service, target.server, list(map(channel_of, found)))
    if as_json:
        entries = [{"id": entry.label, "file": entry.name, "at": int(entry.at)} for entry in imported]
        show_json({**totals, "members": len(speakers), "channels": channels, "imports": entries})
    else:
        show(
            f"{counted(totals['messages'], 'message')} and {counted(totals['tokens'], 'token')} from "
            f"{counted(len(speakers), 'member')}, in {totals['bytes'] / 1e6:,.1f} MB under {service.folder.root}."
        )
        if len(channels) > 1:
            rows = [(one["id"], one["name"] or "", f"{one['messages']:,}") for one in channels]
            table([("channel", "name", "messages"), *rows], "<<>")
        for entry in imported:
            show(_describe_import(entry))
        if target.named_server is None and (servers := list(filter(None, service.folder.servers()))):
            show(f"Servers, for --server: {', '.join(map(str, servers))}")
    _fail_if_any([StoreError(*trouble) for trouble in service.health.troubles.items()])


@click.option("--output", "-o", type=Path, required=True, metavar="FILE.zip", help="Where to write.")
async def export(target: Target, output: Path) -> None:
    """Write a model's word counts as a zip. `learn` and markovify can read it."""
    names: dict[int, str | None] = dict.fromkeys(target.existing())
    with replacing(output) as file:
        count = await export_to(target.service, target.server, names, file)
    show(f"Exported {counted(count, 'message')} to {output}.")


@click.option("--member", metavar="ID", help="Only this member's messages.")
@options.flag("--optout", help="Also stop learning from the member.")
@click.option("--message", type=click.IntRange(1, options.MAX_ID), metavar="ID", help="Only this message.")
@click.option("--import", "label", metavar="ID", help="Undo an import: its id, its file or folder, or `last`.")
@options.flag("--yes", "-y", help="Erase a whole model without asking.")
async def forget(
    target: Target, member: str | None, optout: bool, message: int | None, label: str | None, yes: bool
) -> None:
    """Erase a member, a message, an import, a channel or a server."""
    if sum(choice is not None for choice in (member, message, label)) > 1:
        raise InputError("Choose one of --member, --message and --import.")
    if optout and (member is None or target.channel is not None):
        raise InputError("--optout needs --member, and holds for the whole server, so it takes no --channel.")
    service, server = target.service, target.server
    where = "" if target.channel is None else str(target.channel)
    channels = target.channels() if optout else target.existing()
    if optout and member is not None:
        outcomes = [await members.opt_out(service, server, author_named(member))]
    elif member is not None and not where:
        outcomes = [await members.erase_member(service, server, author_named(member))]
    else:
        if member is not None:
            erasures = [Erasure("member", member, where)]
        elif message is not None:
            erasures = [Erasure("message", str(message), where)]
        elif label is not None:
            found = await imports(service, server, channels)
            erasures = [Erasure("import", entry.label, where) for entry in _imports_named(found, label)]
        else:
            _confirm(f"Erase everything learned in {counted(len(channels), 'channel')}?", yes)
            erasures = [Erasure("channel", channel=where)]
        outcomes = [await erasure.erase(service, server, each) for each in erasures]
    outcome = Outcome(sum(it.messages for it in outcomes), [failure for it in outcomes for failure in it.failures])
    show(f"Erased {counted(outcome.messages, 'message')}.")
    _fail_if_any(outcome.failures, unfinished(outcome) + " Or run this again.")


def _imports_named(found: list[Import], wanted: str) -> list[Import]:
    """The import that has this id or file name or is the `last`, or all those from this folder."""
    if found and wanted == "last":
        return found[-1:]
    path = Path(wanted)
    matches = [entry for entry in found if wanted == entry.label or f"/{entry.name}".endswith(f"/{path.as_posix()}")]
    # An import's name starts at the file or folder that `learn` was given, so the path may be longer.
    matches = matches or [entry for entry in found if f"/{path.as_posix()}".endswith(f"/{entry.name}")]
    if len(matches) > 1:
        heading = f"{wanted} is ambiguous: {len(matches):,} imports have that name. Give the id of one."
        raise InputError("\n  ".join([heading, *map(_describe_import, matches[-20:])]))
    if not (matches := matches or [entry for entry in found if entry.name.startswith(f"{path.name}/")]):
        raise InputError(f"There is no import {wanted}. `markovcord stats` lists them.")
    return matches


def _describe_import(entry: Import) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.at))
    return f"Import {entry.label}, {when}: {entry.name}{'' if entry.is_done else ' (unfinished)'}"


def _confirm(question: str, is_agreed: bool) -> None:
    if not is_agreed and not sys.stdin.isatty():
        raise InputError(f"{question} Add --yes to confirm.")
    if not is_agreed:
        click.confirm(question, abort=True, err=True)


@click.argument("folder", type=Path)
async def backup(service: Service, folder: Path) -> None:
    """Copy the data folder to a new one. To restore it, stop the bot and use the copy as the data folder."""
    if not service.folder.servers():
        raise InputError(f"There is nothing in {service.folder.root} to back up.")
    copied, failures = await maintenance.back_up(service, folder)
    show(f"Copied {counted(copied, 'store')} to {folder}.")
    _fail_if_any(failures, "Those are missing from the backup.")


@options.flag("--repair", help="Rebuild faulty indexes, and apply the deletes and erasures that a store has missed.")
async def check(target: Target, repair: bool) -> None:
    """Verify every store, settings file and opt-out, or only those named."""
    service, count = target.service, 0
    findings: list[maintenance.Finding] = []
    is_named = target.named_server is not None or target.channel is not None
    for server in [target.server] if is_named else service.folder.servers():
        findings += maintenance.check_records(service, server)
        for channel in target.existing() if is_named else service.folder.channels(server):
            count += 1
            findings += await maintenance.check_store(service, service.folder.store(server, channel), repair=repair)
    for finding in findings:
        if finding.is_repaired:
            show(f"{finding.path}: repaired ({finding.problem}).")
    faults = [StoreError(finding.path, finding.problem) for finding in findings if not finding.is_repaired]
    verdict = f"{len({fault.path for fault in faults}):,} faulty" if faults else "all sound"
    show(f"Checked {counted(count, 'store')}: {verdict}.")
    advice = "`markovcord check --repair` can rebuild an index and apply what a store has missed."
    _fail_if_any(faults, "Restore those from a backup." if repair else advice)


def _fail_if_any(failures: list[StoreError], advice: str = "") -> None:
    if failures:
        warn("\n".join([*(f"markovcord: {failure}" for failure in failures), advice]).strip())
        sys.exit(Exit.FAILED)
