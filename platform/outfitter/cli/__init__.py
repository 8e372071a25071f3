"""The `outfitter` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import logging
import signal
import sys

import typer

from outfitter.cli import build, evaluate, export, imports, parsing, releases, samples, serve, stores, study
from outfitter.cli.options import STYLE
from outfitter.errors import OutfitterError

app = typer.Typer(
    help="What a customer will buy next, and what goes with a garment.", pretty_exceptions_enable=False, **STYLE
)
# In the order that `--help` lists them.
for group in (samples, imports, build, serve, evaluate, parsing, study, releases, stores, export):
    app.add_typer(group.commands)


def main() -> None:
    log = logging.getLogger("outfitter")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    # Ray and Feast warn about their own insides, which no user can act on.
    logging.captureWarnings(not sys.warnoptions)
    logging.getLogger("py.warnings").disabled = True
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, _stop)
    try:
        app()
    except (OutfitterError, OSError) as error:
        sys.exit(f"outfitter: {error}")


def _stop(number: int, _: object) -> None:
    """Unwind, so that what was started is stopped. A second signal must not cut that short."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)
    raise SystemExit(128 + number)
