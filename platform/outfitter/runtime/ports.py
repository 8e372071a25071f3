"""Ports for the servers that Outfitter starts."""

import random
import socket
import time
from contextlib import suppress

from outfitter.errors import UnavailableError

# Above Ray's worker ports, and below those that Linux hands to any process that asks for one or connects out. One of
# those could be taken between our choosing it and the server's binding it.
QUIET_PORTS = range(20_000, 32_768)


def free_port() -> int:
    for port in random.SystemRandom().sample(QUIET_PORTS, 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise UnavailableError(f"No port from {QUIET_PORTS[0]} to {QUIET_PORTS[-1]} is free on 127.0.0.1")


def listens_within(seconds: float, port: int) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), seconds):
            return True
        time.sleep(0.1)
    return False
