"""Commands that make a synthetic shop."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from outfitter.cli.options import DEFAULT_HOME, HomePath, Host, Port, example, open_home
from outfitter.cli.serve import LAUNCHER

commands = typer.Typer()


@commands.command(**example("demo --port 8080"))
def demo(home: HomePath = Path(".outfitter-demo"), host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Draw a synthetic shop, build it and serve it."""
    from outfitter.sample.demo import prepare, requests_to_try

    launcher = import_module(LAUNCHER)
    launcher.check_address(host, port)
    prepare(opened := open_home(home))
    launcher.serve_home(opened, host, port, 1, lambda url: typer.echo(requests_to_try(opened, url)))


@commands.command(**example("sample shop --purchases 1000000 --customers 50000"))
def sample(
    folder: Annotated[Path, Argument(metavar="DIR")],
    articles: Annotated[int, Option(min=30)] = 900,
    customers: Annotated[int, Option(min=1)] = 2500,
    purchases: Annotated[int, Option(min=0)] = 40_000,
    days: Annotated[int, Option(min=1, max=10_000)] = 84,
    pictures: bool = True,
    seed: Annotated[int, Option(min=0)] = 0,
    home: Annotated[Path, Option(hidden=True)] = DEFAULT_HOME,
) -> None:
    """Write a synthetic shop of any size."""
    from outfitter.sample import write_sample

    write_sample(folder, articles, customers, purchases, days, pictures, seed)
    typer.echo(f"Wrote a synthetic shop to {folder}")
