"""IRC, WhatsApp and Telegram, in the spellings that their programs write."""

import pytest

from tests.formats.support import load, refusal, write, write_folder, write_zip
from wordchain.formats import Kind, Origin
from wordchain.message import Message

MORNING = 1_709_543_700  # 4 March 2024, 09:15
DAY = 86_400
LRM, RLM = "\u200e", "\u200f"

IRC = {
    "mirc": (
        "Session Start: Mon Mar 04 09:00:00 2024\nSession Ident: #harbour\n[09:15] <@odile> {}\n"
        "[09:16] * quillon (~q@host) has joined #harbour\n[09:16] -NickServ- Identify\n"
    ),
    "irssi": (
        "--- Log opened Sun Mar 03 23:00:00 2024\n23:00 -!- quillon [~q@host] has joined #harbour\n"
        "--- Day changed Mon Mar 04 2024\n09:15 < odile> {}\n09:16  * odile waves\n"
    ),
    "hexchat": (
        "**** BEGIN LOGGING AT Sun Dec 31 23:00:00 2023\n\nDec 31 23:00:00 *\tNow talking on #harbour\n"
        "Mar 04 09:15:00 <odile>\t{}\n"
    ),
    "weechat": (
        "2024-03-04 09:14:00\t-->\tquillon (~q@host) has joined #harbour\n2024-03-04 09:15:00\t+odile\t{}\n"
        "2024-03-04 09:16:00\t *\todile waves\n2024-03-04 09:16:00\t--\tMode #harbour [+o odile]\n"
    ),
    "the lounge": "[2024-03-04T09:15:00.000Z] <odile> {}\n[2024-03-04T09:16:00.000Z] *** quillon (q@host) joined\n",
    "textual": "[2024-03-04T10:15:00+0100] <odile> {}\n[2024-03-04T10:16:00+0100] quillon (q@host) joined\n",
    "limnoria": "2024-03-04T09:15:00  <odile> {}\n2024-03-04T09:16:00  *** quillon has quit IRC\n",
    "konversation": "[Monday, March 4, 2024] [9:15:00 AM] <odile>\t{}\n",
    "ii": "1709543700 <odile> {}\n1709543760 -!- quillon(q@host) has joined #harbour\n",
}


@pytest.mark.parametrize("client", IRC)
def test_irc(tmp_path, client):
    path = write(tmp_path / "harbour.log", IRC[client].format("\x0304,01red\x03 sails: \x02<at> 10:30\x0f"))
    assert load(path).batches == [(Origin(Kind.CHAT), [Message("red sails: <at> 10:30", "odile", None, MORNING)])]


def test_an_irc_time_needs_a_date_from_somewhere(tmp_path):
    log = "[09:15:00] <odile> late again\n[09:15:05] *** Joins: quillon (q@host)\n"
    assert load(write(tmp_path / "2024-03-04.log", log)).messages[0].sent == MORNING
    assert load(write(tmp_path / "harbour.log", log)).messages[0].sent is None
    assert load(write(tmp_path / "a.log", "[03/04/2024 09:15] <odile> late\n")).messages == [Message("late", "odile")]


@pytest.mark.parametrize(
    "log",
    [
        "<odile> one\n  two\n* odile waves\n<tobiah> three\n",
        "2024-03-04 09:15:00\todile\tone\ntwo\n2024-03-04 09:15:00\ttobiah\tthree\n",
        "(09:15:00 AM) odile: one\ntwo\n(09:15:10 AM) tobiah: three\n",
    ],
)
def test_irc_lines_that_continue(tmp_path, log):
    messages = load(write(tmp_path / "a.txt", log)).messages
    assert [(it.author, it.text) for it in messages] == [("odile", "one\ntwo"), ("tobiah", "three")]


def test_a_day_of_nothing_but_joins(tmp_path):
    log = "[09:15:05] *** Joins: quillon (q@host)\n[09:16:05] *** Quits: quillon (q@host) (Ping timeout)\n"
    assert load(write(tmp_path / "a.log", log)) == ([], {"joins, notices and actions": 2})


EVENING = MORNING + 10 * DAY + DAY // 2  # 14 March 2024, 21:15


