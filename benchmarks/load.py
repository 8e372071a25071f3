"""A light HTTP client, so that the cores go to the server."""

import asyncio
import random
import re
import time
from dataclasses import dataclass

import numpy as np


@dataclass
class Burst:
    per_second: float
    p50_ms: float
    p99_ms: float
    slowest_ms: float

    def __str__(self):
        return f"{self.per_second:,.0f}/s, p50 {self.p50_ms:.2f} ms, p99 {self.p99_ms:.2f} ms"


def get(path):
    return f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()


def post(path, body, kind="application/json", method="POST"):
    head = f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}"
    return head.encode() + b"\r\n\r\n" + body


def burst(port, requests, clients, seconds, per_second=None):
    """Each client sends the next of `requests` as soon as it has its last reply, or at random times at a mean rate."""
    latencies = []

    async def client(deadline):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        due = time.perf_counter()
        while time.perf_counter() < deadline and (request := next(requests, None)):
            if per_second:
                due += random.expovariate(per_second / clients)
                await asyncio.sleep(due - time.perf_counter())
            started = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
            body = await (reader.readexactly(int(length[1])) if length else reader.readuntil(b"\r\n0\r\n\r\n"))
            assert head.startswith(b"HTTP/1.1 200") and b'"degraded":["' not in body, head + body
            latencies.append(time.perf_counter() - started)
        writer.close()

    async def all_clients():
        deadline = time.perf_counter() + seconds
        await asyncio.wait_for(asyncio.gather(*(client(deadline) for _ in range(clients))), seconds + 120)

    started = time.perf_counter()
    asyncio.run(all_clients())
    return Burst(len(latencies) / (time.perf_counter() - started), *np.quantile(latencies, [0.5, 0.99, 1]) * 1000)
