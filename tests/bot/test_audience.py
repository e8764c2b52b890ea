"""Who may hear what: the rule against discord.py's own verdicts, and then as members meet it."""

from itertools import combinations

import discord
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from markovcord.plugin.permissions import Audience, Shares, is_public, lacking
from markovcord.settings import Settings
from tests.bot.harness import RUMOUR, SECRET
from tests.loopback import BOT_ID, OWNER_ID, USER_ID, Permission, overwrite, payloads

VIEW, HISTORY, CONNECT = Permission.VIEW, Permission.HISTORY, Permission.CONNECT
GUILD, ROLES, NAMED, STRANGER = 1000, [1, 2, 3, 4], [11, 12], 13
VOICE = {"type": 2, "bitrate": 8000, "user_limit": 0}
CLIENT = discord.Client(intents=discord.Intents.default())
CLIENT._connection.user = discord.ClientUser(state=CLIENT._connection, data=payloads.user(BOT_ID))

bits = st.sampled_from([v | h | c for v in (0, VIEW) for h in (0, HISTORY) for c in (0, CONNECT)])
grants = st.one_of(*[bits] * 4, st.just(VIEW | HISTORY | CONNECT), bits.map(lambda b: b or Permission.ADMINISTRATOR))
overwrites = st.dictionaries(st.sampled_from([GUILD, *ROLES, *NAMED, OWNER_ID]), st.tuples(bits, bits), max_size=5)


def build(granted, *channels):
    def channel(id, entries, fields):
        entries = [
            overwrite(target, allow=allow, deny=deny, member=target not in (GUILD, *ROLES))
            for target, (allow, deny) in (entries | {BOT_ID: (VIEW, 0)}).items()
        ]
        return {"id": id, "name": "channel", "type": 0, "position": 0, "permission_overwrites": entries} | fields

    data = {
        "id": GUILD,
        "owner_id": OWNER_ID,
        "roles": [{"id": id, "name": "role", "permissions": int(granted[n])} for n, id in enumerate([GUILD, *ROLES])],
        "members": [payloads.member() | {"user": payloads.user(BOT_ID)}],
        "channels": [channel(100 + n, *each) for n, each in enumerate(channels)],
    }
    return discord.Guild(data=data, state=CLIENT._connection)


def every_possible_member(guild):
    for id in (*NAMED, STRANGER, OWNER_ID):
        for size in range(len(ROLES) + 1):
            for roles in combinations(ROLES, size):
                data = payloads.member(roles) | {"user": payloads.user(id)}
                yield discord.Member(data=data, guild=guild, state=CLIENT._connection)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.tuples(*[grants] * 5), overwrites, overwrites, st.booleans(), st.booleans())
def test_the_rule_is_exactly_what_permissions_for_says_of_every_member(granted, near, far, is_synced, is_voice):
    guild = build(granted, (near, {}), ((near if is_synced else {}) | far, VOICE if is_voice else {}))
    here, source = guild.get_channel(100), guild.get_channel(101)
    needed = VIEW | HISTORY | CONNECT * is_voice
    expected = all(
        source.permissions_for(member).value & needed == needed
        for member in every_possible_member(guild)
        if here.permissions_for(member).view_channel
    )
    assert Audience(here, Settings()).may_hear(source) == expected
    assert is_public(Settings(), source) == (source.permissions_for(guild.default_role).value & needed == needed)


def test_two_harmless_roles_can_shut_someone_out_together():
    here = {GUILD: (0, VIEW), 1: (VIEW, 0)}
    guild = build([VIEW | HISTORY, 0, 0, 0, 0], (here, {}), ({2: (0, VIEW)}, {}), ({2: (0, VIEW), 1: (VIEW, 0)}, {}))
    audience = Audience(guild.get_channel(100), Settings())
    assert [audience.may_hear(guild.get_channel(id)) for id in (101, 102)] == [False, True]


async def plant(scene, channel):
    await scene.admin("!chain learn on", channel)
    scene.fill(
        [RUMOUR, f"{RUMOUR} at noon", f"I heard {SECRET} on the goose", f"the {SECRET} on friday is late"], channel
    )
    await scene.settle()
    assert len(scene.stored(channel)) == 4


async def is_heard(scene, channel=None):
    return "New to me" not in await scene.admin(f"!markov {SECRET}", channel)


@pytest.mark.parametrize(
    "restriction", ["private", "role", "member", "history", "age", "voice", "spoiler forum", "hidden from the bot"]
)
async def test_a_channel_restricted_after_it_was_learned(scene, fake, restriction):
    source = fake.add_channel(scene.guild, **{"voice": VOICE, "spoiler forum": {"type": 15}}.get(restriction, {}))
    await scene.chat(100)
    await scene.admin(f"!chain learn on <#{source}>")
    scene.fill([RUMOUR, f"{SECRET} is in the driveway"], fake.add_thread(source) if "forum" in restriction else source)
    assert await is_heard(scene)
    entries = {
        "private": [overwrite(scene.guild, deny=VIEW), overwrite(BOT_ID, allow=VIEW)],
        "role": [overwrite(fake.add_role(scene.guild), deny=VIEW)],
        "member": [overwrite(USER_ID + 50, deny=VIEW, member=True)],
        "history": [overwrite(scene.guild, deny=HISTORY)],
        "voice": [overwrite(scene.guild, deny=CONNECT)],
        "hidden from the bot": [overwrite(BOT_ID, deny=VIEW)],
    }.get(restriction, [])
    flags = ("forum" in restriction) << 21
    fake.update_channel(source, permission_overwrites=entries, nsfw=restriction == "age", flags=flags)
    assert not await is_heard(scene)


