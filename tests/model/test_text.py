from itertools import pairwise, product
from string import punctuation

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordchain.bulk.cleaning import clean_all
from wordchain.bulk.hashing import hashes_of
from wordchain.bulk.neighbours import excerpt
from wordchain.bulk.prefilter import BREAK
from wordchain.text.cleaning import clean
from wordchain.text.tokens import TEXT, Memo, hash_of, positions

seeded = settings(max_examples=300, derandomize=True, deadline=None)
PARTS = ["a", "Bc", " ", " ", "\n", "||", "|", "```", "`", "http://", "x.com", "@", "#", "> ", ":", ")", "(", "[", "]"]
PARTS += [
    "password",
    "=",
    "1",
    "語",
    "👩🏽‍🚀",
    "'",
    ".",
    "</",
    ">",
    "\u200b",
    "-",
    "*",
    "\\",
    "a1" * 6,
    "\x1b[31m",
    "\xa0",
]
messy = st.lists(st.sampled_from(PARTS), max_size=14).map("".join) | st.text()
ASCII_PARTS = [*"oOTD_:;<>3-./'+%@#*~=\\),?", "<@", "<t:", "<a:", "12", "ab", "Longer"]
ascii_chunks = st.lists(st.sampled_from(ASCII_PARTS), min_size=1).map("".join)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Well, that's odd...", ["well", ",", "that's", "odd", "..."]),
        ("can’t", ["can't"]),
        ("(lost) :( :D <3", ["(", "lost", ")", ":(", ":d", "<3"]),
        ("apt-get 8.10 12:30 /etc/fstab $5", ["apt-get", "8.10", "12:30", "/etc/fstab", "$5"]),
        ("**so** _very_", ["**", "so", "**", "_", "very", "_"]),
        ("<a:Wave:12><t:1700000000:R><@!7>", ["<a:wave:12>", "<t:1700000000:r>", "<@!7>"]),
        ("ok👩🏽‍🚀🇩🇪", ["ok", "👩🏽‍🚀", "🇩🇪"]),
        ("駅でラーメン", ["駅", "で", "ラーメン"]),
        ("СИНИЙ Straße", ["синий", "strasse"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
    ],
)
def test_tokens(text, tokens):
    assert list(TEXT.keys(text)) == tokens


@seeded
@given(messy)
def test_tokens_give_back_the_text_and_agree_with_their_keys(raw):
    text = clean(raw)[0]
    assert "".join(TEXT.forms(text)).removeprefix(" ") == text
    assert tuple(map(TEXT.key, TEXT.forms(text))) == TEXT.keys(text)
    assert "" not in TEXT.keys(text)


@seeded
@given(ascii_chunks)
def test_ascii_is_cut_as_any_other_text_is(chunk):
    assert TEXT.keys(chunk + "🦆") == (*TEXT.keys(chunk), "🦆")


plain_chunks = st.from_regex(r"[a-zA-Z0-9'.-]{1,45}[,:.?)]?|[aZяЖёÉßİªΣςا'./-]{1,24}[,:.?)]?", fullmatch=True)


@settings(seeded, max_examples=80)
@given(st.lists(st.lists(messy | ascii_chunks | plain_chunks).map(" ".join)), st.sampled_from([0, 100]))
def test_hashing_in_bulk_agrees_with_the_tokeniser(raw, padding):
    assert_hashed_as_tokenised([text for text, _ in map(clean, raw) if text] + ["a"] * padding)


def test_every_short_chunk_of_punctuation_is_hashed_in_bulk_as_it_is_alone():
    assert_hashed_as_tokenised(list(map("".join, product(["a", "D", "3", "я", *punctuation], repeat=3))))
    assert_hashed_as_tokenised(list(map("".join, product("o1.,:;'-/)", repeat=5))))


def test_every_two_byte_character_is_hashed_in_bulk_as_it_is_alone():
    assert_hashed_as_tokenised(
        [clean(f"{c} a{c} {c}{c}'{c}, Я{c}е ({c}) -{c}..{c}")[0] for c in map(chr, range(0x80, 0x900))]
    )


def assert_hashed_as_tokenised(texts):
    assert hashes_of(texts, TEXT).tolist() == [0, *(hash_of(key) for text in texts for key in (*TEXT.keys(text), ""))]


