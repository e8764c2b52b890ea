"""Each engine's library behind one small interface. Imports wait until an engine is used."""

from collections.abc import Iterable
from pathlib import Path
from random import Random


class Ours:
    def __init__(self, path: Path) -> None:
        from wordchain import Model

        self.model = Model(path, rng=Random(0))

    def learn(self, texts: Iterable[str]) -> None:
        self.model.learn(texts)

    def save(self) -> None:
        self.model.close()

    def say(self, words: list[str]) -> str | None:
        return self.model.say(" ".join(words)).text


class Markovify:
    """Keeps every line, as the others do, and checks for overlap, as it does by default."""

    def __init__(self, path: Path) -> None:
        import markovify

        self.markovify, self.path = markovify, path
        if path.exists():
            self.model = markovify.NewlineText.from_json(path.read_text())

    def learn(self, texts: Iterable[str]) -> None:
        self.model = self.markovify.NewlineText("\n".join(texts), state_size=2, well_formed=False)

    def save(self) -> None:
        self.path.write_text(self.model.to_json())

    def say(self, words: list[str]) -> str | None:
        try:
            if words:
                return self.model.make_sentence_with_start(" ".join(words), strict=False)
            return self.model.make_sentence()
        except (self.markovify.text.ParamError, KeyError):
            return None


class Cobe:
    """Thinks for its default half second."""

    def __init__(self, path: Path) -> None:
        from cobe.brain import Brain

        if not path.exists():
            Brain.init(str(path), order=2)
        self.brain = Brain(str(path))

    def learn(self, texts: Iterable[str]) -> None:
        self.brain.start_batch_learning()
        for text in texts:
            self.brain.learn(text)
        self.brain.stop_batch_learning()

    def save(self) -> None:
        self.brain.graph.close()

    def say(self, words: list[str]) -> str | None:
        return self.brain.reply(" ".join(words))


Engine = Ours | Markovify | Cobe
ENGINES: dict[str, type[Engine]] = {"ours": Ours, "markovify": Markovify, "cobe": Cobe}
