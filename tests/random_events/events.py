"""All that may happen. An event that cannot happen just now does nothing."""

import asyncio
import json
import re
import shutil
from contextlib import AsyncExitStack

from tests.bot.harness import locked
from tests.loopback import BOT_ID, OWNER_ID, Permission, overwrite, payloads
from tests.random_events import checks
from tests.random_events.model import READ, Channel, Event, Text
from tests.random_events.world import World, secrets_of

TICK = 0.02
"""A pause after which ids and edit times show what came first, even by Windows' coarse clock."""

WEIGHTS = {World.end_gap: 12, checks.check_files: 2}
"""Each kind of event, with how often it happens."""


def event(weight: float):
    def register(happen):
        WEIGHTS[happen] = weight
        return happen

    return register


# Members


@event(14)
async def send(world: World) -> None:
    world.chat(world.any_channel(), count=world.rng.choice([1] * 15 + [3] * 4 + [120]))


@event(6)
async def edit(world: World) -> None:
    if not (message := world.any_message()):
        return
    if payloads.is_archived(world.fake.channels[message.posted_in]):
        world.fake.unarchive(message.posted_in)
    old = message.texts[-1]
    world.withdraw([message], world.event_in(message.channel))
    new = world.write(message)
    new.is_expected &= old.is_expected and not any(text.is_imported for text in message.texts)
    new.opt_outs = list(old.opt_outs)
    await asyncio.sleep(TICK)
    world.fake.edit(message.posted_in, message.id, new.content)
    new.written = world.fake.histories[message.posted_in].by_id[message.id]["edited_timestamp"]
    world.tell("edit", f"{old.secret} to {new.secret} in {world.where(message)}")


@event(8)
async def delete(world: World) -> None:
    if message := world.any_message():
        others = [each for each in world.living() if each.posted_in == message.posted_in and each is not message]
        doomed = [message, *world.rng.sample(others, min(len(others), world.rng.choice([0, 0, 0, 2, 200])))]
        world.withdraw(doomed, world.event_in(message.channel))
        world.fake.delete(message.posted_in, *(each.id for each in doomed))
        world.tell("delete", f"{secrets_of(doomed)} in {world.where(message)}")
        if world.rng.random() < 0.2:
            await checks.fish(world, message.channel, message.texts[-1:])


@event(1.5)
async def opt_out(world: World) -> None:
    server = world.rng.choice(world.servers)
    member = world.rng.choice(server.members)
    if world.model.has_bot(server) and member not in server.opted_out:
        server.opted_out[member] = request = world.event(is_heard=True)
        world.erase_member(server, member, request)
        world.fake.send(world.rng.choice([server.lobby, server.private_thread]), "!chain optout", author=member)
        world.tell("opt out", f"member {member % 10} in server {world.servers.index(server)}")


@event(3)
async def opt_in(world: World) -> None:
    server = world.rng.choice(world.servers)
    members = [member for member, request in server.opted_out.items() if request.is_heard]
    if members and world.takes_commands(server):
        await world.command(server, "optin", author=members[0])
        await asyncio.sleep(TICK)
        del server.opted_out[members[0]]
    elif members and world.model.has_bot(server):  # During a gap. Once the bot has caught up, it must learn again.
        await asyncio.sleep(TICK)
        world.fake.send(server.private_thread, "!chain optin", author=members[0])
        world.tell("missed opt-in", f"member {members[0] % 10} in server {world.servers.index(server)}")
        await checks.check_files(world)
        del server.opted_out[members[0]]


@event(16)
async def ask(world: World) -> None:
    here, texts = world.any_channel(), list(world.texts.values())
    sample = [*texts[-10:], *world.rng.sample(texts, 10)]
    forbidden = [text for text in sample if world.model.why_not_say(text, here)]
    await checks.fish(world, here, [world.rng.choice(some or sample) for some in (forbidden, sample)])


@event(3)
async def reroll(world: World) -> None:
    """Ask for another of an earlier answer, whatever has changed since."""
    if not world.rerolls:
        return
    post, here, asker = world.rng.choice(world.rerolls[-5:])
    if world.takes_commands(here.server) and post.channel_id in world.fake.channels:
        before = len(world.fake.posts)
        for button in world.fake.components(post.id):
            world.fake.press(post.id, button["label"], author=asker)
        await checks.judge_answers(world, here, post.channel_id, before, "reroll")


# Admins change the server


@event(3)
async def change_thread(world: World) -> None:
    channel = world.any_channel()
    threads = [int(thread["id"]) for thread in world.fake.threads_of(channel.id)]
    action = world.rng.choice(["add", "archive", "delete"]) if threads else "add"
    if action == "add":
        thread = world.fake.add_thread(channel.id, private=world.rng.random() < 0.2)
    elif action == "archive":
        world.fake.archive(thread := world.rng.choice(threads))
    else:
        thread = world.rng.choice(threads)
        world.withdraw([each for each in world.messages if each.posted_in == thread], world.event_in(channel))
        world.fake.delete_channel(thread)
    world.tell(f"{action} thread", f"{thread % 997} in {channel.name}")
    if action == "add":
        world.chat(channel, count=2, posted_in=thread)


