"""Two servers and the bot, with the record of all that has been written in them."""

import re
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path
from random import Random

from tests.bot.harness import MEMBERS
from tests.loopback import OWNER_ID, ChannelType, FakeDiscord, Permission, Post, payloads
from tests.random_events.model import Channel, Event, Message, Model, Server, Text
from tests.random_events.process import BotProcess

FILLER = ["the", "goose", "and", "my", "soup", "is", "by", "that", "ferry"]
CODE_WORD = re.compile(r"zq[a-z]{8}")


class World:
    def __init__(self, fake: FakeDiscord, folder: Path, seed: int) -> None:
        self.fake, self.rng, self.model, self.bot = fake, Random(seed), Model(fake), BotProcess(fake, folder)
        self.servers: list[Server] = []
        self.channels: list[Channel] = []
        self.messages: list[Message] = []
        self.texts: dict[str, Text] = {}  # By secret.
        self.story: list[str] = []
        self.counts: Counter[str] = Counter()
        self.gap: AsyncExitStack | None = None  # Closing it brings the bot back.
        self.is_listening = True  # Events reach the bot, now or when it resumes.
        self.unhandled: list[Event] = []
        self.rerolls: list[tuple[Post, Channel, int]] = []  # Answers that have a button, with who asked.
        self.backup = folder / "backup"

    def add_server(self, channels: int) -> None:
        guild = self.fake.add_guild()
        roles = [self.fake.add_role(guild, MEMBERS[n], permissions=payloads.EVERYONE) for n in range(2)]
        lobby = self.fake.add_channel(guild, "lobby")
        self.servers.append(server := Server(guild, lobby, self.fake.add_thread(lobby, private=True), roles, MEMBERS))
        for _ in range(channels):
            self.add_channel(server)

    def add_channel(self, server: Server) -> Channel:
        name = f"s{self.servers.index(server)}c{len(self.channels)}"
        self.channels.append(channel := Channel(self.fake.add_channel(server.id, name), f"#{name}", server))
        return channel

    def tell(self, kind: str, details: str = "") -> None:
        self.counts[kind] += 1
        self.story.append(f"{len(self.story):4} {kind} {details}")
        self.review_expectations()

    # Dealing with the bot

    def takes_commands(self, server: Server) -> bool:
        return not self.gap and self.model.has_bot(server)

    async def handle_events(self) -> None:
        await self.bot.handle_events()
        self.unhandled.clear()

    async def command(self, server: Server, line: str, author: int = OWNER_ID, **options) -> str:
        """Returns the answer."""
        await self.handle_events()
        before = len(self.fake.posts)
        self.fake.send(server.lobby, f"!chain {line}", author=author, **options)
        await self.handle_events()
        answer = " ".join(post.content for post in self.fake.posts[before:])
        names = {f"<#{channel.id}>": channel.name for channel in self.channels}
        told = re.sub(r"<#\d+>", lambda found: names.get(found[0], "#lobby"), f"{line} by {author % 10}: {answer!r}")
        self.tell("command", told[:160])
        return answer

    async def press_confirmation(self, label: str) -> None:
        questions = [post for post in self.fake.posts if post.content.startswith(label) and not post.is_edit]
        self.fake.press(questions[-1].id, label, author=OWNER_ID)
        await self.handle_events()

    async def end_gap(self) -> None:
        if self.gap:
            await self.gap.aclose()
            self.gap, self.is_listening = None, True
            self.tell("back")

    def regain(self, server: Server) -> None:
        if not self.model.has_bot(server):
            (self.fake.end_outage if server.id in self.fake.outages else self.fake.invite)(server.id)
            self.tell("regain", f"server {self.servers.index(server)}")

    def recover(self) -> None:
        self.fake.failures.clear()
        self.fake.page_sizes, self.fake.latency = iter(()), 0

    # Writing

    def chat(self, channel: Channel, count: int, posted_in: int | None = None) -> None:
        posted_in = posted_in or self.rng.choice(
            [channel.id, *(int(each["id"]) for each in self.fake.threads_of(channel.id))]
        )
        is_private = self.fake.channels[posted_in]["type"] == ChannelType.PRIVATE_THREAD
        sent = [
            Message(0, self.rng.choice(channel.server.members), channel, posted_in, is_private) for _ in range(count)
        ]
        for message in sent:
            message.id = self.fake.send(posted_in, self.write(message).content, author=message.author)
        self.messages += sent
        self.tell("send", f"{secrets_of(sent)} in {self.where(sent[0])}")

    def write(self, message: Message) -> Text:
        cue, secret = ("zq" + "".join(self.rng.choices("abcdefghijklmnoprstuvw", k=8)) for _ in range(2))
        words = [*self.rng.choices(FILLER, k=4), cue, secret, *self.rng.choices(FILLER, k=4)]
        text = self.texts[secret] = Text(" ".join(words), cue, secret, message)
        message.texts.append(text)
        channel = message.channel
        if request := channel.server.opted_out.get(message.author):
            text.opt_outs.append(request)
        if self.model.exists(channel):
            text.is_expected = self.model.can_follow(channel) and channel.is_followed
            if not self.model.learns_in(channel) and not channel.is_training and len(message.texts) == 1:
                text.unwelcome = self.event_in(channel)
        return text

    def write_lost_history(self, channel: Channel) -> Text:
        """A message from before the server's own history, which only an import has."""
        a_day_ago = self.fake.next_id() - (86_400_000 << 22)
        text = self.write(Message(a_day_ago, self.rng.choice(channel.server.members), channel, channel.id))
        text.is_expected, text.message.is_lost = False, True
        text.opt_outs += [request for member, request in channel.server.opt_outs if member == text.message.author]
        if not self.model.exists(channel):
            text.withdrawals.append(Event(is_heard=False))
        return text

    # What the bot has heard, and what it should store

    def event(self, is_heard: bool) -> Event:
        self.unhandled.append(event := Event(is_heard and self.is_listening))
        return event

    def event_in(self, channel: Channel) -> Event:
        return self.event(self.model.bot_may(channel, Permission.VIEW))

    def withdraw(self, messages: list[Message], withdrawal: Event) -> None:
        for message in messages:
            for text in message.texts:
                text.withdrawals.append(withdrawal)

    def erase_member(self, server: Server, member: int, request: Event) -> None:
        server.opt_outs.append((member, request))
        for text in self.texts.values():
            if text.message.channel.server is server and text.message.author == member:
                text.opt_outs.append(request)

    def expect_training(self, channel: Channel) -> None:
        channel.is_training = True
        for text in self.texts.values():
            if text.message.channel is channel:
                text.unwelcome = None
                text.is_forgotten &= text.message.is_lost

    def forget_channel(self, channel: Channel) -> None:
        channel.is_followed = False
        for text in self.texts.values():
            if text.message.channel is channel:
                text.is_forgotten, text.is_expected, text.was_stored = True, False, False

    def review_expectations(self) -> None:
        """The bot need not learn what it had yet to fetch from a channel that it can no longer follow."""
        lost = {channel for channel in self.channels if not self.model.can_follow(channel)}
        for channel in lost:
            channel.is_followed = False
        for text in self.texts.values():
            if text.message.channel in lost and not text.is_imported:
                text.is_expected &= text.was_stored

    def forget_since_backup(self) -> None:
        """What was learned may be lost. What was taken back stays so."""
        for text in self.texts.values():
            text.is_expected = text.was_stored = text.message.channel.is_followed = False

    # Looking things up

    def store(self, channel: Channel) -> Path:
        return self.bot.data / str(channel.server.id) / f"{channel.id}.sqlite3"

    def existing(self) -> list[Channel]:
        return list(filter(self.model.exists, self.channels))

    def living(self) -> list[Message]:
        return [message for message in self.messages if not message.is_deleted]

    def any_channel(self) -> Channel:
        return self.rng.choice(self.existing())

    def any_message(self) -> Message | None:
        """Half the time a recent one, whose sending may still be on its way to disk."""
        living = self.living()
        return self.rng.choice(self.rng.choice([living, living[-5:]])) if living else None

    def texts_in(self, content: str) -> list[Text]:
        return [self.texts[word] for word in CODE_WORD.findall(content.lower()) if word in self.texts]

    def where(self, message: Message) -> str:
        name = message.channel.name
        return name if message.posted_in == message.channel.id else f"thread {message.posted_in % 997} of {name}"


def secrets_of(messages: list[Message]) -> str:
    return " ".join(f"{message.texts[-1].secret}/{message.author % 10}" for message in messages)
