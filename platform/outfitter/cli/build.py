"""Commands that read a shop and make a release from it."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

import typer
from typer import Option

from outfitter.cli.options import DEFAULT_HOME, AsJson, HomePath, Horizon, ShopPath, date_option, example, open_home
from outfitter.cli.output import print_facts

commands = typer.Typer()


@commands.command(**example("check shop"))
def check(shop: ShopPath, as_json: AsJson = False, home: HomePath = DEFAULT_HOME) -> None:
    """Read a shop, and report its contents and problems."""
    from outfitter.lifecycle.check import check_shop

    print_facts(check_shop(shop), as_json)


@commands.command(**example("build shop --until 2020-09-15"))
def build(
    shop: ShopPath,
    home: HomePath = DEFAULT_HOME,
    until: Annotated[datetime | None, date_option("Use only sales before DATE, and so predict from it.")] = None,
    horizon: Horizon = None,
    workers: Annotated[int | None, Option(min=1, help="Ray Train workers.  [default: one for each GPU, or 2]")] = None,
    promote: Annotated[bool, Option(help="Put the release live.")] = True,
    force: Annotated[bool, Option("--force", help="Build even if the shop has shrunk or gone back in time.")] = False,
    refit: Annotated[bool, Option("--refit", help="Train a new model even if the live one is recent.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a release from a shop, and put it live unless it is clearly worse than the live one."""
    from outfitter.lifecycle.build import build
    from outfitter.releases.listing import describe_release

    manifest = build(shop, open_home(home), until.date() if until else None, horizon, workers, promote, force, refit)
    facts = asdict(describe_release(open_home(home), manifest))
    if not as_json:
        del facts["servable"]  # A new release never is, which beside "live: True" reads as a fault.
    print_facts(facts, as_json)
