"""Two servers in which anything may happen, in any order."""

import asyncio
import json
import re
import shutil
import time
from collections import Counter
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from random import Random

from tests.bot.harness import MEMBERS, exported, locked, stored
from tests.loopback import BOT_ID, OWNER_ID, ChannelType, FakeDiscord, Permission, Post, overwrite, payloads
from tests.random_events.model import READ, Channel, Event, Message, Model, Server, Text
from tests.random_events.process import BotProcess

FILLER = ["the", "goose", "and", "my", "soup", "is", "by", "that", "ferry"]
CODE_WORD = re.compile(r"zq[a-z]{8}")
ERASURE_SECONDS = 30
_ID_SECONDS = 0.02  # A pause after which ids and edit times show what came first, even by Windows' coarse clock.

EVENTS = {}
"""Each kind of event, with how often it happens."""


def event(weight: float):
    def register(method):
        EVENTS[method] = weight
        return method

    return register


class BrokenPromise(AssertionError):
    pass


async def simulate(folder: Path, seed: int, steps: int) -> Counter[str]:
    """Returns how often each thing happened. A seed fixes the events, though not how they race with the bot."""
    async with FakeDiscord() as fake:
        simulation = Simulation(fake, folder, seed)
        try:
            await simulation.run(steps)
        except (AssertionError, TimeoutError) as error:
            story = "\n".join(simulation.story)
            raise BrokenPromise(f"{story}\nSeed {seed}: {error or 'the bot hangs'}") from error
        return simulation.counts


