"""Commands that inspect and load the stores."""

from typing import Annotated

import typer
from typer import Argument

from outfitter.cli.options import DEFAULT_HOME, AsJson, HomePath, example, open_home
from outfitter.cli.output import print_facts

commands = typer.Typer()


@commands.command(**example("status --json"))
def status(home: HomePath = DEFAULT_HOME, as_json: AsJson = False) -> None:
    """Show the live release, the age of its data and the state of the stores."""
    from outfitter.lifecycle.status import status

    print_facts(status(open_home(home)), as_json)


@commands.command(**example("refill"))
def refill(home: HomePath = DEFAULT_HOME) -> None:
    """Load the online store, and any external Milvus, afresh from the home."""
    from outfitter.lifecycle.build import refill

    typer.echo(f"Loaded {refill(open_home(home)):,} customers")


@commands.command(context_settings={"ignore_unknown_options": True}, **example("feast feature-views list"))
def feast(arguments: Annotated[list[str] | None, Argument()] = None, home: HomePath = DEFAULT_HOME) -> None:
    """Run Feast's own command line on this home."""
    from outfitter.stores.feast.feature_repo import feast_cli

    raise typer.Exit(feast_cli(open_home(home), arguments or ["--help"]))
