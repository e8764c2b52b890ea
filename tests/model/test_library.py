"""What a markovify user needs of `Model`: books, files, saving, limits and mixing."""

import sqlite3
from contextlib import closing
from random import Random

import markovify
import pytest

from tests.formats.support import write
from tests.sample import TEXTS
from wordchain import InputError, Message, Model, StoreError, mix
from wordchain import model as model_module


def learned(texts, seed=1):
    model = Model(rng=Random(seed))
    model.learn(texts)
    return model


def counts(model):
    return markovify.Text.from_json(model.to_markovify()).chain.model


def test_a_book_of_any_length(tmp_path):
    book = "The ferry was late. Nobody\r\nminded it.\r\n\r\n" * 500
    with write(tmp_path / "book.txt", book).open() as file:
        for given in (book, [book], file):
            model = Model()
            assert model.learn(given, prose=True) == 1000
            assert model.next("nobody").next[0].word == "minded"
    assert Model().learn(["No stop here", "Nor here"], prose=True) == 2
    with pytest.raises(InputError, match="prose=True"):
        Model().learn(book)


@pytest.mark.parametrize(
    "items", [[5], [None], 5, None, b"text", [b"text"], [{"content": "hi"}], [Message(5)], [Message("hi", id=1 << 63)]]
)
@pytest.mark.parametrize("prose", [False, True])
def test_what_cannot_be_learned_is_an_input_error(items, prose):
    with pytest.raises(InputError):
        Model().learn(items, prose=prose)


def test_learn_file_does_what_the_command_does(tmp_path):
    log = write(tmp_path / "a.log", "[09:15] <odile> late again\n[09:16] <tobiah> !rank\n[09:17] <relay> [tg] hi\n")
    model = Model()
    assert model.learn_file(log, skip_authors="relay") == 1
    assert model.who("late") == [("odile", 1)]
    assert model.learn_file(str(log), skip_authors=["relay"]) == 0
    assert Model().learn_file(log, plain=True) == 3


def test_a_bad_file_teaches_nothing(tmp_path):
    model = Model()
    write(tmp_path / "a.txt", "fine")
    write(tmp_path / "b.jsonl", '{"content": "cut')
    for path, why in (tmp_path, "b.jsonl, line 1"), (write(tmp_path / "c.txt", ""), "nothing was learned"):
        with pytest.raises(InputError, match=why):
            model.learn_file(path)
    assert len(model) == 0


def test_saving_keeps_the_counts(tmp_path):
    model, copy = learned(TEXTS[:200]), Model()
    assert counts(model) == markovify.Chain([text.split() for text in TEXTS[:200]], 2).model
    assert markovify.Text.from_json(model.to_markovify()).make_sentence()
    assert model.export(tmp_path / "model.zip") == copy.learn_file(tmp_path / "model.zip") == 200
    assert counts(copy) == counts(model)
    with pytest.raises(InputError, match="still holds"):
        model.learn_file(tmp_path / "model.zip")
    with pytest.raises(InputError, match="nothing"):
        Model().export(tmp_path / "empty.zip")
    assert [path.name for path in tmp_path.iterdir()] == ["model.zip"]


def test_limits_are_always_kept():
    model = learned(TEXTS)
    for _ in range(10):
        text = model.say("goose", start="the", min_words=5, max_words=20, max_chars=70, order=3).text
        assert text.lower().startswith("the ") and "goose" in text.lower()
        assert 5 <= len(text.split()) <= 20 and len(text) <= 70
    assert not model.say(min_words=20, max_chars=10)


def test_a_mix_gives_each_model_its_share_whatever_its_size():
    small, large = learned(["north"] * 5), learned(["south"] * 500)
    for blend, share in (mix([small, large], weights=[3, 1]), 0.75), (mix([mix([small, large]), large]), 0.25):
        said = [blend.say(raw=True).text for _ in range(400)]
        assert said.count("north") / 400 == pytest.approx(share, abs=0.07)
    assert mix([small, large], [1, 0]).say("south", raw=True).unknown == ["south"]


def test_a_mix_follows_its_models():
    first, second = learned(TEXTS[:300]), Model()
    blend = mix([first, second, first])
    assert blend.say("zebra").unknown == ["zebra"]
    second.learn(["the zebra is in the pond again", "my zebra is not a goose at all"], author="keeper")
    assert "zebra" in blend.say("zebra").text and len(blend) == 302
    second.forget(author="keeper")
    assert blend.say("zebra").unknown == ["zebra"]


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, float("nan")], ["1", 1]])
def test_bad_weights(weights):
    with pytest.raises(InputError):
        mix([Model(), Model()], weights)


def test_forgetting_beside_a_reader_is_gone_or_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(model_module, "BUSY_SECONDS", 0)
    with Model(tmp_path / "m.sqlite3") as model, closing(sqlite3.connect(tmp_path / "m.sqlite3")) as reader:
        model.learn([Message("we ban Quillon", "odile")])
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM messages").fetchall()
        with pytest.raises(StoreError, match="still reading"):
            model.forget(author="odile")
        reader.rollback()
        model.forget()
        assert not any(b"Quillon" in (tmp_path / name).read_bytes() for name in ("m.sqlite3", "m.sqlite3-wal"))
