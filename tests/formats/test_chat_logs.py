import json
from pathlib import Path
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.support import load, refusal, write
from wordchain.errors import InputError
from wordchain.formats import Kind, Origin
from wordchain.message import Message

NOON = 1_704_110_400
ISO_NOON = "2024-01-01T13:00:00.25+01:00"


def lines(*records: object) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("name", ["log.jsonl", "log.json", "log.txt", "log"])
@pytest.mark.parametrize("ts", [NOON, NOON * 1000, NOON + 0.5, str(NOON), ISO_NOON, "2024-01-01 12:00:00"])
def test_json_lines(tmp_path: Path, name: str, ts: object) -> None:
    record = {"channel": "7", "author": "42", "id": "9", "ts": ts, "content": "hi"}
    assert load(write(tmp_path / name, lines(record))).batches == [(Origin(Kind.CHAT, 7), [Message("hi", 42, 9, NOON)])]


def test_irregular_json_lines(tmp_path: Path) -> None:
    log = lines(
        {"content": "plain"},
        {"Content": "half \ud83d", "Author": "u1", "id": 1 << 63, "ts": "01/02/2024"},
        {"content": None},
        {"content": 42, "author": {"id": "5"}, "id": -1},
    )
    result = load(write(tmp_path / "a.jsonl", log + " \n"))
    assert result.messages == [Message("plain"), Message("half \ufffd", "u1"), Message("42", 5)]
    assert result.skipped == {"without text": 1}


ODD_VALUES = [None, True, 0, -1, 7, 7.0, "7", "007", " 7", "", " ", "a", "é", "٧", "1e3", "1.5e+17", 1 << 63, "9" * 20]
ODD_VALUES += [NOON * 1000, ISO_NOON, [], {"id": 7}]
KEYS = ["content", "Message", "author", "author_id", "id", "channel", "ts", "other", 'odd "key"']


@settings(max_examples=250, derandomize=True, deadline=None)
@given(st.sets(st.sampled_from(KEYS), max_size=3).map(sorted), st.data())
def test_a_block_of_lines_is_read_as_its_records_are_one_by_one(tmp_path_factory, keys, data) -> None:
    def outcome(name: str, content: object) -> object:
        try:
            result = load(write(folder / name, content))
        except InputError as error:
            return str(error).partition(": ")[2]
        return dict(result.batches), result.skipped

    folder, values = tmp_path_factory.mktemp("log"), st.sampled_from(ODD_VALUES) | st.sampled_from(["5", "6"])
    fields = st.fixed_dictionaries(dict.fromkeys(keys, values), optional={"extra": values})
    records = [{"content": "hi", **it} for it in data.draw(st.lists(fields, min_size=1, max_size=3))]
    assert outcome("a.jsonl", lines(*records)) == outcome("a.json", records)


def test_keys_may_change_from_block_to_block(tmp_path: Path) -> None:
    records = [{"content": "a", "author": 1}, {"content": "b", "id": 2, "other": 0}, {"Message": "c"}]
    result = load(write(tmp_path / "a.jsonl", "".join(lines(record) * 9000 + "\n" * 140_000 for record in records)))
    assert result.messages == [Message("a", 1)] * 9000 + [Message("b", id=2)] * 9000 + [Message("c")] * 9000


def test_alternating_channels_give_large_batches(tmp_path: Path) -> None:
    log = lines(*({"content": str(n) if n else " ", "channel": "ab"[n % 2]} for n in range(12_000)))
    result = load(write(tmp_path / "a.jsonl", log))
    assert sorted(len(batch.messages) for batch in result.batches) == [999, 1_000, 5_000, 5_000]
    in_b = [message.text for origin, messages in result.batches if origin.channel == "b" for message in messages]
    assert in_b == [str(n) for n in range(1, 12_000, 2)]
    assert result.skipped == {"without text": 1}


@pytest.mark.parametrize(
    "bad", ['{"content": "secret', '{"text": "secret"}', '["secret"]', '{"content": ["secret"]}', "7", "[" * 5_000]
)
def test_a_bad_line_is_placed_but_not_quoted(tmp_path: Path, bad: str) -> None:
    error = refusal(write(tmp_path / "a.jsonl", lines({"content": "fine"}) * 5_000 + bad))
    assert error.startswith("a.jsonl, line 5,001: ")
    assert "secret" not in error