@pytest.mark.parametrize(
    "header",
    [
        "3/14/24, 9:15\u202fPM - ",
        "14/03/2024, 21:15 - ",
        "14/03/2024 21:15 - ",
        "14.03.24, 21:15 - ",
        "14-03-2024 21:15 - ",
        "14/3/24, 9:15 p.\xa0m. - ",
        "14/03/24 21.15 - ",
        "14.3.2024 klo 21.15 - ",
        "2024-03-14, 9:15 p.m. - ",
        "2024/3/14 下午9:15 - ",
        "2024. 3. 14. 오후 9:15 - ",
        f"١٤{RLM}/٣{RLM}/٢٠٢٤، ٩:١٥ م - ",
        "[3/14/24, 9:15:00\u202fPM] ",
        "[14.03.24, 21:15:00] ",
        "[14.3.2024 klo 21.15.00] ",
        "14/03/2024, 21:15:00: ",
    ],
)
def test_whatsapp_locales(tmp_path, header):
    log = f"{header}Odile joined using this group's invite link\n{header}Odile Marsh: note: 10:30\n\nor later\n"
    assert load(write(tmp_path / "a.txt", log)).messages == [
        Message("note: 10:30\nor later", "Odile Marsh", None, EVENING)
    ]


def test_whatsapp_dates_are_kept_only_if_the_file_shows_their_order(tmp_path):
    first = "3/4/24, 09:15 - Odile: late\n"
    assert load(write(tmp_path / "a.txt", first)).messages[0].sent is None
    assert load(write(tmp_path / "a.txt", first + "3/14/24, 09:15 - Odile: again\n")).messages[0].sent == MORNING


@pytest.mark.parametrize(
    "row",
    [
        '"3/14/24"," 09:15 - Odile: late"',
        '"14.03.24";" 09:15 - Odile: late"',
        '"[3/14/24"," 9:15:00 PM] Odile: late"',
        '"[3/14/24, 21:15:00] Odile: late"',
    ],
)
def test_whatsapp_saved_again_as_csv_is_refused(tmp_path, row):
    assert "Import the original" in refusal(write(tmp_path / "a.txt", f'{row}\n"a further line"\n' * 3))


@pytest.mark.parametrize(
    "row",
    [
        '3/14/24," 09:16 - Ravi: a ""goose"" again"',
        '3/14/24, 09:16 - Ravi: well," a ""goose"" again"',
        '"14.03.24, 09:16 - Ravi: late; again"',
    ],
)
def test_whatsapp_with_only_some_cells_quoted_is_refused(tmp_path, row):
    plain = "3/14/24, 09:15 - Odile: late\n" * 20
    assert "Import the original" in refusal(write(tmp_path / "a.txt", f"{plain}{row}\n"))


def test_whatsapp_messages_may_have_quotation_marks(tmp_path):
    texts = ['"late", she said', 'he said,"no" and left', 'an empty "" string', 'see\n"the goose"']
    log = "".join(f"3/14/24, 09:15 - Odile: {text}\n" for text in texts)
    assert [message.text for message in load(write(tmp_path / "a.txt", log)).messages] == texts


def test_whatsapp_on_android(tmp_path):
    lines = [
        "Messages and calls are end-to-end encrypted. Tap to learn more.",
        'Odile changed the subject from "Boats" to "Re: soup"',
        "Tobiah: <Media omitted>",
        "Tobiah: <Без медиафайлов>",
        "Tobiah: Diese Nachricht wurde gelöscht.",
        "Tobiah: null",
        "Tobiah: POLL:\nSoup?\nOPTION: yes (1 vote)",
        f"Tobiah: {LRM}IMG-20240304-WA0001.jpg (Datei angehängt)\nthe goose",
        "\u202a+1 555-0100\u202c: sinking <3 @15550100123 <This message was edited>",
    ]
    messages = load(write(tmp_path / "a.txt", "".join(f"3/4/24, 09:15 - {line}\n" for line in lines))).messages
    assert messages == [Message("the goose", "Tobiah"), Message("sinking <3", "+1 555-0100")]


