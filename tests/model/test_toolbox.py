from collections import Counter
from contextlib import closing

import pytest

from tests.sample import CHAT
from wordchain import InputError, Message, Model
from wordchain.analysis.authorship import who
from wordchain.analysis.diagram import END, START
from wordchain.analysis.prediction import odds, predict
from wordchain.analysis.surroundings import surroundings
from wordchain.bulk.columns import Columns
from wordchain.chain import Chain
from wordchain.storage.store import Store
from wordchain.text.blocklist import Blocklist


def counts(options):
    return {option.word: (option.count, option.probability) for option in options}


@pytest.fixture
def chain_of(tmp_path):
    with closing(Store(tmp_path / "store.sqlite3", create=True)) as store:

        def learned(*texts, blocked=()):
            with store.writing():
                store.learn([Columns.of([Message(text) if isinstance(text, str) else text for text in texts])])
            return Chain([store], Blocklist(blocked))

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
        (START, ("to",)): 1,
        (("to",), ("be",)): 1,
        (("be",), ("or",)): 0.5,
        (("be",), END): 0.5,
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