def exported(**channel: str) -> dict[str, Any]:
    def message(number: int, kind: str, content: str, bot: bool = False, edited: str | None = None) -> dict[str, Any]:
        times = {"timestamp": ISO_NOON, "timestampEdited": edited}
        return {"id": str(number), "type": kind, **times, "content": content, "author": {"id": "42", "isBot": bot}}

    messages = [
        message(1, "Default", "hello"),
        message(2, "Reply", "again \udc00", edited=ISO_NOON),
        message(3, "GuildMemberJoin", "Joined the server."),
        message(4, "Default", "beep", bot=True),
        message(5, "Default", ""),
    ]
    channel = {"id": "20", "type": "GuildTextChat", "categoryId": "15", "category": "up", "name": "here", **channel}
    return {"guild": {"id": "10"}, "channel": channel, "messages": messages, "messageCount": 5}


@pytest.mark.parametrize("order", [1, -1])
def test_chat_exporter_json(tmp_path: Path, order: int) -> None:
    result = load(write(tmp_path / "a.json", dict(list(exported().items())[::order])))
    assert result.origins == [Origin(Kind.CHAT, 20, 10, "here")]
    assert result.messages == [
        Message("hello", 42, 1, NOON),
        Message("again \ufffd", 42, 2, NOON, edited=NOON * 1000 + 250),
    ]
    assert result.skipped == {"system messages": 1, "from bots": 1, "without text": 1}


def test_a_thread_belongs_to_its_parent(tmp_path: Path) -> None:
    result = load(write(tmp_path / "a.json", exported(type="GuildPublicThread")))
    assert result.origins == [Origin(Kind.CHAT, 15, 10, "up")]
    assert [message.thread for message in result.messages] == [20, 20]


@pytest.mark.parametrize(
    ("kind", "reason"), [("DirectTextChat", "direct messages"), ("GuildPrivateThread", "in private threads")]
)
def test_private_exports_are_skipped(tmp_path: Path, kind: str, reason: str) -> None:
    assert load(write(tmp_path / "a.json", exported(type=kind))) == ([], {reason: 5})


def test_json_cut_anywhere_is_refused(tmp_path: Path) -> None:
    whole = json.dumps(exported())
    for end in [*range(1, len(whole), 7), len(whole) - 1]:
        assert refusal(write(tmp_path / "a.json", whole[:end])).startswith("a.json, line 1")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            f'AuthorID,Author,Date,Content,Attachments,Reactions\r\n"42","u1","{ISO_NOON}","a, ""b""\r\nc","",""\r\n'
            f'"43","u2","{ISO_NOON}","Joined the server.","",""\r\n',
            Message('a, "b"\nc', 42, None, NOON),
        ),
        (
            'Author;Date;Content;Attachments;\n"u1#0001";"05-Dec-19 10:20 AM";"a; b";"";\n',
            Message("a; b", "u1#0001", None, 1_575_541_200),
        ),
        ("\ufeffChat log\n\n CONTENT \tauthor id\n\t\nhi\t42\n", Message("hi", 42)),
    ],
)
def test_chat_exporter_csv(tmp_path: Path, content: str, expected: Message) -> None:
    result = load(write(tmp_path / "Club [1] - general [20] [part 2].csv", content))
    assert result.batches == [(Origin(Kind.CHAT, 20), [expected])]


def test_direct_messages_in_csv_are_known_by_the_file_name(tmp_path: Path) -> None:
    path = write(tmp_path / "Direct Messages - Private - u1 [20].csv", "Author,Content\nu1,hi\n")
    assert load(path) == ([], {"direct messages": 1})


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n1,2\n", "line 1: no column is named Content"),
        ('Author,Content\nu1,"one\ntwo"\nu2,"cut', "line 4: a quoted value is cut short"),
        ("Author,Content\nu1,one,two\n", "line 2: the row has 3 columns and the header 2"),
    ],
)
def test_bad_csv(tmp_path: Path, content: str, expected: str) -> None:
    assert expected in refusal(write(tmp_path / "a.csv", content))


