import io
import json
import sys
from typing import NamedTuple

import pytest

from markovcord.cli import run_command
from markovcord.cli.terminal import SAMPLE


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, in an empty folder whose `data` is the data folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MARKOVCORD_DATA_DIR", "data")
    monkeypatch.delenv("MARKOVCORD_CONFIG", raising=False)

    def run(line, *more, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        with pytest.raises(SystemExit) as stop:
            run_command([*line.split(), *map(str, more)])
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def chatty(cli):
    assert cli("learn", SAMPLE).code == 0
    return cli


@pytest.fixture
def write(tmp_path):
    """Writes lines, or records as JSON Lines."""

    def write(name, *lines):
        text = "".join(f"{line if isinstance(line, str) else json.dumps(line)}\n" for line in lines)
        (tmp_path / name).write_text(text, "utf-8")

    return write