def test_whatsapp_on_an_iphone(tmp_path):
    at = "[3/4/24, 09:15:00]"
    lines = [
        f"{at} Harbour: {LRM}Messages and calls are end-to-end encrypted.",
        f"{LRM}{at} Odile: {LRM}Bild weggelassen",
        f"{LRM}{at} Odile: Menu.pdf • {LRM}3 pages {LRM}document omitted",
        f"{LRM}{at} Odile: the goose {LRM}<attached: 00000012-PHOTO.jpg>",
        f"{at} ~\u202fTobiah: late {LRM}<This message was edited>",
    ]
    files = {"_chat.txt": "\r\n".join(lines), "00000013-notes.txt": "an attachment"}
    assert load(write_zip(tmp_path / "a.zip", files)).messages == [
        Message("the goose", "Odile"),
        Message("late", "Tobiah"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Note: the ferry is late\nTip: bring soup\nWarning: geese",
        "09:15 the ferry leaves\n10:30 soup: lentil\n11:00 - geese",
        "we met on\n3/4/24, 09:15 - Odile: she said\nand then\nwe left\nfor home",
        "<3 you\n<b> is bold\nand that is all\nfor now",
        "* milk\n* eggs\n* join the gym",
        '"[sic]" he said\nmore',
    ],
)
def test_ordinary_text_stays_text(tmp_path, text):
    assert load(write(tmp_path / "a.txt", text)).messages == list(map(Message, text.split("\n")))


def chat(kind="private_group"):
    said = {"id": 1, "type": "message", "date": "2024-03-04T10:15:00", "date_unixtime": str(MORNING), "from": "Odile"}
    pieces = ["the ", {"type": "bold", "text": "{ferry}"}, {"type": "phone", "text": "5550100"}]
    messages = [
        {"id": 0, "type": "service", "actor": "Odile", "action": "create_group", "text": ""},
        said | {"from_id": "user1", "text": [*pieces, {"type": "spoiler", "text": "sinks"}]},
        said | {"text": "news", "forwarded_from": "Gazette"},
        said | {"text": "", "photo": "photos/1.jpg"},
    ]
    return {"name": "Harbour", "type": kind, "id": 7, "messages": messages}


SAID = Message("the {ferry}||sinks||", "Odile", None, MORNING)


def test_telegram(tmp_path):
    result = load(write_folder(tmp_path, {"result.json": chat(), "files/notes.txt": "an attachment"}))
    assert result.batches == [(Origin(Kind.CHAT), [SAID])]
    assert result.skipped == {"system messages": 1, "forwarded messages": 1, "without text": 1, "attachments": 1}


def test_a_whole_telegram_account_gives_only_its_groups(tmp_path):
    chats = [chat("personal_chat"), chat("saved_messages"), chat()]
    account = {"about": "Your data", "contacts": {"list": []}, "chats": {"about": "Chats", "list": chats}}
    result = load(write(tmp_path / "result.json", account))
    assert result.batches == [(Origin(Kind.CHAT, "Harbour"), [SAID])]
    assert result.skipped["direct messages"] == 8


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("tweets.js", 'window.YTD.tweets.part0 = [\n{"tweet": {}}\n]', "Twitter archive"),
        ("a.json", [{"tweet": {"full_text": "hi"}}], "Twitter archive"),
        ("a.json", {"participants": [], "messages": [{"sender_name": "O", "content": "cafÃ©"}]}, "Messenger"),
        ("a.json", [{"client_msg_id": "1", "text": "hi"}], "Slack"),
        ("a.txt", '{\n "port": 80,\n "host": "a"\n}', "this is JSON"),
        ("a.txt", '{"body": "one"}\n{"body": "two"}', "this is JSON"),
        ("a.db", b"SQLite format 3\0\x10\0\xff", "SQLite database"),
        ("a.txt", b"%PDF-1.7\n", "PDF"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nhello", "subtitles"),
        ("a.xml", '<?xml version="1.0"?><a/>', "XML"),
        ("a.log", "2024-03-04 09:15:00 - INFO: started\n" * 3, "a time on each line"),
        ("a.txt", "odile — Today at 9:15 AM\nlate\ntobiah — Today at 9:16 AM\nagain", "copied from Discord"),
        ("a.txt", "who\twhen\twhat\nodile\t9\tlate\ntobiah\t10\tagain", "a table"),
    ],
)
def test_structures_that_are_not_read_are_named(tmp_path, name, content, named):
    assert named in refusal(write(tmp_path / name, content))


@pytest.mark.parametrize("name", ["a.txt", "a.json", "a.csv"])
def test_plain_takes_each_line_as_it_stands(tmp_path, name):
    lines = ["[09:15] <odile> late", "[09:16] <tobiah> again"]
    assert load(write(tmp_path / name, "\n".join(lines)), "plain").texts == lines
