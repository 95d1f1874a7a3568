"""Loaded by the server under test and by every Python process that it starts: blocks and records outside traffic."""

import os
import sys
from pathlib import Path


def _audit(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.bind") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        with Path(os.environ["OUTSIDE_TRAFFIC_LOG"]).open("a") as log:
            print(event, host, file=log)
        raise OSError(f"{host} is not on loopback")


sys.addaudithook(_audit)
