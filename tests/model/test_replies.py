import re
from contextlib import closing
from random import Random
from statistics import quantiles

import pytest

from tests.quoting import Quoting, bare_words, runs, spaced_words
from tests.sample import CHAT, TEXTS
from wordchain import InputError, Message, Model
from wordchain.bulk.columns import Columns
from wordchain.chain import Chain
from wordchain.generate.novelty import Novelty
from wordchain.generate.walk import forms_of
from wordchain.generate.word_classes import is_function_word
from wordchain.storage.store import Store
from wordchain.text.tokens import TEXT

TRIPLES = {run for text in TEXTS for run in runs(TEXT.keys(text), 3)}
VOCABULARY = sorted({word for text in TEXTS for word in TEXT.keys(text) if word.isalpha()})
UNCOMMON = [word for word in VOCABULARY if not is_function_word(word)]


def said(model, words="", times=30, **options):
    return [model.say(words, **options).text for _ in range(times)]


def is_second_order(text):
    return set(runs(TEXT.keys(text), 3)) <= TRIPLES


# Text


def test_unspaced_text_is_recombined_without_spaces(model):
    model.learn(["明日は駅でラーメンを食べたい", "今日は家でラーメンを作った"])
    assert set(said(model, "ラーメン")) == {"明日は駅でラーメンを作った", "今日は家でラーメンを食べたい"}


def test_a_word_is_found_inside_an_unspaced_prompt(model):
    model.learn(["我今天想去北京吃烤鸭", "他们明年要去北京看长城"])
    assert model.say("你喜欢北京吗").used == ["北京"]


@pytest.mark.parametrize(
    ("message", "seed", "kept"),
    [
        ("Odile can't find her kayak", "can’t Odile", "Odile can't"),
        ("Odile can’t find her kayak", "Odile can't", "Odile can’t"),
        (
            "gg <:BlobWave:100000000000000001> nice 👩🏽‍🚀",
            "<:BlobWave:100000000000000001>",
            "<:BlobWave:100000000000000001>",
        ),
        ("gg <:BlobWave:100000000000000001> nice 👩🏽‍🚀", "👩🏽‍🚀", "👩🏽‍🚀"),
        ("see you <t:1700000000:R> in the garden", "<t:1700000000:R>", "<t:1700000000:R>"),
        ('[sighs] Tobiah said "fine" (again)', "tobiah", "Tobiah"),
        ("Зоя купила синий чайник", "СИНИЙ", "синий"),
        ("honestly (we lost the map) lol :(", ":(", ":("),
    ],
)
def test_a_seed_is_found_in_any_form_and_said_as_it_was_learned(chatty, message, seed, kept):
    chatty.learn(message)
    for text in said(chatty, seed, times=5):
        assert all(word in text for word in kept.split())
        assert message not in text or len(message.split()) <= 6


def test_markdown_brackets_and_quotes_are_balanced(chatty):
    chatty.learn(
        ["**we lost the boat** again", "honestly (we lost the map) lol :(", 'she said "we lost the goose" twice']
    )
    for text in said(chatty, "we lost"):
        assert text.count("**") % 2 == text.count('"') % 2 == 0
        assert text.replace(":(", "").count("(") == text.replace(":)", "").count(")")


def test_private_text_is_neither_stored_nor_said(chatty, tmp_path):
    chatty.learn(["the goose is ||zorblat|| in the pond", "run ```frumble``` or see https://example.com/quux"])
    assert chatty.say("zorblat frumble").unknown == ["zorblat", "frumble"]
    assert not re.search(b"zorblat|frumble|quux", b"".join(path.read_bytes() for path in tmp_path.iterdir()))


def test_stumps_are_not_favoured(chatty):
    chatty.learn(f"{text.rstrip('.')} so see the docs at https://example.com/{n}" for n, text in enumerate(TEXTS[:150]))
    assert sum(text.endswith("docs at") for text in said(chatty, times=100)) <= 1


# Seeds


def test_a_word_seen_once_and_last(chatty):
    chatty.learn("the goose is in the zeugma")
    assert all("zeugma" in text for text in said(chatty, "zeugma"))


def test_a_word_that_was_a_whole_message(chatty):
    chatty.learn("zeugma")
    assert all("zeugma" in text and len(text.split()) > 2 for text in said(chatty, "zeugma", times=5))


def test_an_unknown_word_is_named_and_the_rest_is_used(chatty):
    reply = chatty.say("Zyzzyva goose")
    assert (reply.used, reply.unknown) == (["goose"], ["Zyzzyva"])
    assert chatty.say("zyzzyva").text


def test_a_known_phrase_is_used_as_typed(chatty):
    assert all("robot vacuum is" in text.lower() for text in said(chatty, "Robot vacuum is"))


def test_a_sentence_gives_its_most_telling_word(chatty):
    for _ in range(10):
        assert {"lasagna", "canoe"} & set(chatty.say("is it the lasagna or is it a canoe that i have").used)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_all_the_seeds_are_used(chatty, size):
    rng = Random(size)
    for _ in range(25):
        seeds = rng.sample(UNCOMMON, size)
        reply = chatty.say(" ".join(seeds))
        assert set(seeds) <= set(TEXT.keys(reply.text))
        assert reply.used == seeds


def test_order_says_whether_two_seeds_met_at_second_order(chatty):
    for words in ["goose pizza", "landlord moon", "coffee dragon", "printer soup"] * 5:
        reply = chatty.say(words)
        assert reply.order == 1 or is_second_order(reply.text)


