"""The manual keeps up with the product."""

import re
import shlex
from pathlib import Path
from random import Random

import markovify
import pytest

import wordchain
from markovcord.cli import app
from markovcord.commands.registry import COMMANDS
from tests.sample import TEXTS

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def test_every_command_is_documented():
    assert [name for name in app.commands if f"| `{name}" not in page("command-line.md")] == []
    assert [name for name in COMMANDS if not re.search(rf"`!(chain )?{name}", page("discord.md"))] == []


@pytest.mark.parametrize("path", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!https:|#)([^)#]+)", path.read_text("utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_librarys_examples_run(capsys):
    for example in re.findall(r"```python\n(.*?)```", page("library.md"), re.DOTALL):
        exec(example, {})
    _, walk, mixed, event = capsys.readouterr().out.splitlines()
    assert walk.endswith("again") and "raven" in mixed and event == "/pay"


def test_each_form_for_a_markovify_user_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, text = wordchain.Model(rng=Random(1)), "\n".join(TEXTS)
    Path("model.json").write_text(markovify.NewlineText(text).to_json())
    names = {"wordchain": wordchain, "model": model, "other": wordchain.Model(), "text": text, "book": "It is late."}
    table = page("library.md").partition("## Coming from markovify")[2].partition("##")[0]
    calls = re.findall(r"`((?:model|other|wordchain)\..*?)`", table)
    assert len(calls) == 13
    assert [call for call in calls if not eval(call, names)] == []


def test_the_tutorial_shows_what_the_product_prints(cli, write):
    write("tobe.txt", "to be or not to be")
    write("visits.txt", "/home /cart /pay", "/home /search /cart /pay", "/search /cart /home")
    text = page("tutorial.md").replace("bot/markovcord/", shlex.quote(f"{ROOT}/bot/markovcord/"))
    steps = re.findall(r"^(?:\$ )?markovcord (.*)\n((?:(?!\$|```|markovcord).*\n)*)", text, re.MULTILINE)
    assert len(steps) > 8
    for line, shown in steps:
        code, out, _ = cli("", *shlex.split(line))
        assert code == 0
        assert out == shown or not shown