@pytest.mark.parametrize(
    "private",
    [
        "https://example.com/a?b=c",
        "<https://example.com/a>",
        "HTTP://EXAMPLE.COM",
        "https://ja.example.org/wiki/猫",
        "www.example.de",
        "discord.gg/abc123",
        r"discord\.gg/abc123",
        "discord**.**gg/abc123",
        "discord.`gg`/abc123",
        "~~discord~~.__gg__/abc123",
        "disc\u200bord.\u200bgg/abc123",
        r"https:\/\/bad.example",
        r"https\://bad",
        r"some.one\@example.museum",
        "@odile@social.example",
        "example.co.uk/page",
        "[the docs](https://example.com/a b)",
        "some.one+tag@example.museum",
        "||the butler\ndid it||",
        "```py\nprint(1)\n```",
        "password: hunter2",
        "M" + "a" * 23 + "." + "b" * 6 + "." + "c" * 27,
        "ghp_" + "x" * 30,
        "0123456789abcdef" * 2,
    ],
)
def test_private_parts_are_dropped(private):
    assert clean(f"look {private} now") == ("look now", True)


@pytest.mark.parametrize(
    "text",
    [
        '[sighs] Tobiah said "fine" (again)',
        "gg <:BlobWaveWithAVeryLongName2:100000000000000001> nice 👩🏽‍🚀",
        "my password is wrong and/or `ls -l` fails, e.g. on 3.11",
        r"**so.** _good_... rm *.txt ¯\_(ツ)_/¯ ask @tobiah",
        "pneumonoultramicroscopicsilicovolcanoconiosis",
    ],
)
def test_ordinary_chat_is_kept(text):
    assert clean(text) == (text, False)


def test_layout_goes_but_is_no_cut():
    assert clean("# Big\n> quoted  \x1b[31mline </tag add:12>") == ("Big quoted line /tag add", False)
    assert clean("見てhttps://example.com/aすごい")[0] == "見てすごい"


@seeded
@given(messy)
def test_cleaning_twice_changes_nothing(raw):
    text = clean(raw)[0]
    assert clean(text) == (text, False)


EDGY = ["-# small", "^> a", "API_KEY=1", "APİ_KEY=1", "-----BEGIN A", "a ", "", "> ", " > a", "a  b"]
EDGY += ["token  =  1", "secret  is  4u", r"a\.gg", "a*.*io", r"a:\/\/b", "sk-" + "x" * 16 + "/", "@a@b.c", "a\tb"]


@settings(seeded, max_examples=60)
@given(st.lists(messy | st.sampled_from(EDGY), max_size=20))
def test_cleaning_in_bulk_agrees(some):
    texts = [*some, *["plain words", "||cut|| away"] * 50, *some]
    assert list(zip(*clean_all(texts), strict=True)) == list(map(clean, texts))


@pytest.mark.parametrize("depth", range(9, 14))
def test_cleaning_in_bulk_gives_up_after_as_many_passes(depth):
    texts = ["kept " + "[" * depth + "](a://)" * depth, "a ||b|| > c", "||a|| > b", "plain"] * 40
    assert list(zip(*clean_all(texts), strict=True)) == list(map(clean, texts))


@settings(seeded, max_examples=100)
@given(st.lists(st.lists(messy | ascii_chunks | st.sampled_from(["A", "ａ", "a,a"])).map(" ".join)), st.randoms())
def test_an_excerpt_keeps_every_occurrence_and_its_neighbours(raw, rng):
    def surroundings(keys):
        return [keys[at - bool(phrase[0]) : at + 3] for at in positions(phrase, keys)]

    texts = [text for text, _ in map(clean, [*raw, "a b"]) if text]
    whole = ("", *(key for text in texts for key in (*TEXT.keys(text), "")))
    phrase = rng.choice(list(pairwise(whole)))
    cut = ("", *(key.replace(BREAK, "") for key in TEXT.keys(excerpt(texts, phrase))), "")
    assert surroundings(cut) == surroundings(whole) != []


def test_a_memo_does_not_fill_up_with_long_arguments():
    memo = Memo(len, 1000)
    assert [memo["語" * 800 + str(n)] for n in range(100, 300)] == [803] * 200
    assert len(memo) <= 20


def test_deeply_nested_links_are_cleaned():
    assert "://" not in clean("[" * 490 + "](a://)" * 490)[0]
