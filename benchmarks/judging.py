"""How well replies read, judged blind.

    python -m benchmarks.judging write NAME LOG --channels GameDev --size 2000 --baseline OLD_CHECKOUT/models
    python -m benchmarks.judging score NAME...

`write` prints what needs no judge, and makes two shuffled lists. Give each to a judge who knows nothing else:

NAME.txt, with replies and real messages. The judge writes each line's number and label into NAME.labels, as in `0S 1B`.
    S, sound: it holds together from start to end as something a person could have typed. Slang, typos, fragments that
       people really send and absurd meaning are all fine.
    N, nearly: one small hitch, but still one utterance.
    B, broken: the grammar derails, it stops dead, or it is a run-on of unrelated pieces.
NAME-pairs.txt, with a prompt and two replies. NAME-pairs.labels says which is better as a chat bot's reply: A, B or T
for a tie.

With `--poems`, the second list has pairs of lines instead, labelled Y if they rhyme and N if not.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from statistics import mean, pstdev

from benchmarks.corpus import plain_words, read_log
from benchmarks.measure import table
from tests.quoting import Quoting, bare_words, runs
from wordchain import Message, Model
from wordchain.formats.text import sentences
from wordchain.generate.word_classes import is_function_word
from wordchain.text.cleaning import clean
from wordchain.text.tokens import TEXT, is_word

SOUND, BROKEN = "S", "B"

Item = tuple[str, str, str]
"""Who made it or, in a list of pairs, the label that counts as a win; then its kind, and its text."""

_BASELINE = """
import json, random, sys, wordchain
messages, prompts = json.load(sys.stdin)
with wordchain.Model(rng=random.Random(0)) as model:
    model.learn(wordchain.Message(*message) for message in messages)
    print(json.dumps([model.say(prompt).text for prompt in prompts]))
"""


def write_list(path: Path, texts: list[str]) -> None:
    path.write_text("".join(f"{number}\t{text}\n" for number, text in enumerate(texts)), "utf-8")


def read_labels(path: Path) -> dict[int, str]:
    return {int(number): label for number, label in re.findall(r"(\d+)\s*([A-Z])", path.read_text())}


def _messages(log: Path, channels: list[str], prose: bool) -> list[Message]:
    if log.suffix != ".txt":
        records = (record for record in read_log(log) if not channels or record["channel"] in channels)
        return [Message(record["content"], record["author"]) for record in records]
    lines = log.read_text("utf-8").splitlines()
    texts = [text for block in sentences([lines]) for text in block] if prose else lines
    return [Message(text) for text in texts if text.strip()]


def _prompts(training: list[Message], held_out: list[str], count: int, rng: Random) -> dict[str, list[str]]:
    """Seeds are words of held-out messages that the model knows and that are about something."""
    known = {key for message in training for key in TEXT.keys(message.text)}
    words = [word for text in held_out for word in plain_words(text) if word in known and not is_function_word(word)]
    if len(words) < count:  # A script without spaces.
        learned = "\n".join(message.text for message in training)
        pairs = (text[at : at + 2] for text in held_out for at in range(0, len(text) - 2, 5))
        words = [pair for pair in pairs if pair.isalpha() and pair in learned]
    chat = [text for text in held_out if len(TEXT.keys(text)) > 4]
    seeds, prompts = set(words), {"no seed": [""] * count}
    for name, size in ("one seed", 1), ("two seeds", 2), ("three seeds", 3):
        prompts[name] = [" ".join(rng.sample(words, size)) for _ in range(count)]
    related = [some for text in held_out if len(some := sorted(seeds.intersection(plain_words(text)))) > 1]
    if related:
        prompts["two seeds of one message"] = [" ".join(rng.sample(some, 2)) for some in rng.choices(related, k=count)]
    for name, asks in ("message", False), ("question", True):
        if texts := [text for text in chat if text.endswith("?") == asks]:
            prompts[name] = rng.sample(texts, min(count, len(texts)))
    return prompts


def _length(text: str) -> int:
    return sum(map(is_word, TEXT.keys(text)))


def _measure(model: Model, texts: list[str], answers: dict[str, list], common_word: str) -> None:
    """What can be counted without a judge."""
    triples = {triple for text in texts for triple in runs(TEXT.keys(text), 3)}
    quoting, rows = Quoting(texts), []
    for kind, pairs in answers.items():
        said = [(prompt, reply) for prompt, reply in pairs if reply]
        lengths = [_length(reply.text) for _, reply in said]
        shares = [
            len(said) / len(pairs),
            mean(set(TEXT.keys(prompt)) <= set(TEXT.keys(reply.text)) for prompt, reply in said),
            mean(triples.issuperset(runs(TEXT.keys(reply.text), 3)) for _, reply in said),
            mean(len(re.findall(r"[^.?!。]+", re.sub(r"\.\.+|\.(?=\S)", " ", reply.text))) > 1 for _, reply in said),
            mean(bool({*runs(bare_words(prompt), 3)} & {*runs(bare_words(reply.text), 3)}) for prompt, reply in said),
            mean(quoting.is_broken_by(reply.text) for _, reply in said),
        ]
        rows.append([kind, f"{mean(lengths):.1f} ± {pstdev(lengths):.1f}", *(f"{share:.0%}" for share in shares)])
    header = ["", "words", "answered", "all its words", "second order", "several sentences", "echoes", "quotes"]
    table("Replies", header, rows)
    own = [length for text in texts for part in re.split(r"(?<=[.?!])\s|[。？！]", text) if (length := _length(part))]
    again = [model.say(common_word) for _ in range(50)]
    sources = Counter(source.seq for reply in again for source in reply.sources)
    print(f"\nThe channel's own sentences: {mean(own):.1f} ± {pstdev(own):.1f} words.")
    different = len({reply.text for reply in again})
    print(f"50 replies to {common_word!r}: {different} different, and no source in more than {max(sources.values())}.")


def write(
    name: Path, log: Path, channels: list[str], size: int, count: int, baseline: Path | None, prose: bool, poems: bool
) -> None:
    rng, messages = Random(name.name), _messages(log, channels, prose)
    training = [message for number, message in enumerate(messages) if number % 10][:size]
    held_out = [text for message in messages[::10] if (text := clean(message.text)[0])]
    prompts = _prompts(training, held_out, count, rng)
    with Model(rng=rng) as model:
        model.learn(training)
        if poems:
            lines, pairs = _poems(model, [*prompts["one seed"][: count // 4], *[""] * (count // 4)])
        else:
            lines, pairs = _replies(model, training, prompts, baseline, rng)
    lines += [("people", "real messages", text) for text in rng.sample(held_out, min(count, len(held_out)))]
    for stem, items in (name, lines), (Path(f"{name}-pairs"), pairs):
        rng.shuffle(items)
        write_list(stem.with_suffix(".txt"), [text for *_, text in items])
        stem.with_suffix(".key").write_text(json.dumps([key for *key, _ in items]))


def _poems(model: Model, seeds: list[str]) -> tuple[list[Item], list[Item]]:
    stanzas = [str(model.poem(seed)).split("\n") for seed in seeds]
    couplets = [couplet for stanza in stanzas for couplet in zip(stanza[::2], stanza[1::2], strict=False)]
    lines = [("ours", "poem", line) for stanza in stanzas for line in stanza]
    return lines, [("Y", "poem", "  /  ".join(couplet)) for couplet in couplets]


def _replies(
    model: Model, training: list[Message], prompts: dict[str, list[str]], baseline: Path | None, rng: Random
) -> tuple[list[Item], list[Item]]:
    answers = {kind: [(prompt, model.say(prompt)) for prompt in some] for kind, some in prompts.items()}
    common_word = Counter(prompts["one seed"]).most_common(1)[0][0]
    _measure(model, [clean(message.text)[0] for message in training], answers, common_word)
    ours = [(kind, prompt, reply.text) for kind, some in answers.items() for prompt, reply in some]
    lines, pairs = [("ours", kind, text) for kind, _, text in ours if text], []
    theirs = _baseline(baseline, training, [prompt for _, prompt, _ in ours]) if baseline else []
    for (kind, prompt, new), old in zip(ours, theirs, strict=False):
        if old:
            lines.append(("baseline", kind, old))
        side = rng.choice("AB")
        first, second = (text or "(nothing)" for text in ((new, old) if side == "A" else (old, new)))
        pairs.append((side, kind, f"PROMPT: {prompt or '(none)'}\tA: {first}\tB: {second}"))
    return lines, pairs


def _baseline(library: Path, training: list[Message], prompts: list[str]) -> list[str | None]:
    """Another release's replies."""
    given = json.dumps([[message[:2] for message in training], prompts])
    environment = os.environ | {"PYTHONPATH": str(library)}
    return json.loads(subprocess.check_output([sys.executable, "-c", _BASELINE], input=given.encode(), env=environment))


