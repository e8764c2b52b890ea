"""What the blocklist costs, and which spellings it catches beyond an entry's own. Read those for false alarms."""

import re
import time
from collections import Counter

from benchmarks.corpus import Corpus
from benchmarks.measure import table
from wordchain.text.blocklist import SLURS, Blocklist

_TYPICAL = """anal apple ass bastard beer bitch bomb cock crap crypto cum cunt damn dick drug fuck gay god hell
idiot jesus kill loser nazi noob piss porn rape scam sex shit slut spam stupid suicide tit trump wallet weed whore"""


def report(corpus: Corpus) -> None:
    texts = [record["content"] for record in corpus.training + corpus.held_out]
    lists = {"The built-in slurs": list(SLURS), "40 words that servers block": _TYPICAL.split()}
    header = ["", "µs a message", "blocked", "other spellings, with the messages that each blocked"]
    table(f"Blocklists, {len(texts):,} messages", header, ([name, *_cells(it, texts)] for name, it in lists.items()))


def _cells(entries: list[str], texts: list[str]) -> list[object]:
    blocklist, began = Blocklist(entries), time.process_time()
    blocked = [texts[at] for at in blocklist.blocked(texts)]
    microseconds = (time.process_time() - began) / len(texts) * 1e6
    as_entered = re.compile(rf"(?<![a-z\d])({'|'.join(entries)})(?![a-z\d])", re.IGNORECASE)
    others = Counter(
        chunk
        for text in blocked
        if not as_entered.search(text)
        for chunk in {chunk.lower().strip(".,!?:") for chunk in text.split() if blocklist.blocks(chunk)}
    )
    return [f"{microseconds:.1f}", len(blocked), ", ".join(f"`{chunk}` {n}" for chunk, n in others.most_common())]
