from collections import Counter
from contextlib import closing
from random import Random

import numpy as np
import pytest

from tests.sample import CHAT
from wordchain import InputError, Message, Model
from wordchain.analysis import sampling
from wordchain.analysis.authorship import who
from wordchain.analysis.prediction import odds, predict
from wordchain.analysis.surroundings import END_STATE, START_STATE, surroundings
from wordchain.bulk.columns import Columns
from wordchain.chain import Chain
from wordchain.storage.postings import NO_SEQ
from wordchain.storage.store import Store
from wordchain.text.blocklist import Blocklist


def counts(options):
    return {option.word: (option.count, option.probability) for option in options}


@pytest.fixture
def chain_of(tmp_path):
    with closing(Store(tmp_path / "store.sqlite3", create=True)) as store:

        def learned(*texts, blocked=(), is_hidden=None):
            with store.writing():
                store.learn([Columns.of([Message(text) if isinstance(text, str) else text for text in texts])])
            return Chain([store], Blocklist(blocked), is_hidden=is_hidden)

        yield learned


def test_to_be_or_not_to_be(model):
    model.learn("to be or not to be")
    assert counts(model.next(order=1).next) == {"to": (1, 1)}
    assert counts(model.next("to", order=1).next) == {"be": (2, 1)}
    assert counts(model.next("be", order=1).next) == {"or": (1, 0.5), None: (1, 0.5)}
    assert counts(model.next("to", order=1).previous) == {"not": (1, 0.5), None: (1, 0.5)}
    assert model.odds("to be", order=1).probability == 0.5
    assert model.odds("To be or not to be", order=1).probability == 0.25
    assert model.odds("be to", order=1).probability == 0
    walks = Counter(model.say(raw=True, order=1).text for _ in range(2000))
    assert walks["to be"] / 2000 == pytest.approx(0.5, abs=0.04)
    assert walks["to be or not to be"] / 2000 == pytest.approx(0.25, abs=0.04)


def test_a_cycle_of_events(model):
    model.learn([list("ABCABCABC")])
    table = {event: {option.word: option.count for option in model.next([event], order=1).next} for event in "ABC"}
    assert table == {"A": {"B": 3}, "B": {"C": 3}, "C": {"A": 2, None: 1}}
    path = ["A"]
    for _ in range(5):
        path.append(model.next(path, order=1).next[0].word)
    assert path == list("ABCABC")


def test_events_are_kept_exactly(model):
    model.learn([["/Cart", "add to cart!", "https://example.com/pay"], ["/cart", "/home"]])
    assert model.next("/Cart").next[0].word == "add to cart!"
    assert model.next(["add to cart!"]).next[0].word == "https://example.com/pay"
    assert model.odds(["/cart", "/home"]).probability == 0.5
    model.learn([["\0", 'a\n"\\', "\0"]])
    assert [option.word for option in model.next(["\0"]).next] == [None, 'a\n"\\']
    with pytest.raises(InputError):
        model.learn([["a", ""]])


def test_second_order_uses_two_words(model):
    model.learn(["a x a", "b x b"])
    assert counts(model.next("a x").next) == {"a": (1, 1)}
    assert counts(model.next("a x", order=1).next) == {"a": (1, 0.5), "b": (1, 0.5)}
    assert (model.odds("a x b").probability, model.odds("a x b", order=1).probability) == (0, 0.0625)


def test_ties_are_included(chain_of):
    found = predict(chain_of("go a", "go a", "go b", "go c", "go d"), "go", top=2)
    assert [option.word for option in found.next] == ["a", "b", "c", "d"]


def test_discretion_hides_what_one_message_says_even_if_repeated(chain_of):
    chain = chain_of("the code is 4711", "The code is 4711!", "my code is long", "this code is long")
    assert counts(predict(chain, "code is", discreet=True).next) == {"long": (2, 0.5)}
    guessed, wrong = (odds(chain, f"the code is {guess}", discreet=True) for guess in (4711, 1234))
    assert [(step.count, step.total) for step in guessed.steps] == [(step.count, step.total) for step in wrong.steps]
    assert "4711" not in str(surroundings(chain, "is", discreet=True))


