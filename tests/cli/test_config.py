import os
import re
from pathlib import Path

import pytest

from markovcord.config import Config, load_config, load_plugin_config, make_config
from markovcord.exits import Exit, Failure
from markovcord.policy import Policy

SHIPPED = Path(__file__).parents[2] / "config.yaml"
ALIAS_BOMB = "blocklist: [&a0 [x, x], " + ", ".join(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(60)) + "]"
HOSTS = "database: {url: 'sqlite://', pools: [[1, 2]]}", "token: abc", "prefix: ['$', '%']", "log_level: WARN"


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
        ("commands_per_minute: nan", "from 0"),
        ("tools_name: Two Words", "lower-case word"),
        ("tools_name: markov", "other than markov"),
        ("data_dir: [a, b]", "one folder"),
        pytest.param(ALIAS_BOMB, "`blocklist` cannot be nested", id="alias bomb"),
        pytest.param(
            "data_dir: ~nobodyhere/x",
            "unknown user",
            marks=pytest.mark.skipif(os.name == "nt", reason="Windows guesses a home folder for any name"),
        ),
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


def test_the_environment_sets_any_key_and_wins_over_the_file(cli, write, monkeypatch):
    write("config.yaml", "prefix: '?'", "retention_days: 30", "imitation: nobody", "commands_per_minute: .5")
    environment = {
        "PREFIX": '"m!"',
        "TOOLS_NAME": "words",
        "OTHER_PREFIXES": '[",", "!"]',
        "BLOCKLIST": "no, two words",
        "RETENTION_DAYS": "null",
        "IMITATION": "",
        "CHIME_COOLDOWN_SECONDS": "60",
        "MIN_CHIME_COOLDOWN_SECONDS": "10",
        "LOG_LEVEL": "ERROR",
        "PORT": "tcp://127.0.0.1:80",
    }
    for name, value in environment.items():
        monkeypatch.setenv(f"MARKOVCORD_{name}", value)
    assert load_config() == Config(
        Path("data").absolute(), "m!", "words", (",", "!"), "nobody", ("no", "two words"), None, 0.5, 60, 10, "error"
    )


@pytest.mark.parametrize(
    ("name", "complaint"), [("MARKOVCORD_RETENTION_DAYS", "cannot be 'soon'"), ("MARKOVCORD_BLOCK_LIST", "`blocklist`")]
)
def test_a_mistake_in_the_environment_is_named(cli, monkeypatch, name, complaint):
    monkeypatch.setenv(name, "soon")
    code, _, err = cli("stats")
    assert code == Exit.BAD_CONFIG and name in err and complaint in err


def test_keyword_arguments_are_validated_and_need_no_file(cli, write):
    write("config.yaml", "not: ours")
    config = make_config(data_dir="stores", tools_name="words", blocklist=["a"], retention_days=None)
    assert config == Config(Path("stores").absolute(), tools_name="words", blocklist=("a",))
    for settings, complaint in [({"blocklist": "a"}, "a list"), ({"datadir": "x"}, "`data_dir`"), ({"prefix": 1}, "1")]:
        with pytest.raises(Failure, match=complaint):
            make_config(**settings)


def test_a_chime_gap_set_alone_is_also_the_least_that_a_server_may_choose():
    assert make_config(chime_cooldown_seconds=600).min_chime_cooldown_seconds == 600


def test_a_plugin_reads_its_own_file_or_section_and_not_its_hosts_settings(cli, write, monkeypatch, caplog):
    monkeypatch.delenv("MARKOVCORD_DATA_DIR")
    ours = "data_dir: stores", "blocklist: [zorbag]"
    for lines in (ours, (*HOSTS, "markovcord:", *(f"  {line}" for line in ours))):
        write("config.yaml", *lines)
        assert load_plugin_config() == Config(Path("stores").absolute(), blocklist=("zorbag",))
    for lines in (HOSTS, HOSTS[2:], ["- a list"], [*HOSTS, "markovcord:"]):
        write("config.yaml", *lines)
        assert load_plugin_config() == Config() and not caplog.text
    write("config.yaml", *HOSTS, "data_dir: theirs")
    assert load_plugin_config() == Config() and "`data_dir` is not used" in caplog.text


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [(["data_dir: stores", "blocklst: [a]"], "`blocklist`"), ([*HOSTS, "imitation: nobody"], "`markovcord:`")],
)
def test_a_plugin_does_not_pass_over_settings_that_were_meant_for_it(cli, write, lines, complaint):
    write("config.yaml", *lines)
    with pytest.raises(Failure, match=complaint):
        load_plugin_config()


def test_commands_are_told_from_chat():
    is_command = Policy(Config()).is_command
    assert all(
        map(is_command, ["?rank", "!markov", ";;play it", "t!profile", "$help me", ".ban x", "/shrug", "!8ball hi"])
    )
    assert not any(
        map(is_command, ["...and then", "/etc/fstab is odd", "--help", "$5 each", "!!!", "?", "no! stop", ";P"])
    )
