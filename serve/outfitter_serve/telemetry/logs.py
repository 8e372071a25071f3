"""A replica's logs: a JSON line for each request, and what each one showed, as Parquet. Neither names a customer."""

import shutil
from collections import deque
from datetime import UTC, date, datetime, timedelta
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as parquet

from outfitter.files import replacing
from outfitter.home import Home

KEPT_DAYS = 30
# If the disk is full or gone, the oldest entries are dropped rather than the replica's memory used up.
MOST_WAITING = 100_000
SHOWN = pa.schema(
    {
        **{"request_id": pa.string(), "list": pa.int16(), "time": pa.timestamp("us", "UTC"), "route": pa.string()},
        **{"release": pa.string(), "article_ids": pa.list_(pa.string()), "degraded": pa.list_(pa.string())},
    }
)


class Logs:
    """Requests only append to `requests` and `shown`. Another thread calls `flush`."""

    def __init__(self, home: Home, replica: str) -> None:
        self.folder, self.replica = home.logs, replica
        self.requests = deque[dict[str, Any]](maxlen=MOST_WAITING)
        self.shown = deque[tuple[Any, ...]](maxlen=MOST_WAITING)
        self.minute, self.this_minute = "", SHOWN.empty_table()

    def flush(self) -> None:
        now = datetime.now(UTC)
        if self.requests:
            (day := self.folder / "requests" / str(now.date())).mkdir(parents=True, exist_ok=True)
            with (day / f"{self.replica}.jsonl").open("ab") as file:
                file.writelines(orjson.dumps(line) + b"\n" for line in _drained(self.requests))
        if self.shown:
            # Parquet cannot be appended to, so the minute's file is replaced as it grows.
            if (minute := f"{now:%Y-%m-%d/%H%M}") != self.minute:
                self.minute, self.this_minute = minute, SHOWN.empty_table()
            rows = pa.table(list(map(list, zip(*_drained(self.shown), strict=True))), schema=SHOWN)
            self.this_minute = pa.concat_tables([self.this_minute, rows])
            with replacing(self.folder / "shown" / f"{minute}-{self.replica}.parquet") as scratch:
                parquet.write_table(self.this_minute, scratch)


def prune_logs(home: Home, today: date) -> None:
    for day in home.logs.glob("*/????-??-??"):
        if day.name < str(today - timedelta(KEPT_DAYS)):
            shutil.rmtree(day)


def _drained(waiting: deque[Any]) -> list[Any]:
    return [waiting.popleft() for _ in range(len(waiting))]
