"""An admin's jobs in a real server: where it speaks, a gated server, sharing, chiming and the settings page."""

import logging

import pytest

from tests.bot.harness import RUMOUR, SECRET
from tests.loopback import BOT_ID, OWNER_ID, USER_ID, Permission, overwrite
from tests.sample import TEXTS

VIEW, HISTORY = Permission.VIEW, Permission.HISTORY
NEWCOMER = USER_ID + 40


def only_for(scene, *roles):
    allowed = [overwrite(target, allow=VIEW) for target in (BOT_ID, *roles)]
    return [overwrite(scene.guild, deny=VIEW), *allowed]


async def share(scene, where, **options):
    await scene.admin(f"!chain share on {where}", **options)
    return (await scene.press(scene.fake.posts[-1].id, "Share", author=OWNER_ID))[-1].content


async def hears_goose(scene, channel):
    return "goose" in (await scene.admin("!markov goose", channel)).split("\n")[0].lower()


async def test_learn_everywhere_and_speak_only_in_bot_spam(lively, fake):
    spam = fake.add_channel(lively.guild, "bot-spam")
    await lively.admin("!chain speak off all")
    await lively.admin("!chain speak on", spam)
    later = fake.add_channel(lively.guild)
    for channel in (lively.channel, later):
        for line in ("!markov", "!chain poem", "!chain nonsense", "!help", f"<@{BOT_ID}> hello", "more chat"):
            assert await lively.ask(line, channel) == ""
    assert lively.stored(later) == ["more chat"] and await hears_goose(lively, spam)
    (notice,) = await lively.slash("markov")
    assert notice.only_for == USER_ID and f"Try <#{spam}>" in notice.content
    assert "I don't speak here" in await lively.ask("!chain status")
    assert "What I store" in await lively.ask("!chain privacy") and "is erased" in await lively.ask("!chain optout")


async def test_several_channels_a_category_and_a_thread(lively, fake):
    category = fake.add_category(lively.guild, "Quiet Corner")
    inside, other = fake.add_channel(lively.guild, category=category), fake.add_channel(lively.guild)
    await lively.admin(f"!chain speak on <#{inside}>")
    await lively.admin(f"!chain speak off quiet corner <#{other}>,<#{lively.channel}>")
    later = fake.add_channel(lively.guild, category=category)
    assert [await lively.ask("!markov", each) for each in (inside, later, other, lively.channel)] == [""] * 4
    await lively.slash("chain settings speak", author=OWNER_ID, state="on", channel=category, channel2=other)
    assert [await hears_goose(lively, each) for each in (later, other, lively.channel)] == [True, True, False]
    assert f"<#{other}> (this thread's parent" in await lively.admin("!chain speak off", fake.add_thread(other))
    assert await lively.ask("!markov", other) == ""
    await lively.admin("!chain speak off Quiet Corner")
    await lively.admin("!chain speak on", inside)
    page = await lively.admin("!chain settings")
    assert f"- on: <#{inside}>" in page and f"<#{category}>" in page and str(later) not in page


async def test_learning_by_category_covers_later_channels_but_not_what_the_admin_cannot_read(scene, fake):
    fake.add_role(scene.guild, USER_ID, permissions=Permission.MANAGE_SERVER)
    category = fake.add_category(scene.guild)
    staff = fake.add_channel(scene.guild, category=category, private=True)
    await scene.ask("!chain learn off all")
    await scene.ask(f"!chain learn on <#{category}>")
    later = fake.add_channel(scene.guild, category=category)
    for channel in (scene.channel, staff, later):
        await scene.chat(3, channel)
    assert [len(scene.stored(each)) for each in (scene.channel, staff, later)] == [0, 0, 3]


@pytest.mark.parametrize("staff_name", ["Staff", "Inner circle"])
async def test_a_gated_server_is_told_the_one_command_that_mends_it(scene, fake, staff_name):
    staff_role, member = fake.add_role(scene.guild, name=staff_name), fake.add_role(scene.guild, name="Member")
    gated = [fake.add_channel(scene.guild, permission_overwrites=only_for(scene, member, staff_role)) for _ in "ab"]
    staff = fake.add_channel(scene.guild, "staff", permission_overwrites=only_for(scene, staff_role))
    for channel in (*gated, staff):
        scene.fill(TEXTS[:30], channel, announce=False)
    mend = f"!chain learn on <@&{member}>"
    answer = await scene.admin("!chain train all")
    assert "2 restricted channels, which" in answer and mend in answer
    await scene.finish_work()
    (private,) = [post for post in await scene.slash("chain train", all=True, author=OWNER_ID) if post.only_for]
    assert f"<#{gated[0]}> and <#{gated[1]}>" in private.content
    assert mend in await scene.admin("!chain status", gated[0])
    assert str(staff) not in await scene.admin(mend)
    await scene.admin("!chain train all")
    later = fake.add_channel(scene.guild, permission_overwrites=only_for(scene, member))
    await scene.chat(5, later)
    assert [len(scene.stored(each)) for each in (*gated, later, staff)] == [30, 30, 5, 0]
    assert "learned nothing" in await scene.ask("!markov")  # The audience rule still holds.
    await scene.admin(f"!chain learn off <@&{member}>")
    await scene.chat(5, later)
    assert len(scene.stored(later)) == 5


