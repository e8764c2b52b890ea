from statistics import stdev

import pytest

from tests.quoting import Quoting, bare_words
from tests.sample import TEXTS
from wordchain.generate.rhymes import are_distinct, rhyme_of
from wordchain.text.tokens import TEXT


def rhyme(word, other, is_english=True):
    sound = rhyme_of(word, is_english)
    return sound is not None and sound == rhyme_of(other, is_english) and are_distinct(word, other)


@pytest.mark.parametrize(
    "pair", ["night bite", "blue too", "there hair", "said bed", "station nation", "today away", "one fun", "feel deal"]
)
def test_words_that_rhyme(pair):
    assert rhyme(*pair.split())


@pytest.mark.parametrize(
    "pair", ["cat cat", "day someday", "love move", "good food", "running eating", "happy fly", "have save", "now know"]
)
def test_words_that_do_not(pair):
    assert not rhyme(*pair.split())


def test_other_languages_go_by_their_endings():
    assert rhyme("дорога", "тревога", False) and rhyme("cantar", "saltar", False)
    assert not rhyme("дорога", "чайник", False)


def test_a_poem_has_different_new_lines_with_the_seeds(chatty):
    lines = chatty.poem("moon soup").text.split("\n")
    assert len(set(lines)) == 6
    assert not any(map(Quoting(TEXTS).is_broken_by, lines))
    assert {"moon", "soup"} <= set(TEXT.keys(" ".join(lines)))
    assert [chatty.poem(lines=n).text.count("\n") for n in (1, 2, 3)] == [0, 1, 2]


def test_lines_are_of_about_one_length_and_rhyme_in_pairs(chatty):
    lines = [bare_words(line) for words in ("", "goose", "pizza") for line in chatty.poem(words).text.split("\n")]
    assert stdev(map(len, lines)) < 2.5
    assert sum(rhyme(one[-1], other[-1]) for one, other in zip(lines[::2], lines[1::2], strict=True)) >= 8


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_small_text_gives_a_stanza_at_each_order(model, order):
    model.learn(TEXTS[:100])
    assert len(set(model.poem(order=order).text.split("\n"))) == 6
