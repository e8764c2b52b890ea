"""`python shim.py PORT (-m MODULE | FILE) ARGS…` runs a bot whose sockets can only reach the stand-in.

Any failure here stops the process before the bot starts.
"""

import runpy
import sys
from pathlib import Path


def confine(port):
    def guard(event, args):
        if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
            allowed = args[1] in (None, ("127.0.0.1", port))
        elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
            allowed = args[0] == "127.0.0.1"
        else:
            return
        if not allowed:
            raise RuntimeError(f"The stand-in blocked {event}{args}")

    sys.addaudithook(guard)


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
    if argv[0] == "-m":
        sys.argv = list(argv[1:])
        runpy.run_module(argv[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = list(argv)
        runpy.run_path(argv[0], run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
