"""A long run of the random-events test.

python -m benchmarks.random_events [--first 0] [--runs 50] [--steps 300]
"""

import argparse
import asyncio
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.random_events.simulation import BrokenPromise, simulate


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first run's seed")
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--steps", type=int, default=300, help="in each run")
    options = parser.parse_args()
    counts, failures = Counter(), 0
    for seed in range(options.first, options.first + options.runs):
        with TemporaryDirectory() as folder:
            try:
                counts += asyncio.run(simulate(Path(folder), seed, options.steps))
            except BrokenPromise as error:
                failures += 1
                print(error, end="\n\n", flush=True)
    print(f"{options.runs} runs of {options.steps} steps: {failures} failed. In those that passed:")
    print(", ".join(f"{kind} {count:,}" for kind, count in counts.most_common()))
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