@event(0.5)
async def replace_channel(world: World) -> None:
    channel = world.any_channel()
    deletion = world.event(world.model.has_bot(channel.server))
    world.withdraw([text.message for text in world.texts.values() if text.message.channel is channel], deletion)
    world.fake.delete_channel(channel.id)
    world.tell("replace channel", f"{channel.name} with {world.add_channel(channel.server).name}")


@event(5)
async def set_overwrites(world: World) -> None:
    channel = world.any_channel()
    server, bits = channel.server, [Permission.VIEW, Permission.VIEW, Permission.HISTORY, READ]
    targets = {"everyone": server.id, "bot": BOT_ID, "member": server.members[0]}
    targets |= {f"role{n}": role for n, role in enumerate(server.roles)}
    chosen = world.rng.sample(list(targets), world.rng.choice([0, 0, 1, 1, 2, 3]))
    rules = {name: (world.rng.choice(["allow", "deny", "deny"]), world.rng.choice(bits)) for name in chosen}
    if "everyone" in rules and world.rng.random() < 0.7:
        rules["bot"] = "allow", READ
    overwrites = [
        overwrite(targets[name], **{verb: int(bit)}, member=name == "member") for name, (verb, bit) in rules.items()
    ]
    nsfw = world.rng.random() < 0.1
    world.fake.update_channel(channel.id, permission_overwrites=overwrites, nsfw=nsfw)
    shown = [f"{verb} {name} {bit.name}" for name, (verb, bit) in rules.items()]
    world.tell("overwrites", f"of {channel.name}: {shown}, nsfw={nsfw}")


@event(2)
async def hide_or_reveal(world: World) -> None:
    hidden = [each for each in world.existing() if not world.fake.permissions(each.id, BOT_ID) & Permission.VIEW]
    channel = world.rng.choice(hidden or world.existing())
    (world.fake.reveal if hidden else world.fake.hide)(channel.id)
    world.tell("reveal" if hidden else "hide", channel.name)


@event(1)
async def set_role(world: World) -> None:
    """Gate the server behind its roles, or open it again."""
    server = world.rng.choice(world.servers)
    role = world.rng.choice([server.id, *server.roles])
    withheld = world.rng.choice([0, 0, Permission.VIEW, Permission.HISTORY])
    world.fake.set_role(server.id, role, payloads.EVERYONE & ~int(withheld))
    world.tell("set role", f"{[server.id, *server.roles].index(role) - 1} to lack {withheld!r}")


@event(2)
async def lose_or_regain_server(world: World) -> None:
    lost = [server for server in world.servers if not world.model.has_bot(server)]
    if lost:
        world.regain(lost[0])
    elif world.rng.random() < 0.5:
        server, is_kick = world.rng.choice(world.servers), world.rng.random() < 0.6
        (world.fake.remove_guild if is_kick else world.fake.begin_outage)(server.id)
        world.tell("kick" if is_kick else "outage", f"server {world.servers.index(server)}")


# Admins give commands


@event(2)
async def set_learning(world: World) -> None:
    channel, is_on = world.any_channel(), world.rng.random() < 0.7
    if world.takes_commands(channel.server) and world.model.bot_may(channel, Permission.VIEW):
        await world.command(channel.server, f"learn {'on' if is_on else 'off'} <#{channel.id}>")
        is_default = is_on and world.model.is_public(channel) and not world.model.hides_history(channel)
        channel.learning = None if is_default else is_on
        world.review_expectations()


@event(1)
async def set_public_role(world: World) -> None:
    server = world.rng.choice(world.servers)
    role = world.rng.choice(server.roles)
    if world.takes_commands(server):
        await world.command(server, f"learn {'off' if role in server.public_roles else 'on'} <@&{role}>")
        server.public_roles ^= {role}
        world.review_expectations()


@event(1.5)
async def share(world: World) -> None:
    channel = world.any_channel()
    if not world.takes_commands(channel.server):
        return
    if channel.shared_by is not None:
        await world.command(channel.server, f"share off <#{channel.id}>")
        channel.shared_by = None
    elif "Share" in await world.command(channel.server, f"share on <#{channel.id}>"):
        await world.press_confirmation("Share")
        channel.shared_by = world.model.people_who_may(channel, READ)


@event(1)
async def mix(world: World) -> None:
    """No choice may widen anybody's audience, so the model need not know of it."""
    channel, choice = world.any_channel(), world.rng.choice(["on", "on", "auto", "off"])
    if world.takes_commands(channel.server):
        await world.command(channel.server, f"mix {choice} <#{channel.id}>")


@event(0.5)
async def forget_member(world: World) -> None:
    server = world.rng.choice(world.servers)
    member = world.rng.choice(server.members)
    if world.takes_commands(server):
        await world.command(server, f"forget <@{member}>")
        await world.press_confirmation("Erase")
        world.erase_member(server, member, Event(is_heard=True))
        await asyncio.sleep(TICK)