def test_case_and_punctuation_make_one_chain(model):
    model.learn(["The Ferry Is late", "THE FERRY IS sinking"])
    assert {option.word: option.count for option in model.next("ferry is").next} == {"late": 1, "sinking": 1}
    assert model.say("ferry,", raw=True).used == ["ferry"]


def test_an_overlong_prompt_is_refused(chatty):
    with pytest.raises(InputError, match="4,000"):
        chatty.say("a " * 2001)


# New sentences


@pytest.mark.parametrize("words_of", [spaced_words, bare_words])
def test_no_reply_quotes(chatty, words_of):
    quoting, rng = Quoting(TEXTS, words_of), Random(6)
    assert quoting.is_broken_by(TEXTS[0])
    prompts = [" ".join(rng.sample(VOCABULARY, n % 3)) for n in range(240)] + TEXTS[:30]
    assert [text for prompt in prompts if quoting.is_broken_by(text := chatty.say(prompt).text)] == []


def test_a_secret_is_recombined_and_never_recited(model):
    secret = "Perpetua hides her spare key under the green gnome"
    model.learn([*CHAT[:500], secret])
    assert all("gnome" in text and secret not in text for text in said(model, "gnome"))


def test_a_whole_message_is_not_said_inside_a_longer_one(model):
    whole = "the key is under the green gnome"
    model.learn(
        [f"and so we all agree that {whole} for now", f"x y z q r s t u we all agree {whole} for ever and ever", whole]
    )
    assert all(whole not in (text or "") for text in said(model, "green"))


def test_three_unrelated_messages_give_first_order_or_nothing(model):
    model.learn(["goats never pay rent", "the soup needs more salt", "trains run late"])
    assert model.say().text is model.say("goats").text is None
    model.learn("we sold the boat to some goats")
    reply = model.say("soup boat")
    assert reply.order == 1
    assert not Quoting(["the soup needs more salt", "we sold the boat to some goats"]).is_broken_by(reply.text)


def test_an_empty_model_says_nothing(model):
    assert not model.say("goats")
    assert not model.poem()


def test_two_hundred_messages_are_enough(model):
    model.learn(CHAT[:200])
    assert all(said(model, times=50))


@pytest.mark.parametrize(
    "spam",
    [
        [Message("honk " * 300, "pest")] * 50,
        [Message("honk the goose is in the honk shop and it is going to honk", "pest")] * 4000,
        [Message(f"honk {n} i think the goose is in the honk {n % 7} shop", "pest") for n in range(4000)],
    ],
)
def test_spam_does_not_take_over(chatty, spam):
    chatty.learn(spam)
    texts = said(chatty, times=100)
    assert sum("honk" in text for text in texts) <= 10
    assert len(chatty.say("honk", raw=True).text.split()) <= 1000


def test_lengths_vary_as_the_channels_do(model):
    rng = Random(7)
    model.learn(
        [text for text in TEXTS if len(text.split()) < 10] + [" ".join(rng.sample(TEXTS, 3)) for _ in range(250)]
    )
    short, *_, long = quantiles([len(text.split()) for text in said(model, times=100)], n=5)
    assert short <= 7
    assert long >= 12


def test_a_voice_uses_only_that_members_messages(chatty):
    theirs = {word for message in CHAT if message.author == "heron" for word in TEXT.keys(message.text)}
    assert all(set(TEXT.keys(text)) <= theirs for text in said(chatty, "goose", author="heron"))
    assert not chatty.say(author="nobody")


def test_the_same_seed_gives_the_same_replies(chatty, tmp_path):
    first = said(chatty, "goose soup", times=5)
    with Model(tmp_path / "model.sqlite3", rng=Random(1)) as again:
        assert said(again, "goose soup", times=5) == first


def test_a_poem_has_different_new_lines_with_the_seeds(chatty):
    lines = chatty.poem("moon soup").text.split("\n")
    assert len(set(lines)) == 6
    assert not any(map(Quoting(TEXTS).is_broken_by, lines))
    assert {"moon", "soup"} <= set(TEXT.keys(" ".join(lines)))
    assert chatty.poem(lines=2).text.count("\n") == 1


@pytest.mark.parametrize(
    ("learned", "candidate"),
    [
        ("so the whole ~?", "well, so the whole ~?"),
        ("one two, three four five", "one two three, four five six"),
        ("run update && run the big upgrade", "you know that you can always try to run update && run the big upgrade"),
        ("worth it", "Worth it!! 😂"),
    ],
)
def test_punctuation_and_smileys_do_not_disguise_a_quotation(tmp_path, learned, candidate):
    with closing(Store(tmp_path / "store.sqlite3", create=True)) as store, store.writing():
        store.learn([Columns.of([Message(learned)])])
        novelty = Novelty(Chain([store]))
        assert not novelty.is_new(TEXT.forms(candidate), [])
        assert novelty.is_new(TEXT.forms("one whole run is worth it"), [])


def test_a_word_keeps_the_spacing_that_it_had_after_the_one_before(tmp_path):
    with closing(Store(tmp_path / "store.sqlite3", create=True)) as store, store.writing():
        store.learn([Columns.of([Message(text) for text in ("this is odd", "he is pretty fun", "so...pretty fun")])])
        first, second, third = Chain([store]).messages(0, [1, 2, 3])
        walk = [(first, 0), (first, 1), (second, 2), (third, 3), (third, 4), (third, 5)]
        assert "".join(forms_of(walk)) == " this is pretty fun"
        assert "".join(forms_of([*walk[:2], (first, 2), *walk[3:]])) == " this is pretty fun"