def score(names: list[Path]) -> None:
    """Of all the lists together."""
    labels, wins = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for name in names:
        for (maker, kind), label in _labelled(name):
            labels[kind][maker].append(label)
            if kind != "three seeds":
                labels["all but three seeds"][maker].append(label)
        for (side, kind), label in _labelled(Path(f"{name}-pairs")):
            wins[kind].append(0.5 if label == "T" else label == side)
            if kind != "three seeds":
                wins["all but three seeds"].append(wins[kind][-1])

    def cell(some: list[str]) -> str:
        return (
            f"{some.count(SOUND) / len(some):.0%} ({some.count(BROKEN) / len(some):.1%}) of {len(some)}" if some else ""
        )

    makers = ["ours", "baseline", "people"]
    rows = [
        [kind, *(cell(labels[kind][maker]) for maker in makers), f"{mean(wins[kind]):.0%}" if wins[kind] else ""]
        for kind in sorted({*labels, *wins})
    ]
    table("Sound (broken)", ["", *makers, "ours preferred, or rhymes"], rows)


def _labelled(stem: Path) -> list[tuple[list[str], str]]:
    if not stem.with_suffix(".labels").exists():
        return []
    key = json.loads(stem.with_suffix(".key").read_text())
    return [(key[number], label) for number, label in read_labels(stem.with_suffix(".labels")).items()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.judging", description=__doc__.splitlines()[0])
    actions = parser.add_subparsers(required=True)
    writing, scoring = actions.add_parser("write"), actions.add_parser("score")
    writing.add_argument("name", type=Path)
    writing.add_argument("log", type=Path, help="JSON Lines, or a .txt with a message on each line")
    writing.add_argument("--channels", nargs="+", default=[])
    writing.add_argument("--size", type=int, default=40_000, help="messages to learn")
    writing.add_argument("--count", type=int, default=100, help="prompts of each kind")
    writing.add_argument("--baseline", type=Path, help="a folder with another release's wordchain package")
    writing.add_argument("--prose", action="store_true", help="the .txt is paragraphs")
    writing.add_argument("--poems", action="store_true")
    writing.set_defaults(action=write)
    scoring.add_argument("names", type=Path, nargs="+")
    scoring.set_defaults(action=score)
    arguments = vars(parser.parse_args())
    arguments.pop("action")(**arguments)
