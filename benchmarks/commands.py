"""Every other command, as a whole process, on one large channel."""

import csv
import json
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from benchmarks.corpus import Corpus
from benchmarks.measure import Run, cli, data_folder, model_path, table, warm

_IMPORTED = 200_000


def report(corpus: Corpus, sizes: list[int]) -> None:
    for size in sorted(sizes)[-2:]:
        table(f"Commands, {size:,} messages", ["", "s", "MB"], (_row(*it) for it in _commands(corpus, size)))
    size = min(max(sizes), _IMPORTED)
    table(f"Imports, {size:,} messages", ["", "s", "MB"], (_row(*it) for it in _imports(corpus, size)))


def _row(name: str, run: Run) -> tuple[str, str, str]:
    return name, f"{run.seconds:.2f}", f"{run.megabytes:.0f}"


def _commands(corpus: Corpus, size: int) -> Iterator[tuple[str, Run]]:
    data, out = corpus.folder / "copy", corpus.folder
    shutil.copytree(data_folder(corpus, size), data)
    warm(data / "0/0.sqlite3")
    ((member, _),) = Counter(record["author"] for record in corpus.training[:size]).most_common(1)
    lines = ["stats", "next", "next the", "next in the", "odds how do i do that", "who how do i do that", "poem"]
    for line in [*lines, f"say --member {member}", "evaluate", "check"]:
        yield f"`{line}`", cli(data, *line.split())
    yield "`graph the`", cli(data, "graph", "the", "-o", out / "graph.png")
    yield "`export`", cli(data, "export", "-o", out / "large.zip")
    yield "`backup`", cli(data, "backup", out / "backup")
    yield "`forget`, the most prolific member", cli(data, "forget", "--member", member, "--optout")
    for folder in (data, out / "backup"):
        shutil.rmtree(folder)


def _imports(corpus: Corpus, size: int) -> Iterator[tuple[str, Run]]:
    folder, records = corpus.folder, list(corpus.records(size))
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
    files = {
        "Text": [text],
        "Prose": [text, "--prose"],
        "Events": [text, "--events"],
        "DiscordChatExporter JSON": [written("chat.json", chat)],
        "DiscordChatExporter CSV": [folder / "chat.csv"],
        "Discord data package": [folder / "package.zip"],
        "markov-discord": [written("training.json", [{"message": text} for *_, text in rows])],
        "Our export": [folder / "export.zip"],
    }
    if (saved := model_path(corpus, "markovify", size)).exists():
        files["markovify model"] = [written("markovify.json", saved.read_text())]
    for name, arguments in files.items():
        yield name, cli(folder / "imported", "learn", *arguments)
        shutil.rmtree(folder / "imported")
