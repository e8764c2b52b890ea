"""What any member may ask about their own messages, and decide about them."""

from markovcord.commands.context import CommandContext
from markovcord.commands.declaration import command, hint
from markovcord.commands.parameters import OnOff
from markovcord.commands.wording import on_off, unfinished
from markovcord.service import members


@command("privacy", "What I store, and how to get out", is_personal=True, is_essential=True)
async def privacy(ctx: CommandContext) -> str:
    days = ctx.service.config.retention_days
    if ctx.service.config.imitation == "everyone":
        consent = f"unless you say {hint(ctx, 'mimic off')}"
    elif ctx.service.config.imitation == "consent":
        consent = f"only after you say {hint(ctx, 'mimic on')}"
    else:
        consent = "never"
    return "\n".join(
        [
            "**What I store:** the text, author, id and time of messages in the channels where I learn. Links, "
            "invites, e-mail addresses, things that look like secrets, spoilers and code blocks are dropped first. "
            "Private threads and direct messages are never learned.",
            "**Who hears it:** people who can read the channel it came from, and never another server. An admin can "
            "share a channel's text with the whole server, or use it for those who see a channel but not its "
            f"history; {hint(ctx, 'status')} says so there. Admins can export word counts for the "
            "channels they can read. Whoever runs this bot can read its files.",
            f"**Your voice:** others can imitate you, or meet you in `who` and `guess`, {consent}.",
            f"**How long:** {f'for {days:g} days, or ' if days else ''}until you delete the message or a moderator "
            "erases it; an edit replaces it. If I am removed from this server, everything goes after seven days.",
            f"**How to get out:** {hint(ctx, 'optout')} erases everything of yours here and stops me learning from "
            "you. Imported text that names no author can only be erased by an admin.",
        ]
    )


@command("optout", "Erase your messages, and learn no more", is_personal=True, is_essential=True)
async def opt_out(ctx: CommandContext) -> str:
    ctx.record("optout")
    outcome = await members.opt_out(ctx.service, ctx.server, ctx.member)
    result = unfinished(outcome) or "Everything I had learned from you is erased."
    return f"I won't learn from you in this server until you say {hint(ctx, 'optin')}. {result}"


@command("optin", "Learn from you again", is_personal=True, is_essential=True)
async def opt_in(ctx: CommandContext) -> str:
    ctx.record("optin")
    await members.opt_in(ctx.service, ctx.server, ctx.member)
    return "I will learn from what you say from now on."


@command("mimic", "Let others imitate you", example="on", is_personal=True, is_essential=True)
async def mimic(ctx: CommandContext, state: OnOff) -> str:
    await ctx.change(f"mimic {on_off(state)}", lambda settings: settings.mimic.update({str(ctx.member): state}))
    if not state:
        return "Only you can imitate you."
    if ctx.service.config.imitation == "nobody":
        return "Only you can imitate you. Whoever runs this bot has closed imitation for all."
    return f"Others can now imitate you, and meet you in {hint(ctx, 'who')} and {hint(ctx, 'guess')}."
