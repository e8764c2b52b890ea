"""Set up markovcord in `.venv`, with nothing but Python, and run it.

python3 start.py chat    the terminal chat, or any other markovcord command
python3 start.py test    the tests
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Does nothing if it has been done for this very pyproject.toml."""
    stamp = VENV / f"installed{extras}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into {VENV}. This takes a minute, once.", file=sys.stderr)
    if not list(VENV.glob("installed*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extras}"]
    if subprocess.run(pip, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        sys.exit("The installation failed, for the reason above.")
    stamp.write_text(wanted)


def become(*arguments: str) -> None:
    """Hand over to the environment's Python, so that signals and the exit code are its own."""
    command = [str(PYTHON), "-m", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.exit(subprocess.run(command).returncode)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("markovcord needs Python 3.11 or newer.")
    if sys.argv[1:2] == ["test"]:
        install("[dev]")
        os.chdir(ROOT)
        become("pytest", "--numprocesses", "2", *sys.argv[2:])
    install("")
    become("markovcord", *sys.argv[1:])
