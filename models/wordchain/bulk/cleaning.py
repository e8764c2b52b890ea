"""`text.cleaning.clean` for many texts. Most chat needs no cleaning, and is passed over without running a pattern."""

import re
from collections.abc import Sequence

from wordchain.bulk.prefilter import Prefilter
from wordchain.text.cleaning import CUTS, LAYOUT, MAX_PASSES, Rule, clean

_WORTH_A_PREFILTER = 30  # Texts.
_SHAPE = re.sub(rb"[^ -~]", b"\0", re.sub(rb"[\w-]", b"a", bytes(range(256))))  # Control characters become NUL.


def clean_all(texts: Sequence[str], passes: int = MAX_PASSES) -> tuple[list[str], list[bool]]:
    """The cleaned texts, and whether each was cut. It makes one pass, and the texts that were cut go round again."""
    if len(texts) < _WORTH_A_PREFILTER or not passes:
        results = [clean(text, passes) for text in texts]
        return [text for text, _ in results], [was_cut for _, was_cut in results]
    cleaned, cuts = list(texts), [False] * len(texts)
    prefilter = Prefilter(texts)
    shapes = prefilter.translated(_SHAPE)

    def changed_by(rule: Rule, passed_over: set[int]) -> dict[int, str]:
        suspects = (prefilter.holding(rule.needles) | shapes.holding(rule.shapes)) - passed_over
        return {at: text for at in suspects if (text := rule.apply(cleaned[at])) != cleaned[at]}

    # Invisible characters, line breaks and layout could hide a needle, so such texts are cleaned one by one.
    done = {at for at in prefilter.beyond_ascii if not texts[at].isprintable()} | shapes.holding(["\0"])
    for rule in LAYOUT:
        done.update(changed_by(rule, done))
    for at in prefilter.holding(["  ", "^ ", " ^"]):
        cleaned[at] = " ".join(texts[at].split())
    for at in done:
        cleaned[at], cuts[at] = clean(texts[at], passes)

    shortened: dict[int, str] = {}
    for rule in CUTS:
        shortened |= changed_by(rule, done.union(shortened))
    again, _ = clean_all(list(shortened.values()), passes - 1)
    for at, text in zip(shortened, again, strict=True):
        cleaned[at], cuts[at] = text, True
    return cleaned, cuts
