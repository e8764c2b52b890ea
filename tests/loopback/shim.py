"""`python shim.py PORT (-m MODULE | FILE) ARGS…` runs a bot whose sockets can only reach the stand-in.

Any failure here stops the process before the bot starts.
"""

import os
import runpy
import signal
import sys
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path

SIGNALS = "LOOPBACK_SIGNALS"  # Names the folder that `relay_signals` watches.


def confine(port):
    bound = weakref.WeakSet()

    def is_own(address):
        """On Windows, asyncio makes a pair of sockets by connecting to itself."""
        return any(each.fileno() >= 0 and each.getsockname() == address for each in bound)

    def guard(event, args):
        if event == "socket.bind":
            bound.add(args[0])
            return
        if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
            allowed = args[1] in (None, ("127.0.0.1", port)) or is_own(args[1])
        elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
            allowed = args[0] == "127.0.0.1"
        else:
            return
        if not allowed:
            raise RuntimeError(f"The stand-in blocked {event}{args}")

    sys.addaudithook(guard)


def relay_signals(folder):
    """Windows cannot send a process a signal that it can catch, so a file named by its number stands for one."""
    while True:
        for path in folder.glob("*"):
            with suppress(PermissionError):  # It is still being made.
                path.unlink()
                signal.raise_signal(int(path.name))
        time.sleep(0.02)


def point_at(port, assign=setattr):
    """Make discord.py talk to the stand-in."""
    import discord
    import yarl

    assert discord.http.Route.BASE and discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY
    assign(discord.http.Route, "BASE", f"http://127.0.0.1:{port}/api/v10")
    assign(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", yarl.URL(f"ws://127.0.0.1:{port}/gateway"))


def main(port, *argv):
    sys.path[0] = str(Path.cwd() if argv[0] == "-m" else Path(argv[0]).absolute().parent)
    confine(int(port))
    point_at(int(port))
    if folder := os.environ.get(SIGNALS):
        threading.Thread(target=relay_signals, args=[Path(folder)], daemon=True).start()
    if argv[0] == "-m":
        sys.argv = list(argv[1:])
        runpy.run_module(argv[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = list(argv)
        runpy.run_path(argv[0], run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