def test_claabs_training_file(tmp_path: Path) -> None:
    path = write(tmp_path / "a.json", [{"message": "one"}, {"message": "two", "attachments": ["x"]}])
    assert load(path).batches == [(Origin(Kind.CHAT), [Message("one"), Message("two")])]
    assert refusal(write(path, [{"message": "one"}, {"note": "two"}])).startswith("a.json, message 2: ")


def test_ids_that_went_through_a_spreadsheet(tmp_path: Path) -> None:
    assert load(write(tmp_path / "a.csv", "ID,AuthorID,Content\n9.0,42.0,hi\n")).messages == [Message("hi", 42, 9)]
    exact = write(tmp_path / "a.csv", "AuthorID,Content\n725000000000000009.0,hi\n")
    assert load(exact).messages == [Message("hi", 725000000000000009)]
    assert "rounded" in refusal(write(tmp_path / "a.csv", "AuthorID,Content\n725000000000000000.0,hi\n"))
    rounded = write(tmp_path / "a.csv", "AuthorID,Content\n7.25E+17,hi\n")
    assert "a.csv, line 2: the id 7.25E+17 has been rounded" in refusal(rounded)


def test_an_array_of_records_is_read_whatever_its_name(tmp_path: Path) -> None:
    assert load(write(tmp_path / "a.jsonl", [{"content": "hi", "author": "u1"}])).messages == [Message("hi", "u1")]


def test_a_column_of_ids_is_read_as_each_id_alone_would_be(tmp_path):
    for ids, expected in [(["7", "08"], [7, 8]), (["0", "9" * 19], [None, None]), ([7, True, "8"], [7, None, 8])]:
        lines = "\n".join(json.dumps({"content": "hi", "id": id}) for id in ids)
        assert [message.id for message in load(write(tmp_path / "a.jsonl", lines)).messages] == expected


@pytest.mark.parametrize("ending", ["", "_part_2", "_2024-01-01_to_2024-02-01", "_1"])
def test_a_csv_that_discord_renamed(tmp_path, ending):
    log = "AuthorID,Author,Date,Content\n42,u1,,hi\n"
    staff = write(tmp_path / f"Club_2024_-_Mods_-_staff_725000000000000052{ending}.csv", log)
    assert load(staff).origins == [Origin(Kind.CHAT, 725000000000000052)]
    direct = write(tmp_path / f"Direct_Messages_-_Private_-_u1_725000000000000052{ending}.csv", log)
    assert load(direct) == ([], {"direct messages": 1})


@pytest.mark.parametrize(
    ("spelling", "sent"),
    [
        ("01-Jan-24 12:00 PM", NOON),
        ("01-Jan-24 12:30 AM", NOON - 41_400),
        ("1-Jan-2024 13:00", NOON + 3600),
        ("01.01.2024 12:00", NOON),
        ("13/01/2024 12:00", NOON + 12 * 86_400),
        ("1/13/2024 12:00 PM", NOON + 12 * 86_400),
        ("1/2/2024 12:00", None),
        ("45292,5", NOON),
        ("45292.499999999", NOON),
    ],
)
def test_dates_of_old_exporters_and_of_spreadsheets(tmp_path, spelling, sent):
    assert load(write(tmp_path / "a.csv", f"Date;Content;\n{spelling};hi;\n")).messages[0].sent == sent


def test_a_stray_nul_is_dropped(tmp_path):
    assert load(write(tmp_path / "a.csv", 'Author,Content\nu1,"pasted\0 output"\n')).texts == ["pasted output"]


@pytest.mark.parametrize("pack", [list, lambda records: lines(*records)])
def test_messages_from_discords_api(tmp_path, pack):
    person = {"type": 0, "content": "hi", "id": "9", "author": {"id": "42", "username": "u1"}}
    others = [{"type": 18}, {"author": {"id": "43", "bot": True}}, {"webhook_id": "5"}]
    result = load(write(tmp_path / "a.json", pack([person, *(person | other for other in others)])))
    assert result.messages == [Message("hi", 42, 9)]
    assert result.skipped == {"system messages": 1, "from bots": 2}


@pytest.mark.parametrize(
    "content", [["one", "two"], {"messages": ["one", "two"]}, {"messages": [{"string": "one"}, {"string": "two"}]}]
)
def test_lists_of_texts(tmp_path, content):
    assert load(write(tmp_path / "a.json", content)).texts == ["one", "two"]
