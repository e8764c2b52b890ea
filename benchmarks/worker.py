"""One engine in a process of its own, so that memory and start-up are its alone. Prints JSON."""

import json
import sys
import time
from pathlib import Path

from benchmarks.corpus import read_log
from benchmarks.engines import ENGINES, Engine, Markovify


def build(engine: Engine, log: str) -> None:
    """Learn a file, and nothing more: the parent times the whole process."""
    engine.learn(record["content"] for record in read_log(Path(log)))


def learn(engine: Engine, log: str) -> float:
    """Seconds to learn texts that are already in memory. Saving markovify's model is not counted."""
    texts = [record["content"] for record in read_log(Path(log))]
    began = time.perf_counter()
    engine.learn(texts)
    seconds = time.perf_counter() - began
    engine.save()
    return seconds


def dump(engine: Markovify, log: str) -> float:
    """Seconds for markovify to turn a model that is in memory into JSON."""
    build(engine, log)
    began = time.perf_counter()
    engine.model.to_json()
    return time.perf_counter() - began


def grow(engine: Engine, log: str) -> None:
    """Learn as the bot does, which leaves the index in several runs."""
    for record in read_log(Path(log)):
        engine.learn([record["content"]])
    engine.save()


def say(engine: Engine, prompts: str) -> dict[str, list[tuple[float, str | None]]]:
    """The seconds and the reply for each prompt of each named list."""

    def timed(words: list[str]) -> tuple[float, str | None]:
        began = time.perf_counter()
        text = engine.say(words)
        return time.perf_counter() - began, text

    return {name: list(map(timed, some)) for name, some in json.loads(Path(prompts).read_text()).items()}


if __name__ == "__main__":
    name, path, action, argument = sys.argv[1:]
    actions = {"build": build, "learn": learn, "dump": dump, "grow": grow, "say": say}
    print(json.dumps(actions[action](ENGINES[name](Path(path)), argument)))