async def test_a_role_that_reads_everything_or_more_than_the_admin_is_refused(scene, fake):
    fake.add_role(scene.guild, USER_ID, permissions=Permission.MANAGE_SERVER)
    boss, inner = fake.add_role(scene.guild, permissions=Permission.ADMINISTRATOR), fake.add_role(scene.guild)
    fake.add_channel(scene.guild, permission_overwrites=only_for(scene, inner))
    assert "can read every channel" in await scene.ask(f"!chain learn on <@&{boss}>")
    assert "You need to be able to read" in await scene.ask(f"!chain learn on <@&{inner}>")
    assert scene.settings()["public_roles"] == []


async def test_one_extra_overwrite_is_named_and_shared_past(lively, fake):
    spam, muted = fake.add_channel(lively.guild), fake.add_role(lively.guild, NEWCOMER, name="Muted")
    fake.set_overwrites(lively.channel, overwrite(muted, deny=VIEW))
    for line in ("!markov", "!chain status"):
        answer = await lively.ask(line, spam)
        assert f"<@&{muted}> can view" in answer and f"!chain share on <#{lively.channel}>" in answer
        assert str(lively.channel) not in await lively.ask(line, spam, author=NEWCOMER)
    await lively.admin(f"!chain share on <#{lively.channel}>", spam)
    assert not await hears_goose(lively, spam)
    assert "Shared" in await share(lively, "") and await hears_goose(lively, spam)
    assert "has shared this channel" in await lively.ask("!chain status")
    await lively.admin("!chain share off")
    assert not await hears_goose(lively, spam)


@pytest.mark.parametrize("further", ["role", "member", "history", "server", "downtime"])
async def test_a_share_lapses_for_good_once_the_channel_is_restricted_further(lively, fake, further):
    spam, muted = fake.add_channel(lively.guild), overwrite(fake.add_role(lively.guild), deny=VIEW)
    fake.set_overwrites(lively.channel, muted)
    await share(lively, "")
    fake.set_overwrites(lively.channel, muted, overwrite(fake.add_role(lively.guild), deny=Permission.SEND))
    assert await hears_goose(lively, spam)
    everyone = int(fake.role(lively.guild, lively.guild)["permissions"])
    if further == "downtime":
        async with lively.downtime():
            fake.set_overwrites(lively.channel, *only_for(lively))
    elif further == "server":
        fake.set_role(lively.guild, lively.guild, everyone & ~HISTORY)
    else:
        entry = {
            "role": overwrite(fake.add_role(lively.guild), deny=VIEW),
            "member": overwrite(NEWCOMER, deny=VIEW, member=True),
            "history": overwrite(lively.guild, deny=HISTORY),
        }[further]
        fake.set_overwrites(lively.channel, muted, entry)
    assert not await hears_goose(lively, spam)
    fake.set_role(lively.guild, lively.guild, everyone)
    fake.set_overwrites(lively.channel, muted)
    assert not await hears_goose(lively, spam)


async def test_sharing_keeps_age_restriction_and_needs_a_reader(lively, fake):
    spam, staff = fake.add_channel(lively.guild), fake.add_channel(lively.guild, private=True)
    fake.add_role(lively.guild, USER_ID, permissions=Permission.MANAGE_SERVER)
    assert "You need View Channel" in await lively.ask(f"!chain share on <#{staff}>")
    fake.update_channel(lively.channel, nsfw=True)
    await share(lively, "")
    assert not await hears_goose(lively, spam)


async def test_sharing_all_covers_later_channels_no_more_restricted_than_their_category(scene, fake):
    muted = [overwrite(fake.add_role(scene.guild), deny=VIEW)]
    category = fake.add_category(scene.guild, permission_overwrites=muted)
    await share(scene, "all")
    synced = fake.add_channel(scene.guild, category=category, permission_overwrites=muted)
    staff = fake.add_channel(scene.guild, category=category, private=True)
    await scene.admin("!chain learn on", staff)
    scene.fill([RUMOUR, f"{SECRET} is in the driveway"], staff)
    await scene.chat(300, synced)
    assert await hears_goose(scene, scene.channel) and "New to me" in await scene.ask(f"!markov {SECRET}")


