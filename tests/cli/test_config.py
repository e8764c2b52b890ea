import re
from pathlib import Path

import pytest

from markovcord.config import Config, load_config
from markovcord.exits import Exit
from markovcord.policy import Policy

SHIPPED = Path(__file__).parents[2] / "config.yaml"


def test_the_shipped_file_shows_every_default(cli, write):
    settings = re.findall(r"^# ([a-z_]+: .*)", SHIPPED.read_text(), re.MULTILINE)
    assert [line.partition(":")[0] for line in settings] == list(vars(Config()))
    write("config.yaml", *settings)
    assert load_config() == load_config(SHIPPED) == Config(data_dir=Path("data").absolute())


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("prefx: '?'", "Did you mean `prefix`?"),
        ("imitation: everybody", "Did you mean"),
        ("retention_days: soon", "`retention_days` cannot be 'soon'"),
        ("retention_days: 0", "use null"),
        ("commands_per_minute: -1", "from 0"),
        ("blocklist: snarfle", "Write a list"),
        ("prefix: !", "in quotes"),
        ("prefix: a\nprefix: b", "twice"),
        ("token: abc", "DISCORD_TOKEN"),
        ("log_level: info\n\tprefix: a", "line 2"),
        ("just some words", "expected lines"),
    ],
)
def test_a_mistake_is_named_with_its_fix(cli, write, text, complaint):
    write("config.yaml", text)
    code, _, err = cli("stats")
    assert code == Exit.BAD_CONFIG
    assert complaint in err
    assert err.count("\n") == 1


def test_values_are_read_as_people_mean_them(cli, monkeypatch):
    monkeypatch.delenv("MARKOVCORD_DATA_DIR")
    Path("etc").mkdir()
    Path("etc/bot.yaml").write_bytes(
        b"\xef\xbb\xbfblocklist: [no, 007, null]\r\nlog_level: DEBUG\r\ndata_dir: stores\r\n"
    )
    monkeypatch.setenv("MARKOVCORD_CONFIG", "etc/bot.yaml")
    config = load_config()
    assert (config.blocklist, config.log_level) == (("no", "007", "null"), "debug")
    assert config.data_dir == Path("etc/stores").absolute()


def test_commands_are_told_from_chat():
    is_command = Policy(Config()).is_command
    assert all(
        map(is_command, ["?rank", "!markov", ";;play it", "t!profile", "$help me", ".ban x", "/shrug", "!8ball hi"])
    )
    assert not any(
        map(is_command, ["...and then", "/etc/fstab is odd", "--help", "$5 each", "!!!", "?", "no! stop", ";P"])
    )
