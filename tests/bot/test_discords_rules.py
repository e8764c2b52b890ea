"""The bot under the rules that Discord has and that few commands meet."""

import discord
import pytest

from tests.loopback import BOT_ID, OWNER_ID, USER_ID, ChannelType, Permission, overwrite, until
from tests.loopback.limits import Limit
from tests.sample import TEXTS


async def test_the_presence_leads_to_the_help(scene, fake):
    assert fake.presence["game"]["state"] == "!help or /chain help"


async def test_training_keeps_to_a_channels_rate_limit(scene, fake):
    scene.fill(TEXTS[:600], announce=False, seconds_ago=60)
    fake.limits.per_route = Limit(2, 0.2)
    await scene.admin("!chain train")
    assert scene.stored() == TEXTS[:600] and not fake.limits.refused


async def test_a_command_in_a_locked_thread_is_carried_out_though_it_cannot_be_answered(lively, fake):
    fake.lock(thread := fake.add_thread(lively.channel))
    await lively.admin("!chain optout", thread)
    assert not [post for post in fake.posts if post.channel_id == thread]
    assert str(OWNER_ID) in lively.settings()["opted_out"]


async def test_training_a_voice_channel_names_connect(scene, fake):
    voice = fake.add_channel(scene.guild, type=ChannelType.VOICE)
    fake.set_overwrites(voice, overwrite(BOT_ID, deny=Permission.CONNECT))
    assert "Connect" in await scene.admin(f"!chain train <#{voice}>")


async def test_a_hosts_select_still_reaches_the_host(scene, fake):
    view, select = discord.ui.View(), discord.ui.Select(options=[discord.SelectOption(label="soup", value="1")])
    select.callback = lambda interaction: interaction.response.defer()
    channel = scene.bot.get_channel(scene.channel)
    message = await channel.send("Pick one", view=view.add_item(select))
    assert await scene.posts_after(fake.choose, message.id, "soup") == []
    await until(lambda: select.values == ["1"])


@pytest.mark.parametrize("loss", ["kick", "channel"])
async def test_an_opt_out_is_honoured_though_its_server_or_channel_goes_at_once(scene, fake, loss):
    await scene.chat(1)
    scene.send("!chain optout", elsewhere := fake.add_channel(scene.guild))
    if loss == "kick":
        fake.remove_guild(scene.guild)
    else:
        fake.delete_channel(elsewhere)
    await scene.settle()
    assert str(USER_ID) in scene.settings()["opted_out"] and scene.stored() == []
