"""Steady, bounded traffic that notes how each request went."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import httpx

PER_SECOND, TIMEOUT_S = 10, 10


class Outcome(NamedTuple):
    sent: float
    ended: float
    failed: bool
    degraded: bool


class Traffic:
    """Of five requests, three are personal lists, one is complements that need Milvus, and one is an event."""

    def __init__(self, url, key, customers, article):
        headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=TIMEOUT_S, trust_env=False)
        self.customers, self.article, self.outcomes, self.acknowledged = customers, article, [], []
        threading.Thread(target=self._keep_sending, daemon=True).start()

    def since(self, moment):
        return [outcome for outcome in self.outcomes if outcome.sent >= moment]

    def last_trouble(self, moment):
        return max((outcome.ended for outcome in self.since(moment) if outcome.failed or outcome.degraded), default=0)

    def lost_events(self):
        def is_kept(customer):
            return len(self.http.get(f"/v1/customers/{customer}/history").json()["items"]) == 1

        return [customer for customer in list(self.acknowledged) if not is_kept(customer)]

    def _keep_sending(self):
        pool = ThreadPoolExecutor(PER_SECOND * TIMEOUT_S)
        for number in itertools.count():
            pool.submit(self._send, number)
            time.sleep(1 / PER_SECOND)

    def _send(self, number):
        sent, customer = time.monotonic(), self.customers[number % len(self.customers)]
        try:
            if number % 5 == 0:
                event = {"event_id": str(number), "customer_id": f"drill-{number}", "article_id": self.article}
                reply = self.http.post("/v1/events", json={"events": [event | {"type": "view"}]}).raise_for_status()
                self.acknowledged.append(event["customer_id"])
            elif number % 5 == 1:
                reply = self.http.get(f"/v1/articles/{self.article}/complements?seed={number}").raise_for_status()
            else:
                reply = self.http.get(f"/v1/customers/{customer}/recommendations").raise_for_status()
            self.outcomes.append(Outcome(sent, time.monotonic(), False, bool(reply.json()["degraded"])))
        except httpx.HTTPError:
            self.outcomes.append(Outcome(sent, time.monotonic(), True, False))
