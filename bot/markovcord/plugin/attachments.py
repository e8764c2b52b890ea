"""Downloading a command's attachment into a temporary folder."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import discord

from markovcord.commands.context import Refusal

MAX_BYTES = 500 << 20
STALL_SECONDS = 60.0
"""A download may take any time, as long as it keeps moving."""

_MAX_NAME_BYTES = 200


@asynccontextmanager
async def downloaded(attachment: discord.Attachment) -> AsyncIterator[Path]:
    if attachment.size > MAX_BYTES:
        raise Refusal(f"An attachment may be {MAX_BYTES >> 20} MB. Use `markovcord learn` for larger files.")
    with ExitStack() as stack:
        try:
            path = Path(stack.enter_context(TemporaryDirectory()), _file_name(attachment.filename))
            await _fetch(attachment.url, path)
        except (aiohttp.ClientError, TimeoutError):
            raise Refusal("I could not download the attachment. Try again.") from None
        except OSError as error:
            problem = f"I could not save the attachment on the disk that holds my temporary folder: {error.strerror}."
            raise Refusal(f"{problem} Tell whoever runs the bot.") from None
        yield path


def _file_name(name: str) -> str:
    """One that any file system takes. Both ends are kept, since they tell where an exported chat came from."""
    safe = re.sub(r"[^\w.\[\] -]", "_", name).strip(". ").encode() or b"file"
    if len(safe) > _MAX_NAME_BYTES:
        safe = safe[: _MAX_NAME_BYTES // 2] + b"_" + safe[-_MAX_NAME_BYTES // 2 :]
    return safe.decode(errors="ignore")


async def _fetch(url: str, path: Path) -> None:
    timeout = aiohttp.ClientTimeout(total=None, sock_connect=STALL_SECONDS, sock_read=STALL_SECONDS)
    async with aiohttp.ClientSession(timeout=timeout, raise_for_status=True) as session, session.get(url) as response:
        with path.open("wb") as file:
            async for chunk in response.content.iter_chunked(1 << 20):
                await asyncio.to_thread(file.write, chunk)
