import re
from collections import Counter
from contextlib import closing
from random import Random
from statistics import mean, quantiles, stdev

import pytest

from tests.quoting import Quoting, bare_words, runs, spaced_words
from tests.sample import CHAT, TEXTS
from wordchain import InputError, Message, Model
from wordchain.bulk.columns import Columns
from wordchain.chain import Chain
from wordchain.generate.novelty import Novelty
from wordchain.generate.options import Options
from wordchain.generate.replies import reply
from wordchain.generate.sampling import RecentSources
from wordchain.generate.walk import balanced, forms_of, text_of
from wordchain.generate.word_classes import is_function_word
from wordchain.storage.store import Store
from wordchain.text.blocklist import Blocklist
from wordchain.text.tokens import TEXT

TRIPLES = {run for text in TEXTS for run in runs(TEXT.keys(text), 3)}
VOCABULARY = sorted({word for text in TEXTS for word in TEXT.keys(text) if word.isalpha()})
UNCOMMON = [word for word in VOCABULARY if not is_function_word(word)]


def said(model, words="", times=30, **options):
    return [model.say(words, **options).text for _ in range(times)]


def is_second_order(text):
    return set(runs(TEXT.keys(text), 3)) <= TRIPLES


@pytest.fixture
def chain_of(tmp_path):
    with closing(Store(tmp_path / "store.sqlite3", create=True)) as store:

        def learned(*messages, **view):
            with store.writing():
                store.learn([Columns.of([Message(it) if isinstance(it, str) else it for it in messages])])
            return Chain([store], **view)

        yield learned


# Text


def test_unspaced_text_is_recombined_without_spaces(model):
    model.learn(["明日は駅でラーメンを食べたい", "今日は家でラーメンを作った"])
    one_seam = {"明日は駅でラーメンを作った", "今日は家でラーメンを食べたい"}
    two_seams = {"明日は家でラーメンを食べたい", "今日は駅でラーメンを作った"}
    assert one_seam <= set(said(model, "ラーメン")) <= one_seam | two_seams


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


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("**we lost (the map) again** :(", "**we lost (the map) again** :("),
        ("**we lost the map) lol", "we lost the map lol"),
        ('he said "no and "yes"', 'he said no and "yes"'),
        ("the neighbours' cat", "the neighbours' cat"),
    ],
)
def test_balancing(text, result):
    assert text_of(balanced(TEXT.forms(text))) == result


def test_a_word_is_not_glued_to_a_closing_quote(model):
    model.learn(['"the ferry is late" "is it though" she asked', 'the sign said "mind the goose on the dock'])
    texts = said(model, times=200, raw=True, order=1)
    assert any('late" mind' in text for text in texts)
    assert not any('late"mind' in text for text in texts)


def test_a_reply_is_made_of_sentences_and_not_of_whole_messages(model):
    model.learn(
        Message(f"{name}: {text.rstrip('.?!')}. Honk honk. Honk!", name)
        for name, text in zip("abc" * 200, TEXTS, strict=False)
    )
    assert not [text for text in said(model, "goose") if "honk honk" in text.lower() or re.match(r"\w:", text)]


def test_nobody_is_named_unless_the_prompt_names_them_and_they_may_be(chain_of):
    mentions = [
        text.replace("the goose", name) for text in TEXTS for name in ("<@11>", "@odile") if "the goose" in text
    ]
    chain, rng = chain_of(*CHAT[:300], *mentions), Random(0)
    assert not any("@" in reply(chain, words, rng).text for words in ["", "driveway", "is"] * 10)
    assert all("<@11>" in reply(chain, "<@11>", rng).text for _ in range(5))
    refusing = Options(may_mention=lambda member: member != 11)
    assert not any("@" in reply(chain, "<@11> driveway", rng, refusing).text for _ in range(5))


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
    answer = chatty.say("Zyzzyva goose")
    assert (answer.used, answer.unknown) == (["goose"], ["Zyzzyva"])
    assert chatty.say("zyzzyva").text


@pytest.mark.parametrize(
    ("typed", "known"),
    [("pyhton", "python"), ("mooon", "moon"), ("coffees", "coffee"), ("Landlrd", "landlord"), ("dragin", "dragon")],
)
def test_a_near_miss_falls_back_on_the_known_word_and_says_so(chatty, typed, known):
    chatty.learn("the python is in the soup again")
    answer = chatty.say(typed)
    assert (answer.corrected, answer.used, answer.unknown) == ({typed: known}, [known], [])
    assert known in answer.text.lower()


