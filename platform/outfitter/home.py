"""The folder that holds all of one shop's state."""

import json
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from outfitter.errors import NotFoundError, OutfitterError
from outfitter.files import locked, write_text

FORMAT = 2


class Home:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().resolve()
        self.releases = self.root / "releases"
        self.live_pointer = self.root / "live"
        self.servable_list = self.root / "servable"
        self.feature_repo = self.root / "feature_repo"
        self.shop = self.root / "shop"  # A link to the latest build's tables and snapshots.
        self.held_back = self.root / "held-back"  # Those of a build that was worse than the live release.
        self.journal = self.root / "journal.sqlite"
        self.edits = self.root / "edits.log"
        self.definitions = self.root / "placements.log"
        self.online_writes = self.root / "online-writes"
        self.erased = self.root / "erased"
        self.added_pictures = self.root / "pictures"
        self.logs = self.root / "logs"
        self.scratch = self.root / "scratch"
        self._identity = self.root / "home.json"

    def create(self) -> None:
        if not self._identity.exists():
            harmless = {"lost+found", "evaluation", self.edits.name}
            if self.root.exists() and {path.name for path in self.root.iterdir()} - harmless:
                raise OutfitterError(
                    f"{self.root} is not an Outfitter home and is not empty. Name another with --home."
                )
            # Customers' histories are kept here.
            self.root.mkdir(parents=True, exist_ok=True, mode=0o700)
            self.edits.touch()
            write_text(self._identity, json.dumps({"format": FORMAT, "id": secrets.token_hex(6)}))

    def format(self) -> int:
        _ = self.name
        return int(json.loads(self._identity.read_text("utf-8"))["format"])

    def set_format(self, number: int) -> None:
        write_text(self._identity, json.dumps(json.loads(self._identity.read_text("utf-8")) | {"format": number}))

    @cached_property
    def name(self) -> str:
        """Keeps this home's rows apart from others' in a shared Redis or Milvus."""
        if not self._identity.exists():
            raise OutfitterError(f"{self.root} holds no build. Run `outfitter build SHOP`, or name another --home.")
        identity = json.loads(self._identity.read_text("utf-8"))
        if identity["format"] > FORMAT:
            raise OutfitterError(f"{self.root} was written by a newer Outfitter. Upgrade to open it.")
        return f"outfitter_{identity['id']}"

    @contextmanager
    def exclusively(self, job: str, wait: bool = False) -> Iterator[None]:
        _ = self.name
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(self.root / f"{job}.lock", wait))
            except BlockingIOError:
                raise OutfitterError(f"Another `outfitter {job}` is running on {self.root}") from None
            yield

    def release_names(self) -> list[str]:
        """Oldest first."""
        _ = self.name
        return sorted(path.name for path in self.releases.glob("r[0-9]*"))

    def release_folder(self, name: str) -> Path:
        if name not in self.release_names():
            raise NotFoundError(f"There is no release {name[:40]!r}. `outfitter releases` lists them.")
        return self.releases / name

    def promotions(self) -> list[str]:
        """The releases that went live and were not rolled back, oldest first. The last is live."""
        _ = self.name
        return self.live_pointer.read_text("utf-8").split() if self.live_pointer.exists() else []

    def live(self) -> str:
        if promoted := self.promotions():
            return promoted[-1]
        raise OutfitterError(f"{self.root} has no live release. Run `outfitter build SHOP` or `outfitter promote`.")

    def servable(self) -> list[str]:
        """The releases that callers may name besides the live one."""
        return self.servable_list.read_text("utf-8").split() if self.servable_list.exists() else []
