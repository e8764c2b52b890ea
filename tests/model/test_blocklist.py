from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sample import CHAT
from wordchain import InputError
from wordchain.text.blocklist import SLURS, Blocklist, _Entry, _words_of, check_entry
from wordchain.text.readings import readings_of


@pytest.mark.parametrize("size", [0, 100])
def test_blocklist_matches_whole_words_and_phrases(size):
    blocklist = Blocklist(["Snarfle", "wet sock", "拉面", "🦆", *(f"filler{n}" for n in range(size))])
    blocked = [
        "SNARFLE!",
        "snarfle's",
        "un-snarfle",
        "**snarfle**",
        "ｓｎａｒｆｌｅ",
        "a Wet, sock",
        "吃拉面吧",
        "hi🦆",
    ]
    fine = ["snarfleberry", "wet dog sock", "面", "", "wet", "sock"]
    assert list(map(blocklist.blocks, blocked + fine)) == [True] * len(blocked) + [False] * len(fine)
    assert blocklist.allowed(blocked + fine + blocked) == fine


@pytest.mark.parametrize(
    "disguise",
    [
        *["zorbags", "zorbagz", "z0rbag", "z0rb4g5", "zorb@g", "ZORBAAAG", "zzzooooorbaggg!!!", "z000rbag"],
        *["zörbag", "zo\u0308rbag", "zørbág", "z\u0336o\u0336r\u0336b\u0336a\u0336g\u0336"],
        *["**zor**bag", "z_o_r~~bag~~", "zor`b`ag", "zor\\bag", "zor||bag||", "**z0r**bääägs"],
        *["zоrbаg", "ΖΟRΒΑG", "zσrвαg", "ᴢᴏʀʙᴀɢ", "𝐳𝐨𝐫𝐛𝐚𝐠", "ⓩⓞⓡⓑⓐⓖ", "🇿🇴🇷🇧🇦🇬"],
        *["zor\u200dbag", "zor\u200c\ufe0fbag", "zor\u3164bag", "zor\U000e0020bag", "zor\u034fbag"],
        *["z o r b a g", "Z.O.R.B.A.G.S.", "z - o - r - b - a - g", "z о r b ä g"],
        *["@zorbag", "$zorbag", "one_zorbag", "<:zorbag:12>", "well!zorbag"],
    ],
)
def test_a_disguise_does_not_help(disguise):
    assert Blocklist(["zorbag"]).blocks(f"what a {disguise} today")


@pytest.mark.parametrize(
    ("entry", "blocked", "innocent"),
    [
        ("ass", ["a$$", "asses", "a55", "asssss"], ["as", "class", "assess", "455", "a s s"]),
        ("god", ["gods", "g0d"], ["good", "goddess"]),
        ("desert", ["deserts"], ["dessert", "deserted"]),
        ("hell", ["he11", "heII"], ["he'll", "hello", "shell", "heil"]),
        ("kit", ["k1t", "k!t"], ["kites", "kitt"]),
        ("hi", ["hiiii"], ["his"]),
        ("pony", ["ponies"], ["ponytail"]),
        ("bomb", ["b0mb", "8omb"], ["80mb"]),
        ("100", ["100%"], ["1000", "10", "loo"]),
        ("wet sock", ["w3t **s**ocks", "wet-sock"], ["wet socket"]),
        ("дурак", ["ДУРАК", "дypaк", "дураааак"], ["дураками"]),
        ("μήνας", ["ΜΗΝΑΣ", "Μήνας"], ["μήνα"]),
        ("バカ", ["バカだ", "ﾊﾞｶ"], ["ハカ"]),
        ("zorbag*", ["zorbag", "Zorbagging", "z0rbaaagged"], ["unzorbag", "zorba"]),
        ("*bag", ["bag", "handbags"], ["baggage"]),
        ("*orba*", ["zorbag"], ["or bag"]),
        ("z*bag", ["zorbag", "z*bag"], ["z bag"]),
        ("hell", ["h e l l", "h e l l I say", "h e l l soup"], ["h e l l o", "s h e l l", "he l l", "h e l"]),
        ("wet * sock", ["wet red sock"], ["wet sock"]),
    ],
)
def test_what_an_entry_blocks_and_leaves_alone(entry, blocked, innocent):
    assert Blocklist([entry]).allowed(blocked + innocent) == innocent


def test_many_wildcards_do_not_backtrack():
    assert not Blocklist(["*ab" * 30 + "*c"]).blocks("ab" * 2000)


@pytest.mark.parametrize("entry", ["", "*", "!!", "* *", "a*", "*a*b*"])
def test_an_entry_that_blocks_nothing_or_everything_is_refused(entry):
    with pytest.raises(InputError):
        check_entry(entry)


def test_a_star_that_would_block_too_much_is_only_punctuation():
    assert Blocklist(["*", "***", "A*"]).allowed(["an apple", "use A* for it"]) == ["an apple"]


def test_a_long_list_in_an_unspaced_script_blocks_only_its_phrases():
    characters = [chr(0x4E00 + n) for n in range(200)]
    blocklist = Blocklist(later + earlier for earlier, later in pairwise(characters))
    assert not blocklist.blocks("".join(characters))
    assert blocklist.blocks("".join(reversed(characters[5:7])))


PARTS = [*"aAlIi1s5$@!*_ .:'éаΝν語🦆ｶﾞ＠한", "yyy", "y", "ies", "\u200d"]
scraps = st.lists(st.sampled_from(PARTS), min_size=1, max_size=6).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(scraps, scraps, scraps)
def test_the_sketch_misses_no_match(entry, before, after):
    blocklist = Blocklist([entry])
    for text in (before + entry + after, f"{before} {entry}", entry.replace("*", after), " ".join(entry)):
        matches = blocklist and any(map(_Entry(_words_of(entry)).pattern.search, readings_of(text)))
        assert blocklist.blocks(text) == bool(matches)


def test_the_slurs_are_caught_and_ordinary_words_are_not():
    slurs = Blocklist(SLURS)
    assert all(slurs.blocks(f"you {slur}s") for slur in SLURS)
    innocent = ["Niger", "Nigeria", "snigger", "niggardly", "Pakistan", "gobbledygook", "wet back", "damn it"]
    assert slurs.blocked(innocent + [message.text for message in CHAT]) == []


@settings(max_examples=500, deadline=None)
@given(st.lists(scraps, max_size=3), st.data())
def test_texts_are_blocked_together_as_they_are_alone(entries, data):
    blocklist = Blocklist(entries)
    pieces = st.lists(st.sampled_from([*entries, *map(" ".join, entries), " ", "\n"]) | scraps, max_size=3)
    texts = data.draw(st.lists(pieces.map("".join), max_size=6))
    assert blocklist.blocked(texts) == [at for at, text in enumerate(texts) if blocklist.blocks(text)]
