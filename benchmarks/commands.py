"""The command line's other commands, each as a whole process."""

import csv
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from benchmarks.corpus import Corpus
from benchmarks.measure import Run, cli, data_folder, run, scratch, table, warm

_LINES = ["stats", "say", "say --start the", "say --order 3 install", "say --max-chars 60 install", "poem"]
_LINES += ["next", "next the", "odds how do i do that", "who how do i do that", "evaluate", "check"]


def report(corpus: Corpus, sizes: list[int]) -> None:
    for size in sizes:
        with scratch(corpus) as folder:
            table(
                f"Commands, {size:,} messages", ["", "s", "MB"], (_row(*it) for it in _commands(corpus, size, folder))
            )


def imports(corpus: Corpus, sizes: list[int]) -> None:
    for size in sizes:
        with scratch(corpus) as folder:
            table(f"Imports, {size:,} messages", ["", "s", "MB"], (_row(*it) for it in _imports(corpus, size, folder)))


def export(corpus: Corpus, sizes: list[int]) -> None:
    for size in sizes:
        warm(data_folder(corpus, size) / "0/0.sqlite3")
        with scratch(corpus) as folder:
            ours = cli(data_folder(corpus, size), "export", "-o", folder / "export.zip")
            peer = run("benchmarks.worker", "markovify", folder / "model", "dump", corpus.file(size))
        in_memory = peer._replace(seconds=json.loads(peer.output))
        rows = [_row("`export`, whole process", ours), _row("markovify's `to_json`, the call alone", in_memory)]
        table(f"Export, {size:,} messages", ["", "s", "MB"], rows)


def _row(name: str, run: Run) -> tuple[str, str, str]:
    return name, f"{run.seconds:.2f}", f"{run.megabytes:.0f}"


def _commands(corpus: Corpus, size: int, folder: Path) -> Iterator[tuple[str, Run]]:
    data = shutil.copytree(data_folder(corpus, size), folder / "data")
    warm(data / "0/0.sqlite3")
    member = corpus.most_prolific(size)
    for line in _LINES:
        yield f"`{line}`", cli(data, *line.split())
    yield "`say --member`, the most prolific", cli(data, "say", "--member", member)
    yield "`graph the`", cli(data, "graph", "the", "-o", folder / "graph.png")
    yield "`backup`", cli(data, "backup", folder / "backup")
    yield "`forget`, the most prolific member", cli(data, "forget", "--member", member, "--optout")


def _imports(corpus: Corpus, size: int, folder: Path) -> Iterator[tuple[str, Run]]:
    records = list(corpus.records(size))
    authors = {author: 10**17 + n for n, author in enumerate({record["author"] for record in records})}
    rows = [(str(10**18 + (n << 24)), str(authors[it["author"]]), it["content"]) for n, it in enumerate(records)]
    when = "2024-05-01T10:00:00+00:00"

    def written(name: str, value: object) -> Path:
        (folder / name).write_text(value if isinstance(value, str) else json.dumps(value), "utf-8")
        return folder / name

    text = written("lines.txt", "\n".join(text for *_, text in rows))
    messages = [
        {"id": id, "type": "Default", "timestamp": when, "content": text, "author": {"id": author, "isBot": False}}
        for id, author, text in rows
    ]
    chat = {"guild": {"id": "1"}, "channel": {"id": "2", "type": "GuildTextChat"}, "messages": messages}
    with (folder / "chat.csv").open("w", newline="", encoding="utf-8") as file:
        header = ["AuthorID", "Author", "Date", "Content", "Attachments", "Reactions"]
        csv.writer(file).writerows([header, *([author, "name", when, text, "", ""] for _, author, text in rows)])
    with ZipFile(folder / "package.zip", "w") as package:
        package.writestr("Account/user.json", json.dumps({"id": "3"}))
        package.writestr("Messages/c2/channel.json", json.dumps({"id": "2", "type": 0, "guild": {"id": "1"}}))
        own = [{"ID": id, "Timestamp": when, "Contents": text} for id, _, text in rows]
        package.writestr("Messages/c2/messages.json", json.dumps(own))
    cli(data_folder(corpus, size), "export", "-o", folder / "export.zip")
    run("benchmarks.worker", "markovify", folder / "markovify.json", "learn", corpus.file(size))
    said = [(record["author"], " ".join(record["content"].split())) for record in records]
    irc = "".join(f"[2024-05-01 10:00:00] <{author}> {text}\n" for author, text in said)
    whatsapp = "".join(f"13/05/2024, 10:00 - {author}: {text}\n" for author, text in said)
    telegram = [
        {
            "id": n,
            "type": "message",
            "date": when[:19],
            "from": author,
            "from_id": f"user{authors[author]}",
            "text": text,
        }
        for n, (author, text) in enumerate(said)
    ]
    files = {
        "Text": [text],
        "Prose": [text, "--prose"],
        "Events": [text, "--events"],
        "DiscordChatExporter JSON": [written("chat.json", chat)],
        "DiscordChatExporter CSV": [folder / "chat.csv"],
        "Discord data package": [folder / "package.zip"],
        "markov-discord": [written("training.json", [{"message": text} for *_, text in rows])],
        "IRC log": [written("irc.log", irc)],
        "WhatsApp": [written("whatsapp.txt", whatsapp)],
        "Telegram": [written("result.json", {"name": "chat", "type": "private_group", "id": 1, "messages": telegram})],
        "markovify model": [folder / "markovify.json"],
        "Our export": [folder / "export.zip"],
    }
    for name, arguments in files.items():
        yield name, cli(folder / "imported", "learn", *arguments)
        shutil.rmtree(folder / "imported")