def test_blocked_messages_count_for_nothing(chain_of):
    chain = chain_of("i like snarfle", "i like un-snarfle", "i like snarfleberry", blocked=["snarfle"])
    assert counts(predict(chain, "i like").next) == {"snarfleberry": (1, 1)}
    assert odds(chain, "i like snarfleberry").probability == 1
    assert who(chain, "snarfle").stores == []


def test_who_beats_the_majority_on_held_out_chat(model):
    model.learn(CHAT[::2])
    held_out = CHAT[1::8]
    guesses = [model.who(message.text) for message in held_out]
    assert all(sum(p for _, p in guess) == pytest.approx(1) for guess in guesses if guess)
    right = sum(guess[0][0] == message.author for guess, message in zip(guesses, held_out, strict=True) if guess)
    assert right > 1.5 * Counter(message.author for message in held_out).most_common(1)[0][1]


def test_who_names_only_those_it_may(chain_of):
    assert who(chain_of(*CHAT), "the goose", may_name=lambda member: member == "yak").members == [("yak", 1)]


def test_a_small_chain_is_drawn_whole(chain_of):
    chain = chain_of("to be or not to be")
    diagram = surroundings(chain, "")
    assert diagram.complete
    assert {(arrow.source, arrow.target): arrow.probability for arrow in diagram.arrows} == {
        (START_STATE, ("to",)): 1,
        (("to",), ("be",)): 1,
        (("be",), ("or",)): 0.5,
        (("be",), END_STATE): 0.5,
        (("or",), ("not",)): 1,
        (("not",), ("to",)): 1,
    }
    assert (("to", "be"), ("be", "or")) in [arrow[:2] for arrow in surroundings(chain, "be", order=2).arrows]


def test_the_library_draws_and_evaluates_without_a_file():
    with Model() as model:
        model.learn(CHAT)
        assert model.graph("goose").startswith(b"\x89PNG")
        assert b"goose" in model.graph("goose", matrix=True, format="svg")
        first, second = model.evaluate().orders
        assert second.copy_rate > first.copy_rate
        assert model.evaluate(["the goose is a boat"]).test_messages == 1


def test_pictures_favour_the_steps_that_tell_something(chain_of):
    dull = [f"the thing{n} is fine" for n in range(600)]
    chain = chain_of(
        *dull, *["the goose is"] * 5, *["silly goose honks loudly"] * 3, *(f"goose x{n}" for n in range(9))
    )
    arrows = {arrow[:2]: arrow.probability for arrow in surroundings(chain, "goose").arrows}
    assert arrows[("silly",), ("goose",)] == arrows[("honks",), ("loudly",)] == 1
    assert min(arrows.values()) >= 0.01


# Questions in chat are bounded.

BOUNDED = {"bounded": True, "discreet": True}
QUESTIONS = [
    lambda chain, text, order: predict(chain, text, order=order, top=6, **BOUNDED),
    lambda chain, text, order: odds(chain, text, order=order, **BOUNDED),
    lambda chain, text, order: who(chain, text, order=order, bounded=True),
    lambda chain, text, order: surroundings(chain, text, order=order, **BOUNDED),
]


@pytest.fixture(autouse=True)
def no_deadline(monkeypatch):
    monkeypatch.setattr(sampling, "CPU_SECONDS", 1000)


def babble(number):
    """Messages of a few very common words, of which each author has a favourite."""
    rng = Random(1)
    words = ["the", "a", "goose", "кот", ",", *(f"w{n}" for n in range(25))]
    for n in range(number):
        said = rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=rng.randint(3, 9))
        yield Message(" ".join([*said, *[f"w{n % 5}"] * (n % 3 == 0)]), author=n % 5)


@pytest.mark.parametrize("order", [1, 2])
def test_a_bounded_answer_about_little_text_is_exact(chain_of, order):
    chain = chain_of(*CHAT[:60])
    for question in (predict, odds, who, surroundings):
        assert question(chain, CHAT[3].text, order=order, bounded=True) == question(chain, CHAT[3].text, order=order)


