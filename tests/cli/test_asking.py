import json
from pathlib import Path

import pytest

from tests.sample import CHAT


def test_say(chatty):
    reply = chatty("say Goose zyzzyva --json").json
    assert "goose" in reply.pop("text").lower()
    assert reply == {"used": ["Goose"], "unknown": ["zyzzyva"], "order": 2}
    first, again = (chatty("say --count 3 --rng-seed 7").out for _ in range(2))
    assert first == again
    assert len(set(first.splitlines())) == 3


def test_say_answers_each_line_of_standard_input(chatty):
    lines = chatty("say --stdin --json", stdin="goose\r\n\nsoup moon\n").out.splitlines()
    assert [json.loads(line)["used"] for line in lines] == [["goose"], [], ["soup", "moon"]]


def test_too_little_is_explained_and_never_recited(cli, write):
    assert "markovcord learn" in cli("say").err
    write("notes.txt", "to be or not to be")
    cli("learn notes.txt")
    code, out, err = cli("say")
    assert (code, out) == (1, "")
    assert "1 message" in err
    assert cli("say --json").json["text"] is None
    assert cli("say --raw").out.startswith("to be")


def test_next_and_odds(cli, write):
    write("notes.txt", "to be or not to be")
    cli("learn notes.txt")
    assert cli("next be --order 1 --json").json == {
        "next": [{"word": None, "count": 1, "probability": 0.5}, {"word": "or", "count": 1, "probability": 0.5}],
        "previous": [{"word": "to", "count": 2, "probability": 1}],
    }
    assert cli("odds to be or not to be --order 1 --json").json["probability"] == 0.25
    assert "1 in 2" in cli("odds to be").out


def test_events_predict_the_next_page_and_cannot_steer_the_terminal(cli, write):
    write("visits.txt", "/home /cart /Pay?x=1", "/cart /Pay?x=1", "/cart \x1b[2J")
    cli("learn visits.txt --events")
    assert cli("next /cart --json").json["next"][0] == {"word": "/Pay?x=1", "count": 2, "probability": 2 / 3}
    assert "\x1b" not in cli("next /cart").out
    write("notes.txt", "plain text")
    assert "holds events" in cli("learn notes.txt").err


def test_who_poem_graph_and_evaluate(chatty):
    guess = chatty("who --json", CHAT[40].text).json
    assert guess["members"][0]["id"] == CHAT[40].author
    assert guess["channels"][0]["probability"] == 1
    assert len(chatty("poem moon --lines 4").out.splitlines()) == 4
    assert chatty("graph goose -o goose.svg --matrix").code == 0
    assert "goose" in Path("goose.svg").read_text("utf-8")
    assert [result["order"] for result in chatty("evaluate --json").json["orders"]] == [1, 2]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("graph -o chain.gif", ".png or .svg"),
        ("graph -o nowhere/chain.png", "folder that exists"),
        ("graph zyzzyva", "never seen"),
        ("say --server 5", "server 5"),
        ("say --member nobody", "0 messages learned from nobody"),
        ("say --order 4", "--order"),
        ("odds", "1 to 200 words"),
        ("learn missing.txt", "missing.txt"),
        ("forget", "--yes"),
    ],
)
def test_mistakes_are_named(chatty, line, complaint):
    code, out, err = chatty(line)
    assert code != 0
    assert out == ""
    assert complaint in err


def test_the_operators_blocklist_holds_everywhere(chatty, write):
    write("config.yaml", "blocklist: [goose]")
    for line in ["say goose --count 20", "next the --json", "poem goose"]:
        assert "goose" not in "".join(chatty(line)[1:]).lower()
    chatty("export -o model.zip")
    Path("config.yaml").unlink()
    chatty("learn model.zip --data-dir other")
    assert chatty("say goose --json --data-dir other").json["unknown"] == ["goose"]


def test_a_start_and_limits_are_kept(chatty):
    lines = chatty("say goose --start the --min-words 6 --max-words 12 --max-chars 60 -n 10").out.splitlines()
    assert len(lines) == 10
    for line in lines:
        assert line.lower().startswith("the ") and "goose" in line.lower()
        assert 6 <= len(line.split()) <= 12 and len(line) <= 60
    assert chatty("say --order 3 --json").json["order"] == 3
    assert all(len(line) <= 30 for line in chatty("poem moon --max-chars 30").out.splitlines())
    code, out, err = chatty("say --min-words 20 --max-chars 10")
    assert (code, out) == (1, "") and "Loosen" in err
    assert "no limits" in chatty("say --raw --max-chars 20").err


def test_a_misspelt_word_is_noted(chatty):
    assert chatty("say mooon --json").json["corrected"] == {"mooon": "moon"}
    assert "Took mooon for moon" in chatty("say mooon").err