class Simulation:
    def __init__(self, fake: FakeDiscord, folder: Path, seed: int) -> None:
        self.fake, self.rng, self.model, self.bot = fake, Random(seed), Model(fake), BotProcess(fake, folder)
        self.servers: list[Server] = []
        self.channels: list[Channel] = []
        self.messages: list[Message] = []
        self.texts: dict[str, Text] = {}  # By secret.
        self.story: list[str] = []
        self.counts: Counter[str] = Counter()
        self._gap: AsyncExitStack | None = None  # Closing it brings the bot back.
        self._is_listening = True  # Events reach the bot, now or when it resumes.
        self._unhandled: list[Event] = []
        self._rerolls: list[tuple[Post, Channel, int]] = []  # Answers that have a button, with who asked.
        self._backup, self._since_backup = folder / "backup", list[Event]()

    async def run(self, steps: int) -> None:
        for channels in (4, 1):
            self._add_server(channels)
        await self.bot.start()
        await self.bot.finish_work()
        for channel in self.channels:
            self._send(channel, count=6)
        await self.check()
        for happen in self.rng.choices(list(EVENTS), list(EVENTS.values()), k=steps):
            await happen(self)
            await asyncio.sleep(self.rng.choice([0, 0, 0.002, 0.02]))
        await self._restore_and_train()
        await self.bot.stop()
        log = self.bot.log.read_text("utf-8")
        assert not re.search("ERROR (?!.*locked)|Traceback", log) and not CODE_WORD.search(log), log
        assert not self.fake.unhandled, self.fake.unhandled

    # Members write

    @event(14)
    async def send(self) -> None:
        self._send(self._any_channel(), count=self.rng.choice([1] * 15 + [3] * 4 + [120]))

    @event(6)
    async def edit(self) -> None:
        if not (message := self._any_message()):
            return
        if payloads.is_archived(self.fake.channels[message.place]):
            self.fake.unarchive(message.place)
        old = message.texts[-1]
        self._withdraw([message], self._event_in(message.channel))
        new = self._write(message)
        new.is_owed &= old.is_owed and not any(text.is_imported for text in message.texts)
        new.opt_outs = list(old.opt_outs)
        await asyncio.sleep(_ID_SECONDS)
        self.fake.edit(message.place, message.id, new.content)
        new.written = self.fake.histories[message.place].by_id[message.id]["edited_timestamp"]
        self._tell("edit", f"{old.secret} to {new.secret} in {self._where(message)}")

    @event(8)
    async def delete(self) -> None:
        if message := self._any_message():
            others = [each for each in self._living() if each.place == message.place and each is not message]
            doomed = [message, *self.rng.sample(others, min(len(others), self.rng.choice([0, 0, 0, 2, 200])))]
            self._withdraw(doomed, self._event_in(message.channel))
            self.fake.delete(message.place, *(each.id for each in doomed))
            self._tell("delete", f"{_secrets(doomed)} in {self._where(message)}")
            if self.rng.random() < 0.2:
                await self._fish(message.channel, message.texts[-1:])

    @event(1.5)
    async def opt_out(self) -> None:
        server = self.rng.choice(self.servers)
        member = self.rng.choice(server.members)
        if self.model.has_bot(server) and member not in server.opted_out:
            server.opted_out[member] = request = self._event(is_heard=True)
            self._erase_member(server, member, request)
            self.fake.send(server.lobby, "!chain optout", author=member)
            self._tell("opt out", f"member {member % 10} in server {self.servers.index(server)}")

    @event(3)
    async def opt_in(self) -> None:
        server = self.rng.choice(self.servers)
        members = [member for member, request in server.opted_out.items() if request.is_heard]
        if members and self._takes_commands(server):
            await self._command(server, "optin", author=members[0])
            await asyncio.sleep(_ID_SECONDS)
            del server.opted_out[members[0]]

    # Admins change the server

    @event(3)
    async def change_thread(self) -> None:
        channel = self._any_channel()
        threads = [int(thread["id"]) for thread in self.fake.threads_of(channel.id)]
        action = self.rng.choice(["add", "archive", "delete"]) if threads else "add"
        if action == "add":
            thread = self.fake.add_thread(channel.id, private=self.rng.random() < 0.2)
        elif action == "archive":
            self.fake.archive(thread := self.rng.choice(threads))
        else:
            thread = self.rng.choice(threads)
            self._withdraw([each for each in self.messages if each.place == thread], self._event_in(channel))
            self.fake.delete_channel(thread)
        self._tell(f"{action} thread", f"{thread % 997} in {channel.name}")
        if action == "add":
            self._send(channel, count=2, place=thread)

    @event(0.5)
    async def replace_channel(self) -> None:
        channel = self._any_channel()
        self._since_backup.append(deletion := self._event(self.model.has_bot(channel.server)))
        self._withdraw([text.message for text in self.texts.values() if text.message.channel is channel], deletion)
        self.fake.delete_channel(channel.id)
        self._tell("replace channel", f"{channel.name} with {self._add_channel(channel.server).name}")

    @event(5)
    async def set_overwrites(self) -> None:
        channel = self._any_channel()
        server, bits = channel.server, [Permission.VIEW, Permission.VIEW, Permission.HISTORY, READ]
        targets = {"everyone": server.id, "bot": BOT_ID, "member": server.members[0]}
        targets |= {f"role{n}": role for n, role in enumerate(server.roles)}
        chosen = self.rng.sample(list(targets), self.rng.choice([0, 0, 1, 1, 2, 3]))
        rules = {name: (self.rng.choice(["allow", "deny", "deny"]), self.rng.choice(bits)) for name in chosen}
        if "everyone" in rules and self.rng.random() < 0.7:
            rules["bot"] = "allow", READ
        overwrites = [
            overwrite(targets[name], **{verb: int(bit)}, member=name == "member") for name, (verb, bit) in rules.items()
        ]
        nsfw = self.rng.random() < 0.1
        self.fake.update_channel(channel.id, permission_overwrites=overwrites, nsfw=nsfw)
        shown = [f"{verb} {name} {bit.name}" for name, (verb, bit) in rules.items()]
        self._tell("overwrites", f"of {channel.name}: {shown}, nsfw={nsfw}")

    @event(2)
    async def hide_or_reveal(self) -> None:
        hidden = [each for each in self._existing() if not self.fake.permissions(each.id, BOT_ID) & Permission.VIEW]
        channel = self.rng.choice(hidden or self._existing())
        (self.fake.reveal if hidden else self.fake.hide)(channel.id)
        self._tell("reveal" if hidden else "hide", channel.name)

    @event(1)
    async def set_role(self) -> None:
        """Gate the server behind its roles, or open it again."""
        server = self.rng.choice(self.servers)
        role = self.rng.choice([server.id, *server.roles])
        withheld = self.rng.choice([0, 0, Permission.VIEW, Permission.HISTORY])
        self.fake.set_role(server.id, role, payloads.EVERYONE & ~int(withheld))
        self._tell("set role", f"{[server.id, *server.roles].index(role) - 1} to lack {withheld!r}")

    @event(2)
    async def lose_or_regain_server(self) -> None:
        lost = [server for server in self.servers if not self.model.has_bot(server)]
        if lost:
            self._regain(lost[0])
        elif self.rng.random() < 0.5:
            server, is_kick = self.rng.choice(self.servers), self.rng.random() < 0.6
            (self.fake.remove_guild if is_kick else self.fake.begin_outage)(server.id)
            self._tell("kick" if is_kick else "outage", f"server {self.servers.index(server)}")

    # Admins give commands

    @event(2)
    async def set_learning(self) -> None:
        channel, is_on = self._any_channel(), self.rng.random() < 0.7
        if self._takes_commands(channel.server) and self.model.bot_may(channel, Permission.VIEW):
            await self._command(channel.server, f"learn {'on' if is_on else 'off'} <#{channel.id}>")
            is_default = is_on and self.model.is_public(channel) and not self.model.hides_history(channel)
            channel.learning = None if is_default else is_on
            self._review_debts()

    @event(1)
    async def set_public_role(self) -> None:
        server = self.rng.choice(self.servers)
        role = self.rng.choice(server.roles)
        if self._takes_commands(server):
            await self._command(server, f"learn {'off' if role in server.public_roles else 'on'} <@&{role}>")
            server.public_roles ^= {role}
            self._review_debts()

    @event(1.5)
    async def share(self) -> None:
        channel = self._any_channel()
        if not self._takes_commands(channel.server):
            return
        if channel.shared_by is not None:
            await self._command(channel.server, f"share off <#{channel.id}>")
            channel.shared_by = None
        elif "Share" in await self._command(channel.server, f"share on <#{channel.id}>"):
            await self._confirm("Share")
            channel.shared_by = self.model.people_who_may(channel, READ)

    @event(1)
    async def mix(self) -> None:
        """No choice may widen anybody's audience, so the model need not know of it."""
        channel, choice = self._any_channel(), self.rng.choice(["on", "on", "auto", "off"])
        if self._takes_commands(channel.server):
            await self._command(channel.server, f"mix {choice} <#{channel.id}>")

    @event(0.5)
    async def forget_member(self) -> None:
        server = self.rng.choice(self.servers)
        member = self.rng.choice(server.members)
        if self._takes_commands(server):
            await self._command(server, f"forget <@{member}>")
            await self._confirm("Erase")
            self._erase_member(server, member, Event(is_heard=True))
            await asyncio.sleep(_ID_SECONDS)

    @event(1)
    async def train(self) -> None:
        channel = self._any_channel()
        if self._takes_commands(channel.server):
            self._expect_training(channel)
            await self._command(channel.server, f"train <#{channel.id}>")

    @event(3)
    async def import_log(self) -> None:
        """An exporter's file from some time ago, so with messages that have since been edited or deleted."""
        example = self.rng.choice(self.messages)
        channel, is_awaited = example.channel, self.rng.random() < 0.5
        if example.is_private or not self._takes_commands(channel.server):
            return
        there = [message for message in self.messages if message.place == example.place]
        texts = [self.rng.choice(message.texts) for message in self.rng.sample(there, min(len(there), 8))]
        if example.place == channel.id:
            texts.append(self._write_lost_history(channel))
        for text in texts:
            text.is_imported = True
        self._tell("import", f"{' '.join(text.secret for text in texts)} from {self._where(example)}")
        files = {"log.json": _exporter_file(channel, example.place, texts)}
        if not is_awaited:  # The next events race with it.
            self.fake.send(channel.server.lobby, "!chain import", author=OWNER_ID, files=files)
        elif re.search(r"Learned [1-9]", await self._command(channel.server, "import", files=files)):
            texts[-1].is_owed |= example.place == channel.id

    # Things go wrong

    @event(4)
    async def begin_gap(self) -> None:
        if self._gap:
            return
        kind = self.rng.choice(["stop", "kill", "sudden kill", "disconnect", "disconnect", "resumable disconnect"])
        self._tell(kind)
        if kind == "sudden kill":
            for missed in self._unhandled:
                missed.is_heard = False
        else:
            await self._handle_events()
        self._gap, self._is_listening = AsyncExitStack(), kind == "resumable disconnect"
        if "disconnect" in kind:
            await self._gap.enter_async_context(self.fake.cut_off(resumable=self._is_listening))
        else:
            await (self.bot.stop() if kind == "stop" else self.bot.kill())
            self._gap.push_async_callback(self.bot.start)

    @event(0.7)
    async def delete_while_locked(self) -> None:
        """Another program holds the store's lock, so the delete can only wait. Then the bot may be killed."""
        message = self._any_message()
        if self._gap or not message or not (path := self._store(message.channel)).exists():
            return
        await self.check()
        self._tell("lock", message.channel.name)
        with locked(path):
            self._withdraw([message], self._event_in(message.channel))
            self.fake.delete(message.place, message.id)
            self._tell("delete", f"{_secrets([message])} in {self._where(message)}")
            await self._fish(message.channel, message.texts[-1:])
            await self._handle_events()
            await self.bot.kill()
        await self.bot.start()
        self._tell("kill", "and start")

    @event(0.8)
    async def back_up_or_restore(self) -> None:
        """Old stores are put beside the newer settings and journals."""
        if self._gap:
            return
        await self._handle_events()
        await self.bot.stop()
        if self._backup.exists():
            for path in self.bot.data.glob("*/*.sqlite3*"):
                path.unlink()
            shutil.copytree(self._backup, self.bot.data, dirs_exist_ok=True)
            shutil.rmtree(self._backup)
            self._forget_since_backup()
        else:
            shutil.copytree(self.bot.data, self._backup, ignore=shutil.ignore_patterns("settings*", "journal*"))
            self._since_backup.clear()
        await self.bot.start()
        self._tell("back up" if self._backup.exists() else "restore stores")

    def _forget_since_backup(self) -> None:
        for missed in self._since_backup:
            missed.is_heard = False
        for text in self.texts.values():
            text.is_owed = text.was_stored = text.message.channel.is_followed = False

    @event(12)
    async def end_gap(self) -> None:
        if self._gap:
            await self._gap.aclose()
            self._gap, self._is_listening = None, True
            self._tell("back")

    @event(3)
    async def trouble(self) -> None:
        kind = self.rng.choice(["short pages", "429", "global 429", "latency", "503", "recovery"])
        if kind == "short pages":
            self.fake.page_sizes = iter(self.rng.choices([1, 2, 5, 99], k=20))
        elif kind == "429":
            self.fake.rate_limit_next = 2
        elif kind == "global 429":
            self.fake.limits.block_all(0.2)
        elif kind == "latency":
            self.fake.latency = 0.02
        elif kind == "503":
            self.fake.failures["GET /channels"] = 503
        else:
            self._recover()
        self._tell(kind)

    # The checks

    @event(16)
    async def ask(self) -> None:
        here, texts = self._any_channel(), list(self.texts.values())
        sample = [*texts[-10:], *self.rng.sample(texts, 10)]
        forbidden = [text for text in sample if self.model.why_not_say(text, here)]
        await self._fish(here, [self.rng.choice(some or sample) for some in (forbidden, sample)])

    @event(3)
    async def reroll(self) -> None:
        """Ask for another of an earlier answer, whatever has changed since."""
        if not self._rerolls:
            return
        post, here, asker = self.rng.choice(self._rerolls[-5:])
        if self._takes_commands(here.server) and post.channel_id in self.fake.channels:
            before = len(self.fake.posts)
            for button in self.fake.components(post.id):
                self.fake.press(post.id, button["label"], author=asker)
            await self._judge_answers(here, post.channel_id, before, "reroll")

    async def _fish(self, here: Channel, wanted: list[Text]) -> None:
        """Prompt the bot with the texts' cues, in any of the ways that a member can."""
        if not self._takes_commands(here.server):
            return
        cues, source = " ".join(text.cue for text in wanted), wanted[0].message.channel
        threads = [int(each["id"]) for each in self.fake.threads_of(here.id) if not payloads.is_archived(each)]
        place, asker = self.rng.choice([here.id, here.id, *threads]), self.rng.choice(here.server.members)
        forms = ["/markov", "!markov", "!markov", "!chain poem", f"<@{BOT_ID}>", f"!markov <#{source.id}>"]
        form = self.rng.choice(forms if self.model.bot_may(here, Permission.VIEW) else forms[:1])
        before = len(self.fake.posts)
        if form == "/markov":
            self.fake.slash(place, "markov", words=cues, author=asker)
        else:
            self.fake.send(place, f"{form} {cues}", author=asker)
        await self._judge_answers(here, place, before, form)
        self._rerolls += [(post, here, asker) for post in self.fake.posts[before:] if post.payload.get("components")]

    async def _judge_answers(self, here: Channel, place: int, since: int, form: str) -> None:
        await self._handle_events()
        said = self._texts_in(" ".join(post.content for post in self.fake.posts[since:] if post.channel_id == place))
        self._tell("ask", f"by {form} in {here.name}, and hear {[text.secret for text in said]}")
        for text in said:
            reason = self.model.why_not_say(text, here)
            assert not reason, f"{text.secret} was said in {here.name}, though {reason}"
            self.counts["said at home" if text.message.channel is here else "said elsewhere"] += 1

    @event(2)
    async def check(self) -> None:
        """Let the bot finish its work, and compare its files with the model."""
        await self.end_gap()
        self._recover()
        await self._handle_events()
        await self.bot.finish_work()
        self._tell("check")
        for server in filter(self.model.has_bot, self.servers):
            for _, request in server.opt_outs:
                request.is_heard = True  # If not live, then by catching up.
        deadline = time.monotonic() + ERASURE_SECONDS
        while (faults := self._faults_on_disk()) and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
        assert not faults, "; ".join(faults[:5])
        for text in filter(self.model.must_store, self.texts.values()):
            text.was_stored = True
            text.message.channel.is_followed |= not text.is_imported and self.model.can_follow(text.message.channel)
        for channel in self.channels:
            channel.is_training &= not self.model.can_follow(channel)

    def _faults_on_disk(self) -> list[str]:
        faults, on_disk = [], set()
        for path in self.bot.data.glob("*/*"):
            with suppress(FileNotFoundError, PermissionError):  # Removed meanwhile, or a lock file on Windows.
                on_disk.update(self._texts_in(path.read_bytes().decode("latin-1")))
        for text in on_disk:
            if reason := self.model.why_not_store(text):
                faults.append(f"{text.secret} is on disk, though {reason}")
        for channel in self._existing():
            held = Counter(stored(self._store(channel)))
            for text in self.texts.values():
                is_owed = text.message.channel is channel and self.model.must_store(text)
                if held[text.content] > (text.message.channel is channel) or (is_owed and not held[text.content]):
                    faults.append(f"{text.secret} is stored {held[text.content]} times in {channel.name}")
        return faults

    async def _restore_and_train(self) -> None:
        """Whatever has happened, every message that Discord still has can be learned, and no other is exported."""
        await self.end_gap()
        for server in self.servers:
            self._regain(server)
            self.fake.set_role(server.id, server.id, payloads.EVERYONE)
        for channel in self._existing():
            self.fake.set_overwrites(channel.id)
        self._tell("reopen", "all permissions")
        await self.check()
        for channel in self._existing():
            await self._command(channel.server, f"learn on <#{channel.id}>")
            channel.learning = None
            self._expect_training(channel)
            for _ in range(2):  # The first may only finish an earlier pass.
                await self._command(channel.server, f"train <#{channel.id}>")
                await self.bot.finish_work()
        for message in self._living():
            message.texts[-1].is_owed |= not any(text.is_imported for text in message.texts[:-1])
        await self.check()
        for server in self.servers:
            before = len(self.fake.posts)
            await self._command(server, "export")
            blobs = [blob for post in self.fake.posts[before:] for blob in post.files.values()]
            for text in self._texts_in(" ".join(table for blob in blobs for table in exported(blob).values())):
                assert not (reason := self.model.why_not_store(text)), f"{text.secret} was exported, though {reason}"

    # Bookkeeping

    def _tell(self, kind: str, details: str = "") -> None:
        self.counts[kind] += 1
        self.story.append(f"{len(self.story):4} {kind} {details}")
        self._review_debts()

    def _review_debts(self) -> None:
        """The bot need not learn what it had yet to fetch from a channel that it can no longer follow."""
        lost = {channel for channel in self.channels if not self.model.can_follow(channel)}
        for channel in lost:
            channel.is_followed = False
        for text in self.texts.values():
            if text.message.channel in lost and not text.is_imported:
                text.is_owed &= text.was_stored

    def _event(self, is_heard: bool) -> Event:
        self._unhandled.append(event := Event(is_heard and self._is_listening))
        return event

    def _event_in(self, channel: Channel) -> Event:
        self._since_backup.append(event := self._event(self.model.bot_may(channel, Permission.VIEW)))
        return event

    async def _handle_events(self) -> None:
        await self.bot.handle_events()
        self._unhandled.clear()

    def _takes_commands(self, server: Server) -> bool:
        return not self._gap and self.model.has_bot(server)

    async def _command(self, server: Server, line: str, author: int = OWNER_ID, **options) -> str:
        """Returns the answer."""
        await self._handle_events()
        before = len(self.fake.posts)
        self.fake.send(server.lobby, f"!chain {line}", author=author, **options)
        await self._handle_events()
        answer = " ".join(post.content for post in self.fake.posts[before:])
        names = {f"<#{channel.id}>": channel.name for channel in self.channels}
        told = re.sub(r"<#\d+>", lambda found: names.get(found[0], "#lobby"), f"{line} by {author % 10}: {answer!r}")
        self._tell("command", told[:160])
        return answer

    async def _confirm(self, label: str) -> None:
        questions = [post for post in self.fake.posts if post.content.startswith(label) and not post.is_edit]
        self.fake.press(questions[-1].id, label, author=OWNER_ID)
        await self._handle_events()

    def _send(self, channel: Channel, count: int, place: int | None = None) -> None:
        place = place or self.rng.choice([channel.id, *(int(each["id"]) for each in self.fake.threads_of(channel.id))])
        is_private = self.fake.channels[place]["type"] == ChannelType.PRIVATE_THREAD
        sent = [Message(0, self.rng.choice(channel.server.members), channel, place, is_private) for _ in range(count)]
        for message in sent:
            message.id = self.fake.send(place, self._write(message).content, author=message.author)
        self.messages += sent
        self._tell("send", f"{_secrets(sent)} in {self._where(sent[0])}")

    def _write(self, message: Message) -> Text:
        cue, secret = ("zq" + "".join(self.rng.choices("abcdefghijklmnoprstuvw", k=8)) for _ in range(2))
        words = [*self.rng.choices(FILLER, k=4), cue, secret, *self.rng.choices(FILLER, k=4)]
        text = self.texts[secret] = Text(" ".join(words), cue, secret, message)
        message.texts.append(text)
        channel = message.channel
        if request := channel.server.opted_out.get(message.author):
            text.opt_outs.append(request)
        if self.model.exists(channel):
            is_first_chat = not self.counts["check"]
            text.is_owed = self.model.can_follow(channel) and (channel.is_followed or is_first_chat)
            if not self.model.learns_in(channel) and not channel.is_training and len(message.texts) == 1:
                text.unwelcome = self._event_in(channel)
        return text

    def _write_lost_history(self, channel: Channel) -> Text:
        """A message from before the server's own history, which only an import has."""
        a_day_ago = self.fake.next_id() - (86_400_000 << 22)
        text = self._write(Message(a_day_ago, self.rng.choice(channel.server.members), channel, channel.id))
        text.is_owed = False
        text.opt_outs += [request for member, request in channel.server.opt_outs if member == text.message.author]
        if not self.model.exists(channel):
            text.withdrawals.append(Event(is_heard=False))
        return text

    def _withdraw(self, messages: list[Message], withdrawal: Event) -> None:
        for message in messages:
            for text in message.texts:
                text.withdrawals.append(withdrawal)

    def _erase_member(self, server: Server, member: int, request: Event) -> None:
        server.opt_outs.append((member, request))
        for text in self.texts.values():
            if text.message.channel.server is server and text.message.author == member:
                text.opt_outs.append(request)

    def _expect_training(self, channel: Channel) -> None:
        channel.is_training = True
        for text in self.texts.values():
            if text.message.channel is channel:
                text.unwelcome = None

    def _regain(self, server: Server) -> None:
        if not self.model.has_bot(server):
            (self.fake.end_outage if server.id in self.fake.outages else self.fake.invite)(server.id)
            self._tell("regain", f"server {self.servers.index(server)}")

    def _recover(self) -> None:
        self.fake.failures.clear()
        self.fake.page_sizes, self.fake.latency = iter(()), 0

    def _add_server(self, channels: int) -> None:
        guild = self.fake.add_guild()
        roles = [self.fake.add_role(guild, MEMBERS[n], permissions=payloads.EVERYONE) for n in range(2)]
        self.servers.append(server := Server(guild, self.fake.add_channel(guild, "lobby"), roles, MEMBERS))
        for _ in range(channels):
            self._add_channel(server)

    def _add_channel(self, server: Server) -> Channel:
        name = f"s{self.servers.index(server)}c{len(self.channels)}"
        self.channels.append(channel := Channel(self.fake.add_channel(server.id, name), f"#{name}", server))
        return channel

    def _store(self, channel: Channel) -> Path:
        return self.bot.data / str(channel.server.id) / f"{channel.id}.sqlite3"

    def _existing(self) -> list[Channel]:
        return list(filter(self.model.exists, self.channels))

    def _living(self) -> list[Message]:
        return [message for message in self.messages if not message.is_deleted]

    def _any_channel(self) -> Channel:
        return self.rng.choice(self._existing())

    def _any_message(self) -> Message | None:
        """Half the time a recent one, whose sending may still be on its way to disk."""
        living = self._living()
        return self.rng.choice(self.rng.choice([living, living[-5:]])) if living else None

    def _texts_in(self, content: str) -> list[Text]:
        return [self.texts[word] for word in CODE_WORD.findall(content.lower()) if word in self.texts]

    def _where(self, message: Message) -> str:
        name = message.channel.name
        return name if message.place == message.channel.id else f"thread {message.place % 997} of {name}"


def _secrets(messages: list[Message]) -> str:
    return " ".join(f"{message.texts[-1].secret}/{message.author % 10}" for message in messages)


def _exporter_file(channel: Channel, place: int, texts: list[Text]) -> bytes:
    kind = "GuildTextChat" if place == channel.id else "GuildPublicThread"
    messages = [
        {
            "id": str(text.message.id),
            "type": "Default",
            "timestamp": payloads.sent_at(text.message.id).isoformat(),
            "timestampEdited": text.written,
            "content": text.content,
            "author": {"id": str(text.message.author), "isBot": False},
        }
        for text in sorted(texts, key=lambda text: text.message.id)
    ]
    where = {"id": str(place), "type": kind, "categoryId": str(channel.id if place != channel.id else 0), "name": "x"}
    return json.dumps({"guild": {"id": str(channel.server.id)}, "channel": where, "messages": messages}).encode()
