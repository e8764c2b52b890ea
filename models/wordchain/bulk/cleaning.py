"""`text.cleaning.clean` for many texts. Most chat needs no cleaning, and is passed over without running a pattern."""

import re
from collections.abc import Sequence

from wordchain.bulk.prefilter import Prefilter
from wordchain.text.cleaning import CUTS, LAYOUT, clean

_WORTH_A_PREFILTER = 30  # Texts.
_SHAPE = re.sub(rb"[^ -~]", b"\0", re.sub(rb"[\w-]", b"a", bytes(range(256))))  # Control characters become NUL.


def clean_all(texts: Sequence[str]) -> tuple[list[str], list[bool]]:
    """The cleaned texts, and whether each was cut."""
    cleaned, cuts = list(texts), [False] * len(texts)
    if len(texts) < _WORTH_A_PREFILTER:
        dirty = set(range(len(texts)))
    else:
        prefilter = Prefilter(texts)
        dirty = _dirty(texts, prefilter)
        for at in prefilter.holding(["  ", "^ ", " ^"]):
            cleaned[at] = " ".join(texts[at].split())
    for at in dirty:
        cleaned[at], cuts[at] = clean(texts[at])
    return cleaned, cuts


def _dirty(texts: Sequence[str], prefilter: Prefilter) -> set[int]:
    """The indices of the texts that need more than their spare spaces taken out."""
    shapes = prefilter.translated(_SHAPE)
    dirty = {at for at in prefilter.beyond_ascii if not texts[at].isprintable()} | shapes.holding(["\0"])
    for rule in (*LAYOUT, *CUTS):
        suspects = prefilter.holding(rule.needles) | shapes.holding(rule.shapes)
        dirty.update([at for at in suspects - dirty if rule.apply(texts[at]) != texts[at]])
    return dirty