def test_a_near_miss_finds_nothing_hidden_blocked_or_erased(chain_of, chatty):
    for view in {"blocklist": Blocklist(["moon"])}, {"is_hidden": lambda _, it: "moon" in it.text.lower()}:
        assert reply(chain_of(*CHAT, **view), "mono", Random(0)).corrected == {}
    assert reply(chain_of(), "mono", Random(0)).corrected == {"mono": "moon"}
    chatty.learn([Message("the python is in the soup again", id=1)])
    chatty.forget(ids=[1])
    assert chatty.say("pyhton").unknown == ["pyhton"]


def test_a_question_gets_a_statement_on_its_subject_and_no_echo(chatty):
    questions = [text for text in TEXTS if text.endswith("?")][:40]
    questions += ["where is the goose", "do you like pizza"]
    answers = [(question, chatty.say(question)) for question in questions]
    assert all(answer.used for _, answer in answers)
    assert sum(answer.text.endswith("?") for _, answer in answers) <= 2
    assert sum(bool({*runs(bare_words(q), 3)} & {*runs(bare_words(a.text), 3)}) for q, a in answers) <= 2


def test_with_no_seed_or_one_every_three_tokens_were_seen(chatty):
    for words in ["", "goose", "pizza", "landlord"] * 15:
        answer = chatty.say(words)
        assert answer.order == 2 and is_second_order(answer.text)


def test_at_third_order_every_four_tokens_were_seen(chatty):
    seen = {run for text in TEXTS for run in runs(TEXT.keys(text), 4)}
    for answer in (chatty.say(order=3) for _ in range(10)):
        assert answer.order == 3 and set(runs(TEXT.keys(answer.text), 4)) <= seen


@pytest.mark.parametrize("start", ["The goose", "i", "Zorblax the goose"])
def test_a_reply_begins_with_the_start_as_typed(chatty, start):
    for answer in (chatty.say(words, start=start) for words in ["", "pizza"] * 3):
        assert answer.text.startswith(start + " ") or answer.text.startswith(start + ",")
    assert not chatty.say(start="the zorblax")


@pytest.mark.parametrize(
    "limits", [{"max_words": 4}, {"min_words": 12, "max_words": 13}, {"min_words": 40}, {"max_chars": 25}]
)
def test_limits_are_kept(chatty, limits):
    texts = list(filter(None, (chatty.say(words, **limits).text for words in ["", "goose", "goose pizza"] * 2)))
    assert len(texts) >= 4
    for text in texts:
        assert limits.get("min_words", 1) <= len(text.split()) <= limits.get("max_words", 99)
        assert len(text) <= limits.get("max_chars", 999)


def test_where_nothing_fits_the_reply_is_empty(chatty):
    assert not chatty.say("landlord", max_chars=3)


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
        answer = chatty.say(" ".join(seeds))
        assert set(seeds) <= set(TEXT.keys(answer.text))
        assert answer.used == seeds


def test_seeds_that_cannot_meet_get_a_sentence_each_and_no_long_message_whole(chatty):
    messages = ["Quillon juggles nine kumquats. Nobody knows why", "I think the zeugma trombones are too loud"]
    chatty.learn(messages)
    for answer in (chatty.say("kumquats trombones") for _ in range(10)):
        assert (answer.used, answer.order) == (["kumquats", "trombones"], 1)
        assert re.search(r"[.?!] (Anyway|Btw), ", answer.text)
        assert not any(message.lower() in answer.text.lower() for message in messages)
        assert not Quoting(messages).is_broken_by(answer.text)


@pytest.mark.parametrize(
    ("messages", "stop"),
    [
        (["are these kumquats", "where are the trombones"], "?"),
        (['I love "kumquats"', 'we need "trombones"'], "."),
    ],
)
def test_the_first_of_two_sentences_gets_the_stop_that_it_lacks(model, messages, stop):
    model.learn(messages)
    texts = said(model, "kumquats trombones")
    after_a_message = {text[len(it)] for text in texts for it in messages if text.startswith(it)}
    assert after_a_message == {stop}