async def test_text_reaches_channels_with_the_same_readers_or_fewer(lively, fake):
    staff = [overwrite(lively.guild, deny=VIEW), overwrite(BOT_ID, allow=VIEW)]
    staff.append(overwrite(fake.add_role(lively.guild), allow=VIEW))
    source, twin = (fake.add_channel(lively.guild, permission_overwrites=staff, nsfw=True) for _ in range(2))
    await plant(lively, source)
    assert await is_heard(lively, twin) and await is_heard(lively, fake.add_thread(twin, private=True))
    assert "goose" in (await lively.admin("!markov goose", twin)).lower()
    fake.set_overwrites(twin, *staff, overwrite(USER_ID, allow=VIEW, member=True))
    assert not await is_heard(lively, twin)


async def test_nothing_crosses_servers(lively, fake):
    elsewhere = fake.add_channel(fake.add_guild())
    assert "learned nothing" in await lively.ask("!markov goose", elsewhere)
    assert "can't use that channel" in await lively.ask(f"!markov <#{lively.channel}>", elsewhere)


@pytest.mark.parametrize("size", [40, 300])
async def test_a_private_channel_makes_no_difference_to_any_answer_in_a_public_one(scene, fake, size):
    """Not a word, nor a sign that a word is known: with the same dice, every answer is the same byte for byte."""
    private = fake.add_channel(scene.guild, private=True)
    await scene.chat(size)
    await scene.admin("!chain mimic on")
    await scene.ask("!chain mimic on")
    tools = ["poem", "next", "odds", "who", "graph"]
    starts = ["!markov", f"!markov <@{USER_ID}>", f"!markov <#{private}>", f"<@{BOT_ID}>"]
    starts += [f"!chain {tool}" for tool in tools]
    lines = [f"{start} {words}" for start in starts for words in (SECRET, RUMOUR, "on friday")]

    async def answers():
        scene.service.rng.seed(0)
        scene.bot.get_cog("Markovcord")._components.state.recent.clear()
        before = len(fake.posts)
        for line in ["!markov", "!chain sources", "!chain status", *lines]:
            await scene.admin(line)
        await scene.slash("markov", author=OWNER_ID, words=SECRET)
        await scene.slash("markov", author=OWNER_ID, channel=private)
        return [(post.content, post.files) for post in fake.posts[before:]]

    without = await answers()
    await plant(scene, private)
    assert await answers() == without
    assert await is_heard(scene, private)


async def test_where_the_bot_cannot_tell_who_is_present_no_channel_is_used(lively, fake):
    staff = fake.add_channel(lively.guild, private=True)
    await plant(lively, staff)
    lounge = fake.add_channel(lively.guild)
    fake.hide(lounge)
    for command, options in [("markov", {"words": SECRET}), ("markov", {"channel": staff}), ("chain status", {})]:
        (post,) = await lively.slash(command, lounge, **options)
        assert SECRET not in post.content and "other channel" not in post.content
    assert "View Channel" in (await lively.slash("markov", lounge, words="goose"))[0].content


@pytest.mark.parametrize(("denied", "fields"), [(HISTORY, {}), (CONNECT, VOICE)], ids=["history", "voice"])
async def test_a_channel_whose_history_is_closed_is_learned_and_used_only_after_learn_on(scene, fake, denied, fields):
    channel = fake.add_channel(scene.guild, **fields)
    await scene.chat(300, channel)
    fake.set_overwrites(channel, overwrite(scene.guild, deny=denied), overwrite(BOT_ID, allow=denied))
    scene.send(RUMOUR, channel)
    answer = await scene.ask("!markov goose", channel)
    assert "goose" not in answer and "not read its history" in answer and "`!chain learn on`" in answer
    assert "goose" not in await scene.ask("!chain next the", channel) and len(scene.stored(channel)) == 300
    assert "cannot read the history, and will now hear it" in await scene.admin("!chain learn on", channel)
    scene.send(RUMOUR, channel)
    assert "goose" in (await scene.ask("!markov goose", channel)).lower() and RUMOUR in scene.stored(channel)
    assert "learned nothing" in await scene.ask("!markov goose")


@pytest.mark.parametrize("padding", [0, 240])
@pytest.mark.parametrize("origin", ["Guild - Mods", "Direct Messages"])
async def test_an_exported_chat_is_routed_under_the_name_that_discord_gives_it(scene, fake, origin, padding):
    staff = fake.add_channel(scene.guild, private=True)
    id = staff if origin.startswith("Guild") else staff + 1
    rows = f'AuthorID,Author,Date,Content,Attachments,Reactions\n"5","a","2024-05-01T10:00:00+00:00","{RUMOUR}","",""\n'
    await scene.admin("!chain import", files={f"{origin} - staff{'é' * padding} [{id}].csv": rows.encode()})
    assert scene.stored() == [] and scene.stored(staff) == ([RUMOUR] if id == staff else [])


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.tuples(*[grants] * 5), st.tuples(*[grants] * 5), overwrites, overwrites, st.booleans())
def test_a_share_holds_only_while_all_who_could_read_still_can(granted, regranted, before, added, is_regranted):
    old = build(granted, (before, {})).get_channel(100)
    new = build(regranted if is_regranted else granted, (before | added, {})).get_channel(100)
    shared = Settings(shared={"100": Shares(old.guild, Settings()).access_to(old)})
    assert Shares(old.guild, shared).holds(old)
    if Shares(new.guild, shared).holds(new):
        for was, now in zip(every_possible_member(old.guild), every_possible_member(new.guild), strict=True):
            is_demoted = was.guild_permissions.administrator and not now.guild_permissions.administrator
            assert lacking(old, was) or not lacking(new, now) or is_demoted
