"""The command that measures the methods."""

import json
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from outfitter.cli.options import DEFAULT_HOME, AsJson, HomePath, Horizon, ShopPath, date_option, example, open_home
from outfitter.names import Distance, Split

commands = typer.Typer()


@commands.command(**example("evaluate shop --folds 26 --out report"))
def evaluate(
    shop: ShopPath,
    home: HomePath = DEFAULT_HOME,
    out: Annotated[
        Path | None, Option(help="A folder for the JSON and HTML.  [default: evaluation in the home]")
    ] = None,
    folds: Annotated[int, Option(min=1, help="Consecutive test periods, pooled.")] = 1,
    horizon: Horizon = None,
    cutoff: Annotated[
        datetime | None, date_option("The first day of the first fold.  [default: folds end with the data]")
    ] = None,
    split: Annotated[Split | None, Option(help="A published split of the H&M data.")] = None,
    validation: Annotated[
        bool, Option("--validation", help="Score the split's validation part, not its test.")
    ] = False,
    fits: Annotated[int, Option(min=1, help="How many times the rankers are refitted across the folds.")] = 3,
    method: Annotated[list[str] | None, Option(help="Only this method beside the default. Repeatable.")] = None,
    distance: Distance = "cosine",
    seeds: Annotated[int, Option(min=1, help="Splits of the outfits to pool.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Measure every method beside its baselines, and write a report."""
    from outfitter.evaluation import Plan, evaluate, summary

    plan = Plan(
        folds, horizon, cutoff.date() if cutoff else None, split, validation, fits, tuple(method or ()), distance, seeds
    )
    results, report = evaluate(shop, plan, open_home(home), out or home / "evaluation")
    typer.echo(json.dumps(results) if as_json else f"{summary(results)}\n\nReport: {report}")