def test_two_sentences_do_not_say_the_same_thing(chatty):
    chatty.learn(["I think the trombones are too loud for my kumquats, so we should really go home now"])
    for text in said(chatty, "kumquats trombones"):
        assert text.count("are too loud") <= 1


def test_a_start_and_three_seeds_that_cannot_meet_get_four_sentences(chatty):
    chatty.learn(["quokkas juggle kumquats", "zeugma trombones wobble", "marmots yodel ballads"])
    answer = chatty.say("kumquats trombones ballads", start="the goose")
    assert answer.text.startswith("the goose") and answer.used == ["kumquats", "trombones", "ballads"]


def test_only_english_sentences_get_an_english_link(model):
    model.learn(["Зоя купила синий чайник, а потом ушла", "вчера кот разбил окно, и все молчали"])
    answer = model.say("чайник окно")
    assert answer.used == ["чайник", "окно"] and not re.search("[a-z]", answer.text)


def test_a_rare_word_deep_in_a_long_sentence_is_trimmed_out_of_it_at_second_order(chatty):
    rambling = (
        "whereupon zany quokkas juggled nine kumquats briskly beside rusty trombones and I think it is a zeugma "
        "because wobbly marmots yodelled seventeen ballads beneath purple gazebos forever"
    )
    chatty.learn(rambling)
    seen = TRIPLES | set(runs(TEXT.keys(rambling), 3))
    for answer in (chatty.say("zeugma") for _ in range(10)):
        assert answer.order == 2 and set(runs(TEXT.keys(answer.text), 3)) <= seen
        assert "zeugma" in answer.text and "quokkas" not in answer.text and "gazebos" not in answer.text


def test_order_says_whether_two_seeds_met_at_second_order(chatty):
    for words in ["goose pizza", "landlord moon", "coffee dragon", "printer soup"] * 5:
        answer = chatty.say(words)
        assert answer.order == 1 or is_second_order(answer.text)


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
    prompts = [" ".join(rng.sample(VOCABULARY, n % 3)) for n in range(150)] + TEXTS[:20]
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
    answer = model.say("soup boat")
    assert answer.order == 1
    assert not Quoting(["the soup needs more salt", "we sold the boat to some goats"]).is_broken_by(answer.text)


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


def test_replies_are_about_as_long_as_the_channels_sentences(chatty):
    own = [len(part.split()) for text in TEXTS for part in re.split(r"(?<=[.?!]) ", text)]
    lengths = [len(text.split()) for text in said(chatty, times=100)]
    assert mean(lengths) == pytest.approx(mean(own), rel=0.25)
    assert stdev(lengths) > 2


def test_a_channel_does_not_keep_hearing_the_same_reply_or_source(chatty):
    answers = [chatty.say("goose") for _ in range(50)]
    assert len({answer.text for answer in answers}) >= 45
    assert max(Counter(source for answer in answers for source in answer.sources).values()) <= 6


@pytest.mark.parametrize("how", ["another member", "hidden"])
def test_a_message_that_the_reply_may_not_use_is_not_quoted_either(chain_of, how):
    own = [Message("my old goose is in the pond again today", 1), Message("a small cat is in the soup once more", 1)]
    view = {"member": 1} if how == "another member" else {"is_hidden": lambda _, message: message.author == 2}
    chain, options = chain_of(*own, **view), Options(recent=RecentSources())
    possible = {reply(chain, "", Random(n), options).text for n in range(20)}
    chain = chain_of(*(Message(text, 2) for text in possible), **view)
    assert None not in possible
    assert possible.isdisjoint(reply(chain, "", Random(n)).text for n in range(20))


def test_a_voice_uses_only_that_members_messages(chatty):
    theirs = {word for message in CHAT if message.author == "heron" for word in TEXT.keys(message.text)}
    assert all(set(TEXT.keys(text)) <= theirs for text in said(chatty, "goose", author="heron"))
    assert not chatty.say(author="nobody")


def test_the_same_seed_gives_the_same_replies(chatty, tmp_path):
    first = said(chatty, "goose soup", times=5)
    with Model(tmp_path / "model.sqlite3", rng=Random(1)) as again:
        assert said(again, "goose soup", times=5) == first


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
