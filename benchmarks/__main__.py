"""Print the benchmark's tables as Markdown. It needs Linux, up to 12 GB of scratch space and an idle machine."""

import argparse
import os
import platform
import sqlite3
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import Corpus

# Each part's function, which takes the corpus and the sizes, and the sizes that it runs at by default.
PARTS = {
    "questions": ("questions.report", [1_000_000, 10_000_000]),
    "fairness": ("fairness.report", [1_000_000]),
    "learning": ("speed.learning", [200_000, 1_000_000]),
    "replies": ("speed.replying", [200_000]),
    "library": ("library.report", [2_000, 200_000]),
    "export": ("commands.export", [1_000_000]),
    "commands": ("commands.report", [2_000, 1_000_000]),
    "imports": ("commands.imports", [200_000]),
    "chat": ("gateway.commands", [2_000, 1_000_000]),
    "gateway": ("gateway.replies", [200_000]),
    "floods": ("live.floods", []),
    "channels": ("live.many_channels", []),
    "training": ("training.report", [1_000_000]),
    "blocking": ("blocking.report", []),
    "quality": ("quality.report", [200_000]),
}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("corpus", type=Path, help="a JSON Lines chat log with `content` and `author`")
parser.add_argument("--parts", choices=PARTS, nargs="+", default=list(PARTS))
parser.add_argument("--sizes", type=int, nargs="+", help="numbers of messages, in place of each part's own")
parser.add_argument("--scratch", type=Path, help="a folder that keeps the logs and models from one run to the next")
options = parser.parse_args()

print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}, {os.cpu_count()} cores")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Compile each module once, as an installation does.
with TemporaryDirectory() as temporary:
    corpus = Corpus(options.corpus, (options.scratch or Path(temporary)).absolute())
    for part in options.parts:
        path, sizes = PARTS[part]
        module, name = path.split(".")
        function, began = getattr(import_module(f"benchmarks.{module}"), name), time.monotonic()
        if sizes:
            function(corpus, options.sizes or sizes)
        else:
            function(corpus)
        print(f"\n({part} took {time.monotonic() - began:.0f} s)")
