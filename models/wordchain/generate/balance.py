"""Brackets, quotation marks and markdown, which a splice may open and never close."""

_CLOSERS = dict(zip("([{“«「『（【《", ")]}”»」』）】》", strict=True))
_OPENERS = {closer: opener for opener, closer in _CLOSERS.items()}
_BOTH_WAYS = {'"', "'", "`", "``", "*", "**", "***", "_", "__", "___", "~~"}
_MARKS = {*_CLOSERS, *_OPENERS, *_BOTH_WAYS}


def unmatched(forms: list[str]) -> list[int]:
    """The positions of the marks that have no partner."""
    opened: list[tuple[int, str]] = []
    stray = []
    for at, form in enumerate(forms):
        mark = form.lstrip()
        if mark not in _MARKS:
            continue
        follows_space = at == 0 or form != mark
        precedes_space = at + 1 == len(forms) or forms[at + 1].startswith(" ")
        if opened and opened[-1][1] == _OPENERS.get(mark, mark) and mark not in _CLOSERS:
            if mark in _BOTH_WAYS and follows_space and not precedes_space:
                stray.append(opened.pop()[0])  # This one opens again.
                opened.append((at, mark))
            else:
                opened.pop()
        elif mark in _CLOSERS or (mark in _BOTH_WAYS and not precedes_space):
            opened.append((at, mark))
        elif not (mark == "'" and forms[at - 1].endswith("s")):  # As in "the neighbours' cat".
            stray.append(at)
    return stray + [at for at, _ in opened]


def balanced(forms: list[str]) -> list[str]:
    """Without the marks that have no partner."""
    forms = list(forms)
    for at in sorted(unmatched(forms), reverse=True):
        mark = forms.pop(at)
        if at < len(forms) and not forms[at].startswith(" ") and (mark.startswith(" ") or forms[at][0].isalnum()):
            forms[at] = " " + forms[at] if mark.startswith(" ") or forms[at].isascii() else forms[at]
    return forms
