import os
import subprocess
import sys
from pathlib import Path

from markovcord.commands.registry import COMMANDS


def test_a_newcomers_first_minute_as_a_real_process(tmp_path):
    typed = "!markov goose\nthe zeugma is in the soup\n!markov zeugma\n"
    result = subprocess.run(
        [sys.executable, "-m", "markovcord", "chat"],
        input=typed.encode(),
        capture_output=True,
        cwd=tmp_path,
        env={**os.environ, "MARKOVCORD_DATA_DIR": "data"},
        check=True,
    )
    first, second = result.stdout.decode().lower().splitlines()
    assert "goose" in first
    assert "zeugma" in second
    assert b"model-written" in result.stderr
    assert list(tmp_path.iterdir()) == []


def test_every_tool_answers(cli):
    for name in COMMANDS:
        code, out, _ = cli("chat", stdin=f"!chain {name}\n")
        assert code == 0
        assert out
        assert "went wrong" not in out


def test_it_simulates_a_text_of_ones_own(cli, write):
    write("notes.txt", "to be or not to be")
    out = cli("chat notes.txt", stdin="!chain odds --order 1 to be\n!chain graph\n!chain graph --matrix\n").out
    assert "1 in 2" in out
    assert Path("chain.png").read_bytes() != Path("chain-2.png").read_bytes()


def test_erasing_needs_a_yes(cli):
    out = cli("chat", stdin="!chain forget server\nno\n!chain status\n!chain forget server\nyes\n!chain status\n").out
    assert out.index("learned 996 messages") < out.index("learned 0 messages")


def test_what_has_buttons_in_discord_is_typed(cli):
    first, second, *game = cli("chat --rng-seed 1", stdin="!markov goose\n!again\n!chain guess\n1\n").out.splitlines()
    assert "goose" in first.lower() and "goose" in second.lower() and first != second
    assert "4. " in game[2] and "in the voice of @" in game[4] and "got it" in game[6]


def test_a_path_may_hold_spaces(cli, write):
    write("my notes.txt", "to be or not to be")
    assert "Learned 1 message" in cli("chat", stdin="!chain import my notes.txt #chat\n").out