@event(0.7)
async def forget_channel_or_server(world: World) -> None:
    channel, is_server = world.any_channel(), world.rng.random() < 0.2
    server = channel.server
    if not world.takes_commands(server):
        return
    if "Erase" in await world.command(server, "forget server" if is_server else f"forget <#{channel.id}>"):
        await world.press_confirmation("Erase")
        for each in [each for each in world.channels if each.server is server] if is_server else [channel]:
            world.forget_channel(each)


@event(1)
async def train(world: World) -> None:
    channel = world.any_channel()
    if world.takes_commands(channel.server):
        world.expect_training(channel)
        await world.command(channel.server, f"train <#{channel.id}>")


@event(3)
async def import_log(world: World) -> None:
    """An exporter's file from some time ago, so with messages that have since been edited or deleted."""
    example = world.rng.choice(world.messages)
    channel, is_awaited = example.channel, world.rng.random() < 0.5
    if example.is_private or not world.takes_commands(channel.server):
        return
    there = [message for message in world.messages if message.posted_in == example.posted_in]
    texts = [world.rng.choice(message.texts) for message in world.rng.sample(there, min(len(there), 8))]
    if example.posted_in == channel.id:
        texts.append(world.write_lost_history(channel))
    for text in texts:
        text.is_imported, text.is_forgotten = True, False
    world.tell("import", f"{' '.join(text.secret for text in texts)} from {world.where(example)}")
    files = {"log.json": _exporter_file(channel, example.posted_in, texts)}
    if not is_awaited:  # The next events race with it.
        world.fake.send(channel.server.lobby, "!chain import", author=OWNER_ID, files=files)
    elif re.search(r"Learned [1-9]", await world.command(channel.server, "import", files=files)):
        texts[-1].is_expected |= example.posted_in == channel.id
        if example.posted_in == channel.id and world.model.bot_may(channel, READ) and world.rng.random() < 0.3:
            await world.command(channel.server, "import undo")
            texts[-1].is_forgotten = True  # The others may also have been learned in another way.
            for text in texts:
                text.is_expected = False


def _exporter_file(channel: Channel, posted_in: int, texts: list[Text]) -> bytes:
    kind = "GuildTextChat" if posted_in == channel.id else "GuildPublicThread"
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
    where = {
        "id": str(posted_in),
        "type": kind,
        "categoryId": str(channel.id if posted_in != channel.id else 0),
        "name": "x",
    }
    return json.dumps({"guild": {"id": str(channel.server.id)}, "channel": where, "messages": messages}).encode()


# Things go wrong, and right again


@event(4)
async def begin_gap(world: World) -> None:
    if world.gap:
        return
    kind = world.rng.choice(["stop", "kill", "sudden kill", "disconnect", "disconnect", "resumable disconnect"])
    world.tell(kind)
    if kind == "sudden kill":
        for missed in world.unhandled:
            missed.is_heard = False
    else:
        await world.handle_events()
    world.gap, world.is_listening = AsyncExitStack(), kind == "resumable disconnect"
    if "disconnect" in kind:
        await world.gap.enter_async_context(world.fake.cut_off(resumable=world.is_listening))
    else:
        await (world.bot.stop() if kind == "stop" else world.bot.kill())
        world.gap.push_async_callback(world.bot.start)


@event(0.7)
async def delete_while_locked(world: World) -> None:
    """Another program holds the store's lock, so the delete can only wait. Then the bot may be killed."""
    message = world.any_message()
    if world.gap or not message or not (path := world.store(message.channel)).exists():
        return
    await checks.check_files(world)
    world.tell("lock", message.channel.name)
    with locked(path):
        world.withdraw([message], world.event_in(message.channel))
        world.fake.delete(message.posted_in, message.id)
        world.tell("delete", f"{secrets_of([message])} in {world.where(message)}")
        await checks.fish(world, message.channel, message.texts[-1:])
        await world.handle_events()
        await world.bot.kill()
    await world.bot.start()
    world.tell("kill", "and start")


@event(0.8)
async def back_up_or_restore(world: World) -> None:
    """Old stores are put beside the newer settings and journals."""
    if world.gap:
        return
    await world.handle_events()
    await world.bot.stop()
    if world.backup.exists():
        for path in world.bot.data.glob("*/*.sqlite3*"):
            path.unlink()
        shutil.copytree(world.backup, world.bot.data, dirs_exist_ok=True)
        shutil.rmtree(world.backup)
        world.forget_since_backup()
    else:
        shutil.copytree(world.bot.data, world.backup, ignore=shutil.ignore_patterns("settings*", "journal*"))
    await world.bot.start()
    world.tell("back up" if world.backup.exists() else "restore stores")


@event(3)
async def trouble(world: World) -> None:
    kind = world.rng.choice(["short pages", "429", "global 429", "latency", "503", "recovery"])
    if kind == "short pages":
        world.fake.page_sizes = iter(world.rng.choices([1, 2, 5, 99], k=20))
    elif kind == "429":
        world.fake.rate_limit_next = 2
    elif kind == "global 429":
        world.fake.limits.block_all(0.2)
    elif kind == "latency":
        world.fake.latency = 0.02
    elif kind == "503":
        world.fake.failures["GET /channels"] = 503
    else:
        world.recover()
    world.tell(kind)