def test_estimates_are_marked_and_close(chain_of):
    chain = chain_of(*babble(12_000), blocked=["w7"])
    for text in ("", "the", "the the"):
        exact, estimate = predict(chain, text, top=3), predict(chain, text, top=3, **BOUNDED)
        assert (exact.estimated, estimate.estimated) == (False, True)
        assert [option.word for option in estimate.next[:1]] == [option.word for option in exact.next[:1]]
        assert [o.count for o in estimate.next[:3]] == pytest.approx([o.count for o in exact.next[:3]], rel=0.1)
    estimate = odds(chain, "the goose , a", **BOUNDED)
    assert estimate.estimated
    assert estimate.log10 == pytest.approx(odds(chain, "the goose , a").log10, abs=0.15)
    guess = who(chain, "the goose w3", bounded=True)
    assert (guess.estimated, guess.members[0][0]) == (True, 3)
    assert surroundings(chain, "the", **BOUNDED).estimated


def test_estimates_allow_for_forgotten_messages(chain_of):
    chain = chain_of(*babble(12_000))
    (store,) = chain.stores
    for seq in range(1, 40, 4):  # So few at a time leave gaps in the index's pages.
        with store.writing():
            store.forget(np.arange(seq, seq + 4, dtype=np.uint32))
    chain = Chain([store])
    (postings,) = chain.postings(("the",))
    slots = np.arange(postings.size)
    assert postings.take(slots).tolist() == [postings.slot(slot) or NO_SEQ for slot in slots.tolist()]
    assert NO_SEQ in postings.take(slots)
    assert predict(chain, "the", **BOUNDED).next[0].count == pytest.approx(
        predict(chain, "the").next[0].count, rel=0.02
    )


@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize("copies", [3, 3000])
def test_hidden_and_blocked_messages_never_show(chain_of, copies, bounded):
    secrets = [Message(f"the {word} number {n}", "spy") for n in range(copies) for word in ("hidden", "z0rbags")]
    chain = chain_of(*babble(copies), *secrets, blocked=["zorbag"], is_hidden=lambda _, it: "hidden" in it.text)
    shown = [predict(chain, text, bounded=bounded) for text in ("the", "number", "")]
    shown += [surroundings(chain, text, bounded=bounded) for text in ("the", "number", "")]
    assert not any(word in str(shown) for word in ("hidden", "z0rbags", "number"))
    assert odds(chain, "the hidden", bounded=bounded).steps[1].count == 0
    assert who(chain, "hidden number", bounded=bounded).members == []


def test_an_estimate_does_not_give_away_one_message_pasted_many_times(chain_of):
    chain = chain_of(*babble(2000), *["the code is 4711"] * 5000)
    assert "code" not in str([predict(chain, "the", **BOUNDED), surroundings(chain, "the", **BOUNDED)])
    assert [step.count for step in odds(chain, "the code is 4711", **BOUNDED).steps][1:] == [0] * 4


@pytest.mark.parametrize(
    ("texts", "asked"),
    [
        (["," * 2000] * 20, ",,"),
        ([f"{n} " + "語の" * 1900 for n in range(100)], "語の語"),
        (["one text that was pasted very often"] * 30_000, "one text that was pasted very often"),
        (list(babble(20_000)), " ".join(message.text for message in babble(25))),
    ],
    ids=["commas", "long messages", "pasted", "long question"],
)
def test_a_bounded_question_reads_little(chain_of, texts, asked):
    read = []
    stores = chain_of(*texts).stores
    for question in QUESTIONS:
        for order in (1, 2):
            read.append([])
            question(Chain(stores, is_hidden=lambda _, message: read[-1].append(len(message.text))), asked, order)
    assert 0 < max(map(len, read)) <= 5000
    assert max(map(sum, read)) <= 1_500_000


def test_a_question_that_runs_out_of_time_is_refused(chain_of, monkeypatch):
    monkeypatch.setattr(sampling, "CPU_SECONDS", -1)
    with pytest.raises(InputError, match="too long"):
        odds(chain_of(*CHAT), "the goose", bounded=True)
