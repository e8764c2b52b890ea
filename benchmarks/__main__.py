"""Print the benchmark's tables as Markdown. It needs Linux, about 12 GB of scratch space and an idle machine."""

import argparse
import os
import platform
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import Corpus

PARTS = ["speed", "quality", "commands", "gateway", "live"]

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("corpus", type=Path, help="a JSON Lines chat log with `content` and `author`")
parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 200_000, 1_000_000, 10_000_000])
parser.add_argument("--parts", choices=PARTS, nargs="+", default=PARTS)
options = parser.parse_args()

print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
with TemporaryDirectory() as folder:
    # Compile each module once, as an installation does.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    corpus = Corpus(options.corpus, Path(folder))
    for part in options.parts:
        import_module(f"benchmarks.{part}").report(corpus, options.sizes)
