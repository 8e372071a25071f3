"""The command for the stylist study."""

import json
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from outfitter.cli.options import DEFAULT_HOME, AsJson, HomePath, Port, example, open_home

# Named rather than imported: the server is built on this package, never the other way round.
STUDY = "outfitter_serve.study"

commands = typer.Typer()


@commands.command(**example("study --report"))
def study(
    home: HomePath = DEFAULT_HOME,
    port: Port = 8001,
    queries: Annotated[int, Option(min=3, help="Bottoms to rate, when the study is first drawn up.")] = 64,
    report: Annotated[bool, Option("--report", help="Report acceptance so far instead of serving the page.")] = False,
    ratings: Annotated[Path | None, Option(help="Add the answers to a shop's ratings.csv instead.")] = None,
    as_json: AsJson = False,
) -> None:
    """Have stylists judge each method's complements, blind."""
    from outfitter.evaluation.study.answers import Study
    from outfitter.evaluation.tables import study_table

    if report:
        found = Study(open_home(home)).report()
        typer.echo(json.dumps(found) if as_json else study_table(found))
    elif ratings:
        typer.echo(f"Wrote {Study(open_home(home)).write_ratings(ratings):,} ratings to {ratings}")
    else:
        import_module(STUDY).serve_study(Study(open_home(home), queries), port)
