"""What the user may say about an import, and what it says back."""

from collections import Counter
from dataclasses import dataclass, field
from typing import SupportsInt


@dataclass(frozen=True)
class Options:
    """`whole` says whether the files list the whole catalogue; by default they do if they list half of it."""

    whole: bool | None = None
    event_type: str | None = None
    date_format: str | None = None
    decimal_mark: str | None = None
    pictures: bool = False
    pictures_from: str | None = None
    allow_private: bool = False


@dataclass
class Report:
    found: list[str] = field(default_factory=list)
    tables: dict[str, int] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def note(self, count: SupportsInt, text: str) -> None:
        """`Unpublished variants: 3. They are ...` from 3 and `Unpublished variants. They are ...`."""
        if count:
            subject, _, rest = text.partition(". ")
            self.notes.append(f"{subject}: {int(count):,}. {rest}".strip())
