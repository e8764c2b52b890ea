"""Which words rhyme, by their spelling. English has rules for that; in any other language the endings must match."""

import re

_IRREGULAR = {
    word: sound
    for sound, words in {
        "oo": "do to two who you through shoe",
        "it": "it",
        "o": "go no so know show slow grow snow low throw blow flow below though although ago hello window tomorrow",
        "ee": "be me we he she key",
        "i": "my by why try fly dry cry sky guy buy eye die lie tie pie hi bye reply",
        "ed": "said head dead bread instead ahead thread spread",
        "un": "one done none won ton son someone anyone everyone",
        "um": "come some become",
        "uv": "love above of",
        "oov": "move prove improve remove approve",
        "uff": "enough tough rough",
        "ud": "blood flood",
        "good": "good could would should wood stood understood",
        "air": "there where their wear bear swear somewhere anywhere everywhere nowhere",
        "eer": "here",
        "ar": "are",
        "or": "door floor four your war pour",
        "ur": "were",
        "urk": "work",
        "urd": "word heard",
        "urn": "learn earn",
        "art": "heart",
        "ate": "great eight weight straight",
        "ake": "break steak",
        "ay": "they hey grey",
        "iv": "give",
        "on": "gone",
        "end": "friend",
        "uch": "touch",
        "oop": "soup group",
        "ooz": "lose choose use news whose",
        "oast": "most post host ghost",
        "ole": "roll control scroll",
        "ilt": "built",
        "ought": "caught taught",
    }.items()
    for word in words.split()
}
# Words that sound unlike others of their spelling, and endings that carry no stress.
_UNPREDICTABLE = re.compile(
    r"(?:read|lead|live|have|own|put|push|pull|full|foot|gross|lost|both|was|has|is|as|us|yes|does|says|again|been)$"
    r"|^w(?:h?a[nts]|or|ar)|(?:ough|[ai]ble|ally|ily|ments?|[ao]ry|oing)$"
)
# Spellings of a last syllable, each with the one that stands for its sound.
_SAME_SOUNDS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in [
        (r"ight$", "ite"),
        (r"igh$", "i"),
        (r"^(?:ew|ue)$", "oo"),
        (r"^ea(?=[klmnprt]s?$|$)", "ee"),
        (r"^ai([dlmnt])$", r"a\1e"),
        (r"^oa([dlmnt])$", r"o\1e"),
        (r"^are$", "air"),
        (r"^(?:ore|oar)$", "or"),
        (r"^[ei]r(?=[^aeiouy]*$)", "ur"),
    ]
]
# A syllable from its vowels on, with any silent e.
_SYLLABLE = re.compile(r"[aeiouy]+[^aeiouy]*(?:(?<=[aeiouy][^aeiouyxw])e[sd]?$|(?<![aeiouyl])e$)?")
_STRESSED_ENDING = re.compile(
    r"(?:ay|ight|ee[dlmnprt]?|ea[lmnprt]|oo[klmnt]?|ound|out|a[cdkmr]e|i[dlmrz]e|o[dkmnrst]e)s?$"
)


def rhyme_of(word: str, is_english: bool) -> str | None:
    """What the words that rhyme with this one have in common, or None if the spelling does not tell."""
    if not word.isalpha() or len(word) < 2:
        return None
    if not is_english or not word.isascii():
        return word[-3:] if len(word) > 3 else None
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    syllables = _SYLLABLE.findall(re.sub(r"^y|qu", "k", word))
    if not syllables or len(word) < 3 or _UNPREDICTABLE.search(word):
        return None
    if len(syllables) > 1 and not _STRESSED_ENDING.search(word):
        return "".join(syllables[-2:])
    rhyme: str = syllables[-1]
    for pattern, spelling in _SAME_SOUNDS:
        rhyme = pattern.sub(spelling, rhyme)
    return rhyme


def are_distinct(word: str, other: str) -> bool:
    """A word does not rhyme with itself, nor "day" with "someday"."""
    shorter, longer = sorted((word, other), key=len)
    return word != other and not (longer.endswith(shorter) and shorter[0] not in "aeiou")