async def test_mix_off_keeps_a_channel_to_itself(lively, fake):
    spam = fake.add_channel(lively.guild)
    await lively.admin("!chain mix off", spam)
    assert "!chain mix auto" in await lively.ask("!markov goose", spam)
    await lively.admin("!chain mix auto all")
    assert await hears_goose(lively, spam)


async def test_chiming_where_it_does_not_learn_at_the_servers_own_pace(lively, fake):
    await lively.restart(min_chime_cooldown_seconds=0)
    spam = fake.add_channel(lively.guild)
    await lively.admin(f"!chain learn off <#{spam}>")
    assert "once in 2 minutes" in await lively.admin(f"!chain chime 100 <#{spam}>")
    assert await lively.ask("goose", spam) and not await lively.ask("goose", spam)
    await lively.admin("!chain chime 100 all every 0.001s")
    assert await lively.ask("goose", spam) and lively.stored(spam) == []
    await lively.admin("!chain mute", spam)
    assert not await lively.ask("goose", spam) and "chime" not in await lively.ask("!chain status", spam)


async def test_a_prefix_of_the_servers_own(lively, fake):
    elsewhere = fake.add_channel(fake.add_guild())
    await lively.admin("!chain prefix m:")
    assert await lively.ask("!markov") == "" and await lively.ask("m:markov") and await lively.ask("!help", elsewhere)
    assert "`m:chain poem" in await lively.ask(f"<@{BOT_ID}> help") and lively.stored() == TEXTS[:400]
    await lively.admin("m:chain prefix reset")
    assert await lively.ask("!markov")


async def test_the_settings_of_three_hundred_channels_come_whole(scene, fake):
    channels = [fake.add_channel(scene.guild, f"topic-{n}") for n in range(300)]
    await scene.admin("!chain speak off all")
    assert "- off everywhere" in await scene.admin("!chain settings")
    for start in range(0, 200, 50):
        await scene.admin("!chain speak on " + " ".join(f"<#{each}>" for each in channels[start : start + 50]))
    (post,) = await scene.slash("chain settings show", author=OWNER_ID)
    whole = post.files["settings.txt"].decode()
    assert post.only_for == OWNER_ID and "199 more" in post.content and "chain block" in post.content
    assert all(f"#topic-{n}" in whole for n in range(200)) and "#topic-200" not in whole


async def test_the_settings_name_a_restricted_channel_only_in_private(scene, fake):
    staff = fake.add_channel(scene.guild, private=True)
    await scene.admin("!chain learn on", staff)
    private, public = await scene.posts_after(scene.send, "!chain settings", author=OWNER_ID)
    assert private.only_for == OWNER_ID and str(staff) in private.content and str(staff) not in public.content


async def test_every_change_is_logged_with_who_and_where_and_no_text(lively, caplog):
    lines = ["speak on", "mix on", "mute", "unmute", "filter off", "chime 1", "learn on", "prefix !", "mimic on"]
    lines += [f"block {SECRET}", f"unblock {SECRET}", "share off", "train", "export", "import", "import undo", "optout"]
    for line in lines:
        caplog.clear()
        await lively.admin(f"!chain {line}", files={"log.txt": RUMOUR.encode()})
        start = f"Server {lively.guild}, channel {lively.channel}, member {OWNER_ID}: {line.split()[0]}"
        assert [record.levelno for record in caplog.records if record.message.startswith(start)] == [logging.INFO]
        assert SECRET not in caplog.text
    await lively.forget("server")
    assert f"member {OWNER_ID}: forget server" in caplog.text


async def test_a_shared_channel_is_not_pointed_to_in_front_of_those_who_cannot_see_it(lively, fake):
    staff = fake.add_channel(lively.guild, private=True)
    await lively.admin("!chain learn on", staff)
    lively.fill([RUMOUR, f"{SECRET} is in the driveway"], staff)
    await share(lively, "", channel=staff)
    answers = [await lively.admin(line) for line in (f"!markov {SECRET}", "!chain sources", f"!chain who {RUMOUR}")]
    assert SECRET in answers[0] and all("a shared channel" in answer for answer in answers[1:])
    assert str(staff) not in "".join([*answers, await lively.admin("!chain status")])


async def test_the_greeting_leads_a_new_admin_to_a_working_set_up(scene, fake):
    guild = fake.add_guild(announce=False)
    member = fake.add_role(guild, name="Member")
    entries = [overwrite(guild, deny=VIEW), overwrite(member, allow=VIEW), overwrite(BOT_ID, allow=VIEW)]
    fake.add_channel(guild, permission_overwrites=entries)
    (greeting,) = await scene.posts_after(fake.invite, guild)
    assert all(step in greeting.content for step in (f"learn on <@&{member}>", "!chain train all", "speak off all"))
